// The one strided copy. Layout changes, broadcasts, fills, slices and the staging of operands for
// kernels are all this, on views.
#pragma once

#include <optional>

#include "base/memory.h"
#include "swath/context.h"
#include "swath/tensor.h"

namespace swath::ops {

// `from` is broadcast to the shape of `to`, and must not overlap it. Types convert as in `Cast`.
void copy(const Context& context, const TensorView& from, const MutableView& to);

// The same on the calling thread alone, for use inside a parallel task. The types are equal,
// or one is float32 and the other a 16-bit float.
void copy_here(const Context& context, const TensorView& from, const MutableView& to);

// An uninitialised tensor in scratch space, for the length of a scope. `order` lists the axes from
// outermost to innermost; empty is row-major.
class ScratchTensor : public MutableView {
 public:
  explicit ScratchTensor(const TensorInfo& info, const Dims& order = {});

 private:
  Scratch scratch_;
};

// An input in the form that a kernel needs: the caller's own memory if it is that already, or else
// a copy in scratch space. `order` lists the axes from outermost to innermost; empty is row-major.
class DenseInput {
 public:
  DenseInput(const Context& context, const TensorView& view, DType dtype, const Dims& order = {});
  DenseInput(const Context& context, const TensorView& view)
      : DenseInput(context, view, view.dtype()) {}

  const TensorView& view() const { return view_; }

 private:
  std::optional<Scratch> scratch_;
  TensorView view_;
};

// The same for an output. `finish` delivers it.
class DenseOutput {
 public:
  DenseOutput(const Context& context, const MutableView& view, DType dtype, const Dims& order = {});
  DenseOutput(const Context& context, const MutableView& view)
      : DenseOutput(context, view, view.dtype()) {}

  const MutableView& view() const { return view_; }
  void finish() const;

 private:
  const Context& context_;
  std::optional<Scratch> scratch_;
  MutableView destination_;
  MutableView view_;
};

}  // namespace swath::ops
