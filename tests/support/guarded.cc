#include "support/guarded.h"

#include <cstring>
#include <vector>

#include "base/strided_loop.h"
#include "support/system.h"

namespace swath::test {
namespace {

constexpr unsigned char kPattern = 0xff;

// Bytes from the first element to the lowest address, and past the highest.
Interval byte_span(const TensorInfo& info, const Strides& strides) {
  if (info.elements() == 0) return {};
  Interval span{0, size_of(info.dtype)};
  for (int axis = 0; axis < strides.rank(); ++axis) {
    const int64_t reach = (info.shape[axis] - 1) * strides[axis] * size_of(info.dtype);
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

}  // namespace

Tensor guarded_tensor(const TensorInfo& info, const Strides& strides, Guard guard) {
  const Interval span = byte_span(info, strides);
  const int64_t usable = round_up(span.size(), page_bytes());
  const std::shared_ptr<std::byte> pages = map_between_guards(usable);
  std::byte* inside = pages.get();
  std::memset(inside, kPattern, usable);
  std::byte* lowest = guard == Guard::kBefore ? inside : inside + usable - span.size();
  return {MutableView(lowest - span.begin, info, strides), pages};
}

bool gaps_are_untouched(const Tensor& guarded) {
  const Interval span = byte_span(guarded.info(), guarded.strides());
  if (span.size() == guarded.info().bytes()) return true;
  const auto* first = static_cast<const unsigned char*>(guarded.data());
  std::vector<unsigned char> bytes(first + span.begin, first + span.end);
  const MutableView elements(bytes.data() - span.begin, guarded.info(), guarded.strides());
  const StridedLoop loop({&elements});
  loop.for_each_run({0, loop.elements()}, [&](const StridedLoop::Pointers& at, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      std::memset(at[0] + i * loop.byte_stride(0, 0), kPattern, size_of(guarded.dtype()));
    }
  });
  return std::all_of(bytes.begin(), bytes.end(),
                     [](unsigned char byte) { return byte == kPattern; });
}

}  // namespace swath::test
