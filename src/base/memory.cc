#include "base/memory.h"

#include <sys/mman.h>

#include <cstring>
#include <functional>
#include <new>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/scratch_loan.h"

namespace swath {
namespace {

constexpr int64_t kHugePage = 2 << 20;

struct ScratchStack {
  std::vector<GrowingBuffer> levels;
  size_t depth = 0;
};

thread_local ScratchStack scratch_stack;
// Apart from the stack, whose first use on a thread allocates in order to register its destructor.
thread_local ScratchLoan* scratch_loan = nullptr;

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

ScratchLoan::ScratchLoan(std::byte* memory, int64_t bytes)
    : begin_(memory),
      next_(memory),
      end_(memory + bytes / kCacheLine * kCacheLine),
      outer_(std::exchange(scratch_loan, this)) {}

ScratchLoan::~ScratchLoan() { scratch_loan = outer_; }

std::byte* ScratchLoan::take(int64_t bytes) {
  if (bytes >= end_ - next_) return nullptr;
  return std::exchange(next_, next_ + round_up(bytes, kCacheLine));
}

bool ScratchLoan::give_back(std::byte* taken) {
  if (std::less()(taken, begin_) || !std::less()(taken, end_)) return false;
  next_ = taken;
  return true;
}

Scratch::Scratch(int64_t bytes)
    : memory_(scratch_loan != nullptr ? scratch_loan->take(bytes) : nullptr) {
  if (memory_ != nullptr) return;
  ScratchStack& stack = scratch_stack;
  if (stack.depth == stack.levels.size()) stack.levels.emplace_back();
  memory_ = stack.levels[stack.depth].at_least(bytes);
  ++stack.depth;
}

Scratch::~Scratch() {
  if (scratch_loan == nullptr || !scratch_loan->give_back(memory_)) --scratch_stack.depth;
}

int64_t ScratchLayout::reserve(int64_t count, int64_t element_bytes) {
  const int64_t offset = bytes_;
  const int64_t lines = ceil_div(checked_mul(count, element_bytes), kCacheLine);
  bytes_ = checked_add(bytes_, checked_mul(lines, kCacheLine));
  return offset;
}

}  // namespace swath
