#include "swath/preprocess.h"

#include <cmath>
#include <numeric>

#include "base/shape_cache.h"
#include "cpu/parallel.h"
#include "image/color/color_converter.h"
#include "image/geometry/maps.h"
#include "image/image.h"
#include "image/preprocess/frame_boxes.h"
#include "image/preprocess/lens_corrector.h"
#include "image/preprocess/tensor_writer.h"
#include "image/resize/resizer.h"

namespace swath {
namespace {

using image::Resizer;

constexpr std::string_view kOp = "preprocess";
constexpr double kMinCropFraction = 0.01;
constexpr double kCyclesPerConvertedPixel = 0.5;
constexpr double kCyclesPerCorrectedPixel = 6;

// Along one axis, the source becomes `resized` long, and its pixel 0 lands at `start` of the
// output.
struct Placement {
  int64_t resized, start, output;

  Interval covered() const {
    return {std::max<int64_t>(start, 0), std::min(start + resized, output)};
  }
  Interval kept() const { return {covered().begin - start, covered().end - start}; }
};

// Rounds as torchvision and timm do for a crop, and as Ultralytics does for a letterbox, so that a
// model sees the pixels that it was trained on.
std::array<Placement, 2> place(Size source, Size output, const PreprocessOptions& options) {
  const FloatMode mode(Denormals::kKeep);
  Size resized = output;
  if (options.fit == Fit::kCrop) {
    const auto enlarged = [&](int64_t side) {
      return static_cast<int64_t>(static_cast<double>(side) / options.crop_fraction);
    };
    const Size least{enlarged(output.height), enlarged(output.width)};
    resized = {std::max(least.height, least.width * source.height / source.width),
               std::max(least.width, least.height * source.width / source.height)};
  } else if (options.fit == Fit::kLetterbox) {
    const auto scaled = [](int64_t side, int64_t to, int64_t from) {
      const double exact = static_cast<double>(side * to) / static_cast<double>(from);
      return std::max<int64_t>(std::llrint(exact), 1);
    };
    resized = {std::min(output.height, scaled(source.height, output.width, source.width)),
               std::min(output.width, scaled(source.width, output.height, source.height))};
  }
  image::require_resizable(kOp, "the frame, resized to cover the output,", resized);
  const auto centred = [](int64_t side, int64_t to) -> Placement {
    return {side, side > to ? -std::llrint(static_cast<double>(side - to) / 2) : (to - side) / 2,
            to};
  };
  return {centred(resized.height, output.height), centred(resized.width, output.width)};
}

// With its own copy of the maps.
PreprocessOptions checked(Size size, PreprocessOptions options) {
  image::require_resizable(kOp, "size", size);
  image::require_color_options(kOp, options.source, options.color);
  require(!image::is_color_space(options.source), kOp, ": source is ", options.source,
          "; convert it to rgb first");
  image::require_resize_options(kOp, {options.interpolation});
  image::require_option(kOp, options.fit, {Fit::kStretch, Fit::kCrop, Fit::kLetterbox});
  require(options.crop_fraction >= kMinCropFraction && options.crop_fraction <= 1, kOp,
          ": crop_fraction is ", options.crop_fraction, "; it must be from ", kMinCropFraction,
          " to 1");
  require(options.crop_fraction == 1 || options.fit == Fit::kCrop, kOp, ": fit is '", options.fit,
          "'; crop_fraction needs 'crop'");
  if (options.maps) {
    const image::MapViews maps = image::check_maps(options.maps->x, options.maps->y);
    options.maps = Maps{image::copy_map(maps.x), image::copy_map(maps.y)};
  }
  return options;
}

std::vector<int32_t> all_below(int64_t length) {
  std::vector<int32_t> indices(length);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace

// Packed frames are resized in their own format, and only the result is converted. YUV rows are
// converted to RGB, and any row is corrected for the lens, as the resizer asks for it.
class Preprocess::State {
 public:
  State(Context context, Size size, const PreprocessOptions& options)
      : context_(std::move(context)),
        size_(size),
        options_(checked(size, options)),
        writer_(context_, size, options),
        resized_as_(image::is_yuv(options.source) ? options.target : options.source),
        before_(context_, options.source, resized_as_, DType::kUInt8, options.color),
        after_(context_, resized_as_, options.target, DType::kUInt8, options.color) {
    image::require_fill(kOp, options.fill, writer_.channels());
    if (options.fit != Fit::kLetterbox) return;
    padding_.resize(writer_.row_bytes());
    for (int64_t x = 0; x < size.width; ++x) {
      image::write_fill(options.fill, DType::kUInt8, writer_.channels(),
                        &padding_[x * writer_.channels()]);
    }
  }

  const Context& context() const { return context_; }
  Size size() const { return size_; }
  const PreprocessOptions& options() const { return options_; }

  // The part of the frame to take.
  Rect check_crop(Size frame, const std::optional<Rect>& crop) const {
    image::require_resizable(kOp, "the frame", frame);
    const Rect part = crop.value_or(Rect{0, 0, frame.height, frame.width});
    require(frame.height > 0 && frame.width > 0, kOp, ": the frame is ", frame.height, " x ",
            frame.width, "; it has no pixels");
    if (options_.maps) {
      require(options_.maps->x.shape() == Shape{frame.height, frame.width}, kOp, ": the frame is ",
              frame.height, " x ", frame.width, ", but the maps are ", options_.maps->x.shape(),
              "; they must have the frame's size");
    }
    require(part.top >= 0 && part.left >= 0 && part.height > 0 && part.width > 0 &&
                part.height <= frame.height - part.top && part.width <= frame.width - part.left,
            kOp, ": crop is (top ", part.top, ", left ", part.left, ", height ", part.height,
            ", width ", part.width, "); it must have pixels and lie within the frame of ",
            frame.height, " x ", frame.width);
    place({part.height, part.width}, size_, options_);
    return part;
  }

  Size check_frame(const FrameInfo& frame) const {
    require_dtype(kOp, "frame", frame.planes[0].dtype, {image::sample_type(options_.source)});
    return image::check_frame(kOp, options_.source, frame);
  }

  TensorInfo check(const FrameInfo& frame, const std::optional<Rect>& crop) const {
    check_crop(check_frame(frame), crop);
    return writer_.info();
  }

  TensorInfo check_batch(const FrameInfo& frame, const TensorInfo& boxes) const {
    TensorInfo batch = check(frame, Rect{0, 0, 1, 1});
    batch.shape[0] = image::FrameBoxes::check(boxes);
    require_addressable(batch.shape);
    return batch;
  }

  void run(const Frame& frame, const MutableView& output, const std::optional<Rect>& crop) const {
    const Size frame_size = check_frame(frame.info());
    const Rect part = check_crop(frame_size, crop);
    require_output(kOp, output, writer_.info());
    for (int i = 0; i < frame.count; ++i) require_apart(kOp, frame.planes[i], output);
    if (output.elements() == 0) return;

    const auto plan = prepared(part, frame_size);
    const ops::DenseOutput tensor(context_, output);
    const auto for_each_band = [&](FunctionRef<void(Interval, std::byte*)> task) {
      parallel_ranges(context_, size_.height, plan->cycles_per_row, {plan->layout.bytes()}, task);
    };
    const Interval used = plan->source_columns;
    const Interval columns{part.left + used.begin, part.left + used.end};
    const int64_t skipped_bytes = used.begin * image::channels_of(resized_as_);
    if (plan->lens) {
      const image::FrameRows planes(context_, options_.source, frame, frame_size);
      for_each_band([&](Interval band, std::byte* scratch) {
        image::LensCorrector::Rows rows(*plan->lens, planes);
        const auto corrected = [&](int64_t y, std::byte* buffer) -> const std::byte* {
          rows.write(part.top + y, columns, buffer + skipped_bytes);
          return buffer;
        };
        write_band(*plan, corrected, band, scratch, tensor.view());
      });
    } else if (image::is_yuv(options_.source)) {
      const image::FrameRows rows(context_, options_.source, frame, frame_size);
      const auto converted = [&](int64_t y, std::byte* buffer) -> const std::byte* {
        before_.convert(rows[part.top + y], columns, buffer + skipped_bytes);
        return buffer;
      };
      for_each_band([&](Interval band, std::byte* scratch) {
        write_band(*plan, converted, band, scratch, tensor.view());
      });
    } else {
      const TensorView whole = image::as_hwc(frame.planes[0]);
      const Resizer::ImageRows rows(
          context_, plan->resizer,
          sliced(sliced(whole, 0, part.top, part.height), 1, part.left, part.width));
      for_each_band([&](Interval band, std::byte* scratch) {
        write_band(*plan, rows, band, scratch, tensor.view());
      });
    }
    tensor.finish();
  }

  std::string explain(const FrameInfo& frame) const {
    const Size frame_size = check_frame(frame);
    const Rect part = check_crop(frame_size, {});
    if (writer_.info().elements() == 0) return "none: the output is empty\n";
    return prepared(part, frame_size)->resizer.explain(context_) +
           kernels::explain<kernels::ScaleLevelsFamily>(context_, options_.dtype);
  }

 private:
  struct Plan {
    Interval rows, columns;  // of the output, without a letterbox's padding
    Interval source_columns;
    Resizer resizer;
    std::shared_ptr<const image::LensCorrector> lens;
    double cycles_per_row = 0;
    ScratchLayout layout{};
    ScratchLayout::Slot<std::byte> resizing{}, resized{}, padded{}, spare{};
  };

  // For a whole frame, `taps` are renumbered so that only the pixels that they read are corrected.
  // Crops come and go, so they all share the correction of every pixel.
  std::shared_ptr<const image::LensCorrector> lens_for(image::ImageTaps& taps, Size source,
                                                       Size frame) const {
    if (!options_.maps) return nullptr;
    if (source == frame) {
      return std::make_shared<image::LensCorrector>(context_, options_, taps.down.compact(),
                                                    taps.across.compact());
    }
    return lens_for_crops_.get(frame, [&] {
      return std::make_shared<image::LensCorrector>(context_, options_, all_below(frame.height),
                                                    all_below(frame.width));
    });
  }

  // Of making the source rows that one output row needs.
  double source_cycles(const image::ImageTaps& taps) const {
    const double per_pixel = options_.maps                    ? kCyclesPerCorrectedPixel
                             : image::is_yuv(options_.source) ? kCyclesPerConvertedPixel
                                                              : 0;
    const int64_t rows =
        std::min<int64_t>(taps.down.extent().size(), std::ssize(taps.down.weights()));
    return per_pixel * static_cast<double>(rows * taps.across.extent().size()) /
           static_cast<double>(size_.height);
  }

  std::shared_ptr<const Plan> prepared(const Rect& part, Size frame) const {
    const Size source{part.height, part.width};
    return plans_.get(source, [&] {
      const auto [down, across] = place(source, size_, options_);
      image::ImageTaps taps =
          image::image_taps(source, {down.resized, across.resized}, down.kept(), across.kept(),
                            {options_.interpolation, options_.antialias});
      const auto lens = lens_for(taps, source, frame);
      const double cycles = source_cycles(taps) + static_cast<double>(size_.width);
      const int64_t channels = image::channels_of(resized_as_);
      auto plan = std::make_shared<Plan>(
          Plan{down.covered(), across.covered(), taps.across.extent(),
               Resizer(context_, DType::kUInt8, channels, std::move(taps)), lens});
      plan->cycles_per_row = cycles + plan->resizer.cycles_per_row();
      plan->resizing = plan->layout.add<std::byte>(plan->resizer.scratch_bytes());
      plan->resized = plan->layout.add<std::byte>(size_.width * channels);
      plan->padded = plan->layout.add<std::byte>(writer_.row_bytes());
      plan->spare = plan->layout.add<std::byte>(writer_.row_bytes());
      return plan;
    });
  }

  void write_band(const Plan& plan, Resizer::RowSource source, Interval band, std::byte* scratch,
                  const MutableView& tensor) const {
    Resizer::Pass pass(plan.resizer, plan.resizing.in(scratch), source);
    std::byte* const resized = plan.resized.in(scratch);
    std::byte* const padded = plan.padded.in(scratch);
    std::byte* const picture = padded + plan.columns.begin * writer_.channels();
    std::copy(padding_.begin(), padding_.end(), padded);
    for (int64_t y = band.begin; y < band.end; ++y) {
      const bool in_picture = y >= plan.rows.begin && y < plan.rows.end;
      if (in_picture && resized_as_ == options_.target) {
        pass.write_row(y - plan.rows.begin, picture);
      } else if (in_picture) {
        pass.write_row(y - plan.rows.begin, resized);
        after_.convert({resized}, {0, plan.columns.size()}, picture);
      }
      writer_.write_row(in_picture ? padded : padding_.data(), plan.spare.in(scratch), y,
                        static_cast<std::byte*>(tensor.data()));
    }
  }

  Context context_;
  Size size_;
  PreprocessOptions options_;
  image::TensorWriter writer_;
  PixelFormat resized_as_;
  image::ColorConverter before_, after_;
  std::vector<std::byte> padding_;  // a row of a letterbox's fill
  ShapeCache<Size, Plan> plans_;
  ShapeCache<Size, image::LensCorrector, 1> lens_for_crops_;
};

Preprocess::Preprocess(Context context, Size size, const PreprocessOptions& options)
    : state_(std::make_shared<State>(std::move(context), size, options)) {}

Result<TensorInfo> Preprocess::validate(const FrameInfo& frame,
                                        const std::optional<Rect>& crop) const {
  return attempt([&] { return state_->check(frame, crop); });
}

void Preprocess::run(const Frame& frame, const MutableView& output,
                     const std::optional<Rect>& crop) const {
  state_->run(frame, output, crop);
}

std::string Preprocess::explain(const FrameInfo& frame) const { return state_->explain(frame); }

Result<TensorInfo> Preprocess::validate_boxes(const FrameInfo& frame,
                                              const TensorInfo& boxes) const {
  return attempt([&] { return state_->check_batch(frame, boxes); });
}

void Preprocess::run_boxes(const Frame& frame, const TensorView& boxes,
                           const MutableView& output) const {
  require_output(kOp, output, state_->check_batch(frame.info(), boxes.info()));
  for (int i = 0; i < frame.count; ++i) require_apart(kOp, frame.planes[i], output);
  require_apart(kOp, boxes, output);
  const Size frame_size = state_->check_frame(frame.info());
  const image::FrameBoxes crops(state_->context(), boxes, frame_size);
  for (int64_t i = 0; i < crops.count(); ++i) state_->check_crop(frame_size, crops[i]);
  for (int64_t i = 0; i < crops.count(); ++i) state_->run(frame, sliced(output, 0, i, 1), crops[i]);
}

std::vector<FrameTransform> Preprocess::transform_boxes(Size frame_size,
                                                        const TensorView& boxes) const {
  state_->check_crop(frame_size, Rect{0, 0, 1, 1});
  const image::FrameBoxes crops(state_->context(), boxes, frame_size);
  std::vector<FrameTransform> transforms(crops.count());
  for (int64_t i = 0; i < crops.count(); ++i) transforms[i] = transform(frame_size, crops[i]);
  return transforms;
}

FrameTransform Preprocess::transform(Size frame_size, const std::optional<Rect>& crop) const {
  const Rect part = state_->check_crop(frame_size, crop);
  const auto [down, across] = place({part.height, part.width}, size(), options());
  const double scale_x = static_cast<double>(part.width) / static_cast<double>(across.resized);
  const double scale_y = static_cast<double>(part.height) / static_cast<double>(down.resized);
  return {scale_x, scale_y,
          static_cast<double>(part.left) - static_cast<double>(across.start) * scale_x,
          static_cast<double>(part.top) - static_cast<double>(down.start) * scale_y};
}

Size Preprocess::size() const { return state_->size(); }
const PreprocessOptions& Preprocess::options() const { return state_->options(); }

}  // namespace swath
