// Every released function on images.
#include "released/pins.h"

namespace swath::released {
namespace {

TEST(ReleasedCalls, Image) {
  must_link([] {
    made<PerChannel>();
    made<PerChannel>(a<double>());
    made<PerChannel>(a<std::initializer_list<double>>());
    made<PerChannel>(a<std::vector<double>>());
  });
}

TEST(ReleasedCalls, Color) {
  must_link([] {
    gives<FrameInfo>(a<Frame>().info());
    made<ConvertColor>(a<Context>(), a<PixelFormat>(), a<PixelFormat>());
    made<ConvertColor>(a<Context>(), a<PixelFormat>(), a<PixelFormat>(), a<ColorOptions>());
    gives<Result<TensorInfo>>(a<ConvertColor>().validate(a<FrameInfo>()));
    a<ConvertColor>().run(a<Frame>(), a<MutableView>());
    gives<std::string>(a<ConvertColor>().explain(a<FrameInfo>()));
    gives<Tensor>(convert_color(a<Context>(), a<Frame>(), a<PixelFormat>(), a<PixelFormat>()));
    gives<Tensor>(convert_color(a<Context>(), a<Frame>(), a<PixelFormat>(), a<PixelFormat>(),
                                a<ColorOptions>()));
    split_channels(a<Context>(), a<TensorView>(), a<std::span<const MutableView>>());
    gives<std::vector<Tensor>>(split_channels(a<Context>(), a<TensorView>()));
    merge_channels(a<Context>(), a<std::span<const TensorView>>(), a<MutableView>());
    gives<Tensor>(merge_channels(a<Context>(), a<std::span<const TensorView>>()));
  });
}

TEST(ReleasedCalls, Edges) {
  must_link([] {
    made<Magnitude>(a<Context>());
    made<Magnitude>(a<Context>(), a<GradientNorm>());
    gives<Result<TensorInfo>>(a<Magnitude>().validate(a<TensorInfo>(), a<TensorInfo>()));
    a<Magnitude>().run(a<TensorView>(), a<TensorView>(), a<MutableView>());
    made<Phase>(a<Context>());
    made<Phase>(a<Context>(), a<PhaseOptions>());
    gives<Result<TensorInfo>>(a<Phase>().validate(a<TensorInfo>(), a<TensorInfo>()));
    a<Phase>().run(a<TensorView>(), a<TensorView>(), a<MutableView>());
    made<Canny>(a<Context>(), a<double>(), a<double>());
    made<Canny>(a<Context>(), a<double>(), a<double>(), a<CannyOptions>());
    gives<Result<TensorInfo>>(a<Canny>().validate(a<TensorInfo>()));
    a<Canny>().run(a<TensorView>(), a<MutableView>());
    gives<Tensor>(magnitude(a<Context>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(magnitude(a<Context>(), a<TensorView>(), a<TensorView>(), a<GradientNorm>()));
    gives<Tensor>(phase(a<Context>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(phase(a<Context>(), a<TensorView>(), a<TensorView>(), a<PhaseOptions>()));
    gives<Tensor>(canny(a<Context>(), a<TensorView>(), a<double>(), a<double>()));
    gives<Tensor>(
        canny(a<Context>(), a<TensorView>(), a<double>(), a<double>(), a<CannyOptions>()));
  });
}

TEST(ReleasedCalls, Filters) {
  must_link([] {
    gives<Result<TensorInfo>>(a<WindowFilter>().validate(a<TensorInfo>()));
    a<WindowFilter>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<WindowFilter>().explain(a<TensorInfo>()));
    made<Filter2D>(a<Context>(), a<TensorView>());
    made<Filter2D>(a<Context>(), a<TensorView>(), a<LinearOptions>());
    made<SeparableFilter>(a<Context>(), a<TensorView>(), a<TensorView>());
    made<SeparableFilter>(a<Context>(), a<TensorView>(), a<TensorView>(), a<LinearOptions>());
    made<BoxFilter>(a<Context>(), a<PerAxis>());
    made<BoxFilter>(a<Context>(), a<PerAxis>(), a<LinearOptions>());
    made<GaussianBlur>(a<Context>(), a<Gaussian>());
    made<GaussianBlur>(a<Context>(), a<Gaussian>(), a<LinearOptions>());
    made<Sobel>(a<Context>(), a<Derivative>());
    made<Sobel>(a<Context>(), a<Derivative>(), a<int64_t>(), a<LinearOptions>());
    made<Scharr>(a<Context>(), a<Derivative>());
    made<Scharr>(a<Context>(), a<Derivative>(), a<LinearOptions>());
    made<Erode>(a<Context>(), a<PerAxis>());
    made<Erode>(a<Context>(), a<PerAxis>(), a<RankOptions>());
    made<Erode>(a<Context>(), a<TensorView>());
    made<Erode>(a<Context>(), a<TensorView>(), a<RankOptions>());
    made<Dilate>(a<Context>(), a<PerAxis>());
    made<Dilate>(a<Context>(), a<PerAxis>(), a<RankOptions>());
    made<Dilate>(a<Context>(), a<TensorView>());
    made<Dilate>(a<Context>(), a<TensorView>(), a<RankOptions>());
    made<MedianFilter>(a<Context>(), a<int64_t>());
    made<MedianFilter>(a<Context>(), a<int64_t>(), a<RankOptions>());
    gives<Tensor>(filter2d(a<Context>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(filter2d(a<Context>(), a<TensorView>(), a<TensorView>(), a<LinearOptions>()));
    gives<Tensor>(
        separable_filter(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(separable_filter(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>(),
                                   a<LinearOptions>()));
    gives<Tensor>(box_filter(a<Context>(), a<TensorView>(), a<PerAxis>()));
    gives<Tensor>(box_filter(a<Context>(), a<TensorView>(), a<PerAxis>(), a<LinearOptions>()));
    gives<Tensor>(gaussian_blur(a<Context>(), a<TensorView>(), a<Gaussian>()));
    gives<Tensor>(gaussian_blur(a<Context>(), a<TensorView>(), a<Gaussian>(), a<LinearOptions>()));
    gives<Tensor>(sobel(a<Context>(), a<TensorView>(), a<Derivative>()));
    gives<Tensor>(
        sobel(a<Context>(), a<TensorView>(), a<Derivative>(), a<int64_t>(), a<LinearOptions>()));
    gives<Tensor>(scharr(a<Context>(), a<TensorView>(), a<Derivative>()));
    gives<Tensor>(scharr(a<Context>(), a<TensorView>(), a<Derivative>(), a<LinearOptions>()));
    gives<Tensor>(erode(a<Context>(), a<TensorView>(), a<PerAxis>()));
    gives<Tensor>(erode(a<Context>(), a<TensorView>(), a<PerAxis>(), a<RankOptions>()));
    gives<Tensor>(erode(a<Context>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(erode(a<Context>(), a<TensorView>(), a<TensorView>(), a<RankOptions>()));
    gives<Tensor>(dilate(a<Context>(), a<TensorView>(), a<PerAxis>()));
    gives<Tensor>(dilate(a<Context>(), a<TensorView>(), a<PerAxis>(), a<RankOptions>()));
    gives<Tensor>(dilate(a<Context>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(dilate(a<Context>(), a<TensorView>(), a<TensorView>(), a<RankOptions>()));
    gives<Tensor>(median_filter(a<Context>(), a<TensorView>(), a<int64_t>()));
    gives<Tensor>(median_filter(a<Context>(), a<TensorView>(), a<int64_t>(), a<RankOptions>()));
  });
}

TEST(ReleasedCalls, GridSample) {
  must_link([] {
    made<GridSample>(a<Context>());
    made<GridSample>(a<Context>(), a<GridSampleOptions>());
    gives<Result<TensorInfo>>(a<GridSample>().validate(a<TensorInfo>(), a<TensorInfo>()));
    a<GridSample>().run(a<TensorView>(), a<TensorView>(), a<MutableView>());
    gives<std::string>(a<GridSample>().explain(a<TensorInfo>(), a<TensorInfo>()));
    made<AffineGrid>(a<Context>(), a<Shape>());
    made<AffineGrid>(a<Context>(), a<Shape>(), a<bool>());
    gives<Result<TensorInfo>>(a<AffineGrid>().validate(a<TensorInfo>()));
    a<AffineGrid>().run(a<TensorView>(), a<MutableView>());
    gives<Tensor>(grid_sample(a<Context>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(
        grid_sample(a<Context>(), a<TensorView>(), a<TensorView>(), a<GridSampleOptions>()));
    gives<Tensor>(affine_grid(a<Context>(), a<TensorView>(), a<Shape>()));
    gives<Tensor>(affine_grid(a<Context>(), a<TensorView>(), a<Shape>(), a<bool>()));
  });
}

TEST(ReleasedCalls, Pixels) {
  must_link([] {
    made<Threshold>(a<Context>(), a<double>());
    made<Threshold>(a<Context>(), a<double>(), a<ThresholdOptions>());
    gives<Result<TensorInfo>>(a<Threshold>().validate(a<TensorInfo>()));
    a<Threshold>().run(a<TensorView>(), a<MutableView>());
    made<LookUp>(a<Context>(), a<TensorView>());
    gives<Result<TensorInfo>>(a<LookUp>().validate(a<TensorInfo>()));
    a<LookUp>().run(a<TensorView>(), a<MutableView>());
    made<AbsDiff>(a<Context>());
    gives<Result<TensorInfo>>(a<AbsDiff>().validate(a<TensorInfo>(), a<TensorInfo>()));
    a<AbsDiff>().run(a<TensorView>(), a<TensorView>(), a<MutableView>());
    made<AccumulateWeighted>(a<Context>(), a<double>());
    gives<Result<TensorInfo>>(a<AccumulateWeighted>().validate(a<TensorInfo>(), a<TensorInfo>()));
    a<AccumulateWeighted>().run(a<TensorView>(), a<MutableView>());
    gives<Tensor>(threshold(a<Context>(), a<TensorView>(), a<double>()));
    gives<Tensor>(threshold(a<Context>(), a<TensorView>(), a<double>(), a<ThresholdOptions>()));
    gives<Tensor>(look_up(a<Context>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(abs_diff(a<Context>(), a<TensorView>(), a<TensorView>()));
    accumulate_weighted(a<Context>(), a<TensorView>(), a<MutableView>(), a<double>());
  });
}

TEST(ReleasedCalls, Remap) {
  must_link([] {
    gives<Tensor>(remap(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>()));
    gives<Tensor>(
        remap(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>(), a<RemapOptions>()));
    remap(a<Context>(), a<TensorView>(), a<TensorView>(), a<TensorView>(), a<RemapOptions>(),
          a<MutableView>());
    made<Remap>(a<Context>(), a<TensorView>(), a<TensorView>(), a<Size>());
    made<Remap>(a<Context>(), a<TensorView>(), a<TensorView>(), a<Size>(), a<RemapOptions>());
    gives<Result<TensorInfo>>(a<Remap>().validate(a<TensorInfo>()));
    gives<Tensor>(a<Remap>().run(a<TensorView>()));
    a<Remap>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<Remap>().explain(a<TensorInfo>()));
    gives<TensorView>(a<Remap>().map_x());
    gives<TensorView>(a<Remap>().map_y());
    gives<Size>(a<Remap>().source_size());
    gives<RemapOptions>(a<Remap>().options());
    gives<Maps>(lens_maps(a<Context>(), a<Size>(), a<Lens>()));
  });
}

TEST(ReleasedCalls, Preprocess) {
  must_link([] {
    gives<double>(a<FrameTransform>().x(a<double>()));
    gives<double>(a<FrameTransform>().y(a<double>()));
    made<Preprocess>(a<Context>(), a<Size>());
    made<Preprocess>(a<Context>(), a<Size>(), a<PreprocessOptions>());
    gives<Result<TensorInfo>>(a<Preprocess>().validate(a<FrameInfo>()));
    gives<Result<TensorInfo>>(a<Preprocess>().validate(a<FrameInfo>(), a<std::optional<Rect>>()));
    a<Preprocess>().run(a<Frame>(), a<MutableView>());
    a<Preprocess>().run(a<Frame>(), a<MutableView>(), a<std::optional<Rect>>());
    gives<std::string>(a<Preprocess>().explain(a<FrameInfo>()));
    gives<FrameTransform>(a<Preprocess>().transform(a<Size>()));
    gives<FrameTransform>(a<Preprocess>().transform(a<Size>(), a<std::optional<Rect>>()));
    gives<Size>(a<Preprocess>().size());
    gives<PreprocessOptions>(a<Preprocess>().options());
    gives<Tensor>(preprocess(a<Context>(), a<Frame>(), a<Size>()));
    gives<Tensor>(preprocess(a<Context>(), a<Frame>(), a<Size>(), a<PreprocessOptions>()));
  });
}

TEST(ReleasedCalls, Pyramid) {
  must_link([] {
    made<PyramidDown>(a<Context>());
    made<PyramidDown>(a<Context>(), a<PyramidOptions>());
    gives<Result<TensorInfo>>(a<PyramidDown>().validate(a<TensorInfo>()));
    a<PyramidDown>().run(a<TensorView>(), a<MutableView>());
    made<PyramidUp>(a<Context>());
    made<PyramidUp>(a<Context>(), a<std::optional<Size>>());
    gives<Result<TensorInfo>>(a<PyramidUp>().validate(a<TensorInfo>()));
    a<PyramidUp>().run(a<TensorView>(), a<MutableView>());
    gives<Tensor>(pyramid_down(a<Context>(), a<TensorView>()));
    gives<Tensor>(pyramid_down(a<Context>(), a<TensorView>(), a<PyramidOptions>()));
    gives<Tensor>(pyramid_up(a<Context>(), a<TensorView>()));
    gives<Tensor>(pyramid_up(a<Context>(), a<TensorView>(), a<std::optional<Size>>()));
    gives<std::vector<Tensor>>(gaussian_pyramid(a<Context>(), a<TensorView>(), a<int64_t>()));
    gives<std::vector<Tensor>>(
        gaussian_pyramid(a<Context>(), a<TensorView>(), a<int64_t>(), a<PyramidOptions>()));
    gives<std::vector<Tensor>>(laplacian_pyramid(a<Context>(), a<TensorView>(), a<int64_t>()));
    gives<std::vector<Tensor>>(
        laplacian_pyramid(a<Context>(), a<TensorView>(), a<int64_t>(), a<PyramidOptions>()));
  });
}

TEST(ReleasedCalls, Reorient) {
  must_link([] {
    made<Reorient>(a<Context>(), a<Reorientation>());
    gives<Result<TensorInfo>>(a<Reorient>().validate(a<TensorInfo>()));
    a<Reorient>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<Reorient>().explain(a<TensorInfo>()));
    gives<Tensor>(reorient(a<Context>(), a<TensorView>(), a<Reorientation>()));
  });
}

TEST(ReleasedCalls, Resize) {
  must_link([] {
    made<Resize>(a<Context>(), a<Size>());
    made<Resize>(a<Context>(), a<Size>(), a<ResizeOptions>());
    gives<Result<TensorInfo>>(a<Resize>().validate(a<TensorInfo>()));
    a<Resize>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<Resize>().explain(a<TensorInfo>()));
    gives<Tensor>(resize(a<Context>(), a<TensorView>(), a<Size>()));
    gives<Tensor>(resize(a<Context>(), a<TensorView>(), a<Size>(), a<ResizeOptions>()));
  });
}

TEST(ReleasedCalls, Statistics) {
  must_link([] {
    made<Histogram>(a<Context>());
    made<Histogram>(a<Context>(), a<HistogramOptions>());
    gives<Result<TensorInfo>>(a<Histogram>().validate(a<TensorInfo>()));
    a<Histogram>().run(a<TensorView>(), a<MutableView>());
    made<EqualizeHistogram>(a<Context>());
    gives<Result<TensorInfo>>(a<EqualizeHistogram>().validate(a<TensorInfo>()));
    a<EqualizeHistogram>().run(a<TensorView>(), a<MutableView>());
    made<Integral>(a<Context>());
    made<Integral>(a<Context>(), a<IntegralOptions>());
    gives<Result<TensorInfo>>(a<Integral>().validate(a<TensorInfo>()));
    a<Integral>().run(a<TensorView>(), a<MutableView>());
    made<MeanStdDev>(a<Context>());
    gives<Result<TensorInfo>>(a<MeanStdDev>().validate(a<TensorInfo>()));
    a<MeanStdDev>().run(a<TensorView>(), a<MutableView>());
    gives<MinMax>(min_max(a<Context>(), a<TensorView>()));
    gives<Tensor>(histogram(a<Context>(), a<TensorView>()));
    gives<Tensor>(histogram(a<Context>(), a<TensorView>(), a<HistogramOptions>()));
    gives<Tensor>(equalize_histogram(a<Context>(), a<TensorView>()));
    gives<Tensor>(integral(a<Context>(), a<TensorView>()));
    gives<Tensor>(integral(a<Context>(), a<TensorView>(), a<IntegralOptions>()));
    gives<Tensor>(mean_stddev(a<Context>(), a<TensorView>()));
  });
}

TEST(ReleasedCalls, Warp) {
  must_link([] {
    made<Warp>(a<Context>(), a<Matrix3x3>(), a<Size>());
    made<Warp>(a<Context>(), a<Matrix3x3>(), a<Size>(), a<WarpOptions>());
    gives<Result<TensorInfo>>(a<Warp>().validate(a<TensorInfo>()));
    gives<Tensor>(a<Warp>().run(a<TensorView>()));
    a<Warp>().run(a<TensorView>(), a<MutableView>());
    gives<std::string>(a<Warp>().explain(a<TensorInfo>()));
    gives<Tensor>(warp_perspective(a<Context>(), a<TensorView>(), a<Matrix3x3>(), a<Size>()));
    gives<Tensor>(warp_perspective(a<Context>(), a<TensorView>(), a<Matrix3x3>(), a<Size>(),
                                   a<WarpOptions>()));
    gives<Tensor>(warp_affine(a<Context>(), a<TensorView>(), a<Matrix2x3>(), a<Size>()));
    gives<Tensor>(
        warp_affine(a<Context>(), a<TensorView>(), a<Matrix2x3>(), a<Size>(), a<WarpOptions>()));
  });
}

}  // namespace
}  // namespace swath::released
