// Convolution as a matrix product whose rows are output pixels. A table says where each tap of each
// pixel is, and points padding at zeros.
#include <atomic>
#include <bit>
#include <cmath>
#include <vector>

#include "base/memory.h"
#include "cpu/parallel.h"
#include "ops/conv/inside_taps.h"
#include "ops/gemm/sparse.h"
#include "ops/movement/copy.h"
#include "ops/weights/weight_memory.h"

namespace swath::ops {
namespace {

// With few channels, a tap is too short a run for the kernel. In a row that holds its own padding,
// the taps of one row of the kernel are a single run.
bool merges_taps(const Filter& filter, DType inputs) {
  const int64_t short_run = kCacheLine / size_of(inputs);
  const WindowAxis& width = filter.window[2];
  return filter.groups() == 1 && filter.inputs() < short_run && width.kernel > 1 &&
         width.dilation == 1 && width.stride <= width.kernel;
}

// `count` is a multiple of four. Blocks of a fixed length are what compilers turn into vector code.
bool are_finite(const float* values, int64_t count) {
  constexpr uint32_t kExponent = 0x7f800000, kOne = 0x00800000;
  uint32_t carries[4] = {};
  for (int64_t i = 0; i < count; i += 4) {
    for (int j = 0; j < 4; ++j) {
      carries[j] |= (std::bit_cast<uint32_t>(values[i + j]) & kExponent) + kOne;
    }
  }
  return (carries[0] | carries[1] | carries[2] | carries[3]) >> 31 == 0;
}

// The panels of each group in turn. Their rows go by tap, and then by input.
class PackedMatrices final : public PackedForm {
 public:
  PackedMatrices(const Filter& filter, const PanelGemm& gemm, const TensorView& tensor)
      : view_(filter.view),
        panels_(gemm.panels(filter.group_outputs)),
        dtype_(gemm.operands()),
        column_bytes_(gemm.column_bytes(filter.taps() * filter.group_inputs)),
        memory_(allocate_weights(bytes())) {
    const int64_t depth = filter.taps() * filter.group_inputs;
    const int64_t wide_bytes = gemm.converts_panels() ? depth * panels_.width(0) * 4 : 0;
    // Widening a 16-bit NaN may change its bits.
    std::atomic<bool> lossless =
        view_.of(tensor).elements() == tensor.elements() &&
        (dtype_ == DType::kFloat32 || (dtype_ == DType::kFloat16 && tensor.dtype() == dtype_));
    const auto pack = [&](const TensorView& matrix, int64_t panel, std::byte* to, std::byte* wide) {
      auto* floats = reinterpret_cast<float*>(gemm.converts_panels() ? wide : to);
      const int64_t width = panels_.width(panel);
      gemm.pack_panel(matrix, panels_, panel, floats);
      if (gemm.converts_panels()) gemm.convert_panel(floats, depth, width, to);
      if (are_finite(floats, depth * width)) return;
      finite_ = false;
      if (tensor.dtype() != DType::kFloat32 &&
          std::any_of(floats, floats + depth * width, [](float x) { return std::isnan(x); })) {
        lossless = false;
      }
    };
    for_each_panel(filter.context, tensor, wide_bytes, pack);
    lossless_ = lossless;
  }

  int64_t bytes() const { return view_.groups * panels_.padded_columns() * column_bytes_; }
  std::byte* group(int64_t index) const {
    return memory_.get() + index * panels_.padded_columns() * column_bytes_;
  }

  bool is_finite() const { return finite_; }
  bool is_lossless() const override { return lossless_; }
  void unpack(const Context& context, const MutableView& tensor) const override {
    const auto unpack = [&](const MutableView& matrix, int64_t panel, std::byte* from, std::byte*) {
      const Interval columns = panels_.columns({panel, panel + 1});
      Shape padded = matrix.shape();
      padded[4] = panels_.width(panel);
      copy_here(context, sliced(TensorView(from, {dtype_, padded}), 4, 0, columns.size()),
                sliced(matrix, 4, columns.begin, columns.size()));
    };
    for_each_panel(context, tensor, 0, unpack);
  }

 private:
  // Calls `visit(matrix, panel, packed panel, scratch)`. The matrix's last axis is its columns.
  template <class View, class Visit>
  void for_each_panel(const Context& context, const View& tensor, int64_t scratch_bytes,
                      const Visit& visit) const {
    const View by_tap = transposed(view_.of(tensor), {0, 3, 4, 5, 2, 1});
    const int64_t count = panels_.count(), units = view_.groups * count;
    parallel_ranges(context, units, real(bytes() / 4) / real(units), {scratch_bytes},
                    [&](Interval range, std::byte* scratch) {
                      for (int64_t i = range.begin; i < range.end; ++i) {
                        visit(selected(by_tap, 0, i / count), i % count,
                              group(i / count) + panels_.first_column(i % count) * column_bytes_,
                              scratch);
                      }
                    });
  }

  FilterView view_;
  Panels panels_;
  DType dtype_;
  int64_t column_bytes_;
  std::shared_ptr<std::byte[]> memory_;
  bool lossless_ = false;
  std::atomic<bool> finite_ = true;
};

class GemmMethod final : public Method {
 public:
  GemmMethod(const Filter& filter, const Window& window, DType operands)
      : filter_(filter),
        gemm_(filter.context, filter.activation, operands),
        panels_(gemm_.panels(filter.group_outputs)),
        merged_(merges_taps(filter, gemm_.inputs()) ? filter.window[2].kernel : 1),
        taps_(filter.taps() / merged_),
        run_(filter.group_inputs * merged_),
        terms_(filter.terms.as(filter.context, gemm_.sums())),
        zeros_(filter.inputs() * merged_ * size_of(gemm_.inputs()) + 1),
        weights_(filter.weights->packed<PackedMatrices>(
            filter.context, filter.format("gemm", operands, {gemm_.lanes(), panels_.count()}),
            [&](const Tensor& tensor) {
              return std::make_shared<const PackedMatrices>(filter, gemm_, tensor);
            })) {
    if (share_of_inside_taps(filter, window, operands) < 1) {
      inside_taps_.emplace(filter.context);
    } else if (filter.groups() == 1 && weights_->is_finite()) {
      sparse_ = SparseGemm::of(filter.context, gemm_, panels_, run_);
    }
  }

  MethodNeeds needs() const override {
    return {
        .x = gemm_.inputs(), .y = gemm_.sums(), .padded_rows = merged_ > 1, .hooks = gemm_.hooks()};
  }
  // A unit is one panel of one group.
  int64_t units() const override { return filter_.groups() * panels_.count(); }
  Interval output_channels(Interval units) const override {
    return {first_output(units.begin), first_output(units.end)};
  }
  Interval input_channels(Interval units) const override {
    return {units.begin / panels_.count() * filter_.group_inputs,
            ceil_div(units.end, panels_.count()) * filter_.group_inputs};
  }

  Blocking blocking(const Window& window, bool) const override {
    const double shared_bytes = costs_of(filter_.context).shared_cache_bytes;
    const int64_t pixel_bytes = filter_.inputs() * size_of(gemm_.inputs());
    const double input_bytes = input_pixels(window) * real(pixel_bytes);
    // Neighbouring pixels share most of their taps, so those take no further room in the cache.
    const int64_t row_bytes =
        gemm_.narrows()
            ? gemm_.column_bytes(taps_ * run_)
            : pixel_bytes * std::min(filter_.taps(), window[1].stride * window[2].stride + 1);
    return {.column_step = gemm_.tile_rows(),
            .most_pixels = gemm_.rows_per_block(row_bytes, weights_->bytes()),
            .most_units = units(),
            .cycles = estimate_gemm(filter_, window, gemm_.operands()).cycles,
            .cycles_per_pixel_part = real(weights_->bytes()) / shared_bytes,
            .cycles_per_unit_part = filter_.groups() > 1 ? 0 : input_bytes / shared_bytes};
  }

  int64_t scratch_bytes(const Window& largest, int64_t) const override {
    // The table, and then any narrowed rows or what a sparse product needs.
    const int64_t pixels = largest[1].output * largest[2].output;
    return checked_add(table_bytes(pixels), sparse_ ? sparse_->scratch_bytes(pixels, taps_, run_)
                                                    : gemm_.narrowed_bytes(pixels, taps_ * run_));
  }

  void compute(const ConvTile& tile, std::byte* scratch) const override {
    if (inside_taps_) return multiply_inside_taps(tile);
    const int64_t rows_at_once = tile.rows_at_once();
    for (int64_t row = 0; row < tile.window[1].output; row += rows_at_once) {
      const kernels::GemmRows rows = locate(tile, {row, row + rows_at_once}, scratch);
      multiply(tile, row, rows, scratch + table_bytes(rows.count));
    }
  }

  std::string explain() const override { return gemm_.explain(); }

 private:
  int64_t table_bytes(int64_t pixels) const {
    return round_up(checked_mul(pixels, taps_ * sizeof(void*)), kCacheLine);
  }
  int64_t first_output(int64_t unit) const {
    return unit / panels_.count() * filter_.group_outputs +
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

    const std::byte* zeros = zeros_.data();
    const auto** table = reinterpret_cast<const void**>(scratch);
    const int64_t step_bytes = step * tile.x.size;
    const int64_t runs_per_row = width.kernel / merged_;
    for (int64_t k = 0; k < runs_per_row; ++k) {
      const int64_t start = width.start(0) + k * width.dilation;
      const Interval columns = width.outputs_inside(k);
      for (int64_t kd = 0, tap = k; kd < depth.kernel; ++kd) {
        const int64_t plane = depth.start(0) + kd * depth.dilation;
        for (int64_t kh = 0; kh < height.kernel; ++kh, tap += runs_per_row) {
          const void** to = table + tap * count;
          for (int64_t row = rows.begin; row < rows.end; ++row, to += width.output) {
            const int64_t line = height.start(row) + kh * height.dilation;
            int64_t column = 0;
            if (inside(depth, plane) && inside(height, line) && columns.size() > 0) {
              for (; column < columns.begin; ++column) to[column] = zeros;
              const std::byte* first = tile.x.at(plane, line, start + column * width.stride);
              for (int64_t at = 0; column < columns.end; ++column, at += step_bytes) {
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

  void multiply(const ConvTile& tile, int64_t row, kernels::GemmRows rows,
                std::byte* scratch) const {
    int64_t group = tile.units.begin / panels_.count();
    int64_t channel = 0;
    for (; group * panels_.count() < tile.units.end; ++group) {
      const int64_t first = group * panels_.count();
      const Interval panels{std::max<int64_t>(0, tile.units.begin - first),
                            std::min(panels_.count(), tile.units.end - first)};
      const PanelProduct product =
          product_for(tile, row, group, channel, gemm_.narrowed(rows, scratch));
      if (sparse_) return sparse_->multiply(product, panels, scratch);
      gemm_.multiply(product, panels_, panels);
      channel += panels_.columns(panels).size();
      rows.offset += run_;
    }
  }

  void multiply_inside_taps(const ConvTile& tile) const {
    const PanelProduct all = product_for(tile, 0, 0, 0, {.taps = taps_, .depth = run_});
    for (int64_t panel = tile.units.begin; panel < tile.units.end; ++panel) {
      inside_taps_->multiply(tile, gemm_.for_panel(all, panels_, tile.units.begin, panel), gemm_);
    }
  }

  // `channel` is where the group starts in the tile.
  PanelProduct product_for(const ConvTile& tile, int64_t row, int64_t group, int64_t channel,
                           const kernels::GemmRows& rows) const {
    return {.a = rows,
            .b = weights_->group(group),
            .c = tile.y.at(0, row, 0, channel),
            .c_stride = tile.y.strides[2],
            .scales = terms_.scales_at(group * filter_.group_outputs),
            .bias = terms_.bias_at(group * filter_.group_outputs),
            .addend = tile.addend.at(0, row, 0, channel),
            .addend_stride = tile.addend.strides[2],
            .prefetch = true};
  }

  Filter filter_;
  PanelGemm gemm_;
  Panels panels_;
  // The kernel sees `taps_` runs of `run_` inputs, each of which covers `merged_` true taps.
  int64_t merged_, taps_, run_;
  ChannelTerms terms_;
  std::vector<std::byte> zeros_;
  std::shared_ptr<const PackedMatrices> weights_;
  // At most one of these.
  std::optional<InsideTaps> inside_taps_;
  std::optional<SparseGemm> sparse_;
};

}  // namespace

MethodCost estimate_gemm(const Filter& filter, const Window& window, DType operands) {
  const double steps_to_start = costs_of(filter.context).steps_to_start_a_run;
  const PanelGemm gemm(filter.context, {}, operands);
  const double runs =
      real(filter.taps() / (merges_taps(filter, gemm.inputs()) ? filter.window[2].kernel : 1));
  const double depth = real(filter.taps() * filter.group_inputs);
  const double columns = real(gemm.panels(filter.group_outputs).padded_columns());
  return {real(filter.groups()) *
              gemm.cycles(output_pixels(window) * share_of_inside_taps(filter, window, operands),
                          depth + runs * steps_to_start, filter.group_outputs),
          real(filter.groups()) * depth * columns * real(size_of(operands))};
}

std::shared_ptr<const Method> make_gemm(const Filter& filter, const Window& window,
                                        DType operands) {
  return std::make_shared<const GemmMethod>(filter, window, operands);
}

}  // namespace swath::ops
