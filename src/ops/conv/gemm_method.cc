// Convolution as a matrix product whose rows are output pixels. A table says where each tap of each
// pixel is, and points padding at zeros.
#include <cstring>

#include "base/memory.h"
#include "cpu/parallel.h"
#include "ops/conv/method.h"
#include "ops/gemm/gemm.h"
#include "ops/gemm/split.h"

namespace swath::ops {
namespace {

// With few channels, a tap is too short a run for the kernel. In a row that holds its own padding,
// the taps of one row of the kernel are a single run.
bool merges_taps(const FilterSpec& filter) {
  constexpr int64_t kShortRun = 16;
  const WindowAxis& width = filter.window[2];
  return filter.groups() == 1 && filter.inputs() < kShortRun && width.kernel > 1 &&
         width.dilation == 1 && width.stride <= width.kernel;
}

class GemmMethod final : public Method {
 public:
  GemmMethod(const FilterSpec& filter, DType operands)
      : filter_(filter),
        operands_(operands),
        gemm_(filter.context, filter.activation, operands),
        panels_(gemm_.panels(filter.group_outputs())),
        merged_(merges_taps(filter) ? filter.window[2].kernel : 1),
        taps_(filter.taps() / merged_),
        run_(filter.group_inputs() * merged_),
        panel_rows_(gemm_.panel_rows(taps_ * run_)),
        bias_(padded_bias(filter, panels_.padded_columns())),
        zeros_({DType::kFloat32, {filter.inputs() * merged_}}),
        weights_({DType::kFloat32, {filter.groups(), panels_.padded_columns() * panel_rows_}}) {
    std::memset(zeros_.data(), 0, zeros_.info().bytes());
    const TensorView by_tap = transposed<TensorView>(filter.weights, {0, 3, 4, 5, 2, 1});
    const double cycles = real(weights_.elements()) / real(units());
    const int64_t panel_bytes = taps_ * run_ * panels_.width(0) * sizeof(float);
    const auto pack = [&](Interval range, std::byte* scratch) {
      for (int64_t unit = range.begin; unit < range.end; ++unit) {
        const int64_t group = unit / panels_.count();
        const int64_t panel = unit % panels_.count();
        float* to = group_weights(group) + panels_.first_column(panel) * panel_rows_;
        float* packed = gemm_.narrows() ? reinterpret_cast<float*>(scratch) : to;
        gemm_.pack_panel(selected(by_tap, 0, group), panels_, panel, packed);
        if (gemm_.narrows()) gemm_.narrow_panel(packed, taps_ * run_, panels_.width(panel), to);
      }
    };
    parallel_ranges(filter.context, units(), cycles, {gemm_.narrows() ? panel_bytes : 0}, pack);
  }

  // A unit is one panel of one group.
  int64_t units() const override { return filter_.groups() * panels_.count(); }
  Interval output_channels(Interval units) const override {
    return {first_output(units.begin), first_output(units.end)};
  }
  Interval input_channels(Interval units) const override {
    return {units.begin / panels_.count() * filter_.group_inputs(),
            ceil_div(units.end, panels_.count()) * filter_.group_inputs()};
  }
  bool needs_padded_rows() const override { return merged_ > 1; }

  Blocking blocking(const Window& window, bool) const override {
    const double input_bytes = input_pixels(window) * real(filter_.inputs()) * sizeof(float);
    // Neighbouring pixels share most of their taps, so those take no further room in the cache.
    const int64_t inputs_per_pixel =
        gemm_.narrows()
            ? panel_rows_
            : filter_.inputs() * std::min(filter_.taps(), window[1].stride * window[2].stride + 1);
    return {
        .column_step = gemm_.tile_rows(),
        .most_pixels = gemm_.rows_per_block(inputs_per_pixel, weights_.elements()),
        .most_units = units(),
        .cycles = estimate_gemm(filter_, window, operands_).cycles,
        .cycles_per_pixel_part = real(weights_.info().bytes()) / kSharedCacheBytesPerCycle,
        .cycles_per_unit_part = filter_.groups() > 1 ? 0 : input_bytes / kSharedCacheBytesPerCycle};
  }

  int64_t scratch_bytes(const Window& largest, int64_t) const override {
    // The table, and then any narrowed rows.
    const int64_t pixels = largest[1].output * largest[2].output;
    return checked_add(table_bytes(pixels),
                       checked_mul(gemm_.narrowed_floats(pixels, taps_ * run_), sizeof(float)));
  }

  void compute(const ConvTile& tile, std::byte* scratch) const override {
    const int64_t height = tile.window[1].output;
    const int64_t width = tile.window[2].output;
    const auto is_flat = [&](const auto& pixels) {
      return pixels.strides[1] == width * pixels.strides[2];
    };
    const int64_t rows_at_once = is_flat(tile.y) && is_flat(tile.addend) ? height : 1;
    for (int64_t row = 0; row < height; row += rows_at_once) {
      const kernels::GemmRows rows = locate(tile, {row, row + rows_at_once}, scratch);
      multiply(tile, row, rows, reinterpret_cast<float*>(scratch + table_bytes(rows.count)));
    }
  }

  std::string explain() const override { return gemm_.explain(); }

 private:
  int64_t table_bytes(int64_t pixels) const {
    return round_up(checked_mul(pixels, taps_ * sizeof(float*)), kCacheLine);
  }
  float* group_weights(int64_t group) const {
    return weights_.data<float>() + group * weights_.strides()[0];
  }
  int64_t first_output(int64_t unit) const {
    return unit / panels_.count() * filter_.group_outputs() +
           panels_.first_column(unit % panels_.count());
  }

  kernels::GemmRows locate(const ConvTile& tile, Interval rows, std::byte* scratch) const {
    const auto& [depth, height, width] = tile.window;
    const int64_t step = width.stride * tile.x.strides[2];
    const int64_t count = rows.size() * width.output;
    const auto inside = [](const WindowAxis& axis, int64_t at) {
      return at >= 0 && at < axis.input;
    };
    const bool evenly_spaced =
        taps_ == 1 && inside(depth, depth.start(0)) && inside(height, height.start(rows.begin)) &&
        inside(height, height.start(rows.end - 1)) && inside(width, width.start(0)) &&
        inside(width, width.start(width.output - 1)) &&
        (rows.size() == 1 || height.stride * tile.x.strides[1] == width.output * step);
    if (evenly_spaced) {
      return {.matrix = tile.x.at(depth.start(0), height.start(rows.begin), width.start(0)),
              .stride = step,
              .count = count,
              .depth = run_};
    }

    const float* zeros = zeros_.data<float>();
    const auto** table = reinterpret_cast<const float**>(scratch);
    const int64_t runs_per_row = width.kernel / merged_;
    for (int64_t k = 0; k < runs_per_row; ++k) {
      const int64_t start = width.start(0) + k * width.dilation;
      const auto outputs_before = [&](int64_t input) {
        return std::min(width.output, ceil_div(std::max<int64_t>(0, input - start), width.stride));
      };
      const Interval columns{outputs_before(0), outputs_before(width.input)};
      for (int64_t kd = 0, tap = k; kd < depth.kernel; ++kd) {
        const int64_t plane = depth.start(0) + kd * depth.dilation;
        for (int64_t kh = 0; kh < height.kernel; ++kh, tap += runs_per_row) {
          const float** to = table + tap * count;
          for (int64_t row = rows.begin; row < rows.end; ++row, to += width.output) {
            const int64_t line = height.start(row) + kh * height.dilation;
            int64_t column = 0;
            if (inside(depth, plane) && inside(height, line) && columns.size() > 0) {
              for (; column < columns.begin; ++column) to[column] = zeros;
              const float* first = tile.x.at(plane, line, start + column * width.stride);
              for (int64_t at = 0; column < columns.end; ++column, at += step) {
                to[column] = first + at;
              }
            }
            for (; column < width.output; ++column) to[column] = zeros;
          }
        }
      }
    }
    return {.table = table, .stride = count, .count = count, .taps = taps_, .depth = run_};
  }

  void multiply(const ConvTile& tile, int64_t row, kernels::GemmRows rows, float* narrowed) const {
    int64_t group = tile.units.begin / panels_.count();
    int64_t channel = 0;
    for (; group * panels_.count() < tile.units.end; ++group) {
      const int64_t first = group * panels_.count();
      const Interval panels{std::max<int64_t>(0, tile.units.begin - first),
                            std::min(panels_.count(), tile.units.end - first)};
      gemm_.multiply(
          {.a = gemm_.narrowed(rows, narrowed),
           .b = group_weights(group),
           .c = tile.y.at(0, row, 0) + channel,
           .c_stride = tile.y.strides[2],
           .bias = bias_.data<float>() + group * panels_.padded_columns(),
           .addend = tile.addend.data != nullptr ? tile.addend.at(0, row, 0) + channel : nullptr,
           .addend_stride = tile.addend.strides[2],
           .prefetch = true},
          panels_, panels);
      channel += panels_.columns(panels).size();
      rows.offset += run_;
    }
  }

  const FilterSpec& filter_;
  DType operands_;
  PanelGemm gemm_;
  Panels panels_;
  // The kernel sees `taps_` runs of `run_` inputs, each of which covers `merged_` true taps.
  int64_t merged_, taps_, run_;
  int64_t panel_rows_;
  Tensor bias_, zeros_, weights_;
};

}  // namespace

MethodCost estimate_gemm(const FilterSpec& filter, const Window& window, DType operands) {
  constexpr double kStepsToStartARun = 3;
  const PanelGemm gemm(filter.context, {}, operands);
  const double runs = real(filter.taps() / (merges_taps(filter) ? filter.window[2].kernel : 1));
  const double depth = real(filter.taps() * filter.group_inputs());
  const double columns = real(gemm.panels(filter.group_outputs()).padded_columns());
  return {
      real(filter.groups()) * gemm.cycles(output_pixels(window), depth + runs * kStepsToStartARun,
                                          filter.group_outputs()),
      real(filter.groups()) * depth * columns * real(size_of(operands))};
}

std::unique_ptr<Method> make_gemm(const FilterSpec& filter, DType operands) {
  return std::make_unique<GemmMethod>(filter, operands);
}

}  // namespace swath::ops
