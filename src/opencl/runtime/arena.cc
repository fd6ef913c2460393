#include "opencl/runtime/arena.h"

#include <utility>

#include "base/memory.h"

namespace swath::opencl {

Arena::~Arena() {
  if (driver_is_gone()) return;
  // There is nobody left to tell of a failure.
  cl_command_queue queue = queue_->queue.get();
  if (mapped_ != nullptr) {
    api().clEnqueueUnmapMemObject(queue, buffer_->get(), mapped_, 0, nullptr, nullptr);
  }
  if (uses_host_memory_) api().clFinish(queue);
}

void Arena::reserve(int64_t tensor_bytes, int64_t scratch_bytes) {
  scratch_offset_ = round_up(tensor_bytes, kCacheLine);
  const int64_t bytes = checked_add(scratch_offset_, scratch_bytes);
  if (buffer_ && buffer_->bytes() >= bytes) return;
  buffer_.reset();
  buffer_ = std::make_unique<Buffer>(queue_, bytes, "the memory for a run's tensors");
}

void Arena::enqueue(const Commands& commands, std::span<const Place> operands) {
  Place fault;
  if (!commands.fault_message().empty()) {
    if (suspects_.size() == kMostSuspects) wait();
    if (!faults_) {
      found_.fill(0);
      faults_ = std::make_unique<Buffer>(queue_, sizeof found_, "a table", found_.data());
    }
    fault = {faults_->get(), std::ssize(suspects_) * int64_t{sizeof(cl_int)}};
    suspects_.push_back(&commands);
  }
  is_busy_ = true;
  commands.enqueue(operands, at(scratch_offset_), fault);
}

void Arena::upload(Interval bytes, const std::byte* from) {
  if (bytes.size() == 0) return;
  is_busy_ = uses_host_memory_ = true;
  SWATH_CL(clEnqueueWriteBuffer, queue_->queue.get(), buffer_->get(), CL_FALSE, bytes.begin,
           bytes.size(), from, 0, nullptr, nullptr);
}

void Arena::download(Interval bytes, std::byte* to) {
  is_busy_ = uses_host_memory_ = true;
  SWATH_CL(clEnqueueReadBuffer, queue_->queue.get(), buffer_->get(), CL_FALSE, bytes.begin,
           bytes.size(), to, 0, nullptr, nullptr);
}

void Arena::wait() {
  if (!is_busy_) return;
  fetch_faults();
  SWATH_CL(clFinish, queue_->queue.get());
  report_faults();
}

std::byte* Arena::map(Interval bytes) {
  fetch_faults();
  mapped_ = buffer_->map(bytes, CL_MAP_READ | CL_MAP_WRITE);
  report_faults();
  return mapped_;
}

void Arena::unmap() {
  if (mapped_ != nullptr) buffer_->unmap(std::exchange(mapped_, nullptr));
}

// The queue is in order, so the wait that follows covers this too.
void Arena::fetch_faults() {
  if (suspects_.empty()) return;
  uses_host_memory_ = true;
  SWATH_CL(clEnqueueReadBuffer, queue_->queue.get(), faults_->get(), CL_FALSE, 0,
           suspects_.size() * sizeof(cl_int), found_.data(), 0, nullptr, nullptr);
}

void Arena::report_faults() {
  is_busy_ = uses_host_memory_ = false;
  const Commands* culprit = nullptr;
  for (size_t i = 0; i < suspects_.size() && culprit == nullptr; ++i) {
    if (found_[i] != 0) culprit = suspects_[i];
  }
  suspects_.clear();
  if (culprit == nullptr) return;
  faults_.reset();
  fail(culprit->fault_message());
}

}  // namespace swath::opencl
