#include <limits>

#include "base/dtypes.h"
#include "opencl/ops/ops.h"
#include "ops/pooling/job.h"
#include "ops/pooling/unpool.h"

namespace swath::opencl {
namespace {

bool covers_input(const ops::WindowAxis& axis) {
  return axis.output == 1 && axis.kernel == axis.input && axis.dilation == 1 &&
         axis.pad_before == 0;
}

// With the five axes of `ops::as_ncdhw`, innermost first.
Argument element_argument(const Dims& dims) { return int8(permuted(dims, {4, 3, 2, 1, 0})); }

void add_divisor(const ops::PoolJob& job, int64_t images, Arguments& arguments) {
  Dims begin = Dims::filled(4, 0), end = Dims::filled(4, images);
  const bool counts_padding = job.counted == ops::Counted::kInputAndPadding;
  for (int i = 0; i < 3; ++i) {
    const ops::WindowAxis& axis = job.window[2 - i];
    begin[i] = counts_padding ? -axis.pad_before : 0;
    end[i] = axis.input + (counts_padding ? axis.pad_after : 0);
  }
  const bool has_power = job.arithmetic.reduction != kernels::PoolReduction::kSum;
  arguments.add({int4(begin), int4(end), int{job.counted != ops::Counted::kNone},
                 has_power ? static_cast<float>(job.arithmetic.power) : 0.0F});
}

}  // namespace

void pool(Commands& commands, const ops::Pooling& pooling, const View& given_x, const View& given_y,
          const std::optional<View>& given_indices) {
  const PoolOptions& options = pooling.options;
  const ops::PoolJob job = ops::checked_job(pooling, given_x.info()).job;
  const View x = ops::as_ncdhw(given_x, options.layout), y = ops::as_ncdhw(given_y, options.layout);
  const bool takes_maximum = pooling.kind == PoolKind::kMax;
  if (!is_float(x.dtype())) {
    require(takes_maximum && options.output_quantization.value_or(options.input_quantization) ==
                                 options.input_quantization,
            "the device pools quantized levels only by taking their maximum unchanged");
  } else if (std::ranges::all_of(job.window, covers_input) && !given_indices && !options.finite &&
             pooling.kind != PoolKind::kL2) {
    // A work item for each output would be far too few.
    return reduce(commands, takes_maximum ? ReduceKind::kMax : ReduceKind::kMean, {2, 3, 4}, x, y);
  }
  const auto [taps, stride, dilation, padding] = WindowArguments(job.window);
  for (const ops::WindowAxis& axis : job.window) {
    // The kernel visits every tap.
    require(axis.kernel <= 2 * axis.input + 16, "the window is mostly padding");
  }

  Program program = program_of(commands, "pool");
  program.define("TAKES_MAXIMUM", int{takes_maximum});
  define_tensor(program, commands.limits(), "X", x.dtype());
  define_tensor(program, commands.limits(), "Y", y.dtype());
  Arguments arguments{x.shape()[1],
                      x,
                      x.strides()[1],
                      pixel_strides(x),
                      pixel_lengths(x),
                      taps,
                      stride,
                      dilation,
                      padding,
                      pixel_lengths(y),
                      y,
                      y.strides()[1],
                      pixel_strides(y)};
  if (given_indices) {
    const View indices = ops::as_ncdhw(*given_indices, options.layout);
    const ops::IndexSteps& steps = job.steps;
    define_tensor(program, commands.limits(), "INDEX", indices.dtype());
    arguments.add({indices, indices.strides()[1], pixel_strides(indices), int{steps.counts_taps},
                   steps.channel,
                   int4({steps.spatial[2], steps.spatial[1], steps.spatial[0], steps.item})});
  }
  if (takes_maximum) {
    arguments.add({options.finite ? static_cast<float>(job.arithmetic.floor)
                                  : -std::numeric_limits<float>::infinity()});
  } else {
    add_divisor(job, x.shape()[0], arguments);
  }
  commands.launch(program, "pool", {ceil_div(x.shape()[1], 4), pixels_of(y), 1}, arguments);
}

void unpool(Commands& commands, std::string_view subject, const UnpoolOptions& options,
            const View& given_x, const View& given_indices, const View& given_y) {
  const auto [output, window, steps] =
      ops::check_unpooling(options, given_x.info(), given_indices.info());
  const View x = as_bits(ops::as_ncdhw(given_x, options.layout));
  const View indices = ops::as_ncdhw(given_indices, options.layout);
  const View y = as_bits(ops::as_ncdhw(given_y, options.layout));
  Program program = program_of(commands, "unpool");
  define_tensor(program, commands.limits(), "Y", y.dtype());
  define_tensor(program, commands.limits(), "INDEX", indices.dtype());

  const View winners = commands.scratch({DType::kInt32, {y.elements()}});
  const View fault = commands.fault(text(subject, "max_unpool: a '", options.kind,
                                         "' index is outside the output ", output.shape));
  const int first_counted = steps.item != 0 ? 0 : steps.channel != 0 ? 1 : 2;
  const int64_t index_count = steps.counts_taps
                                  ? window[0].kernel * window[1].kernel * window[2].kernel
                                  : product(y.shape(), first_counted);
  const auto [taps, stride, dilation, padding] = WindowArguments(window);
  const Argument x_lengths = element_argument(x.shape()), y_lengths = element_argument(y.shape());
  commands.launch(program, "unpool_clear", {y.elements(), 1, 1}, {winners});
  commands.launch(
      program, "unpool_bid", {x.elements(), 1, 1},
      {x_lengths, indices, element_argument(indices.strides()), y_lengths,
       element_argument(
           {steps.item, steps.channel, steps.spatial[0], steps.spatial[1], steps.spatial[2]}),
       index_count, int{steps.counts_taps}, taps, stride, dilation, padding, winners, fault});
  commands.launch(program, "unpool_fetch", {y.elements(), 1, 1},
                  {winners, x_lengths, x, element_argument(x.strides()), y_lengths, y,
                   element_argument(y.strides()), options.zero_point});
}

}  // namespace swath::opencl
