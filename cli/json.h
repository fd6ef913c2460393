// The output of --json: one object a line.
#pragma once

#include <nlohmann/json.hpp>

#include "io/console.h"
#include "swath/tensor.h"

namespace swath::cli {

using Json = nlohmann::ordered_json;

/// A file's name need not be UTF-8, so bytes that are not become U+FFFD. NaN becomes null.
inline std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

inline Json sizes_of(const Shape& shape) { return std::vector(shape.begin(), shape.end()); }

}  // namespace swath::cli
