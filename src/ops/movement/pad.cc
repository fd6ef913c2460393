// Padding, tiling and filling: the operators that make more elements than they are given.
#include <cmath>
#include <cstring>
#include <limits>

#include "base/arithmetic.h"
#include "base/dtypes.h"
#include "base/views.h"
#include "ops/movement/copy.h"
#include "ops/movement/shared_with_nodes.h"

namespace swath {
namespace {

// How much of an axis is left after negative padding. Both amounts are at least `-length`.
int64_t kept_length(int64_t length, int64_t before, int64_t after) {
  return length + std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0);
}

TensorInfo check_pad(const TensorInfo& x, const PadOptions& options) {
  require_addressable(x.shape);
  require(options.before.rank() == x.shape.rank() && options.after.rank() == x.shape.rank(),
          "pad: before is ", options.before, " and after is ", options.after,
          "; each needs one number for each axis of ", x.shape);
  TensorInfo y = x;
  for (int axis = 0; axis < x.shape.rank(); ++axis) {
    const int64_t length = x.shape[axis];
    const int64_t before = options.before[axis];
    const int64_t after = options.after[axis];
    require(std::min(before, after) >= -length && kept_length(length, before, after) >= 0, "pad: (",
            before, ", ", after, ") removes more than axis ", axis, " of ", x.shape, " has");
    y.shape[axis] = checked_add(checked_add(length, before), after);
    require(options.mode == PadMode::kConstant || y.shape[axis] == 0 ||
                kept_length(length, before, after) > 0,
            "pad: mode is ", options.mode, ", but axis ", axis, " has no elements to repeat");
  }
  require_addressable(y.shape);
  return y;
}

// Fills `line` along `axis`, given its first `done` elements. Each step copies all that is there,
// so a long border takes few.
void extend(const Context& context, const MutableView& line, int axis, int64_t done, PadMode mode,
            const TensorView& value) {
  const int64_t length = line.shape()[axis];
  if (mode == PadMode::kConstant || mode == PadMode::kEdge || done == 1) {
    const TensorView source = mode == PadMode::kConstant ? value : sliced(line, axis, done - 1, 1);
    return ops::copy(context, source, sliced(line, axis, done, length - done));
  }
  const int64_t skipped = mode == PadMode::kReflect ? 1 : 0;
  while (done < length) {
    const int64_t count = std::min(done - skipped, length - done);
    const MutableView source = mode == PadMode::kWrap
                                   ? sliced(line, axis, 0, count)
                                   : sliced(line, axis, done - 1 - skipped, count, -1);
    ops::copy(context, source, sliced(line, axis, done, count));
    done += count;
  }
}

TensorInfo check_tile(const TensorInfo& x, const Dims& repeats) {
  require_addressable(x.shape);
  require(repeats.rank() == x.shape.rank(), "tile: repeats is ", repeats,
          "; it needs one number for each axis of ", x.shape);
  TensorInfo y = x;
  for (int axis = 0; axis < repeats.rank(); ++axis) {
    require(repeats[axis] >= 0, "tile: repeats is ", repeats, "; none may be negative");
    y.shape[axis] = checked_mul(x.shape[axis], repeats[axis]);
  }
  require_addressable(y.shape);
  return y;
}

}  // namespace

ops::Scalar::Scalar(std::string_view op, DType dtype, double value) : dtype_(dtype) {
  visit_dtype(dtype, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      const bool fits = value >= static_cast<double>(Limits::min()) &&
                        value < std::ldexp(1.0, Limits::digits) && value == std::trunc(value);
      require(fits, op, ": value is ", value, ", which ", dtype, " cannot hold");
    }
    const auto element = static_cast<T>(value);
    std::memcpy(bytes_, &element, sizeof element);
  });
}

void ops::pad_with(const Context& context, const TensorView& x, const PadOptions& options,
                   const TensorView& value, const MutableView& y) {
  if (y.elements() == 0) return;
  TensorView kept = x;
  MutableView done = y;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t before = options.before[axis];
    const int64_t length = kept_length(x.shape()[axis], before, options.after[axis]);
    kept = sliced(kept, axis, std::max<int64_t>(-before, 0), length);
    done = sliced(done, axis, std::max<int64_t>(before, 0), length);
  }
  if (kept.elements() == 0) return copy(context, reframed(value, {}, {}), y);
  copy(context, kept, done);

  // Innermost first, so that the later and larger borders are copied in long runs.
  const Dims order = memory_order(y);
  for (int i = y.rank() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    const int64_t inside = done.shape()[axis];
    const int64_t length = y.shape()[axis];
    if (length == inside) continue;
    const int64_t before = std::max<int64_t>(options.before[axis], 0);
    done = sliced(done, axis, -before, length);
    // The border before is the border after, seen from the other end.
    for (const MutableView& line : {sliced(done, axis, before, length - before),
                                    sliced(done, axis, before + inside - 1, before + inside, -1)}) {
      extend(context, line, axis, inside, options.mode, reframed(value, {}, {}));
    }
  }
}

Result<TensorInfo> Pad::validate(const TensorInfo& x) const {
  return attempt([&] {
    ops::Scalar("pad", x.dtype, options_.value);
    return check_pad(x, options_);
  });
}

void Pad::run(const TensorView& x, const MutableView& y) const {
  const ops::Scalar value("pad", x.dtype(), options_.value);
  require_output("pad", y, check_pad(x.info(), options_));
  require_apart("pad", x, y);
  ops::pad_with(context_, x, options_, value.view(), y);
}

Result<TensorInfo> Tile::validate(const TensorInfo& x) const {
  return attempt([&] { return check_tile(x, repeats_); });
}

void Tile::run(const TensorView& x, const MutableView& y) const {
  require_output("tile", y, check_tile(x.info(), repeats_));
  require_apart("tile", x, y);
  PadOptions wrap{Dims::filled(x.rank(), 0), y.shape(), PadMode::kWrap};
  for (int axis = 0; axis < x.rank(); ++axis) wrap.after[axis] -= x.shape()[axis];
  ops::pad_with(context_, x, wrap, {}, y);
}

Result<TensorInfo> Fill::validate(const TensorInfo& y) const {
  return attempt([&] {
    ops::Scalar("fill", y.dtype, value_);
    require_addressable(y.shape);
    return y;
  });
}

void Fill::run(const MutableView& y) const {
  const ops::Scalar value("fill", y.dtype(), value_);
  require_output("fill", y, y.info());
  ops::copy(context_, value.view(), y);
}

}  // namespace swath
