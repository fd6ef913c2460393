/// @file
/// How Swath reports errors. Everything throws an `Error`, except `validate`, which returns the
/// same message in a `Result`.
#pragma once

// Every C++ header includes this one. A missing file stops the compiler at once, where `#error`
// would be followed by pages of others.
#if __cplusplus <= 201703L || !defined(__cpp_exceptions)
#include "This Swath header needs C++20 with exceptions. Without them, use swath/c_api.h"
#endif

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "swath/export.h"

namespace swath {

/// The exception that Swath throws. Its message names the operator, the argument and its value.
class SWATH_API Error : public std::runtime_error {
 public:
  /// Takes the message, as `std::runtime_error` does.
  using std::runtime_error::runtime_error;
  /// Destroys the exception.
  ~Error() override;
};

/// A value, or the reason why there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  /// Holds a value.
  Result(T value) : value_(std::move(value)) {}
  /// Holds the message of `error`, and no value.
  Result(const Error& error) : reason_(error.what()) {}

  /// Returns whether there is a value.
  bool ok() const { return value_.has_value(); }
  /// Returns whether there is a value, as `ok()` does.
  explicit operator bool() const { return ok(); }

  /// Returns why there is no value, or an empty string if there is one.
  const std::string& reason() const { return reason_; }

  /// Returns the value. If there is none, it throws the reason as an `Error`.
  T value() const {
    if (!value_) throw Error(reason_);
    return *value_;
  }

 private:
  std::optional<T> value_;
  std::string reason_;
};

}  // namespace swath
