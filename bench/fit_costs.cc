// Measures this machine's core, and prints a row for the table in src/cpu/costs.cc. Run it while
// the machine is quiet, and then race whole networks with and without the row.
#include <chrono>
#include <cstdio>
#include <cstring>
#include <limits>
#include <vector>

#include "cpu/costs.h"
#include "kernels/depthwise/depthwise.h"
#include "kernels/gemm/gemm.h"
#include "kernels/peak/peak.h"
#include "kernels/winograd/winograd.h"
#include "ops/driver/point_stride.h"

namespace swath {
namespace {

constexpr float kNoLimit = std::numeric_limits<float>::infinity();

// For one call. The best of many tries counts, since noise only slows a try.
template <class Work>
double nanoseconds(int calls_in_a_try, const Work& work) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::milliseconds(300);
  double best = std::numeric_limits<double>::infinity();
  for (auto start = Clock::now(); start < deadline; start = Clock::now()) {
    for (int call = 0; call < calls_in_a_try; ++call) work();
    best = std::min(best, std::chrono::duration<double, std::nano>(Clock::now() - start).count());
  }
  return best / calls_in_a_try;
}

// Zeros that have pages of their own.
Tensor floats(int64_t count) {
  Tensor values({DType::kFloat32, {count}});
  std::memset(values.data(), 0, values.info().bytes());
  return values;
}

class Probe {
 public:
  explicit Probe(const std::string& isa)
      : context_({.threads = 1, .isa = isa}),
        gemm_(kernels::select<kernels::GemmFamily>(context_, {}).function()) {
    const auto peak = kernels::select<kernels::PeakFamily>(context_, {}).function();
    const double pairs = peak(kPeakSteps, 1) / gemm_.lanes / 2;
    cycle_ = nanoseconds(1, [&] { peak(kPeakSteps, 1); }) / pairs;
  }

  // The nanoseconds that two vector multiply-adds take, which is the unit of all else here.
  double cycle() const { return cycle_; }
  int64_t vector_bytes() const { return int64_t{4} * gemm_.lanes; }
  int64_t l2() const { return context_.state().caches.l2; }

  // As a product with one row reads its weights.
  double bytes_per_cycle(int64_t bytes) const {
    const int64_t block = kDepth * width(), blocks = bytes / 4 / block;
    const Tensor weights = floats(blocks * block), a = floats(kDepth), c = floats(width());
    const auto read = [&] {
      for (int64_t i = 0; i < blocks; ++i)
        multiply(a, 1, kDepth, weights.data<float>() + i * block, c, true);
    };
    return static_cast<double>(weights.info().bytes()) / cycles(2, read);
  }

  double steps_to_start_and_store() const {
    const int64_t rows = int64_t{8} * gemm_.rows;
    const Tensor a = floats(rows * kDepth), b = floats(kDepth * width()),
                 c = floats(rows * width());
    const auto time = [&](int64_t depth) {
      return cycles(20, [&] { multiply(a, rows, depth, b.data<float>(), c, false); });
    };
    const double shallow = time(32), step = (time(96) - shallow) / 64;
    return shallow / step - 32;
  }

  // For one vector of one output of a square depthwise kernel.
  double depthwise(int64_t kernel) const {
    constexpr int64_t kWidth = 16, kVectors = 2;
    const int64_t channels = kVectors * gemm_.lanes, inputs = kWidth + kernel - 1;
    const auto convolve = kernels::select<kernels::DepthwiseFamily>(
                              context_, {DType::kFloat32, kernel, 1, channels, 1})
                              .function()
                              .convolve;
    std::vector<kernels::DepthwiseTap> taps;
    for (int64_t i = 0; i < 2 * kernel; ++i) {
      const int64_t row = i / kernel, tap = i % kernel;
      taps.push_back({(row + tap) * inputs * channels, tap * kernel * gemm_.lanes});
    }
    const Tensor x = floats((kernel + 1) * inputs * channels), y = floats(2 * kWidth * channels);
    const Tensor weights = floats(kernel * kernel * channels);
    const kernels::DepthwiseRows rows{
        .x = x.data(),
        .x_pixel_stride = channels,
        .taps = {std::span(taps).first(kernel), std::span(taps).last(kernel)},
        .count = 2,
        .shared_taps = kernel - 1,
        .input_width = inputs,
        .output_width = kWidth,
        .kernel = kernel,
        .stride = 1,
        .weights = weights.data(),
        .weights_per_vector = kernel * kernel * gemm_.lanes,
        .channels = channels,
        .group = 1,
        .bias = weights.data(),
        .y = y.data(),
        .y_row_stride = kWidth * channels,
        .y_pixel_stride = channels,
        .low = -kNoLimit,
        .high = kNoLimit};
    return cycles(200, [&] { convolve(rows); }) / (2 * kWidth * kVectors);
  }

  // The mean of the two directions for one vector, in a block whose points are in L2.
  double transform_floats(int tile) const {
    constexpr int64_t kTiles = 24, kChannels = 64;
    const auto kernel =
        kernels::select<kernels::WinogradFamily>(context_, {tile, false}).function();
    const int64_t count = int64_t{tile + 2} * (tile + 2),
                  stride = ops::point_stride(kTiles * kChannels);
    const Tensor image = floats(kTiles * count * kChannels), points = floats(count * stride);
    const Tensor bias = floats(kChannels);
    std::vector<const float*> pixels(kTiles * count);
    for (int64_t i = 0; i < kTiles * count; ++i) pixels[i] = image.data<float>() + i * kChannels;
    const auto both = [&] {
      for (int64_t i = 0; i < kTiles; ++i) {
        kernel.input({&pixels[i * count], kChannels, points.data<float>() + i * kChannels, stride,
                      gemm_.lanes});
      }
      for (int64_t i = 0; i < kTiles; ++i) {
        kernel.output({.points = points.data<float>() + i * kChannels,
                       .point_stride = stride,
                       .channels = kChannels,
                       .lines = tile,
                       .length = tile,
                       .bias = bias.data<float>(),
                       .y = image.data<float>() + i * count * kChannels,
                       .y_line_stride = tile * kChannels,
                       .y_pixel_stride = kChannels,
                       .low = -kNoLimit,
                       .high = kNoLimit});
      }
    };
    return cycles(4, both) / (2 * kTiles * kChannels) * gemm_.lanes;
  }

 private:
  static constexpr int kPeakSteps = 1 << 12;
  static constexpr int64_t kDepth = 256;

  template <class Work>
  double cycles(int calls_in_a_try, const Work& work) const {
    return nanoseconds(calls_in_a_try, work) / cycle_;
  }
  int64_t width() const { return int64_t{gemm_.lanes} * gemm_.vectors; }
  void multiply(const Tensor& a, int64_t rows, int64_t depth, const float* b, const Tensor& c,
                bool prefetch) const {
    const kernels::HookScope hooks(gemm_.hooks);
    gemm_.multiply({.a = {.matrix = a.data(), .stride = depth, .count = rows, .depth = depth},
                    .b = b,
                    .columns = width(),
                    .c = c.data(),
                    .c_stride = width(),
                    .low = -kNoLimit,
                    .high = kNoLimit,
                    .prefetch = prefetch});
  }

  Context context_;
  kernels::GemmKernel gemm_;
  double cycle_;
};

void print_row() {
  const Probe probe("");
  // A core that splits the widest vectors multiplies narrower ones in half the time.
  const bool splits = probe.vector_bytes() == 64 && probe.cycle() > 1.6 * Probe("avx2").cycle();
  const int pieces = splits ? 2 : 1;
  const double nine_taps = probe.depthwise(3), tap = (probe.depthwise(7) - nine_taps) / (49 - 9);
  const CoreId core = detect_core();
  std::printf("// Today this core takes the row \"%s\".\n", cost_row(core).name);
  std::printf("// Measured by bench/fit_costs.cc, at %.1f GHz.\n", pieces / probe.cycle());
  std::printf("{\"NAME\", {\"%s\", %d, %d}, %d, {\n", std::string(core.maker).c_str(), core.family,
              core.model, core.model);
  std::printf("  .vector_bytes = %d,\n", static_cast<int>(probe.vector_bytes()) / pieces);
  std::printf("  .shared_cache_bytes = %.1f,\n", probe.bytes_per_cycle(3 * probe.l2()) / pieces);
  std::printf("  .memory_bytes = %.1f,\n", probe.bytes_per_cycle(256 << 20) / pieces);
  std::printf("  .steps_to_start_and_store = %.1f,\n",
              std::max(0.0, probe.steps_to_start_and_store()));
  std::printf("  .depthwise_tap = %.2f,\n", tap);
  std::printf("  .move_a_vector = %.1f,\n", std::max(1.0, nine_taps - 9 * tap));
  std::printf("  .transform_floats = {%.0f, %.0f}}},\n", probe.transform_floats(2),
              probe.transform_floats(4));
}

}  // namespace
}  // namespace swath

int main() {
  try {
    swath::print_row();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
