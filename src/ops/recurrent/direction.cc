#include "ops/recurrent/direction.h"

#include <span>

#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "ops/recurrent/lines.h"
#include "swath/elementwise.h"

namespace swath::ops {
namespace {

using Kind = RecurrentKind;
using kernels::VectorOp;

// The input's share of the gates is one product for many steps. This many rows use each weight
// well, and their results are still in cache when their steps come.
constexpr int64_t kRowsPerBlock = 120;

// How many of the hidden weights' rows simply add to the input's share.
int64_t summed_rows(Kind kind, int64_t units) {
  return (kind == Kind::kGru ? 2 : gate_count(kind)) * units;
}

Tensor working_copy(const Context& context, const TensorView& values) {
  return cast(context, values, working_type(values.dtype()));
}

// The input's bias, plus that of the hidden weights' summed rows.
std::optional<Tensor> merged_bias(const Context& context, const RecurrentWeights& weights,
                                  int index, int64_t summed) {
  if (!weights.bias) return std::nullopt;
  const Tensor both = working_copy(context, selected(*weights.bias, 0, index));
  const int64_t half = both.elements() / 2;
  const Tensor sums = sliced(both, 0, 0, summed);
  Binary(context, BinaryKind::kAdd).run(sums, sliced(both, 0, half, summed), sums);
  return sliced(both, 0, 0, half);
}

}  // namespace

RecurrentDirection::RecurrentDirection(const Context& context, Kind kind,
                                       const RecurrentWeights& weights,
                                       const RecurrentOptions& options, int index)
    : context_(context),
      kind_(kind),
      options_(options),
      reverse_(options.reverse || index == 1),
      units_(weights.hidden.shape()[2]),
      from_input_(context, selected(weights.input, 0, index),
                  merged_bias(context, weights, index, summed_rows(kind, units_))),
      from_hidden_(context,
                   sliced(selected(weights.hidden, 0, index), 0, 0, summed_rows(kind, units_)),
                   {}) {
  const size_t count = activation_count(kind);
  const auto own = std::span(options.activations).subspan(index * count, count);
  options_.activations.assign(own.begin(), own.end());
  if (weights.peepholes) peepholes_ = working_copy(context, selected(*weights.peepholes, 0, index));
  if (kind != Kind::kGru) return;
  std::optional<Tensor> bias;
  if (weights.bias) {
    bias = working_copy(context, sliced(selected(*weights.bias, 0, index), 0, 5 * units_, units_));
  }
  candidate_.emplace(context, sliced(selected(weights.hidden, 0, index), 0, 2 * units_, units_),
                     bias);
}

template <class T>
class RecurrentDirection::Walk {
 public:
  Walk(const RecurrentDirection& layer, const Operands& io)
      : layer_(layer),
        context_(layer.context_),
        options_(layer.options_),
        io_(io),
        units_(layer.units_),
        batch_(io.x.shape()[1]),
        width_(gate_count(layer.kind_) * units_),
        gate_function_(context_, options_.activations.front()),
        candidate_function_(context_, options_.activations[layer.kind_ == Kind::kRnn ? 0 : 1]),
        output_function_(context_, options_.activations.back()),
        add_(context_, units_),
        subtract_(context_, units_),
        multiply_(context_, units_),
        multiply_add_(context_, units_),
        spare_memory_({dtype_of<T>(), {batch_, units_}}),
        hidden_(rows_of(io.hidden)),
        cell_(rows_of(io.cell)),
        spare_(rows_of(spare_memory_)) {
    if (const auto clip = options_.clip) {
      clip_.emplace(context_, Activation(ActivationKind::kClip, -*clip, *clip));
    }
  }

  void run() const {
    const int64_t steps = io_.x.shape()[0];
    const int64_t blocks = ceil_div(steps, ceil_div(kRowsPerBlock, batch_));
    const ScratchTensor memory({dtype_of<T>(), {ceil_div(steps, blocks) * batch_, width_}});
    const int64_t inputs = io_.x.shape()[2];
    const auto in_turn = [&](int64_t i, int64_t count) {
      return layer_.reverse_ ? count - 1 - i : i;
    };
    for (int64_t i = 0; i < blocks; ++i) {
      const Interval block = even_part(steps, blocks, in_turn(i, blocks));
      const Rows gates{memory.data<T>(), width_, block.size() * batch_};
      layer_.from_input_.run({io_.x.data<T>() + block.begin * batch_ * inputs, inputs, gates.count},
                             gates);
      for (int64_t j = 0; j < block.size(); ++j) {
        const int64_t offset = in_turn(j, block.size());
        advance(block.begin + offset, {gates[offset * batch_], width_, batch_});
      }
    }
  }

 private:
  using Rows = StridedRows<T>;

  // One batch item's rows.
  struct Item {
    T *gates, *hidden, *cell, *spare;
  };

  Rows rows_of(const MutableView& state) const { return {state.data<T>(), units_, batch_}; }

  static void project(const Projection& projection, int64_t step, Rows x, Rows y,
                      bool accumulates) {
    projection.run({x.data, x.stride, x.count}, y, {accumulates, step % 2 != 0});
  }

  // `gates` holds the input's share.
  void advance(int64_t step, Rows gates) const {
    if (layer_.kind_ == Kind::kGru) {
      advance_gru(step, gates);
    } else {
      project(layer_.from_hidden_, step, hidden_, gates, true);
      for_each_item(step, gates, [&](const Item& item) {
        if (layer_.kind_ == Kind::kLstm) return finish_lstm(item);
        activate(gate_function_, item.gates, item.hidden, units_);
      });
    }
    if (!io_.sequence) return;
    T* y = io_.sequence->data<T>() + step * io_.sequence->strides()[0];
    std::copy_n(hidden_.data, batch_ * units_, y);
    for (int64_t b = 0; b < batch_; ++b) {
      if (step >= io_.lengths[b]) std::fill_n(y + b * units_, units_, T{0});
    }
  }

  void advance_gru(int64_t step, Rows gates) const {
    project(layer_.from_hidden_, step, hidden_, gates, true);
    const auto open_gates = [&](const Item& item) {
      activate(gate_function_, item.gates, item.gates, 2 * units_);
    };
    if (options_.linear_before_reset) {
      project(*layer_.candidate_, step, hidden_, spare_, false);
    } else {
      for_each_item(step, gates, [&](const Item& item) {
        open_gates(item);
        multiply_(item.gates + units_, item.hidden, item.gates + units_);
      });
      project(*layer_.candidate_, step, {gates.data + units_, width_, batch_}, spare_, false);
    }
    for_each_item(step, gates, [&](const Item& item) {
      T* candidate = item.gates + 2 * units_;
      if (options_.linear_before_reset) {
        open_gates(item);
        multiply_add_(item.gates + units_, item.spare, candidate, candidate);
      } else {
        add_(item.spare, candidate, candidate);
      }
      activate(candidate_function_, candidate, candidate, units_);
      blend(candidate, item.hidden, item.gates, item.hidden);
    });
  }

  void finish_lstm(const Item& item) const {
    T* input = item.gates;
    T* output = input + units_;
    T* forget = output + units_;
    T* candidate = forget + units_;
    const auto peep = [&](T* gate) {
      multiply_add_(layer_.peepholes_->data<T>() + (gate - input), item.cell, gate, gate);
      activate(gate_function_, gate, gate, units_);
    };
    if (layer_.peepholes_) {
      peep(input);
      peep(forget);
    } else {
      activate(gate_function_, input, input, 3 * units_);
    }
    activate(candidate_function_, candidate, candidate, units_);
    if (options_.input_forget) {
      blend(item.cell, candidate, input, item.cell);
    } else {
      multiply_(input, candidate, candidate);
      multiply_add_(forget, item.cell, candidate, item.cell);
    }
    if (layer_.peepholes_) peep(output);
    output_function_(item.cell, candidate, units_);
    multiply_(output, candidate, item.hidden);
  }

  // y = (1 - share) * a + share * b. Overwrites b.
  void blend(const T* a, T* b, const T* share, T* y) const {
    subtract_(b, a, b);
    multiply_add_(share, b, a, y);
  }

  void activate(const LineActivation<T>& function, T* x, T* y, int64_t count) const {
    if (clip_) (*clip_)(x, x, count);
    function(x, y, count);
  }

  // Leaves out those whose sequence is over.
  void for_each_item(int64_t step, Rows gates, FunctionRef<void(const Item&)> visit) const {
    const auto visit_range = [&](Interval items) {
      for (int64_t b = items.begin; b < items.end; ++b) {
        if (step >= io_.lengths[b]) continue;
        visit({gates[b], hidden_[b], cell_[b], spare_[b]});
      }
    };
    if (batch_ == 1) return visit_range({0, 1});
    parallel_ranges(context_, batch_, 100 + 0.5 * static_cast<double>(width_),
                    {.denormals = Denormals::kFlush},
                    [&](Interval items, std::byte*) { visit_range(items); });
  }

  const RecurrentDirection& layer_;
  const Context& context_;
  const RecurrentOptions& options_;
  const Operands& io_;
  const int64_t units_, batch_, width_;
  const LineActivation<T> gate_function_, candidate_function_, output_function_;
  std::optional<LineActivation<T>> clip_;
  const LineFormula<T, VectorOp::kAdd> add_;
  const LineFormula<T, VectorOp::kSub> subtract_;
  const LineFormula<T, VectorOp::kMul> multiply_;
  const LineFormula<T, VectorOp::kMulAdd> multiply_add_;
  const ScratchTensor spare_memory_;
  const Rows hidden_, cell_, spare_;
};

void RecurrentDirection::run(const Operands& operands) const {
  // States that decay would otherwise become denormal, and slow.
  const FloatMode mode(Denormals::kFlush);
  visit_dtype_among<float, double>(operands.x.dtype(),
                                   [&]<class T>(T) { Walk<T>(*this, operands).run(); });
}

}  // namespace swath::ops
