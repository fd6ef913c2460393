// What flows along a graph's edges, and what a graph is compiled and run under.
#pragma once

#include <memory>
#include <vector>

#include "base/views.h"
#include "graph/weight_store.h"
#include "swath/model.h"

namespace swath::graph {

// The elements own their memory and are never written to, so sequences can share them.
using Sequence = std::vector<Tensor>;

// A tensor, unless `sequence` is set. The tensor need not own its memory.
struct Value {
  Value() = default;
  Value(Tensor tensor) : tensor(std::move(tensor)) {}
  Value(Sequence elements) : sequence(std::make_shared<const Sequence>(std::move(elements))) {}

  Tensor tensor;
  std::shared_ptr<const Sequence> sequence;
};

// An empty optional. It is a sequence without tensors, which only its address tells from others.
const Value& nothing();
inline bool is_nothing(const Value& value) { return value.sequence == nothing().sequence; }

// For memory that outlives the value. Inputs are never written to.
inline Tensor borrowed(const TensorView& view) {
  return {MutableView(const_cast<void*>(view.data()), view.info(), view.strides()), nullptr};
}

// A tensor without memory, from which views can be made and measured with `offset_of`.
Tensor placeholder(const TensorInfo& info, const Strides& strides);
inline Tensor placeholder(const TensorInfo& info) {
  return placeholder(info, dense_strides(info.shape));
}

inline int64_t byte_offset(const TensorView& from, const TensorView& to) {
  return static_cast<const std::byte*>(to.data()) - static_cast<const std::byte*>(from.data());
}

// How far into its placeholder a view starts, in bytes.
int64_t offset_of(const TensorView& view);

// The elements in row-major order, converted. `Number` is int64_t or double.
template <class Number>
std::vector<Number> elements_as(const TensorView& tensor);

class Backend;

// What all the graphs of one model share.
struct Environment {
  Context context;
  ModelOptions options;
  std::shared_ptr<WeightStore> store = std::make_shared<WeightStore>();
  // That of `options.device`, in a model that plans for it.
  std::shared_ptr<const Backend> backend{};
};

class Profiler;

// One call of a model.
struct Run {
  const RunOptions& options;
  Profiler* profiler = nullptr;
};

}  // namespace swath::graph
