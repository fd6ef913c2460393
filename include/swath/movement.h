// Operators that move elements of any type without changing them. An axis may count from the end.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "swath/operator.h"

namespace swath {

/// Joins tensors along one of their axes.
class SWATH_API Concat {
 public:
  Concat(Context context, int64_t axis) : context_(std::move(context)), axis_(axis) {}

  Result<TensorInfo> validate(std::span<const TensorInfo> parts) const;
  void run(std::span<const TensorView> parts, const MutableView& y) const;

 private:
  Context context_;
  int64_t axis_;
};

/// Joins tensors of one shape along a new axis.
class SWATH_API Stack {
 public:
  Stack(Context context, int64_t axis) : context_(std::move(context)), axis_(axis) {}

  Result<TensorInfo> validate(std::span<const TensorInfo> parts) const;
  void run(std::span<const TensorView> parts, const MutableView& y) const;

 private:
  Context context_;
  int64_t axis_;
};

/// Cuts an axis into parts of the given lengths, which add up to its own.
class SWATH_API Split {
 public:
  Split(Context context, int64_t axis, std::vector<int64_t> lengths)
      : context_(std::move(context)), axis_(axis), lengths_(std::move(lengths)) {}

  Result<std::vector<TensorInfo>> validate(const TensorInfo& x) const;
  void run(const TensorView& x, std::span<const MutableView> parts) const;

 private:
  Context context_;
  int64_t axis_;
  std::vector<int64_t> lengths_;
};

/// Python's `start:stop:step` on one axis: ends may be negative, and are clamped.
struct SliceRange {
  int64_t axis = 0;
  std::optional<int64_t> start{};
  std::optional<int64_t> stop{};
  int64_t step = 1;
};

/// Copies part of a tensor. Axes without a range are kept whole.
class SWATH_API Slice {
 public:
  Slice(Context context, std::vector<SliceRange> ranges)
      : context_(std::move(context)), ranges_(std::move(ranges)) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  std::vector<SliceRange> ranges_;
};

/// Reverses the order of elements along some axes.
class SWATH_API Reverse {
 public:
  Reverse(Context context, const Dims& axes) : context_(std::move(context)), axes_(axes) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  Dims axes_;
};

/// The output's axis `i` is the input's axis `order[i]`.
class SWATH_API Transpose {
 public:
  Transpose(Context context, const Dims& order) : context_(std::move(context)), order_(order) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  Dims order_;
};

/// What lies around `a b c`.
enum class PadMode : uint8_t {
  kConstant,   ///< v v | a b c | v v
  kEdge,       ///< a a | a b c | c c
  kReflect,    ///< c b | a b c | b a
  kSymmetric,  ///< b a | a b c | c b
  kWrap,       ///< b c | a b c | a b
};

constexpr Names<5> names_of(PadMode) {
  return {"mode", {"constant", "edge", "reflect", "symmetric", "wrap"}};
}

struct PadOptions {
  /// One number for each axis. A negative one removes elements, before anything is added.
  Dims before, after;
  PadMode mode = PadMode::kConstant;
  /// An integer type must hold it exactly.
  double value = 0;
};

/// Adds elements around a tensor. The modes have NumPy's names, which differ from `Border`'s.
class SWATH_API Pad {
 public:
  Pad(Context context, const PadOptions& options)
      : context_(std::move(context)), options_(options) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  PadOptions options_;
};

/// Repeats a whole tensor, a number of times for each axis.
class SWATH_API Tile {
 public:
  Tile(Context context, const Dims& repeats) : context_(std::move(context)), repeats_(repeats) {}

  Result<TensorInfo> validate(const TensorInfo& x) const;
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  Dims repeats_;
};

/// Sets every element to one value, which an integer type must hold exactly.
class SWATH_API Fill {
 public:
  Fill(Context context, double value) : context_(std::move(context)), value_(value) {}

  Result<TensorInfo> validate(const TensorInfo& y) const;
  void run(const MutableView& y) const;

 private:
  Context context_;
  double value_;
};

SWATH_API Tensor concat(const Context& context, const std::vector<TensorView>& parts, int64_t axis);
SWATH_API Tensor stack(const Context& context, const std::vector<TensorView>& parts, int64_t axis);
SWATH_API std::vector<Tensor> split(const Context& context, const TensorView& x, int64_t axis,
                                    std::vector<int64_t> lengths);

inline Tensor slice(const Context& context, const TensorView& x, std::vector<SliceRange> ranges) {
  return evaluate(Slice(context, std::move(ranges)), x);
}

inline Tensor reverse(const Context& context, const TensorView& x, const Dims& axes) {
  return evaluate(Reverse(context, axes), x);
}

inline Tensor transpose(const Context& context, const TensorView& x, const Dims& order) {
  return evaluate(Transpose(context, order), x);
}

inline Tensor pad(const Context& context, const TensorView& x, const PadOptions& options) {
  return evaluate(Pad(context, options), x);
}

inline Tensor tile(const Context& context, const TensorView& x, const Dims& repeats) {
  return evaluate(Tile(context, repeats), x);
}

inline Tensor fill(const Context& context, const TensorInfo& info, double value) {
  Tensor y(info);
  Fill(context, value).run(y);
  return y;
}

}  // namespace swath
