// Remembers what was prepared for the shapes seen most recently.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

namespace swath {

// Safe from many threads. A hit allocates nothing, and never waits for another key to be prepared.
// An entry that is evicted while in use lives until its user is done.
template <class Key, class Prepared, size_t kCapacity = 16>
class ShapeCache {
 public:
  using Entry = std::shared_ptr<const Prepared>;

  // `prepare` returns an `Entry`. Threads that want the same key wait for the first, so nothing is
  // prepared twice. If it throws, nothing is kept or evicted.
  template <class Lookup, class Prepare>
  Entry get(const Lookup& key, const Prepare& prepare) const {
    const auto matches = [&](const auto& entry) { return entry.first == key; };
    List evicted;  // freed after the lock is released, since that may take long
    std::unique_lock lock(mutex_);
    settled_.wait(lock, [&] { return std::none_of(pending_.begin(), pending_.end(), matches); });
    auto place = std::find_if(entries_.begin(), entries_.end(), matches);
    if (place != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, place);
      return place->second;
    }

    place = pending_.emplace(pending_.end(), Key(key), nullptr);
    const auto settle_in = [&](List& list) {
      lock.lock();
      list.splice(list.begin(), pending_, place);
      settled_.notify_all();
    };
    lock.unlock();
    try {
      place->second = prepare();
    } catch (...) {
      settle_in(evicted);
      throw;
    }
    settle_in(entries_);
    if (entries_.size() > kCapacity) evicted.splice(evicted.end(), entries_, --entries_.end());
    return place->second;
  }

 private:
  using List = std::list<std::pair<Key, Entry>>;

  mutable std::mutex mutex_;
  mutable std::condition_variable settled_;
  mutable List entries_;  // most recently used first
  mutable List pending_;
};

}  // namespace swath
