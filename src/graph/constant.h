// A tensor that a graph holds. Copies share it, and all the forms that it has been packed into.
#pragma once

#include "ops/weights/weights.h"

namespace swath::graph {

class Constant {
 public:
  Constant() = default;
  Constant(Tensor tensor);
  explicit Constant(std::shared_ptr<const ops::Weights> weights);
  Constant(std::shared_ptr<const ops::Weights> weights, int64_t number)
      : weights_(std::move(weights)), number_(number) {}

  const TensorInfo& info() const { return weights_->info(); }
  DType dtype() const { return info().dtype; }
  const Shape& shape() const { return info().shape; }
  int rank() const { return shape().rank(); }
  int64_t elements() const { return info().elements(); }

  // With any strides. Once weights have been packed, this has to unpack them.
  Tensor tensor() const;
  const std::shared_ptr<const ops::Weights>& weights() const { return weights_; }
  // Constants with the same number are equal. It is negative unless `WeightStore` folded this.
  int64_t number() const { return number_; }

 private:
  std::shared_ptr<const ops::Weights> weights_;
  int64_t number_ = 0;
};

}  // namespace swath::graph
