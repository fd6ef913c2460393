#include "swath/reorient.h"

#include "cpu/parallel.h"
#include "image/dense_rows.h"
#include "kernels/reorient/reorient.h"

namespace swath {
namespace {

using kernels::ReorientFamily;
using Move = ReorientFamily::Move;

constexpr const char* kOp = "reorient";
// Threads get bands of this many rows, so that transposed squares stay whole.
constexpr int64_t kBandRows = 64;

// Every reorientation is one kernel between images that may be upside down.
struct Recipe {
  Move move;
  bool flip_source, flip_output;
};

Recipe recipe_of(Reorientation how) {
  constexpr Recipe kRecipes[] = {
      {Move::kCopy, false, false},      {Move::kMirror, false, false},
      {Move::kMirror, true, false},     {Move::kCopy, true, false},
      {Move::kTranspose, false, false}, {Move::kTranspose, true, false},
      {Move::kTranspose, true, true},   {Move::kTranspose, false, true},
  };
  const auto index = static_cast<size_t>(how);
  require(index < std::size(kRecipes), kOp, ": how is ", index, "; it must be below 8");
  return kRecipes[index];
}

TensorInfo check_reorient(const TensorInfo& image, Reorientation how) {
  const image::ImageShape shape = image::check_image(kOp, image);
  if (recipe_of(how).move != Move::kTranspose) return image;
  return image::with_size(image, {shape.width, shape.height});
}

ReorientFamily::Problem move_problem(const TensorInfo& image, Reorientation how) {
  return {recipe_of(how).move,
          std::max<int64_t>(product(image.shape, 2), 1) * size_of(image.dtype)};
}

}  // namespace

Result<TensorInfo> Reorient::validate(const TensorInfo& image) const {
  return attempt([&] { return check_reorient(image, how_); });
}

void Reorient::run(const TensorView& image, const MutableView& out) const {
  require_output(kOp, out, check_reorient(image.info(), how_));
  require_apart(kOp, image, out);
  if (out.elements() == 0) return;
  const Recipe recipe = recipe_of(how_);
  const ReorientFamily::Problem problem = move_problem(image.info(), how_);
  const auto kernel = kernels::select<ReorientFamily>(context_, problem).function();

  const image::InputRows from(context_, image);
  const image::OutputRows to(context_, out);
  const int64_t height = to.height();
  const int64_t width = to.width();
  const std::byte* from_top = from.row(recipe.flip_source ? from.height() - 1 : 0);
  std::byte* to_top = to.row(recipe.flip_output ? height - 1 : 0);
  const int64_t from_stride = recipe.flip_source ? -from.row_stride() : from.row_stride();
  const int64_t to_stride = recipe.flip_output ? -to.row_stride() : to.row_stride();
  const int64_t from_step = recipe.move == Move::kTranspose ? problem.pixel_bytes : from_stride;
  const double band_cycles = static_cast<double>(width * problem.pixel_bytes) * kBandRows / 8;
  parallel_ranges(context_, ceil_div(height, kBandRows), band_cycles, [&](Interval bands) {
    const int64_t top = bands.begin * kBandRows;
    kernel({to_top + top * to_stride, from_top + top * from_step,
            std::min(height, bands.end * kBandRows) - top, width, problem.pixel_bytes, to_stride,
            from_stride});
  });
  to.finish();
}

std::string Reorient::explain(const TensorInfo& image) const {
  check_reorient(image, how_);
  return kernels::explain<ReorientFamily>(context_, move_problem(image, how_));
}

}  // namespace swath
