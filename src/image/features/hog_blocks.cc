#include "image/features/hog_blocks.h"

#include <cmath>
#include <cstring>

#include "cpu/parallel.h"

namespace swath::image {
namespace {

constexpr int64_t kMaxHogCell = 64;
constexpr int64_t kMaxHogBlock = 8;
constexpr int64_t kMaxHogBins = 64;
constexpr int64_t kMaxHogPixels = int64_t{1} << 30;

}  // namespace

class HogBlocks::Band {
 public:
  struct Memory {
    Memory(const HogOptions& options, const HogLayout& layout, int64_t channels) {
      ScratchLayout block;
      pixels = block.add<float>(3 * channels * (options.cell + 2) * layout.bin_stride);
      votes = block.add<float>((options.cell + 1) * layout.cell_stride);
      cleared_bytes = block.bytes();
      ring = block.add<float>(options.cell * layout.row_stride);
      blocks = block.add<float>(layout.row_stride);
      bytes = block.bytes();
    }

    ScratchLayout::Slot<float> pixels, votes, ring, blocks;
    int64_t cleared_bytes, bytes;
  };

  Band(const HogBlocks& plan, const InputRows& image, const HogLayout& layout, const Memory& memory,
       int64_t first_row, std::byte* scratch)
      : plan_(plan),
        options_(plan.options_),
        image_(image),
        layout_(layout),
        memory_(memory),
        scratch_(scratch),
        channel_stride_((options_.cell + 2) * layout.bin_stride),
        next_row_(first_row * options_.cell) {
    // Lanes beyond the last cell are computed too, and stray bits could be slow denormals.
    std::memset(scratch, 0, memory.cleared_bytes);
    sort_pixels(next_row_ - 1);
    sort_pixels(next_row_);
  }

  // Rows come in order.
  const float* blocks(int64_t y) {
    const int64_t top = y * options_.cell;
    for (; next_row_ < top + options_.block * options_.cell; ++next_row_) sum_across(next_row_);
    float* const row = memory_.blocks.in(scratch_);
    for (int64_t down = 0; down < options_.block; ++down) {
      const CellWeights& cell = plan_.cells_[down];
      for (int64_t t = 0; t < std::ssize(cell.weights); ++t) taps_[t] = sums(top + cell.first + t);
      const int64_t length = options_.block * layout_.cell_stride;
      plan_.sum_taps(taps_, cell.weights, row + down * length, length);
    }
    plan_.kernel_.normalize(row, layout_.bin_stride, options_.bins, options_.block * options_.block,
                            layout_.cell_stride);
    return row;
  }

 private:
  // Each channel has a row for every place in a cell, and one more for the neighbour on each side.
  float* pixels(int64_t y) const {
    return memory_.pixels.in(scratch_) + (y + 1) % 3 * image_.channels() * channel_stride_;
  }

  float* sums(int64_t y) const {
    const int64_t slot = y % (options_.block * options_.cell);
    return memory_.ring.in(scratch_) + slot * options_.block * layout_.cell_stride;
  }

  void sort_pixels(int64_t y) const {
    const int64_t cell = options_.cell, cells = image_.width() / cell, pitch = layout_.bin_stride;
    const int64_t channels = image_.channels(), step = cell * channels;
    const float* const levels = plan_.levels_.data();
    const std::byte* row = image_.row(border_index(y, image_.height(), Border::kReflect101));
    for (int64_t c = 0; c < channels; ++c) {
      const uint8_t* const samples = reinterpret_cast<const uint8_t*>(row) + c;
      float* const before = pixels(y) + c * channel_stride_;
      float* const after = before + (cell + 1) * pitch;
      for (int64_t place = 0; place < cell; ++place) {
        const uint8_t* from = samples + place * channels;
        float* to = before + (place + 1) * pitch;
        _Pragma("GCC unroll 8") for (int64_t i = 0; i < cells; ++i) to[i] = levels[from[i * step]];
      }
      const auto beyond = [&](int64_t x) {
        return levels[samples[border_index(x, image_.width(), Border::kReflect101) * channels]];
      };
      before[0] = beyond(-1);
      std::copy_n(after - pitch, cells - 1, before + 1);
      std::copy_n(before + pitch + 1, cells - 1, after);
      after[cells - 1] = beyond(cells * cell);
    }
  }

  void sum_across(int64_t y) {
    const int64_t pitch = layout_.bin_stride, side = options_.cell;
    sort_pixels(y + 1);
    float* const votes = memory_.votes.in(scratch_);
    for (int64_t place = 0; place < side; ++place) {
      const int64_t at = (place + 1) * pitch;
      plan_.kernel_.vote({pixels(y) + at - pitch, pixels(y) + at + pitch, pixels(y - 1) + at,
                          pixels(y + 1) + at, image_.channels(), channel_stride_},
                         pitch, options_.bins, votes + place * layout_.cell_stride);
    }
    for (int64_t across = 0; across < options_.block; ++across) {
      const CellWeights& cell = plan_.cells_[across];
      for (int64_t t = 0; t < std::ssize(cell.weights); ++t) {
        const int64_t x = cell.first + t;
        taps_[t] = votes + x % side * layout_.cell_stride + x / side;
      }
      plan_.sum_taps(taps_, cell.weights, sums(y) + across * layout_.cell_stride,
                     layout_.cell_stride);
    }
  }

  const HogBlocks& plan_;
  const HogOptions& options_;
  const InputRows& image_;
  const HogLayout& layout_;
  const Memory& memory_;
  std::byte* const scratch_;
  const int64_t channel_stride_;
  int64_t next_row_;
  const float* taps_[2 * kMaxHogCell];
};

HogBlocks::HogBlocks(const char* op, const Context& context, const HogOptions& options)
    : op_(op),
      options_(options),
      kernel_(kernels::select<kernels::HogFamily>(context, {}).function()),
      sum_(kernels::select<kernels::TapFamily>(
               context, {kernels::Combine::kSum, DType::kFloat32, DType::kFloat32})
               .function()) {
  require(options.cell >= 1 && options.cell <= kMaxHogCell, op, ": cell is ", options.cell,
          "; it must be from 1 to ", kMaxHogCell);
  require(options.block >= 1 && options.block <= kMaxHogBlock, op, ": block is ", options.block,
          "; it must be from 1 to ", kMaxHogBlock);
  require(options.bins >= 2 && options.bins <= kMaxHogBins, op, ": bins is ", options.bins,
          "; it must be from 2 to ", kMaxHogBins);
  const FloatMode mode(Denormals::kKeep);
  for (int value = 0; value < 256; ++value) {
    levels_[value] = static_cast<float>(options.gamma ? std::sqrt(value) : value);
  }
  // A pixel is shared between the nearest cells, and counts less towards the block's edges.
  const auto cell = static_cast<double>(options.cell);
  const double side = static_cast<double>(options.block) * cell;
  for (int index = 0; index < options.block; ++index) {
    CellWeights& counted = cells_.emplace_back();
    for (int x = 0; x < side; ++x) {
      const double share = 1 - std::abs((x + 0.5) / cell - (index + 0.5));
      if (share <= 0) continue;
      if (counted.weights.empty()) counted.first = x;
      const double deviations = (x - side / 2) / (side / 4);
      counted.weights.push_back(
          {static_cast<float>(share * std::exp(-deviations * deviations / 2))});
    }
  }
}

Size HogBlocks::check(const TensorInfo& image) const {
  const ImageShape shape = check_image(op_, image, {DType::kUInt8});
  require(shape.channels >= 1 && shape.channels <= 4, op_, ": image is ", image,
          "; it must have from 1 to 4 channels");
  require(image.elements() / shape.channels <= kMaxHogPixels, op_, ": image is ", image,
          "; it must have at most 2^30 pixels");
  return shape.size();
}

Size HogBlocks::blocks_in(Size image) const {
  const auto along = [&](int64_t pixels) {
    return std::max<int64_t>(pixels / options_.cell - (options_.block - 1), 0);
  };
  return {along(image.height), along(image.width)};
}

HogLayout HogBlocks::lay_out(Size image) const {
  const int64_t bin_stride = round_up(image.width / options_.cell, kernels::kHogBlock);
  const int64_t cell_stride = std::max(options_.bins * bin_stride, kernels::kRowBlock);
  return {blocks_in(image), bin_stride, cell_stride, options_.block * options_.block * cell_stride};
}

void HogBlocks::sum_taps(const float* const* taps, std::span<const kernels::TapWeight> weights,
                         float* to, int64_t length, float bias) const {
  sum_({.taps = reinterpret_cast<const std::byte* const*>(taps),
        .weights = weights.data(),
        .count = std::ssize(weights),
        .to = reinterpret_cast<std::byte*>(to),
        .length = length,
        .finish = {.bias = bias}});
}

void HogBlocks::run(const Context& context, const InputRows& image,
                    FunctionRef<void(int64_t, const float*)> deliver) const {
  const HogLayout layout = lay_out({image.height(), image.width()});
  const Band::Memory memory(options_, layout, image.channels());
  const int64_t rows = layout.blocks.height;
  // Each band has to fill its ring.
  const int64_t bands =
      std::min(task_count(context, 4 * static_cast<double>(image.height() * image.width())),
               std::max(std::min<int64_t>(context.threads(), rows), rows / (8 * options_.block)));
  parallel_for(context, bands, {memory.bytes}, [&](int64_t index, std::byte* scratch) {
    const Interval part = even_part(rows, bands, index);
    Band band(*this, image, layout, memory, part.begin, scratch);
    for (int64_t y = part.begin; y < part.end; ++y) deliver(y, band.blocks(y));
  });
}

}  // namespace swath::image
