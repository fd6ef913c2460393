#include "ops/quantized/product.h"

#include "cpu/parallel.h"
#include "ops/conv/geometry.h"
#include "ops/gemm/split.h"
#include "ops/movement/copy.h"
#include "ops/quantized/coding.h"
#include "ops/quantized/winograd.h"

namespace swath::ops {
namespace {

using kernels::QuantizedBlock;

// Enough rows for each weight that is read from the shared cache to be worth its wait.
constexpr int64_t kLeastRowsPerBlock = 48;
constexpr int64_t kMostRowsPerBlock = 4096;

bool has_adjacent_channels(const TensorView& view) {
  return view.shape()[4] == 1 || view.strides()[4] == 1;
}

// The distance between pixels, if it is the same within and between the lines of a plane.
std::optional<int64_t> pixel_stride(const TensorView& view) {
  const Shape& shape = view.shape();
  const Strides& strides = view.strides();
  if (!has_adjacent_channels(view)) return std::nullopt;
  if (shape[3] == 1) return strides[2];
  if (shape[2] == 1 || strides[2] == shape[3] * strides[3]) return strides[3];
  return std::nullopt;
}

// With a window of one, all the pixels of a batch can be one line.
void flatten_if_pointwise(Window& window, ProductOperands& operands) {
  if (!is_pointwise(window)) return;
  const int64_t pixels = product(operands.x.shape(), 0, 4);
  const auto flatten = [&](TensorView& view) {
    const Shape line{1, 1, 1, pixels, view.shape()[4]};
    const std::optional<Strides> strides = strides_for_reshape(view, line);
    if (strides) view.reframe(line, *strides);
    return strides.has_value();
  };
  ProductOperands flat = operands;
  if (!flatten(flat.x) || !flatten(flat.y) || (flat.residual && !flatten(*flat.residual))) return;
  operands = flat;
  window = {WindowAxis(), WindowAxis(), WindowAxis{pixels, pixels}};
}

// All but where the results go.
kernels::QuantizedResults describe_results(std::string_view op, const ProductCoding& coding,
                                           DType own, const ProductOperands& operands) {
  kernels::QuantizedResults results{.dtype = own, .scale = 1};
  results.stride = *pixel_stride(operands.y) * size_of(own);
  if (!is_byte(own)) return results;
  results.scale = coding.requantization.output.scale;
  results.coding = output_coding(op, own, coding.requantization.output, coding.clamp);
  if (operands.residual) {
    results.residual_stride = *pixel_stride(*operands.residual);
    results.addition =
        byte_arithmetic(op, BinaryKind::kAdd, own, operands.residual->dtype(), coding.addition);
  }
  return results;
}

// Tasks are ranges of lines, or of one line's pixels, by ranges of panels. A task goes through its
// outputs in blocks whose input stays in cache from one panel to the next.
class Job {
 public:
  Job(const Context& context, const PackedWeights& weights, const Window& window,
      const ProductOperands& operands, const ProductEnds& ends, const MatrixOfItem* matrix_of)
      : context_(context),
        weights_(weights),
        panels_(weights.panels()),
        groups_(matrix_of != nullptr ? 1 : weights.groups),
        window_(window),
        operands_(operands),
        matrix_of_(matrix_of),
        stager_(context, operands.x, window, ends.input, weights.kernel.form),
        width_taps_(weights.taps / (window[0].kernel * window[1].kernel)),
        prototype_(ends.block(weights.kernel.form)) {
    prototype_.a.depth = weights.padded_depth;
    prototype_.prefetch = weight_bytes() > context.state().caches.l1;
    // Kernels read whole steps, which may run on into the next pixel, or past the last.
    in_place_ =
        stager_.is_ready() && !weights.depthwise && weights.padded_depth == weights.depth &&
        groups_ * weights.columns == operands.y.shape()[4] &&
        (width_taps_ == window[2].kernel || operands.x.strides()[3] == operands.x.shape()[4]);
    size_blocks();
  }

  void run() const {
    const bool one_line = window_[1].output == 1;
    const int64_t tile = weights_.kernel.rows;
    const int64_t planes = operands_.x.shape()[0] * window_[0].output;
    const int64_t row_steps = one_line ? ceil_div(window_[2].output, tile) : window_[1].output;
    const int64_t all_panels = groups_ * panels_.count();
    const auto pixels = static_cast<double>(window_[1].output * window_[2].output);
    const auto bytes = static_cast<double>(weight_bytes());
    const Split split = choose_split(
        context_,
        {.count = planes,
         .row_steps = row_steps,
         .column_steps = weights_.depthwise ? 1 : all_panels,
         .cycles = pixels * (bytes / weights_.kernel.speed + static_cast<double>(all_panels) * 8),
         .cycles_per_row_part = bytes / kMemoryBytesPerCycle,
         .cycles_per_column_part =
             pixels * static_cast<double>(stager_.bytes_per_output()) / kSharedCacheBytesPerCycle});

    const auto run_task = [&](int64_t task, std::byte* scratch) {
      const int64_t plane = task / split.column_parts / split.row_parts;
      const Interval rows =
          spread_part(row_steps, split.row_parts, task / split.column_parts % split.row_parts);
      const Interval panels =
          spread_part(all_panels, split.column_parts, task % split.column_parts);
      const int64_t z = plane % window_[0].output;
      OutputBox box{Interval{z, z + 1}, rows, {0, window_[2].output}};
      if (one_line) {
        box[1] = {0, 1};
        box[2] = {rows.begin * tile, std::min(rows.end * tile, window_[2].output)};
      }
      run_blocks(plane / window_[0].output, box, panels, scratch);
    };
    parallel_for(context_, planes * split.row_parts * split.column_parts, {layout_.bytes()},
                 run_task);
  }

 private:
  int64_t weight_bytes() const {
    return groups_ * panels_.padded_columns() * weights_.bytes_per_column;
  }

  void size_blocks() {
    const CacheSizes& caches = context_.state().caches;
    // Small weights are cheap to read again, so the input may as well stay in the first cache.
    const bool shallow = weight_bytes() <= caches.l2 / 4 && window_[1].kernel == 1;
    const int64_t budget = shallow ? caches.l1 / 4 : weights_.depthwise ? caches.l1 : caches.l2 / 4;
    const int64_t rows = std::clamp(budget / std::max<int64_t>(1, stager_.bytes_per_output()),
                                    kLeastRowsPerBlock, kMostRowsPerBlock);
    const int64_t tile = weights_.kernel.rows;
    // Lines are cut only if they are long, since several whole ones share their staged rows.
    const int64_t widest = window_[1].output > 1 ? kMostRowsPerBlock / 8 : rows;
    block_width_ = std::min(window_[2].output, round_up(widest, tile));
    block_lines_ = block_width_ < window_[2].output
                       ? 1
                       : std::clamp<int64_t>(rows / block_width_, 1, window_[1].output);
    const OutputBox largest{Interval{0, 1}, {0, block_lines_}, {0, block_width_}};
    // Joined groups may read on past the last pixel's channels.
    const int64_t overhang = weights_.depth * stager_.level_bytes();
    staged_ = layout_.add<uint8_t>(in_place_ ? 0 : checked_add(stager_.bytes(largest), overhang));
    starts_ = layout_.add<int64_t>(block_lines_ * block_width_);
    row_sums_ = layout_.add<int32_t>(block_lines_ * block_width_);
    taps_ = layout_.add<int64_t>(weights_.padded_taps);
  }

  void run_blocks(int64_t item, const OutputBox& box, Interval panels, std::byte* scratch) const {
    if (box[1].size() == 0 || box[2].size() <= 0) return;
    const int64_t lines = even_size(box[1].size(), block_lines_);
    const int64_t width = round_up(even_size(box[2].size(), block_width_), weights_.kernel.rows);
    for (int64_t y = box[1].begin; y < box[1].end; y += lines) {
      for (int64_t x = box[2].begin; x < box[2].end; x += width) {
        run_block(
            item,
            {box[0], {y, std::min(y + lines, box[1].end)}, {x, std::min(x + width, box[2].end)}},
            panels, scratch);
      }
    }
  }

  void list_offsets(const PlacedInput& input, const OutputBox& box, std::byte* scratch,
                    kernels::QuantizedRows& rows) const {
    int64_t* taps = taps_.in(scratch);
    rows.taps = {taps, static_cast<size_t>(weights_.taps)};
    std::fill(taps + weights_.taps, taps + weights_.padded_taps, 0);
    for (int64_t z = 0; z < window_[0].kernel; ++z) {
      for (int64_t y = 0; y < window_[1].kernel; ++y) {
        for (int64_t x = 0; x < width_taps_; ++x) {
          *taps++ = z * input.tap_step[0] + y * input.tap_step[1] + x * input.tap_step[2];
        }
      }
    }
    rows.count = box[1].size() * box[2].size();
    rows.stride = input.output_step[2];
    if (box[1].size() == 1) return;
    int64_t* starts = starts_.in(scratch);
    rows.starts = starts;
    for (int64_t y = 0; y < box[1].size(); ++y) {
      for (int64_t x = 0; x < box[2].size(); ++x)
        *starts++ = y * input.output_step[1] + x * rows.stride;
    }
  }

  // The kernel itself adds up each row, as its product with a column of ones.
  void sum_rows(kernels::QuantizedRows& rows, int32_t* sums) const {
    static constexpr std::array<int32_t, 64> kZeros{};
    static constexpr std::array<float, 64> kScales{};
    weights_.kernel.multiply(
        {.a = rows,
         .weights = weights_.ones,
         .columns = 1,
         .column = {kZeros.data(), kZeros.data(), kScales.data()},
         .y = {DType::kInt32, reinterpret_cast<uint8_t*>(sums), sizeof(int32_t), 1}});
    rows.sums = sums;
  }

  void run_block(int64_t item, const OutputBox& box, Interval panels, std::byte* scratch) const {
    const PlacedInput input =
        in_place_ ? stager_.in_place(item, box) : stager_.stage(item, box, staged_.in(scratch));
    QuantizedBlock block = prototype_;
    list_offsets(input, box, scratch, block.a);
    int64_t group = panels.begin / panels_.count(), panel = panels.begin % panels_.count();
    for (int64_t i = panels.begin; i < panels.end; ++i) {
      const int64_t column = panels_.first_column(panel);
      block.a.base = input.base +
                     stager_.level_bytes() * (weights_.depthwise ? column : group * weights_.depth);
      if (weights_.ones != nullptr && (panel == 0 || i == panels.begin)) {
        sum_rows(block.a, row_sums_.in(scratch));
      }
      weights_.describe(matrix_of_ != nullptr ? (*matrix_of_)(item) : group, panels_, panel, block);
      const int64_t channel = group * weights_.columns + column;
      block.columns = std::min(block.columns, operands_.y.shape()[4] - channel);
      place_results(operands_, item, box, channel, block.y);
      weights_.kernel.multiply(block);
      if (++panel == panels_.count()) {
        panel = 0;
        ++group;
      }
    }
  }

  const Context& context_;
  const PackedWeights& weights_;
  Panels panels_;
  int64_t groups_;
  const Window& window_;
  const ProductOperands& operands_;
  const MatrixOfItem* matrix_of_;
  Stager stager_;
  int64_t width_taps_;
  QuantizedBlock prototype_;
  bool in_place_ = false;
  int64_t block_lines_ = 1, block_width_ = 1;
  ScratchLayout layout_;
  ScratchLayout::Slot<uint8_t> staged_;
  ScratchLayout::Slot<int64_t> starts_, taps_;
  ScratchLayout::Slot<int32_t> row_sums_;
};

}  // namespace

void place_results(const ProductOperands& operands, int64_t item, const OutputBox& box,
                   int64_t channel, kernels::QuantizedResults& results) {
  const auto offset_in = [&](const TensorView& view) {
    const Strides& strides = view.strides();
    return size_of(view.dtype()) *
           (item * strides[0] + box[0].begin * strides[1] + box[1].begin * strides[2] +
            box[2].begin * strides[3] + channel);
  };
  results.data = static_cast<uint8_t*>(operands.y.data()) + offset_in(operands.y);
  if (const auto& residual = operands.residual) {
    results.residual = static_cast<const uint8_t*>(residual->data()) + offset_in(*residual);
  }
}

DType check_product(std::string_view op, DType x, const ProductCoding& coding) {
  const Requantization& how = coding.requantization;
  byte_coding(op, "x", x, how.input.zero_point);
  const DType dtype = how.dtype.value_or(x);
  require_dtype(op, "dtype", dtype, {DType::kUInt8, DType::kInt8, DType::kInt32, DType::kFloat32});
  if (is_byte(dtype)) {
    output_coding(op, dtype, how.output, coding.clamp);
  } else {
    require(how.output == Quantization() && coding.clamp.kind == ActivationKind::kIdentity, op,
            ": dtype is ", dtype, "; an output quantization or an activation needs uint8 or int8");
  }
  return dtype;
}

void run_product(const Context& context, std::string_view op, const PackedWeights& weights,
                 const Window& given_window, const ProductCoding& coding,
                 const ProductOperands& given, const WinogradWeights* winograd,
                 const MatrixOfItem* matrix_of) {
  const DType own = check_product(op, given.x.dtype(), coding);
  if (given.y.elements() == 0) return;
  ProductOperands operands = given;
  std::optional<DenseInput> x, residual;
  std::optional<DenseOutput> y;
  if (!has_adjacent_channels(given.x)) operands.x = x.emplace(context, given.x).view();
  if (given.residual && !pixel_stride(*given.residual)) {
    operands.residual = residual.emplace(context, *given.residual).view();
  }
  if (!pixel_stride(given.y)) operands.y = y.emplace(context, given.y).view();
  Window window = given_window;
  if (matrix_of == nullptr) flatten_if_pointwise(window, operands);

  const Quantization& input = coding.requantization.input;
  const ProductEnds ends{byte_coding(op, "x", given.x.dtype(), input.zero_point), input.scale,
                         describe_results(op, coding, own, operands)};
  if (const auto* form = winograd != nullptr ? winograd->choose(window) : nullptr) {
    winograd->run(*form, window, operands, ends);
  } else {
    Job(context, weights, window, operands, ends, matrix_of).run();
  }
  if (y) y->finish();
}

}  // namespace swath::ops
