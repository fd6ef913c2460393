#include "fuzz/draw.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <limits>

#include "base/dtypes.h"
#include "base/views.h"
#include "swath/machine.h"

namespace swath::fuzz {
namespace {

// Unlike a `Tensor`'s own memory this has no slack, so a sanitizer sees the first byte too far.
Tensor exact_memory(DType dtype, int64_t count) {
  const std::shared_ptr<void> memory(std::malloc(count * size_of(dtype)), std::free);
  return {MutableView(memory.get(), {dtype, {count}}), memory};
}

}  // namespace

int Draw::byte() {
  if (bytes_.empty()) return 0;
  const auto first = static_cast<uint8_t>(bytes_.front());
  bytes_.remove_prefix(1);
  return first;
}

int64_t Draw::extreme() {
  constexpr int kPowers[] = {0, 1, 4, 7, 8, 10, 15, 16, 24, 30, 31, 32, 40, 48, 62, 63};
  const int choice = byte();
  const uint64_t size = (uint64_t{1} << kPowers[choice % 16]) + choice / 16 % 3 - 1;
  return static_cast<int64_t>(choice >= 192 ? -size : size);
}

int64_t Draw::number(int64_t low, int64_t high) {
  return rarely() ? extreme() : low + byte() % std::max<int64_t>(high - low + 1, 1);
}

double Draw::real(double low, double high) {
  constexpr double kOdd[] = {NAN, INFINITY, 0, 1e-320, 1e-42, 1e-9, 1e9, 1e19, 3e38, 1e308};
  if (!rarely()) return low + (high - low) * (byte() % 129) / 128;
  if (flag()) return static_cast<double>(extreme());
  const double size = kOdd[byte() % std::size(kOdd)];
  return flag() ? -size : size;
}

const Context& Draw::context() {
  static const std::vector<Context> contexts = [] {
    std::vector<Context> all;
    for (const std::string& tier : cpu_info().tiers) all.push_back(Context({1, tier}));
    return all;
  }();
  return contexts[byte() % contexts.size()];
}

DType Draw::dtype(std::initializer_list<DType> usual) {
  return rarely() ? pick<DType>() : usual.begin()[byte() % usual.size()];
}

Dims Draw::dims(int count, int64_t low, int64_t high) {
  if (rarely()) count = byte() % (kMaxRank + 1);
  Dims values;
  for (int i = 0; i < count; ++i) values.push_back(number(low, high));
  return values;
}

Shape Draw::shape(int least_rank, int most_rank) {
  Shape shape = Shape::filled(least_rank + byte() % (most_rank - least_rank + 1), 1);
  for (int64_t& length : shape) length = rarely() ? 0 : 1 + byte() % 6;
  if (shape.rank() > 0) shape[byte() % shape.rank()] *= 1 + byte() % 16;
  return shape;
}

Shape Draw::broadcastable(const Shape& shape) {
  Shape smaller = shape;
  for (int64_t& length : smaller) length = byte() % 4 == 3 ? 1 : length;
  return smaller.rank() > 0 && flag() ? without_axis(smaller, 0) : smaller;
}

Tensor Draw::output(const TensorInfo& info) {
  require(info.elements() <= kMostElements, info, " is too large to try");
  const int rank = info.shape.rank();
  if (info.elements() == 0) return Tensor(info);
  if (flag()) return reshaped(exact_memory(info.dtype, info.elements()), info.shape);

  Dims order = row_major_order(rank);
  if (rank > 1 && flag()) std::swap(order[byte() % rank], order[rank - 1]);
  Strides strides = info.shape;
  int64_t span = 1;
  int64_t first = 0;
  for (int i = rank - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    const int choice = byte() % 8;
    const int64_t stride = span + (choice == 6 ? 1 : 0);
    strides[axis] = choice == 7 ? -stride : stride;
    if (choice == 7) first += stride * (info.shape[axis] - 1);
    span += stride * (info.shape[axis] - 1);
  }
  return reframed(exact_memory(info.dtype, span), info.shape, strides, first);
}

Tensor Draw::tensor(TensorInfo info, double low, double high) {
  if (rarely()) info.dtype = pick<DType>();
  if (rarely()) info.shape = shape(0, kMaxRank);
  const int rank = info.shape.rank();
  if (rank > 0 && rarely()) info.shape[byte() % rank] = byte() % 4;
  // An empty tensor can have other axes of any length.
  if (rank > 0 && info.elements() == 0 && flag()) info.shape[byte() % rank] = extreme();
  Tensor values = output(info);
  if (info.elements() == 0) return values;

  int64_t lowest = 0;
  int64_t span = 1;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t reach = values.strides()[axis] * (info.shape[axis] - 1);
    lowest += std::min<int64_t>(reach, 0);
    span += std::abs(reach);
  }
  fill(reframed(values, {span}, {1}, lowest), low, high);
  Strides strides = values.strides();
  if (rank > 0 && rarely()) strides[byte() % rank] = 0;
  return reframed(values, info.shape, strides);
}

void Draw::fill(const MutableView& memory, double low, double high) {
  const int64_t count = memory.elements();
  uint32_t state = byte();
  visit_dtype(memory.dtype(), [&]<class T>(T) {
    T* values = memory.data<T>();
    for (int64_t i = 0; i < count; ++i) {
      state = state * 1664525 + 1013904223;
      const double value = low + (high - low) * (state >> 24) / 255;
      if constexpr (std::is_integral_v<T>) {
        values[i] = static_cast<T>(std::llround(value));
      } else {
        values[i] = static_cast<T>(value);
      }
    }
    if (byte() < 224) return;
    T& odd = values[byte() % count];
    if constexpr (std::is_integral_v<T>) {
      odd = static_cast<T>(extreme());
    } else {
      odd = static_cast<T>(flag() ? NAN : std::pow(static_cast<double>(extreme()), byte() % 4));
    }
  });
}

void expect(bool kept, std::string_view promise) {
  if (kept) return;
  std::fputs(text("broken promise: ", promise, "\n").c_str(), stderr);
  std::abort();
}

}  // namespace swath::fuzz
