#include "ops/window/bands.h"

#include <cstring>
#include <numeric>

#include "base/memory.h"
#include "cpu/context_state.h"
#include "cpu/parallel.h"

namespace swath::ops {
namespace {

// Then no band is all padding.
bool reads_input_everywhere(const BandStage& stage) {
  const auto& [depth, height, width] = stage.window;
  return height.input > 0 && width.input > 0 && height.dilation == 1 &&
         height.taps_inside(0).size() > 0 && height.taps_inside(height.output - 1).size() > 0;
}

Context on_one_thread(const Context& context) {
  Context copy({.threads = 1});
  copy.state().isas = context.state().isas;
  copy.state().caches = context.state().caches;
  return copy;
}

}  // namespace

BandChain::BandChain(Context context, const TensorInfo& x, BandStage first)
    : context_(std::move(context)), batch_(x.shape[0]), stages_{std::move(first)} {}

int64_t BandChain::row_bytes(int stage) const {
  const BandStage& own = stages_[stage];
  return own.window[2].output * own.output_channels * size_of(own.output_type);
}

BandChain::Rows BandChain::rows_behind(int64_t rows) const {
  Rows counts{};
  for (int i = last(); i >= 0; --i) {
    const WindowAxis& height = stages_[i].window[1];
    counts[i] = std::min(rows, height.output);
    rows = height.reach({0, counts[i]}).size();
  }
  return counts;
}

int64_t BandChain::buffer_bytes(int64_t band_rows) const {
  const Rows rows = rows_behind(band_rows);
  int64_t bytes = 0;
  for (int i = 0; i < last(); ++i) bytes += round_up(rows[i] * row_bytes(i), kCacheLine);
  return bytes;
}

bool BandChain::extend(BandStage next) {
  const int64_t l2 = context_.state().caches.l2;
  const int64_t threads = context_.threads();
  const int64_t between = batch_ * stages_.back().window[1].output * row_bytes(last());
  int64_t weight_bytes = next.weight_bytes;
  for (const BandStage& stage : stages_) weight_bytes += stage.weight_bytes;
  if (between / threads <= l2 / 2 || weight_bytes > l2 / 4 || std::ssize(stages_) == kMostStages ||
      !reads_input_everywhere(stages_.back()) || !reads_input_everywhere(next)) {
    return false;
  }
  stages_.push_back(std::move(next));

  // Neighbouring stripes both compute the rows between them.
  const int64_t height = stages_.back().window[1].output;
  const auto repeats_little = [&](int64_t stripes) {
    const int64_t first_rows = rows_behind(ceil_div(height, stripes))[0];
    return stripes <= height && first_rows * stripes * 4 <= stages_[0].window[1].output * 5;
  };
  const int64_t least_stripes = threads / std::gcd(threads, batch_);
  if (!repeats_little(least_stripes) || (last() > 1 && buffer_bytes(1) > l2 / 2)) {
    stages_.pop_back();
    return false;
  }
  // A second round of stripes lets a fast core make up for a slow one.
  const bool halves = threads > 1 && batch_ < 2 * threads && repeats_little(4 * least_stripes);
  stripes_ = halves ? 2 * least_stripes : least_stripes;
  const int64_t stripe_rows = ceil_div(height, stripes_);
  for (band_rows_ = 1; band_rows_ < stripe_rows; ++band_rows_) {
    if (buffer_bytes(band_rows_ + 1) > l2 * 3 / 8) break;
  }
  if (!one_thread_) one_thread_ = on_one_thread(context_);
  return true;
}

void BandChain::run(const TensorView& x, const std::optional<TensorView>& addend,
                    const MutableView& y) const {
  const int64_t buffers = buffer_bytes(band_rows_);
  const auto run_task = [&](int64_t task, std::byte* scratch) {
    const auto image = [&](const auto& view) {
      return as_ncdhw(sliced(view, 0, task / stripes_, 1), Layout::kNCHW);
    };
    Band whole{.x = image(x), .y = image(y)};
    if (addend) whole.addend = image(broadcast_to(*addend, y.shape()));
    run_stripe(whole, even_part(y.shape()[2], stripes_, task % stripes_), scratch);
  };
  parallel_for(context_, batch_ * stripes_, {buffers}, run_task);
}

void BandChain::run_stripe(const Band& image, Interval rows, std::byte* scratch) const {
  constexpr int kRowAxis = 3;
  // Each stage's output, of which its buffer has the rows `held`. The last one's is the real thing.
  std::array<MutableView, kMostStages> buffers;
  std::array<Interval, kMostStages> held{};
  const Rows capacity = rows_behind(band_rows_);
  for (int i = 0; i < last(); ++i) {
    const int64_t channels = stages_[i].output_channels;
    const int64_t width = stages_[i].window[2].output;
    buffers[i] = {scratch,
                  {stages_[i].output_type, {1, channels, 1, capacity[i], width}},
                  {0, 1, 0, width * channels, channels}};
    scratch += round_up(capacity[i] * row_bytes(i), kCacheLine);
  }
  buffers[last()] = image.y;

  for (int64_t row = rows.begin; row < rows.end; row += band_rows_) {
    // From the last stage back: the rows to compute, beside those that the band before has left.
    std::array<Interval, kMostStages> fresh{};
    fresh[last()] = {row, std::min(row + band_rows_, rows.end)};
    for (int i = last() - 1; i >= 0 && fresh[i + 1].size() > 0; --i) {
      const CroppedAxis read = crop(stages_[i + 1].window[1], fresh[i + 1]);
      const Interval needed{read.first_input, read.first_input + read.axis.input};
      const int64_t kept = std::max<int64_t>(0, held[i].end - needed.begin);
      auto* front = static_cast<std::byte*>(buffers[i].data());
      std::memmove(front, front + (held[i].size() - kept) * row_bytes(i), kept * row_bytes(i));
      fresh[i] = {needed.begin + kept, needed.end};
      held[i] = needed;
    }
    for (int i = 0; i <= last(); ++i) {
      if (fresh[i].size() == 0) continue;
      const CroppedAxis read = crop(stages_[i].window[1], fresh[i]);
      Band band{stages_[i].window,
                i == 0 ? sliced(image.x, kRowAxis, read.first_input, read.axis.input)
                       : sliced<TensorView>(buffers[i - 1], kRowAxis, 0, read.axis.input),
                {},
                sliced(buffers[i], kRowAxis, fresh[i].begin - held[i].begin, fresh[i].size())};
      band.window[1] = read.axis;
      if (i == last() && image.addend) {
        band.addend = sliced(*image.addend, kRowAxis, row, fresh[i].size());
      }
      stages_[i].run(*one_thread_, band);
    }
  }
}

}  // namespace swath::ops
