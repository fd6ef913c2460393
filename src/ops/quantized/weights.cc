#include "ops/quantized/weights.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "base/dtypes.h"
#include "base/memory.h"
#include "cpu/parallel.h"
#include "ops/movement/copy.h"
#include "ops/quantized/coding.h"

namespace swath::ops {
namespace {

using kernels::QuantizedDepthwiseFamily;
using kernels::QuantizedGemmFamily;

constexpr int64_t kLargestSum = std::numeric_limits<int32_t>::max();
// Kernels read whole panels of each column's parameters.
constexpr int64_t kWidestPanel = 64;

void check_operands(const WeightOperands& operands) {
  const std::string_view op = operands.op;
  const WeightShape& shape = operands.shape;
  require_dtype(op, "the weights' type", operands.levels.dtype(), {DType::kUInt8, DType::kInt8});
  const auto check = [&](const char* name, const std::optional<TensorView>& view,
                         bool (*is_right)(DType), const char* types) {
    if (!view) return;
    require(is_right(view->dtype()), op, ": ", name, " is ", view->dtype(), "; it must be ", types);
    const int64_t count = view->elements();
    require(count == 1 || count == shape.columns || count == shape.groups * shape.columns, op, ": ",
            name, " has the shape ", view->shape(),
            "; it must have one element, or one for each output channel");
  };
  check("the weights' scale", operands.scale, is_float, "a float");
  check("the weights' zero point", operands.zero_point, is_integer, "an integer");
  check(
      "bias", operands.bias, [](DType dtype) { return dtype == DType::kInt32 || is_float(dtype); },
      "int32 or a float");
}

// A parameter's value for each column.
template <class T>
class PerColumn {
 public:
  PerColumn(const Context& context, const std::optional<TensorView>& given, T otherwise)
      : otherwise_(otherwise),
        dense_(context, given.value_or(TensorView(&otherwise_, Shape())), dtype_of<T>()),
        values_(dense_.view().data<T>(), dense_.view().elements()) {}

  std::span<const T> values() const { return values_; }
  T operator[](int64_t column) const {
    const int64_t count = std::ssize(values_);
    return values_[count == 1 ? 0 : column < count ? column : column % count];
  }

 private:
  T otherwise_;
  DenseInput dense_;
  std::span<const T> values_;
};

// Blocks of a fixed length are what compilers turn into vector code at -O2.
int64_t sum_of_levels(const uint8_t* bytes, int64_t count, uint8_t flip) {
  int64_t sum = 0, i = 0;
  for (; i + 32 <= count; i += 32) {
    uint16_t block = 0;
    for (int j = 0; j < 32; ++j) block += static_cast<uint8_t>(bytes[i + j] ^ flip);
    sum += block;
  }
  for (; i < count; ++i) sum += bytes[i] ^ flip;
  return sum;
}

// Copies one run of a column, a `Group` at a time, to places `stride` apart.
template <class Group>
void spread(const uint8_t* from, int64_t count, uint8_t flip, int8_t* to, int64_t stride) {
  const auto flips = static_cast<Group>(flip * 0x0101010101010101U);
  for (; count >= int64_t{sizeof(Group)}; count -= sizeof(Group)) {
    Group group;
    std::memcpy(&group, from, sizeof group);
    group ^= flips;
    std::memcpy(to, &group, sizeof group);
    from += sizeof group;
    to += stride;
  }
  for (int64_t i = 0; i < count; ++i) to[i] = static_cast<int8_t>(from[i] ^ flip);
}

class Packer {
 public:
  Packer(const Context& context, const WeightOperands& operands)
      : context_(context),
        op_(operands.op),
        values_(context, operands.levels),
        flip_(operands.levels.dtype() == DType::kUInt8 ? 0x80 : 0),
        given_(operands.shape),
        length_(given_.taps * given_.depth),
        scales_(context, operands.scale, 1),
        zero_points_(context, operands.zero_point, 0),
        has_real_bias_(operands.bias && is_float(operands.bias->dtype())),
        bias_(context, has_real_bias_ ? std::nullopt : operands.bias, 0),
        real_bias_(context, has_real_bias_ ? operands.bias : std::nullopt, 0),
        packed_{operands.shape} {
    choose_kernel();
    const int64_t columns = checked_mul(packed_.groups, packed_.panels().padded_columns());
    levels_ = layout_.add<int8_t>(checked_mul(columns, packed_.bytes_per_column));
    ones_ =
        layout_.add<int8_t>(needs_row_sums() ? packed_.kernel.lanes * packed_.bytes_per_column : 0);
    for (auto& slot : integers_) slot = layout_.add<int32_t>(columns + kWidestPanel);
    for (auto& slot : reals_) slot = layout_.add<float>(columns + kWidestPanel);
  }

  int64_t bytes() const { return layout_.bytes(); }

  PackedWeights pack(std::byte* memory) const {
    std::memset(memory, 0, bytes());
    PackedWeights packed = packed_;
    const Panels panels = packed.panels();
    packed.levels = levels_.in(memory);
    packed.column = pack_parameters(memory);
    const auto pack_panels = [&](Interval range) {
      for (int64_t i = range.begin; i < range.end; ++i) {
        const int64_t group = i / panels.count(), panel = i % panels.count();
        const Interval columns = panels.columns({panel, panel + 1});
        int8_t* to = levels_.in(memory) +
                     (group * panels.padded_columns() + columns.begin) * packed.bytes_per_column;
        if (packed.depthwise) {
          pack_depthwise(columns, to);
          continue;
        }
        const int64_t first = group * packed.columns, width = panels.width(panel);
        for (int64_t column = columns.begin; column < std::min(columns.end, all_columns() - first);
             ++column) {
          const int64_t diagonal =
              column < given_.columns ? 0 : column / given_.columns * given_.depth;
          pack_column(run_of(first + column), given_.depth, flip_,
                      to + diagonal * width + (column - columns.begin) * packed.kernel.group,
                      width);
        }
      }
    };
    parallel_ranges(context_, packed.groups * panels.count(),
                    static_cast<double>(length_ * packed.kernel.lanes), pack_panels);
    if (needs_row_sums()) {
      const Scratch ones(packed.depth);
      std::memset(ones.data(), 1, packed.depth);
      pack_column(ones.data<uint8_t>(), 0, 0, ones_.in(memory), packed.kernel.lanes);
      packed.ones = ones_.in(memory);
    }
    return packed;
  }

 private:
  const uint8_t* run_of(int64_t column) const {
    return static_cast<const uint8_t*>(values_.view().data()) + column * length_;
  }
  // These two are as int8, whatever the caller's type.
  int weight(int64_t column, int64_t i) const {
    return static_cast<int8_t>(run_of(column)[i] ^ flip_);
  }
  int zero_point(int64_t column) const { return static_cast<int>(zero_points_[column]) - flip_; }

  int64_t all_columns() const { return given_.groups * given_.columns; }

  bool needs_row_sums() const {
    return packed_.traits.has_zero_points && !packed_.kernel.wide_weights;
  }

  void choose_kernel() {
    for (const float scale : scales_.values()) {
      require(std::isfinite(scale), op_, ": the weights' scale holds ", scale,
              "; it must be finite");
    }
    for (const int64_t value : zero_points_.values()) {
      byte_coding(op_, "the weights", values_.view().dtype(), value);
      packed_.traits.has_zero_points |= value != flip_;
    }
    const int64_t count = values_.view().elements();
    packed_.traits.has_minus_128 =
        count > 0 && std::memchr(run_of(0), 0x80 ^ flip_, count) != nullptr;
    const kernels::QuantizedKernel& kernel = packed_.kernel =
        packed_.depthwise
            ? kernels::select<QuantizedDepthwiseFamily>(context_, packed_.traits).function()
            : kernels::select<QuantizedGemmFamily>(context_, packed_.traits).function();
    join_narrow_groups();
    packed_.padded_taps = round_up(packed_.taps, packed_.depthwise ? kernel.step : 1);
    packed_.padded_depth = round_up(packed_.depth, packed_.depthwise ? 1 : kernel.step);
    packed_.bytes_per_column =
        packed_.padded_taps * packed_.padded_depth * (kernel.wide_weights ? 2 : 1);
  }

  // A group takes whole vectors, so filling one with its neighbours adds no multiplications, and
  // saves their epilogues.
  void join_narrow_groups() {
    if (!given_.groups_are_channels || given_.depthwise || packed_.traits.has_zero_points ||
        given_.columns == 0 || given_.depth % packed_.kernel.group != 0) {
      return;
    }
    const int64_t joined =
        std::clamp<int64_t>(packed_.kernel.lanes / given_.columns, 1, given_.groups);
    packed_.groups = ceil_div(given_.groups, joined);
    packed_.columns *= joined;
    packed_.depth *= joined;
  }

  // Whether the bias may be added to any sum of this column in 32 bits.
  bool has_room_for_bias(int64_t column) const {
    const int64_t room = kLargestSum - std::abs(int64_t{bias_[column]});
    if (length_ <= room / (255 * 255)) return true;
    const int origin = zero_point(column);
    int64_t largest = 0;
    for (int64_t i = 0; i < length_; ++i) largest += 255 * std::abs(weight(column, i) - origin);
    require(largest <= kLargestSum, op_, ": a sum of ", length_, " products with these weights ",
            "could reach ", largest, ", which 32 bits cannot hold");
    return largest <= room;
  }

  kernels::QuantizedColumns pack_parameters(std::byte* memory) const {
    int32_t* sums = integers_[0].in(memory);
    int32_t* bias = integers_[1].in(memory);
    int32_t* large_bias = integers_[2].in(memory);
    int32_t* zero_points = integers_[3].in(memory);
    float* scales = reals_[0].in(memory);
    float* real_bias = reals_[1].in(memory);
    bool has_large_bias = false;
    const int64_t padded = packed_.panels().padded_columns();
    for (int64_t group = 0, column = 0; column < all_columns(); ++group) {
      const int64_t end = std::min(column + packed_.columns, all_columns());
      for (int64_t i = group * padded; column < end; ++i, ++column) {
        const bool fits = has_room_for_bias(column);
        has_large_bias |= !fits;
        (fits ? bias : large_bias)[i] = bias_[column];
        zero_points[i] = zero_point(column);
        sums[i] = static_cast<int32_t>(sum_of_levels(run_of(column), length_, flip_ ^ 0x80) -
                                       length_ * (zero_points[i] + 128));
        scales[i] = scales_[column];
        real_bias[i] = real_bias_[column];
      }
    }
    return {sums,
            bias,
            scales,
            has_real_bias_ ? real_bias : nullptr,
            needs_row_sums() ? zero_points : nullptr,
            has_large_bias ? large_bias : nullptr};
  }

  void pack_column(const uint8_t* from, int64_t tap_stride, uint8_t flip, int8_t* to,
                   int64_t width) const {
    const int group = packed_.kernel.group;
    const auto copy = group == 2   ? spread<uint16_t>
                      : group == 4 ? spread<uint32_t>
                                   : spread<uint64_t>;
    for (int64_t tap = 0; tap < packed_.taps; ++tap) {
      copy(from + tap * tap_stride, given_.depth, flip, to + tap * packed_.padded_depth * width,
           group * width);
    }
  }

  void pack_depthwise(Interval columns, int8_t* to) const {
    const kernels::QuantizedKernel& kernel = packed_.kernel;
    const int64_t width = int64_t{kernel.lanes} * kernel.vectors;
    for (int64_t lane = 0; lane < width; ++lane) {
      // A narrow panel is there twice, so that a kernel may take two pixels at once.
      const int64_t place = kernels::plain_position(lane / 4 * 4, kernel.lanes) + lane % 4;
      const int64_t column =
          columns.begin + (2 * columns.size() <= width ? place % (width / 2) : place);
      for (int64_t tap = 0; column < columns.end && tap < packed_.taps; ++tap) {
        const int64_t at = (tap / kernel.group * width + lane) * kernel.group + tap % kernel.group;
        if (kernel.wide_weights) {
          reinterpret_cast<int16_t*>(to)[at] =
              static_cast<int16_t>(weight(column, tap) - zero_point(column));
        } else {
          to[at] = static_cast<int8_t>(weight(column, tap));
        }
      }
    }
  }

  const Context& context_;
  std::string_view op_;
  DenseInput values_;
  // Makes a weight's byte an int8.
  uint8_t flip_;
  WeightShape given_;
  int64_t length_;
  PerColumn<float> scales_;
  PerColumn<int64_t> zero_points_;
  bool has_real_bias_;
  PerColumn<int32_t> bias_;
  PerColumn<float> real_bias_;
  PackedWeights packed_;
  ScratchLayout layout_;
  ScratchLayout::Slot<int8_t> levels_, ones_;
  std::array<ScratchLayout::Slot<int32_t>, 4> integers_;
  std::array<ScratchLayout::Slot<float>, 2> reals_;
};

}  // namespace

void PackedWeights::describe(int64_t group, const Panels& panels, int64_t panel,
                             kernels::QuantizedBlock& block) const {
  const Interval own = panels.columns({panel, panel + 1});
  const int64_t first = group * panels.padded_columns() + own.begin;
  const auto advanced = [&](const auto* values) { return values ? values + first : values; };
  block.weights = levels + first * bytes_per_column;
  block.columns = own.size();
  block.column = {advanced(column.sums),        advanced(column.bias),
                  advanced(column.scales),      advanced(column.real_bias),
                  advanced(column.zero_points), advanced(column.large_bias)};
}

void PackedWeights::unpack(const Panels& panels, int64_t panel, int64_t tap, int64_t k, int16_t* to,
                           int64_t stride) const {
  const Interval own = panels.columns({panel, panel + 1});
  const int64_t group = kernel.group, within = k & (group - 1);
  const int8_t* from = levels + own.begin * bytes_per_column +
                       (tap * padded_depth + k - within) * panels.width(panel) + within;
  for (int64_t i = 0; i < own.size(); ++i) {
    const int origin = column.zero_points != nullptr ? column.zero_points[own.begin + i] : 0;
    to[i * stride] = static_cast<int16_t>(from[i * group] - origin);
  }
}

std::string PackedWeights::explain(const Context& context) const {
  return depthwise ? kernels::explain<QuantizedDepthwiseFamily>(context, traits)
                   : kernels::explain<QuantizedGemmFamily>(context, traits);
}

std::shared_ptr<const PackedWeights> pack_weights(const Context& context,
                                                  const WeightOperands& operands) {
  struct Owner : PackedWeights {
    AlignedBytes memory;
  };
  check_operands(operands);
  const Packer packer(context, operands);
  AlignedBytes memory = allocate_aligned(packer.bytes());
  const PackedWeights packed = packer.pack(memory.get());
  return std::make_shared<const Owner>(Owner{packed, std::move(memory)});
}

void with_packed_weights(const Context& context, const WeightOperands& operands,
                         FunctionRef<void(const PackedWeights&)> use) {
  check_operands(operands);
  const Packer packer(context, operands);
  const Scratch memory(packer.bytes());
  use(packer.pack(memory.data()));
}

}  // namespace swath::ops
