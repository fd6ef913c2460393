#include <cmath>

#include "base/dtypes.h"
#include "opencl/ops/ops.h"

namespace swath::opencl {
namespace {

// `formula` names one in map.cl, which computes it in the type `work`.
void map(Commands& commands, std::string_view formula, DType work, std::vector<View> inputs,
         const View& y, const Activation& activation = {}) {
  const Limits& limits = commands.limits();
  Program program = program_of(commands, "map");
  program.define("FORMULA", text("formula_", formula)).define("INPUTS", inputs.size());
  program.define("WORK", working_type(limits, work))
      .define("RESULT", working_type(limits, y.dtype()));
  define_activation(program, activation);
  define_tensor(program, limits, "Y", y.dtype());
  for (size_t i = 0; i < inputs.size(); ++i) {
    define_tensor(program, limits, std::string_view("ABCD").substr(i, 1), inputs[i].dtype());
    inputs[i] = broadcast_to(inputs[i], y.shape());
  }
  inputs.insert(inputs.begin(), y);
  const Loop loop(std::move(inputs), row_major_order(y.rank()));
  program.define("AXES", loop.outer_axes());
  commands.launch(program, "map", {loop.slices(), loop.outer_count(), 1},
                  loop.arguments().add({activation.alpha, activation.beta}));
}

}  // namespace

void copy(Commands& commands, const View& x, const View& y) {
  if (x.dtype() == y.dtype())
    return map(commands, "copy", as_bits(x).dtype(), {as_bits(x)}, as_bits(y));
  const char* formula = x.dtype() == DType::kBool || y.dtype() == DType::kBool ? "is_not_zero"
                        : is_float(x.dtype()) && is_integer(y.dtype())         ? "saturate"
                                                                               : "copy";
  map(commands, formula, x.dtype(), {x}, y);
}

void unary(Commands& commands, UnaryKind kind, const View& x, const View& y) {
  map(commands, x.dtype() == DType::kBool ? "is_zero" : to_string(kind), x.dtype(), {x}, y);
}

void binary(Commands& commands, BinaryKind kind, const View& a, const View& b, const View& y) {
  using enum BinaryKind;
  const bool needs_floats = kind == kDiv || kind == kPow;
  require(kind != kMod && kind != kFmod && kind <= kXor && (is_float(a.dtype()) || !needs_floats),
          "the device has no kernel for ", kind, " on ", a.dtype());
  map(commands, to_string(kind), a.dtype(), {a, b}, y);
}

void activate(Commands& commands, const Activation& activation, const View& x, const View& y) {
  require_floats(x);
  map(commands, "activate", x.dtype(), {x}, y, activation);
}

void where(Commands& commands, const View& condition, const View& a, const View& b, const View& y) {
  map(commands, "where", as_bits(y).dtype(), {condition, as_bits(a), as_bits(b)}, as_bits(y));
}

void rescale(Commands& commands, const View& x, const View& center, const View& factor,
             const View& offset, const View& y) {
  require_floats(x);
  map(commands, "rescale", x.dtype(), {x, center, factor, offset}, y);
}

void count_up(Commands& commands, const kernels::Sequence& sequence, const View& y) {
  const Limits& limits = commands.limits();
  // The kernel counts in 64 bits, so this refuses a device that lacks them.
  working_type(limits, DType::kInt64);
  Program program = program_of(commands, "range");
  program.define("RESULT", working_type(limits, y.dtype()))
      .define("IS_FLOAT", int{is_float(y.dtype())});
  define_tensor(program, limits, "Y", y.dtype());
  const int64_t length = y.shape()[0];
  uint64_t start = sequence.start_bits, step = sequence.step_bits;
  int exponent = 0;
  if (is_float(y.dtype())) {
    // The largest element gets 61 bits, which leaves one for a step from it to its opposite.
    const double last = sequence.start + static_cast<double>(length - 1) * sequence.step;
    std::frexp(std::max(std::abs(sequence.start), std::abs(last)), &exponent);
    exponent -= 61;
    start = std::llround(std::ldexp(sequence.start, -exponent));
    step = length > 1 ? std::llround(std::ldexp(sequence.step, -exponent)) : 0;
  }
  commands.launch(
      program, "count_up", {ceil_div(length, 4), 1, 1},
      {length, y, y.strides()[0], Argument::bits(start), Argument::bits(step), exponent});
}

}  // namespace swath::opencl
