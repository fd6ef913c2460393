// Element types, shapes, views of the caller's memory, and tensors that own theirs.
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

enum class DType : uint8_t {
  kFloat32,
  kFloat16,
  kBFloat16,
  kFloat64,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kBool,
};

constexpr Names<13> names_of(DType) {
  return {"dtype",
          {"float32", "float16", "bfloat16", "float64", "int8", "int16", "int32", "int64", "uint8",
           "uint16", "uint32", "uint64", "bool"}};
}

/// Bytes per element.
constexpr int64_t size_of(DType dtype) {
  constexpr int8_t kBytes[] = {4, 2, 2, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};
  return kBytes[static_cast<size_t>(dtype)];
}

/// IEEE 754 binary16, as storage. Conversions round once, to nearest even.
struct SWATH_API Float16 {
  Float16() = default;
  explicit Float16(double value);
  operator float() const;
  uint16_t bits;
};

/// The upper half of a float32, as storage. Conversions round once, to nearest even.
struct SWATH_API BFloat16 {
  BFloat16() = default;
  explicit BFloat16(double value);
  operator float() const;
  uint16_t bits;
};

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

inline constexpr int kMaxRank = 8;

/// Up to `kMaxRank` integers, one for each axis, outermost first. Never allocates.
class SWATH_API Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  explicit Dims(std::span<const int64_t> values);
  static Dims filled(int rank, int64_t value);

  int rank() const { return rank_; }
  int64_t& operator[](int axis) { return values_[axis]; }
  int64_t operator[](int axis) const { return values_[axis]; }
  int64_t back() const { return values_[rank_ - 1]; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + rank_; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return values_.data() + rank_; }

  void push_back(int64_t value);

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<int64_t, kMaxRank> values_{};
  int rank_ = 0;
};

using Shape = Dims;
/// Counted in elements. A stride may be negative, or zero in an input.
using Strides = Dims;

/// What `validate` needs to know of a tensor.
struct SWATH_API TensorInfo {
  DType dtype = DType::kFloat32;
  Shape shape;

  /// Both throw if a dimension is negative or the tensor could not be addressed.
  int64_t elements() const;
  int64_t bytes() const { return elements() * size_of(dtype); }

  bool operator==(const TensorInfo&) const = default;
};

SWATH_API std::string to_string(const Dims& dims);
SWATH_API std::string to_string(const TensorInfo& info);

/// Read-only elements in memory that someone else owns. Swath touches no byte outside them.
class SWATH_API TensorView {
 public:
  TensorView() : TensorView(nullptr, {DType::kFloat32, {0}}) {}
  /// Dense, with the last axis fastest. `data` must be aligned for the element type.
  TensorView(const void* data, const TensorInfo& info);
  TensorView(const void* data, const TensorInfo& info, const Strides& strides);
  template <class T>
  TensorView(const T* data, const Shape& shape)
      : TensorView(static_cast<const void*>(data), TensorInfo{dtype_of<T>(), shape}) {}
  template <detail::Element T>
  TensorView(const T* data, const Shape& shape, const Strides& strides)
      : TensorView(static_cast<const void*>(data), TensorInfo{dtype_of<T>(), shape}, strides) {}

  const TensorInfo& info() const { return info_; }
  DType dtype() const { return info_.dtype; }
  const Shape& shape() const { return info_.shape; }
  const Strides& strides() const { return strides_; }
  int rank() const { return info_.shape.rank(); }
  int64_t elements() const { return info_.elements(); }
  bool is_dense() const;

  const void* data() const { return data_; }
  /// Throws unless `T` is the element type.
  template <class T>
  const T* data() const {
    if (dtype() != dtype_of<T>()) refuse_as(dtype_of<T>());
    return static_cast<const T*>(data_);
  }

  /// Looks at the same memory another way, starting `offset` elements further on: a crop, a flip
  /// or a transpose. The caller answers for staying inside the memory.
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
  MutableView() = default;
  MutableView(void* data, const TensorInfo& info) : TensorView(data, info) {}
  MutableView(void* data, const TensorInfo& info, const Strides& strides)
      : TensorView(data, info, strides) {}
  template <class T>
  MutableView(T* data, const Shape& shape)
      : TensorView(static_cast<void*>(data), TensorInfo{dtype_of<T>(), shape}) {}
  template <detail::Element T>
  MutableView(T* data, const Shape& shape, const Strides& strides)
      : TensorView(static_cast<void*>(data), TensorInfo{dtype_of<T>(), shape}, strides) {}

  void* data() const { return const_cast<void*>(TensorView::data()); }
  template <class T>
  T* data() const {
    return const_cast<T*>(TensorView::data<T>());
  }
};

/// A view that keeps its memory alive. Copies share the memory.
class SWATH_API Tensor : public MutableView {
 public:
  Tensor() = default;
  /// Dense and uninitialised.
  explicit Tensor(const TensorInfo& info);
  Tensor(const MutableView& view, std::shared_ptr<void> owner)
      : MutableView(view), owner_(std::move(owner)) {}

  /// A dense copy.
  static Tensor copy_of(const TensorView& view);

  template <class T>
  static Tensor of(const Shape& shape, std::initializer_list<T> values) {
    return from_values(shape, TensorView(values.begin(), {static_cast<int64_t>(values.size())}));
  }

 private:
  static Tensor from_values(const Shape& shape, const TensorView& values);

  std::shared_ptr<void> owner_;
};

}  // namespace swath
