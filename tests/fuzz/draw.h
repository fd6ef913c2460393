// Turns a fuzzer's bytes into arguments: mostly plausible ones, so that calls get past the checks,
// and now and then one that is wrong or extreme.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "swath/context.h"
#include "swath/tensor.h"

namespace swath::fuzz {

// Larger tensors are validated but not made, which keeps each run short.
inline constexpr int64_t kMostElements = 1 << 15;

class Draw {
 public:
  explicit Draw(std::string_view bytes) : bytes_(bytes) {}

  // Zero once the bytes run out.
  int byte();
  bool flag() { return byte() % 2 == 1; }
  bool rarely() { return byte() >= 250; }

  // Both ends are included. These two rarely give an extreme instead.
  int64_t number(int64_t low, int64_t high);
  double real(double low, double high);
  float single(double low, double high) { return static_cast<float>(real(low, high)); }
  // Near a power of two where some type overflows, or its negative.
  int64_t extreme();

  template <class Enum>
  Enum pick(size_t count = names_of(Enum{}).values.size()) {
    return static_cast<Enum>(byte() % count);
  }
  template <class T>
  std::optional<T> maybe(const T& value) {
    return flag() ? std::optional(value) : std::nullopt;
  }

  // One thread, on any tier.
  const Context& context();
  // Rarely another.
  DType dtype(std::initializer_list<DType> usual);
  DType float_type() { return pick<DType>(4); }
  Dims dims(int count, int64_t low, int64_t high);
  // Small, with one longer axis that reaches the vector loops.
  Shape shape(int least_rank, int most_rank);
  // `shape` with some axes of one, and perhaps without its first.
  Shape broadcastable(const Shape& shape);

  // Values from `low` to `high` and perhaps an extreme one, with any strides and no spare memory
  // around them. Rarely the type or the shape is not the one asked for.
  Tensor tensor(TensorInfo info, double low = -4, double high = 4);
  // Exactly `info`, uninitialised, and with any strides that repeat no element.
  Tensor output(const TensorInfo& info);

 private:
  void fill(const MutableView& memory, double low, double high);

  std::string_view bytes_;
};

// Reports a broken promise, and aborts.
void expect(bool kept, std::string_view promise);

}  // namespace swath::fuzz
