// QuantizedActivate, QuantizedBinary and QuantizedConcat.
#include <cstring>

#include "base/strided_loop.h"
#include "base/views.h"
#include "cpu/float_mode.h"
#include "cpu/parallel.h"
#include "ops/movement/copy.h"
#include "ops/quantized/coding.h"
#include "ops/quantized/table.h"
#include "swath/quantized.h"

namespace swath {
namespace {

using kernels::ByteTableFamily;
using kernels::QuantizeFamily;

using RowKernel = FunctionRef<void(const kernels::ByteRows&)>;

// Where one short row meets dense ones, as a gate for each channel does, it is repeated so that
// few rows end in a partial vector.
void with_long_rows(kernels::ByteRows block, RowKernel kernel) {
  constexpr int64_t kRepeats = 16, kLongestShortRow = 256;
  const int64_t count = block.count;
  const bool repeats_a = block.a_stride == 0;
  if (count > kLongestShortRow || block.rows < 4 * kRepeats || block.y_stride != count ||
      (repeats_a ? block.b_stride : block.a_stride) != count ||
      (!repeats_a && block.b_stride != 0)) {
    return kernel(block);
  }
  uint8_t repeated[kRepeats * kLongestShortRow];
  const uint8_t*& row = repeats_a ? block.a : block.b;
  for (int64_t i = 0; i < kRepeats; ++i) std::memcpy(repeated + i * count, row, count);
  row = repeated;
  const int64_t done = block.rows / kRepeats * kRepeats;
  kernel({block.a, block.b, block.y, kRepeats * block.a_stride, kRepeats * block.b_stride,
          kRepeats * count, done / kRepeats, kRepeats * count});
  kernel({block.a + done * block.a_stride, block.b + done * block.b_stride, block.y + done * count,
          0, 0, 0, 1, (block.rows - done) * count});
}

// Hands `kernel` rows of adjacent bytes. The inputs broadcast to the shape of `y`.
void map_bytes(const Context& context, const TensorView& a, const TensorView& b,
               const MutableView& y, RowKernel kernel) {
  const StridedLoop loop{&y, &a, &b};
  const int64_t steps[3] = {loop.byte_stride(0, 0), loop.byte_stride(1, 0), loop.byte_stride(2, 0)};
  const bool dense = steps[0] == 1 && steps[1] == 1 && steps[2] == 1;
  const auto run_dense = [&](const StridedLoop::Pointers& starts, int64_t rows, int64_t count) {
    const auto start = [&](int k) { return reinterpret_cast<uint8_t*>(starts[k]); };
    with_long_rows({start(1), start(2), start(0), loop.byte_stride(1, 1), loop.byte_stride(2, 1),
                    loop.byte_stride(0, 1), rows, count},
                   kernel);
  };
  const auto run_staged = [&](const StridedLoop::Pointers& starts, int64_t length) {
    constexpr int64_t kChunk = 1024;
    uint8_t staged[3][kChunk];
    for (int64_t done = 0; done < length;) {
      const int64_t count = std::min(kChunk, length - done);
      uint8_t* rows[3];
      for (int k = 0; k < 3; ++k) rows[k] = reinterpret_cast<uint8_t*>(starts[k] + done * steps[k]);
      for (int k = 1; k < 3; ++k) {
        if (steps[k] == 1) continue;
        if (steps[k] == 0) {
          std::memset(staged[k], *rows[k], count);
        } else {
          for (int64_t i = 0; i < count; ++i) staged[k][i] = rows[k][i * steps[k]];
        }
        rows[k] = staged[k];
      }
      kernel({rows[1], rows[2], steps[0] == 1 ? rows[0] : staged[0], 0, 0, 0, 1, count});
      for (int64_t i = 0; steps[0] != 1 && i < count; ++i) rows[0][i * steps[0]] = staged[0][i];
      done += count;
    }
  };
  parallel_ranges(context, loop.elements(), 0.25, [&](Interval range) {
    dense ? loop.for_each_block(range, run_dense) : loop.for_each_run(range, run_staged);
  });
}

TensorInfo check_activate(const TensorInfo& x, const Requantization& how) {
  const DType dtype = how.dtype.value_or(x.dtype);
  ops::input_coding("quantized_activate", "x", x.dtype, how.input);
  ops::output_coding("quantized_activate", dtype, how.output);
  require_addressable(x.shape);
  return {dtype, x.shape};
}

struct BinaryPlan {
  TensorInfo output;
  kernels::ByteArithmetic arithmetic;
};

BinaryPlan plan_binary(BinaryKind kind, const TensorInfo& a, const TensorInfo& b,
                       const QuantizedBinaryOptions& options) {
  constexpr std::string_view kOp = "quantized_binary";
  const BinaryPlan plan{{options.dtype.value_or(a.dtype), broadcast_shapes(kOp, a.shape, b.shape)},
                        ops::byte_arithmetic(kOp, kind, a.dtype, b.dtype, options)};
  require_addressable(plan.output.shape);
  return plan;
}

// `info_at` gives each part's type and shape.
TensorInfo check_concat(std::span<const QuantizedActivate> conversions, int64_t given_axis,
                        size_t parts, FunctionRef<TensorInfo(size_t)> info_at) {
  require(parts > 0 && parts == conversions.size(), "quantized_concat: there are ", parts,
          " parts and ", conversions.size(), " quantizations; it needs one or more of each, alike");
  TensorInfo joined = conversions[0].validate(info_at(0)).value();
  const int axis = normalize_axis("quantized_concat", given_axis, joined.shape.rank());
  for (size_t i = 1; i < parts; ++i) {
    const TensorInfo part = conversions[i].validate(info_at(i)).value();
    require(part.dtype == joined.dtype && part.shape.rank() == joined.shape.rank() &&
                without_axis(part.shape, axis) == without_axis(joined.shape, axis),
            "quantized_concat: cannot join ", part, " to ", info_at(0), " along axis ", axis);
    joined.shape[axis] = checked_add(joined.shape[axis], part.shape[axis]);
  }
  require_addressable(joined.shape);
  return joined;
}

}  // namespace

void ops::look_up_bytes(const Context& context, const TensorView& x,
                        std::span<const uint8_t, 256> table, const MutableView& y) {
  const auto kernel = kernels::select<ByteTableFamily>(context, {}).function();
  map_bytes(context, x, x, y, [&](const kernels::ByteRows& rows) { kernel(rows, table.data()); });
}

QuantizedActivate::QuantizedActivate(Context context, const Activation& activation,
                                     const Requantization& requantization)
    : context_(std::move(context)), requantization_(requantization) {
  const auto& [input, output, dtype] = requantization;
  const FloatMode mode(Denormals::kKeep);
  // In float64, which no tier computes in a way of its own.
  std::array<double, std::tuple_size_v<decltype(steps_)>> reals{};
  for (int64_t i = 0; i < std::ssize(reals); ++i) {
    reals[i] = static_cast<float>(i - 128 - input.zero_point) * input.scale;
  }
  const MutableView view(reals.data(), {std::ssize(reals)});
  Activate(context_, activation).run(view, view);
  for (size_t i = 0; i < reals.size(); ++i) {
    steps_[i] = static_cast<int16_t>(
        std::clamp(ops::steps_of(static_cast<float>(reals[i]), output.scale), -255, 255));
  }
}

Result<TensorInfo> QuantizedActivate::validate(const TensorInfo& x) const {
  return attempt([&] { return check_activate(x, requantization_); });
}

void QuantizedActivate::run(const TensorView& x, const MutableView& y) const {
  constexpr std::string_view kOp = "quantized_activate";
  require_output(kOp, y, check_activate(x.info(), requantization_));
  require_apart_or_same(kOp, x, y);
  const kernels::ByteCoding coding = ops::output_coding(kOp, y.dtype(), requantization_.output);
  uint8_t table[256];
  bool unchanged = x.dtype() == y.dtype();
  for (int byte = 0; byte < 256; ++byte) {
    const int steps = steps_[x.dtype() == DType::kInt8 ? byte ^ 0x80 : byte + 128];
    table[byte] = static_cast<uint8_t>(std::clamp(steps + coding.zero_point, 0, 255) ^ coding.flip);
    unchanged &= table[byte] == byte;
  }
  if (unchanged) {
    if (!same_elements(x, y)) ops::copy(context_, x, y);
    return;
  }
  ops::look_up_bytes(context_, x, table, y);
}

std::string QuantizedActivate::explain(const TensorInfo& x) const {
  check_activate(x, requantization_);
  return kernels::explain<ByteTableFamily>(context_, {});
}

Result<TensorInfo> QuantizedBinary::validate(const TensorInfo& a, const TensorInfo& b) const {
  return attempt([&] { return plan_binary(kind_, a, b, options_).output; });
}

void QuantizedBinary::run(const TensorView& a, const TensorView& b, const MutableView& y) const {
  const BinaryPlan plan = plan_binary(kind_, a.info(), b.info(), options_);
  require_output("quantized_binary", y, plan.output);
  require_apart_or_same("quantized_binary", a, y);
  require_apart_or_same("quantized_binary", b, y);
  const auto& functions = kernels::select<QuantizeFamily>(context_, {}).kernel->function;
  const auto kernel = kind_ == BinaryKind::kMul ? functions.multiply : functions.add;
  map_bytes(context_, a, b, y,
            [&](const kernels::ByteRows& rows) { kernel(rows, plan.arithmetic); });
}

std::string QuantizedBinary::explain(const TensorInfo& a, const TensorInfo& b) const {
  plan_binary(kind_, a, b, options_);
  return kernels::explain<QuantizeFamily>(context_, {});
}

QuantizedConcat::QuantizedConcat(const Context& context, int64_t axis,
                                 std::span<const Quantization> parts, const Quantization& output)
    : axis_(axis) {
  for (const Quantization& part : parts) {
    conversions_.emplace_back(context, Activation(), Requantization{part, output});
  }
}

Result<TensorInfo> QuantizedConcat::validate(std::span<const TensorInfo> parts) const {
  return attempt([&] {
    return check_concat(conversions_, axis_, parts.size(), [&](size_t i) { return parts[i]; });
  });
}

void QuantizedConcat::run(std::span<const TensorView> parts, const MutableView& y) const {
  require_output(
      "quantized_concat", y,
      check_concat(conversions_, axis_, parts.size(), [&](size_t i) { return parts[i].info(); }));
  for (const TensorView& part : parts) require_apart("quantized_concat", part, y);
  const int axis = normalize_axis("quantized_concat", axis_, y.rank());
  int64_t start = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    conversions_[i].run(parts[i], sliced(y, axis, start, parts[i].shape()[axis]));
    start += parts[i].shape()[axis];
  }
}

Tensor quantized_concat(const Context& context, std::span<const TensorView> parts, int64_t axis,
                        std::span<const Quantization> quantizations, const Quantization& output) {
  const QuantizedConcat op(context, axis, quantizations, output);
  std::vector<TensorInfo> infos;
  for (const TensorView& part : parts) infos.push_back(part.info());
  Tensor y(op.validate(infos).value());
  op.run(parts, y);
  return y;
}

}  // namespace swath
