#include "ops/quantized/layers.h"

#include "ops/gemm/matmul.h"
#include "ops/quantized/coding.h"

namespace swath::ops {

QuantizedLayer::QuantizedLayer(const Context& context, const TensorInfo& levels,
                               const QuantizedSpec& spec)
    : context_(context),
      spec_(spec),
      shape_(levels.shape),
      matrices_(LevelMatrices::of(spec.kind, levels, spec.options)) {}

QuantizedLayer::QuantizedLayer(const Context& context, const QuantizedConstants& constants,
                               const QuantizedSpec& spec)
    : QuantizedLayer(context, constants.levels->info(), spec) {
  weights_ = constants.levels;
  column_memory_ = Tensor({DType::kUInt8, {ColumnBuilder::bytes(matrices_)}});
  ColumnBuilder builder(context, matrices_,
                        {{}, constants.scale, constants.zero_point, constants.bias},
                        static_cast<std::byte*>(column_memory_.data()));
  summary_ = LevelSummary::of(context, *weights_, matrices_, builder.zero_points());
  columns_ = builder.finish(*summary_);
  const ConvMethod method = spec.options.method;
  require(method < ConvMethod::kWinograd4 ||
              is_winograd_exact(context, *summary_, method == ConvMethod::kWinograd4 ? 4 : 2),
          matrices_.op(), ": method is ", method,
          ", whose sums would not be exact with weights this large");
}

ConvGeometry QuantizedLayer::resolve(const Shape& x) const {
  const std::string_view op = matrices_.op();
  if (is_conv()) return resolve_conv(op, x, shape_, spec_.options);
  require_addressable(x);
  require(x.rank() > 0 && x.back() == matrices_.depth, op, ": cannot multiply ", x, " by ", shape_,
          spec_.kind == ProductKind::kTransposedMatMul ? ", transposed" : "");
  Shape shape = broadcast_shapes(op, batch_shape(x), batch_shape(shape_));
  if (x.rank() > 1) shape.push_back(x[x.rank() - 2]);
  if (shape_.rank() > 1) shape.push_back(matrices_.columns);
  require_addressable(shape);
  return {{}, shape};
}

TensorInfo QuantizedLayer::check(const TensorInfo& x, DType result) const {
  const std::string_view op = matrices_.op();
  require_dtype(op, "x", x.dtype, {DType::kUInt8, DType::kInt8});
  require_dtype(op, "dtype", result, {DType::kUInt8, DType::kInt8, DType::kInt32, DType::kFloat32});
  require(
      result != DType::kInt32 || (columns_.real_bias == nullptr && columns_.large_bias == nullptr),
      op, ": dtype is int32; the bias must be int32 too, and leave room for any sum");
  return {result, resolve(x.shape).output};
}

LevelPacking QuantizedLayer::packing() const {
  // Weights that come with a run may be anything.
  return {context_,
          matrices_,
          {.has_zero_points = !weights_ || columns_.zero_points != nullptr,
           .has_minus_128 = !weights_ || summary_->has_minus_128,
           .has_short_runs = matrices_.depth < 32 && matrices_.depth % 8 != 0}};
}

int QuantizedLayer::choose_tile(const Window& window) const {
  const ConvMethod method = spec_.options.method;
  if (!weights_ || !is_conv() || method == ConvMethod::kGemm || matrices_.length() == 0 ||
      !suits_winograd(window, spec_.options.groups)) {
    return 0;
  }
  if (method != ConvMethod::kAuto) return method == ConvMethod::kWinograd4 ? 4 : 2;
  if (spec_.low_memory) return 0;
  const CoreCosts costs = costs_of(context_);
  double least =
      costs.share_worth_the_memory * estimate_quantized_gemm(packing(), window).with_waiting(costs);
  int best = 0;
  for (const int tile : {4, 2}) {
    const double own =
        estimate_quantized_winograd(context_, matrices_, window, tile).with_waiting(costs);
    if (own > least || !is_winograd_exact(context_, *summary_, tile)) continue;
    least = own;
    best = tile;
  }
  return best;
}

std::optional<BandStage> QuantizedLayer::band_stage(const TensorInfo& x, DType y) const {
  if (!weights_ || !is_conv() || weights_->info().elements() == 0) return {};
  // Winograd's tiles would give the same bytes in bands, but most would be cut in two.
  const Window window = resolve(x.shape).window;
  if (choose_tile(window) != 0) return {};
  return BandStage{window, y, matrices_.all_columns(), weights_->info().elements()};
}

std::shared_ptr<const PreparedQuantizedLayer> QuantizedLayer::prepare(const TensorView& x,
                                                                      const TensorView* residual,
                                                                      const TensorView& y) const {
  const std::string_view op = matrices_.op();
  require_output(op, y, check(x.info(), y.dtype()));
  if (residual != nullptr) {
    require(is_byte(y.dtype()) && is_byte(residual->dtype()) &&
                broadcast_shapes(op, residual->shape(), y.shape()) == y.shape(),
            op, ": the residual is ", residual->info(), "; it must be levels that broadcast to ",
            y.info());
  }
  return std::make_shared<const Prepared>(*this, x, residual, without_data(y));
}

PreparedQuantizedLayer::PreparedQuantizedLayer(const QuantizedLayer& layer, const TensorView& x,
                                               const TensorView* residual, const MutableView& y)
    : layer_(layer), packing_(layer.packing()), driver_(layer.context_) {
  if (y.elements() == 0) return;
  const Context& context = layer.context_;
  const LevelMatrices& matrices = layer.matrices_;
  Window window = layer.resolve(x.shape()).window;
  ConvOperands operands;
  QuantizedShapes shapes{x.dtype(), y.dtype()};
  if (layer.is_conv()) {
    operands = conv_operands(layer.spec_.options.layout, x, residual, y);
    stage_ = layer.band_stage(x.info(), y.dtype());
  } else {
    whole_x_ = broadcast_shapes(matrices.op(), batch_shape(x.shape()), batch_shape(layer.shape_));
    // With one matrix of weights, all the rows are one product.
    if (matrices.groups > 1) {
      shapes.matrices = batch_shape(layer.shape_);
      shapes.images = whole_x_;
      images_ = product(whole_x_);
    }
    whole_x_.push_back(x.rank() > 1 ? x.shape()[x.rank() - 2] : 1);
    whole_x_.push_back(matrices.depth);
    window[2].input = window[2].output = rows_ = y.elements() / matrices.columns / images_;
    const auto pixels = [&](const TensorView& view, const Shape& shape) {
      return as_pixels(view, shape)
          .value_or(*as_pixels(without_data({view.dtype(), shape}), shape));
    };
    operands = {pixels(x, whole_x_), {}, pixels(y, y.shape())};
    if (residual != nullptr) operands.addend = pixels(*residual, y.shape());
  }
  shapes.inputs = operands.x.shape()[1];
  shapes.outputs = operands.y.shape()[1];

  const int32_t* zero_points = layer.columns_.zero_points;
  const int tile = layer.choose_tile(window);
  if (tile == 0 && layer.weights_) levels_ = packing_.packed(context, *layer.weights_, zero_points);
  driver_ = {context,
             tile == 0 ? make_quantized_gemm(context, packing_, shapes)
                       : make_quantized_winograd(context, *layer.weights_, matrices, zero_points,
                                                 shapes, tile),
             window, operands};
}

std::optional<MutableView> PreparedQuantizedLayer::as_pixels(const TensorView& view,
                                                             const Shape& shape) const {
  const Shape rows{images_, 1, 1, rows_, product(shape) / (images_ * rows_)};
  const std::optional<Strides> strides = strides_for_reshape(broadcast_to(view, shape), rows);
  if (!strides) return {};
  return channels_first(MutableView(const_cast<void*>(view.data()), {view.dtype(), rows}, *strides),
                        Layout::kNHWC);
}

QuantizedCall PreparedQuantizedLayer::call_for(const ProductCoding& coding, DType x,
                                               const TensorView* residual) const {
  const std::string_view op = layer_.matrices_.op();
  const auto& [input, output, dtype] = coding.requantization;
  const DType own = check_coding(op, x, coding.requantization, coding.clamp);
  QuantizedCall call{byte_coding(op, "x", x, input.zero_point),
                     input.scale,
                     {.dtype = own, .scale = 1},
                     layer_.columns_,
                     levels_.get()};
  if (!is_byte(own)) return call;
  call.results.scale = output.scale;
  call.results.coding = output_coding(op, own, output, coding.clamp);
  if (residual != nullptr) {
    call.results.addition =
        byte_arithmetic(op, BinaryKind::kAdd, own, residual->dtype(), coding.addition);
  }
  return call;
}

void PreparedQuantizedLayer::run(const ProductCoding& coding, const TensorView& x,
                                 const TensorView* residual, const MutableView& y,
                                 const QuantizedWeights* weights) const {
  QuantizedCall call = call_for(coding, x.dtype(), residual);
  if (layer_.weights_) return run_with(call, x, residual, y);

  const Context& context = layer_.context_;
  const LevelMatrices& matrices = layer_.matrices_;
  const Scratch columns(ColumnBuilder::bytes(matrices)), packed(packing_.bytes());
  ColumnBuilder builder(context, matrices, *weights, columns.data());
  const DenseInput dense(context,
                         transposed(weights->levels, matrices.order(weights->levels.rank())));
  const auto* levels = static_cast<const uint8_t*>(dense.view().data());
  call.columns = builder.finish(levels);
  call.levels = packed.data<int8_t>();
  packing_.pack(context, levels, builder.zero_points(), packed.data<int8_t>());
  run_with(call, x, residual, y);
}

void PreparedQuantizedLayer::run_with(const QuantizedCall& call, const TensorView& x,
                                      const TensorView* residual, const MutableView& y) const {
  if (y.elements() == 0) return;
  if (layer_.is_conv())
    return driver_.run(conv_operands(layer_.spec_.options.layout, x, residual, y, &call));

  const Context& context = layer_.context_;
  const auto input = [&](const TensorView& view, const Shape& shape,
                         std::optional<DenseInput>& dense) {
    if (const auto pixels = as_pixels(view, shape)) return *pixels;
    return *as_pixels(dense.emplace(context, broadcast_to(view, shape)).view(), shape);
  };
  std::optional<DenseInput> dense_x, dense_residual;
  std::optional<DenseOutput> dense_y;
  ConvOperands operands{input(x, whole_x_, dense_x), {}, {}, &call};
  if (residual != nullptr) operands.addend = input(*residual, y.shape(), dense_residual);
  const auto in_place = as_pixels(y, y.shape());
  operands.y = in_place ? *in_place : *as_pixels(dense_y.emplace(context, y).view(), y.shape());
  driver_.run(operands);
  if (dense_y) dense_y->finish();
}

std::optional<BandStage> PreparedQuantizedLayer::band_stage(const ProductCoding& coding) const {
  std::optional<BandStage> stage = stage_;
  if (!stage) return {};
  stage->run = [self = *this, coding](const Context& context, const Band& band) {
    const QuantizedCall call =
        self.call_for(coding, band.x.dtype(), band.addend ? &*band.addend : nullptr);
    self.driver_.run_band(context, band, &call);
  };
  return stage;
}

bool sums_could_overflow(const Context& context, ProductKind kind, const Weights& levels,
                         const std::optional<TensorView>& zero_point) {
  // Weights that are refused for another reason are left for the layer to explain.
  const auto overflows = attempt([&] {
    const LevelMatrices matrices = LevelMatrices::of(kind, levels.info(), {});
    if (matrices.length() <= kTermsThatAlwaysFit) return false;
    const Scratch memory(ColumnBuilder::bytes(matrices));
    const ColumnBuilder builder(context, matrices, {.zero_point = zero_point}, memory.data());
    const auto summary = LevelSummary::of(context, levels, matrices, builder.zero_points());
    return 255 * summary->largest_total > INT32_MAX;
  });
  return overflows.ok() && overflows.value();
}

}  // namespace swath::ops
