#include "io/numbers.h"

#include <algorithm>

namespace swath::cli {
namespace {

// Calls `visit` with the dense tensor's first element, as a pointer of its type.
template <class Visitor>
void with_elements(const Tensor& tensor, const Visitor& visit) {
  const auto try_each = [&]<class... T>(T...) {
    ((tensor.dtype() == dtype_of<T>() ? visit(tensor.data<T>()) : void()), ...);
  };
  try_each(float{}, Float16{}, BFloat16{}, double{}, int8_t{}, int16_t{}, int32_t{}, int64_t{},
           uint8_t{}, uint16_t{}, uint32_t{}, uint64_t{}, bool{});
}

}  // namespace

std::vector<double> numbers_in(const TensorView& tensor) {
  std::vector<double> numbers(tensor.elements());
  with_elements(Tensor::copy_of(tensor),
                [&](const auto* first) { std::copy_n(first, numbers.size(), numbers.begin()); });
  return numbers;
}

Tensor tensor_of(const TensorInfo& info, const std::vector<double>& numbers) {
  Tensor tensor(info);
  with_elements(tensor, [&]<class T>(T* first) {
    std::transform(numbers.begin(), numbers.end(), first, [](double x) { return T(x); });
  });
  return tensor;
}

}  // namespace swath::cli
