// Runs a chain of sliding-window layers a band of rows at a time, so that the tensors between them
// never leave the L2 cache. Each output has the bits that it would have had from whole layers.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ops/window/window.h"
#include "swath/context.h"

namespace swath::ops {

// Some rows of one image of a layer, as a layer of their own. Views have the axes N, C, D, H, W.
struct Band {
  Window window;
  TensorView x;
  std::optional<TensorView> addend;
  MutableView y;
};

struct BandStage {
  // Of the whole layer.
  Window window;
  DType output_type;
  int64_t output_channels;
  // What every band reads again.
  int64_t weight_bytes;
  // The context has one thread. A chain that is only asked what it can `extend` does not need this.
  std::function<void(const Context&, const Band&)> run{};
};

class BandChain {
 public:
  // `x` has the axes N, C, H, W.
  BandChain(Context context, const TensorInfo& x, BandStage first);

  // Adds a stage, if that is likely to be faster than running it afterwards.
  bool extend(BandStage next);
  // The last stage adds `addend`, which may be broadcast but must not overlap `y`.
  void run(const TensorView& x, const std::optional<TensorView>& addend,
           const MutableView& y) const;

 private:
  static constexpr int kMostStages = 6;
  using Rows = std::array<int64_t, kMostStages>;

  int last() const { return static_cast<int>(stages_.size()) - 1; }
  int64_t row_bytes(int stage) const;
  // The most rows of each stage's output that so many rows of the last depend on.
  Rows rows_behind(int64_t rows) const;
  int64_t buffer_bytes(int64_t band_rows) const;
  void run_stripe(const Band& image, Interval rows, std::byte* scratch) const;

  Context context_;
  std::optional<Context> one_thread_;
  int64_t batch_;
  std::vector<BandStage> stages_;
  // Threads take stripes of an image, and go down them band by band.
  int64_t stripes_ = 1, band_rows_ = 1;
};

}  // namespace swath::ops
