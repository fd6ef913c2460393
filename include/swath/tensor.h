/// @file
/// Element types, shapes, views of the caller's memory, and tensors that own theirs.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

#include "swath/error.h"
#include "swath/names.h"

namespace swath {

/// The type of a tensor's elements.
enum class DType : uint8_t {
  kFloat32,   ///< `float`
  kFloat16,   ///< `Float16`: IEEE 754 binary16
  kBFloat16,  ///< `BFloat16`: the upper half of a `float`
  kFloat64,   ///< `double`
  kInt8,      ///< `int8_t`
  kInt16,     ///< `int16_t`
  kInt32,     ///< `int32_t`
  kInt64,     ///< `int64_t`
  kUInt8,     ///< `uint8_t`
  kUInt16,    ///< `uint16_t`
  kUInt32,    ///< `uint32_t`
  kUInt64,    ///< `uint64_t`
  kBool,      ///< `bool`: a byte that is 0 or 1
};

constexpr Names<13> names_of(DType) {
  return {"dtype",
          {"float32", "float16", "bfloat16", "float64", "int8", "int16", "int32", "int64", "uint8",
           "uint16", "uint32", "uint64", "bool"}};
}

/// Returns the number of bytes in one element.
constexpr int64_t size_of(DType dtype) {
  constexpr int8_t kBytes[] = {4, 2, 2, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};
  return kBytes[static_cast<size_t>(dtype)];
}

/// IEEE 754 binary16, as storage. Conversions round once, to nearest even.
struct SWATH_API Float16 {
  /// Leaves the bits uninitialised.
  Float16() = default;
  /// Rounds `value` to the nearest float16, with ties to even.
  explicit Float16(double value);
  /// Returns the value exactly.
  operator float() const;
  /// The sign, 5 bits of exponent and 10 of fraction.
  uint16_t bits;
};

/// The upper half of a float32, as storage. Conversions round once, to nearest even.
struct SWATH_API BFloat16 {
  /// Leaves the bits uninitialised.
  BFloat16() = default;
  /// Rounds `value` to the nearest bfloat16, with ties to even.
  explicit BFloat16(double value);
  /// Returns the value exactly.
  operator float() const;
  /// The sign, 8 bits of exponent and 7 of fraction.
  uint16_t bits;
};

/// Returns the `DType` of the C++ type `T`. It does not compile unless `T` is an element type.
template <class T>
constexpr DType dtype_of() {
  using std::is_same_v;
  if constexpr (is_same_v<T, float>)
    return DType::kFloat32;
  else if constexpr (is_same_v<T, Float16>)
    return DType::kFloat16;
  else if constexpr (is_same_v<T, BFloat16>)
    return DType::kBFloat16;
  else if constexpr (is_same_v<T, double>)
    return DType::kFloat64;
  else if constexpr (is_same_v<T, bool>)
    return DType::kBool;
  else {
    static_assert(std::is_integral_v<T>, "not an element type");
    constexpr DType kNarrowest = std::is_signed_v<T> ? DType::kInt8 : DType::kUInt8;
    return static_cast<DType>(static_cast<int>(kNarrowest) + __builtin_ctz(sizeof(T)));
  }
}

namespace detail {
template <class T>
concept Element = std::is_integral_v<T> || std::is_same_v<T, float> || std::is_same_v<T, double> ||
    std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;
}  // namespace detail

/// The most axes that a tensor may have.
inline constexpr int kMaxRank = 8;

/// Up to `kMaxRank` integers, one for each axis, outermost first. It never allocates.
class SWATH_API Dims {
 public:
  /// Has no axes, like the shape of a scalar.
  Dims() = default;
  /// Copies a braced list. Throws if it has more than `kMaxRank` values.
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  /// Copies `values`. Throws if there are more than `kMaxRank`.
  explicit Dims(std::span<const int64_t> values);
  /// Returns `rank` copies of `value`.
  static Dims filled(int rank, int64_t value);

  /// Returns the number of axes.
  int rank() const { return rank_; }
  /// Returns a reference to the value for `axis`, which counts from 0 and is not checked.
  int64_t& operator[](int axis) { return values_[axis]; }
  /// Returns the value for `axis`, which counts from 0 and is not checked.
  int64_t operator[](int axis) const { return values_[axis]; }
  /// Returns the last axis's value. There must be at least one axis.
  int64_t back() const { return values_[rank_ - 1]; }
  /// Returns a read-only pointer to the first value.
  const int64_t* begin() const { return values_.data(); }
  /// Returns a read-only pointer just past the last value.
  const int64_t* end() const { return values_.data() + rank_; }
  /// Returns a pointer to the first value.
  int64_t* begin() { return values_.data(); }
  /// Returns a pointer just past the last value.
  int64_t* end() { return values_.data() + rank_; }

  /// Adds an axis at the end. Throws if there are `kMaxRank` already.
  void push_back(int64_t value);

  /// Returns whether both have the same number of axes and the same values.
  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<int64_t, kMaxRank> values_{};
  int rank_ = 0;
};

/// The length of each axis. `{}` is a scalar, and an axis may have length 0.
using Shape = Dims;
/// The distance between neighbours along each axis, counted in elements. A stride may be negative,
/// or zero in an input.
using Strides = Dims;

/// A tensor's type and shape, which is all that `validate` needs to know of it.
struct SWATH_API TensorInfo {
  /// The type of the elements.
  DType dtype = DType::kFloat32;
  /// The length of each axis, outermost first.
  Shape shape;

  /// Returns the number of elements. Throws if a dimension is negative, or the tensor is too large
  /// to address.
  int64_t elements() const;
  /// Returns the size of a dense tensor in bytes. Throws where `elements()` does.
  int64_t bytes() const { return elements() * size_of(dtype); }

  /// Returns whether the types and the shapes are equal.
  bool operator==(const TensorInfo&) const = default;
};

/// Returns the values as text, such as `[2, 3]`.
SWATH_API std::string to_string(const Dims& dims);
/// Returns the type and shape as text, such as `float32[2, 3]`.
SWATH_API std::string to_string(const TensorInfo& info);

/// Read-only elements in memory that someone else owns. Swath touches no byte outside them.
class SWATH_API TensorView {
 public:
  /// Makes an empty view, of float32 with the shape `[0]`.
  TensorView() : TensorView(nullptr, {DType::kFloat32, {0}}) {}
  /// Views dense elements, with the last axis fastest. Throws unless `data` is aligned for the
  /// element type. It may be null only if there are no elements.
  TensorView(const void* data, const TensorInfo& info);
  /// Views elements with one stride for each axis. `data` points to the element whose indices are
  /// all 0, and must be aligned for its type.
  TensorView(const void* data, const TensorInfo& info, const Strides& strides);
  /// Views dense elements, whose type is the pointer's.
  template <class T>
  TensorView(const T* data, const Shape& shape)
      : TensorView(static_cast<const void*>(data), TensorInfo{dtype_of<T>(), shape}) {}
  /// Views elements with one stride for each axis. Their type is the pointer's.
  template <detail::Element T>
  TensorView(const T* data, const Shape& shape, const Strides& strides)
      : TensorView(static_cast<const void*>(data), TensorInfo{dtype_of<T>(), shape}, strides) {}

  /// Returns the type and shape.
  const TensorInfo& info() const { return info_; }
  /// Returns the type of the elements.
  DType dtype() const { return info_.dtype; }
  /// Returns the length of each axis.
  const Shape& shape() const { return info_.shape; }
  /// Returns the stride of each axis, counted in elements.
  const Strides& strides() const { return strides_; }
  /// Returns the number of axes.
  int rank() const { return info_.shape.rank(); }
  /// Returns the number of elements.
  int64_t elements() const { return info_.elements(); }
  /// Returns whether the elements lie side by side, with the last axis fastest.
  bool is_dense() const;

  /// Returns an untyped pointer to the first element.
  const void* data() const { return data_; }
  /// Returns a pointer to the first element. Throws unless `T` is the element type.
  template <class T>
  const T* data() const {
    if (dtype() != dtype_of<T>()) refuse_as(dtype_of<T>());
    return static_cast<const T*>(data_);
  }

  /// Changes this view to look at the same memory another way, starting `offset` elements further
  /// on: a crop, a flip or a transpose. Nothing checks that the new view stays inside the memory.
  void reframe(const Shape& shape, const Strides& strides, int64_t offset = 0);

 private:
  [[noreturn]] void refuse_as(DType wanted) const;

  const void* data_;
  TensorInfo info_;
  Strides strides_;
};

/// A view that may be written through.
class SWATH_API MutableView : public TensorView {
 public:
  /// Makes an empty view, of float32 with the shape `[0]`.
  MutableView() = default;
  /// Views dense elements, with the last axis fastest. `data` must be aligned for the element type.
  MutableView(void* data, const TensorInfo& info) : TensorView(data, info) {}
  /// Views elements with one stride for each axis. `data` points to the element whose indices are
  /// all 0, and must be aligned for its type.
  MutableView(void* data, const TensorInfo& info, const Strides& strides)
      : TensorView(data, info, strides) {}
  /// Views dense elements, whose type is the pointer's.
  template <class T>
  MutableView(T* data, const Shape& shape)
      : TensorView(static_cast<void*>(data), TensorInfo{dtype_of<T>(), shape}) {}
  /// Views elements with one stride for each axis. Their type is the pointer's.
  template <detail::Element T>
  MutableView(T* data, const Shape& shape, const Strides& strides)
      : TensorView(static_cast<void*>(data), TensorInfo{dtype_of<T>(), shape}, strides) {}

  /// Returns an untyped, writable pointer to the first element.
  void* data() const { return const_cast<void*>(TensorView::data()); }
  /// Returns a writable pointer to the first element. Throws unless `T` is the element type.
  template <class T>
  T* data() const {
    return const_cast<T*>(TensorView::data<T>());
  }
};

/// A view that keeps its memory alive. Copies share the memory.
class SWATH_API Tensor : public MutableView {
 public:
  /// Makes an empty tensor, of float32 with the shape `[0]`.
  Tensor() = default;
  /// Allocates a dense, uninitialised tensor.
  explicit Tensor(const TensorInfo& info);
  /// Wraps `view` without copying it, and holds `owner` for as long as any copy of the tensor
  /// lives.
  Tensor(const MutableView& view, std::shared_ptr<void> owner)
      : MutableView(view), owner_(std::move(owner)) {}

  /// Returns a dense copy of `view`, in new memory.
  static Tensor copy_of(const TensorView& view);

  /// Returns a dense tensor with a copy of `values`, last axis fastest. Throws unless there is one
  /// value for each element of `shape`.
  template <class T>
  static Tensor of(const Shape& shape, std::initializer_list<T> values) {
    return from_values(shape, TensorView(values.begin(), {static_cast<int64_t>(values.size())}));
  }

 private:
  static Tensor from_values(const Shape& shape, const TensorView& values);

  std::shared_ptr<void> owner_;
};

}  // namespace swath
