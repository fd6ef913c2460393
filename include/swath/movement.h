/// @file
/// Operators that move elements of any type without changing them. An axis may count from the end.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "swath/operator.h"

namespace swath {

/// Joins tensors along one of their axes. They must match in type, and in every other axis.
class SWATH_API Concat {
 public:
  /// Makes the operator that joins along `axis`.
  Concat(Context context, int64_t axis) : context_(std::move(context)), axis_(axis) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(std::span<const TensorInfo> parts) const;
  /// Copies `parts` into `y`, one after another.
  void run(std::span<const TensorView> parts, const MutableView& y) const;

 private:
  Context context_;
  int64_t axis_;
};

/// Joins tensors of one type and shape along a new axis.
class SWATH_API Stack {
 public:
  /// Makes the operator whose new axis is the output's `axis`.
  Stack(Context context, int64_t axis) : context_(std::move(context)), axis_(axis) {}

  /// Returns the type and shape of `y`, or the reason why the inputs are refused.
  Result<TensorInfo> validate(std::span<const TensorInfo> parts) const;
  /// Copies `parts` into `y`, one at each position of the new axis.
  void run(std::span<const TensorView> parts, const MutableView& y) const;

 private:
  Context context_;
  int64_t axis_;
};

/// Cuts a tensor into parts along one axis.
class SWATH_API Split {
 public:
  /// Makes the operator that cuts `axis` into `lengths`, which must add up to the axis's length.
  Split(Context context, int64_t axis, std::vector<int64_t> lengths)
      : context_(std::move(context)), axis_(axis), lengths_(std::move(lengths)) {}

  /// Returns the type and shape of each part, or the reason why `x` is refused.
  Result<std::vector<TensorInfo>> validate(const TensorInfo& x) const;
  /// Copies the pieces of `x` into `parts`.
  void run(const TensorView& x, std::span<const MutableView> parts) const;

 private:
  Context context_;
  int64_t axis_;
  std::vector<int64_t> lengths_;
};

/// Python's `start:stop:step` on one axis: ends may be negative, and are clamped.
struct SliceRange {
  /// The axis that is sliced.
  int64_t axis = 0;
  /// The first position to take. By default it is the axis's first, or its last if the step is
  /// negative.
  std::optional<int64_t> start{};
  /// The position to stop before. By default the slice runs as far as the axis goes.
  std::optional<int64_t> stop{};
  /// The distance between positions. It may be negative, but not 0.
  int64_t step = 1;
};

/// Copies part of a tensor. Axes without a range are kept whole.
class SWATH_API Slice {
 public:
  /// Makes the operator from at most one range for each axis.
  Slice(Context context, std::vector<SliceRange> ranges)
      : context_(std::move(context)), ranges_(std::move(ranges)) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Copies the slice of `x` into `y`.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  std::vector<SliceRange> ranges_;
};

/// Reverses the order of elements along some axes.
class SWATH_API Reverse {
 public:
  /// Makes the operator that reverses each of `axes`.
  Reverse(Context context, const Dims& axes) : context_(std::move(context)), axes_(axes) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Copies `x` into `y`, reversed.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  Dims axes_;
};

/// Reorders a tensor's axes.
class SWATH_API Transpose {
 public:
  /// Makes the operator whose output's axis `i` is the input's axis `order[i]`.
  Transpose(Context context, const Dims& order) : context_(std::move(context)), order_(order) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Copies `x` into `y`, with the axes reordered.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  Dims order_;
};

/// What lies around `a b c`.
enum class PadMode : uint8_t {
  kConstant,   ///< `v v | a b c | v v`, where `v` is the value in `PadOptions`
  kEdge,       ///< `a a | a b c | c c`
  kReflect,    ///< `c b | a b c | b a`
  kSymmetric,  ///< `b a | a b c | c b`
  kWrap,       ///< `b c | a b c | a b`
};

constexpr Names<5> names_of(PadMode) {
  return {"mode", {"constant", "edge", "reflect", "symmetric", "wrap"}};
}

/// Options for `Pad`.
struct PadOptions {
  /// How many elements to add at the start of each axis. A negative number removes elements, before
  /// anything is added.
  Dims before;
  /// How many elements to add at the end of each axis. A negative number removes elements, before
  /// anything is added.
  Dims after;
  /// What the new elements hold.
  PadMode mode = PadMode::kConstant;
  /// The value for `PadMode::kConstant`. An integer type must hold it exactly.
  double value = 0;
};

/// Adds elements around a tensor. The modes have NumPy's names, which differ from those of
/// `Border`.
class SWATH_API Pad {
 public:
  /// Makes the operator. `before` and `after` need one number for each axis of the input.
  Pad(Context context, const PadOptions& options)
      : context_(std::move(context)), options_(options) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Copies `x` into `y`, with the padding around it.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  PadOptions options_;
};

/// Repeats a whole tensor along each axis.
class SWATH_API Tile {
 public:
  /// Makes the operator from one count for each axis of the input.
  Tile(Context context, const Dims& repeats) : context_(std::move(context)), repeats_(repeats) {}

  /// Returns the type and shape of `y`, or the reason why `x` is refused.
  Result<TensorInfo> validate(const TensorInfo& x) const;
  /// Fills `y` with copies of `x`.
  void run(const TensorView& x, const MutableView& y) const;

 private:
  Context context_;
  Dims repeats_;
};

/// Sets every element to one value, which an integer type must hold exactly.
class SWATH_API Fill {
 public:
  /// Makes the operator that writes `value`.
  Fill(Context context, double value) : context_(std::move(context)), value_(value) {}

  /// Returns `y` unchanged, or the reason why it cannot be filled.
  Result<TensorInfo> validate(const TensorInfo& y) const;
  /// Sets every element of `y` to the value.
  void run(const MutableView& y) const;

 private:
  Context context_;
  double value_;
};

/// Runs a `Concat` once, into a new tensor.
SWATH_API Tensor concat(const Context& context, const std::vector<TensorView>& parts, int64_t axis);
/// Runs a `Stack` once, into a new tensor.
SWATH_API Tensor stack(const Context& context, const std::vector<TensorView>& parts, int64_t axis);
/// Runs a `Split` once, into new tensors.
SWATH_API std::vector<Tensor> split(const Context& context, const TensorView& x, int64_t axis,
                                    std::vector<int64_t> lengths);

/// Runs a `Slice` once, into a new tensor.
inline Tensor slice(const Context& context, const TensorView& x, std::vector<SliceRange> ranges) {
  return evaluate(Slice(context, std::move(ranges)), x);
}

/// Runs a `Reverse` once, into a new tensor.
inline Tensor reverse(const Context& context, const TensorView& x, const Dims& axes) {
  return evaluate(Reverse(context, axes), x);
}

/// Runs a `Transpose` once, into a new tensor.
inline Tensor transpose(const Context& context, const TensorView& x, const Dims& order) {
  return evaluate(Transpose(context, order), x);
}

/// Runs a `Pad` once, into a new tensor.
inline Tensor pad(const Context& context, const TensorView& x, const PadOptions& options) {
  return evaluate(Pad(context, options), x);
}

/// Runs a `Tile` once, into a new tensor.
inline Tensor tile(const Context& context, const TensorView& x, const Dims& repeats) {
  return evaluate(Tile(context, repeats), x);
}

/// Returns a new tensor whose elements are all `value`, which an integer type must hold exactly.
inline Tensor fill(const Context& context, const TensorInfo& info, double value) {
  Tensor y(info);
  Fill(context, value).run(y);
  return y;
}

}  // namespace swath
