// How Swath's argument and result types cross into Python.
//
// Bound functions take `TensorView`, `MutableView`, `PerAxis`, `Padding`, `Dims`, `Activation`,
// `Size`, `PerChannel`, `Context` and named enums directly, and return `Tensor`. An argument is
// converted when the function is called and not while nanobind matches signatures, so a bad one
// raises a `swath.Error` that says what is wrong. These types therefore cannot tell overloads
// apart.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <optional>

#include "gil.h"
#include "swath/activation.h"
#include "swath/context.h"
#include "swath/image.h"
#include "swath/window.h"

namespace swath::python {

namespace nb = nanobind;
using namespace nb::literals;

// Holds a NumPy array's buffer, or that of anything that can become one, while a view is in use.
// Create and destroy it with the GIL held.
class ArrayBuffer {
 public:
  ArrayBuffer() = default;
  ArrayBuffer(const ArrayBuffer&) = delete;
  ArrayBuffer& operator=(const ArrayBuffer&) = delete;
  ~ArrayBuffer();

  TensorView read(nb::handle array);
  MutableView write(nb::handle array);

 private:
  std::optional<MutableView> acquire(nb::handle array, int flags);

  Py_buffer buffer_{};
};

// Calls a function of `swath._arrays`, whose refusals become `Error`s.
nb::object array_helper(const char* name, nb::handle value, nb::handle option = {});

// A NumPy array that shares the tensor's memory.
nb::object to_numpy(const Tensor& tensor);

// A dense float64 copy of a small array or of nested lists, such as a matrix.
Tensor float64_copy_of(nb::handle value);

nb::tuple to_tuple(const Dims& dims);

// "what must be ..., not <repr>".
[[noreturn]] void refuse_argument(const char* wanted, nb::handle value);

// The `context=` argument: a `swath.Context`, or None for the default one.
struct ContextArgument {
  operator const Context&() const { return *context; }
  const Context* context;
};

template <class T>
struct Conversion;

#define SWATH_CONVERSION(Type, annotation)                                  \
  template <>                                                               \
  struct Conversion<Type> {                                                 \
    static constexpr auto kAnnotation = nb::detail::const_name(annotation); \
    static Type from(nb::handle value, ArrayBuffer& buffer);                \
  }

SWATH_CONVERSION(TensorView, "numpy.typing.ArrayLike");
SWATH_CONVERSION(MutableView, "numpy.typing.NDArray[typing.Any]");
SWATH_CONVERSION(Dims, "collections.abc.Sequence[int]");
SWATH_CONVERSION(PerAxis, "int | collections.abc.Sequence[int]");
SWATH_CONVERSION(Padding, "int | str | collections.abc.Sequence[int | tuple[int, int]]");
SWATH_CONVERSION(Activation, "str | tuple[str, float] | tuple[str, float, float]");
SWATH_CONVERSION(Size, "tuple[int, int]");
SWATH_CONVERSION(PerChannel, "float | collections.abc.Sequence[float]");
SWATH_CONVERSION(DType, "numpy.typing.DTypeLike");
SWATH_CONVERSION(ContextArgument, "swath.Context");

std::string_view option_text(std::string_view subject, nb::handle value);

template <NamedEnum Enum>
struct Conversion<Enum> {
  static constexpr auto kAnnotation = nb::detail::const_name("str");
  static Enum from(nb::handle value, ArrayBuffer&) {
    return parse<Enum>(option_text(names_of(Enum{}).subject, value));
  }
};

template <class T>
concept Converted = requires {
  Conversion<T>::kAnnotation;
};

// For a value that needs no buffer kept alive.
template <Converted T>
T convert(nb::handle value) {
  ArrayBuffer unused;
  return Conversion<T>::from(value, unused);
}

template <class Target, class T>
struct LateCaster {
  using Value = Target;
  static constexpr auto Name = Conversion<T>::kAnnotation;
  template <class>
  using Cast = Target;
  template <class>
  static constexpr bool can_cast() {
    return true;
  }

  bool from_python(nb::handle source, uint32_t, nb::detail::cleanup_list*) noexcept {
    value = source;
    return true;
  }
  explicit operator Target() {
    if constexpr (!std::is_same_v<Target, T>) {
      if (value.is_none()) return std::nullopt;
    }
    return Conversion<T>::from(value, buffer);
  }

  nb::handle value;
  ArrayBuffer buffer;
};

// Runs an operator, without the GIL, into a new array or into the caller's `out=`.
template <class Operator, class... Views>
nb::object run_operator(const Operator& op, nb::handle out, const Views&... inputs) {
  if (out.is_none()) return to_numpy(without_gil([&] { return evaluate(op, inputs...); }));
  ArrayBuffer buffer;
  const MutableView output = buffer.write(out);
  without_gil([&] { op.run(inputs..., output); });
  return nb::borrow(out);
}

}  // namespace swath::python

namespace nanobind::detail {

template <swath::python::Converted T>
struct type_caster<T, enable_if_t<!std::is_enum_v<T>>> : swath::python::LateCaster<T, T> {};

template <swath::NamedEnum T>
struct type_caster<T, enable_if_t<std::is_enum_v<T>>> : swath::python::LateCaster<T, T> {};

template <swath::python::Converted T>
struct type_caster<std::optional<T>> : swath::python::LateCaster<std::optional<T>, T> {};

template <>
struct type_caster<swath::Tensor> {
  using Value = swath::Tensor;
  static constexpr auto Name = const_name("numpy.typing.NDArray[typing.Any]");

  static handle from_cpp(const swath::Tensor& tensor, rv_policy, cleanup_list*) {
    return swath::python::to_numpy(tensor).release();
  }
};

}  // namespace nanobind::detail
