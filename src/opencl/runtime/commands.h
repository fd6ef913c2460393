// The kernel launches that make up one operator, in three stages:
//
//   `launch` and the rest   describe them. That is cheap, and does not touch the device
//   `prepare`               compiles the kernels, uploads the constants, and sizes the work groups
//   `enqueue`               creates nothing, allocates nothing and does not wait
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "opencl/runtime/work_groups.h"

namespace swath::opencl {

// Elements in a buffer. All of base/views.h works on it, but its `data` must not be read.
class View : public TensorView {
 public:
  // Slots from 0 up are the operands of `enqueue`.
  View(int slot, const TensorInfo& info, const Strides& strides, int64_t byte_offset = 0);

  int slot() const { return slot_; }
  // From the slot's place to the first element.
  int64_t byte_offset() const;

 private:
  int slot_;
};

// Where an operand is in one run.
struct Place {
  cl_mem buffer = nullptr;
  int64_t offset = 0;  // in bytes
};

// A kernel's argument. Integers become `int`, and one that is too large is an `Error`.
class Argument {
 public:
  // The two arguments of a kernel's TENSOR.
  Argument(const View& view);
  Argument(int64_t value) : Argument(vector(1, {value})) {}
  Argument(int value) : Argument(int64_t{value}) {}
  Argument(float value) : Argument(bits(value)) {}

  // An int2, int4 or int8. Lanes without a value are zero.
  static Argument vector(int lanes, const Dims& values);
  template <class T>
  static Argument bits(const T& value) {
    return {&value, sizeof(T)};
  }

 private:
  friend class Commands;
  Argument(const void* data, size_t size) : bytes_(static_cast<const char*>(data), size) {}

  std::string bytes_;
  // For a view, which has no bytes.
  int slot_ = 0;
  int64_t element_bytes_ = 0, offset_ = 0;
  Interval span_;
};

inline Argument int2(const Dims& values) { return Argument::vector(2, values); }
inline Argument int4(const Dims& values) { return Argument::vector(4, values); }
inline Argument int8(const Dims& values) { return Argument::vector(8, values); }

// The items of a group work together along one axis, so each place of the range along it gets a
// whole group.
struct Teamwork {
  int axis;
  // The size to aim for. The kernel must take any smaller powers of two.
  Range group;
};

class Commands {
 public:
  using Upload = std::function<std::shared_ptr<const Buffer>()>;

  explicit Commands(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}

  const std::shared_ptr<Queue>& queue() const { return queue_; }
  const Limits& limits() const { return queue_->limits; }

  // `upload` gives a buffer that starts with the view's lowest element.
  View constant(const TensorInfo& info, const Strides& strides, Upload upload);
  View constant(const Tensor& dense);
  // Working space until the last launch. `order` is as in base/views.h; empty is row-major.
  View scratch(const TensorInfo& info, const Dims& order = {});
  // An int that a kernel sets if its data is bad. The next wait then throws the message.
  View fault(std::string message);

  // The kernel's first argument is the range, as an int4. Items past it must do nothing.
  void launch(const Program& program, const char* kernel, const Range& range,
              std::vector<Argument> arguments, std::optional<Teamwork> teamwork = {});

  int64_t scratch_bytes() const { return scratch_bytes_; }
  const std::string& fault_message() const { return fault_message_; }
  // Such as "opencl/winograd_inputs+product+winograd_outputs".
  std::string kernel_names() const;

  void prepare();
  void enqueue(std::span<const Place> operands, Place scratch, Place fault) const;

 private:
  static constexpr int kScratchSlot = -1, kFaultSlot = -2, kFirstConstantSlot = -3;

  struct Launch {
    Program program;
    const char* name;
    Range range;
    std::vector<Argument> arguments;
    std::optional<Teamwork> teamwork;
    const Kernel* kernel = nullptr;
    Range group{};
  };

  void size_groups(Launch& launch) const;
  void enqueue(const Launch& launch, const Range& group, FunctionRef<Place(int slot)> find) const;

  std::shared_ptr<Queue> queue_;
  std::vector<Launch> launches_;
  std::vector<Upload> uploads_;
  std::vector<std::shared_ptr<const Buffer>> constants_;
  int64_t scratch_bytes_ = 0;
  std::string fault_message_;
};

}  // namespace swath::opencl
