#include "graph/plan/growth.h"

#include "graph/numbering.h"

namespace swath::graph {
namespace {

// Where no room sets the limit, a plan is made for lengths up to this much longer.
constexpr int64_t kLeastLookAhead = 128;

bool is_among(std::string_view op, std::initializer_list<std::string_view> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

Dims moved_along(Dims dims, const Dims& rise, int64_t runs) {
  for (int i = 0; i < dims.rank(); ++i) dims[i] += rise[i] * runs;
  return dims;
}

// What each run adds to the numbers that `read` gives.
template <class Read>
Dims rise_of(const Samples& samples, int64_t last, const Read& read) {
  const Dims end = read(*samples[0]), first = read(*samples[1]);
  Dims rise = read(*samples[2]);
  if (rise.rank() != end.rank() || first.rank() != end.rank()) throw CannotGrow();
  for (int i = 0; i < end.rank(); ++i) {
    int64_t expected = 0;
    if (__builtin_sub_overflow(rise[i], first[i], &rise[i]) ||
        __builtin_mul_overflow(rise[i], last, &expected) ||
        __builtin_add_overflow(expected, first[i], &expected) || expected != end[i]) {
      throw CannotGrow();
    }
  }
  return rise;
}

bool is_flat(const Dims& rise) { return std::ranges::count(rise, 0) == rise.rank(); }

bool is_length_type(DType dtype) { return dtype == DType::kInt32 || dtype == DType::kInt64; }

InputLayout layout_in(const InputLayout& first, const Dims& rise, int64_t run) {
  InputLayout layout = first;
  if (is_flat(rise)) return layout;
  layout.info.shape = moved_along(first.info.shape, rise, run);
  if (layout.room.rank() == 0) layout.strides = dense_strides(layout.info.shape);
  return layout;
}

// Two lines may meet between the runs that are bound.
bool may_cross(const Samples& a, const Samples& b) {
  const auto order = [&](int run) {
    const auto x = elements_as<double>(*a[run]), y = elements_as<double>(*b[run]);
    std::vector<std::partial_ordering> found;
    for (size_t i = 0; i < std::max(x.size(), y.size()); ++i) {
      found.push_back(x[i % x.size()] <=> y[i % y.size()]);
    }
    return found;
  };
  return a[0]->rank() > 1 || b[0]->rank() > 1 || a[0]->elements() == 0 || b[0]->elements() == 0 ||
         order(0) != order(1);
}

}  // namespace

std::optional<Forecast> Forecast::after(const Signature& before, const Signature& now, int cache) {
  if (before.size() != now.size()) return {};
  constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
  Forecast forecast{now, {}, kNever};
  // A prompt lengthens the cache by much, but the next token's mask by little, and the tokens
  // themselves become fewer. The least of those numbers is the new pace.
  int64_t pace = kNever, of_cache = 0, of_others = 0;
  for (int i = 0; i < std::ssize(now); ++i) {
    if (!now[i] || !before[i]) return {};
    const Shape &shape = now[i]->info.shape, &old = before[i]->info.shape, &room = now[i]->room;
    if (shape.rank() != old.rank()) return {};
    Dims& rise = forecast.rises.emplace_back(Dims::filled(shape.rank(), 0));
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int64_t added = shape[axis] - old[axis];
      if (added < 0 && shape[axis] > 0) pace = std::min(pace, shape[axis]);
      if (added <= 0 || (room.rank() > 0 && room[axis] == shape[axis])) continue;
      pace = std::min(pace, added);
      int64_t& most = i == cache ? of_cache : of_others;
      most = std::max(most, added);
      rise[axis] = 1;
      break;
    }
  }
  // What outruns the cache is a new prompt.
  if (of_cache == 0 || of_others > of_cache) return {};
  const bool is_session = std::ranges::any_of(now, [](auto& in) { return in->room.rank() > 0; });
  for (size_t i = 0; i < now.size(); ++i) {
    for (int axis = 0; axis < forecast.rises[i].rank(); ++axis) {
      if ((forecast.rises[i][axis] *= pace) == 0) continue;
      const int64_t length = now[i]->info.shape[axis];
      if (now[i]->room.rank() > 0) {
        forecast.last = std::min(forecast.last, (now[i]->room[axis] - length) / pace - 1);
      } else if (!is_session) {
        forecast.last = std::min(forecast.last, std::max(kLeastLookAhead, length / 4) / pace);
      }
    }
  }
  if (forecast.last == kNever) return {};
  return forecast;
}

Signature Forecast::at(int64_t run) const {
  Signature signature;
  for (size_t i = 0; i < first.size(); ++i)
    signature.emplace_back(layout_in(*first[i], rises[i], run));
  return signature;
}

std::optional<int64_t> Forecast::find(const Signature& signature) const {
  std::optional<int64_t> run;
  for (size_t i = 0; i < first.size(); ++i) {
    const Shape& shape = first[i]->info.shape;
    if (!signature[i] || signature[i]->info.shape.rank() != shape.rank()) return {};
    for (int axis = 0; axis < shape.rank() && !run; ++axis) {
      if (rises[i][axis] > 0) run = (signature[i]->info.shape[axis] - shape[axis]) / rises[i][axis];
    }
    if (run && (*run < 0 || *run > last)) return {};
    if (*signature[i] != layout_in(*first[i], rises[i], run.value_or(0))) return {};
  }
  return run;
}

Slope Slope::of_layout(const Samples& samples, int64_t last) {
  Slope slope;
  slope.shape = rise_of(samples, last, [](const Tensor& x) { return x.shape(); });
  slope.strides = rise_of(samples, last, [](const Tensor& x) { return x.strides(); });
  slope.bytes =
      rise_of(samples, last, [&](const Tensor& x) { return Dims{byte_offset(*samples[0], x)}; })[0];
  if (is_flat(slope.shape) && is_flat(slope.strides) && slope.bytes == 0) return slope;
  // Binders treat what is empty in their own ways, and the last run must be the largest.
  if (samples[1]->elements() == 0 ||
      std::ranges::any_of(slope.shape, [](int64_t n) { return n < 0; })) {
    throw CannotGrow();
  }
  slope.variation = Variation::kLayout;
  return slope;
}

Slope Slope::of_elements(const Samples& samples, int64_t last) {
  const TensorInfo& info = samples[0]->info();
  if (!is_small(info) || samples[1]->info() != info || samples[2]->info() != info) {
    throw CannotGrow();
  }
  Slope slope;
  const std::string bytes = small_tensor_key(*samples[0]);
  if (small_tensor_key(*samples[1]) == bytes && small_tensor_key(*samples[2]) == bytes)
    return slope;
  if (!is_length_type(info.dtype)) throw CannotGrow();
  slope.elements =
      rise_of(samples, last, [](const Tensor& x) { return Dims(elements_as<int64_t>(x)); });
  slope.variation = Variation::kElements;
  return slope;
}

void Slope::rewind(const Tensor& last, int64_t runs, void* base, Tensor& tensor) const {
  if (variation == Variation::kLayout) {
    const TensorInfo info{last.dtype(), moved_along(last.shape(), shape, -runs)};
    tensor = {MutableView(static_cast<std::byte*>(base) + offset - bytes * runs, info,
                          moved_along(last.strides(), strides, -runs)),
              nullptr};
    return;
  }
  for (int i = 0; i < elements.rank(); ++i) {
    if (last.dtype() == DType::kInt64) {
      tensor.data<int64_t>()[i] = last.data<int64_t>()[i] - elements[i] * runs;
    } else {
      tensor.data<int32_t>()[i] =
          static_cast<int32_t>(last.data<int32_t>()[i] - elements[i] * runs);
    }
  }
}

// Each of these is linear, monotonic or convex, or else a product, which three runs give away.
bool folds_on_a_line(const Step& step, std::span<const Variation> variations, DType result,
                     FunctionRef<Samples(int)> inputs) {
  const std::string& op = step.operation->op;
  if (is_among(op, {"Less", "LessOrEqual", "Greater", "GreaterOrEqual"})) return true;
  if (op == "Equal") return !may_cross(inputs(0), inputs(1));
  if (op == "Gather") return variations[1] == Variation::kNone;
  return is_length_type(result) && is_among(op, {"Abs", "Add", "Cast", "Concat", "Div", "Max",
                                                 "Min", "Mul", "Neg", "Reshape", "Sub", "Where"});
}

bool takes_any_lengths(const BoundStep& bound, std::span<const Variation> variations) {
  if (!is_any_of<Closure, ReduceWork>(bound.work)) {
    return is_any_of<UnaryWork, BinaryWork, WhereWork, RangeWork, ActivationWork, SoftmaxWork,
                     MatMulWork, AttentionWork, CopyWork, GatherWork, ConcatWork>(bound.work);
  }
  // These keep nothing that they learn from their inputs, or else from the first.
  const std::string& op = bound.step.operation->op;
  if (is_among(op, {"Attention", "Gather", "ScatterND", "RotaryEmbedding",
                    "com.microsoft.GroupQueryAttention", "com.microsoft.MultiHeadAttention",
                    "com.microsoft.RotaryEmbedding"})) {
    return true;
  }
  return is_among(op, {"CumSum", "ReduceMax", "ReduceMin", "ReduceSum", "Tile", "Trilu"}) &&
         std::ranges::count(variations.subspan(1), Variation::kNone) == std::ssize(variations) - 1;
}

std::optional<int64_t> growing_axis(const Graph& graph, const std::string& input) {
  for (const Node& node : graph.nodes) {
    const auto has_past_at = [&](std::string_view op, int first) {
      return node.op == op && (node.input(first) == input || node.input(first + 1) == input);
    };
    if (has_past_at("Attention", 4) || has_past_at("com.microsoft.GroupQueryAttention", 3) ||
        has_past_at("com.microsoft.MultiHeadAttention", 6)) {
      return -2;
    }
    for (const auto& [name, value] : node.attributes) {
      const auto* axis = std::get_if<int64_t>(&value);
      if (axis != nullptr && node.op == "Concat" && node.input(0) == input) return *axis;
      const Graph* subgraph = as_subgraph(value);
      if (const auto inner = subgraph ? growing_axis(*subgraph, input) : std::nullopt) return inner;
    }
  }
  return {};
}

}  // namespace swath::graph
