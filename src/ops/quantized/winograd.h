// Quantized 3 x 3 convolutions by Winograd's method, where that is both faster and exact.
#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "ops/quantized/product.h"

namespace swath::ops {

// Constant weights, transformed for each size of tile when it is first used.
class WinogradWeights {
 public:
  // The weights as one size of tile needs them.
  struct Form;

  // Null unless the method could serve this layer, whose weights `conv_weights` described.
  static std::shared_ptr<const WinogradWeights> make(const Context& context,
                                                     std::shared_ptr<const PackedWeights> plain,
                                                     const Shape& shape,
                                                     const ConvOptions& options);

  WinogradWeights(Context context, std::shared_ptr<const PackedWeights> plain, ConvMethod method)
      : context_(std::move(context)), plain_(std::move(plain)), method_(method) {}

  // Null where the plain product is the better one.
  const Form* choose(const Window& window) const;
  std::string explain(const Form& form) const;

  // The operands are NDHWC with adjacent channels, and the results' pixels are evenly spaced.
  void run(const Form& form, const Window& window, const ProductOperands& operands,
           const ProductEnds& ends) const;

 private:
  // Null if some input could make its sums wrong.
  const Form* form(int tile) const;

  Context context_;
  std::shared_ptr<const PackedWeights> plain_;
  ConvMethod method_;
  mutable std::mutex mutex_;
  mutable std::array<std::optional<std::shared_ptr<const Form>>, 2> forms_;
};

}  // namespace swath::ops
