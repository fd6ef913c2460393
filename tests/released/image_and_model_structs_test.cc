// Every released struct for images, tensors, contexts and models.
#include "released/pins.h"

namespace swath::released {
namespace {

TEST(ReleasedStructs, Context) {
  Members<ContextOptions>()
      .next<int>(&ContextOptions::threads, 0)
      .next_empty<std::string>(&ContextOptions::isa)
      .next_empty<std::shared_ptr<Scheduler>>(&ContextOptions::scheduler);
}

TEST(ReleasedStructs, Tensor) {
  Members<TensorInfo>()
      .next<DType>(&TensorInfo::dtype, DType::kFloat32)
      .next<Shape>(&TensorInfo::shape);
}

TEST(ReleasedStructs, Image) {
  Members<Size>().next<int64_t>(&Size::height, 0).next<int64_t>(&Size::width, 0);
}

TEST(ReleasedStructs, Color) {
  Members<ColorOptions>()
      .next<ColorMatrix>(&ColorOptions::matrix, ColorMatrix::kBt601)
      .next<ColorRange>(&ColorOptions::range, ColorRange::kLimited);
}

TEST(ReleasedStructs, Window) {
  Members<Padding::Pair>()
      .next<int64_t>(&Padding::Pair::before)
      .next<int64_t>(&Padding::Pair::after);
}

TEST(ReleasedStructs, Edges) {
  Members<PhaseOptions>().next<bool>(&PhaseOptions::degrees, false);
  Members<CannyOptions>()
      .next<int64_t>(&CannyOptions::size, 3)
      .next<GradientNorm>(&CannyOptions::norm, GradientNorm::kL1)
      .next<Border>(&CannyOptions::border, Border::kReplicate)
      .next<PerChannel>(&CannyOptions::fill, PerChannel());
}

TEST(ReleasedStructs, Filters) {
  Members<LinearOptions>()
      .next_empty<std::optional<DType>>(&LinearOptions::dtype)
      .next<double>(&LinearOptions::scale, 1)
      .next<double>(&LinearOptions::delta, 0)
      .next<Border>(&LinearOptions::border, Border::kReflect101)
      .next<PerChannel>(&LinearOptions::fill, PerChannel());
  Members<Gaussian>()
      .next<PerAxis>(&Gaussian::size, 0)
      .next<double>(&Gaussian::sigma, 0)
      .next_empty<std::optional<double>>(&Gaussian::sigma_y);
  Members<Derivative>().next<int64_t>(&Derivative::dx, 0).next<int64_t>(&Derivative::dy, 0);
  Members<RankOptions>()
      .next<Border>(&RankOptions::border, Border::kReplicate)
      .next<PerChannel>(&RankOptions::fill, PerChannel());
}

TEST(ReleasedStructs, GridSample) {
  Members<GridSampleOptions>()
      .next<Interpolation>(&GridSampleOptions::interpolation, Interpolation::kLinear)
      .next<Border>(&GridSampleOptions::border, Border::kConstant)
      .next<bool>(&GridSampleOptions::align_corners, false)
      .next<Layout>(&GridSampleOptions::layout, Layout::kNCHW);
}

TEST(ReleasedStructs, Machine) {
  Members<CpuInfo>()
      .next<std::vector<std::string>>(&CpuInfo::tiers)
      .next<int64_t>(&CpuInfo::l1_bytes, 0)
      .next<int64_t>(&CpuInfo::l2_bytes, 0)
      .next<int>(&CpuInfo::cores, 0);
  Members<KernelInfo>()
      .next<std::string>(&KernelInfo::name)
      .next<std::string>(&KernelInfo::tier)
      .next<bool>(&KernelInfo::usable, false);
  Members<KernelTable>()
      .next<std::string>(&KernelTable::family)
      .next<std::vector<KernelInfo>>(&KernelTable::kernels);
  Members<MachineLimits>()
      .next<double>(&MachineLimits::gflops, 0)
      .next<double>(&MachineLimits::gigabytes_per_second, 0);
}

TEST(ReleasedStructs, Model) {
  Members<ModelLimits>()
      .next<int64_t>(&ModelLimits::tensor_bytes, int64_t{4} << 30)
      .next<int>(&ModelLimits::nesting, 32)
      .next<int64_t>(&ModelLimits::loop_trips, 1'000'000)
      .next<int64_t>(&ModelLimits::nodes, 1'000'000);
  Members<ModelOptions>()
      .next<Precision>(&ModelOptions::precision, Precision::kFloat32)
      .next<bool>(&ModelOptions::low_memory, false)
      .next_empty<std::vector<std::string>>(&ModelOptions::disabled_passes)
      .next<ModelLimits>(&ModelOptions::limits);
  Members<ValueInfo::Dimension>()
      .next<int64_t>(&ValueInfo::Dimension::size, -1)
      .next_empty<std::string>(&ValueInfo::Dimension::name);
  Members<ValueInfo>()
      .next<std::string>(&ValueInfo::name)
      .next_empty<std::optional<DType>>(&ValueInfo::dtype)
      .next_empty<std::optional<std::vector<ValueInfo::Dimension>>>(&ValueInfo::shape);
  Members<RunOptions>().next_empty<std::function<bool()>>(&RunOptions::cancelled);
  Members<LayerProfile>()
      .next<std::string>(&LayerProfile::name)
      .next<std::string>(&LayerProfile::op)
      .next<std::string>(&LayerProfile::kernel)
      .next<TensorInfo>(&LayerProfile::output)
      .next<double>(&LayerProfile::start, 0)
      .next<double>(&LayerProfile::seconds, 0)
      .next<double>(&LayerProfile::flops, 0)
      .next<double>(&LayerProfile::bytes, 0);
  Members<ModelSummary>()
      .next<std::string>(&ModelSummary::producer)
      .next<int>(&ModelSummary::opset, 0)
      .next<std::vector<ValueInfo>>(&ModelSummary::inputs)
      .next<std::vector<ValueInfo>>(&ModelSummary::outputs)
      .next<std::map<std::string, int64_t>>(&ModelSummary::operators)
      .next<int64_t>(&ModelSummary::weight_bytes, 0)
      .next<std::vector<std::string>>(&ModelSummary::problems)
      .next<std::vector<std::string>>(&ModelSummary::float_fallbacks);
}

TEST(ReleasedStructs, Pixels) {
  Members<ThresholdOptions>()
      .next<ThresholdMode>(&ThresholdOptions::mode, ThresholdMode::kBinary)
      .next_empty<std::optional<double>>(&ThresholdOptions::value);
}

TEST(ReleasedStructs, Remap) {
  Members<RemapOptions>()
      .next<Interpolation>(&RemapOptions::interpolation, Interpolation::kLinear)
      .next<Border>(&RemapOptions::border, Border::kConstant)
      .next<PerChannel>(&RemapOptions::fill, PerChannel());
  Members<Lens>()
      .next<Matrix3x3>(&Lens::camera, Matrix3x3())
      .next_empty<std::vector<double>>(&Lens::distortion)
      .next<LensModel>(&Lens::model, LensModel::kPinhole)
      .next_empty<std::optional<Matrix3x3>>(&Lens::new_camera)
      .next_empty<std::optional<Matrix3x3>>(&Lens::rotation);
  Members<Maps>().next<Tensor>(&Maps::x).next<Tensor>(&Maps::y);
}

TEST(ReleasedStructs, Preprocess) {
  Members<Rect>()
      .next<int64_t>(&Rect::top, 0)
      .next<int64_t>(&Rect::left, 0)
      .next<int64_t>(&Rect::height, 0)
      .next<int64_t>(&Rect::width, 0);
  Members<PreprocessOptions>()
      .next<PixelFormat>(&PreprocessOptions::source, PixelFormat::kRgb)
      .next<ColorOptions>(&PreprocessOptions::color)
      .next_empty<std::optional<Maps>>(&PreprocessOptions::maps)
      .next<Fit>(&PreprocessOptions::fit, Fit::kStretch)
      .next<double>(&PreprocessOptions::crop_fraction, 1)
      .next<Interpolation>(&PreprocessOptions::interpolation, Interpolation::kLinear)
      .next<bool>(&PreprocessOptions::antialias, true)
      .next<PixelFormat>(&PreprocessOptions::target, PixelFormat::kRgb)
      .next<PerChannel>(&PreprocessOptions::fill, 0)
      .next<PerChannel>(&PreprocessOptions::scale, 1)
      .next<PerChannel>(&PreprocessOptions::mean, 0)
      .next<PerChannel>(&PreprocessOptions::std, 1)
      .next<Layout>(&PreprocessOptions::layout, Layout::kNCHW)
      .next<DType>(&PreprocessOptions::dtype, DType::kFloat32)
      .next<Quantization>(&PreprocessOptions::quantization, Quantization());
  Members<FrameTransform>()
      .next<double>(&FrameTransform::scale_x)
      .next<double>(&FrameTransform::scale_y)
      .next<double>(&FrameTransform::offset_x)
      .next<double>(&FrameTransform::offset_y);
}

TEST(ReleasedStructs, Pyramid) {
  Members<PyramidOptions>()
      .next<Border>(&PyramidOptions::border, Border::kReflect101)
      .next<PerChannel>(&PyramidOptions::fill, PerChannel());
}

TEST(ReleasedStructs, Resize) {
  Members<ResizeOptions>()
      .next<Interpolation>(&ResizeOptions::interpolation, Interpolation::kLinear)
      .next<bool>(&ResizeOptions::antialias, false);
}

TEST(ReleasedStructs, Statistics) {
  Members<HistogramOptions>()
      .next<int64_t>(&HistogramOptions::bins, 256)
      .next_empty<std::optional<std::pair<double, double>>>(&HistogramOptions::range);
  Members<IntegralOptions>()
      .next_empty<std::optional<DType>>(&IntegralOptions::dtype)
      .next<bool>(&IntegralOptions::squared, false);
  Members<MinMax>()
      .next<double>(&MinMax::min)
      .next<double>(&MinMax::max)
      .next<Dims>(&MinMax::min_at)
      .next<Dims>(&MinMax::max_at);
}

TEST(ReleasedStructs, Warp) {
  Members<WarpOptions>()
      .next<bool>(&WarpOptions::inverse, false)
      .next<Interpolation>(&WarpOptions::interpolation, Interpolation::kLinear)
      .next<Border>(&WarpOptions::border, Border::kConstant)
      .next<PerChannel>(&WarpOptions::fill, PerChannel());
}

}  // namespace
}  // namespace swath::released
