#include "swath/hog.h"

#include "image/features/hog_blocks.h"
#include "ops/movement/copy.h"

namespace swath {
namespace {

TensorInfo check_hog(const image::HogBlocks& blocks, const TensorInfo& image) {
  const HogOptions& options = blocks.options();
  const Size size = blocks.blocks_in(blocks.check(image));
  const Shape shape{size.height, size.width, options.block, options.block, options.bins};
  require_addressable(shape);
  return {DType::kFloat32, shape};
}

}  // namespace

struct Hog::State {
  Context context;
  image::HogBlocks blocks;
};

Hog::Hog(Context context, const HogOptions& options)
    : state_(new State{context, {"hog", context, options}}) {}

Result<TensorInfo> Hog::validate(const TensorInfo& image) const {
  return attempt([&] { return check_hog(state_->blocks, image); });
}

void Hog::run(const TensorView& image, const MutableView& out) const {
  const Context& context = state_->context;
  require_output("hog", out, check_hog(state_->blocks, image.info()));
  if (out.elements() == 0) return;
  const image::InputRows from(context, image, may_overlap(image, out));
  const image::HogLayout layout = state_->blocks.lay_out({from.height(), from.width()});
  const Strides strides{1, out.shape()[2] * layout.cell_stride, layout.cell_stride,
                        layout.bin_stride};
  state_->blocks.run(context, from, [&](int64_t y, const float* row) {
    const MutableView to = selected(out, 0, y);
    ops::copy_here(context, TensorView(row, to.shape(), strides), to);
  });
}

}  // namespace swath
