#include <nanobind/stl/pair.h>

#include "casters.h"
#include "swath/elementwise.h"
#include "swath/indexing.h"
#include "swath/reduction.h"
#include "swath/rotary.h"

namespace swath::python {

void bind_math(nb::module_& module) {
  const auto out = "out"_a = nb::none();
  const auto context = "context"_a = nb::none();

  module.def(
      "unary",
      [](UnaryKind kind, const TensorView& x, nb::handle out, ContextArgument context) {
        return run_operator(Unary(context, kind), out, x);
      },
      "kind"_a, "x"_a, nb::kw_only(), out, context,
      "Applies a function such as \"erf\" to each element.");

  module.def(
      "binary",
      [](BinaryKind kind, const TensorView& a, const TensorView& b, nb::handle out,
         ContextArgument context) { return run_operator(Binary(context, kind), out, a, b); },
      "kind"_a, "a"_a, "b"_a, nb::kw_only(), out, context,
      "Applies a function such as \"prelu\" to two arrays of one type, with broadcasting.");

  module.def(
      "reduce",
      [](ReduceKind kind, const TensorView& x, const std::optional<PerAxis>& axes, bool keep_dims,
         nb::handle out, ContextArgument context) {
        return run_operator(Reduce(context, kind, {axes.value_or(PerAxis()).values, keep_dims}),
                            out, x);
      },
      "kind"_a, "x"_a, "axes"_a = nb::none(), nb::kw_only(), "keep_dims"_a = false, out, context,
      "A reduction such as \"log_sum_exp\", by default over all axes.");

  module.def(
      "top_k",
      [](const TensorView& x, int64_t k, int64_t axis, bool largest, ContextArgument context) {
        return without_gil([&] { return top_k(context, x, k, {axis, largest}); });
      },
      "x"_a, "k"_a, "axis"_a = -1, nb::kw_only(), "largest"_a = true, context,
      "The `k` largest or smallest elements along an axis, best first: (values, indices).");

  module.def(
      "scatter",
      [](const TensorView& x, const TensorView& indices, const TensorView& updates, int64_t axis,
         Indexing indexing, ScatterReduction reduction, nb::handle out, ContextArgument context) {
        return run_operator(Scatter(context, {axis, indexing, reduction}), out, x, indices,
                            updates);
      },
      "x"_a, "indices"_a, "updates"_a, "axis"_a = 0, nb::kw_only(), "indexing"_a = "slices",
      "reduction"_a = "none", out, context,
      "A copy of `x` with `updates` at the \"slices\", \"elements\" or \"tuples\" that `indices` "
      "name.\n"
      "`reduction` may also be \"add\", \"mul\", \"max\", \"min\" or \"mean\".");

  module.def(
      "rotary_embedding",
      [](const TensorView& x, const TensorView& cos, const TensorView& sin, bool interleaved,
         nb::handle out, ContextArgument context) {
        return run_operator(RotaryEmbedding(context, {interleaved}), out, x, cos, sin);
      },
      "x"_a, "cos"_a, "sin"_a, nb::kw_only(), "interleaved"_a = false, out, context,
      "Rotates as many pairs of features on the last axis as `cos` and `sin` have on theirs.");
}

}  // namespace swath::python
