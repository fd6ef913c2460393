#include "ops/checks.h"
#include "ops/conv/convolution.h"
#include "swath/matmul.h"

namespace swath {
namespace ops {
namespace {

constexpr std::string_view kOp = "fully_connected";

// Up to four leading axes become N, D, H and W, and the last one the channels.
template <class View>
View as_pixels(View view) {
  while (view.rank() < 5) view = unsqueezed(view, 0);
  return channels_first(view, Layout::kNHWC);
}

// Calls `visit` with the operands as pixels, for each place on the axes before the last five. If
// `all` is false, only for the first.
template <class Visit>
void for_each_slice(const ConvOperands& rows, bool all, const Visit& visit) {
  const auto& [x, addend, y] = std::tie(rows.x, rows.addend, rows.y);
  if (x.rank() <= 5) {
    return visit({as_pixels(x), addend ? std::optional(as_pixels(*addend)) : addend, as_pixels(y)});
  }
  for (int64_t i = 0; i < x.shape()[0] && (all || i == 0); ++i) {
    for_each_slice({selected(x, 0, i), addend ? std::optional(selected(*addend, 0, i)) : addend,
                    selected(y, 0, i)},
                   all, visit);
  }
}

ConvOperands rows_of(const TensorView& x, const TensorView* addend, const MutableView& y) {
  return {x, addend != nullptr ? std::optional(broadcast_to(*addend, y.shape())) : std::nullopt, y};
}

class PreparedLinear final : public PreparedFloatLayer {
 public:
  PreparedLinear(const Filter& filter, const ConvOperands& rows) : driver_(filter.context) {
    for_each_slice(rows, false, [&](const ConvOperands& pixels) {
      Window window;
      for (int i = 0; i < 3; ++i) window[i].input = window[i].output = pixels.y.shape()[2 + i];
      driver_ = filter.prepare(window, pixels);
    });
  }

  void run(const TensorView& x, const TensorView* addend, const MutableView& y) const override {
    if (y.elements() == 0) return;
    for_each_slice(rows_of(x, addend, y), true,
                   [&](const ConvOperands& pixels) { driver_.run(pixels); });
  }
  std::string explain() const override { return driver_.explain(); }

 private:
  Driver driver_;
};

}  // namespace

Linear::Linear(const Context& context, const FloatConstants& constants,
               const Activation& activation, const FilterUse& use, bool inputs_first)
    : filter_(matrix_filter(kOp, context, constants, activation, use, inputs_first)) {}

TensorInfo Linear::check(const TensorInfo& x) const {
  require_fits_float32(kOp, "x", x.dtype);
  require_addressable(x.shape);
  require(x.shape.rank() > 0 && x.shape.back() == filter_.inputs(), kOp, ": x has the shape ",
          x.shape, "; the weights need a last axis of ", filter_.inputs());
  TensorInfo y = x;
  y.shape[y.shape.rank() - 1] = filter_.outputs();
  require_addressable(y.shape);
  return y;
}

std::shared_ptr<const PreparedFloatLayer> Linear::prepare(const TensorView& x,
                                                          const TensorView* addend,
                                                          const TensorView& y) const {
  check_operands(kOp, x, addend, y);
  return std::make_shared<const PreparedLinear>(filter_, rows_of(x, addend, without_data(y)));
}

}  // namespace ops

struct FullyConnected::State : ops::CheckedLayer<ops::Linear> {
  using CheckedLayer::CheckedLayer;
};

FullyConnected::FullyConnected(const Context& context, const TensorView& weights,
                               const std::optional<TensorView>& bias,
                               const FullyConnectedOptions& options)
    : state_(std::make_shared<const State>(
          context, ops::FloatConstants{ops::copied_weights(weights), bias}, options.activation)) {}

Result<TensorInfo> FullyConnected::validate(const TensorInfo& x,
                                            const std::optional<TensorInfo>& addend) const {
  return attempt([&] {
    const TensorInfo y = state_->check(x);
    if (addend) ops::check_addend(ops::kOp, *addend, y);
    return y;
  });
}

void FullyConnected::run(const TensorView& x, const MutableView& y) const {
  state_->run(ops::kOp, x, nullptr, y);
}

void FullyConnected::run(const TensorView& x, const TensorView& addend,
                         const MutableView& y) const {
  state_->run(ops::kOp, x, &addend, y);
}

std::string FullyConnected::explain(const TensorInfo& x) const { return state_->explain(x); }

Tensor fully_connected(const Context& context, const TensorView& x, const TensorView& weights,
                       const std::optional<TensorView>& bias,
                       const FullyConnectedOptions& options) {
  return run_once(ops::Linear(context, {ops::borrowed_weights(weights), bias}, options.activation),
                  x);
}

}  // namespace swath
