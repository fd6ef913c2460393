// The owner of one constant tensor, and of the forms that it has been packed into.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "swath/context.h"
#include "swath/tensor.h"

namespace swath::ops {

// All that a form's bytes depend on, beside the tensor.
struct PackedFormat {
  // A literal, which also decides the form's class.
  std::string_view method;
  DType operands;
  // How the tensor is viewed, and the kernel's tile.
  std::vector<int64_t> details;
};

// Weights alone. A bias, scales and the rest belong to a layer, so that layers can share a form.
class PackedForm {
 public:
  virtual ~PackedForm() = default;

  // Whether `unpack` gives back every bit of the whole tensor. If not, it is never called.
  virtual bool is_lossless() const { return false; }
  virtual void unpack(const Context&, const MutableView& /*tensor*/) const {}
};

// It keeps one lossless form alive: the loaded tensor, until the first lossless packed form takes
// its place. Every other form lives only as long as the prepared layers that use it.
//
// Safe from many threads. Prepared layers hold their forms themselves, so a run never comes here.
class Weights {
 public:
  // `is_sole_owner` promises that nothing else refers to the tensor's memory.
  explicit Weights(Tensor loaded, bool is_sole_owner = false);
  // A tensor that exists only in a lossless form, such as weights of four bits.
  Weights(const TensorInfo& info, std::shared_ptr<const PackedForm> origin);

  const TensorInfo& info() const { return info_; }
  // That form, if it is a `Form`.
  template <class Form>
  const Form* origin() const {
    return dynamic_cast<const Form*>(origin_);
  }
  // The loaded tensor while it is alive, with any strides, and otherwise the same bits unpacked.
  Tensor contents(const Context& context) const;

  // The narrowest type that holds every bit of a float tensor. Many float32 files were widened
  // from a network that was trained in 16 bits.
  DType narrowest_type(const Context& context) const;

  // The form, if it is alive. Otherwise `pack(contents)` makes it, while other callers wait.
  template <class Form, class Pack>
  std::shared_ptr<const Form> packed(const Context& context, const PackedFormat& format,
                                     const Pack& pack) const {
    return std::static_pointer_cast<const Form>(find_or_pack(context, format, pack));
  }
  // Only for `pack` to ask: whether the contents die once it has made a lossless form. It may then
  // give their pages back as it goes, so that a large tensor is never held twice.
  bool is_last_use() const { return is_sole_owner_ && loaded_.use_count() == 2; }

 private:
  using AnyForm = std::shared_ptr<const PackedForm>;
  struct FormatOrder {
    bool operator()(const PackedFormat& a, const PackedFormat& b) const;
  };

  AnyForm find_or_pack(const Context& context, const PackedFormat& format,
                       FunctionRef<AnyForm(const Tensor&)> pack) const;
  Tensor contents_while_locked(const Context& context) const;

  TensorInfo info_;
  bool is_sole_owner_ = false;
  const PackedForm* origin_ = nullptr;
  mutable std::mutex mutex_;
  // Exactly one of these two is set.
  mutable std::shared_ptr<Tensor> loaded_;
  mutable AnyForm lossless_;
  mutable std::weak_ptr<Tensor> plain_;
  mutable std::optional<DType> narrowest_;
  mutable std::map<PackedFormat, std::weak_ptr<const PackedForm>, FormatOrder> forms_;
};

// For a public operator, which outlives its caller's tensor.
inline std::shared_ptr<const Weights> copied_weights(const TensorView& view) {
  return std::make_shared<const Weights>(Tensor::copy_of(view));
}

// For a tensor that outlives the layer.
inline std::shared_ptr<const Weights> borrowed_weights(const TensorView& view) {
  const MutableView same(const_cast<void*>(view.data()), view.info(), view.strides());
  return std::make_shared<const Weights>(Tensor(same, nullptr));
}

}  // namespace swath::ops
