// Quantized 3 x 3 convolutions by Winograd's method, on int16 points.
#include <cstring>

#include "cpu/context_state.h"
#include "cpu/parallel.h"
#include "kernels/quantized_winograd/quantized_winograd.h"
#include "ops/driver/point_stride.h"
#include "ops/quantized/methods.h"
#include "ops/quantized/staging.h"

namespace swath::ops {
namespace {

using kernels::QuantizedWinogradFamily;

constexpr kernels::GemmTypes kPointTypes = kernels::gemm_types(DType::kInt16);

// Tiles of `side` x `side` outputs under 3 x 3 taps.
struct WinogradTiles {
  int64_t points() const { return int64_t{side + 2} * (side + 2); }
  int64_t count(const Window& window) const {
    return ceil_div(window[1].output, side) * ceil_div(window[2].output, side);
  }
  // Every block reads all the weights, so more tiles are better until their points overflow L2.
  // `words` is what one point of one tile takes.
  Blocking blocking(const Context& context, int64_t words, int64_t units) const {
    const int64_t fitting = context.state().caches.l2 * 3 / 4 / (points() * words * 4);
    return {.row_step = side,
            .column_step = side,
            .most_pixels = std::clamp<int64_t>(fitting, 24, 64) * side * side,
            .least_rows = side,
            .most_units = units};
  }

  int side;
};

// A unit is as many panels as the epilogue takes at once. For each unit, point and panel in turn,
// there is a matrix with a row for each input channel.
struct PointMatrices {
  PointMatrices(const Context& context, const LevelMatrices& matrices, int tile)
      : tiles{tile},
        gemm(kernels::select<kernels::GemmFamily>(context, kPointTypes).function()),
        panels(matrices.columns, gemm.lanes, gemm.vectors),
        inputs(matrices.length() / 9),
        depth(round_up(inputs, gemm.step)),
        panels_per_unit(4 / gemm.vectors) {}

  int64_t units() const { return ceil_div(panels.count(), panels_per_unit); }
  Interval panels_of(Interval units) const {
    return {units.begin * panels_per_unit, std::min(panels.count(), units.end * panels_per_unit)};
  }
  int64_t weights_before(int64_t panel) const { return depth * panels.first_column(panel); }
  int64_t weights() const { return tiles.points() * weights_before(panels.count()); }

  // For one tile.
  double input_cycles(const CoreCosts& costs) const {
    return real(ceil_div(depth, int64_t{2} * gemm.lanes)) * costs.transform_levels[tiles.side];
  }
  double cycles(const CoreCosts& costs) const {
    const double columns = real(panels.padded_columns());
    return real(tiles.points()) * (real(inputs) + costs.channels_to_start_and_store) * columns /
               gemm.speed +
           input_cycles(costs) + columns / gemm.lanes * costs.transform_sums[tiles.side];
  }

  WinogradTiles tiles;
  kernels::GemmKernel gemm;
  Panels panels;
  int64_t inputs, depth, panels_per_unit;
};

struct TransformedLevels final : PackedForm {
  explicit TransformedLevels(int64_t count) : values({DType::kInt16, {count}}) {}

  Tensor values;
};

class QuantizedWinogradMethod final : public Method {
 public:
  QuantizedWinogradMethod(const Context& context, const Weights& weights,
                          const LevelMatrices& matrices, const int32_t* zero_points,
                          const QuantizedShapes& shapes, int tile)
      : context_(context),
        form_(context, matrices, tile),
        kernel_(kernels::select<QuantizedWinogradFamily>(context, tile).function()),
        needs_{.x = shapes.x, .y = shapes.y, .hooks = form_.gemm.hooks},
        stager_(context, shapes.x, shapes.inputs, kernels::LevelForm::kWide),
        input_stride_(round_up(form_.depth, int64_t{2} * form_.gemm.lanes)),
        product_stride_(int64_t{4} * form_.gemm.lanes),
        weights_(weights.packed<TransformedLevels>(
            context,
            matrices.format("quantized_winograd", {tile, form_.gemm.lanes, form_.gemm.vectors},
                            zero_points),
            [&](const Tensor& levels) {
              return transform(matrices.by_column(context, levels), matrices.flip(), zero_points);
            })) {}

  MethodNeeds needs() const override { return needs_; }
  int64_t units() const override { return form_.units(); }
  Interval output_channels(Interval units) const override {
    return form_.panels.columns(form_.panels_of(units));
  }
  Interval input_channels(Interval) const override { return {0, form_.inputs}; }

  Blocking blocking(const Window& window, bool) const override {
    const CoreCosts costs = costs_of(context_);
    const double tiles = real(form_.tiles.count(window));
    Blocking blocking =
        form_.tiles.blocking(context_, input_stride_ / 2 + product_stride_, units());
    blocking.cycles = tiles * form_.cycles(costs);
    blocking.cycles_per_pixel_part = real(2 * form_.weights()) / costs.shared_cache_bytes;
    blocking.cycles_per_unit_part = tiles * form_.input_cycles(costs);
    return blocking;
  }

  int64_t scratch_bytes(const Window& largest, int64_t) const override {
    return checked_add(layout(largest).staged.offset, stager_.bytes(in_whole_tiles(largest)));
  }

  void compute(const ConvTile& tile, std::byte* scratch) const override {
    const QuantizedCall& call = *tile.quantized;
    const Window whole = in_whole_tiles(tile.window);
    const int64_t rows = whole[1].output / form_.tiles.side,
                  columns = whole[2].output / form_.tiles.side;
    const Layout slots = layout(whole);
    int16_t* inputs = slots.inputs.in(scratch);
    int32_t* products = slots.products.in(scratch);
    const PlacedInput input = stager_.stage(tile.x, whole, call.input, slots.staged.in(scratch));
    kernel_.input({{rows, columns, input_stride_, slots.inputs_apart},
                   reinterpret_cast<const int16_t*>(input.base),
                   input.tap_step[1] / 2,
                   form_.inputs,
                   inputs});

    kernels::GemmBlock product{
        .a = {.stride = input_stride_, .count = rows * columns, .depth = form_.depth},
        .c_stride = product_stride_,
        .low = -Epilogue::kInfinity,
        .high = Epilogue::kInfinity,
        .prefetch = true};
    kernels::QuantizedBlock block = call.block(kernels::LevelForm::kSigned, tile);
    const int64_t points = form_.tiles.points(), first = output_channels(tile.units).begin;
    for (int64_t unit = tile.units.begin; unit < tile.units.end; ++unit) {
      const Interval panels = form_.panels_of({unit, unit + 1});
      const int16_t* weights =
          weights_->values.data<int16_t>() + points * form_.weights_before(panels.begin);
      for (int64_t point = 0; point < points; ++point) {
        product.a.matrix = inputs + point * slots.inputs_apart;
        int32_t* sums = products + point * slots.products_apart;
        for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
          product.b = weights;
          product.c = sums;
          product.columns = form_.panels.width(panel);
          form_.gemm.multiply(product);
          weights += form_.depth * product.columns;
          sums += product.columns;
        }
      }
      const Interval channels = form_.panels.columns(panels);
      call.aim(block, channels.begin, channels.size(), tile, first, 0);
      kernel_.output({{rows, columns, product_stride_, slots.products_apart},
                      products,
                      tile.window[1].output,
                      tile.window[2].output,
                      tile.y.strides[1] * tile.y.size,
                      tile.addend.strides[1]},
                     block);
    }
  }

  std::string explain() const override {
    return kernels::explain<QuantizedWinogradFamily>(context_, form_.tiles.side) +
           kernels::explain<kernels::GemmFamily>(context_, kPointTypes);
  }

 private:
  struct Layout {
    // From point to point.
    int64_t inputs_apart, products_apart;
    ScratchLayout::Slot<int16_t> inputs;
    ScratchLayout::Slot<int32_t> products;
    // The last, and as long as it needs to be.
    ScratchLayout::Slot<uint8_t> staged;
  };

  Layout layout(const Window& window) const {
    const int64_t tiles = form_.tiles.count(window), points = form_.tiles.points();
    const int64_t inputs = 2 * point_stride(tiles * input_stride_ / 2);
    const int64_t products = point_stride(tiles * product_stride_);
    ScratchLayout scratch;
    return {inputs, products, scratch.add<int16_t>(points * inputs),
            scratch.add<int32_t>(points * products), scratch.add<uint8_t>(0)};
  }

  // The last tiles may overhang the output.
  Window in_whole_tiles(Window window) const {
    for (const int axis : {1, 2})
      window[axis].output = round_up(window[axis].output, form_.tiles.side);
    return window;
  }

  std::shared_ptr<const PackedForm> transform(const Tensor& by_column, uint8_t flip,
                                              const int32_t* zero_points) const {
    auto form = std::make_shared<const TransformedLevels>(form_.weights());
    const Panels& panels = form_.panels;
    const int64_t inputs = form_.inputs;
    const kernels::PanelPacking& packing = form_.gemm.packing;
    const int64_t tap_bytes = 9 * form_.depth * panels.width(0) * 2;
    parallel_for(context_, panels.count(), {tap_bytes}, [&](int64_t panel, std::byte* scratch) {
      const Interval columns = panels.columns({panel, panel + 1});
      const int64_t width = panels.width(panel), count = form_.depth * width;
      auto* taps = static_cast<int16_t*>(std::memset(scratch, 0, 9 * count * sizeof(int16_t)));
      for (int64_t column = columns.begin; column < columns.end; ++column) {
        const auto* from = static_cast<const uint8_t*>(by_column.data()) + column * 9 * inputs;
        const int origin = zero_points != nullptr ? zero_points[column] : 0;
        for (int64_t c = 0; c < inputs; ++c) {
          int16_t* to = taps + packing.place(c, column - columns.begin, width);
          for (int tap = 0; tap < 9; ++tap) {
            to[tap * count] =
                static_cast<int16_t>(static_cast<int8_t>(from[tap * inputs + c] ^ flip) - origin);
          }
        }
      }
      const int64_t unit = panel / form_.panels_per_unit;
      const Interval own = form_.panels_of({unit, unit + 1});
      const int64_t before = form_.weights_before(own.begin);
      kernel_.weights(taps, count,
                      form->values.data<int16_t>() + form_.tiles.points() * before +
                          form_.weights_before(panel) - before,
                      form_.weights_before(own.end) - before);
    });
    return form;
  }

  Context context_;
  PointMatrices form_;
  QuantizedWinogradFamily::Function kernel_;
  MethodNeeds needs_;
  Stager stager_;
  // From tile to tile.
  int64_t input_stride_, product_stride_;
  std::shared_ptr<const TransformedLevels> weights_;
};

}  // namespace

bool is_winograd_exact(const Context& context, const LevelSummary& summary, int tile) {
  const auto kernel = kernels::select<QuantizedWinogradFamily>(context, tile).function();
  return summary.largest_weight <= kernel.largest_weight &&
         summary.largest_total <= kernel.largest_total;
}

MethodCost estimate_quantized_winograd(const Context& context, const LevelMatrices& matrices,
                                       const Window& window, int tile) {
  const PointMatrices form(context, matrices, tile);
  return {real(form.tiles.count(window)) * form.cycles(costs_of(context)),
          real(2 * form.weights())};
}

std::shared_ptr<const Method> make_quantized_winograd(const Context& context,
                                                      const Weights& weights,
                                                      const LevelMatrices& matrices,
                                                      const int32_t* zero_points,
                                                      const QuantizedShapes& shapes, int tile) {
  return std::make_shared<const QuantizedWinogradMethod>(context, weights, matrices, zero_points,
                                                         shapes, tile);
}

}  // namespace swath::ops
