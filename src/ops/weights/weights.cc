#include "ops/weights/weights.h"

#include <tuple>

namespace swath::ops {

bool Weights::FormatOrder::operator()(const PackedFormat& a, const PackedFormat& b) const {
  return std::tie(a.method, a.operands, a.details) < std::tie(b.method, b.operands, b.details);
}

Weights::Weights(Tensor loaded)
    : info_(loaded.info()), loaded_(std::make_shared<Tensor>(std::move(loaded))), plain_(loaded_) {}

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
    loaded_.reset();
  }
  return form;
}

}  // namespace swath::ops
