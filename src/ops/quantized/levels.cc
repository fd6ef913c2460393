#include "ops/quantized/levels.h"

#include <cstring>

#include "cpu/parallel.h"
#include "ops/conv/geometry.h"
#include "ops/movement/copy.h"
#include "ops/weights/weight_memory.h"

namespace swath::ops {
namespace {

using kernels::QuantizedDepthwiseFamily;
using kernels::QuantizedGemmFamily;

// Copies `count` weights, a `Group` at a time, between places that are so many bytes apart.
template <class Group>
void copy_groups(const void* source, int64_t from_stride, void* target, int64_t to_stride,
                 int64_t count, uint8_t flip) {
  const auto* from = static_cast<const uint8_t*>(source);
  auto* to = static_cast<uint8_t*>(target);
  const auto flips = static_cast<Group>(flip * 0x0101010101010101U);
  int64_t i = 0;
  for (; count >= int64_t{sizeof(Group)}; count -= sizeof(Group), ++i) {
    Group group;
    std::memcpy(&group, from + i * from_stride, sizeof group);
    group ^= flips;
    std::memcpy(to + i * to_stride, &group, sizeof group);
  }
  for (int64_t j = 0; j < count; ++j) to[i * to_stride + j] = from[i * from_stride + j] ^ flip;
}

auto group_copier(int group) {
  return group == 2   ? copy_groups<uint16_t>
         : group == 4 ? copy_groups<uint32_t>
                      : copy_groups<uint64_t>;
}

struct PackedLevels final : PackedForm {
  PackedLevels(const LevelPacking& how, const LevelMatrices& given)
      : packing(how), matrices(given), memory(allocate_weights(how.bytes())) {}

  int8_t* values() const { return reinterpret_cast<int8_t*>(memory.get()); }
  bool is_lossless() const override { return !matrices.depthwise; }
  void unpack(const Context& context, const MutableView& tensor) const override {
    const MutableView ordered = transposed(tensor, matrices.order(tensor.rank()));
    const Tensor dense(ordered.info());
    packing.unpack(context, values(), static_cast<uint8_t*>(dense.data()));
    copy(context, dense, ordered);
  }

  LevelPacking packing;
  LevelMatrices matrices;
  std::shared_ptr<std::byte[]> memory;
};

}  // namespace

LevelMatrices LevelMatrices::of(ProductKind kind, const TensorInfo& levels,
                                const ConvOptions& options) {
  const LevelMatrices empty{kind, levels.dtype};
  const std::string_view op = empty.op();
  const Shape& shape = levels.shape;
  require_dtype(op, "the weights' type", levels.dtype, {DType::kUInt8, DType::kInt8});
  require_addressable(shape);
  if (kind != ProductKind::kConv) {
    require(shape.rank() > 0, op, ": the weights need at least one axis");
    check_empty_weights(op, shape);
    const Shape ordered = permuted(shape, empty.order(shape.rank()));
    const int rows = shape.rank() - 2;
    return {kind, levels.dtype,  product(ordered, 0, rows), rows < 0 ? 1 : ordered[rows],
            1,    ordered.back()};
  }
  check_filter(op, shape, options);
  require(options.method != ConvMethod::kDirect && options.method != ConvMethod::kFft, op,
          ": method is ", options.method, ", which only floats have");
  check_method(op, shape, options);
  const int64_t groups = options.groups, columns = shape[0] / groups, taps = product(shape, 2);
  if (groups > 1 && columns == 1 && shape[1] == 1)
    return {kind, levels.dtype, 1, groups, taps, 1, true};
  // A row of the window may be one run of bytes, which matters most with few channels.
  const int64_t merged = groups == 1 && options.dilation.values.back() == 1 ? shape.back() : 1;
  return {kind, levels.dtype, groups, columns, taps / merged, shape[1] * merged};
}

Dims LevelMatrices::order(int rank) const {
  if (kind == ProductKind::kConv) return channels_last_order(rank);
  Dims axes = row_major_order(rank);
  if (kind == ProductKind::kMatMul && rank > 1) std::swap(axes[rank - 2], axes[rank - 1]);
  return axes;
}

Tensor LevelMatrices::by_column(const Context& context, const Tensor& levels) const {
  Tensor ordered = transposed(levels, order(levels.rank()));
  if (ordered.is_dense()) return ordered;
  // Scratch space would stay with the thread.
  Tensor dense(ordered.info());
  copy(context, ordered, dense);
  return dense;
}

PackedFormat LevelMatrices::format(std::string_view name, std::initializer_list<int64_t> tile,
                                   const int32_t* zero_points) const {
  PackedFormat result{name, dtype, {static_cast<int64_t>(kind), groups, columns, taps, depth}};
  result.details.insert(result.details.end(), tile);
  if (zero_points != nullptr) {
    result.details.insert(result.details.end(), zero_points, zero_points + all_columns());
  }
  return result;
}

LevelPacking::LevelPacking(const Context& context, const LevelMatrices& matrices,
                           kernels::WeightTraits traits)
    : given_(matrices),
      joined_(matrices),
      traits_(traits),
      kernel_(matrices.depthwise
                  ? kernels::select<QuantizedDepthwiseFamily>(context, traits).function()
                  : kernels::select<QuantizedGemmFamily>(context, traits).function()) {
  join_narrow_groups();
  panels_ = given_.depthwise ? Panels(joined_.columns, kernel_.lanes * kernel_.vectors, 1)
                             : Panels(joined_.columns, kernel_.lanes, kernel_.vectors);
  padded_taps_ = round_up(joined_.taps, given_.depthwise ? kernel_.step : 1);
  padded_depth_ = round_up(joined_.depth, given_.depthwise ? 1 : kernel_.step);
  column_bytes_ = padded_taps_ * padded_depth_ * (kernel_.wide_weights ? 2 : 1);
  require_addressable({joined_.groups + 1, panels_.padded_columns(), column_bytes_});
}

// A group takes whole vectors, so filling one with its neighbours adds no multiplications, and
// saves their epilogues.
void LevelPacking::join_narrow_groups() {
  if (given_.kind != ProductKind::kConv || given_.depthwise || traits_.has_zero_points ||
      given_.columns == 0 || given_.depth % kernel_.group != 0) {
    return;
  }
  const int64_t together = std::clamp<int64_t>(kernel_.lanes / given_.columns, 1, given_.groups);
  joined_.groups = ceil_div(given_.groups, together);
  joined_.columns *= together;
  joined_.depth *= together;
}

std::string LevelPacking::explain(const Context& context) const {
  return given_.depthwise ? kernels::explain<QuantizedDepthwiseFamily>(context, traits_)
                          : kernels::explain<QuantizedGemmFamily>(context, traits_);
}

// Calls `visit(plain, packed, stride)` with the offsets of each tap of each column, and the
// distance between its packed groups.
template <class Visit>
void LevelPacking::for_each_run(const Context& context, const Visit& visit) const {
  const auto visit_panels = [&](Interval range) {
    for (int64_t i = range.begin; i < range.end; ++i) {
      const int64_t group = i / panels_.count(), panel = i % panels_.count();
      const Interval own = panels_.columns({panel, panel + 1});
      const int64_t first = group * joined_.columns, width = panels_.width(panel);
      const int64_t end = std::min(own.end, given_.all_columns() - first);
      for (int64_t column = own.begin; column < end; ++column) {
        const int64_t diagonal = column / given_.columns * given_.depth;
        const int64_t start = offset(group, panel) + (column - own.begin) * kernel_.group;
        for (int64_t tap = 0; tap < given_.taps; ++tap) {
          visit(((first + column) * given_.taps + tap) * given_.depth,
                start + (tap * padded_depth_ + diagonal) * width, kernel_.group * width);
        }
      }
    }
  };
  parallel_ranges(context, joined_.groups * panels_.count(),
                  static_cast<double>(given_.length() * kernel_.lanes), visit_panels);
}

void LevelPacking::pack(const Context& context, const uint8_t* levels, const int32_t* zero_points,
                        int8_t* to) const {
  std::memset(to, 0, bytes());
  if (given_.depthwise) {
    for (int64_t panel = 0; panel < panels_.count(); ++panel) {
      pack_depthwise(panel, levels, zero_points, to + offset(0, panel));
    }
    return;
  }
  const auto copy_run = group_copier(kernel_.group);
  for_each_run(context, [&](int64_t plain, int64_t packed, int64_t stride) {
    copy_run(levels + plain, kernel_.group, to + packed, stride, given_.depth, given_.flip());
  });
  constexpr uint64_t kOnes = 0x0101010101010101U;
  for (int64_t tap = 0; has_ones() && tap < given_.taps; ++tap) {
    copy_run(&kOnes, 0, to + weight_bytes() + tap * padded_depth_ * kernel_.lanes,
             int64_t{kernel_.group} * kernel_.lanes, given_.depth, 0);
  }
}

void LevelPacking::unpack(const Context& context, const int8_t* from, uint8_t* levels) const {
  const auto copy_run = group_copier(kernel_.group);
  for_each_run(context, [&](int64_t plain, int64_t packed, int64_t stride) {
    copy_run(from + packed, stride, levels + plain, kernel_.group, given_.depth, given_.flip());
  });
}

void LevelPacking::pack_depthwise(int64_t panel, const uint8_t* levels, const int32_t* zero_points,
                                  int8_t* to) const {
  const Interval columns = panels_.columns({panel, panel + 1});
  const int64_t width = panels_.width(panel), group = kernel_.group;
  for (int64_t lane = 0; lane < width; ++lane) {
    // A narrow panel is there twice, so that a kernel may take two pixels at once.
    const int64_t place = kernels::plain_position(lane / 4 * 4, kernel_.lanes) + lane % 4;
    const int64_t column =
        columns.begin + (2 * columns.size() <= width ? place % (width / 2) : place);
    for (int64_t tap = 0; column < columns.end && tap < given_.taps; ++tap) {
      const int64_t at = (tap / group * width + lane) * group + tap % group;
      const auto weight = static_cast<int8_t>(levels[column * given_.taps + tap] ^ given_.flip());
      if (kernel_.wide_weights) {
        reinterpret_cast<int16_t*>(to)[at] =
            static_cast<int16_t>(weight - (zero_points != nullptr ? zero_points[column] : 0));
      } else {
        to[at] = weight;
      }
    }
  }
}

std::shared_ptr<const int8_t> LevelPacking::packed(const Context& context, const Weights& weights,
                                                   const int32_t* zero_points) const {
  const PackedFormat format =
      given_.format(given_.depthwise ? "quantized_depthwise" : "quantized_gemm",
                    {kernel_.lanes, kernel_.vectors, kernel_.group, kernel_.step,
                     kernel_.wide_weights, has_ones()},
                    kernel_.wide_weights ? zero_points : nullptr);
  const auto form = weights.packed<PackedLevels>(context, format, [&](const Tensor& levels) {
    auto fresh = std::make_shared<const PackedLevels>(*this, given_);
    pack(context, static_cast<const uint8_t*>(given_.by_column(context, levels).data()),
         zero_points, fresh->values());
    return fresh;
  });
  return {form, form->values()};
}

}  // namespace swath::ops
