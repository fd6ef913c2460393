// The tests in this folder are programs written against release 0.1.0. Later releases must still
// compile, link and pass them, so add to them and change nothing.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <type_traits>
#include <typeinfo>

#include "swath/swath.h"

namespace swath::released {

// Calls that are compiled and linked, and never made. Each appears with all its arguments, and
// with only those that have no default.
inline void must_link(void (*calls)()) {
  static void (*volatile kept)();
  kept = calls;
  EXPECT_EQ(kept, calls);
}

// Some value of a type, for such a call.
template <class T>
T& writable() {
  static T* volatile nowhere;
  return *nowhere;
}

template <class T>
const T& a() {
  return writable<T>();
}

template <class T, class Actual>
void gives(Actual&&) {
  static_assert(std::is_same_v<std::remove_cvref_t<Actual>, T>);
}

template <class T, class... Arguments>
void made(Arguments&&... arguments) {
  [[maybe_unused]] const T object(std::forward<Arguments>(arguments)...);
}

template <class T>
bool same(const T& x, const T& y) {
  if constexpr (std::is_same_v<T, Padding>) {
    return same(x.before, y.before) && same(x.after, y.after) && x.mode == y.mode;
  } else if constexpr (std::is_same_v<T, Activation>) {
    return x.kind == y.kind;
  } else if constexpr (std::is_same_v<T, PerAxis> || std::is_same_v<T, PerChannel>) {
    return x.values == y.values;
  } else {
    return x == y;
  }
}

// A struct's first members, with their types and defaults, and in order, since programs
// initialize them by position.
template <class Struct>
class Members {
 public:
  static_assert(std::is_aggregate_v<Struct>);

  template <class T>
  Members& next(T Struct::*member) {
    const auto* const start = reinterpret_cast<const char*>(&object_);
    const size_t offset = reinterpret_cast<const char*>(&(object_.*member)) - start;
    EXPECT_EQ(offset, (end_ + alignof(T) - 1) / alignof(T) * alignof(T)) << place();
    end_ = offset + sizeof(T);
    ++count_;
    return *this;
  }

  template <class T>
  Members& next(T Struct::*member, const T& by_default) {
    EXPECT_TRUE(same(object_.*member, by_default)) << place();
    return next(member);
  }

  // One that by default holds nothing.
  template <class T>
  Members& next_empty(T Struct::*member) {
    if constexpr (std::is_constructible_v<bool, T>) {
      EXPECT_FALSE(object_.*member) << place();
    } else {
      EXPECT_TRUE((object_.*member).empty()) << place();
    }
    return next(member);
  }

 private:
  std::string place() const {
    return "member " + std::to_string(count_) + " of " + typeid(Struct).name();
  }

  const Struct object_{};
  size_t end_ = 0;
  int count_ = 0;
};

}  // namespace swath::released
