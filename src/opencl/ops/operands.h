// How tensors become a kernel's macros and arguments. kernels/common.cl is the other half.
#pragma once

#include "base/views.h"
#include "opencl/runtime/commands.h"
#include "ops/window/window.h"
#include "swath/activation.h"

namespace swath::opencl {

// A program of that file, for this device.
Program program_of(const Commands& commands, std::string_view file);

// The OpenCL C type that elements are computed in. Refuses a type that the device lacks.
std::string_view working_type(const Limits& limits, DType dtype);
// The unsigned integer of the same size, for kernels that only move elements.
View as_bits(const View& view);
void require_floats(const View& view);
// Kernels count elements in an int.
void require_countable(const View& view);

// Defines `name`_T and `name`_ACCESS.
void define_tensor(Program& program, const Limits& limits, std::string_view name, DType dtype);
void define_activation(Program& program, const Activation& activation);

// Arguments in their order, with whole lists among them.
class Arguments {
 public:
  Arguments(std::initializer_list<Argument> first) : all_(first) {}

  Arguments& add(std::initializer_list<Argument> more) {
    all_.insert(all_.end(), more);
    return *this;
  }
  operator std::vector<Argument>() const { return all_; }

 private:
  std::vector<Argument> all_;
};

// Some axes of several views of one shape, in the first view's memory order and merged wherever all
// allow. Kernels go along the innermost in slices of four, and find the others by division.
class Loop {
 public:
  Loop(std::vector<View> views, const Dims& axes);
  // The innermost is `axis`, whatever its stride, and the others are all the rest.
  static Loop along(std::vector<View> views, int axis);
  // The axes that are not among those.
  static Dims other_axes(int rank, const Dims& axes);

  int64_t length() const { return lengths_[0]; }
  int64_t slices() const { return ceil_div(length(), 4); }
  int outer_axes() const { return lengths_.rank() - 1; }
  int64_t outer_count() const { return product(lengths_, 1); }
  int64_t step(int view) const { return strides_[view][0]; }

  // `length`, `lengths`, and each view as LOOPED.
  Arguments arguments() const;
  // The axes from `first` outwards, as an int8.
  Argument lengths(int first) const;
  Argument strides(int view, int first) const;

 private:
  std::vector<View> views_;
  Dims lengths_;
  std::vector<Strides> strides_;
};

// These take views with the five axes of `ops::as_ncdhw`, and give an int4 of column, row, depth
// and image.
Argument pixel_strides(const View& view);
Argument pixel_lengths(const View& view);
inline int64_t pixels_of(const View& view) { return view.shape()[0] * product(view.shape(), 2); }

// The same for a window. Refuses one whose places would not fit in an int.
struct WindowArguments {
  explicit WindowArguments(const ops::Window& window);

  Argument taps, stride, dilation, padding;
};

}  // namespace swath::opencl
