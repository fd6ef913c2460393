// Winograd's convolution: a block of small tiles is transformed, multiplied point by point, and
// transformed back, all within the L2 cache.
#include <vector>

#include "base/memory.h"
#include "cpu/parallel.h"
#include "kernels/winograd/winograd.h"
#include "ops/conv/filter.h"
#include "ops/driver/winograd_tiles.h"
#include "ops/gemm/gemm.h"

namespace swath::ops {
namespace {

using kernels::WinogradFamily;

constexpr int kMostPoints = 36;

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
        tile_(variant.tile),
        tiles_{tile_},
        points_(tiles_.points()),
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
                          {tile_, variant.on_the_fly, gemm_.lanes(), panels_.count()}),
            [&](const Tensor& tensor) { return pack(filter.view.of(tensor)); })) {}

  MethodNeeds needs() const override { return {.hooks = gemm_.hooks()}; }
  int64_t units() const override { return panels_.count(); }
  Interval output_channels(Interval units) const override { return panels_.columns(units); }
  Interval input_channels(Interval) const override { return {0, filter_.inputs()}; }

  Blocking blocking(const Window& window, bool) const override {
    constexpr int64_t kPanelColumns = 64;
    const CoreCosts costs = costs_of(filter_.context);
    const double input_vectors = real(tiles_.count(window) * padded_inputs_ / gemm_.lanes());
    Blocking blocking = tiles_.blocking(filter_.context, filter_.inputs() + kPanelColumns, units());
    blocking.cycles = estimate_winograd(filter_, window, gemm_.operands(), variant_).cycles;
    blocking.cycles_per_pixel_part = real(panel_offset(units())) / costs.shared_cache_bytes;
    blocking.cycles_per_unit_part = input_vectors * costs.transform_floats[tile_];
    return blocking;
  }

  int64_t scratch_bytes(const Window& largest, int64_t) const override {
    const int64_t tiles = round_up(tiles_.count(largest), kernel_.tiles_per_group);
    return points_ * sizeof(float) *
           (point_stride(tiles * padded_inputs_) + point_stride(tiles * panels_.width(0)) +
            narrowed_stride(tiles));
  }

  void compute(const ConvTile& tile, std::byte* scratch) const override {
    const int64_t tiles = round_up(tiles_.count(tile.window), kernel_.tiles_per_group);
    const int64_t input_stride = point_stride(tiles * padded_inputs_);
    auto* inputs = reinterpret_cast<float*>(scratch);
    float* products = inputs + points_ * input_stride;
    if (variant_.on_the_fly) return compute_on_the_fly(tile, tiles, inputs, products);
    transform_inputs(tile, input_stride, gemm_.lanes(),
                     [&](int64_t i) { return inputs + i * padded_inputs_; });

    std::array<kernels::GemmRows, kMostPoints> rows;
    float* narrowed = products + points_ * point_stride(tiles * panels_.width(0));
    for (int64_t point = 0; point < points_; ++point) {
      rows[point] = gemm_.narrowed({.matrix = inputs + point * input_stride,
                                    .stride = padded_inputs_,
                                    .count = tiles,
                                    .depth = filter_.inputs()},
                                   narrowed + point * narrowed_stride(tiles));
    }
    for (int64_t panel = tile.units.begin; panel < tile.units.end; ++panel) {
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
      transform_outputs(tile, panel, products, product_stride);
    }
  }

  std::string explain() const override {
    return kernels::explain<WinogradFamily>(filter_.context, problem()) +
           (variant_.on_the_fly ? "" : gemm_.explain());
  }

 private:
  WinogradFamily::Problem problem() const { return {variant_.tile, variant_.on_the_fly}; }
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
    const int64_t bytes = (9 + (gemm_.narrows() ? points_ : 0)) * tap_floats * sizeof(float);
    parallel_for(filter_.context, panels_.count(), {bytes}, [&](int64_t panel, std::byte* scratch) {
      const int64_t width = panels_.width(panel);
      std::byte* to = form->memory.get() + panel_offset(panel);
      auto* taps = reinterpret_cast<float*>(scratch);
      float* points = gemm_.narrows() ? taps + 9 * tap_floats : reinterpret_cast<float*>(to);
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
  void compute_on_the_fly(const ConvTile& tile, int64_t tiles, float* inputs,
                          float* products) const {
    const int64_t lanes = gemm_.lanes();
    const int64_t per_group = kernel_.tiles_per_group;
    transform_inputs(tile, per_group * lanes, points_ * tiles * lanes, [&](int64_t i) {
      return inputs + (i / per_group * per_group * points_ + i % per_group) * lanes;
    });
    const int64_t product_stride = point_stride(tiles * lanes);
    for (int64_t panel = tile.units.begin; panel < tile.units.end; ++panel) {
      kernel_.multiply_on_the_fly({inputs, filter_.inputs(), tiles / per_group,
                                   reinterpret_cast<const float*>(panel_weights(panel)), products,
                                   product_stride});
      transform_outputs(tile, panel, products, product_stride);
    }
  }

  // `place(i)` is where the first point of tile `i` goes.
  template <class Place>
  void transform_inputs(const ConvTile& tile, int64_t stride, int64_t vector_stride,
                        const Place& place) const {
    const auto& [depth, height, width] = tile.window;
    const float* zeros = zeros_.data();
    const float* pixels[kMostPoints];
    for (int64_t row = 0, index = 0; row < height.output; row += tile_) {
      for (int64_t column = 0; column < width.output; column += tile_, ++index) {
        const float** next = pixels;
        for (int64_t h = height.start(row); h < height.start(row) + tile_ + 2; ++h) {
          const bool row_inside = depth.input > 0 && h >= 0 && h < height.input;
          for (int64_t w = width.start(column); w < width.start(column) + tile_ + 2; ++w) {
            *next++ = row_inside && w >= 0 && w < width.input
                          ? reinterpret_cast<const float*>(tile.x.at(0, h, w))
                          : zeros;
          }
        }
        kernel_.input({pixels, filter_.inputs(), place(index), stride, vector_stride});
      }
    }
  }

  void transform_outputs(const ConvTile& tile, int64_t panel, const float* from,
                         int64_t stride) const {
    const int64_t height = tile.window[1].output;
    const int64_t width = tile.window[2].output;
    const Interval channels = panels_.columns({panel, panel + 1});
    const int64_t offset = channels.begin - panels_.first_column(tile.units.begin);
    kernels::WinogradOutput output{
        .points = from,
        .point_stride = stride,
        .channels = channels.size(),
        .scales = static_cast<const float*>(filter_.terms.scales_at(channels.begin)),
        .bias = static_cast<const float*>(filter_.terms.bias_at(channels.begin)),
        .addend_row_stride = tile.addend.strides[1],
        .addend_pixel_stride = tile.addend.strides[2],
        .y_row_stride = tile.y.strides[1],
        .y_pixel_stride = tile.y.strides[2],
        .low = epilogue_.low(),
        .high = epilogue_.high()};
    for (int64_t row = 0; row < height; row += tile_) {
      output.rows = std::min<int64_t>(tile_, height - row);
      for (int64_t column = 0; column < width; column += tile_) {
        output.columns = std::min<int64_t>(tile_, width - column);
        output.y = reinterpret_cast<float*>(tile.y.at(0, row, column, offset));
        output.addend = reinterpret_cast<const float*>(tile.addend.at(0, row, column, offset));
        kernel_.output(output);
        output.points += panels_.width(panel);
      }
      for (int64_t done = row; done < row + output.rows; ++done) {
        epilogue_.finish(tile.y.at(0, done, 0, offset), width, channels.size(), tile.y.strides[2]);
      }
    }
  }

  Filter filter_;
  WinogradVariant variant_;
  int tile_;
  WinogradTiles tiles_;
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

MethodCost estimate_winograd(const Filter& filter, const Window& window, DType operands,
                             WinogradVariant variant) {
  const CoreCosts costs = costs_of(filter.context);
  const PanelGemm gemm(filter.context, {}, operands);
  const auto [tile, on_the_fly] = variant;
  const int64_t tiles = WinogradTiles{tile}.count(window);
  double rows = real(tiles);
  if (on_the_fly) {
    const int per_group = kernels::select<WinogradFamily>(filter.context, {tile, on_the_fly})
                              .function()
                              .tiles_per_group;
    rows = real(ceil_div(tiles, per_group)) * (per_group + costs.tiles_to_transform_weights);
  }
  const double points = real(WinogradTiles{tile}.points());
  const int64_t output_vectors = ceil_div(filter.outputs(), gemm.lanes());
  const int64_t input_vectors = ceil_div(filter.inputs(), gemm.lanes());
  const double cycles_to_narrow =
      gemm.narrows() ? costs.move_a_vector * points * real(input_vectors) : 0;
  const double vectors = real(input_vectors + output_vectors);
  return {points * gemm.cycles(rows,
                               real(filter.inputs()) +
                                   costs.steps_to_start_and_store * (gemm.narrows() ? 2 : 1),
                               filter.outputs()) +
              real(tiles) * (vectors * costs.transform_floats[tile] + cycles_to_narrow),
          (on_the_fly ? 9 : points) *
              real(filter.inputs() * output_vectors * gemm.lanes() * size_of(operands))};
}

std::shared_ptr<const Method> make_winograd(const Filter& filter, DType operands,
                                            WinogradVariant variant) {
  return std::make_shared<const WinogradMethod>(filter, operands, variant);
}

}  // namespace swath::ops
