// Winograd's convolution: a block of small tiles is transformed, multiplied point by point, and
// transformed back, all within the L2 cache.
#include <cstring>

#include "base/memory.h"
#include "cpu/parallel.h"
#include "kernels/winograd/winograd.h"
#include "ops/conv/geometry.h"
#include "ops/conv/method.h"
#include "ops/gemm/gemm.h"
#include "ops/gemm/split.h"

namespace swath::ops {
namespace {

using kernels::WinogradFamily;
using Form = WinogradFamily::Problem;

constexpr int kMostPoints = 36;

int64_t points_of(int tile) { return int64_t{tile + 2} * (tile + 2); }

int64_t tile_count(const Window& window, int tile) {
  return ceil_div(window[1].output, tile) * ceil_div(window[2].output, tile);
}

// For one vector of channels of one tile, in either direction.
double transform_cycles(int tile) { return tile == 4 ? 130 : 35; }

// Every block reads all the weights, so more tiles are better until their points overflow L2.
int64_t tiles_per_block(const FilterSpec& filter, int tile) {
  constexpr int64_t kPanelColumns = 64;
  const int64_t floats = points_of(tile) * (filter.inputs() + kPanelColumns);
  const int64_t room = filter.context.state().caches.l2 / sizeof(float) * 3 / 4;
  return std::clamp<int64_t>(room / floats, 24, 64);
}

class WinogradMethod final : public Method {
 public:
  WinogradMethod(const FilterSpec& filter, Form form, DType operands)
      : filter_(filter),
        form_(form),
        tile_(form.tile),
        points_(points_of(tile_)),
        kernel_(kernels::select<WinogradFamily>(filter.context, form).function()),
        gemm_(filter.context, {}, operands),
        epilogue_(filter.context, filter.activation),
        panels_(form.late ? Panels(filter.outputs(), gemm_.lanes(), 1)
                          : gemm_.panels(filter.outputs())),
        padded_inputs_(round_up(filter.inputs(), gemm_.lanes())),
        panel_rows_(gemm_.panel_rows(filter.inputs())),
        bias_(padded_bias(filter, panels_.padded_columns())),
        zeros_({DType::kFloat32, {filter.inputs()}}),
        weights_(
            {DType::kFloat32, {panels_.padded_columns(), form.late ? 9 : points_, panel_rows_}}) {
    std::memset(zeros_.data(), 0, zeros_.info().bytes());
    const TensorView by_tap = transposed<TensorView>(
        filter.weights, form.late ? Dims{0, 2, 3, 4, 5, 1} : Dims{0, 3, 4, 5, 2, 1});
    const int64_t tap_floats = filter.inputs() * panels_.width(0);
    const int64_t bytes = (9 + (gemm_.narrows() ? points_ : 0)) * tap_floats * sizeof(float);
    parallel_for(filter.context, units(), {bytes}, [&](int64_t panel, std::byte* scratch) {
      const int64_t width = panels_.width(panel);
      auto* taps = reinterpret_cast<float*>(scratch);
      float* points = gemm_.narrows() ? taps + 9 * tap_floats : panel_weights(panel);
      gemm_.pack_panel(by_tap, panels_, panel, taps);
      kernel_.weights(taps, points, filter.inputs() * width);
      for (int64_t point = 0; gemm_.narrows() && point < points_; ++point) {
        gemm_.narrow_panel(points + point * filter.inputs() * width, filter.inputs(), width,
                           panel_weights(panel) + point * panel_rows_ * width);
      }
    });
  }

  int64_t units() const override { return panels_.count(); }
  Interval output_channels(Interval units) const override { return panels_.columns(units); }
  Interval input_channels(Interval) const override { return {0, filter_.inputs()}; }

  Blocking blocking(const Window& window, bool) const override {
    const double input_vectors = real(tile_count(window, tile_) * padded_inputs_ / gemm_.lanes());
    return {
        .row_step = tile_,
        .column_step = tile_,
        .most_pixels = tiles_per_block(filter_, tile_) * tile_ * tile_,
        .least_rows = tile_,
        .most_units = units(),
        .cycles = estimate_winograd(filter_, window, tile_, form_.late, gemm_.operands()).cycles,
        .cycles_per_pixel_part = real(weights_.info().bytes()) / kSharedCacheBytesPerCycle,
        .cycles_per_unit_part = input_vectors * transform_cycles(tile_)};
  }

  int64_t scratch_bytes(const Window& largest, int64_t) const override {
    const int64_t tiles = round_up(tile_count(largest, tile_), kernel_.tiles_per_group);
    return points_ * sizeof(float) *
           (point_stride(tiles * padded_inputs_) + point_stride(tiles * panels_.width(0)) +
            narrowed_stride(tiles));
  }

  void compute(const ConvTile& tile, std::byte* scratch) const override {
    const int64_t tiles = round_up(tile_count(tile.window, tile_), kernel_.tiles_per_group);
    const int64_t input_stride = point_stride(tiles * padded_inputs_);
    auto* inputs = reinterpret_cast<float*>(scratch);
    float* products = inputs + points_ * input_stride;
    if (form_.late) return compute_late(tile, tiles, inputs, products);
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
                        .b = panel_weights(panel) + point * panel_rows_ * width,
                        .columns = width,
                        .c = products + point * product_stride,
                        .c_stride = width,
                        .prefetch = true});
      }
      transform_outputs(tile, panel, products, product_stride);
    }
  }

  std::string explain() const override {
    return kernels::explain<WinogradFamily>(filter_.context, form_) +
           (form_.late ? "" : gemm_.explain());
  }

 private:
  int64_t narrowed_stride(int64_t tiles) const {
    return gemm_.narrows() ? point_stride(gemm_.narrowed_floats(tiles, filter_.inputs())) : 0;
  }
  float* panel_weights(int64_t panel) const {
    return weights_.data<float>() + panels_.first_column(panel) * weights_.strides()[0];
  }

  // The tiles that fill up the last group are whatever the scratch held, and are never read back.
  void compute_late(const ConvTile& tile, int64_t tiles, float* inputs, float* products) const {
    const int64_t lanes = gemm_.lanes();
    const int64_t per_group = kernel_.tiles_per_group;
    transform_inputs(tile, per_group * lanes, points_ * tiles * lanes, [&](int64_t i) {
      return inputs + (i / per_group * per_group * points_ + i % per_group) * lanes;
    });
    const int64_t product_stride = point_stride(tiles * lanes);
    for (int64_t panel = tile.units.begin; panel < tile.units.end; ++panel) {
      kernel_.late_product({inputs, filter_.inputs(), tiles / per_group, panel_weights(panel),
                            products, product_stride});
      transform_outputs(tile, panel, products, product_stride);
    }
  }

  // `place(i)` is where the first point of tile `i` goes.
  template <class Place>
  void transform_inputs(const ConvTile& tile, int64_t stride, int64_t vector_stride,
                        const Place& place) const {
    const auto& [depth, height, width] = tile.window;
    const float* zeros = zeros_.data<float>();
    const float* pixels[kMostPoints];
    for (int64_t row = 0, index = 0; row < height.output; row += tile_) {
      for (int64_t column = 0; column < width.output; column += tile_, ++index) {
        const float** next = pixels;
        for (int64_t h = height.start(row); h < height.start(row) + tile_ + 2; ++h) {
          const bool row_inside = depth.input > 0 && h >= 0 && h < height.input;
          for (int64_t w = width.start(column); w < width.start(column) + tile_ + 2; ++w) {
            *next++ = row_inside && w >= 0 && w < width.input ? tile.x.at(0, h, w) : zeros;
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
    kernels::WinogradOutput output{.points = from,
                                   .point_stride = stride,
                                   .channels = channels.size(),
                                   .bias = bias_.data<float>() + channels.begin,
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
        output.y = tile.y.at(0, row, column) + offset;
        if (tile.addend.data != nullptr) output.addend = tile.addend.at(0, row, column) + offset;
        kernel_.output(output);
        output.points += panels_.width(panel);
      }
      for (int64_t done = row; done < row + output.rows; ++done) {
        epilogue_.finish(tile.y.at(0, done, 0) + offset, width, channels.size(), tile.y.strides[2]);
      }
    }
  }

  const FilterSpec& filter_;
  Form form_;
  int tile_;
  int64_t points_;
  WinogradFamily::Function kernel_;
  PanelGemm gemm_;
  Epilogue epilogue_;
  Panels panels_;
  int64_t padded_inputs_, panel_rows_;
  Tensor bias_, zeros_;
  // For each panel, a matrix for each point, or what the late product takes.
  Tensor weights_;
};

}  // namespace

bool suits_winograd(const Window& window, int64_t groups) {
  const auto plain = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return groups == 1 && window[0].kernel == 1 && plain(window[1]) && plain(window[2]);
}

void check_winograd(std::string_view op, const Shape& weights, const ConvOptions& options) {
  require(options.method < ConvMethod::kWinograd4 ||
              suits_winograd(kernel_window(weights, options), options.groups),
          op, ": method is ", options.method,
          ", which needs a 3 x 3 kernel without stride, dilation or groups");
}

MethodCost estimate_winograd(const FilterSpec& filter, const Window& window, int tile, bool late,
                             DType operands) {
  constexpr double kStepsToStartAndStore = 8;
  // Arithmetic that transforms one vector of weights, counted in tiles.
  constexpr double kTilesToTransformWeights = 2.5;
  const PanelGemm gemm(filter.context, {}, operands);
  const int64_t tiles = tile_count(window, tile);
  double rows = real(tiles);
  if (late) {
    const int per_group =
        kernels::select<WinogradFamily>(filter.context, {tile, late}).function().tiles_per_group;
    rows = real(ceil_div(tiles, per_group)) * (per_group + kTilesToTransformWeights);
  }
  const double points = real(points_of(tile));
  const int64_t output_vectors = ceil_div(filter.outputs(), gemm.lanes());
  const int64_t input_vectors = ceil_div(filter.inputs(), gemm.lanes());
  const double cycles_to_narrow = gemm.narrows() ? 2 * points * real(input_vectors) : 0;
  const double vectors = real(input_vectors + output_vectors);
  return {
      points * gemm.cycles(rows,
                           real(filter.inputs()) + kStepsToStartAndStore * (gemm.narrows() ? 2 : 1),
                           filter.outputs()) +
          real(tiles) * (vectors * transform_cycles(tile) + cycles_to_narrow),
      (late ? 9 : points) *
          real(filter.inputs() * output_vectors * gemm.lanes() * size_of(operands))};
}

std::unique_ptr<Method> make_winograd(const FilterSpec& filter, int tile, bool late,
                                      DType operands) {
  return std::make_unique<WinogradMethod>(filter, Form{tile, late}, operands);
}

}  // namespace swath::ops
