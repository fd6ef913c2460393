// What a step does once its shapes are known. Heavy steps are plain descriptions, which the
// planner, the profiler and a device can read. Rare ones are closures, which can only be run.
//
// Operands are named by their position among the step's inputs. Unless a description says
// otherwise, they come in the order of the ONNX operator, and the result is output 0.
#pragma once

#include <functional>
#include <variant>

#include "base/views.h"
#include "graph/steps/products.h"
#include "ops/gemm/attention.h"
#include "ops/pooling/pooling.h"
#include "swath/elementwise.h"
#include "swath/indexing.h"
#include "swath/interpolate.h"
#include "swath/normalization.h"
#include "swath/quantized.h"
#include "swath/range.h"
#include "swath/reduction.h"

namespace swath::graph {

class Operands;
struct BandedSteps;
struct Subgraph;

// Does a step's work in each run. It allocates nothing, and takes any strides.
using Runner = std::function<void(const Operands&)>;

// The outputs are views, or are known already.
struct NoWork {};

// The outputs are those of a subgraph without inputs, whose steps take this one's place.
struct BranchWork {
  const Subgraph* graph;
};

// Its shapes depend on data, so it is bound again in each run.
struct UnplannedWork {};

struct Closure {
  Runner run;
  // The inputs whose very memory output 0 may have.
  std::array<int, 2> overwrites{-1, -1};
  // For profiles: an explanation that starts with the kernel, and the arithmetic.
  std::string kernel{};
  double flops = 0;
};

// Where a run passes between the CPU and another device. The planner adds it.
struct CrossingWork {
  bool to_device;
  // The bytes of the arena that are used until the next crossing, and those of them that the other
  // side has newer. A mapped arena needs no copies.
  Interval used{};
  std::vector<Interval> copies{};
};

// ---- Element by element ----

struct UnaryWork {
  UnaryKind kind;
};
struct BinaryWork {
  BinaryKind kind;
};
struct WhereWork {};
struct RangeWork {
  Arange range;
};
struct ActivationWork {
  Activation activation;
};
struct QuantizedActivationWork {
  Activation activation;
  Requantization requantization;
};
// On the operands of `QuantizedBinaryInput`.
struct QuantizedBinaryWork {
  BinaryKind kind;
  QuantizedBinaryOptions options;
};
// The result for each byte.
struct TableWork {
  std::shared_ptr<const std::array<uint8_t, 256>> table;
};

// ---- Reductions and norms ----

struct ReduceWork {
  ReduceKind kind;
  ReduceOptions options;
};
struct SoftmaxWork {
  SoftmaxOptions options;
};
struct LayerNormWork {
  LayerNormOptions options;
};
// (x - mean) * factor + bias for each channel: see `ops::Rescaling`.
struct BatchNormWork {
  Tensor numbers;
  Shape shape;
};
// Without groups, each channel is one.
struct GroupNormWork {
  std::optional<int64_t> groups;
  ChannelNormOptions options;
};

// ---- Windows, and products of two activations ----

struct PoolWork {
  ops::Pooling pooling;
};
struct UnpoolWork {
  UnpoolOptions options;
};
struct ResizeWork {
  InterpolateOptions options;
  std::shared_ptr<const InterpolateTarget> target;
};
struct MatMulWork {};
// On the operands of `AttentionInput`, whose last two axes are positions and depth.
struct AttentionWork {
  TensorView by_key(const TensorView& keys) const;

  ops::AttentionSpec spec;
  // The keys have those two the other way round.
  bool keys_are_transposed;
};

// ---- Copies ----

// The elements in row-major order, into an output of another shape or type.
struct CopyWork {};

struct GatherWork {
  GatherOptions options;
};

struct ConcatWork {
  struct Part {
    int input;
    // Its stretch of the axis.
    Interval span;
    // For quantized levels that change on the way.
    std::optional<Requantization> conversion{};
    // The planner has had it written there.
    bool is_in_place = false;
  };

  MutableView place_of(const Part& part, const MutableView& output) const {
    return sliced(output, axis, part.span.begin, part.span.size());
  }

  int axis;
  std::vector<Part> parts;
};

// Layers that run a few rows at a time. See ops/window/bands.h.
struct BandsWork {
  enum Input : uint8_t { kX, kResidual, kCount };

  std::shared_ptr<const BandedSteps> steps;
};

using AnyWork =
    std::variant<NoWork, BranchWork, UnplannedWork, Closure, CrossingWork, UnaryWork, BinaryWork,
                 WhereWork, RangeWork, ActivationWork, QuantizedActivationWork, QuantizedBinaryWork,
                 TableWork, ReduceWork, SoftmaxWork, LayerNormWork, BatchNormWork, GroupNormWork,
                 PoolWork, UnpoolWork, ResizeWork, MatMulWork, AttentionWork, CopyWork, GatherWork,
                 ConcatWork, ProductWork, QuantizedProductWork, BandsWork>;

struct Work : AnyWork {
  using AnyWork::AnyWork;
  // An empty runner is no work.
  Work(Runner run) : AnyWork(run ? AnyWork(Closure{std::move(run)}) : AnyWork()) {}
};

template <class... Kinds>
bool is_any_of(const Work& work) {
  return (std::holds_alternative<Kinds>(work) || ...);
}

// For a closure that still works if output 0 is exactly the memory of input 0.
inline Closure in_place(Closure closure) {
  closure.overwrites = {0, -1};
  return closure;
}

// As `Closure::overwrites`.
std::array<int, 2> overwritable_inputs(const Work& work);

// Arithmetic as the operator is defined, or 0 for a step that mostly moves data.
double flops_of(const Work& work, const Operands& operands);
// The sizes of all that it reads and writes.
double bytes_of(const Work& work, const Operands& operands);

}  // namespace swath::graph
