// NumPy arrays in and out, without copies.
#include <nanobind/ndarray.h>

#include <bit>
#include <cstring>

#include "casters.h"

namespace swath::python {
namespace {

std::optional<DType> dtype_of_format(const char* format, int64_t item_bytes) {
  if (format == nullptr) return std::nullopt;
  // ctypes spells out the byte order, even when it is the machine's own.
  const char native = std::endian::native == std::endian::little ? '<' : '>';
  if (format[0] == '@' || format[0] == '=' || format[0] == native) ++format;
  if (format[0] == 0 || format[1] != 0) return std::nullopt;
  const auto sized = [&](DType narrowest) {
    return static_cast<DType>(static_cast<int>(narrowest) + __builtin_ctzll(item_bytes));
  };
  if (std::strchr("bhilqn", format[0]) != nullptr) return sized(DType::kInt8);
  if (std::strchr("BHILQN", format[0]) != nullptr) return sized(DType::kUInt8);
  if (format[0] == 'f') return DType::kFloat32;
  if (format[0] == 'e') return DType::kFloat16;
  if (format[0] == 'd') return DType::kFloat64;
  if (format[0] == '?') return DType::kBool;
  return std::nullopt;
}

nb::dlpack::dtype dlpack_dtype(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = Code::UInt;  // bfloat16 too, which NumPy knows only through ml_dtypes
  if (dtype <= DType::kFloat64 && dtype != DType::kBFloat16) code = Code::Float;
  if (dtype >= DType::kInt8 && dtype <= DType::kInt64) code = Code::Int;
  if (dtype == DType::kBool) code = Code::Bool;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

MutableView as_bfloat16(const MutableView& bits) {
  return {bits.data(), {DType::kBFloat16, bits.shape()}, bits.strides()};
}

}  // namespace

nb::object array_helper(const char* name, nb::handle value, nb::handle option) {
  try {
    return call_python("swath._arrays", name,
                       option.is_valid() ? nb::tuple(nb::make_tuple(value, option))
                                         : nb::tuple(nb::make_tuple(value)));
  } catch (const nb::python_error& error) {
    if (!error.matches(nb::module_::import_("swath._arrays").attr("RefusedError"))) throw;
    throw Error(nb::str(error.value()).c_str());
  }
}

ArrayBuffer::~ArrayBuffer() { PyBuffer_Release(&buffer_); }

std::optional<MutableView> ArrayBuffer::acquire(nb::handle array, int flags) {
  PyBuffer_Release(&buffer_);
  if (PyObject_GetBuffer(array.ptr(), &buffer_, flags) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const std::optional<DType> dtype = dtype_of_format(buffer_.format, buffer_.itemsize);
  if (!dtype || reinterpret_cast<uintptr_t>(buffer_.buf) % buffer_.itemsize != 0)
    return std::nullopt;
  // ctypes leaves out the strides, and so do NumPy's dates, which pose as bytes.
  if (buffer_.ndim > 0 && buffer_.strides == nullptr) return std::nullopt;
  TensorInfo info{*dtype, {}};
  Strides strides;
  for (int axis = 0; axis < buffer_.ndim; ++axis) {
    if (buffer_.strides[axis] % buffer_.itemsize != 0) return std::nullopt;
    info.shape.push_back(buffer_.shape[axis]);
    strides.push_back(buffer_.strides[axis] / buffer_.itemsize);
  }
  return MutableView(buffer_.buf, info, strides);
}

TensorView ArrayBuffer::read(nb::handle array) {
  if (const auto view = acquire(array, PyBUF_RECORDS_RO)) return *view;
  const nb::object plain = array_helper("readable", array);
  const auto view = acquire(plain[0], PyBUF_RECORDS_RO);
  if (!view) refuse_argument("an input must be an array of real numbers or booleans", array);
  return nb::cast<bool>(plain[1]) ? as_bfloat16(*view) : *view;
}

MutableView ArrayBuffer::write(nb::handle array) {
  if (const auto view = acquire(array, PyBUF_RECORDS)) return *view;
  const nb::object plain = array_helper("writable", array);
  const auto view = acquire(plain[0], PyBUF_RECORDS);
  if (!view)
    refuse_argument("an output must be a writable, aligned array in native byte order", array);
  return nb::cast<bool>(plain[1]) ? as_bfloat16(*view) : *view;
}

nb::object to_numpy(const Tensor& tensor) {
  size_t shape[kMaxRank];
  std::copy(tensor.shape().begin(), tensor.shape().end(), shape);
  const nb::capsule owner(new Tensor(tensor),
                          [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
  nb::object array = nb::ndarray<nb::numpy>(tensor.data(), tensor.rank(), shape, owner,
                                            tensor.strides().begin(), dlpack_dtype(tensor.dtype()))
                         .cast();
  return tensor.dtype() == DType::kBFloat16 ? array_helper("as_bfloat16", array) : array;
}

Tensor float64_copy_of(nb::handle value) {
  return Tensor::copy_of(ArrayBuffer().read(array_helper("as_float64", value)));
}

nb::tuple to_tuple(const Dims& dims) {
  nb::list items;
  for (const int64_t item : dims) items.append(item);
  return nb::tuple(items);
}

TensorView Conversion<TensorView>::from(nb::handle value, ArrayBuffer& buffer) {
  return buffer.read(value);
}

MutableView Conversion<MutableView>::from(nb::handle value, ArrayBuffer& buffer) {
  return buffer.write(value);
}

DType Conversion<DType>::from(nb::handle value, ArrayBuffer&) {
  return parse<DType>(nb::cast<std::string>(array_helper("dtype_name", value)));
}

}  // namespace swath::python
