// Remembers what was prepared for the shapes seen most recently.
#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace swath {

// Safe from many threads. A hit allocates nothing, and an entry that is evicted while in use lives
// until its user is done.
template <class Key, class Prepared, size_t kCapacity = 16>
class ShapeCache {
 public:
  using Entry = std::shared_ptr<const Prepared>;

  // `prepare` returns an `Entry`. It runs under the lock, so nothing is prepared twice.
  template <class Lookup, class Prepare>
  Entry get(const Lookup& key, const Prepare& prepare) const {
    const std::lock_guard lock(mutex_);
    auto found = std::find_if(entries_.begin(), entries_.end(),
                              [&](const auto& entry) { return entry.first == key; });
    if (found == entries_.end()) {
      Entry prepared = prepare();
      if (entries_.size() == kCapacity) entries_.pop_back();
      found = entries_.emplace(entries_.end(), Key(key), std::move(prepared));
    }
    std::rotate(entries_.begin(), found, found + 1);
    return entries_.front().second;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::vector<std::pair<Key, Entry>> entries_;  // most recently used first
};

}  // namespace swath
