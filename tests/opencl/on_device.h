// Runs the device's operators on host tensors, and compares their results with the CPU's.
//
// SWATH_TEST_DEVICE names the device. By default it is "opencl".
#pragma once

#include "opencl/ops/ops.h"
#include "support/cases.h"
#include "swath/model.h"

namespace swath::test {

using opencl::Commands;
using opencl::View;
using DeviceViews = std::span<const View>;

Device real_device();
// The same with programs and limits of its own, which a test may change.
Device separate_device(const DeviceOptions& options = {});
// With a GPU's tiles, small work groups, and memory that the host cannot map cheaply.
Device like_a_card();

const Context& cpu();

// Runs seeded cases. Each draws either the real device or the one like a card.
void for_each_device_case(int count, FunctionRef<void(Case&, const Device&)> body);

// Each tensor gets a buffer of exactly its size, with its own strides, so that a checker sees a
// stray access. The views are the inputs, and then the outputs. Expects nothing to be written
// between the outputs' elements.
void run_on(const Device& device, const std::vector<Tensor>& inputs,
            const std::vector<Tensor>& outputs, FunctionRef<void(Commands&, DeviceViews)> add);

// Into one output like `expected`, which is sometimes scattered, and compares the two.
void expect_on(Case& c, const Device& device, const std::vector<Tensor>& inputs,
               const Tensor& expected, FunctionRef<void(Commands&, DeviceViews)> add,
               double tolerance = 2e-6);

// Integers are equal. A float may be off by `tolerance` times the largest finite expected value,
// and by one step of its own type.
testing::AssertionResult close_to(const TensorView& actual, const TensorView& expected,
                                  double tolerance = 2e-6);

}  // namespace swath::test
