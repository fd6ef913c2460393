#include "ops/weights/weights.h"

#include <cstring>
#include <tuple>

#include "base/built_types.h"
#include "base/views.h"
#include "ops/movement/copy.h"
#include "os/pages.h"

namespace swath::ops {
namespace {

bool survives_in(DType narrow, const Context& context, const TensorView& floats) {
  constexpr int64_t kPiece = 4096;
  if (is_left_out(narrow) || !floats.is_dense()) return false;
  uint16_t halves[kPiece];
  float again[kPiece];
  for (int64_t done = 0, count = floats.elements(); done < count; done += kPiece) {
    const TensorView piece(floats.data<float>() + done, {std::min(kPiece, count - done)});
    const MutableView narrowed(halves, {narrow, piece.shape()});
    copy_here(context, piece, narrowed);
    copy_here(context, narrowed, MutableView(again, piece.shape()));
    if (std::memcmp(again, piece.data(), piece.info().bytes()) != 0) return false;
  }
  return true;
}

}  // namespace

bool Weights::FormatOrder::operator()(const PackedFormat& a, const PackedFormat& b) const {
  return std::tie(a.method, a.operands, a.details) < std::tie(b.method, b.operands, b.details);
}

Weights::Weights(Tensor loaded, bool is_sole_owner)
    : info_(loaded.info()),
      is_sole_owner_(is_sole_owner),
      loaded_(std::make_shared<Tensor>(std::move(loaded))),
      plain_(loaded_) {}

Weights::Weights(const TensorInfo& info, std::shared_ptr<const PackedForm> origin)
    : info_(info), origin_(origin.get()), lossless_(std::move(origin)) {}

DType Weights::narrowest_type(const Context& context) const {
  if (info_.dtype != DType::kFloat32) return info_.dtype;
  const std::lock_guard lock(mutex_);
  if (!narrowest_) {
    const Tensor floats = contents_while_locked(context);
    narrowest_ = survives_in(DType::kBFloat16, context, floats)  ? DType::kBFloat16
                 : survives_in(DType::kFloat16, context, floats) ? DType::kFloat16
                                                                 : DType::kFloat32;
  }
  return *narrowest_;
}

Tensor Weights::contents(const Context& context) const {
  const std::lock_guard lock(mutex_);
  return contents_while_locked(context);
}

Tensor Weights::contents_while_locked(const Context& context) const {
  std::shared_ptr<Tensor> plain = plain_.lock();
  if (plain == nullptr) {
    plain = std::make_shared<Tensor>(info_);
    lossless_->unpack(context, *plain);
    plain_ = plain;
  }
  return {*plain, plain};
}

Weights::AnyForm Weights::find_or_pack(const Context& context, const PackedFormat& format,
                                       FunctionRef<AnyForm(const Tensor&)> pack) const {
  const std::lock_guard lock(mutex_);
  std::weak_ptr<const PackedForm>& known = forms_[format];
  if (AnyForm alive = known.lock()) return alive;
  AnyForm form = pack(contents_while_locked(context));
  known = form;
  if (lossless_ == nullptr && form->is_lossless()) {
    lossless_ = form;
    // The allocator may keep a freed block, which packed weights would not reuse.
    if (is_sole_owner_ && loaded_.use_count() == 1) {
      os::discard_pages(static_cast<const std::byte*>(loaded_->data()), info_.bytes());
    }
    loaded_.reset();
  }
  return form;
}

}  // namespace swath::ops
