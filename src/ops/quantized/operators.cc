// The public quantized convolution and matrix product.
#include "ops/quantized/coding.h"
#include "ops/quantized/layers.h"

namespace swath {
namespace {

// Weights that are refused are reported by `validate`, like any other argument.
class CodedLayer {
 public:
  CodedLayer(std::string_view op, const Context& context, const QuantizedWeights& weights,
             const ops::QuantizedSpec& spec, const ops::ProductCoding& coding)
      : op_(op),
        coding_(coding),
        cached_(context,
                ops::QuantizedConstants{ops::copied_weights(weights.levels), weights.scale,
                                        weights.zero_point, weights.bias},
                spec) {}

  TensorInfo check(const TensorInfo& x) const {
    const ops::QuantizedLayer& layer = cached_.layer();
    ops::input_coding(op_, "x", x.dtype, coding_.requantization.input);
    return layer.check(x, ops::check_coding(op_, x.dtype, coding_.requantization, coding_.clamp));
  }
  void run(const TensorView& x, const MutableView& y) const {
    require_output(op_, y, check(x.info()));
    require_apart(op_, x, y);
    cached_.prepared(x, nullptr, y)->run(coding_, x, nullptr, y);
  }
  std::string explain(const TensorInfo& x) const {
    const TensorInfo y = check(x);
    return cached_.prepared(ops::without_data(x), nullptr, ops::without_data(y))->explain();
  }

 private:
  std::string_view op_;
  ops::ProductCoding coding_;
  ops::CachedLayer<ops::QuantizedLayer> cached_;
};

}  // namespace

struct QuantizedConv::State : CodedLayer {
  using CodedLayer::CodedLayer;
};

QuantizedConv::QuantizedConv(const Context& context, const QuantizedWeights& weights,
                             const Requantization& requantization, const ConvOptions& options)
    : state_(std::make_shared<const State>(
          "quantized_conv", context, weights, ops::QuantizedSpec{ops::ProductKind::kConv, options},
          ops::ProductCoding{requantization, options.activation})) {}

Result<TensorInfo> QuantizedConv::validate(const TensorInfo& x) const {
  return attempt([&] { return state_->check(x); });
}

void QuantizedConv::run(const TensorView& x, const MutableView& y) const { state_->run(x, y); }

std::string QuantizedConv::explain(const TensorInfo& x) const { return state_->explain(x); }

struct QuantizedMatMul::State : CodedLayer {
  using CodedLayer::CodedLayer;
};

QuantizedMatMul::QuantizedMatMul(const Context& context, const QuantizedWeights& weights,
                                 const Requantization& requantization, const Activation& activation)
    : state_(std::make_shared<const State>("quantized_matmul", context, weights,
                                           ops::QuantizedSpec{ops::ProductKind::kMatMul},
                                           ops::ProductCoding{requantization, activation})) {}

Result<TensorInfo> QuantizedMatMul::validate(const TensorInfo& x) const {
  return attempt([&] { return state_->check(x); });
}

void QuantizedMatMul::run(const TensorView& x, const MutableView& y) const { state_->run(x, y); }

std::string QuantizedMatMul::explain(const TensorInfo& x) const { return state_->explain(x); }

}  // namespace swath
