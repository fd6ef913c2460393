#include "ops/quantized/staging.h"

#include <cstring>

#include "base/memory.h"

namespace swath::ops {

// One axis of the copy. It is the stretch of input that the outputs reach, unless a large stride or
// dilation makes that longer than a list of each output's own taps.
class Stager::Axis {
 public:
  Axis(const WindowAxis& window, Interval outputs)
      : window_(window),
        outputs_(outputs),
        listed_(window.kernel * outputs.size() < window.reach(outputs).size()) {}

  bool listed() const { return listed_; }
  int64_t length() const {
    return listed_ ? window_.kernel * outputs_.size() : window_.reach(outputs_).size();
  }
  int64_t output_step() const { return listed_ ? window_.kernel : window_.stride; }
  int64_t tap_step() const { return listed_ ? 1 : window_.dilation; }
  // Where a place of the copy is in the input.
  int64_t source(int64_t place) const {
    if (!listed_) return window_.start(outputs_.begin) + place;
    return window_.start(outputs_.begin + place / window_.kernel) +
           place % window_.kernel * window_.dilation;
  }
  bool is_inside(int64_t source) const { return source >= 0 && source < window_.input; }

 private:
  const WindowAxis& window_;
  Interval outputs_;
  bool listed_;
};

Stager::Stager(const Context& context, const TensorView& x, const Window& window,
               kernels::ByteCoding coding, kernels::LevelForm form)
    : x_(x),
      window_(window),
      copy_(kernels::select<kernels::StagingFamily>(context, {}).function()),
      widen_(form == kernels::LevelForm::kWide),
      flip_(coding.flip ^ (form == kernels::LevelForm::kSigned ? 0x80 : 0)),
      padding_(coding.zero_point ^ coding.flip ^ flip_),
      pixel_bytes_(x.shape()[4] * level_bytes()) {}

bool Stager::is_ready() const {
  return flip_ == 0 && !widen_ && std::ranges::all_of(window_, [](const WindowAxis& axis) {
           return axis.pad_before == 0 && axis.reach({0, axis.output}).end <= axis.input;
         });
}

PlacedInput Stager::in_place(int64_t item, const OutputBox& box) const {
  PlacedInput placed{static_cast<const uint8_t*>(x_.data()) + item * x_.strides()[0]};
  for (int i = 0; i < 3; ++i) {
    const int64_t stride = x_.strides()[1 + i];
    placed.base += window_[i].start(box[i].begin) * stride;
    placed.output_step[i] = window_[i].stride * stride;
    placed.tap_step[i] = window_[i].dilation * stride;
  }
  return placed;
}

int64_t Stager::bytes_per_output() const {
  return pixel_bytes_ * window_[0].kernel * std::min(window_[1].stride, window_[1].kernel) *
         std::min(window_[2].stride, window_[2].kernel);
}

int64_t Stager::bytes(const OutputBox& box) const {
  int64_t total = pixel_bytes_;
  for (int i = 0; i < 3; ++i) total = checked_mul(total, Axis(window_[i], box[i]).length());
  return checked_add(total, kCacheLine);
}

void Stager::fill(uint8_t* to, int64_t pixels) const {
  if (pixels == 0) return;
  if (widen_) {
    // Blocks of a fixed length are what compilers turn into vector code at -O2.
    auto* levels = reinterpret_cast<int16_t*>(to);
    int64_t left = pixels * x_.shape()[4];
    for (; left >= 32; left -= 32) levels = std::fill_n(levels, 32, int16_t{padding_});
    std::fill_n(levels, left, int16_t{padding_});
  } else {
    std::memset(to, padding_, pixels * pixel_bytes_);
  }
}

void Stager::stage_line(const uint8_t* from, const Axis& width, uint8_t* to) const {
  const WindowAxis& window = window_[2];
  const int64_t runs = width.listed() ? window.kernel : 1;
  const int64_t step = width.listed() ? window.stride : 1;
  const int64_t count = width.length() / runs;
  const int64_t stride = x_.strides()[3];
  if (runs > 1) fill(to, width.length());
  for (int64_t run = 0; run < runs; ++run) {
    const int64_t first = width.source(run);
    const int64_t begin = std::min(count, ceil_div(std::max<int64_t>(0, -first), step));
    const int64_t end =
        std::clamp(ceil_div(std::max<int64_t>(0, window.input - first), step), begin, count);
    if (runs == 1) {
      fill(to, begin);
      fill(to + end * pixel_bytes_, count - end);
    }
    if (begin == end) continue;
    copy_({from + (first + begin * step) * stride, step * stride,
           to + (run + begin * runs) * pixel_bytes_, runs * pixel_bytes_, end - begin,
           x_.shape()[4], flip_, widen_});
  }
}

PlacedInput Stager::stage(int64_t item, const OutputBox& box, uint8_t* to) const {
  const Axis axes[] = {{window_[0], box[0]}, {window_[1], box[1]}, {window_[2], box[2]}};
  const auto& [depth, height, width] = axes;
  const int64_t line_bytes = width.length() * pixel_bytes_;
  const int64_t strides[] = {height.length() * line_bytes, line_bytes, pixel_bytes_};
  for (int64_t plane = 0; plane < depth.length(); ++plane) {
    for (int64_t line = 0; line < height.length(); ++line) {
      const int64_t z = depth.source(plane), y = height.source(line);
      uint8_t* target = to + plane * strides[0] + line * strides[1];
      if (depth.is_inside(z) && height.is_inside(y)) {
        stage_line(static_cast<const uint8_t*>(x_.data()) + item * x_.strides()[0] +
                       z * x_.strides()[1] + y * x_.strides()[2],
                   width, target);
      } else {
        fill(target, width.length());
      }
    }
  }
  PlacedInput placed{to};
  for (int i = 0; i < 3; ++i) {
    placed.output_step[i] = axes[i].output_step() * strides[i];
    placed.tap_step[i] = axes[i].tap_step() * strides[i];
  }
  return placed;
}

}  // namespace swath::ops
