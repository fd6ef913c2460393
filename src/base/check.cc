#include "base/check.h"

#include <cstdio>

#include "base/built_types.h"
#include "base/views.h"

namespace swath {

Error::~Error() = default;

void Piece::append_to(std::string& text) const {
  switch (kind_) {
    case Kind::kText:
      text += std::string_view(static_cast<const char*>(pointer_), size_);
      break;
    case Kind::kSigned:
      text += std::to_string(signed_);
      break;
    case Kind::kUnsigned:
      text += std::to_string(unsigned_);
      break;
    case Kind::kReal: {
      char digits[32];
      text.append(digits, std::snprintf(digits, sizeof digits, "%g", real_));
      break;
    }
    case Kind::kDims:
      text += to_string(*static_cast<const Dims*>(pointer_));
      break;
    case Kind::kInfo:
      text += to_string(*static_cast<const TensorInfo*>(pointer_));
      break;
  }
}

std::string join_pieces(std::initializer_list<Piece> pieces) {
  std::string joined;
  for (const Piece& piece : pieces) piece.append_to(joined);
  return joined;
}

void throw_pieces(std::initializer_list<Piece> pieces) { throw Error(join_pieces(pieces)); }

size_t detail::find_name(std::string_view subject, std::span<const std::string_view> values,
                         std::string_view name) {
  const auto found = std::find(values.begin(), values.end(), name);
  if (found != values.end()) return found - values.begin();
  std::string choices;
  for (const std::string_view value : values) choices += text(choices.empty() ? "" : ", ", value);
  fail(subject, " is '", name, "'; the choices are ", choices);
}

void require_built(std::string_view op, std::string_view argument, DType dtype) {
  require(!is_left_out(dtype), op, ": ", argument, " is ", dtype, ", but this build leaves out ",
          dtype, " (SWATH_WITHOUT_TYPES)");
}

void require_dtype(std::string_view op, std::string_view argument, DType dtype,
                   std::initializer_list<DType> allowed) {
  if (std::find(allowed.begin(), allowed.end(), dtype) != allowed.end()) {
    return require_built(op, argument, dtype);
  }
  std::string choices;
  for (const DType choice : allowed) choices += text(choices.empty() ? "" : " or ", choice);
  fail(op, ": ", argument, " is ", dtype, "; it must be ", choices);
}

void require_addressable(const Shape& shape) { TensorInfo{DType::kUInt8, shape}.elements(); }

int normalize_axis(std::string_view op, int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, op, ": axis is ", axis, ", but there are ", rank, " axes");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

void require_output(std::string_view op, const TensorView& output, const TensorInfo& expected) {
  require(output.info() == expected, op, ": the output is ", output.info(), "; it must be ",
          expected);
  for (int axis = 0; axis < output.rank(); ++axis) {
    require(output.strides()[axis] != 0 || output.shape()[axis] <= 1 || output.elements() == 0, op,
            ": the output has strides ", output.strides(), ", which repeat an element");
  }
}

void require_apart(std::string_view op, const TensorView& input, const TensorView& output) {
  require(!may_overlap(input, output), op, ": the output overlaps an input in memory");
}

void require_apart_or_same(std::string_view op, const TensorView& input, const TensorView& output) {
  if (!same_elements(input, output)) require_apart(op, input, output);
}

}  // namespace swath
