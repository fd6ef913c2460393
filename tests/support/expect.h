// Assertions on tensors and on refusals.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/views.h"
#include "reference/array.h"
#include "swath/operator.h"

namespace swath::test {

// Each element is within its tolerance, plus the rounding of storing it. NaN matches NaN.
testing::AssertionResult matches(const TensorView& actual, const reference::Expected& expected);

// The values in row-major order, exactly.
testing::AssertionResult holds(const TensorView& actual, const std::vector<double>& values);

testing::AssertionResult same_bits(const TensorView& a, const TensorView& b);

// `action` throws a `swath::Error` whose message contains `words`.
testing::AssertionResult throws(FunctionRef<void()> action, std::string_view words);

// Zeros of a shape, even a huge one, in no memory.
TensorView zeros(const TensorInfo& info);

// `validate` and `run` both refuse inputs like these, with one message that contains `words`.
template <class Operator, class... Infos>
testing::AssertionResult refuses(const Operator& op, std::string_view words,
                                 const Infos&... inputs) {
  const auto verdict = op.validate(inputs...);
  if (verdict.ok()) return testing::AssertionFailure() << "validate accepted it";
  if (verdict.reason().find(words) == std::string::npos) {
    return testing::AssertionFailure() << "validate said: " << verdict.reason();
  }
  return throws([&] { op.run(zeros(inputs)..., MutableView()); }, verdict.reason());
}

// How many times `action` calls `operator new`, on any thread.
int64_t count_allocations(FunctionRef<void()> action);

// Calls `run` twice. The second call must neither allocate nor ask a cost model.
void expect_only_runs(FunctionRef<void()> run);

inline TensorInfo f32(const Shape& shape) { return {DType::kFloat32, shape}; }

}  // namespace swath::test
