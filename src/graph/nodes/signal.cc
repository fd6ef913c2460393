// Fourier transforms, and the tables that go with them.
#include "swath/signal.h"

#include "graph/nodes/node.h"
#include "ops/fourier/spectral_tables.h"
#include "swath/elementwise.h"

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

Binder stft(NodeReader& node) {
  return [onesided = node.flag("onesided", true)](Binding& binding) -> Runner {
    const Shape& signal = binding.info(0).shape;
    require(signal.rank() == 3, "the signal is ", signal, "; it must have three axes");
    const auto window =
        binding.has_input(2) ? std::optional(Tensor::copy_of(binding.tensor(2))) : std::nullopt;
    const int64_t length = binding.has_input(3) ? binding.integer(3)
                           : window             ? window->elements()
                                                : signal[1];
    const Stft op(binding.context(), length, binding.integer(1), {window, onesided});
    // The operator only looks at the window, so the runner has to keep it alive.
    return [window, runner = bind_operator<1>(binding, op)](const Operands& io) { runner(io); };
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
    binding.set(0, cast(binding.context(), ops::cosine_window(size, periodic, terms), dtype));
    return {};
  };
}

Binder mel_weight_matrix(NodeReader& node) {
  return [dtype = node.dtype("output_datatype", DType::kFloat32)](Binding& binding) -> Runner {
    const ops::MelScale scale{binding.integer(0), binding.integer(1), binding.integer(2),
                              binding.real(3), binding.real(4)};
    binding.require_within_limit(ops::check_mel_weights(scale));
    binding.set(0, cast(binding.context(), ops::mel_weights(scale), dtype));
    return {};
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
