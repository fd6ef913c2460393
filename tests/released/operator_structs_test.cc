// Every released struct for the network and tensor operators.
#include "released/pins.h"

namespace swath::released {
namespace {

TEST(ReleasedStructs, Conv) {
  Members<ConvOptions>()
      .next<PerAxis>(&ConvOptions::stride, 1)
      .next<Padding>(&ConvOptions::padding, 0)
      .next<PerAxis>(&ConvOptions::dilation, 1)
      .next<int64_t>(&ConvOptions::groups, 1)
      .next<Activation>(&ConvOptions::activation, Activation())
      .next<Layout>(&ConvOptions::layout, Layout::kNCHW)
      .next<ConvMethod>(&ConvOptions::method, ConvMethod::kAuto);
  Members<ConvTransposeOptions>()
      .next<PerAxis>(&ConvTransposeOptions::stride, 1)
      .next<Padding>(&ConvTransposeOptions::padding, 0)
      .next<PerAxis>(&ConvTransposeOptions::output_padding, 0)
      .next<PerAxis>(&ConvTransposeOptions::dilation, 1)
      .next<int64_t>(&ConvTransposeOptions::groups, 1)
      .next<Activation>(&ConvTransposeOptions::activation, Activation())
      .next<Layout>(&ConvTransposeOptions::layout, Layout::kNCHW)
      .next<ConvMethod>(&ConvTransposeOptions::method, ConvMethod::kAuto);
}

TEST(ReleasedStructs, Detection) {
  Members<NonMaxSuppressionOptions>()
      .next<float>(&NonMaxSuppressionOptions::iou_threshold, 0.5F)
      .next_empty<std::optional<float>>(&NonMaxSuppressionOptions::score_threshold)
      .next<int64_t>(&NonMaxSuppressionOptions::max_per_class, std::numeric_limits<int64_t>::max())
      .next<BoxFormat>(&NonMaxSuppressionOptions::box_format, BoxFormat::kCorners);
  Members<RoiAlignOptions>()
      .next<float>(&RoiAlignOptions::spatial_scale, 1)
      .next<int64_t>(&RoiAlignOptions::sampling_ratio, 0)
      .next<bool>(&RoiAlignOptions::aligned, true)
      .next<RoiMode>(&RoiAlignOptions::mode, RoiMode::kAvg)
      .next<Layout>(&RoiAlignOptions::layout, Layout::kNCHW);
  Members<RoiPoolOptions>()
      .next<float>(&RoiPoolOptions::spatial_scale, 1)
      .next<Layout>(&RoiPoolOptions::layout, Layout::kNCHW);
}

TEST(ReleasedStructs, Indexing) {
  Members<GatherOptions>()
      .next<int64_t>(&GatherOptions::axis, 0)
      .next<Indexing>(&GatherOptions::indexing, Indexing::kSlices);
  Members<ScatterOptions>()
      .next<int64_t>(&ScatterOptions::axis, 0)
      .next<Indexing>(&ScatterOptions::indexing, Indexing::kSlices)
      .next<ScatterReduction>(&ScatterOptions::reduction, ScatterReduction::kNone);
}

TEST(ReleasedStructs, Interpolate) {
  Members<InterpolateOptions>()
      .next<Interpolation>(&InterpolateOptions::interpolation, Interpolation::kLinear)
      .next<CoordinateMode>(&InterpolateOptions::coordinate_mode, CoordinateMode::kHalfPixel)
      .next<NearestMode>(&InterpolateOptions::nearest_mode, NearestMode::kRoundPreferFloor)
      .next<bool>(&InterpolateOptions::antialias, false)
      .next<double>(&InterpolateOptions::cubic_a, -0.75)
      .next<bool>(&InterpolateOptions::exclude_outside, false)
      .next<double>(&InterpolateOptions::fill, 0);
  Members<InterpolateTarget::Axis>()
      .next<double>(&InterpolateTarget::Axis::scale, 0)
      .next<double>(&InterpolateTarget::Axis::begin, 0)
      .next<double>(&InterpolateTarget::Axis::end, 1);
  Members<InterpolateTarget>()
      .next<Shape>(&InterpolateTarget::shape)
      .next<std::array<InterpolateTarget::Axis, kMaxRank>>(
          &InterpolateTarget::axes, std::array<InterpolateTarget::Axis, kMaxRank>());
  Members<CropAndResizeOptions>()
      .next<Interpolation>(&CropAndResizeOptions::interpolation, Interpolation::kLinear)
      .next<double>(&CropAndResizeOptions::fill, 0)
      .next<Layout>(&CropAndResizeOptions::layout, Layout::kNCHW);
}

TEST(ReleasedStructs, Matmul) {
  Members<GemmOptions>()
      .next<float>(&GemmOptions::alpha, 1)
      .next<float>(&GemmOptions::beta, 1)
      .next<bool>(&GemmOptions::transpose_a, false)
      .next<bool>(&GemmOptions::transpose_b, false);
  Members<FullyConnectedOptions>().next<Activation>(&FullyConnectedOptions::activation,
                                                    Activation());
  Members<AttentionOptions>()
      .next_empty<std::optional<float>>(&AttentionOptions::scale)
      .next<bool>(&AttentionOptions::causal, false)
      .next<float>(&AttentionOptions::softcap, 0);
}

TEST(ReleasedStructs, Movement) {
  Members<SliceRange>()
      .next<int64_t>(&SliceRange::axis, 0)
      .next_empty<std::optional<int64_t>>(&SliceRange::start)
      .next_empty<std::optional<int64_t>>(&SliceRange::stop)
      .next<int64_t>(&SliceRange::step, 1);
  Members<PadOptions>()
      .next<Dims>(&PadOptions::before)
      .next<Dims>(&PadOptions::after)
      .next<PadMode>(&PadOptions::mode, PadMode::kConstant)
      .next<double>(&PadOptions::value, 0);
}

TEST(ReleasedStructs, Normalization) {
  Members<SoftmaxOptions>()
      .next<int64_t>(&SoftmaxOptions::axis, -1)
      .next<float>(&SoftmaxOptions::scale, 1)
      .next<bool>(&SoftmaxOptions::log, false);
  Members<LayerNormOptions>()
      .next<int64_t>(&LayerNormOptions::axis, -1)
      .next<float>(&LayerNormOptions::epsilon, 1e-5F)
      .next<bool>(&LayerNormOptions::rms, false);
  Members<ChannelNormOptions>()
      .next<float>(&ChannelNormOptions::epsilon, 1e-5F)
      .next<Layout>(&ChannelNormOptions::layout, Layout::kNCHW);
  Members<LpNormOptions>()
      .next<int64_t>(&LpNormOptions::axis, -1)
      .next<int64_t>(&LpNormOptions::p, 2);
  Members<LocalResponseNormOptions>()
      .next<float>(&LocalResponseNormOptions::alpha, 1e-4F)
      .next<float>(&LocalResponseNormOptions::beta, 0.75F)
      .next<float>(&LocalResponseNormOptions::bias, 1)
      .next<Layout>(&LocalResponseNormOptions::layout, Layout::kNCHW);
}

TEST(ReleasedStructs, Quantization) {
  Members<Quantization>()
      .next<float>(&Quantization::scale, 1)
      .next<int32_t>(&Quantization::zero_point, 0);
}

TEST(ReleasedStructs, Pooling) {
  Members<PoolOptions>()
      .next<PerAxis>(&PoolOptions::kernel, PerAxis())
      .next<PerAxis>(&PoolOptions::stride, PerAxis())
      .next<Padding>(&PoolOptions::padding, 0)
      .next<PerAxis>(&PoolOptions::dilation, 1)
      .next<bool>(&PoolOptions::ceil_mode, false)
      .next_empty<std::optional<IndexKind>>(&PoolOptions::indices)
      .next<bool>(&PoolOptions::finite, false)
      .next<bool>(&PoolOptions::count_include_pad, false)
      .next<Layout>(&PoolOptions::layout, Layout::kNCHW)
      .next<Quantization>(&PoolOptions::input_quantization, Quantization())
      .next_empty<std::optional<Quantization>>(&PoolOptions::output_quantization);
  Members<UnpoolOptions>()
      .next<PerAxis>(&UnpoolOptions::kernel, PerAxis())
      .next<PerAxis>(&UnpoolOptions::stride, PerAxis())
      .next<Padding>(&UnpoolOptions::padding, 0)
      .next<PerAxis>(&UnpoolOptions::dilation, 1)
      .next<IndexKind>(&UnpoolOptions::kind, IndexKind::kPlane)
      .next<PerAxis>(&UnpoolOptions::size, PerAxis())
      .next<Layout>(&UnpoolOptions::layout, Layout::kNCHW)
      .next<int32_t>(&UnpoolOptions::zero_point, 0);
}

TEST(ReleasedStructs, Quantized) {
  Members<QuantizeOptions>()
      .next<int64_t>(&QuantizeOptions::axis, 1)
      .next<int64_t>(&QuantizeOptions::block_size, 0)
      .next_empty<std::optional<DType>>(&QuantizeOptions::dtype);
  Members<Requantization>()
      .next<Quantization>(&Requantization::input, Quantization())
      .next<Quantization>(&Requantization::output, Quantization())
      .next_empty<std::optional<DType>>(&Requantization::dtype);
  Members<QuantizedBinaryOptions>()
      .next<Quantization>(&QuantizedBinaryOptions::a, Quantization())
      .next<Quantization>(&QuantizedBinaryOptions::b, Quantization())
      .next<Quantization>(&QuantizedBinaryOptions::output, Quantization())
      .next_empty<std::optional<DType>>(&QuantizedBinaryOptions::dtype)
      .next<Activation>(&QuantizedBinaryOptions::activation, Activation());
}

TEST(ReleasedStructs, QuantizedConv) {
  Members<QuantizedWeights>()
      .next<TensorView>(&QuantizedWeights::levels)
      .next_empty<std::optional<TensorView>>(&QuantizedWeights::scale)
      .next_empty<std::optional<TensorView>>(&QuantizedWeights::zero_point)
      .next_empty<std::optional<TensorView>>(&QuantizedWeights::bias);
}

TEST(ReleasedStructs, Recurrent) {
  Members<RecurrentWeights>()
      .next<TensorView>(&RecurrentWeights::input)
      .next<TensorView>(&RecurrentWeights::hidden)
      .next_empty<std::optional<TensorView>>(&RecurrentWeights::bias)
      .next_empty<std::optional<TensorView>>(&RecurrentWeights::peepholes);
  Members<RecurrentOptions>()
      .next<bool>(&RecurrentOptions::reverse, false)
      .next<bool>(&RecurrentOptions::batch_first, false)
      .next_empty<std::vector<Activation>>(&RecurrentOptions::activations)
      .next_empty<std::optional<float>>(&RecurrentOptions::clip)
      .next<bool>(&RecurrentOptions::linear_before_reset, false)
      .next<bool>(&RecurrentOptions::input_forget, false);
  Members<RecurrentStart>()
      .next_empty<std::optional<TensorView>>(&RecurrentStart::hidden)
      .next_empty<std::optional<TensorView>>(&RecurrentStart::cell)
      .next_empty<std::optional<TensorView>>(&RecurrentStart::lengths);
  Members<RecurrentOutputs>()
      .next_empty<std::optional<MutableView>>(&RecurrentOutputs::sequence)
      .next_empty<std::optional<MutableView>>(&RecurrentOutputs::hidden)
      .next_empty<std::optional<MutableView>>(&RecurrentOutputs::cell);
  Members<RecurrentResults>()
      .next<Tensor>(&RecurrentResults::sequence)
      .next<Tensor>(&RecurrentResults::hidden)
      .next<Tensor>(&RecurrentResults::cell);
}

TEST(ReleasedStructs, Reduction) {
  Members<ReduceOptions>()
      .next<Dims>(&ReduceOptions::axes, Dims())
      .next<bool>(&ReduceOptions::keep_dims, false);
  Members<ArgReduceOptions>()
      .next<int64_t>(&ArgReduceOptions::axis, -1)
      .next<bool>(&ArgReduceOptions::keep_dims, false)
      .next<bool>(&ArgReduceOptions::last, false);
  Members<TopKOptions>()
      .next<int64_t>(&TopKOptions::axis, -1)
      .next<bool>(&TopKOptions::largest, true);
  Members<CumulativeOptions>()
      .next<int64_t>(&CumulativeOptions::axis, -1)
      .next<bool>(&CumulativeOptions::exclusive, false)
      .next<bool>(&CumulativeOptions::reverse, false);
}

TEST(ReleasedStructs, Rotary) {
  Members<RotaryEmbeddingOptions>().next<bool>(&RotaryEmbeddingOptions::interleaved, false);
}

TEST(ReleasedStructs, Shuffle) {
  Members<DepthOptions>()
      .next<int64_t>(&DepthOptions::block, 2)
      .next<DepthOrder>(&DepthOptions::order, DepthOrder::kBlockFirst)
      .next<Layout>(&DepthOptions::layout, Layout::kNCHW);
  Members<BatchOptions>()
      .next<PerAxis>(&BatchOptions::block, 2)
      .next<Padding>(&BatchOptions::padding, Padding())
      .next<Layout>(&BatchOptions::layout, Layout::kNCHW);
}

TEST(ReleasedStructs, Signal) {
  Members<FftOptions>()
      .next<int64_t>(&FftOptions::axis, -2)
      .next_empty<std::optional<int64_t>>(&FftOptions::length)
      .next<bool>(&FftOptions::inverse, false)
      .next<bool>(&FftOptions::onesided, false);
  Members<StftOptions>()
      .next_empty<std::optional<TensorView>>(&StftOptions::window)
      .next<bool>(&StftOptions::onesided, true);
}

}  // namespace
}  // namespace swath::released
