#include "swath/optical_flow.h"

#include "cpu/parallel.h"
#include "image/dense_rows.h"
#include "image/features/lists.h"
#include "image/features/point_tracker.h"
#include "ops/movement/copy.h"
#include "swath/pyramid.h"

namespace swath {
namespace {

constexpr const char* kOp = "optical_flow";
constexpr int64_t kMaxFlowLevels = 32;
constexpr int64_t kMaxFlowIterations = 100;

TensorInfo check_flow(const TensorInfo& before, const TensorInfo& after, const TensorInfo& points) {
  const Size size = image::check_grey(kOp, before, {DType::kUInt8}, "before");
  require(image::check_grey(kOp, after, {DType::kUInt8}, "after") == size, kOp, ": before is ",
          before, " and after is ", after, "; they must have one size");
  // An empty list in Python has no second axis.
  require((points.shape.rank() == 2 && points.shape[1] == 2) || points.shape == Shape{0}, kOp,
          ": points is ", points, "; it must be [n, 2]");
  require_addressable(points.shape);
  return {DType::kFloat32, {points.shape[0], 2}};
}

Size halved(Size size) { return {ceil_div(size.height, 2), ceil_div(size.width, 2)}; }

}  // namespace

struct OpticalFlow::State {
  // The sizes of the levels that are larger than the window, and at least the first.
  std::span<image::FlowLevel> plan_levels(Size size, image::FlowLevel* levels) const {
    size_t count = 0;
    do {
      levels[count++].size = size;
      size = halved(size);
    } while (std::cmp_less(count, options.levels) &&
             std::min(size.height, size.width) > options.window);
    return {levels, count};
  }

  // Returns the end of the memory that it filled.
  uint8_t* build_pyramid(const image::InputRows& frame, std::span<image::FlowLevel> levels,
                         kernels::PixelRows image::FlowLevel::*side, uint8_t* memory) const {
    levels[0].*side = {reinterpret_cast<const uint8_t*>(frame.row(0)), frame.row_stride()};
    TensorView larger = frame.view();
    for (image::FlowLevel& level : levels.subspan(1)) {
      const MutableView smaller(memory, {level.size.height, level.size.width, 1});
      halve.run(larger, smaller);
      level.*side = {memory, level.size.width};
      memory += smaller.elements();
      larger = smaller;
    }
    return memory;
  }

  Context context;
  OpticalFlowOptions options;
  PyramidDown halve;
  kernels::FlowFamily::Function kernel;
};

OpticalFlow::OpticalFlow(Context context, const OpticalFlowOptions& options) {
  require(options.window >= 3 && options.window <= kernels::kMaxFlowWindow, kOp, ": window is ",
          options.window, "; it must be from 3 to ", kernels::kMaxFlowWindow);
  require(options.levels >= 1 && options.levels <= kMaxFlowLevels, kOp, ": levels is ",
          options.levels, "; it must be from 1 to ", kMaxFlowLevels);
  require(options.iterations >= 1 && options.iterations <= kMaxFlowIterations, kOp,
          ": iterations is ", options.iterations, "; it must be from 1 to ", kMaxFlowIterations);
  require(options.epsilon >= 0, kOp, ": epsilon is ", options.epsilon, "; it must be 0 or more");
  require(options.min_eigenvalue >= 0, kOp, ": min_eigenvalue is ", options.min_eigenvalue,
          "; it must be 0 or more");
  state_.reset(new State{context, options, PyramidDown(context),
                         kernels::select<kernels::FlowFamily>(context, {}).function()});
}

Result<TensorInfo> OpticalFlow::validate(const TensorInfo& before, const TensorInfo& after,
                                         const TensorInfo& points) const {
  return attempt([&] { return check_flow(before, after, points); });
}

void OpticalFlow::run(const TensorView& before, const TensorView& after, const TensorView& points,
                      const MutableView& moved, const MutableView& found) const {
  const Context& context = state_->context;
  const OpticalFlowOptions& options = state_->options;
  require_output(kOp, moved, check_flow(before.info(), after.info(), points.info()));
  image::require_lists(kOp, {moved, found}, {DType::kFloat32, {2}}, {DType::kBool, {}});
  for (const TensorView* frame : {&before, &after}) {
    require_apart(kOp, *frame, moved);
    require_apart(kOp, *frame, found);
  }
  const int64_t count = moved.shape()[0];
  if (count == 0) return;
  const ops::ScratchTensor starts(moved.info());
  ops::copy(context, points, starts);
  ops::copy(context, starts, moved);
  for (int64_t i = 0; i < count; ++i) image::write_row(found, i, {false});
  if (before.elements() == 0) return;

  const image::InputRows earlier(context, before), later(context, after);
  image::FlowLevel room[kMaxFlowLevels];
  const auto levels = state_->plan_levels({earlier.height(), earlier.width()}, room);
  int64_t pixels = 0;
  for (const image::FlowLevel& level : levels.subspan(1)) {
    pixels += level.size.height * level.size.width;
  }
  const Scratch pyramids(2 * pixels);
  uint8_t* rest =
      state_->build_pyramid(earlier, levels, &image::FlowLevel::before, pyramids.data<uint8_t>());
  state_->build_pyramid(later, levels, &image::FlowLevel::after, rest);

  const auto cycles = static_cast<double>(std::ssize(levels) * (500 + 50 * options.window));
  parallel_ranges(
      context, count, cycles, {image::PointTracker::scratch_bytes(options)},
      [&](Interval range, std::byte* scratch) {
        image::PointTracker tracker(options, state_->kernel, levels, scratch);
        for (int64_t i = range.begin; i < range.end; ++i) {
          const float* start = starts.data<float>() + 2 * i;
          const std::optional<image::Place> end = tracker.track({start[0], start[1]});
          if (!end) continue;
          image::write_row(moved, i, {static_cast<float>(end->y), static_cast<float>(end->x)});
          image::write_row(found, i, {true});
        }
      });
}

Flow optical_flow(const Context& context, const TensorView& before, const TensorView& after,
                  const TensorView& points, const OpticalFlowOptions& options) {
  const OpticalFlow op(context, options);
  const TensorInfo moved = op.validate(before.info(), after.info(), points.info()).value();
  Flow flow{Tensor(moved), Tensor({DType::kBool, {moved.shape[0]}})};
  op.run(before, after, points, flow.points, flow.found);
  return flow;
}

}  // namespace swath
