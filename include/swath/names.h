/// @file
/// The spelling of each option, shared by C++, Python and the command.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "swath/error.h"

namespace swath {

/// An enum is named by an overload `names_of(Enum)` that lists its values in order.
template <size_t kCount>
struct Names {
  std::string_view subject;
  std::array<std::string_view, kCount> values;
};

template <class Enum>
concept NamedEnum = requires(Enum value) {
  names_of(value);
};

namespace detail {
SWATH_API size_t find_name(std::string_view subject, std::span<const std::string_view> values,
                           std::string_view text);
}

/// Returns the name of an enum's value, as Python and the command spell it:
/// `to_string(Border::kWrap)` is "wrap". A value outside the enum gives "invalid".
template <NamedEnum Enum>
std::string_view to_string(Enum value) {
  static constexpr auto kNames = names_of(Enum{});
  const auto index = static_cast<size_t>(value);
  return index < kNames.values.size() ? kNames.values[index] : "invalid";
}

/// Returns the enum's value that is called `text`. For any other text it throws an error that lists
/// the choices.
template <NamedEnum Enum>
Enum parse(std::string_view text) {
  static constexpr auto kNames = names_of(Enum{});
  return static_cast<Enum>(detail::find_name(kNames.subject, kNames.values, text));
}

}  // namespace swath
