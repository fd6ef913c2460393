// The public functions on a declared input or output.
#include <algorithm>

#include "base/check.h"
#include "swath/model.h"

namespace swath {

TensorInfo ValueInfo::tensor_info(const Dims& free_sizes) const {
  require(dtype && shape, "tensor_info: the ", dtype ? "rank" : "type", " of '", name,
          "' is not declared");
  const auto is_free = [](const Dimension& dimension) { return dimension.size < 0; };
  const int64_t free_count = std::count_if(shape->begin(), shape->end(), is_free);
  require(free_sizes.rank() == 1 || free_sizes.rank() == free_count,
          "tensor_info: ", to_string(*this),
          " needs one size for all its free dimensions, or one for each, not ", free_sizes);
  TensorInfo info{*dtype, {}};
  int next = 0;
  for (const Dimension& dimension : *shape) {
    info.shape.push_back(is_free(dimension) ? free_sizes[next++ % free_sizes.rank()]
                                            : dimension.size);
  }
  info.elements();  // Refuses a negative size.
  return info;
}

std::string to_string(const ValueInfo& info) {
  std::string line = text(info.name, ": ", info.is_optional ? "optional " : "",
                          info.is_sequence ? "sequence of " : "",
                          info.dtype ? to_string(*info.dtype) : "any type");
  if (!info.shape) return line;
  line += "[";
  for (const ValueInfo::Dimension& dimension : *info.shape) {
    if (&dimension != info.shape->data()) line += ", ";
    line += dimension.size >= 0      ? text(dimension.size)
            : dimension.name.empty() ? "?"
                                     : dimension.name;
  }
  return line + "]";
}

}  // namespace swath
