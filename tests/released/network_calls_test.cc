// Every released function of the network operators.
#include "released/pins.h"

namespace swath::released {
namespace {

TEST(ReleasedCalls, Activation) {
  must_link([] {
    made<Activation>();
    made<Activation>(a<ActivationKind>(), a<std::optional<float>>(), a<std::optional<float>>());
    made<Activate>(a<Context>(), a<Activation>());
    gives<Result<TensorInfo>>(a<Activate>().validate(a<TensorInfo>()));
    a<Activate>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<Activate>().explain(a<TensorInfo>()));
    gives<Tensor>(activate(a<Context>(), a<TensorView>(), a<Activation>()));
  });
}

TEST(ReleasedCalls, Conv) {
  must_link([] {
    made<Conv>(a<Context>(), a<TensorView>());
    made<Conv>(a<Context>(), a<TensorView>(), a<std::optional<TensorView>>(), a<ConvOptions>());
    gives<Result<TensorInfo>>(a<Conv>().validate(a<TensorInfo>()));
    a<Conv>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<Conv>().explain(a<TensorInfo>()));
    gives<Tensor>(conv(a<Context>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(conv(a<Context>(), a<TensorView>(), a<TensorView>(),
                       a<std::optional<TensorView>>(), a<ConvOptions>()));
    made<ConvTranspose>(a<Context>(), a<TensorView>());
    made<ConvTranspose>(a<Context>(), a<TensorView>(), a<std::optional<TensorView>>(),
                        a<ConvTransposeOptions>());
    gives<Result<TensorInfo>>(a<ConvTranspose>().validate(a<TensorInfo>()));
    a<ConvTranspose>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<ConvTranspose>().explain(a<TensorInfo>()));
    gives<Tensor>(conv_transpose(a<Context>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(conv_transpose(a<Context>(), a<TensorView>(), a<TensorView>(),
                                 a<std::optional<TensorView>>(), a<ConvTransposeOptions>()));
  });
}

TEST(ReleasedCalls, Detection) {
  must_link([] {
    made<NonMaxSuppression>(a<Context>());
    made<NonMaxSuppression>(a<Context>(), a<NonMaxSuppressionOptions>());
    gives<Result<TensorInfo>>(a<NonMaxSuppression>().validate(a<TensorInfo>(), a<TensorInfo>()));
    gives<int64_t>(a<NonMaxSuppression>().run(a<TensorView>(), a<TensorView>(), a<MutableView>()));
    made<RoiAlign>(a<Context>(), a<PerAxis>());
    made<RoiAlign>(a<Context>(), a<PerAxis>(), a<RoiAlignOptions>());
    gives<Result<TensorInfo>>(a<RoiAlign>().validate(a<TensorInfo>(), a<TensorInfo>()));
    a<RoiAlign>().run(a<TensorView>(), a<TensorView>(), a<MutableView>());
    made<RoiPool>(a<Context>(), a<PerAxis>());
    made<RoiPool>(a<Context>(), a<PerAxis>(), a<RoiPoolOptions>());
    gives<Result<TensorInfo>>(a<RoiPool>().validate(a<TensorInfo>(), a<TensorInfo>()));
    a<RoiPool>().run(a<TensorView>(), a<TensorView>(), a<MutableView>());
    gives<Tensor>(non_max_suppression(a<Context>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(non_max_suppression(a<Context>(), a<TensorView>(), a<TensorView>(),
                                      a<NonMaxSuppressionOptions>()));
    gives<Tensor>(roi_align(a<Context>(), a<TensorView>(), a<TensorView>(), a<PerAxis>()));
    gives<Tensor>(roi_align(a<Context>(), a<TensorView>(), a<TensorView>(), a<PerAxis>(),
                            a<RoiAlignOptions>()));
    gives<Tensor>(roi_pool(a<Context>(), a<TensorView>(), a<TensorView>(), a<PerAxis>()));
    gives<Tensor>(roi_pool(a<Context>(), a<TensorView>(), a<TensorView>(), a<PerAxis>(),
                           a<RoiPoolOptions>()));
  });
}

TEST(ReleasedCalls, Interpolate) {
  must_link([] {
    made<Interpolate>(a<Context>());
    made<Interpolate>(a<Context>(), a<InterpolateOptions>());
    gives<Result<TensorInfo>>(a<Interpolate>().validate(a<TensorInfo>(), a<InterpolateTarget>()));
    a<Interpolate>().run(a<TensorView>(), a<InterpolateTarget>(), a<MutableView>());
    gives<std::string>(a<Interpolate>().explain(a<TensorView>(), a<InterpolateTarget>()));
    gives<Tensor>(interpolate(a<Context>(), a<TensorView>(), a<Shape>()));
    gives<Tensor>(interpolate(a<Context>(), a<TensorView>(), a<Shape>(), a<InterpolateOptions>()));
    gives<Tensor>(crop_and_resize(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>(),
                                  a<Size>()));
    gives<Tensor>(crop_and_resize(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>(),
                                  a<Size>(), a<CropAndResizeOptions>()));
  });
}

TEST(ReleasedCalls, Matmul) {
  must_link([] {
    made<MatMul>(a<Context>());
    gives<Result<TensorInfo>>(a<MatMul>().validate(a<TensorInfo>(), a<TensorInfo>()));
    a<MatMul>().run(a<TensorView>(), a<TensorView>(), a<MutableView>());
    gives<std::string>(a<MatMul>().explain(a<TensorInfo>(), a<TensorInfo>()));
    gives<Tensor>(matmul(a<Context>(), a<TensorView>(), a<TensorView>()));
    made<Gemm>(a<Context>());
    made<Gemm>(a<Context>(), a<GemmOptions>());
    gives<Result<TensorInfo>>(a<Gemm>().validate(a<TensorInfo>(), a<TensorInfo>()));
    gives<Result<TensorInfo>>(
        a<Gemm>().validate(a<TensorInfo>(), a<TensorInfo>(), a<std::optional<TensorInfo>>()));
    a<Gemm>().run(a<TensorView>(), a<TensorView>(), a<MutableView>());
    a<Gemm>().run(a<TensorView>(), a<TensorView>(), a<TensorView>(), a<MutableView>());
    gives<Tensor>(gemm(a<Context>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(gemm(a<Context>(), a<TensorView>(), a<TensorView>(),
                       a<std::optional<TensorView>>(), a<GemmOptions>()));
    made<FullyConnected>(a<Context>(), a<TensorView>());
    made<FullyConnected>(a<Context>(), a<TensorView>(), a<std::optional<TensorView>>(),
                         a<FullyConnectedOptions>());
    gives<Result<TensorInfo>>(a<FullyConnected>().validate(a<TensorInfo>()));
    gives<Result<TensorInfo>>(
        a<FullyConnected>().validate(a<TensorInfo>(), a<std::optional<TensorInfo>>()));
    a<FullyConnected>().run(a<TensorView>(), a<MutableView>());
    a<FullyConnected>().run(a<TensorView>(), a<TensorView>(), a<MutableView>());
    gives<std::string>(a<FullyConnected>().explain(a<TensorInfo>()));
    gives<Tensor>(fully_connected(a<Context>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(fully_connected(a<Context>(), a<TensorView>(), a<TensorView>(),
                                  a<std::optional<TensorView>>(), a<FullyConnectedOptions>()));
    made<Attention>(a<Context>());
    made<Attention>(a<Context>(), a<AttentionOptions>());
    gives<Result<TensorInfo>>(
        a<Attention>().validate(a<TensorInfo>(), a<TensorInfo>(), a<TensorInfo>()));
    gives<Result<TensorInfo>>(a<Attention>().validate(
        a<TensorInfo>(), a<TensorInfo>(), a<TensorInfo>(), a<std::optional<TensorInfo>>()));
    a<Attention>().run(a<TensorView>(), a<TensorView>(), a<TensorView>(), a<MutableView>());
    a<Attention>().run(a<TensorView>(), a<TensorView>(), a<TensorView>(), a<TensorView>(),
                       a<MutableView>());
    gives<Tensor>(attention(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(attention(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>(),
                            a<std::optional<TensorView>>(), a<AttentionOptions>()));
  });
}

TEST(ReleasedCalls, Normalization) {
  must_link([] {
    made<Softmax>(a<Context>());
    made<Softmax>(a<Context>(), a<SoftmaxOptions>());
    gives<Result<TensorInfo>>(a<Softmax>().validate(a<TensorInfo>()));
    a<Softmax>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<Softmax>().explain(a<TensorInfo>()));
    made<Affine>();
    made<Affine>(a<std::optional<TensorView>>(), a<std::optional<TensorView>>());
    made<LayerNorm>(a<Context>());
    made<LayerNorm>(a<Context>(), a<Affine>(), a<LayerNormOptions>());
    gives<Result<TensorInfo>>(a<LayerNorm>().validate(a<TensorInfo>()));
    a<LayerNorm>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<LayerNorm>().explain(a<TensorInfo>()));
    made<BatchNorm>(a<Context>(), a<TensorView>(), a<TensorView>());
    made<BatchNorm>(a<Context>(), a<TensorView>(), a<TensorView>(), a<Affine>(),
                    a<ChannelNormOptions>());
    gives<Result<TensorInfo>>(a<BatchNorm>().validate(a<TensorInfo>()));
    a<BatchNorm>().run(a<TensorView>(), a<MutableView>());
    made<GroupNorm>(a<Context>(), a<std::optional<int64_t>>());
    made<GroupNorm>(a<Context>(), a<std::optional<int64_t>>(), a<Affine>(),
                    a<ChannelNormOptions>());
    gives<Result<TensorInfo>>(a<GroupNorm>().validate(a<TensorInfo>()));
    a<GroupNorm>().run(a<TensorView>(), a<MutableView>());
    made<MeanVarianceNorm>(a<Context>(), a<Dims>());
    made<MeanVarianceNorm>(a<Context>(), a<Dims>(), a<float>());
    gives<Result<TensorInfo>>(a<MeanVarianceNorm>().validate(a<TensorInfo>()));
    a<MeanVarianceNorm>().run(a<TensorView>(), a<MutableView>());
    made<LpNorm>(a<Context>());
    made<LpNorm>(a<Context>(), a<LpNormOptions>());
    gives<Result<TensorInfo>>(a<LpNorm>().validate(a<TensorInfo>()));
    a<LpNorm>().run(a<TensorView>(), a<MutableView>());
    made<LocalResponseNorm>(a<Context>(), a<int64_t>());
    made<LocalResponseNorm>(a<Context>(), a<int64_t>(), a<LocalResponseNormOptions>());
    gives<Result<TensorInfo>>(a<LocalResponseNorm>().validate(a<TensorInfo>()));
    a<LocalResponseNorm>().run(a<TensorView>(), a<MutableView>());
    gives<Tensor>(softmax(a<Context>(), a<TensorView>()));
    gives<Tensor>(softmax(a<Context>(), a<TensorView>(), a<SoftmaxOptions>()));
    gives<Tensor>(layer_norm(a<Context>(), a<TensorView>()));
    gives<Tensor>(layer_norm(a<Context>(), a<TensorView>(), a<Affine>(), a<LayerNormOptions>()));
    gives<Tensor>(batch_norm(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(batch_norm(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>(),
                             a<Affine>(), a<ChannelNormOptions>()));
    gives<Tensor>(group_norm(a<Context>(), a<TensorView>(), a<std::optional<int64_t>>()));
    gives<Tensor>(group_norm(a<Context>(), a<TensorView>(), a<std::optional<int64_t>>(),
                             a<Affine>(), a<ChannelNormOptions>()));
    gives<Tensor>(mean_variance_norm(a<Context>(), a<TensorView>(), a<Dims>()));
    gives<Tensor>(mean_variance_norm(a<Context>(), a<TensorView>(), a<Dims>(), a<float>()));
    gives<Tensor>(lp_norm(a<Context>(), a<TensorView>()));
    gives<Tensor>(lp_norm(a<Context>(), a<TensorView>(), a<LpNormOptions>()));
    gives<Tensor>(local_response_norm(a<Context>(), a<TensorView>(), a<int64_t>()));
    gives<Tensor>(local_response_norm(a<Context>(), a<TensorView>(), a<int64_t>(),
                                      a<LocalResponseNormOptions>()));
  });
}

TEST(ReleasedCalls, Pooling) {
  must_link([] {
    made<Pool>(a<Context>(), a<PoolKind>(), a<PoolOptions>());
    gives<Result<TensorInfo>>(a<Pool>().validate(a<TensorInfo>()));
    a<Pool>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<Pool>().explain(a<TensorInfo>()));
    gives<Result<TensorInfo>>(a<Pool>().validate_indices(a<TensorInfo>()));
    a<Pool>().run(a<TensorView>(), a<MutableView>(), a<MutableView>());
    gives<Tensor>(max_pool(a<Context>(), a<TensorView>(), a<PoolOptions>()));
    gives<std::pair<Tensor, Tensor>>(
        max_pool_with_indices(a<Context>(), a<TensorView>(), a<PoolOptions>()));
    gives<Tensor>(avg_pool(a<Context>(), a<TensorView>(), a<PoolOptions>()));
    gives<Tensor>(l2_pool(a<Context>(), a<TensorView>(), a<PoolOptions>()));
    made<MaxUnpool>(a<Context>(), a<UnpoolOptions>());
    gives<Result<TensorInfo>>(a<MaxUnpool>().validate(a<TensorInfo>(), a<TensorInfo>()));
    a<MaxUnpool>().run(a<TensorView>(), a<TensorView>(), a<MutableView>());
    gives<Tensor>(max_unpool(a<Context>(), a<TensorView>(), a<TensorView>(), a<UnpoolOptions>()));
  });
}

TEST(ReleasedCalls, Quantized) {
  must_link([] {
    made<Quantize>(a<Context>());
    made<Quantize>(a<Context>(), a<QuantizeOptions>());
    gives<Result<TensorInfo>>(
        a<Quantize>().validate(a<TensorInfo>(), a<TensorInfo>(), a<TensorInfo>()));
    a<Quantize>().run(a<TensorView>(), a<TensorView>(), a<TensorView>(), a<MutableView>());
    made<Dequantize>(a<Context>());
    made<Dequantize>(a<Context>(), a<QuantizeOptions>());
    gives<Result<TensorInfo>>(
        a<Dequantize>().validate(a<TensorInfo>(), a<TensorInfo>(), a<TensorInfo>()));
    a<Dequantize>().run(a<TensorView>(), a<TensorView>(), a<TensorView>(), a<MutableView>());
    made<DynamicQuantize>(a<Context>());
    gives<Result<TensorInfo>>(a<DynamicQuantize>().validate(a<TensorInfo>()));
    gives<Quantization>(a<DynamicQuantize>().run(a<TensorView>(), a<MutableView>()));
    made<QuantizedActivate>(a<Context>(), a<Activation>(), a<Requantization>());
    gives<Result<TensorInfo>>(a<QuantizedActivate>().validate(a<TensorInfo>()));
    a<QuantizedActivate>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<QuantizedActivate>().explain(a<TensorInfo>()));
    made<QuantizedBinary>(a<Context>(), a<BinaryKind>(), a<QuantizedBinaryOptions>());
    gives<Result<TensorInfo>>(a<QuantizedBinary>().validate(a<TensorInfo>(), a<TensorInfo>()));
    a<QuantizedBinary>().run(a<TensorView>(), a<TensorView>(), a<MutableView>());
    gives<std::string>(a<QuantizedBinary>().explain(a<TensorInfo>(), a<TensorInfo>()));
    made<QuantizedConcat>(a<Context>(), a<int64_t>(), a<std::span<const Quantization>>(),
                          a<Quantization>());
    gives<Result<TensorInfo>>(a<QuantizedConcat>().validate(a<std::span<const TensorInfo>>()));
    a<QuantizedConcat>().run(a<std::span<const TensorView>>(), a<MutableView>());
    gives<Tensor>(quantize(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(quantize(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>(),
                           a<QuantizeOptions>()));
    gives<Tensor>(quantize(a<Context>(), a<TensorView>(), a<Quantization>()));
    gives<Tensor>(quantize(a<Context>(), a<TensorView>(), a<Quantization>(), a<DType>()));
    gives<Tensor>(dequantize(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(dequantize(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>(),
                             a<QuantizeOptions>()));
    gives<Tensor>(dequantize(a<Context>(), a<TensorView>(), a<Quantization>()));
    gives<std::pair<Tensor, Quantization>>(dynamic_quantize(a<Context>(), a<TensorView>()));
    gives<Tensor>(
        quantized_activate(a<Context>(), a<TensorView>(), a<Activation>(), a<Requantization>()));
    gives<Tensor>(quantized_binary(a<Context>(), a<BinaryKind>(), a<TensorView>(), a<TensorView>(),
                                   a<QuantizedBinaryOptions>()));
    gives<Tensor>(quantized_concat(a<Context>(), a<std::span<const TensorView>>(), a<int64_t>(),
                                   a<std::span<const Quantization>>(), a<Quantization>()));
  });
}

TEST(ReleasedCalls, QuantizedConv) {
  must_link([] {
    made<QuantizedConv>(a<Context>(), a<QuantizedWeights>(), a<Requantization>());
    made<QuantizedConv>(a<Context>(), a<QuantizedWeights>(), a<Requantization>(), a<ConvOptions>());
    gives<Result<TensorInfo>>(a<QuantizedConv>().validate(a<TensorInfo>()));
    a<QuantizedConv>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<QuantizedConv>().explain(a<TensorInfo>()));
    made<QuantizedMatMul>(a<Context>(), a<QuantizedWeights>(), a<Requantization>());
    made<QuantizedMatMul>(a<Context>(), a<QuantizedWeights>(), a<Requantization>(),
                          a<Activation>());
    gives<Result<TensorInfo>>(a<QuantizedMatMul>().validate(a<TensorInfo>()));
    a<QuantizedMatMul>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<QuantizedMatMul>().explain(a<TensorInfo>()));
    gives<Tensor>(
        quantized_conv(a<Context>(), a<TensorView>(), a<QuantizedWeights>(), a<Requantization>()));
    gives<Tensor>(quantized_conv(a<Context>(), a<TensorView>(), a<QuantizedWeights>(),
                                 a<Requantization>(), a<ConvOptions>()));
    gives<Tensor>(quantized_matmul(a<Context>(), a<TensorView>(), a<QuantizedWeights>(),
                                   a<Requantization>()));
    gives<Tensor>(quantized_matmul(a<Context>(), a<TensorView>(), a<QuantizedWeights>(),
                                   a<Requantization>(), a<Activation>()));
  });
}

TEST(ReleasedCalls, Recurrent) {
  must_link([] {
    made<Recurrent>(a<Context>(), a<RecurrentKind>(), a<RecurrentWeights>());
    made<Recurrent>(a<Context>(), a<RecurrentKind>(), a<RecurrentWeights>(), a<RecurrentOptions>());
    gives<Result<TensorInfo>>(a<Recurrent>().validate(a<TensorInfo>()));
    gives<Result<TensorInfo>>(a<Recurrent>().validate_state(a<TensorInfo>()));
    a<Recurrent>().run(a<TensorView>(), a<MutableView>());
    a<Recurrent>().run(a<TensorView>(), a<RecurrentStart>(), a<RecurrentOutputs>());
    gives<RecurrentResults>(
        recurrent(a<Context>(), a<RecurrentKind>(), a<TensorView>(), a<RecurrentWeights>()));
    gives<RecurrentResults>(recurrent(a<Context>(), a<RecurrentKind>(), a<TensorView>(),
                                      a<RecurrentWeights>(), a<RecurrentStart>(),
                                      a<RecurrentOptions>()));
  });
}

TEST(ReleasedCalls, Rotary) {
  must_link([] {
    made<RotaryEmbedding>(a<Context>());
    made<RotaryEmbedding>(a<Context>(), a<RotaryEmbeddingOptions>());
    gives<Result<TensorInfo>>(
        a<RotaryEmbedding>().validate(a<TensorInfo>(), a<TensorInfo>(), a<TensorInfo>()));
    a<RotaryEmbedding>().run(a<TensorView>(), a<TensorView>(), a<TensorView>(), a<MutableView>());
    gives<Tensor>(
        rotary_embedding(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(rotary_embedding(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>(),
                                   a<RotaryEmbeddingOptions>()));
  });
}

}  // namespace
}  // namespace swath::released
