#include "opencl/runtime/work_groups.h"

#include <bit>
#include <vector>

namespace swath::opencl {
namespace {

// Enough to fill a warp of any GPU, and few enough to leave each item its registers.
constexpr int64_t kUsualItems = 64;
// Axis 0 runs along channels, so this many items share their pixels and write a cache line or more.
constexpr int64_t kUsualWidth = 8;

int64_t next_power_of_two(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value)));
}

// What one axis cannot use goes to the other.
Range shaped(const Range& range, int64_t items, int64_t width) {
  const int64_t height =
      std::min(next_power_of_two(range[1]), items / std::min(next_power_of_two(range[0]), width));
  return {std::min(next_power_of_two(range[0]), items / height), height, 1};
}

std::string shown(const Range& range) { return text(range[0], " ", range[1], " ", range[2]); }

// The first is the one to use without timing.
std::vector<Range> group_candidates(const Limits& limits, const Kernel& kernel,
                                    const Range& range) {
  const int64_t usual = std::max(kUsualItems, next_power_of_two(kernel.group_multiple));
  std::vector<Range> groups{within_limits(limits, kernel, shaped(range, usual, kUsualWidth))};
  for (const int64_t items : {usual / 4, usual, usual * 4}) {
    for (const int64_t width : {1, 4, 16}) {
      const Range group = within_limits(limits, kernel, shaped(range, items, width));
      if (std::ranges::count(groups, group) == 0) groups.push_back(group);
    }
  }
  return groups;
}

}  // namespace

Range within_limits(const Limits& limits, const Kernel& kernel, Range wanted) {
  for (size_t axis = 0; axis < wanted.size(); ++axis) {
    while (wanted[axis] > limits.group_lengths[axis]) wanted[axis] /= 2;
  }
  while (wanted[0] * wanted[1] * wanted[2] > std::min(limits.group_items, kernel.group_items)) {
    *std::ranges::max_element(wanted) /= 2;
  }
  return wanted;
}

Range choose_group(Queue& queue, const Kernel& kernel, const Range& range, std::string_view problem,
                   FunctionRef<double(const Range& group)> seconds_with) {
  const std::vector<Range> groups = group_candidates(queue.limits, kernel, range);
  if (groups.size() == 1 || !(queue.options.tune || queue.cache.keeps_anything())) return groups[0];

  const std::string key = text("work group of ", kernel.identity, " for ", hash_of(problem));
  const std::lock_guard lock(queue.tunings_mutex);
  const auto known = queue.tunings.find(key);
  const std::string tuned =
      known != queue.tunings.end() ? known->second : queue.cache.find(key).value_or("");
  for (const Range& group : groups) {
    if (shown(group) == tuned) return group;
  }
  if (!queue.options.tune) return groups[0];

  std::vector<double> times;
  for (const Range& group : groups) times.push_back(seconds_with(group));
  const Range best = groups[std::ranges::min_element(times) - times.begin()];
  queue.cache.store(key, queue.tunings[key] = shown(best));
  return best;
}

}  // namespace swath::opencl
