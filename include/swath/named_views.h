/// @file
/// The lists of named tensors that a model's `run` takes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "swath/error.h"

namespace swath {

/// A view with a name. It owns neither the name's characters nor the elements.
template <class View>
struct Named {
  /// The tensor's name in the model.
  std::string_view name;
  /// The tensor's elements.
  View view;
};

/// A list of named views: `{{"image", x}, ...}`, or a vector of such pairs. The tensors' elements
/// are never copied, so keep them alive.
///
/// A braced list or a temporary vector is copied, with its names, so the result may be kept. That
/// allocates only for a list of more than about 70. Any other vector is referred to.
template <class View>
struct NamedViews : std::span<const Named<View>> {
  /// Copies a braced list, with its names.
  NamedViews(std::initializer_list<Named<View>> views) { keep(views); }
  /// Copies a temporary vector, with its names.
  NamedViews(const std::vector<Named<View>>&& views) { keep(views); }
  /// Refers to a vector, which must stay alive and unchanged, as must its names.
  NamedViews(const std::vector<Named<View>>& views) : Span(views) {}
  /// Copies another list. If that list refers to a vector, so does the copy.
  NamedViews(const NamedViews& other) : Span() { *this = other; }

  /// Replaces this list with a copy of another. If that list refers to a vector, so does the copy.
  NamedViews& operator=(const NamedViews& other) {
    if (this == &other) return *this;
    overflow_ = other.overflow_;
    if (static_cast<const void*>(other.data()) == other.room_) {
      keep(other);
    } else {
      Span::operator=(other);
    }
    return *this;
  }

 private:
  using Span = std::span<const Named<View>>;

  // Lays out the pairs, and after them the characters of their names.
  void keep(Span views) {
    size_t bytes = views.size_bytes();
    for (const Named<View>& named : views) bytes += named.name.size();
    if (bytes > sizeof room_) overflow_.reset(new char[bytes]);
    char* const memory = overflow_ ? overflow_.get() : room_;
    auto* const pairs = reinterpret_cast<Named<View>*>(memory);
    char* name = memory + views.size_bytes();
    for (size_t i = 0; i < views.size(); ++i) {
      std::construct_at(pairs + i, views[i])->name = {name, views[i].name.size()};
      name = std::copy(views[i].name.begin(), views[i].name.end(), name);
    }
    Span::operator=(Span(pairs, views.size()));
  }

  std::shared_ptr<char[]> overflow_;
  alignas(Named<View>) char room_[16 << 10];
};

}  // namespace swath
