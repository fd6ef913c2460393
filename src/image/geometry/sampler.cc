#include "image/geometry/sampler.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "image/geometry/coordinates.h"
#include "image/image.h"
#include "image/rounding.h"

namespace swath::image {
namespace {

using kernels::Cells;
using kernels::Coordinates;
using kernels::kRemapGroup;
using kernels::Phase;
using kernels::Sampling;
using kernels::SourceBounds;

// A span of output, and a batch of patches, should each stay well inside the L1 cache.
constexpr int64_t kBufferBytes = 8192;
// Kernels count in 256ths of a pixel in 32 bits. Cells further out become patches, as do those
// more than 2 GiB into the source.
constexpr int64_t kMaxInsideSide = 1 << 22;

// Kernels may read the first `readable` of the axis's `length` pixels.
SourceBounds::Axis axis_bounds(const Sampling& sampling, Border border, int64_t length,
                               int64_t readable, int64_t stride) {
  const int reach = sampling.cell_side() / 2;
  double rounding = sampling.phase() == Phase::kSteps ? 1.0 / 256 : 0;
  if (sampling.interpolation == Interpolation::kNearest) rounding = 0.5;
  SourceBounds::Axis axis{};
  axis.inside_begin = reach == 2 ? 1 : 0;
  axis.inside_end = std::max<float>(axis.inside_begin, readable - reach - rounding);
  axis.stride = static_cast<int32_t>(stride);
  axis.before = axis.after = NAN;  // nothing is outside a border that repeats the image
  if (border == Border::kConstant || border == Border::kTransparent) {
    axis.before = -std::max(reach, 1);
    axis.after = length < kMaxInsideSide ? length - 1 - axis.before : 2.0F * length;
  }
  return axis;
}

// Where a coordinate falls along one axis.
struct Place {
  int64_t index;
  float fraction;
};

// Rounds as the kernels do.
inline Place place_of(float coordinate, int64_t length, const SamplerPlan& plan) {
  if (std::abs(coordinate) >= 0x1p23F) {
    return {distant_index(coordinate, length, plan.options.border), 0};
  }
  if (plan.sampling.phase() == Phase::kSteps) {
    const auto steps = static_cast<int64_t>(round_small(coordinate * 256.0));
    return {steps >> 8, static_cast<float>(steps & 255)};
  }
  double whole = round_small(coordinate);
  if (plan.sampling.interpolation != Interpolation::kNearest) whole -= whole > coordinate ? 1 : 0;
  return {static_cast<int64_t>(whole), static_cast<float>(coordinate - whole)};
}

// Two moves that overlap cover any small size without a call.
inline void copy_pixel(std::byte* to, const std::byte* from, int64_t bytes) {
  const auto both_ends = [&](int64_t piece) {
    std::memcpy(to, from, piece);
    std::memcpy(to + bytes - piece, from + bytes - piece, piece);
  };
  if (bytes == 1) {
    *to = *from;
  } else if (bytes <= 4) {
    both_ends(2);
  } else if (bytes <= 8) {
    both_ends(4);
  } else if (bytes <= 16) {
    both_ends(8);
  } else {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace

Sampling sampling_of(const TensorInfo& image, Interpolation interpolation) {
  const Shape& shape = image.shape;
  return {interpolation, image.dtype, shape.rank() == 3 ? shape[2] : 1, {shape[0], shape[1]}};
}

SamplerPlan::SamplerPlan(const Context& context, const TensorView& image,
                         const RemapOptions& options, Flow flow)
    : options(options),
      sampling(sampling_of(image.info(), options.interpolation)),
      size{image.shape()[0], image.shape()[1]},
      pixel_bytes(sampling.pixel_bytes()),
      row_stride(image.strides()[0] * size_of(image.dtype())),
      locator(kernels::select<kernels::RemapLocateFamily>(context, sampling).function()),
      kernel(kernels::select<kernels::RemapFamily>(context, sampling).function()) {
  constexpr int64_t kMaxOffset = std::numeric_limits<int32_t>::max();
  const int64_t spare_column = pixel_bytes % kernel.read_bytes != 0 ? 1 : 0;
  const int64_t columns =
      std::min({size.width - spare_column, kMaxInsideSide, kMaxOffset / 2 / pixel_bytes});
  const int64_t rows =
      std::min({size.height, kMaxInsideSide,
                (kMaxOffset - columns * pixel_bytes) / std::max<int64_t>(std::abs(row_stride), 1)});
  bounds = {axis_bounds(sampling, options.border, size.width, columns, pixel_bytes),
            axis_bounds(sampling, options.border, size.height, rows,
                        kernel.takes_places ? kernels::kPlaceRowStride : row_stride)};

  const int side = sampling.cell_side();
  const int64_t group_bytes = checked_mul(kRemapGroup, pixel_bytes);
  span = std::clamp<int64_t>(kBufferBytes / group_bytes * kRemapGroup, kRemapGroup, kMaxSpan);
  patches = std::clamp<int64_t>(kBufferBytes / (side * side * pixel_bytes), 1, span);
  patch_row_stride = (patches * side + 1) * pixel_bytes;
  // A slanted span meets a new cache line every few pixels, and kernels read well past its cells.
  const bool slanted = std::abs(flow.across_y) > 0.125;
  tile_rows = slanted ? 128 : 1;
  const int64_t rows_ahead = slanted ? 6 * kRowsAhead : kRowsAhead + side;
  const auto ahead = [&](double rate) {
    return std::abs(rate) < 64 ? std::llround(rate * static_cast<double>(rows_ahead)) : 0;
  };
  prefetch_offset = ahead(flow.down_y) * row_stride + ahead(flow.down_x) * pixel_bytes;
  prefetch_step = std::max<int64_t>((slanted ? 20 : 48) / pixel_bytes, 1) | 1;
  // The pixels of the span are followed by those of its patches.
  pixels_slot =
      scratch.add<std::byte>(checked_mul(2 * span, pixel_bytes) + kernels::kSampleOverrun);
  fill_slot = scratch.add<std::byte>(group_bytes);
  patches_slot = scratch.add<std::byte>(side * patch_row_stride);
}

Sampler::Sampler(const SamplerPlan& plan, const void* source, std::byte* scratch)
    : plan_(plan),
      source_(static_cast<const std::byte*>(source)),
      pixels_(plan.pixels_slot.in(scratch)),
      fill_(plan.fill_slot.in(scratch)),
      patches_(plan.patches_slot.in(scratch)) {
  write_fill(plan.options.fill, plan.sampling.dtype, plan.sampling.channels, fill_);
  for (int64_t done = plan.pixel_bytes; done < kRemapGroup * plan.pixel_bytes; done *= 2) {
    std::memcpy(fill_ + done, fill_, done);
  }
}

Coordinates Sampler::padded(int64_t count) {
  const int64_t end = round_up(count, kRemapGroup);
  std::fill(x_ + count, x_ + end, x_[count - 1]);
  std::fill(y_ + count, y_ + end, y_[count - 1]);
  return {x_, y_};
}

void Sampler::run_kernel(const Cells& cells, int64_t count, std::byte* to) {
  // A slanted path through the source defeats the CPU's own prefetchers. Each span carries on
  // counting where the last stopped, so that over a few rows every line gets its turn.
  const std::byte* ahead = source_ + plan_.prefetch_offset;
  const int64_t shortfall =
      plan_.kernel.takes_places ? plan_.row_stride - kernels::kPlaceRowStride : 0;
  int64_t i = first_prefetched_;
  for (; i < count; i += plan_.prefetch_step) {
    __builtin_prefetch(ahead + cells.offsets[i] + (cells.offsets[i] >> 16) * shortfall);
  }
  first_prefetched_ = i - count;

  plan_.kernel.sample({source_, plan_.row_stride, plan_.size.height,
                       plan_.size.width * plan_.pixel_bytes, plan_.sampling.channels,
                       plan_.pixel_bytes, cells, count, to});
}

void Sampler::sample(Coordinates at, int64_t count, std::byte* to) {
  const Cells cells = own_cells();
  if (plan_.locator.locate(plan_.bounds, at, round_up(count, kRemapGroup), cells)) {
    return sample_inside(cells, count, to);
  }
  kernels::GroupMasks masks[kMaxSpan / kRemapGroup];
  plan_.locator.classify(plan_.bounds, at, count, offsets_, masks);
  sample_with_border(cells, masks, at, count, to);
}

void Sampler::sample_inside(const Cells& cells, int64_t count, std::byte* to) {
  run_kernel(cells, count, pixels_);
  std::memcpy(to, pixels_, count * plan_.pixel_bytes);
}

void Sampler::sample_with_border(const Cells& cells, const kernels::GroupMasks* masks,
                                 Coordinates at, int64_t count, std::byte* to) {
  const int64_t bytes = plan_.pixel_bytes;
  Interval inside{0, ceil_div(count, kRemapGroup)};
  // A prepared remap has not touched its coordinates yet. They arrive while the kernel runs.
  for (int64_t group = 0; group < inside.end; ++group) {
    const uint32_t edge = ~(masks[group].inside | masks[group].outside);
    if (edge == 0) continue;
    __builtin_prefetch(at.x + group * kRemapGroup + std::countr_zero(edge));
    __builtin_prefetch(at.y + group * kRemapGroup + std::countr_zero(edge));
  }
  while (inside.size() > 0 && masks[inside.begin].inside == 0) ++inside.begin;
  while (inside.size() > 0 && masks[inside.end - 1].inside == 0) --inside.end;
  if (inside.size() > 0) {
    const int64_t first = inside.begin * kRemapGroup;
    run_kernel(cells.from(first), std::min(count, inside.end * kRemapGroup) - first,
               pixels_ + first * bytes);
  }

  const bool transparent = plan_.options.border == Border::kTransparent;
  const auto beyond = [&](int64_t pixel) { return transparent ? to + pixel * bytes : fill_; };
  const int side = plan_.sampling.cell_side();
  for (int64_t first = 0; first < count; first += kRemapGroup) {
    const kernels::GroupMasks group = masks[first / kRemapGroup];
    const uint64_t present = (uint64_t{1} << std::min<int64_t>(count - first, kRemapGroup)) - 1;
    for (uint64_t outside = group.outside & present; outside != 0;) {
      const int start = std::countr_zero(outside);
      const int length = std::countr_one(outside >> start);
      std::memcpy(pixels_ + (first + start) * bytes, beyond(first + start), length * bytes);
      outside &= ~uint64_t{0} << (start + length);
    }
    for (uint64_t edge = present & ~(group.inside | group.outside); edge != 0; edge &= edge - 1) {
      const int64_t i = first + std::countr_zero(edge);
      if (!has_place(at.x[i], plan_.options.border) || !has_place(at.y[i], plan_.options.border)) {
        copy_pixel(pixels_ + i * bytes, fill_, bytes);
        continue;
      }
      if (side == 1) add_patch<1>(at.x[i], at.y[i], i, beyond(i));
      if (side == 2) add_patch<2>(at.x[i], at.y[i], i, beyond(i));
      if (side == 4) add_patch<4>(at.x[i], at.y[i], i, beyond(i));
      if (patch_count_ == plan_.patches) sample_patches();
    }
  }
  if (patch_count_ > 0) sample_patches();
  std::memcpy(to, pixels_, count * bytes);
}

template <int kSide>
void Sampler::add_patch(float x, float y, int64_t pixel, const std::byte* beyond) {
  const int64_t bytes = plan_.pixel_bytes;
  const Place across = place_of(x, plan_.size.width, plan_);
  const Place down = place_of(y, plan_.size.height, plan_);
  int64_t columns[kSide];
  const std::byte* rows[kSide];
  for (int k = 0; k < kSide; ++k) {
    const int tap = k - (kSide - 1) / 2;
    columns[k] = border_index(across.index + tap, plan_.size.width, plan_.options.border);
    const int64_t row = border_index(down.index + tap, plan_.size.height, plan_.options.border);
    rows[k] = row == kNoPixel ? nullptr : source_ + row * plan_.row_stride;
  }

  const int64_t patch = patch_count_++;
  offsets_[patch] = static_cast<int32_t>(patch * kSide * bytes);
  steps_[patch] = static_cast<int>(across.fraction) + 256 * static_cast<int>(down.fraction);
  fractions_x_[patch] = across.fraction;
  fractions_y_[patch] = down.fraction;
  patch_pixels_[patch] = static_cast<uint16_t>(pixel);

  std::byte* to = patches_ + patch * kSide * bytes;
  const int64_t to_stride = plan_.patch_row_stride;
  for (int r = 0; r < kSide; ++r) {
    for (int c = 0; c < kSide; ++c) {
      const bool exists = rows[r] != nullptr && columns[c] != kNoPixel;
      copy_pixel(to + r * to_stride + c * bytes, exists ? rows[r] + columns[c] * bytes : beyond,
                 bytes);
    }
  }
}

void Sampler::sample_patches() {
  const int64_t bytes = plan_.pixel_bytes;
  const int64_t count = std::exchange(patch_count_, 0);
  std::fill(offsets_ + count, offsets_ + round_up(count, kRemapGroup), 0);
  std::byte* results = pixels_ + plan_.span * bytes;
  plan_.kernel.sample({patches_, plan_.patch_row_stride, plan_.sampling.cell_side(),
                       plan_.patch_row_stride, plan_.sampling.channels, bytes, own_cells(), count,
                       results});
  for (int64_t i = 0; i < count; ++i) {
    copy_pixel(pixels_ + patch_pixels_[i] * bytes, results + i * bytes, bytes);
  }
}

}  // namespace swath::image
