// Times a convolution by the method and blocking that the cost table chooses, and by every other.
// bench/choices.py gives it the layers of networks, one on each line of its input.
#include <chrono>
#include <cstdio>
#include <iostream>
#include <random>

#include "ops/conv/filter.h"

namespace swath::ops {
namespace {

// The same method, with tiles of `factor` times as many pixels.
class Reblocked final : public Method {
 public:
  Reblocked(std::shared_ptr<const Method> method, double factor)
      : method_(std::move(method)), factor_(factor) {}

  MethodNeeds needs() const override { return method_->needs(); }
  int64_t units() const override { return method_->units(); }
  Interval output_channels(Interval units) const override {
    return method_->output_channels(units);
  }
  Interval input_channels(Interval units) const override { return method_->input_channels(units); }
  Blocking blocking(const Window& window, bool planar) const override {
    Blocking blocking = method_->blocking(window, planar);
    blocking.most_pixels = static_cast<int64_t>(real(blocking.most_pixels) * factor_);
    return blocking;
  }
  int64_t scratch_bytes(const Window& largest, int64_t most_units) const override {
    return method_->scratch_bytes(largest, most_units);
  }
  void compute(const ConvTile& tile, std::byte* scratch) const override {
    method_->compute(tile, scratch);
  }
  std::string explain() const override { return method_->explain(); }

 private:
  std::shared_ptr<const Method> method_;
  double factor_;
};

struct Candidate {
  std::string name;
  Driver driver;
  std::vector<double> milliseconds{};
};

std::string kernel_of(const Driver& driver) {
  const std::string text = driver.explain();
  return text.substr(0, text.find_first_of(" \n"));
}

// The cost table's own choice comes first.
std::vector<Candidate> candidates(const Filter& filter, const Window& window,
                                  const ConvOperands& operands) {
  constexpr DType kType = DType::kFloat32;
  std::vector<std::shared_ptr<const Method>> methods;
  if (!filter.is_depthwise()) methods.push_back(make_gemm(filter, window, kType));
  if (filter.groups() > 1) methods.push_back(make_direct(filter, kType));
  if (suits_winograd(window, filter.groups())) methods.push_back(make_winograd(filter, kType, {2}));
  for (const WinogradVariant variant : winograd_variants(filter)) {
    methods.push_back(make_winograd(filter, kType, variant));
  }
  const Driver chosen = filter.prepare(window, operands);
  std::vector<Candidate> all{{kernel_of(chosen), chosen}};
  for (const auto& method : methods) {
    for (const auto& [factor, suffix] :
         {std::pair(1.0, ""), {0.5, ", halved tiles"}, {2.0, ", doubled tiles"}}) {
      const Driver driver(filter.context, std::make_shared<Reblocked>(method, factor), window,
                          operands);
      const std::string name = kernel_of(driver) + suffix;
      if (name != all[0].name) all.push_back({name, driver});
    }
  }
  return all;
}

Tensor noise(const Shape& shape) {
  static std::minstd_rand random(1);  // NOLINT(*-random-generator-seed)
  Tensor values({DType::kFloat32, shape});
  for (float& value : std::span(values.data<float>(), values.elements())) {
    value = std::uniform_real_distribution<float>(-1, 1)(random);
  }
  return values;
}

void touch(const Tensor& tensor, int64_t bytes) {
  const auto* first = static_cast<const volatile char*>(tensor.data());
  for (int64_t i = 0; i < std::min(bytes, tensor.info().bytes()); i += kCacheLine) {
    static_cast<void>(first[i]);
  }
}

// A network's other weights push a layer's own out of the caches, while its input is fresh.
void race(std::vector<Candidate>& all, const Tensor& x, const ConvOperands& operands,
          int64_t network_bytes) {
  using Clock = std::chrono::steady_clock;
  constexpr int kRounds = 7;
  static const Tensor others = noise({12 << 20});
  for (int round = 0; round < kRounds; ++round) {
    for (Candidate& candidate : all) {
      touch(others, network_bytes);
      touch(x, x.info().bytes());
      const auto start = Clock::now();
      candidate.driver.run(operands);
      candidate.milliseconds.push_back(
          std::chrono::duration<double, std::milli>(Clock::now() - start).count());
    }
  }
  for (Candidate& candidate : all) {
    std::ranges::sort(candidate.milliseconds);
    std::printf("%s\t%.4f\t", candidate.name.c_str(), candidate.milliseconds[kRounds / 2]);
  }
  std::printf("\n");
}

void time_layers() {
  const Context context({.threads = 1});
  int64_t network_bytes = 0, side = 0, inputs = 0, outputs = 0, height = 0, width = 0, stride = 0;
  int64_t dilation = 0, groups = 0, above = 0, left = 0;
  while (std::cin >> network_bytes >> side >> inputs >> outputs >> height >> width >> stride >>
         dilation >> groups >> above >> left) {
    const ConvOptions options{.stride = stride,
                              .padding = {above, left},
                              .dilation = dilation,
                              .groups = groups,
                              .layout = Layout::kNHWC};
    const Tensor x = noise({1, side, side, inputs});
    const Tensor weights = noise({outputs, inputs / groups, height, width});
    const Filter filter =
        conv_filter("conv", context, {borrowed_weights(weights)}, options, {}, false);
    const Window window = resolve_conv("conv", x.shape(), weights.shape(), options).window;
    const Tensor y = noise({1, window[1].output, window[2].output, outputs});
    const ConvOperands operands{as_ncdhw(TensorView(x), options.layout), std::nullopt,
                                as_ncdhw(MutableView(y), options.layout)};
    std::vector<Candidate> all = candidates(filter, window, operands);
    race(all, x, operands, network_bytes);
  }
}

}  // namespace
}  // namespace swath::ops

int main() {
  try {
    swath::ops::time_layers();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
