// Runs an einsum plan as reductions, element-wise products and matrix products on views.
#include "swath/einsum.h"

#include "base/views.h"
#include "ops/einsum/plan.h"
#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "swath/elementwise.h"
#include "swath/matmul.h"
#include "swath/reduction.h"

namespace swath {
namespace {

using ops::EinsumPlan;
using ops::has_label;
using ops::label_set;
using ops::LabelSet;

Dims only(const Dims& labels, LabelSet set) {
  Dims chosen;
  for (const int64_t label : labels) {
    if (has_label(set, label)) chosen.push_back(label);
  }
  return chosen;
}

Dims joined(Dims first, const Dims& second, const Dims& third = {}) {
  for (const int64_t label : second) first.push_back(label);
  for (const int64_t label : third) first.push_back(label);
  return first;
}

// A tensor whose axes have different labels, and no length of 1.
struct Term {
  // Axes that share a label become their diagonal.
  static Term of(const TensorView& view, const Dims& labels) {
    Term term;
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (view.shape()[axis] == 1) continue;
      const int place = term.axis_of(labels[axis]);
      if (place == term.labels.rank()) {
        term.labels.push_back(labels[axis]);
        term.strides.push_back(0);
      }
      term.strides[place] += view.strides()[axis];
    }
    term.data = const_cast<void*>(view.data());
    term.dtype = view.dtype();
    return term;
  }

  int axis_of(int64_t label) const {
    return static_cast<int>(std::find(labels.begin(), labels.end(), label) - labels.begin());
  }

  void* data = nullptr;
  DType dtype{};
  Dims labels;
  Strides strides;
};

class Evaluation {
 public:
  Evaluation(const Context& context, const EinsumPlan& plan, const MutableView& y)
      : context_(context),
        plan_(plan),
        dtype_(is_float(y.dtype()) ? ops::working_type(y.dtype()) : y.dtype()),
        output_(Term::of(y, plan.output_labels)) {}

  void run(std::span<const TensorView> operands) {
    Term terms[EinsumPlan::kMostOperands];
    for (int i = 0; i < plan_.count; ++i) {
      const Term given = Term::of(operands[i], plan_.input_labels[i]);
      terms[i] = summed(in_working_type(given), plan_.kept[i]);
    }
    for (int left = plan_.count; left > 1; --left) {
      const EinsumPlan::Step& step = plan_.steps[plan_.count - left];
      terms[step.first] = multiplied(terms[step.first], terms[step.second], step.kept, left == 2);
      terms[step.second] = terms[left - 1];
    }
    if (terms[0].data != output_.data) {
      ops::copy(context_, view(terms[0], output_.labels), view(output_, output_.labels));
    }
  }

 private:
  // With these axes, along any of which it repeats if it lacks them.
  MutableView view(const Term& term, const Dims& labels) const {
    Strides strides = labels;
    for (int64_t& entry : strides) {
      const int axis = term.axis_of(entry);
      entry = axis < term.labels.rank() ? term.strides[axis] : 0;
    }
    return {term.data, {term.dtype, plan_.shape_of(labels)}, strides};
  }

  Term temporary(const Dims& labels) {
    const TensorInfo info{dtype_, plan_.shape_of(labels)};
    return Term::of(temporaries_[temporaries_used_++].emplace(info), labels);
  }

  Term in_working_type(const Term& term) {
    if (term.dtype == dtype_) return term;
    const Term wide = temporary(term.labels);
    ops::copy(context_, view(term, term.labels), view(wide, term.labels));
    return wide;
  }

  Term summed(const Term& term, LabelSet kept) {
    Dims axes;
    for (const int64_t label : only(term.labels, ~kept)) axes.push_back(term.axis_of(label));
    if (axes.rank() == 0) return term;
    const Term sum = temporary(only(term.labels, kept));
    Reduce(context_, ReduceKind::kSum, {axes}).run(view(term, term.labels), view(sum, sum.labels));
    return sum;
  }

  Term multiplied(const Term& a, const Term& b, LabelSet kept, bool is_last) {
    const LabelSet in_a = label_set(a.labels);
    const LabelSet in_b = label_set(b.labels);
    const bool sums = ((in_a | in_b) & ~kept) != 0;
    const bool into_output = is_last && output_.dtype == dtype_;
    // A matrix product would waste its tiles on a depth of one, or on single dot products.
    if (!sums || in_a == in_b) {
      const Term product =
          into_output && !sums ? output_ : temporary(joined(a.labels, only(b.labels, ~in_a)));
      const Dims& labels = product.labels;
      Binary(context_, BinaryKind::kMul)
          .run(view(a, labels), view(b, labels), view(product, labels));
      return summed(product, kept);
    }
    // The output's last axis is best among the columns.
    const Dims& wanted = output_.labels;
    const bool exchange = wanted.rank() > 0 && has_label(in_a & ~in_b, wanted.back());
    return matrix_product(exchange ? b : a, exchange ? a : b, kept, into_output);
  }

  Term matrix_product(const Term& a, const Term& b, LabelSet kept, bool into_output) {
    const LabelSet shared = label_set(a.labels) & label_set(b.labels);
    const Dims batch = only(a.labels, shared & kept), depth = only(a.labels, shared & ~kept);
    const Dims rows = only(a.labels, ~shared), columns = only(b.labels, ~shared);
    const auto matrices = [&](const Dims& first, const Dims& second) {
      Shape shape = plan_.shape_of(batch);
      if (shape.rank() + 2 > kMaxRank) shape = {product(shape)};
      shape.push_back(product(plan_.shape_of(first)));
      shape.push_back(product(plan_.shape_of(second)));
      return shape;
    };
    const Dims labels = joined(batch, rows, columns);
    const Shape shape = matrices(rows, columns);
    const bool is_direct = into_output && strides_for_reshape(view(output_, labels), shape);
    const Term result = is_direct ? output_ : temporary(labels);

    std::optional<ops::DenseInput> copies[2];
    const auto operand = [&](const Term& term, const Dims& first, const Dims& second, auto& copy) {
      const TensorView source = view(term, joined(batch, first, second));
      const Shape merged = matrices(first, second);
      const std::optional<Strides> strides = strides_for_reshape(source, merged);
      return strides ? reframed(source, merged, *strides)
                     : reshaped(copy.emplace(context_, source).view(), merged);
    };
    const TensorView left = operand(a, rows, depth, copies[0]);
    const TensorView right = operand(b, depth, columns, copies[1]);
    const MutableView y = view(result, labels);
    MatMul(context_).run(left, right, reframed(y, shape, strides_for_reshape(y, shape).value()));
    return result;
  }

  const Context& context_;
  const EinsumPlan& plan_;
  const DType dtype_;
  const Term output_;
  // Each operand and each product takes at most two.
  std::optional<ops::ScratchTensor> temporaries_[4 * EinsumPlan::kMostOperands];
  int temporaries_used_ = 0;
};

EinsumPlan plan_for(std::string_view equation, std::span<const TensorView> operands) {
  return {equation, std::ssize(operands),
          [&](int i) -> const TensorInfo& { return operands[i].info(); }};
}

}  // namespace

Result<TensorInfo> Einsum::validate(std::span<const TensorInfo> operands) const {
  return attempt([&] {
    const auto info = [&](int i) -> const TensorInfo& { return operands[i]; };
    return EinsumPlan(equation_, std::ssize(operands), info).output;
  });
}

void Einsum::run(std::span<const TensorView> operands, const MutableView& y) const {
  const EinsumPlan plan = plan_for(equation_, operands);
  require_output("einsum", y, plan.output);
  for (const TensorView& operand : operands) require_apart("einsum", operand, y);
  if (std::find(plan.lengths.begin(), plan.lengths.end(), 0) != plan.lengths.end()) {
    const int64_t zero = 0;
    return ops::copy(context_, TensorView(&zero, {}), y);
  }
  Evaluation(context_, plan, y).run(operands);
}

Tensor einsum(const Context& context, const std::string& equation,
              const std::vector<TensorView>& operands) {
  Tensor y(plan_for(equation, operands).output);
  Einsum(context, equation).run(operands, y);
  return y;
}

}  // namespace swath
