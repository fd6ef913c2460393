// What a `DeviceTensor` is made of.
#pragma once

#include "opencl/runtime/commands.h"

namespace swath {

struct [[gnu::visibility("hidden")]] DeviceTensor::State {
  opencl::View view(int slot) const { return {slot, info, strides}; }
  opencl::Place place() const { return {buffer.get(), offset}; }
  // Of the buffer.
  Interval bytes() const;
  // Names `subject` if the tensor is on another device.
  void require_on(const Device& wanted, std::string_view subject) const;

  Device device;
  TensorInfo info;
  Strides strides;
  // Of the first element, in bytes.
  int64_t offset;
  opencl::Buffer buffer;
};

}  // namespace swath
