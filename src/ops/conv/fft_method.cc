// Convolution through the FFT, by overlapping tiles. At each point of the spectrum, the sum over
// the channels is a matrix product.
//
// The weights are real. So two tiles that lie side by side go through as the real and the imaginary
// part of one signal, and only half of the weights' spectrum is kept: the rest is its conjugate.
#include <cmath>
#include <cstring>

#include "cpu/parallel.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/fft/fft.h"
#include "ops/conv/filter.h"
#include "ops/driver/point_stride.h"
#include "ops/elementwise/broadcast.h"
#include "ops/fourier/plan.h"
#include "ops/gemm/gemm.h"

namespace swath::ops {
namespace {

using kernels::SplitComplex;
using kernels::VectorOp;

// The size of the transforms, each of which takes a pair of tiles.
struct FftTiles {
  FftTiles(const Window& window, int64_t height, int64_t width)
      : height(height),
        width(width),
        rows(height - window[1].extent() + 1),
        columns(width - window[2].extent() + 1) {}

  int64_t points() const { return height * width; }
  // The points up to here have weights, and each later one has those of its `mirror`, conjugated.
  int64_t half() const { return height > 1 ? (height / 2 + 1) * width : width / 2 + 1; }
  int64_t mirror(int64_t point) const {
    return (height - point / width) % height * width + (width - point % width) % width;
  }
  int64_t pairs(const Window& window) const {
    return ceil_div(window[1].output, rows) * ceil_div(window[2].output, 2 * columns);
  }
  // Each block reads all the weights, so it has at least the rows of the matrix kernel.
  int64_t pairs_per_block(const Filter& filter) const {
    const int64_t floats = 3 * filter.inputs() + 2 * std::min<int64_t>(filter.outputs(), 64) + 1;
    return std::clamp<int64_t>(filter.context.state().caches.l2 / (4 * floats * points()), 3, 12);
  }

  // A transform has `height` x `width` points, and a tile gives `rows` x `columns` outputs.
  int64_t height, width, rows, columns;
};

MethodCost cost_of(const Filter& filter, const Window& window, const FftTiles& tiles,
                   const PanelGemm& gemm, const CoreCosts& costs) {
  const double pairs = real(tiles.pairs(window)), points = real(tiles.points());
  const double blocks = std::ceil(pairs / real(tiles.pairs_per_block(filter)));
  const double output_vectors = real(ceil_div(filter.outputs(), gemm.lanes()));
  const double vectors = real(ceil_div(filter.inputs(), gemm.lanes())) + output_vectors;
  const double depth = 2 * real(filter.inputs());
  const double bytes = real(tiles.half()) * depth * output_vectors * gemm.lanes() * sizeof(float);
  // A pass of radix four moves both parts of each point, as does copying the tiles in or out.
  const double moves = 2 * (std::log2(points) / 2 + 2);
  const double rows = std::max(2 * pairs, costs.rows_to_load_weights);
  const double steps = depth + costs.steps_to_start_and_store + 2 * costs.steps_to_start_a_run;
  return {pairs * points * vectors * moves * costs.move_a_vector +
              points * gemm.cycles(rows, steps, filter.outputs()) +
              blocks * bytes / costs.shared_cache_bytes,
          bytes};
}

// Lengths with the factors that the kernel does best, up to one that covers the axis or wastes
// little.
std::vector<int64_t> lengths_for(const WindowAxis& axis) {
  const int64_t extent = axis.extent(), enough = std::min(axis.output + extent - 1, 8 * extent);
  if (extent == 1) return {1};
  std::vector<int64_t> lengths;
  for (int64_t scale = 1;; scale *= 2) {
    for (const int64_t length : {4 * scale, 5 * scale, 6 * scale}) {
      if (length >= extent) lengths.push_back(length);
      if (length >= std::max(enough, extent)) return lengths;
    }
  }
}

// Spectra may take as much room as Winograd's weights do.
double most_spectrum_bytes(const Filter& filter) {
  return std::max(0x1p23, 4 * real(filter.inputs() * filter.outputs() * filter.taps()) * 4);
}

// The cheapest size whose spectra of the weights fit that room, or else the smallest size.
std::pair<FftTiles, MethodCost> choose_tiles(const Filter& filter, const Window& window) {
  const CoreCosts costs = costs_of(filter.context);
  const PanelGemm gemm(filter.context);
  std::optional<std::pair<FftTiles, MethodCost>> best;
  const std::vector<int64_t> widths = lengths_for(window[2]);
  for (const int64_t height : lengths_for(window[1])) {
    for (const int64_t width : widths) {
      const FftTiles tiles(window, height, width);
      const MethodCost cost = cost_of(filter, window, tiles, gemm, costs);
      if (!best || (cost.packed_bytes <= most_spectrum_bytes(filter) &&
                    cost.with_waiting(costs) < best->second.with_waiting(costs))) {
        best = {tiles, cost};
      }
    }
  }
  return *best;
}

// For each panel and point, a matrix of the real parts and then the imaginary ones.
struct WeightSpectra : PackedForm {
  explicit WeightSpectra(const Shape& shape) : floats({DType::kFloat32, shape}) {}

  Tensor floats;
};

class FftMethod final : public Method {
 public:
  FftMethod(const Filter& filter, const Window& window)
      : filter_(filter),
        tiles_(choose_tiles(filter, window).first),
        gemm_(filter.context),
        panels_(gemm_.panels(filter.outputs())),
        padded_inputs_(round_up(filter.inputs(), gemm_.lanes())),
        down_(filter.context, {DType::kFloat32, tiles_.height, false}),
        across_(filter.context, {DType::kFloat32, tiles_.width, false}),
        fft_(selected_kernel<kernels::FftFamily>(DType::kFloat32)),
        negate_(selected_kernel<kernels::ElementwiseFamily>(VectorOp::kNeg)),
        add_(selected_kernel<kernels::ElementwiseFamily>(VectorOp::kAdd)),
        copy_(selected_kernel<kernels::ActivationFamily>(ActivationKind::kIdentity)),
        activate_(selected_kernel<kernels::ActivationFamily>(filter.activation.kind)),
        weights_(filter.weights->packed<WeightSpectra>(
            filter.context,
            filter.format("fft", DType::kFloat32,
                          {tiles_.height, tiles_.width, window[1].dilation, window[2].dilation,
                           gemm_.lanes(), panels_.count()}),
            [&](const Tensor& tensor) { return pack(filter.view.of(tensor), window); })) {}

  MethodNeeds needs() const override { return {.hooks = gemm_.hooks()}; }
  int64_t units() const override { return panels_.count(); }
  Interval output_channels(Interval units) const override { return panels_.columns(units); }
  Interval input_channels(Interval) const override { return {0, filter_.inputs()}; }

  Blocking blocking(const Window& window, bool) const override {
    const CoreCosts costs = costs_of(filter_.context);
    const MethodCost cost = cost_of(filter_, window, tiles_, gemm_, costs);
    return {.row_step = tiles_.rows,
            .column_step = 2 * tiles_.columns,
            .most_pixels = tiles_.pairs_per_block(filter_) * tiles_.rows * 2 * tiles_.columns,
            .least_rows = tiles_.rows,
            .most_units = units(),
            .cycles = cost.cycles,
            .cycles_per_pixel_part = cost.packed_bytes / costs.shared_cache_bytes,
            .cycles_per_unit_part = cost.cycles / 4};
  }

  int64_t scratch_bytes(const Window& largest, int64_t) const override {
    return Space(*this, tiles_.pairs(largest)).layout.bytes();
  }

  void compute(const ConvTile& tile, std::byte* scratch) const override {
    const int64_t pairs = tiles_.pairs(tile.window), rows = 2 * pairs;
    const Space space(*this, pairs);
    const void** table = space.table.in(scratch);
    transform_inputs(tile, space.inputs.in(scratch), table);
    float* products = space.products.in(scratch);
    for (int64_t panel = tile.units.begin; panel < tile.units.end; ++panel) {
      const int64_t width = panels_.width(panel), first = panels_.first_column(panel);
      const auto multiply = [&](int64_t point, int64_t kept) {
        gemm_.multiply({.a = {.table = table + (point == kept ? 0 : 2 * rows),
                              .stride = rows,
                              .offset = point * padded_inputs_,
                              .count = rows,
                              .taps = 2,
                              .depth = filter_.inputs()},
                        .b = matrix(*weights_, panel, kept),
                        .columns = width,
                        .c = products + point * width,
                        .c_stride = part_floats(width),
                        .scales = filter_.terms.scales_at(first),
                        // What is added to every output is added to the spectrum's first point.
                        .bias = point == 0 ? filter_.terms.bias_at(first) : nullptr,
                        .prefetch = point == kept});
      };
      for (int64_t point = 0; point < tiles_.half(); ++point) {
        multiply(point, point);
        if (tiles_.mirror(point) >= tiles_.half()) multiply(tiles_.mirror(point), point);
      }
      transform_outputs(tile, panel, products);
    }
  }

  std::string explain() const override {
    return kernels::explain<kernels::FftFamily>(filter_.context, DType::kFloat32) + gemm_.explain();
  }

 private:
  // Both kinds of spectra are followed by two spare parts, for the passes to go back and forth.
  struct Space {
    Space(const FftMethod& method, int64_t pairs)
        : table(layout.add<const void*>(8 * pairs)),
          inputs(layout.add<float>((3 * pairs + 2) * method.part_floats(method.padded_inputs_))),
          products(
              layout.add<float>((2 * pairs + 2) * method.part_floats(method.panels_.width(0)))) {}

    ScratchLayout layout;
    ScratchLayout::Slot<const void*> table;
    ScratchLayout::Slot<float> inputs, products;
  };

  template <class Family>
  typename Family::Function selected_kernel(const typename Family::Problem& problem) const {
    return kernels::select<Family>(filter_.context, problem).function();
  }
  // A part of a signal is [height][width][channels].
  int64_t part_floats(int64_t channels) const { return point_stride(tiles_.points() * channels); }
  float* matrix(const WeightSpectra& form, int64_t panel, int64_t point) const {
    const int64_t columns =
        panels_.first_column(panel) * tiles_.half() + point * panels_.width(panel);
    return static_cast<float*>(form.floats.data()) + columns * 2 * filter_.inputs();
  }
  static SplitComplex advanced(const SplitComplex& signal, int64_t floats) {
    return {static_cast<float*>(signal.real) + floats,
            static_cast<float*>(signal.imaginary) + floats};
  }

  // These two leave `signal` pointing at the result, and `spare` at the other parts.
  void transform_rows(SplitComplex& signal, SplitComplex& spare, int64_t rows,
                      int64_t channels) const {
    bool has_moved = false;
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t first = row * tiles_.width * channels;
      kernels::FftBlock block{advanced(signal, first), advanced(spare, first), tiles_.width,
                              channels, across_.roots.data()};
      fft_(block);
      has_moved = block.data.real != advanced(signal, first).real;
    }
    if (has_moved) std::swap(signal, spare);
  }
  void transform_columns(SplitComplex& signal, SplitComplex& spare, int64_t channels) const {
    kernels::FftBlock block{signal, spare, tiles_.height, tiles_.width * channels,
                            down_.roots.data()};
    fft_(block);
    signal = block.data, spare = block.spare;
  }

  // The spectra are conjugated, since a kernel is not flipped, and hold the inverse's divisor.
  std::shared_ptr<const PackedForm> pack(const TensorView& plain, const Window& window) const {
    const int64_t inputs = filter_.inputs(), part = part_floats(panels_.width(0));
    auto form = std::make_shared<const WeightSpectra>(
        Shape{panels_.padded_columns(), tiles_.half(), 2 * inputs});
    const TensorView by_input = transposed(plain, {2, 0, 3, 4, 5, 1});
    const auto pack_one = [&](int64_t index, std::byte* scratch) {
      const int64_t panel = index / inputs, input = index % inputs, width = panels_.width(panel);
      auto* parts = reinterpret_cast<float*>(scratch);
      float* taps = parts + 2 * part;
      gemm_.pack_panel(selected(by_input, 0, input), panels_, panel, taps);
      std::fill_n(parts, 2 * part, 0.0F);
      for (int64_t tap = 0; tap < filter_.taps(); ++tap) {
        const int64_t point = tap / window[2].kernel * window[1].dilation * tiles_.width +
                              tap % window[2].kernel * window[2].dilation;
        std::copy_n(taps + tap * width, width, parts + point * width);
      }
      SplitComplex signal{parts, parts + part}, spare = advanced(signal, 2 * part);
      transform_rows(signal, spare, tiles_.height, width);
      transform_columns(signal, spare, width);
      const auto scale = selected_kernel<kernels::ActivationFamily>(ActivationKind::kAffine);
      const float share = 1 / static_cast<float>(tiles_.points());
      float* to = matrix(*form, panel, 0) + input * width;
      scale({static_cast<float*>(signal.real), to, tiles_.half(), width, width, 2 * inputs * width,
             share, 0});
      scale({static_cast<float*>(signal.imaginary), to + inputs * width, tiles_.half(), width,
             width, 2 * inputs * width, -share, 0});
    };
    parallel_for(filter_.context, panels_.count() * inputs, {4 * part * int64_t{sizeof(float)}},
                 pack_one);
    return form;
  }

  // The inputs under the tile whose first output is at `row` and `column`, and zeros for the
  // padding.
  void load_tile(const ConvTile& tile, int64_t row, int64_t column, float* to) const {
    const auto& [depth, height, width] = tile.window;
    const int64_t left = width.start(column), pixel_bytes = padded_inputs_ * sizeof(float);
    for (int64_t r = 0; r < tiles_.height; ++r, to += tiles_.width * padded_inputs_) {
      const int64_t y = height.start(row) + r;
      const bool has_row = depth.input > 0 && y >= 0 && y < height.input && column < width.output;
      const int64_t begin = std::clamp<int64_t>(-left, 0, tiles_.width);
      const int64_t end = has_row ? std::clamp(width.input - left, begin, tiles_.width) : begin;
      std::memset(to, 0, begin * pixel_bytes);
      std::memset(to + end * padded_inputs_, 0, (tiles_.width - end) * pixel_bytes);
      if (begin == end) continue;
      copy_({reinterpret_cast<const float*>(tile.x.at(0, y, left + begin)),
             to + begin * padded_inputs_, end - begin, filter_.inputs(), tile.x.strides[2],
             padded_inputs_, -INFINITY, INFINITY});
    }
  }

  // Fills two tables of two taps, which meet the weights' real and imaginary parts. A pair has a
  // row for each part of its product. The second table is for conjugated weights.
  void transform_inputs(const ConvTile& tile, float* parts, const void** table) const {
    const int64_t rows = 2 * tiles_.pairs(tile.window), part = part_floats(padded_inputs_);
    const int64_t half = tiles_.half() * padded_inputs_;
    SplitComplex spare{parts, parts + part};
    parts += 2 * part;
    for (int64_t row = 0; row < tile.window[1].output; row += tiles_.rows) {
      for (int64_t column = 0; column < tile.window[2].output; column += 2 * tiles_.columns) {
        load_tile(tile, row, column, parts);
        load_tile(tile, row, column + tiles_.columns, parts + part);
        SplitComplex signal{parts, parts + part};
        transform_rows(signal, spare, tiles_.height, padded_inputs_);
        transform_columns(signal, spare, padded_inputs_);
        float* negated = parts + 2 * part;
        negate_({{float_operand(negated), float_operand(signal.imaginary)}, 1, half});
        negate_({{float_operand(negated + half), float_operand(advanced(signal, half).real)},
                 1,
                 tiles_.points() * padded_inputs_ - half});
        const void* const taps[4][2] = {{signal.real, signal.imaginary},
                                        {negated, signal.real},
                                        {signal.real, signal.imaginary},
                                        {signal.imaginary, negated}};
        for (int tap = 0; tap < 4; ++tap) std::copy_n(taps[tap], 2, table + tap * rows);
        table += 2, parts += 3 * part;
      }
    }
  }

  void transform_outputs(const ConvTile& tile, int64_t panel, float* parts) const {
    const int64_t width = panels_.width(panel), part = part_floats(width);
    const Interval channels = panels_.columns({panel, panel + 1});
    const int64_t offset = channels.begin - panels_.first_column(tile.units.begin);
    const auto store = [&](void* sums, int64_t row, int64_t rows, int64_t column) {
      const int64_t columns = std::min(tiles_.columns, tile.window[2].output - column);
      for (int64_t r = 0; r < rows && columns > 0; ++r) {
        float* line = static_cast<float*>(sums) + r * tiles_.width * width;
        if (const std::byte* addend = tile.addend.at(0, row + r, column, offset)) {
          add_({{float_operand(line, width), float_operand(line, width),
                 float_operand(addend, tile.addend.strides[2])},
                columns,
                channels.size()});
        }
        activate_({line, reinterpret_cast<float*>(tile.y.at(0, row + r, column, offset)), columns,
                   channels.size(), width, tile.y.strides[2], filter_.activation.alpha,
                   filter_.activation.beta});
      }
    };
    SplitComplex spare = advanced({parts, parts + part}, 2 * tiles_.pairs(tile.window) * part);
    for (int64_t row = 0; row < tile.window[1].output; row += tiles_.rows) {
      const int64_t rows = std::min(tiles_.rows, tile.window[1].output - row);
      for (int64_t column = 0; column < tile.window[2].output; column += 2 * tiles_.columns) {
        // With its parts exchanged, a signal is transformed back.
        SplitComplex signal{parts + part, parts};
        transform_columns(signal, spare, width);
        transform_rows(signal, spare, rows, width);
        store(signal.imaginary, row, rows, column);
        store(signal.real, row, rows, column + tiles_.columns);
        parts += 2 * part;
      }
    }
  }

  Filter filter_;
  FftTiles tiles_;
  PanelGemm gemm_;
  Panels panels_;
  int64_t padded_inputs_;
  FourierPlan down_, across_;
  kernels::FftFamily::Function fft_;
  kernels::ElementwiseFamily::Function negate_, add_;
  kernels::ActivationFamily::Function copy_, activate_;
  std::shared_ptr<const WeightSpectra> weights_;
};

}  // namespace

MethodCost estimate_fft(const Filter& filter, const Window& window) {
  const MethodCost cost = choose_tiles(filter, window).second;
  return cost.packed_bytes <= most_spectrum_bytes(filter) ? cost : MethodCost{INFINITY};
}

std::shared_ptr<const Method> make_fft(const Filter& filter, const Window& window) {
  return std::make_shared<const FftMethod>(filter, window);
}

}  // namespace swath::ops
