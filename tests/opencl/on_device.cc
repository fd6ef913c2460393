#include "opencl/on_device.h"

#include <cmath>
#include <cstdlib>
#include <deque>

#include "base/dtypes.h"
#include "opencl/runtime/arena.h"
#include "support/guarded.h"

namespace swath::test {

Device real_device() {
  const char* name = std::getenv("SWATH_TEST_DEVICE");
  return name != nullptr ? name : "opencl";
}

Device separate_device(const DeviceOptions& options) {
  return Device::from_queue(real_device().queue(), options);
}

Device like_a_card() {
  static const Device& device = *new Device([] {
    Device made = separate_device();
    opencl::Limits& limits = made.state()->limits;
    limits.vector_floats = 1;
    limits.group_items = std::min<int64_t>(limits.group_items, 16);
    limits.busy_items = 4096;
    limits.shares_memory = false;
    return made;
  }());
  return device;
}

const Context& cpu() {
  static const Context context({.threads = 1});
  return context;
}

void for_each_device_case(int count, FunctionRef<void(Case&, const Device&)> body) {
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    Case c(seed, cpu(), cpu());
    const auto ran =
        attempt([&] { return body(c, c.chance(0.5) ? real_device() : like_a_card()), true; });
    EXPECT_TRUE(ran.ok()) << ran.reason();
    if (testing::Test::HasFailure()) ADD_FAILURE() << "case " << seed << ": " << c.description;
  }
}

void run_on(const Device& device, const std::vector<Tensor>& inputs,
            const std::vector<Tensor>& outputs, FunctionRef<void(Commands&, DeviceViews)> add) {
  std::vector<Tensor> tensors = inputs;
  tensors.insert(tensors.end(), outputs.begin(), outputs.end());
  const auto lowest = [](const Tensor& tensor) {
    return static_cast<std::byte*>(tensor.data()) + byte_span(tensor).begin;
  };
  std::deque<opencl::Buffer> buffers;
  std::vector<opencl::Place> places;
  std::vector<View> views;
  for (const Tensor& tensor : tensors) {
    const Interval bytes = byte_span(tensor);
    places.push_back(
        {buffers.emplace_back(device.state(), bytes.size(), "a test", lowest(tensor)).get(),
         -bytes.begin});
    views.emplace_back(static_cast<int>(views.size()), tensor.info(), tensor.strides());
  }
  Commands commands(device.state());
  add(commands, views);
  commands.prepare();
  opencl::Arena arena(device.state());
  arena.reserve(0, commands.scratch_bytes());
  arena.enqueue(commands, places);
  arena.wait();
  for (size_t i = inputs.size(); i < tensors.size(); ++i) {
    SWATH_CL(clEnqueueReadBuffer, device.queue(), buffers[i].get(), CL_TRUE, 0, buffers[i].bytes(),
             lowest(tensors[i]), 0, nullptr, nullptr);
    EXPECT_TRUE(gaps_are_untouched(tensors[i]));
  }
}

void expect_on(Case& c, const Device& device, const std::vector<Tensor>& inputs,
               const Tensor& expected, FunctionRef<void(Commands&, DeviceViews)> add,
               double tolerance) {
  for (const Tensor& input : inputs) c.describe(input.info(), " strides ", input.strides());
  const Tensor actual = c.sometimes_scattered(c.tensor(expected.info(), 0, 1));
  c.describe("into ", actual.info(), " strides ", actual.strides());
  run_on(device, inputs, {actual}, add);
  EXPECT_TRUE(close_to(actual, expected, tolerance));
}

testing::AssertionResult close_to(const TensorView& actual, const TensorView& expected,
                                  double tolerance) {
  if (actual.info() != expected.info() || !is_float(actual.dtype()))
    return same_bits(actual, expected);
  const Tensor got = cast(cpu(), actual, DType::kFloat64),
               wanted = cast(cpu(), expected, DType::kFloat64);
  const std::span a(got.data<double>(), got.elements()), b(wanted.data<double>(), got.elements());
  double largest = 0;
  for (const double value : b)
    largest = std::max(largest, std::isfinite(value) ? std::abs(value) : 0);
  const double step = actual.dtype() == DType::kFloat16 ? 0x1p-10 : 0x1p-23;
  for (size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    if (std::isfinite(b[i]) && std::abs(a[i] - b[i]) <= tolerance * largest + step * std::abs(b[i]))
      continue;
    return testing::AssertionFailure() << "element " << i << " is " << a[i] << ", not " << b[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace swath::test
