// Quantize, Dequantize and DynamicQuantize.
#include "ops/quantized/quantize.h"

#include <cmath>
#include <limits>
#include <mutex>

#include "base/dtypes.h"
#include "base/strided_loop.h"
#include "base/views.h"
#include "cpu/float_mode.h"
#include "cpu/parallel.h"
#include "ops/checks.h"
#include "ops/movement/copy.h"
#include "ops/quantized/coding.h"

namespace swath {
namespace {

using kernels::QuantizeFamily;

constexpr double kCyclesPerElement = 0.4;

template <class Visitor>
void visit_levels(DType dtype, const Visitor& visit) {
  visit_dtype_among<uint8_t, int8_t, uint16_t, int16_t, int32_t>(dtype, visit);
}

void check_parameters(std::string_view op, const TensorInfo& x, const TensorInfo& scale,
                      const TensorInfo& zero_point, const QuantizeOptions& options) {
  require_addressable(x.shape);
  require(is_float(scale.dtype), op, ": scale is ", scale.dtype, "; it must be a float");
  require(is_integer(zero_point.dtype), op, ": zero_point is ", zero_point.dtype,
          "; it must be an integer");
  ops::require_count(op, "block_size", options.block_size);
  require(zero_point.elements() == 1 || zero_point.shape == scale.shape, op,
          ": zero_point has the shape ", zero_point.shape, "; it must have one element, or the ",
          "scale's shape ", scale.shape);
  if (scale.elements() == 1) return;
  const int axis = normalize_axis(op, options.axis, x.shape.rank());
  Shape expected{x.shape[axis]};
  if (options.block_size > 0) {
    expected = x.shape;
    expected[axis] = ceil_div(x.shape[axis], options.block_size);
  }
  require(scale.shape == expected, op, ": scale has the shape ", scale.shape, "; for axis ", axis,
          " of ", x.shape, " it must be ", expected, ", or have one element");
}

TensorInfo check_quantize(const TensorInfo& x, const TensorInfo& scale,
                          const TensorInfo& zero_point, const QuantizeOptions& options) {
  require(is_float(x.dtype) || x.dtype == DType::kInt32, "quantize: x is ", x.dtype,
          "; it must be a float or int32");
  check_parameters("quantize", x, scale, zero_point, options);
  const DType dtype =
      options.dtype.value_or(size_of(zero_point.dtype) <= 2 ? zero_point.dtype : DType::kUInt8);
  require_dtype("quantize", "dtype", dtype,
                {DType::kUInt8, DType::kInt8, DType::kUInt16, DType::kInt16});
  return {dtype, x.shape};
}

TensorInfo check_dequantize(const TensorInfo& x, const TensorInfo& scale,
                            const TensorInfo& zero_point, const QuantizeOptions& options) {
  require_dtype("dequantize", "x", x.dtype,
                {DType::kUInt8, DType::kInt8, DType::kUInt16, DType::kInt16, DType::kInt32});
  check_parameters("dequantize", x, scale, zero_point, options);
  const DType dtype = options.dtype.value_or(DType::kFloat32);
  require(is_float(dtype), "dequantize: dtype is ", dtype, "; it must be a float");
  return {dtype, x.shape};
}

TensorInfo check_dynamic(const TensorInfo& x) {
  ops::require_floats("dynamic_quantize", "x", x);
  return {DType::kUInt8, x.shape};
}

// One stretch of a loop over the output, the input, the scales and the zero points.
struct Run {
  template <class T>
  T& at(int operand, int64_t i) const {
    return *reinterpret_cast<T*>(starts[operand] + i * loop.byte_stride(operand, 0));
  }
  float scale(int64_t i) const { return at<float>(2, i); }
  int64_t zero_point(int64_t i) const { return at<int64_t>(3, i); }
  // Whether a vector kernel can take it.
  bool is_plain(int64_t output_bytes, int64_t input_bytes) const {
    return loop.byte_stride(0, 0) == output_bytes && loop.byte_stride(1, 0) == input_bytes &&
           loop.byte_stride(2, 0) == 0 && loop.byte_stride(3, 0) == 0;
  }

  const StridedLoop& loop;
  StridedLoop::Pointers starts;
  int64_t count;
};

// Visits every element beside its own scale and zero point. `levels` is the integer type.
void for_each_run(std::string_view op, const Context& context, const TensorView& x,
                  const TensorView& scale, const TensorView& zero_point, const TensorView& y,
                  const QuantizeOptions& options, DType levels,
                  FunctionRef<void(const Run&)> visit) {
  const ops::DenseInput scales(context, scale, DType::kFloat32);
  const ops::DenseInput zero_points(context, zero_point, DType::kInt64);
  visit_levels(levels, [&]<class T>(T) {
    for (const int64_t value :
         std::span(zero_points.view().data<int64_t>(), zero_point.elements())) {
      require(value == static_cast<T>(value), op, ": zero_point holds ", value, ", which ", levels,
              " cannot");
    }
  });
  if (x.elements() == 0) return;

  const bool per_tensor = scale.elements() == 1;
  const int axis = per_tensor ? 0 : normalize_axis(op, options.axis, x.rank());
  const auto run_part = [&](const TensorView& to, const TensorView& from, int64_t block) {
    const auto aligned = [&](const TensorView& parameter) {
      if (parameter.elements() == 1) return reshaped(parameter, {});
      if (options.block_size > 0) return sliced(parameter, axis, block, 1);
      Shape shape = Shape::filled(x.rank(), 1);
      shape[axis] = x.shape()[axis];
      return reshaped(parameter, shape);
    };
    const TensorView own_scales = aligned(scales.view());
    const TensorView own_zero_points = aligned(zero_points.view());
    const StridedLoop loop{&to, &from, &own_scales, &own_zero_points};
    parallel_ranges(context, loop.elements(), kCyclesPerElement, [&](Interval range) {
      loop.for_each_run(range, [&](const StridedLoop::Pointers& starts, int64_t count) {
        visit({loop, starts, count});
      });
    });
  };
  if (per_tensor || options.block_size == 0) return run_part(y, x, 0);
  for (int64_t block = 0; block < scale.shape()[axis]; ++block) {
    const int64_t start = block * options.block_size;
    const int64_t count = std::min(options.block_size, x.shape()[axis] - start);
    run_part(sliced(y, axis, start, count), sliced(x, axis, start, count), block);
  }
}

// As `ops::steps_of`, with the division done in `precision`.
int32_t steps_in(DType precision, float real, float scale) {
  const auto rounded_quotient = [&]<class Real>(Real) {
    const auto quotient = static_cast<Real>(static_cast<Real>(real) / static_cast<Real>(scale));
    return ops::steps_of(static_cast<float>(std::rint(static_cast<double>(quotient))), 1);
  };
  if (precision == DType::kFloat16) return rounded_quotient(Float16());
  if (precision == DType::kBFloat16) return rounded_quotient(BFloat16());
  if (precision == DType::kFloat64) return rounded_quotient(0.0);
  return ops::steps_of(real, scale);
}

}  // namespace

Result<TensorInfo> Quantize::validate(const TensorInfo& x, const TensorInfo& scale,
                                      const TensorInfo& zero_point) const {
  return attempt([&] { return check_quantize(x, scale, zero_point, options_); });
}

void Quantize::run(const TensorView& x, const TensorView& scale, const TensorView& zero_point,
                   const MutableView& y) const {
  ops::quantize_in(DType::kFloat32, context_, x, scale, zero_point, options_, y);
}

void ops::quantize_in(DType precision, const Context& context, const TensorView& x,
                      const TensorView& scale, const TensorView& zero_point,
                      const QuantizeOptions& options, const MutableView& y) {
  constexpr std::string_view kOp = "quantize";
  require_output(kOp, y, check_quantize(x.info(), scale.info(), zero_point.info(), options));
  for (const TensorView* input : {&x, &scale, &zero_point}) require_apart(kOp, *input, y);
  const auto kernel = kernels::select<QuantizeFamily>(context, {}).function().quantize;
  const bool suits_kernel = precision == DType::kFloat32 && ops::is_byte(y.dtype());
  const ops::DenseInput reals(context, x, DType::kFloat32, memory_order(y));
  for_each_run(
      kOp, context, reals.view(), scale, zero_point, y, options, y.dtype(), [&](const Run& run) {
        if (suits_kernel && run.is_plain(1, sizeof(float))) {
          return kernel(&run.at<float>(1, 0), &run.at<uint8_t>(0, 0), run.count, run.scale(0),
                        ops::byte_coding(kOp, "y", y.dtype(), run.zero_point(0)));
        }
        visit_levels(y.dtype(), [&]<class T>(T) {
          for (int64_t i = 0; i < run.count; ++i) {
            run.at<T>(0, i) = static_cast<T>(std::clamp<int64_t>(
                steps_in(precision, run.at<float>(1, i), run.scale(i)) + run.zero_point(i),
                std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
          }
        });
      });
}

Result<TensorInfo> Dequantize::validate(const TensorInfo& x, const TensorInfo& scale,
                                        const TensorInfo& zero_point) const {
  return attempt([&] { return check_dequantize(x, scale, zero_point, options_); });
}

void Dequantize::run(const TensorView& x, const TensorView& scale, const TensorView& zero_point,
                     const MutableView& y) const {
  constexpr std::string_view kOp = "dequantize";
  require_output(kOp, y, check_dequantize(x.info(), scale.info(), zero_point.info(), options_));
  for (const TensorView* input : {&x, &scale, &zero_point}) require_apart(kOp, *input, y);
  const auto kernel = kernels::select<QuantizeFamily>(context_, {}).function().dequantize;
  const ops::DenseOutput reals(context_, y, DType::kFloat32, memory_order(x));
  for_each_run(
      kOp, context_, x, scale, zero_point, reals.view(), options_, x.dtype(), [&](const Run& run) {
        if (ops::is_byte(x.dtype()) && run.is_plain(sizeof(float), 1)) {
          return kernel(&run.at<uint8_t>(1, 0), &run.at<float>(0, 0), run.count, run.scale(0),
                        ops::byte_coding(kOp, "x", x.dtype(), run.zero_point(0)));
        }
        visit_levels(x.dtype(), [&]<class T>(T) {
          for (int64_t i = 0; i < run.count; ++i) {
            run.at<float>(0, i) =
                static_cast<float>(run.at<T>(1, i) - run.zero_point(i)) * run.scale(i);
          }
        });
      });
  reals.finish();
}

Result<TensorInfo> DynamicQuantize::validate(const TensorInfo& x) const {
  return attempt([&] { return check_dynamic(x); });
}

Quantization DynamicQuantize::run(const TensorView& x, const MutableView& y) const {
  require_output("dynamic_quantize", y, check_dynamic(x.info()));
  require_apart("dynamic_quantize", x, y);
  const auto kernel = kernels::select<QuantizeFamily>(context_, {}).function().extremes;
  const ops::DenseInput reals(context_, x, DType::kFloat32, memory_order(y));
  kernels::RealRange all;
  std::mutex mutex;
  parallel_ranges(context_, x.elements(), kCyclesPerElement / 2, [&](Interval range) {
    const kernels::RealRange part = kernel(reals.view().data<float>() + range.begin, range.size());
    const std::lock_guard lock(mutex);
    all = {std::min(all.low, part.low), std::max(all.high, part.high)};
  });

  const FloatMode mode(Denormals::kKeep);
  Quantization chosen{(all.high - all.low) / 255};
  if (chosen.scale == 0) chosen.scale = 1;
  chosen.zero_point = std::min(ops::steps_of(-all.low, chosen.scale), 255);
  Quantize(context_).run(reals.view(), {&chosen.scale, Shape()}, {&chosen.zero_point, Shape()}, y);
  return chosen;
}

}  // namespace swath
