#include "ops/quantized/winograd.h"

#include <atomic>
#include <cstring>

#include "cpu/parallel.h"
#include "kernels/quantized_winograd/quantized_winograd.h"
#include "ops/conv/geometry.h"
#include "ops/conv/method.h"
#include "ops/gemm/split.h"
#include "ops/quantized/layers.h"
#include "ops/quantized/staging.h"

namespace swath::ops {

using kernels::QuantizedWinogradFamily;

// A "unit" is as many of the plain weights' panels as the epilogue takes at once. For each unit,
// point and panel in turn, there is a matrix with a row for each pair of input channels.
struct WinogradWeights::Form {
  Form(const Context& context, const PackedWeights& plain, int tile_size)
      : tile(tile_size),
        kernel(kernels::select<QuantizedWinogradFamily>(context, tile).function()),
        panels(plain.panels()),
        inputs(plain.depth / 3),
        points((tile + 2) * (tile + 2)),
        pairs(ceil_div(inputs, 2)),
        panels_per_unit(4 / plain.kernel.vectors) {}

  int64_t units() const { return ceil_div(panels.count(), panels_per_unit); }
  Interval panels_of(int64_t unit) const {
    return {unit * panels_per_unit, std::min(panels.count(), (unit + 1) * panels_per_unit)};
  }
  // In int16, from one point's matrix to the next.
  int64_t matrix_stride(int64_t unit) const {
    const Interval own = panels_of(unit);
    return 2 * pairs * (panels.first_column(own.end) - panels.first_column(own.begin));
  }
  int16_t* matrix(int64_t panel, int64_t point) const {
    const int64_t unit = panel / panels_per_unit;
    const int64_t before = panels.first_column(panels_of(unit).begin);
    return reinterpret_cast<int16_t*>(memory.get()) + point * matrix_stride(unit) +
           2 * pairs * (before * points + panels.first_column(panel) - before);
  }
  int64_t bytes() const { return points * pairs * panels.padded_columns() * 4; }

  int64_t tiles(const Window& window) const {
    return ceil_div(window[1].output, tile) * ceil_div(window[2].output, tile);
  }
  // For one tile.
  double input_cycles() const {
    return real(ceil_div(pairs, kernel.product.lanes)) * (tile == 4 ? 110 : 30);
  }
  double cycles() const {
    constexpr int64_t kChannelsToStartAndStore = 24;
    const double columns = real(panels.padded_columns());
    return real(points * (inputs + kChannelsToStartAndStore)) * columns / kernel.speed +
           input_cycles() + columns / kernel.product.lanes * (tile == 4 ? 130 : 40);
  }

  int tile;
  QuantizedWinogradFamily::Function kernel;
  Panels panels;
  int64_t inputs, points, pairs, panels_per_unit;
  AlignedBytes memory;
};

namespace {

using WinogradForm = WinogradWeights::Form;

// Returns whether the kernel is exact with these weights.
bool transform_panel(const PackedWeights& plain, const WinogradForm& form, int64_t panel,
                     int16_t* taps) {
  const int64_t width = form.panels.width(panel);
  const int64_t count = 2 * form.pairs * width;
  std::memset(taps, 0, 9 * count * sizeof(int16_t));
  for (int tap = 0; tap < 9; ++tap) {
    for (int64_t c = 0; c < form.inputs; ++c) {
      plain.unpack(form.panels, panel, tap / 3, tap % 3 * form.inputs + c,
                   taps + tap * count + c / 2 * 2 * width + c % 2, 2);
    }
  }
  // Blocks of a fixed length are what compilers turn into vector code at -O2.
  constexpr int kBlock = 8;
  for (int64_t first = 0; first < 2 * width; first += kBlock) {
    int totals[kBlock] = {};
    int16_t largest[kBlock] = {};
    for (int64_t row = 0; row < 9 * form.pairs; ++row) {
      for (int i = 0; i < kBlock; ++i) {
        const int16_t weight = taps[row * 2 * width + first + i];
        const auto magnitude = std::max(weight, static_cast<int16_t>(-weight));
        totals[i] += magnitude;
        largest[i] = std::max(largest[i], magnitude);
      }
    }
    for (int i = 0; i < kBlock; ++i) {
      if (largest[i] > form.kernel.largest_weight) return false;
      if (totals[i] + totals[i ^ 1] > form.kernel.largest_total) return false;
    }
  }
  form.kernel.weights(taps, count, form.matrix(panel, 0),
                      form.matrix_stride(panel / form.panels_per_unit));
  return true;
}

// Tasks are ranges of rows of tiles, by ranges of units. A task goes through its tiles in blocks
// whose points stay in L2.
class WinogradJob {
 public:
  WinogradJob(const Context& context, const PackedWeights& plain, const WinogradForm& form,
              const Window& window, const ProductOperands& operands, const ProductEnds& ends)
      : context_(context),
        plain_(plain),
        form_(form),
        window_(window),
        operands_(operands),
        ends_(ends),
        stager_(context, operands.x, window, ends.input, kernels::LevelForm::kWide),
        tile_rows_(ceil_div(window[1].output, form.tile)),
        tile_columns_(ceil_div(window[2].output, form.tile)),
        input_stride_(round_up(form.pairs, form.kernel.product.lanes)),
        product_stride_(int64_t{4} * form.kernel.product.lanes) {
    // Every block reads all the weights, so more tiles are better until they overflow the cache.
    const int64_t tile_bytes = form.points * (input_stride_ + product_stride_) * 4;
    const int64_t most =
        std::clamp<int64_t>(context.state().caches.l2 * 3 / 4 / tile_bytes, 24, 64);
    block_columns_ = even_size(tile_columns_, most);
    block_rows_ = std::min(tile_rows_, most / block_columns_);
    const int64_t tiles = block_rows_ * block_columns_;
    staged_ = layout_.add<uint8_t>(stager_.bytes(box_of(0, {0, block_rows_}, {0, block_columns_})));
    inputs_ = layout_.add<float>(form.points * point_stride(tiles * input_stride_));
    products_ = layout_.add<float>(form.points * point_stride(tiles * product_stride_));
  }

  void run() const {
    const int64_t planes = operands_.x.shape()[0] * window_[0].output;
    const double tiles = real(form_.tiles(window_));
    const Split split = choose_split(
        context_, {.count = planes,
                   .row_steps = tile_rows_,
                   .column_steps = form_.units(),
                   .least_row_parts = ceil_div(tile_rows_, block_rows_),
                   .cycles = tiles * form_.cycles(),
                   .cycles_per_row_part = real(form_.bytes()) / kSharedCacheBytesPerCycle,
                   .cycles_per_column_part = tiles * form_.input_cycles()});
    const auto run_task = [&](int64_t task, std::byte* scratch) {
      const int64_t plane = task / split.column_parts / split.row_parts;
      const Interval rows =
          spread_part(tile_rows_, split.row_parts, task / split.column_parts % split.row_parts);
      const Interval units =
          spread_part(form_.units(), split.column_parts, task % split.column_parts);
      for (int64_t y = rows.begin; y < rows.end; y += block_rows_) {
        for (int64_t x = 0; x < tile_columns_; x += block_columns_) {
          run_block(plane / window_[0].output,
                    box_of(plane % window_[0].output, {y, std::min(y + block_rows_, rows.end)},
                           {x, std::min(x + block_columns_, tile_columns_)}),
                    units, scratch);
        }
      }
    };
    parallel_for(context_, planes * split.row_parts * split.column_parts, {layout_.bytes()},
                 run_task);
  }

 private:
  // Whole tiles, which may overhang the output.
  OutputBox box_of(int64_t z, Interval rows, Interval columns) const {
    return {Interval{z, z + 1},
            {rows.begin * form_.tile, rows.end * form_.tile},
            {columns.begin * form_.tile, columns.end * form_.tile}};
  }

  void run_block(int64_t item, const OutputBox& box, Interval units, std::byte* scratch) const {
    const int64_t rows = box[1].size() / form_.tile, columns = box[2].size() / form_.tile;
    const int64_t inputs_apart = point_stride(rows * columns * input_stride_);
    const int64_t products_apart = point_stride(rows * columns * product_stride_);
    float* inputs = inputs_.in(scratch);
    float* products = products_.in(scratch);
    const PlacedInput input = stager_.stage(item, box, staged_.in(scratch));
    form_.kernel.input({{rows, columns, 2 * input_stride_, 2 * inputs_apart},
                        reinterpret_cast<const int16_t*>(input.base),
                        input.tap_step[1] / 2,
                        form_.inputs,
                        reinterpret_cast<int16_t*>(inputs)});

    kernels::GemmBlock product{
        .a = {.stride = input_stride_, .count = rows * columns, .depth = form_.pairs},
        .c_stride = product_stride_,
        .low = -Epilogue::kInfinity,
        .high = Epilogue::kInfinity,
        .prefetch = true};
    kernels::QuantizedBlock block = ends_.block(kernels::LevelForm::kSigned);
    for (int64_t unit = units.begin; unit < units.end; ++unit) {
      const Interval panels = form_.panels_of(unit);
      const Interval channels = form_.panels.columns(panels);
      product.b = reinterpret_cast<const float*>(form_.matrix(panels.begin, 0));
      for (int64_t point = 0; point < form_.points; ++point) {
        product.a.matrix = inputs + point * inputs_apart;
        product.c = products + point * products_apart;
        for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
          product.columns = form_.panels.width(panel);
          form_.kernel.product.multiply(product);
          product.b += form_.pairs * product.columns;
          product.c += product.columns;
        }
      }
      plain_.describe(0, form_.panels, panels.begin, block);
      block.columns = channels.size();
      place_results(operands_, item, box, channels.begin, block.y);
      form_.kernel.output({{rows, columns, product_stride_, products_apart},
                           reinterpret_cast<const int32_t*>(products),
                           std::min(box[1].end, window_[1].output) - box[1].begin,
                           std::min(box[2].end, window_[2].output) - box[2].begin,
                           window_[2].output},
                          block);
    }
  }

  const Context& context_;
  const PackedWeights& plain_;
  const WinogradForm& form_;
  const Window& window_;
  const ProductOperands& operands_;
  const ProductEnds& ends_;
  Stager stager_;
  int64_t tile_rows_, tile_columns_;
  // From tile to tile, in lanes of 32 bits.
  int64_t input_stride_, product_stride_;
  int64_t block_rows_ = 1, block_columns_ = 1;
  ScratchLayout layout_;
  ScratchLayout::Slot<uint8_t> staged_;
  ScratchLayout::Slot<float> inputs_, products_;
};

}  // namespace

std::shared_ptr<const WinogradWeights> WinogradWeights::make(
    const Context& context, std::shared_ptr<const PackedWeights> plain, const Shape& shape,
    const ConvOptions& options) {
  if (options.method == ConvMethod::kGemm || product(shape) == 0 ||
      !suits_winograd(kernel_window(shape, options), options.groups)) {
    return nullptr;
  }
  return std::make_shared<const WinogradWeights>(context, std::move(plain), options.method);
}

const WinogradWeights::Form* WinogradWeights::form(int tile) const {
  const std::lock_guard lock(mutex_);
  auto& kept = forms_.at(tile / 4);
  if (kept) return kept->get();
  auto form = std::make_shared<Form>(context_, *plain_, tile);
  form->memory = allocate_aligned(form->bytes());
  const int64_t tap_bytes = 9 * form->pairs * form->panels.width(0) * 4;
  std::atomic<bool> exact = true;
  parallel_for(context_, form->panels.count(), {tap_bytes}, [&](int64_t panel, std::byte* taps) {
    if (exact && !transform_panel(*plain_, *form, panel, reinterpret_cast<int16_t*>(taps))) {
      exact = false;
    }
  });
  return kept.emplace(exact ? std::move(form) : nullptr).get();
}

const WinogradWeights::Form* WinogradWeights::choose(const Window& window) const {
  if (method_ != ConvMethod::kAuto) {
    const Form* asked = form(method_ == ConvMethod::kWinograd4 ? 4 : 2);
    require(asked != nullptr, kQuantizedConv, ": method is ", method_,
            ", whose sums would not be exact with weights this large");
    return asked;
  }
  // Transformed weights take up to eight times the room.
  constexpr double kShareWorthTheMemory = 0.8;
  const int64_t plain_bytes = plain_->panels().padded_columns() * plain_->bytes_per_column;
  const double plain = with_waiting(
      output_pixels(window) * real(plain_bytes) / plain_->kernel.speed, real(plain_bytes));
  const auto cost = [&](int tile) {
    const Form sizes(context_, *plain_, tile);
    return std::pair(with_waiting(real(sizes.tiles(window)) * sizes.cycles(), real(sizes.bytes())),
                     tile);
  };
  std::array candidates{cost(4), cost(2)};
  std::ranges::sort(candidates);
  for (const auto& [cycles, tile] : candidates) {
    if (cycles > kShareWorthTheMemory * plain) break;
    if (const Form* exact = form(tile)) return exact;
  }
  return nullptr;
}

std::string WinogradWeights::explain(const Form& form) const {
  return kernels::explain<QuantizedWinogradFamily>(context_, form.tile);
}

void WinogradWeights::run(const Form& form, const Window& window, const ProductOperands& operands,
                          const ProductEnds& ends) const {
  WinogradJob(context_, *plain_, form, window, operands, ends).run();
}

}  // namespace swath::ops
