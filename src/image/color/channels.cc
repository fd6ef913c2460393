#include "cpu/parallel.h"
#include "image/image.h"
#include "kernels/color/color.h"
#include "ops/movement/copy.h"
#include "swath/color.h"

namespace swath {
namespace {

using kernels::ChannelsFamily;

// Far more than any sensor has. It bounds the list of planes that an empty image could ask for.
constexpr int64_t kMaxSplitChannels = 1 << 16;

std::byte* row_of(const TensorView& view, int64_t y) {
  return static_cast<std::byte*>(const_cast<void*>(view.data())) +
         y * view.strides()[0] * size_of(view.dtype());
}

// Calls `move(kernel, packed row, plane rows)` for each row, if there is a kernel for these views.
template <class Runs, class View, class Move>
bool move_rows(const Context& context, const TensorView& packed, std::span<const View> planes,
               const Move& move) {
  const ChannelsFamily::Problem problem{size_of(packed.dtype()), std::ssize(planes)};
  if (problem.element_bytes > 4 || problem.channels < 2 ||
      problem.channels > kernels::kMaxPackedChannels || !image::has_dense_rows(packed) ||
      !std::all_of(planes.begin(), planes.end(), image::has_dense_rows)) {
    return false;
  }
  const auto kernel = kernels::select<ChannelsFamily>(context, problem).function();
  const int64_t row_bytes = packed.shape()[1] * problem.channels * problem.element_bytes;
  parallel_ranges(context, packed.shape()[0], 0.15 * static_cast<double>(row_bytes),
                  [&](Interval rows) {
                    for (int64_t y = rows.begin; y < rows.end; ++y) {
                      Runs runs{};
                      for (size_t c = 0; c < planes.size(); ++c) runs[c] = row_of(planes[c], y);
                      move(kernel, row_of(packed, y), runs);
                    }
                  });
  return true;
}

TensorInfo check_merge(std::span<const TensorView> planes) {
  require(!planes.empty(), "merge_channels: planes is empty; it must have at least one");
  const TensorInfo& first = planes[0].info();
  for (const TensorView& plane : planes) {
    require(plane.rank() == 2, "merge_channels: a plane is ", plane.info(), "; it must be HW");
    require(plane.info() == first, "merge_channels: a plane is ", plane.info(),
            "; it must be like the first, ", first);
  }
  return {first.dtype, with_axis(first.shape, 2, std::ssize(planes))};
}

}  // namespace

void split_channels(const Context& context, const TensorView& image,
                    std::span<const MutableView> planes) {
  const image::ImageShape shape = image::check_image("split_channels", image.info());
  require(std::ssize(planes) == shape.channels, "split_channels: there are ", planes.size(),
          " planes; the image has ", shape.channels, " channels");
  for (const MutableView& plane : planes) {
    require_output("split_channels", plane, {image.dtype(), {shape.height, shape.width}});
    require_apart("split_channels", image, plane);
  }
  if (image.elements() == 0) return;
  const auto split = [&](const auto& kernel, const std::byte* packed, const auto& runs) {
    kernel.split(packed, runs, shape.width);
  };
  if (move_rows<kernels::MutablePlaneRuns>(context, image, planes, split)) return;
  for (int64_t c = 0; c < shape.channels; ++c) {
    ops::copy(context, selected(image::as_hwc(image), 2, c), planes[c]);
  }
}

std::vector<Tensor> split_channels(const Context& context, const TensorView& image) {
  const image::ImageShape shape = image::check_image("split_channels", image.info());
  require(shape.channels <= kMaxSplitChannels, "split_channels: image is ", image.info(),
          "; it may have at most ", kMaxSplitChannels, " channels");
  std::vector<Tensor> planes;
  for (int64_t c = 0; c < shape.channels; ++c) {
    planes.emplace_back(TensorInfo{image.dtype(), {shape.height, shape.width}});
  }
  split_channels(context, image, std::vector<MutableView>(planes.begin(), planes.end()));
  return planes;
}

void merge_channels(const Context& context, std::span<const TensorView> planes,
                    const MutableView& image) {
  require_output("merge_channels", image, check_merge(planes));
  for (const TensorView& plane : planes) require_apart("merge_channels", plane, image);
  if (image.elements() == 0) return;
  const auto merge = [&](const auto& kernel, std::byte* packed, const auto& runs) {
    kernel.merge(runs, packed, image.shape()[1]);
  };
  if (move_rows<kernels::PlaneRuns>(context, image, planes, merge)) return;
  for (int64_t c = 0; c < std::ssize(planes); ++c) {
    ops::copy(context, planes[c], selected(image, 2, c));
  }
}

Tensor merge_channels(const Context& context, std::span<const TensorView> planes) {
  Tensor image(check_merge(planes));
  merge_channels(context, planes, image);
  return image;
}

}  // namespace swath
