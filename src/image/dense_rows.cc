#include "image/dense_rows.h"

#include "ops/movement/copy.h"

namespace swath::image {

DenseRows::DenseRows(const TensorView& image, bool use_scratch) {
  const TensorView hwc = as_hwc(image);
  view_ = use_scratch || !has_dense_rows(image)
              ? MutableView(scratch_.emplace(hwc.info().bytes()).data(), hwc.info())
              : MutableView(const_cast<void*>(hwc.data()), hwc.info(), hwc.strides());
}

InputRows::InputRows(const Context& context, const TensorView& image, bool must_copy)
    : DenseRows(image, must_copy) {
  if (scratch_) ops::copy(context, as_hwc(image), view_);
}

OutputRows::OutputRows(const Context& context, const MutableView& image)
    : DenseRows(image, false), context_(context), destination_(as_hwc(image)) {}

void OutputRows::keep_contents() const {
  if (scratch_) ops::copy(context_, destination_, view_);
}

void OutputRows::finish() const {
  if (scratch_) ops::copy(context_, view_, destination_);
}

}  // namespace swath::image
