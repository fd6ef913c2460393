#include "support/expect.h"

#include <cmath>
#include <cstring>

#include "base/check.h"

namespace swath::test {

testing::AssertionResult matches(const TensorView& actual, const reference::Expected& expected) {
  if (actual.shape() != expected.value.shape) {
    return testing::AssertionFailure()
           << text("the shape is ", actual.shape(), ", not ", expected.value.shape);
  }
  const reference::Array got(actual);
  int64_t wrong = 0;
  testing::Message first;
  reference::for_each_index(actual.shape(), [&](const Dims& index) {
    const double wanted = expected.value[index];
    const double value = got[index];
    if (value == wanted || (std::isnan(value) && std::isnan(wanted))) return;
    const double tolerance = expected.tolerance[index];
    const double allowed =
        tolerance + reference::storage_error(actual.dtype(), std::abs(wanted) + tolerance);
    if (std::isfinite(wanted) && std::abs(value - wanted) <= allowed) return;
    if (wrong++ == 0)
      first << to_string(index) << " is " << value << ", not " << wanted << " +- " << allowed;
  });
  if (wrong == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << wrong << " of " << got.size() << " elements are wrong; " << first;
}

testing::AssertionResult holds(const TensorView& actual, const std::vector<double>& values) {
  const auto count = static_cast<int64_t>(values.size());
  if (actual.elements() != count) {
    return testing::AssertionFailure()
           << text(actual.info(), " does not have ", count, " elements");
  }
  return matches(actual, reference::Array(actual.shape(), values));
}

testing::AssertionResult same_bits(const TensorView& a, const TensorView& b) {
  if (a.info() != b.info())
    return testing::AssertionFailure() << text(a.info(), " is not ", b.info());
  if (std::memcmp(Tensor::copy_of(a).data(), Tensor::copy_of(b).data(), a.info().bytes()) == 0) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << "the bits differ. " << matches(a, reference::Array(b)).message();
}

testing::AssertionResult throws(FunctionRef<void()> action, std::string_view words) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the error was: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

TensorView zeros(const TensorInfo& info) {
  static constexpr uint64_t kZero = 0;
  return {&kZero, info, Dims::filled(info.shape.rank(), 0)};
}

}  // namespace swath::test
