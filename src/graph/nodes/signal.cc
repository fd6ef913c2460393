// Fourier transforms, and the tables that go with them.
#include "swath/signal.h"

#include "base/views.h"
#include "graph/nodes/node.h"
#include "ops/fourier/spectral_tables.h"
#include "ops/movement/copy.h"

namespace swath::graph {
namespace {

Binder dft(NodeReader& node) {
  const FftOptions given{.axis = node.opset() < 20 ? node.integer("axis", 1) : -2,
                         .inverse = node.flag("inverse"),
                         .onesided = node.flag("onesided")};
  return [given](Binding& binding) {
    FftOptions options = given;
    if (binding.has_input(1)) options.length = binding.integer(1);
    if (binding.has_input(2)) options.axis = binding.integer(2);
    return bind_operator<1>(binding, Fft(binding.context(), options));
  };
}

// PyTorch exports a real signal without the last axis, which holds the real and imaginary parts.
TensorView with_parts(const TensorView& signal) {
  return signal.rank() == 2 ? unsqueezed(signal, 2) : signal;
}

Binder stft(NodeReader& node) {
  return [onesided = node.flag("onesided", true)](Binding& binding) -> Runner {
    const Shape& signal = binding.info(0).shape;
    require(signal.rank() == 2 || signal.rank() == 3, "the signal is ", signal,
            "; it must have two or three axes");
    const auto window =
        binding.has_input(2) ? std::optional(Tensor::copy_of(binding.tensor(2))) : std::nullopt;
    const int64_t length = binding.has_input(3) ? binding.integer(3)
                           : window             ? window->elements()
                                                : signal[1];
    const Stft op(binding.context(), length, binding.integer(1), {window, onesided});
    binding.output(0, op.validate(with_parts(binding.input(0)).info()).value());
    // The operator only looks at the window, so the runner has to keep it alive.
    return [window, op](const Operands& io) { op.run(with_parts(io.input(0)), io.output()); };
  };
}

std::array<double, 3> read_window_terms(NodeReader& node) {
  if (node.op() == "HannWindow") return {0.5, -0.5, 0};
  if (node.op() == "BlackmanWindow") return {0.42, -0.5, 0.08};
  if (node.opset() < 29) return {25.0 / 46, -21.0 / 46, 0};
  return {node.real("alpha", 0.54F), -node.real("beta", 0.46F), 0};
}

Binder window(NodeReader& node) {
  return [terms = read_window_terms(node), periodic = node.flag("periodic", true),
          dtype = node.dtype("output_datatype", DType::kFloat32)](Binding& binding) -> Runner {
    const int64_t size = binding.integer(0);
    binding.require_within_limit({DType::kFloat64, {size}});
    binding.output(0, {dtype, {size}});
    return [=](const Operands& io) {
      // Rounding to float32 first keeps a peak a hair below 1 from being cut to the integer 0.
      const Tensor exact = ops::cosine_window(size, periodic, terms);
      const ops::DenseInput rounded(io.context(), exact,
                                    is_float(dtype) ? exact.dtype() : DType::kFloat32);
      ops::copy(io.context(), rounded.view(), io.output());
    };
  };
}

Binder mel_weight_matrix(NodeReader& node) {
  return [dtype = node.dtype("output_datatype", DType::kFloat32)](Binding& binding) -> Runner {
    const ops::MelScale scale{binding.integer(0), binding.integer(1), binding.integer(2),
                              binding.real(3), binding.real(4)};
    const TensorInfo weights = ops::check_mel_weights(scale);
    binding.require_within_limit(weights);
    binding.output(0, {dtype, weights.shape});
    return [scale](const Operands& io) {
      ops::copy(io.context(), ops::mel_weights(scale), io.output());
    };
  };
}

constexpr NodeType kTypes[] = {
    {"BlackmanWindow", 17, 1, window},
    {"DFT", 17, 3, dft},
    {"HammingWindow", 17, 1, window},
    {"HannWindow", 17, 1, window},
    {"MelWeightMatrix", 17, 5, mel_weight_matrix},
    {"STFT", 17, 4, stft},
};

}  // namespace

NodeTable signal_nodes() { return kTypes; }

}  // namespace swath::graph
