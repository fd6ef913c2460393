#include "reference/recurrent.h"

#include "reference/activation.h"

namespace swath::reference {
namespace {

using Vector = std::vector<double>;

// One direction's equations, as ONNX writes them.
struct Cell {
  // Unit `j` of a gate before its activation: the input's share, and the share of a hidden vector.
  double from_x(int64_t gate, int64_t j) const { return affine(w, gate * units + j, x, 0); }
  double from(const Vector& hidden, int64_t gate, int64_t j) const {
    return affine(r, gate * units + j, hidden, r.shape[1]);
  }
  double both(int64_t gate, int64_t j) const { return from_x(gate, j) + from(h, gate, j); }

  double affine(const Array& weights, int64_t row, const Vector& v, int64_t bias_offset) const {
    const int64_t first = (d * weights.shape[1] + row) * weights.shape[2];
    double sum = bias[{d, bias_offset + row}];
    for (size_t k = 0; k < v.size(); ++k) sum += weights.values[first + k] * v[k];
    return sum;
  }

  double apply(int function, double value, bool clipped = true) const {
    if (clipped && options.clip) value = std::clamp<double>(value, -*options.clip, *options.clip);
    const size_t count = options.activations.size() / w.shape[0];
    return activate_one(value, options.activations[d * count + function]);
  }

  void advance(RecurrentKind kind) {
    Vector next(units), reset(units), reset_h(units);
    for (int64_t j = 0; j < units && kind == RecurrentKind::kGru; ++j) {
      reset[j] = apply(0, both(1, j));
      reset_h[j] = reset[j] * h[j];
    }
    for (int64_t j = 0; j < units; ++j) {
      if (kind == RecurrentKind::kRnn) {
        next[j] = apply(0, both(0, j));
      } else if (kind == RecurrentKind::kGru) {
        const double update = apply(0, both(0, j));
        const double recalled =
            options.linear_before_reset ? reset[j] * from(h, 2, j) : from(reset_h, 2, j);
        next[j] = (1 - update) * apply(1, from_x(2, j) + recalled) + update * h[j];
      } else {
        const auto gate = [&](int64_t g) {
          return apply(0, both(g, j) + peepholes[{d, g * units + j}] * c[j]);
        };
        const double input = gate(0);
        const double forget = options.input_forget ? 1 - input : gate(2);
        c[j] = forget * c[j] + input * apply(1, both(3, j));
        next[j] = gate(1) * apply(2, c[j], false);
      }
    }
    h = next;
  }

  const Array &w, &r, &bias, &peepholes;
  const RecurrentOptions& options;
  int64_t d, units;
  Vector x, h, c;
};

Array or_filled(const std::optional<TensorView>& given, const Shape& shape, double value = 0) {
  return given ? Array(*given) : Array(shape, value);
}

}  // namespace

RecurrentArrays recurrent(RecurrentKind kind, const Array& x, const RecurrentWeights& weights,
                          const RecurrentStart& start, const RecurrentOptions& options) {
  const Array w(weights.input), r(weights.hidden);
  const int64_t steps = x.shape[0], batch = x.shape[1], inputs = x.shape[2];
  const int64_t directions = r.shape[0], units = r.shape[2];
  const Array bias = or_filled(weights.bias, {directions, 2 * r.shape[1]});
  const Array peepholes = or_filled(weights.peepholes, {directions, 3 * units});
  const Array lengths = or_filled(start.lengths, {batch}, static_cast<double>(steps));
  RecurrentArrays y{Array(Shape{steps, directions, batch, units}),
                    or_filled(start.hidden, {directions, batch, units}),
                    or_filled(start.cell, {directions, batch, units})};
  for_each_index({directions, batch}, [&](const Dims& at) {
    const int64_t d = at[0], b = at[1];
    double* h = &y.hidden[{d, b, 0}];
    double* c = &y.cell[{d, b, 0}];
    Cell cell{w, r,     bias,           peepholes,      options,
              d, units, Vector(inputs), {h, h + units}, {c, c + units}};
    const auto length = static_cast<int64_t>(lengths[{b}]);
    for (int64_t i = 0; i < length; ++i) {
      const int64_t t = options.reverse || d == 1 ? length - 1 - i : i;
      for (int64_t k = 0; k < inputs; ++k) cell.x[k] = x[{t, b, k}];
      cell.advance(kind);
      std::copy(cell.h.begin(), cell.h.end(), &y.sequence[{t, d, b, 0}]);
    }
    std::copy(cell.h.begin(), cell.h.end(), h);
    std::copy(cell.c.begin(), cell.c.end(), c);
  });
  return y;
}

}  // namespace swath::reference
