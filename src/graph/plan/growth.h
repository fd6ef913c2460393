// A decoder's cache is longer with each token, so no two runs have the same shapes. One plan serves
// them all the same, if all that changes does so by a fixed amount from one run to the next.
//
// Such a plan is bound for three runs at once: the present one, the next, and the last that it is
// to serve. What differs between them must lie on a line, and only steps that take any lengths may
// touch it. The plan holds the values of the last run, which need the most room, and each run first
// winds them back to its own.
#pragma once

#include "graph/steps/step.h"

namespace swath::graph {

struct InputLayout {
  bool operator==(const InputLayout&) const = default;

  TensorInfo info;
  Strides strides;
  // For a session's cache, the shape that its memory could hold. A step may append to it there.
  Shape room{};
  // For a bool that chooses between a decoder's branches.
  std::optional<bool> truth{};
};
// Nothing stands for a sequence.
using Signature = std::vector<std::optional<InputLayout>>;

// Thrown while binding for several runs. It is no `Error`, so binders let it through.
struct CannotGrow {};

// How a value differs from run to run. That of a small integer, such as a length, is in its
// elements.
enum class Variation : uint8_t { kNone, kLayout, kElements };

// The inputs of runs 0 to `last`.
struct Forecast {
  // Expects the axes that have lengthened since `before` to go on doing so, if one is of the input
  // `cache`.
  static std::optional<Forecast> after(const Signature& before, const Signature& now, int cache);

  Signature at(int64_t run) const;
  // Which run has these inputs, if any. Allocates nothing.
  std::optional<int64_t> find(const Signature& signature) const;

  Signature first;
  // For each input, what each run adds to its shape.
  std::vector<Dims> rises;
  int64_t last = 0;
};

// A value in the runs that are bound: the last, the first and the second.
inline constexpr int kBoundRuns = 3;
using Samples = std::array<const Tensor*, kBoundRuns>;

// What each run adds to one value.
struct Slope {
  static constexpr int kArena = -1, kPlan = -2;

  // Both throw `CannotGrow` unless the samples lie on a line.
  static Slope of_layout(const Samples& samples, int64_t last);
  static Slope of_elements(const Samples& samples, int64_t last);

  // Makes `tensor` what it is so many runs before the one in which it is `last`. It lies at `base`
  // and `offset`, or else owns its elements.
  void rewind(const Tensor& last, int64_t runs, void* base, Tensor& tensor) const;

  Variation variation = Variation::kNone;
  Dims shape, strides, elements;
  int64_t bytes = 0;
  // Where the value is in the last run: so many bytes into the arena, or into value `base`.
  int value = -1, base = kPlan;
  int64_t offset = 0;
};

struct Growth {
  Forecast forecast;
  // A view comes after its base.
  std::vector<Slope> slopes;
};

// Whether this step may be folded although its inputs have these variations. Its results are then
// on a line in all runs if they are in three. `inputs(i)` gives the samples of input `i`.
bool folds_on_a_line(const Step& step, std::span<const Variation> variations, DType result,
                     FunctionRef<Samples(int)> inputs);

// Whether the work that was bound for one run also does for the others.
bool takes_any_lengths(const BoundStep& bound, std::span<const Variation> variations);

// The axis along which a node of the graph appends to this input, which may count from the end.
std::optional<int64_t> growing_axis(const Graph& graph, const std::string& input);

}  // namespace swath::graph
