// Winograd's convolution: a block of small tiles is transformed, multiplied point by point, and
// transformed back, all within the L2 cache.
#include <vector>

#include "base/memory.h"
#include "cpu/parallel.h"
#include "kernels/winograd/winograd.h"
#include "ops/conv/filter.h"
#include "ops/driver/point_stride.h"
#include "ops/gemm/gemm.h"

namespace swath::ops {
namespace {

using kernels::WinogradFamily;

constexpr int kMostPoints = WinogradFamily::kMostPointsInARow * WinogradFamily::kMostPointsInARow;

WinogradFamily::Problem winograd_problem(const Window& window, WinogradVariant variant) {
  return {variant.tile, variant.on_the_fly,
          static_cast<int>(std::max(window[1].kernel, window[2].kernel)),
          window[1].kernel == window[2].kernel};
}

// How one axis is cut into tiles. With dilation, a tile's outputs and inputs are `spacing` apart,
// and that many tiles are interleaved in each `step`.
struct TileAxis {
  TileAxis(const WindowAxis& axis, int tile)
      : outputs(axis.kernel > 1 ? tile : 1),
        points(outputs + axis.kernel - 1),
        spacing(axis.kernel > 1 ? axis.dilation : 1) {}

  int64_t step() const { return outputs * spacing; }
  int64_t count(int64_t length) const {
    return length / step() * spacing + std::min(spacing, length % step());
  }
  int64_t next(int64_t first) const {
    return spacing == 1 || (first + 1) % spacing == 0 ? first + 1 + step() - spacing : first + 1;
  }
  // The outputs that exist, of a tile that starts `left` before the end.
  int64_t existing(int64_t left) const {
    return left >= step() ? outputs : ceil_div(left, spacing);
  }

  int64_t outputs, points, spacing;
};

struct TileGrid {
  // A tile's first output.
  struct Place {
    int64_t row = 0, column = 0;
  };

  TileGrid(const Window& window, int tile) : down(window[1], tile), across(window[2], tile) {}

  int64_t points() const { return down.points * across.points; }
  int64_t count(const Window& window) const {
    return down.count(window[1].output) * across.count(window[2].output);
  }
  Place next(Place place, const Window& window) const {
    const int64_t column = across.next(place.column);
    return column < window[2].output ? Place{place.row, column} : Place{down.next(place.row), 0};
  }
  // For one vector of one tile. Other sizes are scaled from those that the table has.
  double cycles_to_transform(const CoreCosts& costs) const {
    if (points() == 16) return costs.transform_floats[2];
    return costs.transform_floats[4] * real(points()) / 36 * (points() == 64 ? 1.25 : 1);
  }

  TileAxis down, across;
};

// For each panel, a matrix for each point, or what a product on the fly takes.
struct TransformedWeights : PackedForm {
  explicit TransformedWeights(int64_t bytes) : memory(allocate_aligned(bytes)) {}

  AlignedBytes memory;
};

class WinogradMethod final : public Method {
 public:
  WinogradMethod(const Filter& filter, DType operands, WinogradVariant variant)
      : filter_(filter),
        variant_(variant),
        grid_(filter.window, variant.tile),
        points_(grid_.points()),
        kernel_(kernels::select<WinogradFamily>(filter.context, problem()).function()),
        gemm_(filter.context, {}, operands),
        epilogue_(filter.context, filter.activation),
        panels_(variant.on_the_fly ? Panels(filter.outputs(), gemm_.lanes(), 1)
                                   : gemm_.panels(filter.outputs())),
        padded_inputs_(round_up(filter.inputs(), gemm_.lanes())),
        column_bytes_(gemm_.column_bytes(filter.inputs())),
        zeros_(filter.inputs() + 1),
        weights_(filter.weights->packed<TransformedWeights>(
            filter.context,
            filter.format("winograd", operands,
                          {variant.tile, variant.on_the_fly, gemm_.lanes(), panels_.count()}),
            [&](const Tensor& tensor) { return pack(filter.view.of(tensor)); })) {}

  MethodNeeds needs() const override { return {.hooks = gemm_.hooks()}; }
  int64_t units() const override { return panels_.count(); }
  Interval output_channels(Interval units) const override { return panels_.columns(units); }
  Interval input_channels(Interval) const override { return {0, filter_.inputs()}; }

  Blocking blocking(const Window& window, bool) const override {
    const CoreCosts costs = costs_of(filter_.context);
    const double input_vectors = real(grid_.count(window) * padded_inputs_ / gemm_.lanes());
    return {.row_step = grid_.down.step(),
            .column_step = grid_.across.step(),
            .most_pixels = tiles_per_block() * grid_.down.outputs * grid_.across.outputs,
            .least_rows = grid_.down.step(),
            .most_units = units(),
            .cycles = estimate_winograd(filter_, window, gemm_.operands(), variant_).cycles,
            .cycles_per_pixel_part = real(panel_offset(units())) / costs.shared_cache_bytes,
            .cycles_per_unit_part = input_vectors * grid_.cycles_to_transform(costs)};
  }

  int64_t scratch_bytes(const Window& largest, int64_t) const override {
    const int64_t tiles =
        round_up(std::min(grid_.count(largest), 2 * tiles_per_block()), kernel_.tiles_per_group);
    return points_ * sizeof(float) *
           (point_stride(tiles * padded_inputs_) + point_stride(tiles * panels_.width(0)) +
            narrowed_stride(tiles));
  }

  // Under a large dilation, one step of each axis has several blocks' worth of tiles.
  void compute(const ConvTile& tile, std::byte* scratch) const override {
    const int64_t count = grid_.count(tile.window);
    const int64_t blocks = std::max<int64_t>(1, count / tiles_per_block());
    TileGrid::Place first;
    for (int64_t i = 0; i < blocks; ++i) {
      const Block block{tile, first, even_part(count, blocks, i).size()};
      auto* inputs = reinterpret_cast<float*>(scratch);
      first =
          variant_.on_the_fly ? compute_on_the_fly(block, inputs) : compute_block(block, inputs);
    }
  }

  std::string explain() const override {
    return kernels::explain<WinogradFamily>(filter_.context, problem()) +
           (variant_.on_the_fly ? "" : gemm_.explain());
  }

 private:
  struct Block {
    const ConvTile& tile;
    TileGrid::Place first;
    int64_t count;
  };

  // This and `compute_on_the_fly` return where the next block starts.
  TileGrid::Place compute_block(const Block& block, float* inputs) const {
    const int64_t tiles = block.count, input_stride = point_stride(tiles * padded_inputs_);
    float* products = inputs + points_ * input_stride;
    const TileGrid::Place end = transform_inputs(
        block, input_stride, gemm_.lanes(), [&](int64_t i) { return inputs + i * padded_inputs_; });

    std::array<kernels::GemmRows, kMostPoints> rows;
    float* narrowed = products + points_ * point_stride(tiles * panels_.width(0));
    for (int64_t point = 0; point < points_; ++point) {
      rows[point] = gemm_.narrowed({.matrix = inputs + point * input_stride,
                                    .stride = padded_inputs_,
                                    .count = tiles,
                                    .depth = filter_.inputs()},
                                   narrowed + point * narrowed_stride(tiles));
    }
    for (int64_t panel = block.tile.units.begin; panel < block.tile.units.end; ++panel) {
      const int64_t width = panels_.width(panel);
      const int64_t product_stride = point_stride(tiles * width);
      for (int64_t point = 0; point < points_; ++point) {
        gemm_.multiply({.a = rows[point],
                        .b = panel_weights(panel) + point * column_bytes_ * width,
                        .columns = width,
                        .c = products + point * product_stride,
                        .c_stride = width,
                        .prefetch = true});
      }
      transform_outputs(block, panel, products, product_stride);
    }
    return end;
  }

  WinogradFamily::Problem problem() const { return winograd_problem(filter_.window, variant_); }
  // Every block reads all the weights, so more tiles are better until their points overflow L2.
  int64_t tiles_per_block() const {
    constexpr int64_t kPanelColumns = 64;
    const int64_t bytes = points_ * (filter_.inputs() + kPanelColumns) * int64_t{sizeof(float)};
    return std::clamp<int64_t>(filter_.context.state().caches.l2 * 3 / 4 / bytes,
                               points_ > 36 ? 18 : 24, points_ < 16 ? 192 : 64);
  }
  int64_t narrowed_stride(int64_t tiles) const {
    if (!gemm_.narrows()) return 0;
    return point_stride(ceil_div(gemm_.narrowed_bytes(tiles, filter_.inputs()), sizeof(float)));
  }
  int64_t panel_offset(int64_t panel) const {
    return panels_.first_column(panel) * (variant_.on_the_fly ? 9 : points_) * column_bytes_;
  }
  const std::byte* panel_weights(int64_t panel) const {
    return weights_->memory.get() + panel_offset(panel);
  }

  std::shared_ptr<const PackedForm> pack(const TensorView& plain) const {
    auto form = std::make_shared<const TransformedWeights>(panel_offset(panels_.count()));
    const TensorView by_tap =
        transposed(plain, variant_.on_the_fly ? Dims{0, 2, 3, 4, 5, 1} : Dims{0, 3, 4, 5, 2, 1});
    const int64_t inputs = filter_.inputs(), tap_floats = inputs * panels_.width(0);
    const int64_t taps_count = filter_.taps();
    const int64_t bytes =
        (taps_count + (gemm_.narrows() ? points_ : 0)) * tap_floats * sizeof(float);
    parallel_for(filter_.context, panels_.count(), {bytes}, [&](int64_t panel, std::byte* scratch) {
      const int64_t width = panels_.width(panel);
      std::byte* to = form->memory.get() + panel_offset(panel);
      auto* taps = reinterpret_cast<float*>(scratch);
      float* points =
          gemm_.narrows() ? taps + taps_count * tap_floats : reinterpret_cast<float*>(to);
      gemm_.pack_panel(by_tap, panels_, panel, taps);
      kernel_.weights(taps, points, inputs * width);
      for (int64_t point = 0; gemm_.narrows() && point < points_; ++point) {
        gemm_.convert_panel(points + point * inputs * width, inputs, width,
                            to + point * column_bytes_ * width);
      }
    });
    return form;
  }

  // The tiles that fill up the last group are whatever the scratch held, and are never read back.
  TileGrid::Place compute_on_the_fly(const Block& block, float* inputs) const {
    const int64_t lanes = gemm_.lanes();
    const int64_t per_group = kernel_.tiles_per_group, tiles = round_up(block.count, per_group);
    float* products = inputs + points_ * point_stride(tiles * padded_inputs_);
    const TileGrid::Place end =
        transform_inputs(block, per_group * lanes, points_ * tiles * lanes, [&](int64_t i) {
          return inputs + (i / per_group * per_group * points_ + i % per_group) * lanes;
        });
    kernel_.arrange_inputs(inputs, points_ * tiles * padded_inputs_);
    const int64_t product_stride = point_stride(tiles * lanes);
    for (int64_t panel = block.tile.units.begin; panel < block.tile.units.end; ++panel) {
      kernel_.multiply_on_the_fly({inputs, filter_.inputs(), tiles / per_group,
                                   reinterpret_cast<const float*>(panel_weights(panel)), products,
                                   product_stride});
      transform_outputs(block, panel, products, product_stride);
    }
    return end;
  }

  // `first_point(i)` is where the first point of tile `i` goes.
  template <class FirstPoint>
  TileGrid::Place transform_inputs(const Block& block, int64_t stride, int64_t vector_stride,
                                   const FirstPoint& first_point) const {
    const auto [depth, height, width] = block.tile.window;
    const InputPixels x = block.tile.x;
    const auto [down, across] = grid_;
    const float* zeros = zeros_.data();
    const float* pixels[kMostPoints];
    TileGrid::Place place = block.first;
    for (int64_t i = 0; i < block.count; ++i, place = grid_.next(place, block.tile.window)) {
      const float** next = pixels;
      for (int64_t h = height.start(place.row); next != pixels + points_; h += down.spacing) {
        const uint64_t columns = depth.input > 0 && h >= 0 && h < height.input ? width.input : 0;
        const float** const end = next + across.points;
        for (int64_t w = width.start(place.column); next != end; w += across.spacing) {
          *next++ = static_cast<uint64_t>(w) < columns ? reinterpret_cast<const float*>(x.data) +
                                                             h * x.strides[1] + w * x.strides[2]
                                                       : zeros;
        }
      }
      kernel_.input({pixels, filter_.inputs(), first_point(i), stride, vector_stride});
    }
    return place;
  }

  void transform_outputs(const Block& block, int64_t panel, const float* from,
                         int64_t stride) const {
    const ConvTile& tile = block.tile;
    const auto [down, across] = grid_;
    const Interval channels = panels_.columns({panel, panel + 1});
    const int64_t offset = channels.begin - panels_.first_column(tile.units.begin);
    const int64_t width = panels_.width(panel);
    // The kernel's lines are columns, unless the window is a single row.
    const bool by_columns = down.points > 1;
    const auto strides = [&](const auto& pixels) {
      const int64_t row = down.spacing * pixels.strides[1];
      const int64_t column = across.spacing * pixels.strides[2];
      return by_columns ? std::pair(column, row) : std::pair(row, column);
    };
    kernels::WinogradOutput output{
        .points = from,
        .point_stride = stride,
        .channels = channels.size(),
        .scales = static_cast<const float*>(filter_.terms.scales_at(channels.begin)),
        .bias = static_cast<const float*>(filter_.terms.bias_at(channels.begin)),
        .low = epilogue_.low(),
        .high = epilogue_.high()};
    std::tie(output.addend_line_stride, output.addend_pixel_stride) = strides(tile.addend);
    std::tie(output.y_line_stride, output.y_pixel_stride) = strides(tile.y);
    TileGrid::Place place = block.first;
    for (int64_t i = 0; i < block.count; ++i, place = grid_.next(place, tile.window)) {
      output.lines = down.existing(tile.window[1].output - place.row);
      output.length = across.existing(tile.window[2].output - place.column);
      if (by_columns) std::swap(output.lines, output.length);
      output.y = reinterpret_cast<float*>(tile.y.at(0, place.row, place.column, offset));
      output.addend =
          reinterpret_cast<const float*>(tile.addend.at(0, place.row, place.column, offset));
      kernel_.output(output);
      output.points += width;
      for (int64_t line = 0; line < output.lines; ++line) {
        epilogue_.finish(output.y + line * output.y_line_stride, output.length, output.channels,
                         output.y_pixel_stride);
      }
    }
  }

  Filter filter_;
  WinogradVariant variant_;
  TileGrid grid_;
  int64_t points_;
  WinogradFamily::Function kernel_;
  PanelGemm gemm_;
  Epilogue epilogue_;
  Panels panels_;
  int64_t padded_inputs_, column_bytes_;
  std::vector<float> zeros_;
  std::shared_ptr<const TransformedWeights> weights_;
};

}  // namespace

// Eight points along both axes make the error four times that of six. Only 5 x 5 taps gain enough
// from them.
std::span<const WinogradVariant> winograd_variants(const Filter& filter) {
  static constexpr WinogradVariant kOfFour[] = {{4}, {4, true}}, kOfSix[] = {{6}}, kOfTwo[] = {{2}};
  const auto& [depth, height, width] = filter.window;
  if (filter.groups() > 1 || depth.kernel > 1 || height.stride > 1 || width.stride > 1) return {};
  const int64_t taps = std::max(height.kernel, width.kernel);
  const bool is_square = height.kernel == width.kernel;
  if (!is_square && std::min(height.kernel, width.kernel) > 1) return {};
  if (taps == 3 && is_square) return kOfFour;
  if (taps == 3) return kOfSix;
  if (taps == 5) return std::span(kOfFour).first(1);
  if (taps == 7 && !is_square) return kOfTwo;
  return {};
}

MethodCost estimate_winograd(const Filter& filter, const Window& window, DType operands,
                             WinogradVariant variant) {
  const CoreCosts costs = costs_of(filter.context);
  const PanelGemm gemm(filter.context, {}, operands);
  const auto [tile, on_the_fly] = variant;
  const TileGrid grid(window, tile);
  const int64_t tiles = grid.count(window);
  double rows = real(tiles);
  if (on_the_fly) {
    const int per_group = kernels::select<WinogradFamily>(filter.context, {tile, on_the_fly})
                              .function()
                              .tiles_per_group;
    rows = real(ceil_div(tiles, per_group)) * (per_group + costs.tiles_to_transform_weights);
  }
  const double points = real(grid.points());
  const int64_t output_vectors = ceil_div(filter.outputs(), gemm.lanes());
  const int64_t input_vectors = ceil_div(filter.inputs(), gemm.lanes());
  const double cycles_to_narrow =
      gemm.narrows() ? costs.move_a_vector * points * real(input_vectors) : 0;
  const double vectors = real(input_vectors + output_vectors);
  return {points * gemm.cycles(rows,
                               real(filter.inputs()) +
                                   costs.steps_to_start_and_store * (gemm.narrows() ? 2 : 1),
                               filter.outputs()) +
              real(tiles) * (vectors * grid.cycles_to_transform(costs) + cycles_to_narrow),
          (on_the_fly ? 9 : points) *
              real(filter.inputs() * output_vectors * gemm.lanes() * size_of(operands))};
}

std::shared_ptr<const Method> make_winograd(const Filter& filter, DType operands,
                                            WinogradVariant variant) {
  return std::make_shared<const WinogradMethod>(filter, operands, variant);
}

}  // namespace swath::ops
