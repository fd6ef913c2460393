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
      "Applies the function `kind` to each element. `abs`, `neg` and `sign` take integers\n"
      "or floats, and `not` takes integers or bools. Floats also have `ceil`, `floor`,\n"
      "`round`, `reciprocal`, `sqrt`, `exp`, `expm1`, `log`, `log1p`, `erf`, `sin`, `cos`,\n"
      "`tan`, `asin`, `acos`, `atan`, `sinh`, `cosh`, `asinh`, `acosh` and `atanh`. The\n"
      "tests `is_nan`, `is_inf`, `is_pos_inf` and `is_neg_inf` give bools.");

  module.def(
      "binary",
      [](BinaryKind kind, const TensorView& a, const TensorView& b, nb::handle out,
         ContextArgument context) { return run_operator(Binary(context, kind), out, a, b); },
      "kind"_a, "a"_a, "b"_a, nb::kw_only(), out, context,
      "Applies the function `kind` to two arrays of one type, with broadcasting. Integers\n"
      "and floats have `add`, `sub`, `mul`, `div`, `pow`, `min`, `max`, `mod`, `fmod` and\n"
      "`prelu`. The comparisons `equal`, `not_equal`, `less`, `less_equal`, `greater` and\n"
      "`greater_equal` give bools. Integers and bools have `and`, `or` and `xor`, and\n"
      "integers also `shift_left`, `shift_right`, `saturating_add`, `saturating_sub` and\n"
      "`saturating_mul`.");

  module.def(
      "reduce",
      [](ReduceKind kind, const TensorView& x, const std::optional<PerAxis>& axes, bool keep_dims,
         nb::handle out, ContextArgument context) {
        return run_operator(Reduce(context, kind, {axes.value_or(PerAxis()).values, keep_dims}),
                            out, x);
      },
      "kind"_a, "x"_a, "axes"_a = nb::none(), nb::kw_only(), "keep_dims"_a = false, out, context,
      "Reduces `x` over `axes`, by default all of them, to an array of the same type.\n"
      "`kind` is `sum`, `mean`, `prod`, `min`, `max`, `l1`, `l2`, `sum_square`, `log_sum`\n"
      "or `log_sum_exp`. With `keep_dims`, the reduced axes stay, with length 1.");

  module.def(
      "top_k",
      [](const TensorView& x, int64_t k, int64_t axis, bool largest, ContextArgument context) {
        return without_gil([&] { return top_k(context, x, k, {axis, largest}); });
      },
      "x"_a, "k"_a, "axis"_a = -1, nb::kw_only(), "largest"_a = true, context,
      "Returns `(values, indices)` of the `k` largest elements along an axis, or of the\n"
      "smallest, best first. The indices are int64. Equal elements keep their order, and\n"
      "NaN is larger than every number.");

  module.def(
      "scatter",
      [](const TensorView& x, const TensorView& indices, const TensorView& updates, int64_t axis,
         Indexing indexing, ScatterReduction reduction, nb::handle out, ContextArgument context) {
        return run_operator(Scatter(context, {axis, indexing, reduction}), out, x, indices,
                            updates);
      },
      "x"_a, "indices"_a, "updates"_a, "axis"_a = 0, nb::kw_only(), "indexing"_a = "slices",
      "reduction"_a = "none", out, context,
      "Returns a copy of `x` with `updates` written at the int32 or int64 `indices`.\n"
      "`indexing` says what an index names: `slices` as in NumPy's `take`, `elements` as\n"
      "in its `take_along_axis`, or `tuples` as in ONNX's GatherND. The `reduction` `none`\n"
      "replaces what is there, and `add`, `mul`, `max`, `min` and `mean` combine the\n"
      "updates with it.");

  module.def(
      "rotary_embedding",
      [](const TensorView& x, const TensorView& cos, const TensorView& sin, bool interleaved,
         nb::handle out, ContextArgument context) {
        return run_operator(RotaryEmbedding(context, {interleaved}), out, x, cos, sin);
      },
      "x"_a, "cos"_a, "sin"_a, nb::kw_only(), "interleaved"_a = false, out, context,
      "Applies a rotary position embedding to P pairs of features on the last axis of `x`,\n"
      "and copies any features after them. `cos` and `sin` have a last axis of length P,\n"
      "and broadcast over the other axes. The pairs are `(i, i + P)`, or with\n"
      "`interleaved` `(2 * i, 2 * i + 1)`.");
}

}  // namespace swath::python
