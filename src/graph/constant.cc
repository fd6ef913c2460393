#include "graph/constant.h"

#include <atomic>

namespace swath::graph {

Constant::Constant(Tensor tensor)
    : Constant(std::make_shared<const ops::Weights>(std::move(tensor))) {}

Constant::Constant(std::shared_ptr<const ops::Weights> weights) : weights_(std::move(weights)) {
  // -1 stands for an absent input.
  static std::atomic<int64_t> last_number{-1};
  number_ = --last_number;
}

Tensor Constant::tensor() const {
  static const Context kOneThread({.threads = 1});
  return weights_->contents(kOneThread);
}

}  // namespace swath::graph
