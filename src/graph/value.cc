#include "graph/value.h"

#include "base/memory.h"

namespace swath::graph {
namespace {

alignas(kCacheLine) constexpr std::byte kOrigin{};

}  // namespace

Tensor placeholder(const TensorInfo& info, const Strides& strides) {
  return borrowed(TensorView(&kOrigin, info, strides));
}

int64_t offset_of(const TensorView& view) {
  return static_cast<const std::byte*>(view.data()) - &kOrigin;
}

}  // namespace swath::graph
