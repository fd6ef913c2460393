// Every released function of the tensor operators.
#include "released/pins.h"

namespace swath::released {
namespace {

TEST(ReleasedCalls, Einsum) {
  must_link([] {
    made<Einsum>(a<Context>(), a<std::string>());
    gives<Result<TensorInfo>>(a<Einsum>().validate(a<std::span<const TensorInfo>>()));
    a<Einsum>().run(a<std::span<const TensorView>>(), a<MutableView>());
    gives<Tensor>(einsum(a<Context>(), a<std::string>(), a<std::vector<TensorView>>()));
  });
}

TEST(ReleasedCalls, Elementwise) {
  must_link([] {
    made<Unary>(a<Context>(), a<UnaryKind>());
    gives<Result<TensorInfo>>(a<Unary>().validate(a<TensorInfo>()));
    a<Unary>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<Unary>().explain(a<TensorInfo>()));
    made<Binary>(a<Context>(), a<BinaryKind>());
    gives<Result<TensorInfo>>(a<Binary>().validate(a<TensorInfo>(), a<TensorInfo>()));
    a<Binary>().run(a<TensorView>(), a<TensorView>(), a<MutableView>());
    gives<std::string>(a<Binary>().explain(a<TensorInfo>(), a<TensorInfo>()));
    made<Where>(a<Context>());
    gives<Result<TensorInfo>>(
        a<Where>().validate(a<TensorInfo>(), a<TensorInfo>(), a<TensorInfo>()));
    a<Where>().run(a<TensorView>(), a<TensorView>(), a<TensorView>(), a<MutableView>());
    made<Cast>(a<Context>(), a<DType>());
    gives<Result<TensorInfo>>(a<Cast>().validate(a<TensorInfo>()));
    a<Cast>().run(a<TensorView>(), a<MutableView>());
    gives<Tensor>(unary(a<Context>(), a<UnaryKind>(), a<TensorView>()));
    gives<Tensor>(binary(a<Context>(), a<BinaryKind>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(where(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(cast(a<Context>(), a<TensorView>(), a<DType>()));
  });
}

TEST(ReleasedCalls, Indexing) {
  must_link([] {
    made<Gather>(a<Context>());
    made<Gather>(a<Context>(), a<GatherOptions>());
    gives<Result<TensorInfo>>(a<Gather>().validate(a<TensorInfo>(), a<TensorInfo>()));
    a<Gather>().run(a<TensorView>(), a<TensorView>(), a<MutableView>());
    made<Scatter>(a<Context>());
    made<Scatter>(a<Context>(), a<ScatterOptions>());
    gives<Result<TensorInfo>>(
        a<Scatter>().validate(a<TensorInfo>(), a<TensorInfo>(), a<TensorInfo>()));
    a<Scatter>().run(a<TensorView>(), a<TensorView>(), a<TensorView>(), a<MutableView>());
    gives<Tensor>(gather(a<Context>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(gather(a<Context>(), a<TensorView>(), a<TensorView>(), a<GatherOptions>()));
    gives<Tensor>(scatter(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(scatter(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>(),
                          a<ScatterOptions>()));
  });
}

TEST(ReleasedCalls, Movement) {
  must_link([] {
    made<Concat>(a<Context>(), a<int64_t>());
    gives<Result<TensorInfo>>(a<Concat>().validate(a<std::span<const TensorInfo>>()));
    a<Concat>().run(a<std::span<const TensorView>>(), a<MutableView>());
    made<Stack>(a<Context>(), a<int64_t>());
    gives<Result<TensorInfo>>(a<Stack>().validate(a<std::span<const TensorInfo>>()));
    a<Stack>().run(a<std::span<const TensorView>>(), a<MutableView>());
    made<Split>(a<Context>(), a<int64_t>(), a<std::vector<int64_t>>());
    gives<Result<std::vector<TensorInfo>>>(a<Split>().validate(a<TensorInfo>()));
    a<Split>().run(a<TensorView>(), a<std::span<const MutableView>>());
    made<Slice>(a<Context>(), a<std::vector<SliceRange>>());
    gives<Result<TensorInfo>>(a<Slice>().validate(a<TensorInfo>()));
    a<Slice>().run(a<TensorView>(), a<MutableView>());
    made<Reverse>(a<Context>(), a<Dims>());
    gives<Result<TensorInfo>>(a<Reverse>().validate(a<TensorInfo>()));
    a<Reverse>().run(a<TensorView>(), a<MutableView>());
    made<Transpose>(a<Context>(), a<Dims>());
    gives<Result<TensorInfo>>(a<Transpose>().validate(a<TensorInfo>()));
    a<Transpose>().run(a<TensorView>(), a<MutableView>());
    made<Pad>(a<Context>(), a<PadOptions>());
    gives<Result<TensorInfo>>(a<Pad>().validate(a<TensorInfo>()));
    a<Pad>().run(a<TensorView>(), a<MutableView>());
    made<Tile>(a<Context>(), a<Dims>());
    gives<Result<TensorInfo>>(a<Tile>().validate(a<TensorInfo>()));
    a<Tile>().run(a<TensorView>(), a<MutableView>());
    made<Fill>(a<Context>(), a<double>());
    gives<Result<TensorInfo>>(a<Fill>().validate(a<TensorInfo>()));
    a<Fill>().run(a<MutableView>());
    gives<Tensor>(concat(a<Context>(), a<std::vector<TensorView>>(), a<int64_t>()));
    gives<Tensor>(stack(a<Context>(), a<std::vector<TensorView>>(), a<int64_t>()));
    gives<std::vector<Tensor>>(
        split(a<Context>(), a<TensorView>(), a<int64_t>(), a<std::vector<int64_t>>()));
    gives<Tensor>(slice(a<Context>(), a<TensorView>(), a<std::vector<SliceRange>>()));
    gives<Tensor>(reverse(a<Context>(), a<TensorView>(), a<Dims>()));
    gives<Tensor>(transpose(a<Context>(), a<TensorView>(), a<Dims>()));
    gives<Tensor>(pad(a<Context>(), a<TensorView>(), a<PadOptions>()));
    gives<Tensor>(tile(a<Context>(), a<TensorView>(), a<Dims>()));
    gives<Tensor>(fill(a<Context>(), a<TensorInfo>(), a<double>()));
  });
}

TEST(ReleasedCalls, Range) {
  must_link([] {
    made<Arange>(a<Context>(), a<Arange::Number>(), a<Arange::Number>(), a<Arange::Number>(),
                 a<DType>());
    gives<Result<TensorInfo>>(a<Arange>().validate());
    a<Arange>().run(a<MutableView>());
    gives<std::string>(a<Arange>().explain());
    gives<Tensor>(arange(a<Context>(), a<Arange::Number>(), a<Arange::Number>(),
                         a<Arange::Number>(), a<DType>()));
  });
}

TEST(ReleasedCalls, Reduction) {
  must_link([] {
    made<Reduce>(a<Context>(), a<ReduceKind>());
    made<Reduce>(a<Context>(), a<ReduceKind>(), a<ReduceOptions>());
    gives<Result<TensorInfo>>(a<Reduce>().validate(a<TensorInfo>()));
    a<Reduce>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<Reduce>().explain(a<TensorInfo>()));
    made<ArgReduce>(a<Context>(), a<Extreme>());
    made<ArgReduce>(a<Context>(), a<Extreme>(), a<ArgReduceOptions>());
    gives<Result<TensorInfo>>(a<ArgReduce>().validate(a<TensorInfo>()));
    a<ArgReduce>().run(a<TensorView>(), a<MutableView>());
    made<TopK>(a<Context>(), a<int64_t>());
    made<TopK>(a<Context>(), a<int64_t>(), a<TopKOptions>());
    gives<Result<TensorInfo>>(a<TopK>().validate(a<TensorInfo>()));
    a<TopK>().run(a<TensorView>(), a<MutableView>(), a<MutableView>());
    made<Cumulative>(a<Context>(), a<CumulativeKind>());
    made<Cumulative>(a<Context>(), a<CumulativeKind>(), a<CumulativeOptions>());
    gives<Result<TensorInfo>>(a<Cumulative>().validate(a<TensorInfo>()));
    a<Cumulative>().run(a<TensorView>(), a<MutableView>());
    gives<Tensor>(reduce(a<Context>(), a<ReduceKind>(), a<TensorView>()));
    gives<Tensor>(reduce(a<Context>(), a<ReduceKind>(), a<TensorView>(), a<ReduceOptions>()));
    gives<Tensor>(arg_reduce(a<Context>(), a<Extreme>(), a<TensorView>()));
    gives<Tensor>(arg_reduce(a<Context>(), a<Extreme>(), a<TensorView>(), a<ArgReduceOptions>()));
    gives<std::pair<Tensor, Tensor>>(top_k(a<Context>(), a<TensorView>(), a<int64_t>()));
    gives<std::pair<Tensor, Tensor>>(
        top_k(a<Context>(), a<TensorView>(), a<int64_t>(), a<TopKOptions>()));
    gives<Tensor>(cumulative(a<Context>(), a<CumulativeKind>(), a<TensorView>()));
    gives<Tensor>(
        cumulative(a<Context>(), a<CumulativeKind>(), a<TensorView>(), a<CumulativeOptions>()));
  });
}

TEST(ReleasedCalls, Shuffle) {
  must_link([] {
    made<ChannelShuffle>(a<Context>(), a<int64_t>());
    made<ChannelShuffle>(a<Context>(), a<int64_t>(), a<Layout>());
    gives<Result<TensorInfo>>(a<ChannelShuffle>().validate(a<TensorInfo>()));
    a<ChannelShuffle>().run(a<TensorView>(), a<MutableView>());
    made<SpaceToDepth>(a<Context>(), a<DepthOptions>());
    gives<Result<TensorInfo>>(a<SpaceToDepth>().validate(a<TensorInfo>()));
    a<SpaceToDepth>().run(a<TensorView>(), a<MutableView>());
    made<DepthToSpace>(a<Context>(), a<DepthOptions>());
    gives<Result<TensorInfo>>(a<DepthToSpace>().validate(a<TensorInfo>()));
    a<DepthToSpace>().run(a<TensorView>(), a<MutableView>());
    made<SpaceToBatch>(a<Context>(), a<BatchOptions>());
    gives<Result<TensorInfo>>(a<SpaceToBatch>().validate(a<TensorInfo>()));
    a<SpaceToBatch>().run(a<TensorView>(), a<MutableView>());
    made<BatchToSpace>(a<Context>(), a<BatchOptions>());
    gives<Result<TensorInfo>>(a<BatchToSpace>().validate(a<TensorInfo>()));
    a<BatchToSpace>().run(a<TensorView>(), a<MutableView>());
    gives<Tensor>(channel_shuffle(a<Context>(), a<TensorView>(), a<int64_t>()));
    gives<Tensor>(channel_shuffle(a<Context>(), a<TensorView>(), a<int64_t>(), a<Layout>()));
    gives<Tensor>(space_to_depth(a<Context>(), a<TensorView>(), a<DepthOptions>()));
    gives<Tensor>(depth_to_space(a<Context>(), a<TensorView>(), a<DepthOptions>()));
    gives<Tensor>(space_to_batch(a<Context>(), a<TensorView>(), a<BatchOptions>()));
    gives<Tensor>(batch_to_space(a<Context>(), a<TensorView>(), a<BatchOptions>()));
  });
}

TEST(ReleasedCalls, Signal) {
  must_link([] {
    made<Fft>(a<Context>());
    made<Fft>(a<Context>(), a<FftOptions>());
    gives<Result<TensorInfo>>(a<Fft>().validate(a<TensorInfo>()));
    a<Fft>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<Fft>().explain(a<TensorInfo>()));
    made<Stft>(a<Context>(), a<int64_t>(), a<int64_t>());
    made<Stft>(a<Context>(), a<int64_t>(), a<int64_t>(), a<StftOptions>());
    gives<Result<TensorInfo>>(a<Stft>().validate(a<TensorInfo>()));
    a<Stft>().run(a<TensorView>(), a<MutableView>());
    gives<Tensor>(fft(a<Context>(), a<TensorView>()));
    gives<Tensor>(fft(a<Context>(), a<TensorView>(), a<FftOptions>()));
    gives<Tensor>(stft(a<Context>(), a<TensorView>(), a<int64_t>(), a<int64_t>()));
    gives<Tensor>(
        stft(a<Context>(), a<TensorView>(), a<int64_t>(), a<int64_t>(), a<StftOptions>()));
  });
}

}  // namespace
}  // namespace swath::released
