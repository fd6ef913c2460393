#include "ops/quantized/staging.h"

#include <cstring>

namespace swath::ops {

// One axis of the copy. It is the stretch of input that the outputs reach, unless a large stride or
// dilation makes that longer than a list of each output's own taps.
class Stager::Axis {
 public:
  Axis(const WindowAxis& window)
      : window_(window), listed_(window.kernel * window.output < reach()) {}

  const WindowAxis& window() const { return window_; }
  bool listed() const { return listed_; }
  int64_t length() const { return listed_ ? window_.kernel * window_.output : reach(); }
  int64_t output_step() const { return listed_ ? window_.kernel : window_.stride; }
  int64_t tap_step() const { return listed_ ? 1 : window_.dilation; }
  // Where a place of the copy is in the input.
  int64_t source(int64_t place) const {
    if (!listed_) return window_.start(0) + place;
    return window_.start(place / window_.kernel) + place % window_.kernel * window_.dilation;
  }
  bool is_inside(int64_t source) const { return source >= 0 && source < window_.input; }

 private:
  int64_t reach() const { return window_.reach({0, window_.output}).size(); }

  const WindowAxis& window_;
  bool listed_;
};

Stager::Stager(const Context& context, DType dtype, int64_t channels, kernels::LevelForm form)
    : copy_(kernels::select<kernels::StagingFamily>(context, {}).function()),
      widen_(form == kernels::LevelForm::kWide),
      flip_((dtype == DType::kInt8) != (form == kernels::LevelForm::kSigned) ? 0x80 : 0),
      channels_(channels),
      pixel_bytes_(channels * level_bytes()) {}

bool Stager::is_ready(const Window& window) const {
  return flip_ == 0 && !widen_ && std::ranges::all_of(window, [](const WindowAxis& axis) {
           return axis.pad_before == 0 && axis.reach({0, axis.output}).end <= axis.input;
         });
}

PlacedInput Stager::in_place(const InputPixels& x, const Window& window) {
  PlacedInput placed{reinterpret_cast<const uint8_t*>(x.data)};
  for (int i = 0; i < 3; ++i) {
    placed.output_step[i] = window[i].stride * x.strides[i];
    placed.tap_step[i] = window[i].dilation * x.strides[i];
  }
  return placed;
}

int64_t Stager::bytes_per_output(const Window& window) const {
  return pixel_bytes_ * window[0].kernel * std::min(window[1].stride, window[1].kernel) *
         std::min(window[2].stride, window[2].kernel);
}

int64_t Stager::bytes(const Window& window) const {
  int64_t total = pixel_bytes_;
  for (const Axis axis : window) total = checked_mul(total, axis.length());
  return checked_add(total, kCacheLine);
}

void Stager::fill(uint8_t* to, int64_t pixels, uint8_t padding) const {
  if (pixels == 0) return;
  if (widen_) {
    // Blocks of a fixed length are what compilers turn into vector code at -O2.
    auto* levels = reinterpret_cast<int16_t*>(to);
    int64_t left = pixels * channels_;
    for (; left >= 32; left -= 32) levels = std::fill_n(levels, 32, int16_t{padding});
    std::fill_n(levels, left, int16_t{padding});
  } else {
    std::memset(to, padding, pixels * pixel_bytes_);
  }
}

void Stager::stage_line(const uint8_t* from, int64_t stride, const Axis& width, uint8_t padding,
                        uint8_t* to) const {
  const WindowAxis& window = width.window();
  const int64_t runs = width.listed() ? window.kernel : 1;
  const int64_t step = width.listed() ? window.stride : 1;
  const int64_t count = width.length() / runs;
  if (runs > 1) fill(to, width.length(), padding);
  for (int64_t run = 0; run < runs; ++run) {
    const int64_t first = width.source(run);
    const int64_t begin = std::min(count, ceil_div(std::max<int64_t>(0, -first), step));
    const int64_t end =
        std::clamp(ceil_div(std::max<int64_t>(0, window.input - first), step), begin, count);
    if (runs == 1) {
      fill(to, begin, padding);
      fill(to + end * pixel_bytes_, count - end, padding);
    }
    if (begin == end) continue;
    copy_({from + (first + begin * step) * stride, step * stride,
           to + (run + begin * runs) * pixel_bytes_, runs * pixel_bytes_, end - begin, channels_,
           flip_, widen_});
  }
}

PlacedInput Stager::stage(const InputPixels& x, const Window& window, kernels::ByteCoding coding,
                          uint8_t* to) const {
  const uint8_t padding = coding.zero_point ^ coding.flip ^ flip_;
  const Axis axes[] = {window[0], window[1], window[2]};
  const auto& [depth, height, width] = axes;
  const int64_t line_bytes = width.length() * pixel_bytes_;
  const int64_t strides[] = {height.length() * line_bytes, line_bytes, pixel_bytes_};
  for (int64_t plane = 0; plane < depth.length(); ++plane) {
    for (int64_t line = 0; line < height.length(); ++line) {
      const int64_t z = depth.source(plane), y = height.source(line);
      uint8_t* target = to + plane * strides[0] + line * strides[1];
      if (depth.is_inside(z) && height.is_inside(y)) {
        stage_line(reinterpret_cast<const uint8_t*>(x.at(z, y, 0)), x.strides[2], width, padding,
                   target);
      } else {
        fill(target, width.length(), padding);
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
