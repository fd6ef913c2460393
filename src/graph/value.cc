#include "graph/value.h"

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

}  // namespace swath::graph
