#include "ops/driver/tiling.h"

#include <cstring>

#include "base/dtypes.h"
#include "cpu/parallel.h"
#include "ops/driver/prologue.h"
#include "ops/gemm/split.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

Interval outputs_of_part(int64_t outputs, int64_t step, int64_t parts, int64_t index) {
  if (parts == 1) return {0, outputs};
  const Interval steps = spread_part(ceil_div(outputs, step), parts, index);
  return {steps.begin * step, std::min(outputs, steps.end * step)};
}

WindowAxis largest_part(WindowAxis axis, int64_t step, int64_t parts, bool padded = false) {
  axis.output = std::min(axis.output, ceil_div(ceil_div(axis.output, step), parts) * step);
  const int64_t reach = axis.reach({0, axis.output}).size();
  axis.input = padded ? reach : std::min(axis.input, reach);
  return axis;
}

MutableView view_of(const OutputPixels& pixels, DType dtype, const Shape& shape) {
  const auto& [depth, row, column] = pixels.strides;
  return {pixels.data, {dtype, shape}, {1, depth, row, column}};
}

template <class Byte, class View>
Pixels<Byte> pixels_of(const View& view, int64_t image, int64_t channel,
                       const std::array<int64_t, 3>& first) {
  const Strides& strides = view.strides();
  const int64_t size = size_of(view.dtype());
  const int64_t offset = image * strides[0] + channel * strides[1] + first[0] * strides[2] +
                         first[1] * strides[3] + first[2] * strides[4];
  return {
      static_cast<Byte*>(view.data()) + offset * size, {strides[2], strides[3], strides[4]}, size};
}

// A box of one image, as C, D, H, W.
template <class View>
View box_of(const View& view, int64_t image, const std::array<int64_t, 4>& first,
            const Shape& shape) {
  const Strides strides = without_axis(view.strides(), 0);
  int64_t offset = image * view.strides()[0];
  for (int axis = 0; axis < 4; ++axis) offset += first[axis] * strides[axis];
  return reframed(view, shape, strides, offset);
}

}  // namespace

struct Tiling::Place {
  int64_t image;
  Interval units, inputs, outputs;
  std::array<int64_t, 3> first_input, first_output;
  Window window;
};

Tiling::Tiling(const Context& context, const Method& method, const ConvProblem& problem,
               const Blocking& blocking)
    : method_(&method), needs_(method.needs()), problem_(problem), blocking_(blocking) {
  cut(context);
  const auto& [depth, height, width] = problem.window;
  const Window largest{
      largest_part(depth, 1, depth.output), largest_part(height, blocking_.row_step, row_parts_),
      largest_part(width, blocking_.column_step, column_parts_, needs_.padded_rows)};
  int64_t most_inputs = 0;
  int64_t most_outputs = 0;
  double inputs_copied = 0;
  for (int64_t part = 0; part < unit_parts_; ++part) {
    const Interval units = spread_part(method.units(), unit_parts_, part);
    most_inputs = std::max(most_inputs, method.input_channels(units).size());
    most_outputs = std::max(most_outputs, method.output_channels(units).size());
    inputs_copied += real(method.input_channels(units).size());
  }
  const int64_t tile_pixels = product({largest[0].input, largest[1].input, largest[2].input});
  inputs_copied *= real(tile_pixels) * real(depth.output * row_parts_ * column_parts_);
  const double inputs = real(method.input_channels({0, method.units()}).size()) *
                        real(depth.input * height.input * width.input);
  const bool needs_tiles = needs_.padded_rows || problem.has_prologue;
  copies_whole_x_ = problem.stages_x && !needs_tiles && inputs_copied > 1.9 * inputs;
  copies_x_by_tile_ = needs_tiles || (problem.stages_x && !copies_whole_x_);

  ScratchLayout layout;
  if (copies_x_by_tile_) {
    staged_x_ = layout.add<std::byte>(product({tile_pixels, most_inputs, size_of(needs_.x)}));
  }
  if (problem_.stages_y) {
    staged_y_ = layout.add<std::byte>(
        product({largest[1].output, largest[2].output, most_outputs, size_of(needs_.y)}));
  }
  method_scratch_ =
      layout.add<std::byte>(method.scratch_bytes(largest, ceil_div(method.units(), unit_parts_)));
  scratch_bytes_ = layout.bytes();
}

void Tiling::cut(const Context& context) {
  const auto& [depth, height, width] = problem_.window;
  const int64_t row_steps = ceil_div(height.output, blocking_.row_step);
  const int64_t column_steps = ceil_div(width.output, blocking_.column_step);
  const int64_t step_pixels = blocking_.row_step * blocking_.column_step;
  const int64_t least_row_steps = std::min(row_steps, blocking_.least_rows / blocking_.row_step);
  const int64_t widest =
      std::max<int64_t>(1, blocking_.most_pixels / step_pixels / least_row_steps);
  column_parts_ = ceil_div(column_steps, widest);
  const int64_t tile_width =
      std::min(width.output, ceil_div(column_steps, column_parts_) * blocking_.column_step);
  const int64_t tallest = blocking_.most_pixels / (tile_width * blocking_.row_step);
  row_parts_ = ceil_div(row_steps, std::max<int64_t>(1, tallest));

  // Threads share the rows, unless there is only one.
  const bool by_rows = row_steps > 1;
  int64_t& shared_parts = by_rows ? row_parts_ : column_parts_;
  const int64_t other_parts = by_rows ? column_parts_ : 1;
  const int64_t least_unit_parts = ceil_div(method_->units(), blocking_.most_units);
  const double share = 1 / real(other_parts * least_unit_parts);
  const Split split = choose_split(
      context, {.count = problem_.batch * depth.output * other_parts * least_unit_parts,
                .row_steps = by_rows ? row_steps : column_steps,
                .column_steps = method_->units() / least_unit_parts,
                .least_row_parts = shared_parts,
                .cycles = blocking_.cycles * share,
                .cycles_per_row_part = blocking_.cycles_per_pixel_part,
                .cycles_per_column_part = blocking_.cycles_per_unit_part * share});
  shared_parts = split.row_parts;
  unit_parts_ = least_unit_parts * split.column_parts;
}

// Units vary slowest, so that a thread's stretch of tiles shares its weights.
Tiling::Place Tiling::place_of(int64_t index) const {
  const auto take = [&index](int64_t count) {
    if (count == 1) return int64_t{0};
    return std::exchange(index, index / count) % count;
  };
  const auto& [depth, height, width] = problem_.window;
  std::array<Interval, 3> outputs;
  outputs[2] =
      outputs_of_part(width.output, blocking_.column_step, column_parts_, take(column_parts_));
  outputs[1] = outputs_of_part(height.output, blocking_.row_step, row_parts_, take(row_parts_));
  outputs[0] = outputs_of_part(depth.output, 1, depth.output, take(depth.output));
  Place place;
  place.image = take(problem_.batch);
  place.units = spread_part(method_->units(), unit_parts_, index);
  place.inputs = method_->input_channels(place.units);
  place.outputs = method_->output_channels(place.units);
  for (int axis = 0; axis < 3; ++axis) {
    const CroppedAxis cropped = crop(problem_.window[axis], outputs[axis]);
    place.window[axis] = cropped.axis;
    place.first_input[axis] = cropped.first_input;
    place.first_output[axis] = outputs[axis].begin;
  }
  return place;
}

void Tiling::stage_input(const Context& context, const ConvOperands& operands, const Place& place,
                         ConvTile& tile, std::byte* to) const {
  auto& [depth, height, width] = tile.window;
  const int64_t channels = place.inputs.size(), columns = width.input;
  const Shape shape{channels, depth.input, height.input, width.input};
  const int64_t size = size_of(needs_.x), pixel_bytes = channels * size;
  int64_t left = 0;
  if (needs_.padded_rows) {
    const int64_t padded = width.reach({0, width.output}).size();
    left = std::clamp<int64_t>(std::exchange(width.pad_before, 0), 0, padded - width.input);
    const int64_t right = left + std::exchange(width.input, padded);
    for (int64_t row = 0; row < depth.input * height.input; ++row) {
      std::byte* line = to + row * padded * pixel_bytes;
      std::memset(line, 0, left * pixel_bytes);
      std::memset(line + right * pixel_bytes, 0, (padded - right) * pixel_bytes);
    }
  }
  tile.x = {to, {height.input * width.input * channels, width.input * channels, channels}, size};
  const auto& [d, h, w] = place.first_input;
  const OutputPixels staged{to + left * pixel_bytes, tile.x.strides, size};
  InputPixels from{staged.data, staged.strides, size};
  if (operands.prologue != nullptr && !problem_.stages_x) {
    from =
        pixels_of<const std::byte>(operands.x, place.image, place.inputs.begin, place.first_input);
  } else {
    copy_here(context, box_of(operands.x, place.image, {place.inputs.begin, d, h, w}, shape),
              view_of(staged, needs_.x, shape));
  }
  for (int64_t i = 0; operands.prologue != nullptr && i < depth.input * height.input; ++i) {
    const int64_t plane = i / height.input, row = i % height.input;
    operands.prologue->apply(place.image, place.inputs.begin, channels, columns,
                             reinterpret_cast<const float*>(from.at(plane, row, 0)),
                             from.strides[2], reinterpret_cast<float*>(staged.at(plane, row, 0)));
  }
}

void Tiling::run_tile(const Context& context, const ConvOperands& operands, const Place& place,
                      std::byte* scratch) const {
  ConvTile tile{place.window, place.image, place.units, operands.quantized};
  if (copies_x_by_tile_) {
    stage_input(context, operands, place, tile, staged_x_.in(scratch));
  } else {
    tile.x =
        pixels_of<const std::byte>(operands.x, place.image, place.inputs.begin, place.first_input);
  }

  const int64_t channels = place.outputs.size();
  const int64_t width = place.window[2].output;
  const auto shape = [&] { return Shape{channels, 1, place.window[1].output, width}; };
  const auto output_box = [&](const auto& view) {
    const auto& [d, h, w] = place.first_output;
    return box_of(view, place.image, {place.outputs.begin, d, h, w}, shape());
  };
  tile.y =
      problem_.stages_y
          ? OutputPixels{staged_y_.in(scratch), {0, width * channels, channels}, size_of(needs_.y)}
          : pixels_of<std::byte>(operands.y, place.image, place.outputs.begin, place.first_output);
  if (const auto& addend = operands.addend) {
    const DType dtype = is_float(addend->dtype()) ? needs_.y : addend->dtype();
    if (has_pixels_of(dtype, *addend)) {
      tile.addend =
          pixels_of<const std::byte>(*addend, place.image, place.outputs.begin, place.first_output);
    } else {
      copy_here(context, output_box(*addend), view_of(tile.y, dtype, shape()));
      tile.addend = {tile.y.data, tile.y.strides, tile.y.size};
    }
  }
  method_->compute(tile, method_scratch_.in(scratch));
  if (problem_.stages_y)
    copy_here(context, view_of(tile.y, needs_.y, shape()), output_box(operands.y));
}

void Tiling::run(const Context& context, const ConvOperands& operands) const {
  const auto run_tiles = [&](const ConvOperands& ready) {
    const int64_t count =
        problem_.batch * problem_.window[0].output * row_parts_ * column_parts_ * unit_parts_;
    // Tiles can be tiny, as in a large batch of small images, so a task may take several.
    const double cycles = blocking_.cycles / real(row_parts_ * column_parts_ * unit_parts_);
    const int64_t tasks = std::clamp<int64_t>(
        static_cast<int64_t>(std::min(cycles / kCyclesPerTask, 1.0) * real(count)), 1, count);
    parallel_for(context, tasks, {scratch_bytes_, Denormals::kFlush},
                 [&](int64_t task, std::byte* scratch) {
                   const kernels::HookScope hooks(needs_.hooks);
                   const Interval tiles =
                       tasks == count ? Interval{task, task + 1} : even_part(count, tasks, task);
                   for (int64_t index = tiles.begin; index < tiles.end; ++index) {
                     run_tile(context, ready, place_of(index), scratch);
                   }
                 });
  };
  if (!copies_whole_x_) return run_tiles(operands);
  const DenseInput x(context, operands.x, needs_.x, channels_last_order(5));
  run_tiles({x.view(), operands.addend, operands.y, operands.quantized});
}

}  // namespace swath::ops
