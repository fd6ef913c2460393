// Chooses how to run a pooling job, from its strides and sizes.
//
// 8-bit results must have the same bytes on every tier. Across channels and along rows they do, so
// only that choice may depend on a kernel's lanes.
#include "ops/pooling/job.h"

#include "cpu/parallel.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

using kernels::kMostPoolLanes;
using kernels::PoolFamily;
using kernels::PoolReduction;

// Float32 adds up this many 8-bit levels exactly, and as many squares of them.
constexpr int64_t kExactSums = 1 << 16;
constexpr int64_t kExactSquares = 1 << 8;

constexpr int kChannels = 1;
constexpr int kColumns = 4;

Dims order_with_innermost(int axis) {
  return axis == kChannels ? channels_last_order(5) : row_major_order(5);
}

bool is_adjacent(const TensorView& view, int axis) {
  return view.strides()[axis] == 1 || view.shape()[axis] == 1;
}

bool is_interleaved(const TensorView& x) { return x.shape()[1] > 1 && is_adjacent(x, kChannels); }

// Whether each plane is one window, which is best reduced in pieces.
bool is_reduced_in_pieces(const PoolJob& job) {
  const bool global = std::all_of(job.window.begin(), job.window.end(), [](const WindowAxis& axis) {
    return axis.kernel == axis.input && axis.extent() == axis.input && axis.output == 1 &&
           axis.pad_before == 0;
  });
  if (!global || job.has_indices() || job.arithmetic.from == DType::kFloat64 ||
      job.arithmetic.reduction == PoolReduction::kPowers) {
    return false;
  }
  const int64_t plane = product(job.x.shape(), 2);
  return is_interleaved(job.x) ? plane > kExactSquares : plane >= kMostPoolLanes;
}

// Channels as lanes are worth a transposition when rows are too short to fill vectors.
bool prefers_channels(const PoolJob& job) {
  if (is_interleaved(job.x)) return true;
  return job.x.shape()[1] >= kMostPoolLanes && job.window[2].output < 8 &&
         !is_reduced_in_pieces(job);
}

const char* why_scalar(const PoolJob& job) {
  const kernels::PoolArithmetic& a = job.arithmetic;
  if (a.from == DType::kFloat64) return "a type that float32 holds";
  if (a.reduction == PoolReduction::kPowers) return "a power of 2";
  if (is_reduced_in_pieces(job)) return nullptr;
  double taps = 1;
  for (const WindowAxis& axis : job.window) {
    taps *= static_cast<double>(std::min(axis.kernel, axis.input));
  }
  if (!kernels::is_maximum(a.reduction) && taps >= kExactSums) return "a window under 65,536 taps";
  const WindowAxis& width = job.window[2];
  const bool mostly_padding = width.extent() > std::min<int64_t>(3 * width.input + 64, 1 << 30);
  return mostly_padding ? "a window not much wider than the input" : nullptr;
}

PoolFamily::Problem problem_of(const PoolJob& job) {
  const kernels::PoolArithmetic& a = job.arithmetic;
  const bool in_pieces = is_reduced_in_pieces(job);
  const int64_t row = in_pieces ? product(job.x.shape(), 2) : job.window[2].output;
  const int64_t length = prefers_channels(job) ? job.x.shape()[1] : row;
  const bool same_encoding = !in_pieces && a.scale == 1 && a.from_zero == a.to_zero;
  return {a.from, a.reduction, length, same_encoding, why_scalar(job)};
}

// Any strides will do so long as the lanes are adjacent; otherwise an operand is copied.
void pool_windows(const Context& context, PoolJob job, const PoolKernel& kernel, int lanes_axis) {
  const Dims order = order_with_innermost(lanes_axis);
  const auto fits = [&](const TensorView& view, DType dtype) {
    return view.dtype() == dtype && is_adjacent(view, lanes_axis);
  };
  std::optional<DenseInput> x;
  std::optional<DenseOutput> y, indices;
  if (!fits(job.x, job.arithmetic.from)) {
    job.x = x.emplace(context, job.x, job.arithmetic.from, order).view();
  }
  if (!fits(job.y, job.arithmetic.to)) {
    job.y = y.emplace(context, job.y, job.arithmetic.to, order).view();
  }
  if (job.has_indices() && !is_adjacent(job.indices, lanes_axis)) {
    job.indices = indices.emplace(context, job.indices, job.indices.dtype(), order).view();
  }
  (lanes_axis == kChannels ? pool_across_channels : pool_along_rows)(context, job, kernel);
  if (y) y->finish();
  if (indices) indices->finish();
}

// Pieces of `size` pixels, the last perhaps fewer, are the windows of a pool without a divisor.
void reduce_interleaved(const Context& context, const PoolJob& job, const PoolKernel& kernel,
                        const TensorView& x, int64_t size, const MutableView& pieces) {
  const WindowAxis axis{x.shape()[4], pieces.shape()[4], size, size};
  PoolJob first{{WindowAxis{}, WindowAxis{}, axis}, job.arithmetic};
  first.arithmetic.to = DType::kFloat32;
  first.arithmetic.root = 1;
  first.x = x;
  first.y = pieces;
  pool_across_channels(context, first, kernel);
}

void reduce_planar(const Context& context, const PoolJob& job, const PoolKernel& kernel,
                   const TensorView& x, const MutableView& pieces) {
  const int64_t channels = x.shape()[1];
  const int64_t plane = x.shape()[4];
  const int64_t count = pieces.shape()[4];
  const double cycles = 10 + static_cast<double>(plane / count) / kernel.lanes;
  parallel_ranges(context, pieces.elements(), cycles, [&](Interval range) {
    while (range.size() > 0) {
      const int64_t line = range.begin / channels;
      const int64_t channel = range.begin % channels;
      const Interval part = even_part(plane, count, line % count);
      const int64_t offset = (line / count * channels + channel) * plane + part.begin;
      const int64_t rows = std::min(channels - channel, range.size());
      kernel.spans(job.arithmetic,
                   {static_cast<const std::byte*>(x.data()) + offset * size_of(x.dtype()),
                    pieces.data<float>() + range.begin, rows, part.size(), plane});
      range.begin += rows;
    }
  });
}

// Reduces pieces of each plane to floats, and then pools those. That reads memory in order, gives
// every thread work, and keeps long sums accurate.
void pool_in_pieces(const Context& context, const PoolJob& job, const PoolKernel& kernel,
                    int lanes_axis) {
  const kernels::PoolArithmetic& a = job.arithmetic;
  const int64_t batch = job.x.shape()[0];
  const int64_t channels = job.x.shape()[1];
  const int64_t plane = product(job.x.shape(), 2);
  const Dims order = order_with_innermost(lanes_axis);
  const DenseInput dense(context, job.x, a.from, order);
  const Shape flat{batch, channels, 1, 1, plane};
  const TensorView x = reframed(dense.view(), flat, dense_strides(flat, order));

  // Exact 8-bit pieces give the same total however the plane is cut.
  const bool short_pieces = lanes_axis == kChannels || a.reduction == PoolReduction::kSquares;
  const int64_t size = short_pieces ? kExactSquares : 4096;
  const TensorInfo info{DType::kFloat32, {batch, channels, 1, 1, ceil_div(plane, size)}};
  const Scratch memory(info.bytes());
  const MutableView pieces(memory.data(), info, dense_strides(info.shape, channels_last_order(5)));
  if (lanes_axis == kChannels) {
    reduce_interleaved(context, job, kernel, x, size, pieces);
  } else {
    reduce_planar(context, job, kernel, x, pieces);
  }

  const int64_t count = info.shape[4];
  PoolJob last{{WindowAxis{}, WindowAxis{}, WindowAxis{count, 1, count}}, a};
  last.arithmetic.from = DType::kFloat32;
  last.arithmetic.from_zero = 0;
  if (a.reduction == PoolReduction::kSquares) last.arithmetic.reduction = PoolReduction::kSum;
  last.divisor = job.counted == Counted::kNone ? 1 : static_cast<double>(plane);
  last.x = pieces;
  last.y = job.y;
  const bool vectors = channels >= kMostPoolLanes && count <= 256;
  const PoolFamily::Problem problem{DType::kFloat32, last.arithmetic.reduction, channels, false,
                                    vectors ? nullptr : "many channels and few pieces"};
  pool_windows(context, last, kernels::select<PoolFamily>(context, problem).function(), kChannels);
}

// Whether a pass along the rows and then one across them saves enough taps to pay for itself.
bool is_worth_separating(const PoolJob& job) {
  const auto& [depth, height, width] = job.window;
  const kernels::PoolArithmetic& a = job.arithmetic;
  if (a.reduction != PoolReduction::kMax || a.from != DType::kFloat32 || depth.kernel > 1) {
    return false;
  }
  constexpr int64_t kTapsOfAPass = 8;
  return height.input <= 2 * height.output && height.stride == 1 &&
         height.kernel * width.kernel >= height.kernel + width.kernel + kTapsOfAPass;
}

// Rows come first, so of a positive and a negative zero the earlier still wins.
void pool_separably(const Context& context, const PoolJob& job) {
  const auto untouched = [](int64_t length) { return WindowAxis{length, length}; };
  const auto& [depth, height, width] = job.window;
  Shape shape = job.y.shape();
  shape[3] = height.input;
  // Two passes over short rows cost more than two transpositions.
  const bool short_rows = shape[kChannels] >= kMostPoolLanes && width.output < 2 * kMostPoolLanes;
  const Dims order =
      order_with_innermost(is_interleaved(job.x) || short_rows ? kChannels : kColumns);
  const DenseInput x(context, job.x, DType::kFloat32, order);
  const ScratchTensor row_maxima({DType::kFloat32, shape}, order);
  PoolJob along = job;
  along.x = x.view();
  along.window[1] = untouched(height.input);
  along.y = row_maxima;
  run_pool_job(context, along);

  PoolJob across = job;
  across.window = {untouched(depth.output), height, untouched(width.output)};
  across.x = row_maxima;
  run_pool_job(context, across);
}

}  // namespace

void run_pool_job(const Context& context, const PoolJob& job) {
  if (is_worth_separating(job)) return pool_separably(context, job);
  const PoolKernel kernel = kernels::select<PoolFamily>(context, problem_of(job)).function();
  const bool channels_serve = prefers_channels(job) && job.x.shape()[1] >= kernel.lanes;
  const int lanes_axis = channels_serve || kernel.lanes == 1 ? kChannels : kColumns;
  if (is_reduced_in_pieces(job)) return pool_in_pieces(context, job, kernel, lanes_axis);
  pool_windows(context, job, kernel, lanes_axis);
}

std::string explain_pool_job(const Context& context, const PoolJob& job) {
  return kernels::explain<PoolFamily>(context, problem_of(job));
}

}  // namespace swath::ops
