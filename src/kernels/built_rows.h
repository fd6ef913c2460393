// Drops a table's rows for the element types that the build leaves out. Nothing then refers to
// their functions, so the compiler drops those too.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/built_types.h"
#include "kernels/selection.h"

namespace swath::kernels {

// A kernel is for a type if its name has that type's word, as "linear_f16_c1" has.
constexpr bool is_built_kernel(std::string_view name) {
  while (!name.empty()) {
    const std::string_view word = name.substr(0, name.find('_'));
    if (word == "f16" && is_left_out(DType::kFloat16)) return false;
    if (word == "bf16" && is_left_out(DType::kBFloat16)) return false;
    if (word == "u16" && is_left_out(DType::kUInt16)) return false;
    name.remove_prefix(std::min(word.size() + 1, name.size()));
  }
  return true;
}

template <class Family, const auto& kAll>
constexpr auto built_rows() {
  constexpr auto is_kept = [](const Kernel<Family>& kernel) {
    return requires { Family::kKeepsEveryType; }
    || is_built_kernel(kernel.name);
  };
  std::array<Kernel<Family>, std::count_if(std::begin(kAll), std::end(kAll), is_kept)> kept{};
  std::copy_if(std::begin(kAll), std::end(kAll), kept.begin(), is_kept);
  return kept;
}

}  // namespace swath::kernels
