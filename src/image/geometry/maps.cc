#include "image/geometry/maps.h"

#include <cmath>

#include "base/dtypes.h"
#include "cpu/float_mode.h"

namespace swath::image {
namespace {

using kernels::kRemapGroup;
using kernels::Phase;

void read_row(const TensorView& map, int64_t row, Interval columns, float* to) {
  visit_dtype_among<float, double>(map.dtype(), [&]<class T>(T) {
    const T* from = map.data<T>() + row * map.strides()[0];
    const int64_t step = map.strides()[1];
    for (int64_t c = columns.begin; c < columns.end; ++c)
      *to++ = static_cast<float>(from[c * step]);
  });
}

const float* in_place(const TensorView& map, int64_t row, int64_t column) {
  if (map.dtype() != DType::kFloat32 || map.strides()[1] != 1) return nullptr;
  return map.data<float>() + row * map.strides()[0] + column;
}

}  // namespace

kernels::Coordinates MapViews::read(Sampler& sampler, int64_t row, Interval columns) const {
  const kernels::Coordinates at{in_place(x, row, columns.begin), in_place(y, row, columns.begin)};
  if (at.x != nullptr && at.y != nullptr) {
    prefetch_bytes(at.x + kRowsAhead * x.strides()[0], columns.size() * sizeof(float));
    prefetch_bytes(at.y + kRowsAhead * y.strides()[0], columns.size() * sizeof(float));
    if (columns.size() % kRemapGroup == 0) return at;
  }
  read_row(x, row, columns, sampler.x());
  read_row(y, row, columns, sampler.y());
  return sampler.padded(columns.size());
}

Flow MapViews::typical_flow() const {
  const Size whole = size();
  if (whole.height < 2 || whole.width < 2) return {};
  const auto median_change = [&](const TensorView& map, int down, int across) {
    float changes[9];
    for (int i = 0; i < 9; ++i) {
      const int64_t row = (whole.height - 2) / 4 * (1 + i / 3);
      const int64_t column = (whole.width - 2) / 4 * (1 + i % 3);
      float here, there;
      read_row(map, row, {column, column + 1}, &here);
      read_row(map, row + down, {column + across, column + across + 1}, &there);
      changes[i] = std::isnan(there - here) ? 0 : there - here;
    }
    std::ranges::nth_element(changes, changes + 4, {}, [](float x) { return std::abs(x); });
    return changes[4];
  };
  return {median_change(y, 0, 1), median_change(x, 1, 0), median_change(y, 1, 0)};
}

MapViews check_maps(const TensorView& map_x, const TensorView& map_y) {
  require(map_x.rank() == 2, "remap: map_x is ", map_x.info(), "; it must be HW");
  require(map_y.shape() == map_x.shape(), "remap: map_y is ", map_y.info(),
          "; it must have the shape of map_x, ", map_x.shape());
  require_dtype("remap", "map_x", map_x.dtype(), {DType::kFloat32, DType::kFloat64});
  require_dtype("remap", "map_y", map_y.dtype(), {DType::kFloat32, DType::kFloat64});
  require_addressable(map_x.shape());
  return {map_x, map_y};
}

Tensor copy_map(const TensorView& map) {
  if (map.dtype() == DType::kFloat32) return Tensor::copy_of(map);
  const FloatMode mode(Denormals::kKeep);
  Tensor copy(TensorInfo{DType::kFloat32, map.shape()});
  const int64_t width = map.shape()[1];
  for (int64_t row = 0; width > 0 && row < map.shape()[0]; ++row) {
    read_row(map, row, {0, width}, copy.data<float>() + row * width);
  }
  return copy;
}

CompiledMaps::CompiledMaps(const MapViews& maps, const SamplerPlan& plan)
    : spans_across_(ceil_div(maps.size().width, plan.span)),
      row_cells_(round_up(maps.size().width, kRemapGroup)) {
  const FloatMode mode(Denormals::kKeep);
  if (plan.sampling.phase() == Phase::kFractions) return;
  const Size size = maps.size();
  const bool has_steps = plan.sampling.phase() == Phase::kSteps;
  const int64_t count = checked_mul(size.height, row_cells_);
  ScratchLayout layout;
  const auto offsets = layout.add<int32_t>(count);
  const auto steps = layout.add<uint16_t>(count);
  memory_ = allocate_aligned(has_steps ? layout.bytes() : steps.offset);
  cells_ = {offsets.in(memory_.get()), has_steps ? steps.in(memory_.get()) : nullptr};
  inside_.resize(size.height * spans_across_);
  masks_.resize(count / kRemapGroup);

  Scratch scratch(plan.scratch.bytes());
  Sampler sampler(plan, nullptr, scratch.data());
  for (int64_t span = 0; span < std::ssize(inside_); ++span) {
    const int64_t row = span / spans_across_;
    const int64_t left = span % spans_across_ * plan.span;
    const Interval columns{left, std::min(size.width, left + plan.span)};
    const int64_t first = row * row_cells_ + left;
    const kernels::Coordinates at = maps.read(sampler, row, columns);
    inside_[span] = plan.locator.locate(plan.bounds, at, round_up(columns.size(), kRemapGroup),
                                        cells_.from(first));
    if (inside_[span]) continue;
    plan.locator.classify(plan.bounds, at, columns.size(), cells_.offsets + first,
                          &masks_[first / kRemapGroup]);
  }
}

void CompiledMaps::sample(const MapViews& maps, Sampler& sampler, int64_t row, Interval columns,
                          std::byte* to) const {
  if (inside_.empty() || columns.begin % kRemapGroup != 0) {
    return sampler.sample(maps.read(sampler, row, columns), columns.size(), to);
  }
  const int64_t first = row * row_cells_ + columns.begin;
  const int64_t later = first + kRowsAhead * row_cells_;
  prefetch_bytes(cells_.offsets + later, columns.size() * sizeof(int32_t));
  if (cells_.steps) prefetch_bytes(cells_.steps + later, columns.size() * sizeof(uint16_t));
  if (inside_[row * spans_across_ + columns.begin / sampler.plan().span]) {
    return sampler.sample_inside(cells_.from(first), columns.size(), to);
  }
  const int64_t pixel = row * maps.size().width + columns.begin;
  sampler.sample_with_border(cells_.from(first), &masks_[first / kRemapGroup],
                             {maps.x.data<float>() + pixel, maps.y.data<float>() + pixel},
                             columns.size(), to);
}

}  // namespace swath::image
