// The plain 8-bit product, for matrices, convolutions and depthwise layers.
#include "ops/quantized/methods.h"
#include "ops/quantized/staging.h"

namespace swath::ops {
namespace {

class QuantizedGemmMethod final : public Method {
 public:
  QuantizedGemmMethod(const Context& context, const LevelPacking& packing,
                      const QuantizedShapes& shapes)
      : context_(context),
        packing_(packing),
        shapes_(shapes),
        stager_(context, shapes.x, shapes.inputs, packing.kernel().form),
        groups_(has_matrix_for_each_image() ? 1 : packing.matrices().groups) {}

  MethodNeeds needs() const override {
    return {.x = shapes_.x,
            .y = shapes_.y,
            .separate_images = has_matrix_for_each_image(),
            .hooks = packing_.kernel().hooks};
  }

  // A unit is one panel of one group.
  int64_t units() const override { return all_panels(); }
  Interval output_channels(Interval units) const override {
    if (units.size() == this->units()) return {0, shapes_.outputs};
    return {first_channel(units.begin), first_channel(units.end)};
  }
  Interval input_channels(Interval units) const override {
    return packing_.matrices().depthwise ? output_channels(units) : Interval{0, shapes_.inputs};
  }

  // A tile's input stays in cache from one panel to the next.
  Blocking blocking(const Window& window, bool) const override {
    // Enough for each weight that is read from the shared cache to be worth its wait.
    constexpr int64_t kLeastPixels = 48, kMostPixels = 4096;
    const CoreCosts costs = costs_of(context_);
    const CacheSizes& caches = context_.state().caches;
    // Small weights are cheap to read again, so the input may as well stay in the first cache.
    const bool shallow = weight_bytes() <= caches.l2 / 4 && window[1].kernel == 1;
    const int64_t room = shallow                         ? caches.l1 / 2
                         : packing_.matrices().depthwise ? 2 * caches.l1
                                                         : caches.l2 / 4;
    const int64_t step = packing_.kernel().rows;
    const int64_t input_bytes =
        std::max(stager_.bytes_per_output(window), packed_bytes(step) / step);
    const int64_t fitting =
        std::clamp(room / std::max<int64_t>(1, input_bytes), kLeastPixels, kMostPixels);
    // Lines are cut only if they are long, since several whole ones share their staged rows.
    const int64_t line =
        window[1].output > 1 ? std::min(window[2].output, kMostPixels / 8) : fitting;
    const double pixels = output_pixels(window), bytes = real(weight_bytes());
    return {.column_step = step,
            .most_pixels = std::max(fitting, round_up(line, step)),
            .most_units = units(),
            .cycles = pixels *
                      (bytes / packing_.kernel().speed + real(all_panels()) * costs.finish_levels),
            .cycles_per_pixel_part = bytes / costs.memory_bytes,
            .cycles_per_unit_part = pixels * (packing_.matrices().depthwise
                                                  ? costs.finish_levels
                                                  : real(input_bytes) / costs.shared_cache_bytes)};
  }

  int64_t scratch_bytes(const Window& largest, int64_t) const override {
    // Joined groups may read on past the last pixel's channels.
    const int64_t overhang = packing_.matrices().depth * stager_.level_bytes();
    return checked_add(layout(largest).staged.offset,
                       checked_add(stager_.bytes(largest), overhang));
  }

  void compute(const ConvTile& tile, std::byte* scratch) const override {
    const QuantizedCall& call = *tile.quantized;
    const Layout slots = layout(tile.window);
    const PlacedInput input =
        reads_in_place(tile)
            ? Stager::in_place(tile.x, tile.window)
            : stager_.for_channels(input_channels(tile.units).size())
                  .stage(tile.x, tile.window, call.input, slots.staged.in(scratch));
    kernels::QuantizedBlock block = call.block(packing_.kernel().form, tile);
    block.a.depth = packing_.padded_depth();
    block.prefetch = weight_bytes() > context_.state().caches.l1;
    const int64_t lines = tile.rows_at_once();
    list_offsets(input, tile.window, lines, slots, scratch, block.a);
    for (int64_t row = 0; row < tile.window[1].output; row += lines) {
      multiply(tile, row, input.base + row * input.output_step[1], slots, scratch, block);
    }
  }

  std::string explain() const override { return packing_.explain(context_); }

 private:
  struct Layout {
    ScratchLayout::Slot<int64_t> taps, starts;
    ScratchLayout::Slot<int32_t> row_sums;
    ScratchLayout::Slot<uint8_t> packed;
    // The last, and as long as it needs to be.
    ScratchLayout::Slot<uint8_t> staged;
  };

  Layout layout(const Window& window) const {
    const int64_t pixels = window[1].output * window[2].output;
    ScratchLayout scratch;
    return {scratch.add<int64_t>(packing_.padded_taps()), scratch.add<int64_t>(pixels),
            scratch.add<int32_t>(pixels), scratch.add<uint8_t>(packed_bytes(pixels)),
            scratch.add<uint8_t>(0)};
  }

  int64_t packed_bytes(int64_t pixels) const {
    const auto bytes = packing_.kernel().packed_bytes;
    return bytes != nullptr ? bytes(pixels, packing_.padded_taps() * packing_.padded_depth()) : 0;
  }

  bool has_matrix_for_each_image() const { return shapes_.matrices.rank() > 0; }
  int64_t all_panels() const { return groups_ * packing_.panels().count(); }
  int64_t weight_bytes() const { return packing_.offset(groups_, 0); }
  int64_t first_channel(int64_t panel) const {
    const Panels& panels = packing_.panels();
    return std::min(shapes_.outputs, panel / panels.count() * packing_.matrices().columns +
                                         panels.first_column(panel % panels.count()));
  }
  // Unless the weights are depthwise, the window's width may be part of their depth.
  int64_t width_taps(const Window& window) const {
    const int64_t rows = window[0].kernel * window[1].kernel;
    return packing_.matrices().taps == rows ? 1 : window[2].kernel;
  }

  int64_t matrix_of(int64_t image) const {
    const Shape &own = shapes_.matrices, &all = shapes_.images;
    int64_t matrix = 0, stride = 1;
    for (int i = own.rank() - 1, axis = all.rank() - 1; i >= 0; --i, --axis) {
      matrix += image % own[i] * stride;
      stride *= own[i];
      image /= all[axis];
    }
    return matrix;
  }

  // Kernels read whole steps, which may run on into the next pixel, or past the last.
  bool reads_in_place(const ConvTile& tile) const {
    const LevelMatrices& matrices = packing_.matrices();
    return !matrices.depthwise && packing_.padded_depth() == matrices.depth &&
           groups_ * matrices.columns == shapes_.outputs && stager_.is_ready(tile.window) &&
           (width_taps(tile.window) == tile.window[2].kernel ||
            tile.x.strides[2] == shapes_.inputs);
  }

  void list_offsets(const PlacedInput& input, const Window& window, int64_t lines,
                    const Layout& slots, std::byte* scratch, kernels::QuantizedRows& rows) const {
    const int64_t count = packing_.matrices().taps, across = width_taps(window);
    int64_t* taps = slots.taps.in(scratch);
    rows.taps = {taps, static_cast<size_t>(count)};
    std::fill(taps + count, taps + packing_.padded_taps(), 0);
    for (int64_t z = 0; z < window[0].kernel; ++z) {
      for (int64_t y = 0; y < window[1].kernel; ++y) {
        for (int64_t x = 0; x < across; ++x) {
          *taps++ = z * input.tap_step[0] + y * input.tap_step[1] + x * input.tap_step[2];
        }
      }
    }
    const int64_t width = window[2].output, down = input.output_step[1],
                  step = input.output_step[2];
    rows.count = lines * width;
    rows.stride = step;
    if (lines == 1) return;
    int64_t* starts = slots.starts.in(scratch);
    rows.starts = starts;
    for (int64_t y = 0; y < lines; ++y) {
      for (int64_t x = 0; x < width; ++x) *starts++ = y * down + x * step;
    }
  }

  // The kernel itself adds up each row, as its product with a column of ones.
  void sum_rows(const int8_t* levels, kernels::QuantizedRows& rows, int32_t* sums) const {
    static constexpr std::array<int32_t, 64> kZeros{};
    static constexpr std::array<float, 64> kScales{};
    packing_.kernel().multiply(
        {.a = rows,
         .weights = levels + packing_.weight_bytes(),
         .columns = 1,
         .column = {kZeros.data(), kZeros.data(), kScales.data()},
         .y = {DType::kInt32, reinterpret_cast<uint8_t*>(sums), sizeof(int32_t), 1}});
    rows.sums = sums;
  }

  void multiply(const ConvTile& tile, int64_t row, const uint8_t* input, const Layout& slots,
                std::byte* scratch, kernels::QuantizedBlock block) const {
    const kernels::QuantizedRows rows = block.a;
    const QuantizedCall& call = *tile.quantized;
    const LevelMatrices& matrices = packing_.matrices();
    const Panels& panels = packing_.panels();
    const Interval range = tile.units;
    const int64_t own_matrix = matrix_of(tile.image), own_column = own_matrix * matrices.columns;
    int64_t group = groups_ > 1 ? range.begin / panels.count() : 0;
    int64_t panel = range.begin - group * panels.count();
    const int64_t first = group * matrices.columns + panels.first_column(panel);
    for (int64_t i = range.begin; i < range.end; ++i) {
      const Interval columns = panels.columns({panel, panel + 1});
      if (matrices.depthwise) {
        block.a.base = input + stager_.level_bytes() * (columns.begin - first);
      } else if (panel == 0 || i == range.begin) {
        block.a = rows;
        block.a.base = input + stager_.level_bytes() * group * matrices.depth;
        if (const auto pack = packing_.kernel().pack)
          block.a = pack(block.a, slots.packed.in(scratch));
        if (call.columns.zero_points != nullptr) {
          sum_rows(call.levels, block.a, slots.row_sums.in(scratch));
        }
      }
      const int64_t channel = group * matrices.columns + columns.begin;
      block.weights = call.levels + packing_.offset(own_matrix + group, panel);
      call.aim(block, own_column + channel, std::min(columns.size(), shapes_.outputs - channel),
               tile, own_column + first, row);
      packing_.kernel().multiply(block);
      if (++panel == panels.count()) {
        panel = 0;
        ++group;
      }
    }
  }

  Context context_;
  LevelPacking packing_;
  QuantizedShapes shapes_;
  Stager stager_;
  // Groups of channels. The matrices of a batch count as images instead.
  int64_t groups_;
};

}  // namespace

kernels::QuantizedBlock QuantizedCall::block(kernels::LevelForm form, const ConvTile& tile) const {
  const int lower = form == kernels::LevelForm::kSigned ? 128 : 0;
  kernels::QuantizedBlock start{.a = {.zero_point = input.zero_point - lower, .scale = input_scale},
                                .y = results};
  start.y.stride = tile.y.strides[2] * tile.y.size;
  start.y.residual_stride = tile.addend.strides[2];
  return start;
}

void QuantizedCall::aim(kernels::QuantizedBlock& block, int64_t channel, int64_t count,
                        const ConvTile& tile, int64_t first_channel, int64_t row) const {
  const auto moved = [&](const auto* values) { return values ? values + channel : values; };
  block.columns = count;
  block.column = {moved(columns.sums),      moved(columns.bias),        moved(columns.scales),
                  moved(columns.real_bias), moved(columns.zero_points), moved(columns.large_bias)};
  const int64_t offset = channel - first_channel;
  block.y.data = reinterpret_cast<uint8_t*>(tile.y.at(0, row, 0, offset));
  block.y.residual = reinterpret_cast<const uint8_t*>(tile.addend.at(0, row, 0, offset));
}

MethodCost estimate_quantized_gemm(const LevelPacking& packing, const Window& window) {
  const double bytes = real(packing.weight_bytes());
  return {output_pixels(window) * bytes / packing.kernel().speed, bytes};
}

std::shared_ptr<const Method> make_quantized_gemm(const Context& context,
                                                  const LevelPacking& packing,
                                                  const QuantizedShapes& shapes) {
  return std::make_shared<const QuantizedGemmMethod>(context, packing, shapes);
}

}  // namespace swath::ops
