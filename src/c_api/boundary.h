// What every C function does on the way in and out: checks what a C++ signature would have ruled
// out, and turns exceptions into statuses.
#pragma once

#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "swath/c_api.h"
#include "swath/context.h"
#include "swath/tensor.h"

// NOLINTNEXTLINE(readability-identifier-naming)
struct swath_context {
  swath::Context context;
  std::string isa = context.isa();
};

namespace swath::c_api {

// These two have statuses of their own.
struct InvalidArgument : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};
struct Cancelled {};

// Keeps the message of the exception that is being handled, and gives its status.
swath_status report_exception(const char* function) noexcept;

template <class Body>
swath_status guarded(const char* function, const Body& body) noexcept {
  try {
    body();
    return SWATH_OK;
  } catch (...) {
    return report_exception(function);
  }
}

// An argument, or an element of one, as a message names it.
struct Argument {
  Argument(const char* name) : name(name) {}
  Argument(const char* name, size_t index) : name(name), index(index) {}

  [[noreturn]] void refuse(const std::string& fault) const;

  const char* name;
  std::optional<size_t> index;
};

template <class T>
T& required(T* pointer, Argument argument) {
  if (pointer == nullptr) argument.refuse("is null");
  return *pointer;
}

template <class T>
std::span<const T> array_of(const T* first, size_t count, Argument argument) {
  if (first == nullptr && count != 0) argument.refuse("is null, but its count is not 0");
  return {first, count};
}

// Hands out an array that a handle owns.
template <class T>
void lend(const std::vector<T>& items, const T** first, size_t* count, Argument argument) {
  required(count, "count");
  required(first, argument) = items.data();
  *count = items.size();
}

// `make` returns the handle's contents. The handle is null if it throws.
template <class Handle, class Make>
swath_status create(const char* function, Handle** handle, Argument argument, const Make& make) {
  return guarded(function, [&] {
    required(handle, argument) = nullptr;
    *handle = new Handle(make());
  });
}

// A struct that gains members specialises this with the size that it was first released with.
template <class Options>
constexpr size_t kFirstSize = sizeof(Options);

void check_struct_size(size_t given, size_t first, size_t latest);

// The caller's options, with zeros for the members that its release did not have.
template <class Options>
Options read_options(const Options* given) {
  Options options{};
  if (given != nullptr) {
    check_struct_size(given->struct_size, kFirstSize<Options>, sizeof options);
    std::memcpy(&options, given, given->struct_size);
  }
  return options;
}

template <class To, class From>
void set_unless_zero(To& option, From given) {
  if (given != 0) option = given;
}

int32_t checked_constant(int32_t value, int32_t last, Argument argument);

// For the constants that have the values of their C++ enum.
template <class Enum>
Enum enum_of(int32_t value, int32_t last, Argument argument) {
  return static_cast<Enum>(checked_constant(value, last, argument));
}

TensorInfo info_of(const swath_tensor_info& info, Argument argument);
swath_tensor_info c_info_of(const TensorInfo& info);

TensorView view_of(const swath_view& view, Argument argument);
MutableView view_of(const swath_mutable_view& view, Argument argument);

}  // namespace swath::c_api
