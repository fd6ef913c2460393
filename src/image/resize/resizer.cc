#include "image/resize/resizer.h"

#include <bit>
#include <cstring>
#include <limits>

#include "cpu/parallel.h"
#include "image/image.h"
#include "ops/movement/copy.h"

namespace swath::image {
namespace {

using namespace kernels;

// A window must hold two taps of each of its lanes.
constexpr int64_t kMaxFixedChannels = kResizeWindowBytes - kResizeWindowLanes;
constexpr int64_t kMinWideChannels = 8;

ResizeFamily::Problem problem_of(DType dtype, int64_t channels, const ImageTaps& taps) {
  using enum ResizeFamily::Arithmetic;
  const int64_t longest = std::max(taps.down.longest(), taps.across.longest());
  if (longest == 1) return {kNone, dtype, channels * size_of(dtype) >= kResizeWindowBytes};
  if (channels <= kResizeWindowLanes && taps.down.halves() && taps.across.halves()) {
    return {kHalve, dtype, false};
  }
  if (dtype == DType::kUInt8 && channels <= kMaxFixedChannels && longest <= kMaxFixedTaps) {
    return {kFixed, dtype, false, channels <= kResizeWindowLanes && taps.across.longest() >= 4};
  }
  return {kFloat, dtype, channels >= kMinWideChannels};
}

}  // namespace

Resizer::Resizer(const Context& context, DType dtype, int64_t channels, ImageTaps taps)
    : problem_(problem_of(dtype, channels, taps)),
      kernel_(select<ResizeFamily>(context, problem_).function()),
      source_rows_(taps.down.compact()),
      down_spans_(taps.down.spans()),
      down_weights_(weights_of(taps.down)),
      across_weights_(weights_of(taps.across)),
      saturates_(taps.saturates_between),
      pixel_bytes_(checked_mul(channels, size_of(dtype))),
      source_row_bytes_(checked_mul(taps.across.source_length(), pixel_bytes_)),
      output_elements_(checked_mul(taps.across.outputs(), channels)),
      reach_(source_row_bytes_) {
  if (problem_.wide || problem_.arithmetic == Arithmetic::kHalve) {
    across_spans_ = taps.across.spans();
    const bool whole_vectors = channels % (kResizeSlack / 4) == 0;
    if (problem_.arithmetic != Arithmetic::kNone && !whole_vectors) reach_ += kResizeSlack;
  } else {
    cut_windows(taps.across, channels);
  }
  lay_out_scratch(taps.down.longest());

  const auto rows_per_output =
      static_cast<double>(source_rows_.size()) / static_cast<double>(down_spans_.size());
  cycles_per_row_ = 20 + 0.15 * static_cast<double>(output_elements_) *
                             (rows_per_output * static_cast<double>(across_weights_.steps + 1) +
                              static_cast<double>(down_weights_.steps + 1));
}

PackedWeights Resizer::weights_of(const Taps& taps) const {
  if (!kernel_.down) return {};
  return pack_weights(taps, problem_.arithmetic == Arithmetic::kFixed);
}

// Gives each window as many of the next outputs as one load can reach. A lane is a byte when
// picking, and otherwise an element.
void Resizer::cut_windows(const Taps& across, int64_t channels) {
  const bool picks = problem_.arithmetic == Arithmetic::kNone;
  const bool fixed = problem_.arithmetic == Arithmetic::kFixed;
  const int64_t lanes = picks ? kResizeWindowBytes : kResizeWindowLanes;
  const int64_t lanes_per_pixel = picks ? pixel_bytes_ : channels;
  const int64_t read_bytes = pixel_bytes_ / lanes_per_pixel;
  const int64_t written_bytes = picks ? 1 : fixed ? 2 : 4;
  const int64_t taps_per_load = problem_.two_steps_per_load ? 4 : fixed ? 2 : 1;
  const int64_t footprint = (taps_per_load - 1) * pixel_bytes_ + read_bytes;
  const int64_t steps = across_weights_.steps;
  const int64_t last_step = picks ? 0 : (steps - 1) * (fixed ? 2 : 1) * pixel_bytes_;
  const int64_t total = across.outputs() * lanes_per_pixel;

  std::vector<uint32_t> lane_weights;
  windows_.reserve(total / (lanes - 1) + 1);
  lane_weights.reserve(windows_.capacity() * steps * lanes);
  int64_t pixel = 0;
  int64_t channel = 0;
  for (int64_t done = 0; done < total;) {
    const size_t first_weight = lane_weights.size();
    lane_weights.resize(first_weight + steps * lanes);
    int64_t offsets[kResizeWindowBytes];
    int64_t lowest = std::numeric_limits<int64_t>::max();
    int64_t highest = 0;
    int64_t used = 0;
    for (; used < lanes && done + used < total; ++used) {
      const int64_t offset = across.spans()[pixel].first * pixel_bytes_ + channel * read_bytes;
      highest = std::max(highest, offset);
      if (highest + footprint - std::min(lowest, offset) > kResizeWindowBytes) break;
      lowest = std::min(lowest, offset);
      offsets[used] = offset;
      for (int64_t step = 0; step < steps; ++step) {
        lane_weights[first_weight + step * lanes + used] =
            across_weights_.words[pixel * steps + step];
      }
      if (++channel == lanes_per_pixel) channel = 0, ++pixel;
    }

    ResizeWindow& window = windows_.emplace_back();
    window.from = static_cast<int32_t>(lowest);
    window.to = static_cast<int32_t>(done * written_bytes);
    std::memset(window.order, ResizeWindow::kZero, sizeof window.order);
    for (int64_t lane = 0; lane < used; ++lane) {
      const auto at = static_cast<uint8_t>(offsets[lane] - lowest);
      if (picks) {
        window.order[lane] = at;
      } else if (fixed) {
        window.order[4 * lane] = at;
        window.order[4 * lane + 2] = static_cast<uint8_t>(at + pixel_bytes_);
      } else {
        for (int i = 0; i < read_bytes; ++i)
          window.order[4 * lane + i] = static_cast<uint8_t>(at + i);
      }
    }
    reach_ = std::max(reach_, lowest + last_step + kResizeWindowBytes);
    done += used;
  }
  across_weights_.words = std::move(lane_weights);
}

void Resizer::lay_out_scratch(int64_t longest_down) {
  buffer_stride_ = round_up(reach_, kCacheLine);
  buffers_ =
      layout_.add<std::byte>(checked_mul(problem_.wide ? 1 : kResizeRowsAtOnce, buffer_stride_));
  if (!kernel_.down) {
    to_stride_ = checked_mul(output_elements_, size_of(problem_.dtype));
    return;
  }
  const int64_t batch = problem_.wide ? 1 : kResizeRowsAtOnce;
  const int64_t element_bytes = problem_.arithmetic == Arithmetic::kFixed ? 2 : 4;
  batch_shift_ = std::countr_zero(static_cast<uint64_t>(batch));
  ring_batches_ = ceil_div(longest_down - 1, batch) + 1;
  to_stride_ = round_up(checked_mul(output_elements_, element_bytes) + kResizeSlack, kCacheLine);
  ring_ = layout_.add<std::byte>(checked_mul(ring_batches_ * batch, to_stride_));
  batch_in_slot_ = layout_.add<int64_t>(ring_batches_);
  tap_rows_ = layout_.add<const std::byte*>(longest_down + 1);
}

void Resizer::run(const Context& context, const TensorView& images,
                  const MutableView& output) const {
  const int64_t height = output.shape()[1];
  const int64_t element = size_of(output.dtype());
  const bool dense_rows = has_dense_rows(selected(output, 0, 0));
  ScratchLayout layout = layout_;
  const auto staged = layout.add<std::byte>(dense_rows ? 0 : output_elements_ * element);

  const auto task = [&](Interval rows, std::byte* scratch) {
    for (int64_t n = rows.begin / height; n * height < rows.end; ++n) {
      const ImageRows source(context, *this, selected(images, 0, n));
      Pass pass(*this, scratch, source);
      const MutableView image = selected(output, 0, n);
      const int64_t end = std::min(rows.end - n * height, height);
      for (int64_t y = std::max<int64_t>(rows.begin - n * height, 0); y < end; ++y) {
        if (dense_rows) {
          pass.write_row(y,
                         static_cast<std::byte*>(image.data()) + y * image.strides()[0] * element);
          continue;
        }
        const MutableView row = selected(image, 0, y);
        pass.write_row(y, staged.in(scratch));
        ops::copy_here(context, MutableView(staged.in(scratch), row.info()), row);
      }
    }
  };
  parallel_ranges(context, output.shape()[0] * height, cycles_per_row_, {layout.bytes()}, task);
}

std::string Resizer::explain(const Context& context) const {
  return kernels::explain<ResizeFamily>(context, problem_);
}

Resizer::ImageRows::ImageRows(const Context& context, const Resizer& resizer,
                              const TensorView& image)
    : context_(context),
      image_(image),
      dense_rows_(has_dense_rows(image)),
      row_bytes_(resizer.source_row_bytes_),
      stride_(image.strides()[0] * size_of(image.dtype())) {
  // Reading past a row's end is harmless where the image's next rows lie there.
  const int64_t rows_reached = ceil_div(resizer.reach_, row_bytes_);
  const bool readable = dense_rows_ && (rows_reached == 1 || stride_ == row_bytes_);
  rows_in_place_ = readable ? image.shape()[0] + 1 - rows_reached : 0;
}

const std::byte* Resizer::ImageRows::operator()(int64_t y, std::byte* buffer) const {
  const std::byte* row = static_cast<const std::byte*>(image_.data()) + y * stride_;
  if (y < rows_in_place_) return row;
  if (dense_rows_) {
    std::memcpy(buffer, row, row_bytes_);
  } else {
    const TensorView strided = selected(image_, 0, y);
    ops::copy_here(context_, strided, MutableView(buffer, strided.info()));
  }
  return buffer;
}

Resizer::Pass::Pass(const Resizer& resizer, std::byte* scratch, RowSource source)
    : plan_(resizer),
      scratch_(scratch),
      source_(source),
      across_{.from = {},
              .to = nullptr,
              .to_stride = plan_.to_stride_,
              .pixel_bytes = plan_.pixel_bytes_,
              .windows = plan_.windows_,
              .spans = plan_.across_spans_,
              .weights = plan_.across_weights_.words.data(),
              .steps = plan_.across_weights_.steps,
              .saturates = plan_.saturates_},
      batch_in_slot_(plan_.batch_in_slot_.in(scratch)) {
  std::fill_n(batch_in_slot_, plan_.ring_batches_, -1);
}

const std::byte* Resizer::Pass::source_row(int64_t index, int64_t buffer) {
  return source_(plan_.source_rows_[index],
                 plan_.buffers_.in(scratch_) + buffer * plan_.buffer_stride_);
}

const std::byte* Resizer::Pass::filtered_batch(int64_t batch) {
  const int64_t slot = batch % plan_.ring_batches_;
  across_.to = plan_.ring_.in(scratch_) + (slot << plan_.batch_shift_) * plan_.to_stride_;
  if (std::exchange(batch_in_slot_[slot], batch) != batch) {
    for (int64_t i = 0; i < 1 << plan_.batch_shift_; ++i) {
      const int64_t index = (batch << plan_.batch_shift_) + i;
      across_.from[i] =
          index < std::ssize(plan_.source_rows_) ? source_row(index, i) : across_.from[0];
    }
    plan_.kernel_.across(across_);
  }
  return across_.to;
}

void Resizer::Pass::write_in_one_pass(TapSpan rows, std::byte* to) {
  const std::byte* const before = std::exchange(across_.to, to);
  if (std::exchange(last_written_, rows.first) == rows.first) {
    if (to == before) return;
    // Wide pixels are picked as fast as they are copied, and from a row that is smaller.
    if (!plan_.problem_.wide) {
      std::memcpy(to, before, plan_.to_stride_);
      return;
    }
  }
  for (int i = 0; i < rows.count; ++i) across_.from[i] = source_row(rows.first + i, i);
  plan_.kernel_.across(across_);
}

void Resizer::Pass::write_row(int64_t y, std::byte* to) {
  if (!plan_.kernel_.down) return write_in_one_pass(plan_.down_spans_[y], to);
  const auto [first, count] = plan_.down_spans_[y];
  const std::byte** rows = plan_.tap_rows_.in(scratch_);
  const int64_t within_batch = (1 << plan_.batch_shift_) - 1;
  for (int64_t tap = 0; tap < count; ++tap) {
    const int64_t index = first + tap;
    rows[tap] = tap > 0 && (index & within_batch) > 0
                    ? rows[tap - 1] + plan_.to_stride_
                    : filtered_batch(index >> plan_.batch_shift_) +
                          (index & within_batch) * plan_.to_stride_;
  }
  rows[count] = rows[0];  // the partner, with no weight, of an odd last tap
  const PackedWeights& weights = plan_.down_weights_;
  const int64_t steps = plan_.problem_.arithmetic == Arithmetic::kFixed ? (count + 1) / 2 : count;
  plan_.kernel_.down({rows, &weights.words[y * weights.steps], steps, to, plan_.output_elements_});
}

}  // namespace swath::image
