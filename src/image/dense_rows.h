// Images as rows of consecutive elements, which is how the row kernels need them. A crop is used
// where it lies; other strides cost a copy.
#pragma once

#include <cstddef>
#include <optional>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "image/image.h"

namespace swath::image {

class DenseRows {
 public:
  DType dtype() const { return view_.dtype(); }
  int64_t height() const { return view_.shape()[0]; }
  int64_t width() const { return view_.shape()[1]; }
  int64_t channels() const { return view_.shape()[2]; }
  // Elements in a row.
  int64_t length() const { return width() * channels(); }
  // In bytes.
  int64_t row_stride() const { return view_.strides()[0] * size_of(dtype()); }
  // Whether each row starts where the one before it ends.
  bool is_one_run() const { return view_.strides()[0] == length(); }

 protected:
  DenseRows(const TensorView& image, bool use_scratch);
  std::byte* address(int64_t y) const {
    return static_cast<std::byte*>(view_.data()) + y * row_stride();
  }

  std::optional<Scratch> scratch_;
  MutableView view_;
};

class InputRows : public DenseRows {
 public:
  // `must_copy` is for an image that the output will overwrite.
  InputRows(const Context& context, const TensorView& image, bool must_copy = false);

  const std::byte* row(int64_t y) const { return address(y); }
  // As HWC.
  const TensorView& view() const { return view_; }

  // Calls `visit(first, length)` for `rows`, in as few runs as they allow.
  template <class Visitor>
  void for_each_run(Interval rows, const Visitor& visit) const {
    const int64_t step = is_one_run() ? rows.size() : 1;
    for (int64_t y = rows.begin; y < rows.end; y += step) visit(row(y), step * length());
  }
};

// The rows may be working space, which `finish` then copies to the image.
class OutputRows : public DenseRows {
 public:
  OutputRows(const Context& context, const MutableView& image);

  std::byte* row(int64_t y) const { return address(y); }
  // For a caller that will not write every pixel.
  void keep_contents() const;
  void finish() const;

 private:
  const Context& context_;
  MutableView destination_;
};

}  // namespace swath::image
