// Which source pixels make each output along one axis of a resize, and with what weights.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/arithmetic.h"
#include "kernels/resize/resize.h"
#include "swath/resize.h"

namespace swath::image {

// The longest side that is resized, before or after. It keeps offsets within a row in 32 bits.
inline constexpr int64_t kMaxResizedSide = int64_t{1} << 24;

// Refuses a side that is negative or longer than that.
void require_resizable(std::string_view op, std::string_view argument, Size size);

// Refuses an interpolation that `image_taps` lacks.
void require_resize_options(std::string_view op, const ResizeOptions& options);

struct ResizeFilter {
  Interpolation shape = Interpolation::kLinear;  // area stands for a box
  double stretch = 1;
  double cubic_a = -0.75;
  int lanczos_lobes = 4;
  // Otherwise the edge pixel takes the weight of the taps beyond it.
  bool drops_outside = false;
};

class Taps {
 public:
  // Has room for `outputs`, and none yet.
  Taps(int64_t source_length, int64_t outputs);
  static Taps identity(int64_t length);

  // Each of these adds one output. Pixel `i` covers [i, i + 1), and a `centre` is at most the
  // filter's reach from the source.
  void add_pixel(int64_t index);
  void add_filtered(double centre, const ResizeFilter& filter);
  void add_mean(double begin, double end);

  int64_t source_length() const { return source_length_; }
  int64_t outputs() const { return std::ssize(spans_); }
  int64_t longest() const { return longest_; }
  const std::vector<kernels::TapSpan>& spans() const { return spans_; }
  // Each output's weights, one after the other. They sum to one.
  const std::vector<double>& weights() const { return weights_; }

  // Whether the outputs are the means of one pair of pixels after another.
  bool halves() const;
  // From the first source pixel in use to the last.
  Interval extent() const;
  // Renumbers the source without the pixels that no output uses, and returns those it kept.
  std::vector<int32_t> compact();

 private:
  template <class Weight>
  void add(Interval pixels, const Weight& weight_of);
  void add_span(int64_t first, int64_t count);

  int64_t source_length_;
  int64_t longest_ = 0;
  std::vector<kernels::TapSpan> spans_;
  std::vector<double> weights_;
};

// Weights as kernels read them: `steps` words for each output, padded with zeros. A word is a
// float, or in fixed point a pair of int16.
struct PackedWeights {
  int64_t steps = 0;
  std::vector<uint32_t> words;
};

PackedWeights pack_weights(const Taps& taps, bool is_fixed);

struct ImageTaps {
  Taps down, across;
  // Pillow stores the first pass as an image, so a filter's overshoot is cut off there too.
  bool saturates_between = false;
};

// The taps for `rows` and `columns` of an image resized from `source` to `resized`.
ImageTaps image_taps(Size source, Size resized, Interval rows, Interval columns,
                     const ResizeOptions& options);

}  // namespace swath::image
