#include "ops/small_weights/strips.h"

#include <cstring>

#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/movement/copy.h"
#include "ops/weights/weight_memory.h"
#include "os/pages.h"

namespace swath::ops {
namespace {

// Exchanges the bits of `mask` with those `distance` above them.
uint32_t exchanged(uint32_t bits, uint32_t mask, int distance) {
  const uint32_t different = (bits >> distance ^ bits) & mask;
  return bits ^ different ^ different << distance;
}

// Whether the matrix has each of the tensor's elements once, but for the padding of a last byte.
bool covers(const StoredMatrix& stored, const TensorInfo& tensor) {
  const int64_t count = stored.columns * stored.depth;
  return stored.repeats == 1 && stored.index(stored.columns - 1, stored.depth - 1) == count - 1 &&
         tensor.elements() == (stored.bits > 0 ? ceil_div(count * stored.bits, 8) : count);
}

// For floats that do not repeat.
template <class View>
View floats_in(const View& tensor, const StoredMatrix& stored, Interval columns) {
  return reframed(tensor, {columns.size(), stored.depth}, {stored.column_step, stored.depth_step},
                  columns.begin * stored.column_step);
}

}  // namespace

std::shared_ptr<const PackedStrips> PackedStrips::of(const Context& context, const Weights& weights,
                                                     const StoredMatrix& stored, int width,
                                                     int step) {
  const DType type = stored.bits > 0      ? DType::kUInt32
                     : stored.repeats > 1 ? weights.info().dtype
                                          : weights.narrowest_type(context);
  const PackedFormat format{
      "strips",
      type,
      {stored.columns, stored.depth, stored.column_step, stored.depth_step, stored.bits,
       stored.is_signed, stored.high_first, stored.repeats, width, step}};
  return weights.packed<PackedStrips>(context, format, [&](const Tensor& contents) {
    return std::make_shared<const PackedStrips>(context, weights, contents, stored, type, width,
                                                step);
  });
}

PackedStrips::PackedStrips(const Context& context, const Weights& weights, const Tensor& contents,
                           const StoredMatrix& stored, DType type, int width, int step)
    : stored_(stored),
      lane_(type),
      width_(width),
      per_lane_(stored.bits == 0 ? 1 : 32 / std::max(stored.bits, 4)),
      lines_(ceil_div(round_up(stored.depth, step), per_lane_)),
      is_lossless_(covers(stored, contents.info())),
      memory_(allocate_weights(checked_mul(ceil_div(stored.columns, width), strip_bytes()))) {
  constexpr int64_t kBytesAtOnce = 1 << 20;
  const DenseInput dense(context, contents);
  const int64_t strips = ceil_div(stored.columns, width);
  const int64_t at_once = std::max<int64_t>(context.threads(), kBytesAtOnce / strip_bytes());
  const bool discards = is_lossless_ && stored.depth_step == 1 && contents.is_dense() &&
                        strips > at_once && weights.is_last_use();
  const int64_t column_bits =
      stored.depth * (stored.bits > 0 ? stored.bits : 8 * size_of(contents.dtype()));
  for (int64_t first = 0; first < strips; first += at_once) {
    parallel_ranges(context, std::min(at_once, strips - first), static_cast<double>(strip_bytes()),
                    {strip_bytes()}, [&](Interval range, std::byte* scratch) {
                      for (int64_t i = range.begin; i < range.end; ++i) {
                        pack_strip(context, dense.view(), first + i, scratch);
                      }
                    });
    if (!discards) continue;
    os::discard_pages(static_cast<const std::byte*>(contents.data()),
                      columns_of(first + at_once - 1).end * column_bits / 8);
  }
}

kernels::WeightCoding PackedStrips::coding() const {
  using enum kernels::WeightCoding;
  if (stored_.bits > 0) return stored_.bits == 8 ? kLevels8 : kLevels4;
  return lane_ == DType::kFloat32 ? kFloat32 : lane_ == DType::kFloat16 ? kFloat16 : kBFloat16;
}

Interval PackedStrips::columns_of(int64_t strip) const {
  return {strip * width_, std::min(stored_.columns, (strip + 1) * width_)};
}

MutableView PackedStrips::lanes_of(Interval columns) const {
  const int64_t offset = columns.begin / width_ * strip_bytes();
  return {memory_.get() + offset + columns.begin % width_ * size_of(lane_),
          {lane_, {columns.size(), lines_}},
          {1, width_}};
}

int PackedStrips::shift_of(int64_t k) const {
  return per_lane_ == 4 ? 8 * static_cast<int>(k & 3) : 4 * kernels::nibble_place(k & 7);
}

void PackedStrips::pack_levels(const void* tensor, int64_t column, uint32_t* lanes) const {
  const StoredMatrix stored = stored_;
  int64_t done = 0;
  // Most files have whole lanes already.
  if (stored.depth_step == 1 && stored.bits >= 4 &&
      stored.index(column, 0) * stored.bits % 8 == 0) {
    done = stored.depth / per_lane_;
    std::memcpy(lanes, static_cast<const uint8_t*>(tensor) + stored.locate(column, 0).first,
                done * 4);
    const uint32_t signs = stored.sign_bit() * (stored.bits == 4 ? 0x11111111U : 0x01010101U);
    for (int64_t i = 0; i < done; ++i) {
      uint32_t lane = lanes[i] ^ signs;
      if (stored.high_first) lane = exchanged(lane, 0x0f0f0f0f, 4);
      lanes[i] = stored.bits == 4 ? exchanged(exchanged(lane, 0xff00, 8), 0xf000f0, 4) : lane;
    }
  }
  for (int64_t line = done, k = done * per_lane_; line < lines_; ++line) {
    uint32_t lane = 0;
    for (const int64_t end = std::min(k + per_lane_, stored.depth); k < end; ++k) {
      lane |= static_cast<uint32_t>(stored.unsigned_level(tensor, column, k)) << shift_of(k);
    }
    lanes[line] = lane;
  }
}

// The columns are made one after the other in scratch space, and then turned.
void PackedStrips::pack_strip(const Context& context, const TensorView& tensor, int64_t strip,
                              std::byte* scratch) const {
  const Interval columns = columns_of(strip);
  const int64_t size = size_of(lane_);
  const MutableView packed = lanes_of({columns.begin, columns.begin + width_});
  // Floats that lie column beside column go straight to their places.
  const bool is_turned = stored_.bits == 0 && stored_.column_step == 1 && stored_.repeats == 1;
  const MutableView to = is_turned ? packed : MutableView(scratch, packed.info());
  std::memset(to.data(), 0, strip_bytes());
  if (stored_.bits == 0 && stored_.repeats == 1) {
    copy_here(context, floats_in(tensor, stored_, columns),
              reframed(to, {columns.size(), stored_.depth}, to.strides()));
  } else {
    for (int64_t column = columns.begin; column < columns.end; ++column) {
      std::byte* lanes = scratch + (column - columns.begin) * lines_ * size;
      if (stored_.bits > 0) pack_levels(tensor.data(), column, reinterpret_cast<uint32_t*>(lanes));
      for (int64_t k = 0; stored_.bits == 0 && k < stored_.depth; ++k) {
        std::memcpy(lanes + k * size,
                    static_cast<const std::byte*>(tensor.data()) + stored_.index(column, k) * size,
                    size);
      }
    }
  }
  if (!is_turned) copy_here(context, to, packed);
}

void PackedStrips::read_column(const Context& context, int64_t column, float* to) const {
  const MutableView lanes = lanes_of({column, column + 1});
  if (stored_.bits == 0) {
    const Shape shape{stored_.depth};
    return copy_here(context, reframed(lanes, shape, {width_}), MutableView(to, shape));
  }
  const uint32_t mask = per_lane_ == 4 ? 255 : 15;
  const uint32_t* lane = lanes.data<uint32_t>();
  for (int64_t k = 0; k < stored_.depth; lane += width_) {
    for (const int64_t end = std::min(k + per_lane_, stored_.depth); k < end; ++k) {
      to[k] = static_cast<float>(*lane >> shift_of(k) & mask);
    }
  }
}

void PackedStrips::unpack(const Context& context, const MutableView& tensor) const {
  if (stored_.bits == 0) {
    for (int64_t strip = 0; strip * width_ < stored_.columns; ++strip) {
      const Interval columns = columns_of(strip);
      copy_here(context, sliced(lanes_of(columns), 1, 0, stored_.depth),
                floats_in(tensor, stored_, columns));
    }
    return;
  }
  auto* bytes = static_cast<uint8_t*>(std::memset(tensor.data(), 0, tensor.info().bytes()));
  std::vector<float> levels(stored_.depth);
  for (int64_t column = 0; column < stored_.columns; ++column) {
    read_column(context, column, levels.data());
    for (int64_t k = 0; k < stored_.depth; ++k) {
      const auto [byte, shift] = stored_.locate(column, k);
      bytes[byte] |= (static_cast<int>(levels[k]) ^ stored_.sign_bit()) << shift;
    }
  }
}

}  // namespace swath::ops
