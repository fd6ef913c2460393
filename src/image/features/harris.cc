// Harris's corner response, as an image.
#include "cpu/parallel.h"
#include "image/features/corner_response.h"
#include "swath/corners.h"

namespace swath {
namespace {

TensorInfo check_harris(const TensorInfo& image) {
  image::check_grey("harris_response", image, {DType::kUInt8, DType::kFloat32});
  return {DType::kFloat32, image.shape};
}

}  // namespace

struct HarrisResponse::State {
  Context context;
  image::CornerResponses responses;
};

HarrisResponse::HarrisResponse(Context context, const HarrisOptions& options) {
  const image::CornerSpec spec{options.block, options.size, options.k};
  spec.check("harris_response");
  state_.reset(new State{context, {context, spec}});
}

Result<TensorInfo> HarrisResponse::validate(const TensorInfo& image) const {
  return attempt([&] { return check_harris(image); });
}

void HarrisResponse::run(const TensorView& image, const MutableView& out) const {
  const Context& context = state_->context;
  require_output("harris_response", out, check_harris(image.info()));
  if (out.elements() == 0) return;
  const image::CornerResponse& response = state_->responses.of(image.dtype());
  const image::InputRows from(context, image, may_overlap(image, out));
  const image::OutputRows to(context, out);
  const int64_t bands = response.band_count(context, from);
  parallel_for(context, bands, {response.scratch_bytes(from)},
               [&](int64_t index, std::byte* scratch) {
                 const Interval rows = even_part(from.height(), bands, index);
                 image::CornerResponse::Band band(response, from, rows.begin, scratch);
                 for (int64_t y = rows.begin; y < rows.end; ++y) {
                   band.advance(reinterpret_cast<float*>(to.row(y)));
                 }
               });
  to.finish();
}

}  // namespace swath
