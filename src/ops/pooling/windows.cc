// Cuts a pooling job into runs of windows that have the same taps.
#include <cstring>
#include <limits>

#include "base/dtypes.h"
#include "base/memory.h"
#include "cpu/parallel.h"
#include "ops/pooling/job.h"

namespace swath::ops {
namespace {

using kernels::PoolRun;
using kernels::PoolTap;
using Triple = std::array<int64_t, 3>;

// Neighbouring outputs on one axis whose windows the input's edges clip alike.
struct Stretch {
  Interval outputs;
  Interval taps;
  // Where the first output's first real tap is.
  int64_t input;
  // This axis's factor of the divisor, and its term of that tap's index.
  double divisor;
  int64_t index;
};

class Stretches {
 public:
  explicit Stretches(const PoolJob& job) : job_(job) {
    for (int a = 0; a < 3; ++a) {
      const WindowAxis& axis = job.window[a];
      unclipped_[a] = {ceil_div(axis.pad_before, axis.stride),
                       floor_div(axis.input + axis.pad_before - axis.extent(), axis.stride) + 1};
    }
  }

  // The stretch of axis `a` that starts at `position` and ends by `limit`.
  Stretch at(int a, int64_t position, int64_t limit = 0) const {
    const WindowAxis& axis = job_.window[a];
    const bool whole = position >= unclipped_[a].begin && position < unclipped_[a].end;
    const Interval taps = whole ? Interval{0, axis.kernel} : axis.taps_inside(position);
    int64_t counted = job_.counted == Counted::kNone ? 1 : taps.size();
    if (job_.counted == Counted::kInputAndPadding && !whole) {
      const int64_t room = axis.input + axis.pad_after - axis.start(position);
      counted = std::min(axis.kernel, ceil_div(room, axis.dilation));
    }
    return {{position, whole ? std::min(limit, unclipped_[a].end) : position + 1},
            taps,
            axis.start(position) + taps.begin * axis.dilation,
            static_cast<double>(counted),
            job_.steps.along(a, axis, position, taps.begin)};
  }

 private:
  const PoolJob& job_;
  std::array<Interval, 3> unclipped_;
};

int64_t most_taps(const WindowAxis& axis) {
  return std::min(axis.kernel, ceil_div(axis.input, axis.dilation));
}

double cycles_per_output(const PoolJob& job, const PoolKernel& kernel) {
  double taps = 1;
  for (const WindowAxis& axis : job.window) taps *= static_cast<double>(most_taps(axis));
  return (taps + 4) * (job.has_indices() ? 2 : 1) / kernel.lanes;
}

// Lists the taps of a clipped window. They count from its first, so only its size matters.
class TapList {
 public:
  // `column_offset(k)` is where column `k` of a window is, in elements.
  TapList(const PoolJob& job, PoolTap* storage, int64_t depth_step, int64_t row_step,
          FunctionRef<int64_t(int64_t)> column_offset)
      : job_(job),
        taps_(storage),
        depth_step_(depth_step),
        row_step_(row_step),
        column_offset_(column_offset) {}

  std::span<const PoolTap> of_size(const Triple& size) {
    if (size != size_) list(size);
    return {taps_, static_cast<size_t>(size[0] * size[1] * size[2])};
  }

 private:
  void list(const Triple& size) {
    const auto code = [&](int a, int64_t k) {
      return static_cast<uint32_t>(k * job_.steps.per_tap(a, job_.window[a]));
    };
    if (size[2] != size_[2]) {
      for (int64_t k = 0; k < size[2]; ++k) taps_[k] = {column_offset_(k), code(2, k)};
    }
    PoolTap* next = taps_;
    for (int64_t i = 0; i < size[0]; ++i) {
      for (int64_t j = 0; j < size[1]; ++j) {
        const PoolTap row{i * depth_step_ + j * row_step_, code(0, i) + code(1, j)};
        for (int64_t k = 0; k < size[2]; ++k) {
          *next++ = {row.offset + taps_[k].offset, row.code + taps_[k].code};
        }
      }
    }
    size_ = size;
  }

  const PoolJob& job_;
  PoolTap* taps_;
  int64_t depth_step_, row_step_;
  FunctionRef<int64_t(int64_t)> column_offset_;
  Triple size_{};
};

std::byte* address(const TensorView& view, int64_t n, int64_t c, int64_t z, int64_t y, int64_t x) {
  const Strides& s = view.strides();
  const int64_t offset = n * s[0] + c * s[1] + z * s[2] + y * s[3] + x * s[4];
  return static_cast<std::byte*>(const_cast<void*>(view.data())) + offset * size_of(view.dtype());
}

// Pools bands of rows out of a copy that stays in the first-level cache. The copy is padded, and
// each of its rows is split by column modulo the stride, so that a tap of neighbouring windows is
// one plain load.
class RowPooler {
 public:
  RowPooler(const PoolJob& job, const PoolKernel& kernel)
      : job_(job), kernel_(kernel), stretches_(job), bytes_(size_of(job.x.dtype())) {
    const auto& [depth, height, width] = job.window;
    tiles_ = ceil_div(width.output, kWidestTile);
    const int64_t widest = ceil_div(width.output, tiles_);
    phases_ = std::min(width.stride, width.extent());
    phase_length_ = widest + (width.extent() - 1) / width.stride;
    pitch_ = phases_ * phase_length_;
    const int64_t fitting_rows = kBandBytes / checked_mul(most_taps(depth), pitch_ * bytes_);
    bands_ = ceil_div(height.output, std::max<int64_t>(fitting_rows / height.stride, 8));
    const int64_t tallest = ceil_div(height.output, bands_);
    slice_ = checked_mul(pitch_, std::min(height.input, height.reach({0, tallest}).size()));
    // Vectors of rows narrower than themselves read on past the last row.
    copy_size_ = checked_mul(most_taps(depth), slice_) + kernel.lanes;

    copy_ = layout_.add<std::byte>(checked_mul(copy_size_, bytes_));
    taps_ = layout_.add<PoolTap>(checked_mul(most_taps(depth) * most_taps(height), width.kernel));
    divisors_ = layout_.add<float>(widest + kernel.lanes);
    first_codes_ = layout_.add<uint32_t>(widest + kernel.lanes);
    const int64_t narrow_size = widest < kernel.lanes ? tallest * widest + kernel.lanes : 0;
    narrow_values_ = layout_.add<float>(narrow_size);
    narrow_indices_ = layout_.add<int64_t>(narrow_size);
  }

  int64_t scratch_bytes() const { return layout_.bytes(); }
  // Tile by tile, then by batch item, channel, output slice and band.
  int64_t tasks() const { return tiles_ * product(job_.y.shape(), 0, 3) * bands_; }

  void run(Interval range, std::byte* scratch) const {
    const WindowAxis& width = job_.window[2];
    const auto column_offset = [&](int64_t k) {
      return k * width.dilation % width.stride * phase_length_ + k * width.dilation / width.stride;
    };
    TapList taps(job_, taps_.in(scratch), slice_, job_.window[1].dilation * pitch_, column_offset);
    const Shape& shape = job_.y.shape();
    const int64_t tasks_per_tile = tasks() / tiles_;
    Interval columns;
    for (int64_t task = range.begin; task < range.end; ++task) {
      const int64_t rest = task % tasks_per_tile;
      if (task == range.begin || rest == 0) {
        columns = even_part(width.output, tiles_, task / tasks_per_tile);
        start_tile(columns, scratch);
      }
      const int64_t slice = rest / bands_;
      const int64_t plane = slice / shape[2];
      const Band band{plane / shape[1], plane % shape[1], stretches_.at(0, slice % shape[2]),
                      even_part(shape[3], bands_, rest % bands_), columns};
      pool_band(band, copy_band(band, scratch), taps, scratch);
    }
  }

 private:
  static constexpr int64_t kWidestTile = 512;
  static constexpr int64_t kBandBytes = 16 << 10;

  struct Band {
    int64_t item, channel;
    Stretch depth;
    Interval rows, columns;
  };

  // Every band of a tile has its padding in the same places, so it is written once.
  void start_tile(Interval columns, std::byte* scratch) const {
    const kernels::PoolArithmetic& a = job_.arithmetic;
    visit_dtype_among<float, Float16, uint8_t, int8_t>(a.from, [&]<class T>(T) {
      double lowest = -std::numeric_limits<double>::infinity();
      if constexpr (std::is_integral_v<T>) lowest = std::numeric_limits<T>::min();
      const auto padding = static_cast<T>(kernels::is_maximum(a.reduction) ? lowest : a.from_zero);
      std::fill_n(reinterpret_cast<T*>(copy_.in(scratch)), copy_size_, padding);
    });
    for (int64_t i = 0; i < std::max<int64_t>(columns.size(), kernel_.lanes); ++i) {
      const Stretch column = stretches_.at(2, std::min(columns.begin + i, columns.end - 1));
      divisors_.in(scratch)[i] = static_cast<float>(column.divisor);
      first_codes_.in(scratch)[i] =
          static_cast<uint32_t>(column.taps.begin * job_.steps.per_tap(2, job_.window[2]));
    }
  }

  // Returns the input row that the copy starts with.
  int64_t copy_band(const Band& band, std::byte* scratch) const {
    const auto& [depth, height, width] = job_.window;
    const Interval reach = height.reach(band.rows);
    const Interval rows{std::max<int64_t>(reach.begin, 0), std::min(reach.end, height.input)};
    for (int64_t phase = 0; phase < phases_; ++phase) {
      const int64_t start = width.start(band.columns.begin) + phase;
      const int64_t first = ceil_div(std::max<int64_t>(0, -start), width.stride);
      const int64_t last = std::min(
          phase_length_, ceil_div(std::max<int64_t>(0, width.input - start), width.stride));
      for (int64_t i = 0; i < band.depth.taps.size() && first < last; ++i) {
        kernel_.gather(
            {address(job_.x, band.item, band.channel, band.depth.input + i * depth.dilation,
                     rows.begin, start + first * width.stride),
             copy_.in(scratch) + (i * slice_ + phase * phase_length_ + first) * bytes_, rows.size(),
             last - first, width.stride, job_.x.strides()[3], pitch_});
      }
    }
    return rows.begin;
  }

  void pool_band(const Band& band, int64_t first_row, TapList& taps, std::byte* scratch) const {
    const auto& [depth, height, width] = job_.window;
    const IndexSteps& steps = job_.steps;
    for (int64_t y = band.rows.begin; y < band.rows.end;) {
      const Stretch rows = stretches_.at(1, y, band.rows.end);
      const auto output = [&](const TensorView& view) {
        return address(view, band.item, band.channel, band.depth.outputs.begin, y,
                       band.columns.begin);
      };
      PoolRun run{copy_.in(scratch) + (rows.input - first_row) * pitch_ * bytes_,
                  output(job_.y),
                  rows.outputs.size(),
                  band.columns.size(),
                  height.stride * pitch_,
                  job_.y.strides()[3],
                  taps.of_size({band.depth.taps.size(), rows.taps.size(), width.kernel}),
                  job_.divisor * band.depth.divisor * rows.divisor,
                  divisors_.in(scratch)};
      if (job_.has_indices()) {
        run.indices = output(job_.indices);
        run.indices_step = job_.indices.strides()[3];
        run.index = band.item * steps.item + band.channel * steps.channel + band.depth.index +
                    rows.index + steps.along(2, width, band.columns.begin, 0);
        run.index_per_row = steps.per_position(1, height);
        run.index_per_column = steps.per_position(2, width);
        run.first_codes = first_codes_.in(scratch);
      }
      if (run.length >= kernel_.lanes) {
        kernel_.run(job_.arithmetic, run);
      } else {
        run_narrow(run, scratch);
      }
      y = rows.outputs.end;
    }
  }

  // Whole vectors go to scratch space, where each row overwrites the excess of the one before.
  void run_narrow(const PoolRun& run, std::byte* scratch) const {
    PoolRun wide = run;
    wide.length = kernel_.lanes;
    wide.to_step = wide.indices_step = run.length;
    wide.to = reinterpret_cast<std::byte*>(narrow_values_.in(scratch));
    wide.indices = reinterpret_cast<std::byte*>(narrow_indices_.in(scratch));
    kernel_.run(job_.arithmetic, wide);
    const auto deliver = [&](const std::byte* from, std::byte* to, int64_t step, DType dtype) {
      const int64_t rows_at_once = step == run.length ? run.rows : 1;
      const int64_t bytes = rows_at_once * run.length * size_of(dtype);
      for (int64_t row = 0; row < run.rows; row += rows_at_once) {
        std::memcpy(to + row * step * size_of(dtype), from + row * bytes, bytes);
      }
    };
    deliver(wide.to, run.to, run.to_step, job_.y.dtype());
    if (job_.has_indices())
      deliver(wide.indices, run.indices, run.indices_step, job_.indices.dtype());
  }

  const PoolJob& job_;
  const PoolKernel& kernel_;
  const Stretches stretches_;
  const int64_t bytes_;
  int64_t tiles_, bands_, phases_;
  // Of the copy, in elements.
  int64_t phase_length_, pitch_, slice_, copy_size_;
  ScratchLayout layout_;
  ScratchLayout::Slot<std::byte> copy_;
  ScratchLayout::Slot<PoolTap> taps_;
  ScratchLayout::Slot<float> divisors_, narrow_values_;
  ScratchLayout::Slot<uint32_t> first_codes_;
  ScratchLayout::Slot<int64_t> narrow_indices_;
};

}  // namespace

void pool_across_channels(const Context& context, const PoolJob& job, const PoolKernel& kernel) {
  const WindowAxis& width = job.window[2];
  const Shape& shape = job.y.shape();
  const Strides& strides = job.x.strides();
  const Stretches stretches(job);
  const auto column_offset = [&](int64_t k) { return k * width.dilation * strides[4]; };

  const auto pool_pixels = [&](Interval pixels, std::byte* scratch) {
    TapList taps(job, reinterpret_cast<PoolTap*>(scratch), job.window[0].dilation * strides[2],
                 job.window[1].dilation * strides[3], column_offset);
    for (int64_t line = pixels.begin / shape[4]; line * shape[4] < pixels.end; ++line) {
      const int64_t item = line / shape[3] / shape[2];
      const Stretch slice = stretches.at(0, line / shape[3] % shape[2]);
      const Stretch row = stretches.at(1, line % shape[3]);
      const int64_t end = std::min(shape[4], pixels.end - line * shape[4]);
      for (int64_t x = std::max<int64_t>(0, pixels.begin - line * shape[4]); x < end;) {
        const Stretch columns = stretches.at(2, x, end);
        const auto output = [&](const TensorView& view) {
          return address(view, item, 0, slice.outputs.begin, row.outputs.begin, x);
        };
        PoolRun run{address(job.x, item, 0, slice.input, row.input, columns.input),
                    output(job.y),
                    columns.outputs.size(),
                    shape[1],
                    width.stride * strides[4],
                    job.y.strides()[4],
                    taps.of_size({slice.taps.size(), row.taps.size(), columns.taps.size()}),
                    job.divisor * slice.divisor * row.divisor * columns.divisor};
        if (job.has_indices()) {
          run.indices = output(job.indices);
          run.indices_step = job.indices.strides()[4];
          run.index = item * job.steps.item + slice.index + row.index + columns.index;
          run.index_per_row = job.steps.per_position(2, width);
          run.index_per_column = job.steps.channel;
        }
        kernel.run(job.arithmetic, run);
        x = columns.outputs.end;
      }
    }
  };
  const int64_t taps = most_taps(job.window[0]) * most_taps(job.window[1]) * most_taps(width);
  parallel_ranges(context, job.y.elements() / shape[1],
                  cycles_per_output(job, kernel) * static_cast<double>(shape[1]),
                  {.scratch_bytes = checked_mul(taps, sizeof(PoolTap))}, pool_pixels);
}

void pool_along_rows(const Context& context, const PoolJob& job, const PoolKernel& kernel) {
  const RowPooler pooler(job, kernel);
  const double outputs_per_task =
      static_cast<double>(job.y.elements()) / static_cast<double>(pooler.tasks());
  parallel_ranges(context, pooler.tasks(), cycles_per_output(job, kernel) * outputs_per_task,
                  {.scratch_bytes = pooler.scratch_bytes()},
                  [&](Interval range, std::byte* scratch) { pooler.run(range, scratch); });
}

}  // namespace swath::ops
