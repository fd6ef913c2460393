#include "base/memory.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/scratch_team.h"
#include "os/pages.h"
#include "os/per_thread.h"

namespace swath {
namespace {

// Takes the place of the thread's own stack during a loop. A worker never uses its own, whose first
// use allocates in order to register its destructor.
thread_local ScratchStack* team_stack = nullptr;

ScratchStack& current_stack() {
  return team_stack != nullptr ? *team_stack : os::per_thread<ScratchStack>();
}

ScratchLevel& next_level(ScratchStack& stack) {
  if (stack.depth == stack.levels.size()) stack.levels.emplace_back();
  return stack.levels[stack.depth];
}

void grow_to_match(ScratchStack& stack, const ScratchStack& other) {
  if (stack.levels.size() < other.levels.size()) stack.levels.resize(other.levels.size());
  for (size_t depth = 0; depth < other.levels.size(); ++depth) {
    auto& [buffer, receipt, team] = stack.levels[depth];
    const auto& [other_buffer, other_receipt, other_team] = other.levels[depth];
    buffer.at_least(other_buffer.bytes());
    if (team.size() < other_team.size()) team.resize(other_team.size());
    for (size_t i = 0; i < other_team.size(); ++i) grow_to_match(team[i], other_team[i]);
  }
}

void touch_idle_levels(ScratchStack& stack) {
  for (auto& [buffer, receipt, team] : std::span(stack.levels).subspan(stack.depth)) {
    if (buffer.bytes() > 0) std::memset(buffer.at_least(0), 0, buffer.bytes());
    for (ScratchStack& member : team) touch_idle_levels(member);
  }
}

}  // namespace

// The byte before an aligned block says how far it was moved. Aligning by hand lets the allocator
// give a freed block to the next request of the same size, which glibc's aligned one does not.
void FreeAligned::operator()(std::byte* memory) const {
  ::operator delete(memory - std::to_integer<int>(memory[-1]));
}

AlignedBytes allocate_aligned(int64_t bytes) {
  const int64_t padded = checked_add(bytes, kCacheLine);
  auto* raw = static_cast<std::byte*>(
      std::in_range<ptrdiff_t>(padded) ? ::operator new(padded, std::nothrow) : nullptr);
  require(raw != nullptr, "out of memory: could not allocate ", bytes, " bytes");
  const size_t shift = kCacheLine - reinterpret_cast<uintptr_t>(raw) % kCacheLine;
  raw[shift - 1] = static_cast<std::byte>(shift);
  // Weights and arenas are streamed through on every run; on small pages that is a TLB miss for
  // every 4 KiB.
  os::ask_for_huge_pages(raw + shift, bytes);
  return AlignedBytes(raw + shift);
}

std::byte* GrowingBuffer::at_least(int64_t bytes) {
  if (bytes > bytes_) {
    bytes_ = -1;
    memory_.reset();
    memory_ = allocate_aligned(bytes);
    bytes_ = bytes;
  }
  return memory_.get();
}

Scratch::Scratch(int64_t bytes) {
  ScratchStack& stack = current_stack();
  ScratchLevel& level = next_level(stack);
  level.receipt = RunBudget::take(bytes);
  // Small requests are rounded up, so that one that grows with each of a decoder's tokens seldom
  // allocates.
  constexpr uint64_t kLeast = 64 << 10, kMostRounded = 1 << 20;
  const auto wanted = static_cast<uint64_t>(bytes);
  memory_ = level.buffer.at_least(
      wanted < kMostRounded ? static_cast<int64_t>(std::bit_ceil(std::max(wanted, kLeast)))
                            : bytes);
  ++stack.depth;
}

Scratch::~Scratch() {
  ScratchStack& stack = current_stack();
  RunBudget::give_back(stack.levels[--stack.depth].receipt);
}

// A team takes a level of the stack, because the caller's own scheduler may start another loop on
// this thread meanwhile.
ScratchTeam::ScratchTeam(int threads) {
  ScratchStack& stack = current_stack();
  std::vector<ScratchStack>& team = next_level(stack).team;
  if (std::ssize(team) < threads) team.resize(threads);
  stacks_ = std::span(team).first(threads);
  ++stack.depth;
}

ScratchTeam::~ScratchTeam() { --current_stack().depth; }

void ScratchTeam::grow_alike() {
  for (const ScratchStack& stack : stacks_.subspan(1)) grow_to_match(stacks_[0], stack);
  for (ScratchStack& stack : stacks_.subspan(1)) grow_to_match(stack, stacks_[0]);
}

ScratchTeam::Member::Member(ScratchStack& stack) : outer_(std::exchange(team_stack, &stack)) {}

ScratchTeam::Member::~Member() { team_stack = outer_; }

void touch_scratch() { touch_idle_levels(current_stack()); }

int64_t ScratchLayout::reserve(int64_t count, int64_t element_bytes) {
  const int64_t offset = bytes_;
  const int64_t lines = ceil_div(checked_mul(count, element_bytes), kCacheLine);
  bytes_ = checked_add(bytes_, checked_mul(lines, kCacheLine));
  return offset;
}

}  // namespace swath
