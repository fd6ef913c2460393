// Checks the arguments of a pooling operator and turns them into a job.
#include "ops/pooling/pooling.h"

#include <cmath>
#include <limits>

#include "base/dtypes.h"
#include "ops/operator_parts.h"
#include "ops/pooling/job.h"

namespace swath {
namespace ops {
namespace {

using kernels::PoolReduction;

const char* name_of(const Pooling& pooling) {
  if (pooling.kind == PoolKind::kMax) return "max_pool";
  if (pooling.kind == PoolKind::kAvg) return "avg_pool";
  return pooling.p ? "lp_pool" : "l2_pool";
}

void require_input_in_every_window(const char* op, const WindowAxis& axis, int number) {
  const auto check = [&](int64_t position) {
    require(axis.taps_inside(position).size() > 0, op, ": the window holds no input at position ",
            position, " of spatial axis ", number, ", which has length ", axis.input, ", padding (",
            axis.pad_before, ", ", axis.pad_after, "), kernel ", axis.kernel, " and dilation ",
            axis.dilation);
  };
  if (axis.output == 0) return;
  check(0);
  check(axis.output - 1);
  if (axis.dilation <= axis.input) return;
  // Taps can step over the whole input. Which element they meet repeats within `input` windows.
  for (int64_t position = 1; position < std::min(axis.output, axis.input + 1); ++position) {
    check(position);
  }
}

void check_quantization(const char* op, const char* argument, const Quantization& q, DType dtype) {
  if (is_float(dtype)) {
    require(q == Quantization{}, op, ": ", argument, " is for uint8 and int8, but x is ", dtype);
    return;
  }
  require(std::isfinite(q.scale) && q.scale > 0, op, ": ", argument, " has the scale ", q.scale,
          "; it must be positive and finite");
  const int lowest = dtype == DType::kInt8 ? -128 : 0;
  require(q.zero_point >= lowest && q.zero_point <= lowest + 255, op, ": ", argument,
          " has the zero point ", q.zero_point, ", which ", dtype, " cannot hold");
}

double lowest_finite(DType dtype) {
  if (dtype == DType::kFloat16) return -65504;
  if (dtype == DType::kBFloat16) return -0x1.fep127;
  return dtype == DType::kFloat64 ? std::numeric_limits<double>::lowest()
                                  : std::numeric_limits<float>::lowest();
}

kernels::PoolArithmetic arithmetic_of(const Pooling& pooling, DType dtype) {
  const char* op = name_of(pooling);
  const PoolOptions& options = pooling.options;
  const Quantization input = options.input_quantization;
  const Quantization output = options.output_quantization.value_or(input);
  check_quantization(op, "input_quantization", input, dtype);
  check_quantization(op, "output_quantization", output, dtype);

  const DType computed = dtype == DType::kBFloat16 ? DType::kFloat32 : dtype;
  kernels::PoolArithmetic a{computed, computed, PoolReduction::kSum};
  // Every result but zero saturates long before this bound, which keeps the ratio a float.
  a.scale = std::min(static_cast<double>(input.scale) / output.scale, 1e30);
  a.from_zero = input.zero_point;
  a.to_zero = output.zero_point;
  if (pooling.kind == PoolKind::kMax) {
    require(!options.count_include_pad, op, ": count_include_pad is for average and L2 pooling");
    a.reduction = options.indices ? PoolReduction::kArgMax : PoolReduction::kMax;
    a.wide_indices = options.indices && index_dtype(*options.indices) == DType::kInt64;
    if (options.finite) a.floor = lowest_finite(dtype);
    return a;
  }
  require(!options.indices && !options.finite, op, ": indices and finite are for max pooling");
  if (pooling.kind == PoolKind::kL2) {
    a.power = a.root = pooling.p.value_or(2);
    require(a.power > 0 && std::isfinite(a.power), op, ": p is ", a.power, "; it must be positive");
    a.reduction = a.power == 2 ? PoolReduction::kSquares : PoolReduction::kPowers;
  }
  return a;
}

}  // namespace

CheckedPooling checked_job(const Pooling& pooling, const TensorInfo& x) {
  const char* op = name_of(pooling);
  const PoolOptions& options = pooling.options;
  require_dtype(op, "x", x.dtype,
                {DType::kFloat32, DType::kFloat16, DType::kBFloat16, DType::kFloat64, DType::kUInt8,
                 DType::kInt8});
  const Shape shape = channels_first_shape(op, x.shape, options.layout);
  PerAxis kernel = options.kernel;
  if (kernel.values.rank() == 0) {
    for (int a = 2; a < shape.rank(); ++a) kernel.values.push_back(std::max<int64_t>(shape[a], 1));
  }
  const PerAxis& stride = options.stride.values.rank() == 0 ? kernel : options.stride;
  PoolJob job{
      resolve_window(op, shape,
                     {kernel, stride, options.dilation, options.padding, options.ceil_mode}),
      arithmetic_of(pooling, x.dtype)};
  const Shape output =
      window_output_shape(job.window, shape[0], shape[1], shape.rank(), options.layout);
  for (int a = 5 - shape.rank(); a < 3; ++a) {
    require_input_in_every_window(op, job.window[a], a + shape.rank() - 5);
  }
  if (pooling.kind != PoolKind::kMax && !pooling.p) {
    job.counted = options.count_include_pad ? Counted::kInputAndPadding : Counted::kInput;
  }
  if (options.indices) {
    job.steps = {op, *options.indices, options.layout, job.window, shape[1], pooling.column_major};
  }
  return {{x.dtype, output}, job};
}

TensorInfo check_pooling(const Pooling& pooling, const TensorInfo& x) {
  return checked_job(pooling, x).output;
}

void pool(const Context& context, const Pooling& pooling, const TensorView& x, const MutableView& y,
          const MutableView* indices) {
  const char* op = name_of(pooling);
  const PoolOptions& options = pooling.options;
  auto [output, job] = checked_job(pooling, x.info());
  require(options.indices.has_value() == (indices != nullptr), op,
          ": an output for indices and the option `indices` go together");
  require_output(op, y, output);
  require_apart(op, x, y);
  if (indices != nullptr) {
    require_output(op, *indices, {index_dtype(*options.indices), output.shape});
    require_apart(op, x, *indices);
    require(!may_overlap(y, *indices), op, ": the two outputs overlap in memory");
    job.indices = as_ncdhw(*indices, options.layout);
  }
  if (y.elements() == 0) return;
  job.x = as_ncdhw(x, options.layout);
  job.y = as_ncdhw(y, options.layout);
  run_pool_job(context, job);
}

std::optional<BandStage> pooling_band_stage(const Pooling& pooling, const TensorInfo& x) {
  if (pooling.kind != PoolKind::kMax || pooling.options.indices) return {};
  const PoolJob whole = checked_job(pooling, x).job;
  const auto run = [whole](const Context& context, const Band& band) {
    PoolJob job = whole;
    job.window = band.window;
    job.x = band.x;
    job.y = band.y;
    run_pool_job(context, job);
  };
  return BandStage{whole.window, x.dtype, x.shape[1], 0, run};
}

std::string explain_pool(const Context& context, const Pooling& pooling, const TensorView& x) {
  PoolJob job = checked_job(pooling, x.info()).job;
  job.x = as_ncdhw(x, pooling.options.layout);
  return explain_pool_job(context, job);
}

}  // namespace ops

ops::Pooling OperatorParts::of(const Pool& pool) { return {pool.kind_, pool.options_}; }

Result<TensorInfo> Pool::validate(const TensorInfo& x) const {
  return attempt([&] { return ops::check_pooling({kind_, options_}, x); });
}

Result<TensorInfo> Pool::validate_indices(const TensorInfo& x) const {
  return attempt([&] {
    const Shape shape = ops::check_pooling({kind_, options_}, x).shape;
    require(options_.indices.has_value(), "max_pool: the option `indices` names no kind of index");
    return TensorInfo{ops::index_dtype(*options_.indices), shape};
  });
}

void Pool::run(const TensorView& x, const MutableView& y) const {
  ops::pool(context_, {kind_, options_}, x, y);
}

void Pool::run(const TensorView& x, const MutableView& y, const MutableView& indices) const {
  ops::pool(context_, {kind_, options_}, x, y, &indices);
}

std::string Pool::explain(const TensorInfo& x) const {
  const uint64_t never_read = 0;
  return ops::explain_pool(context_, {kind_, options_}, TensorView(&never_read, x));
}

std::pair<Tensor, Tensor> max_pool_with_indices(const Context& context, const TensorView& x,
                                                const PoolOptions& options) {
  const Pool pool(context, PoolKind::kMax, options);
  const Tensor indices(pool.validate_indices(x.info()).value());
  const Tensor values({x.dtype(), indices.shape()});
  pool.run(x, values, indices);
  return {values, indices};
}

}  // namespace swath
