// The inputs and outputs that a model declares, and the named tensors that callers give for them.
#pragma once

#include <algorithm>

#include "base/check.h"
#include "swath/model.h"

namespace swath::graph {

inline std::string listed(const std::vector<ValueInfo>& values) {
  std::string list;
  for (const ValueInfo& value : values) list += text(list.empty() ? "" : "; ", to_string(value));
  return list.empty() ? "none" : list;
}

inline bool conforms(const TensorInfo& actual, const ValueInfo& declared) {
  if (declared.dtype && *declared.dtype != actual.dtype) return false;
  return !declared.shape ||
         std::equal(declared.shape->begin(), declared.shape->end(), actual.shape.begin(),
                    actual.shape.end(), [](const ValueInfo::Dimension& dimension, int64_t size) {
                      return dimension.size < 0 || dimension.size == size;
                    });
}

inline void check_input(const TensorView& view, const ValueInfo& declared,
                        const ModelLimits& limits) {
  if (!conforms(view.info(), declared)) {
    fail("input '", declared.name, "' is ", view.info(), ". The model expects ",
         to_string(declared));
  }
  require(view.info().bytes() <= limits.tensor_bytes, "input '", declared.name, "' is ",
          view.info(), ", past the limit of ", limits.tensor_bytes, " bytes");
}

// Callers mostly list names in the model's own order, so a long list need not be searched.
template <class Items>
auto find_named(const Items& items, std::string_view name, size_t likely_at = 0) {
  if (likely_at < items.size() && items[likely_at].name == name) return items.begin() + likely_at;
  return std::find_if(items.begin(), items.end(), [&](auto& item) { return item.name == name; });
}

template <class Items>
bool has_named(const Items& items, std::string_view name, size_t likely_at = 0) {
  return find_named(items, name, likely_at) != items.end();
}

}  // namespace swath::graph
