// The one buffer that holds a run's tensors and working space, and the run's use of the queue.
#pragma once

#include "opencl/runtime/commands.h"

namespace swath::opencl {

// For one thread at a time.
class Arena {
 public:
  explicit Arena(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}
  // Waits, if the device may still be using the host's memory.
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  // It only grows, and loses its contents when it does.
  void reserve(int64_t tensor_bytes, int64_t scratch_bytes);
  Place at(int64_t offset) const { return {buffer_->get(), offset}; }

  // The commands must last until the next wait.
  void enqueue(const Commands& commands, std::span<const Place> operands);
  void upload(Interval bytes, const std::byte* from);
  void download(Interval bytes, std::byte* to);

  // Each of these two waits once, and throws if a kernel has found bad data.
  void wait();
  std::byte* map(Interval bytes);
  void unmap();

 private:
  static constexpr size_t kMostSuspects = 256;

  void fetch_faults();
  void report_faults();

  std::shared_ptr<Queue> queue_;
  std::unique_ptr<Buffer> buffer_;
  int64_t scratch_offset_ = 0;
  std::byte* mapped_ = nullptr;
  bool is_busy_ = false, uses_host_memory_ = false;
  // The commands since the last wait that can find a fault, and an int for each to set.
  std::vector<const Commands*> suspects_;
  std::unique_ptr<Buffer> faults_;
  std::array<cl_int, kMostSuspects> found_{};
};

}  // namespace swath::opencl
