// Error messages and the checks that raise them. Checks run in every build type.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "swath/error.h"
#include "swath/names.h"
#include "swath/tensor.h"

namespace swath {

// One piece of a message. It only refers to its value, so a check that passes formats nothing.
class Piece {
 public:
  Piece(const char* text) : Piece(std::string_view(text)) {}
  Piece(const std::string& text) : Piece(std::string_view(text)) {}
  Piece(std::string_view text) : kind_(Kind::kText), size_(text.size()), pointer_(text.data()) {}
  template <std::signed_integral T>
  Piece(T value) : kind_(Kind::kSigned), signed_(value) {}
  template <std::unsigned_integral T>
  Piece(T value) : kind_(Kind::kUnsigned), unsigned_(value) {}
  Piece(double value) : kind_(Kind::kReal), real_(value) {}
  Piece(const Dims& dims) : kind_(Kind::kDims), pointer_(&dims) {}
  Piece(const TensorInfo& info) : kind_(Kind::kInfo), pointer_(&info) {}
  template <NamedEnum Enum>
  Piece(Enum value) : Piece(to_string(value)) {}

  void append_to(std::string& text) const;

 private:
  enum class Kind : uint8_t { kText, kSigned, kUnsigned, kReal, kDims, kInfo };

  Kind kind_;
  size_t size_ = 0;
  union {
    const void* pointer_;
    int64_t signed_;
    uint64_t unsigned_;
    double real_;
  };
};

std::string join_pieces(std::initializer_list<Piece> pieces);
[[noreturn, gnu::cold]] void throw_pieces(std::initializer_list<Piece> pieces);

template <class... Pieces>
std::string text(const Pieces&... pieces) {
  return join_pieces({Piece(pieces)...});
}

// Messages read "operator: argument is value; what is needed".
template <class... Pieces>
[[noreturn]] void fail(const Pieces&... pieces) {
  throw_pieces({Piece(pieces)...});
}

template <class... Pieces>
void require(bool condition, const Pieces&... pieces) {
  if (!condition) [[unlikely]]
    fail(pieces...);
}

// Turns the checks that `run` makes into `validate`'s answer, so that the two cannot disagree.
template <class Check>
auto attempt(const Check& check) -> Result<decltype(check())> {
  try {
    return check();
  } catch (const Error& error) {
    return error;
  }
}

void require_dtype(std::string_view op, std::string_view argument, DType dtype,
                   std::initializer_list<DType> allowed);

// Refuses negative dimensions, and more elements than memory could hold.
void require_addressable(const Shape& shape);

// Maps an axis that may count from the end into [0, rank).
int normalize_axis(std::string_view op, int64_t axis, int rank);

// Refuses an output that is not what `validate` promised, or that repeats an element.
void require_output(std::string_view op, const TensorView& output, const TensorInfo& expected);

// Refuses an output that shares memory with an input.
void require_apart(std::string_view op, const TensorView& input, const TensorView& output);

// The same, except that the output may be exactly the input.
void require_apart_or_same(std::string_view op, const TensorView& input, const TensorView& output);

}  // namespace swath
