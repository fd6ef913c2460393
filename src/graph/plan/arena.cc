#include "graph/plan/arena.h"

#include <map>
#include <vector>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace swath::graph {
namespace {

// Always takes the lowest gap that fits, so a run keeps returning to memory that is in cache.
class FirstFit {
 public:
  int64_t take(int64_t bytes) {
    auto gap = std::find_if(gaps_.begin(), gaps_.end(), [&](const auto& entry) {
      return entry.second - entry.first >= bytes || entry.second == size_;
    });
    if (gap == gaps_.end()) gap = gaps_.emplace(size_, size_).first;
    const auto [begin, gap_end] = *gap;
    const int64_t end = checked_add(begin, bytes);
    gaps_.erase(gap);
    if (end < gap_end) gaps_.emplace(end, gap_end);
    size_ = std::max(size_, end);
    return begin;
  }

  void give_back(int64_t begin, int64_t bytes) {
    int64_t end = begin + bytes;
    if (const auto after = gaps_.extract(end)) end = after.mapped();
    const auto next = gaps_.lower_bound(begin);
    if (next != gaps_.begin() && std::prev(next)->second == begin) {
      std::prev(next)->second = end;
    } else {
      gaps_.emplace(begin, end);
    }
  }

  int64_t size() const { return size_; }

 private:
  std::map<int64_t, int64_t> gaps_;  // begin to end
  int64_t size_ = 0;
};

}  // namespace

int64_t lay_out(std::span<ArenaBuffer> buffers, int steps) {
  std::vector<std::vector<int>> starting(steps + 1);
  std::vector<std::vector<int>> ending(steps + 1);
  for (int index = 0; index < std::ssize(buffers); ++index) {
    if (buffers[index].bytes == 0) continue;
    starting[buffers[index].first_step].push_back(index);
    ending[buffers[index].last_step].push_back(index);
  }
  const auto room = [](const ArenaBuffer& buffer) { return round_up(buffer.bytes, kCacheLine); };

  FirstFit arena;
  for (int step = 0; step < steps; ++step) {
    for (const int index : starting[step]) {
      ArenaBuffer& buffer = buffers[index];
      const bool inherits = std::erase(ending[step], buffer.successor_of) > 0;
      buffer.offset = inherits ? buffers[buffer.successor_of].offset : arena.take(room(buffer));
    }
    for (const int index : ending[step])
      arena.give_back(buffers[index].offset, room(buffers[index]));
  }
  return arena.size();
}

}  // namespace swath::graph
