// How Swath refuses things: `Error` is thrown by everything except `validate`, which returns it.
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

/// Names the operator, the argument and its value.
class SWATH_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  ~Error() override;
};

/// A value, or the reason why there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(const Error& error) : reason_(error.what()) {}

  bool ok() const { return value_.has_value(); }
  explicit operator bool() const { return ok(); }

  /// Empty when `ok()`.
  const std::string& reason() const { return reason_; }

  /// Throws the reason as an `Error` unless `ok()`.
  T value() const {
    if (!value_) throw Error(reason_);
    return *value_;
  }

 private:
  std::optional<T> value_;
  std::string reason_;
};

}  // namespace swath
