#include "graph/value.h"

#include <algorithm>

#include "base/dtypes.h"
#include "base/memory.h"

namespace swath::graph {
namespace {

alignas(kCacheLine) constexpr std::byte kOrigin{};

}  // namespace

const Value& nothing() {
  // It is never destroyed, since a thread may still be running a model as the program ends.
  static const Value& value = *new Value(Sequence());
  return value;
}

Tensor placeholder(const TensorInfo& info, const Strides& strides) {
  return borrowed(TensorView(&kOrigin, info, strides));
}

int64_t offset_of(const TensorView& view) {
  return static_cast<const std::byte*>(view.data()) - &kOrigin;
}

template <class Number>
std::vector<Number> elements_as(const TensorView& tensor) {
  if (!tensor.is_dense()) return elements_as<Number>(Tensor::copy_of(tensor));
  return visit_dtype(tensor.dtype(), [&]<class T>(T) {
    const T* first = tensor.data<T>();
    std::vector<Number> numbers(tensor.elements());
    std::transform(first, first + numbers.size(), numbers.begin(),
                   [](T value) { return static_cast<Number>(value); });
    return numbers;
  });
}
template std::vector<int64_t> elements_as(const TensorView&);
template std::vector<double> elements_as(const TensorView&);

}  // namespace swath::graph
