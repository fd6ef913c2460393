#include "base/memory.h"

#include <sys/mman.h>

#include <cstring>
#include <new>
#include <vector>

#include "base/arithmetic.h"

namespace swath {
namespace {

constexpr int64_t kHugePage = 2 << 20;

struct ScratchStack {
  std::vector<GrowingBuffer> levels;
  size_t depth = 0;
};

thread_local ScratchStack scratch_stack;

// Weights and arenas are streamed through on every run; on small pages that is a TLB miss for
// every 4 KiB.
void ask_for_huge_pages(std::byte* memory, int64_t bytes) {
  const auto address = static_cast<int64_t>(reinterpret_cast<uintptr_t>(memory) % kHugePage);
  const int64_t skipped = round_up(address, kHugePage) - address;
  const int64_t whole_pages = (bytes - skipped) / kHugePage;
  if (whole_pages > 0) madvise(memory + skipped, whole_pages * kHugePage, MADV_HUGEPAGE);
}

}  // namespace

// The byte before an aligned block says how far it was moved. Aligning by hand lets the allocator
// give a freed block to the next request of the same size, which glibc's aligned one does not.
void FreeAligned::operator()(std::byte* memory) const {
  ::operator delete(memory - std::to_integer<int>(memory[-1]));
}

AlignedBytes allocate_aligned(int64_t bytes) {
  auto* raw = static_cast<std::byte*>(::operator new(checked_add(bytes, kCacheLine), std::nothrow));
  require(raw != nullptr, "out of memory: could not allocate ", bytes, " bytes");
  const size_t shift = kCacheLine - reinterpret_cast<uintptr_t>(raw) % kCacheLine;
  raw[shift - 1] = static_cast<std::byte>(shift);
  ask_for_huge_pages(raw + shift, bytes);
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
  ScratchStack& stack = scratch_stack;
  if (stack.depth == stack.levels.size()) stack.levels.emplace_back();
  memory_ = stack.levels[stack.depth].at_least(bytes);
  ++stack.depth;
}

Scratch::~Scratch() { --scratch_stack.depth; }

int64_t ScratchLayout::reserve(int64_t count, int64_t element_bytes) {
  const int64_t offset = bytes_;
  const int64_t lines = ceil_div(checked_mul(count, element_bytes), kCacheLine);
  bytes_ = checked_add(bytes_, checked_mul(lines, kCacheLine));
  return offset;
}

}  // namespace swath
