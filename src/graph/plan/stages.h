// The stages that make a plan, in their order. Each has a file of its own.
#pragma once

#include "graph/plan/plan.h"

namespace swath::graph {

// Where a value comes from.
struct Origin {
  enum Kind : uint8_t {
    kNowhere,
    // Its contents are in the plan.
    kKnown,
    kInput,
    // A step writes it.
    kWritten,
    // A step writes it where input `source` is, which has room for it and is its start.
    kExtension,
    // A view of `source`, which is an input, or is written, or is an extension.
    kView,
    // An unplanned step makes it.
    kUnplanned,
  };

  Kind kind = kNowhere;
  int source = -1;
  // From run to run of a growing plan.
  Variation variation = Variation::kNone;
};

// A plan in the making. Its actions have no runners yet, and its values no homes.
struct Draft {
  // The value that owns the memory.
  int root(int value) const {
    return origins[value].kind == Origin::kView ? origins[value].source : value;
  }
  Variation variation_of(int value) const {
    return value < 0 ? Variation::kNone : origins[value].variation;
  }
  std::vector<Variation> variations_of(const std::vector<int>& values) const {
    std::vector<Variation> found;
    for (const int value : values) found.push_back(variation_of(value));
    return found;
  }
  bool any_varies(const std::vector<int>& values) const {
    return std::ranges::any_of(values, [&](int i) { return variation_of(i) != Variation::kNone; });
  }

  Plan plan;
  std::vector<Origin> origins;
};

// Works out every shape, folds what follows from shapes, and puts the chosen branches in line.
//
// With a forecast, the signature is that of its last run. This may then throw `CannotGrow`. If what
// is in the way is a step that needs fixed lengths, it gives a plan without growth, of no use.
Draft bind_steps(const Environment& environment, const Run& run, const Code& code,
                 const Signature& signature, const Forecast* forecast = nullptr);

// The last part of `bind_steps`. It drops such things as a tensor of which only the shape was
// wanted, or one that only served to fold another.
void drop_what_nothing_reads(Draft& draft, int inputs);

// Joins layers that are faster band by band into one action.
void fuse_bands(const Context& context, Draft& draft);

// Moves a batch norm, or a factor for each channel, into the pointwise convolution after it.
void fuse_prologues(const Context& context, Draft& draft);

// How often each value is read. Branches are in line by now, so this sees every reader. Reading a
// view reads its source.
std::vector<int> count_reads(const Draft& draft);

// Gives every value its home, and fixes its strides.
void place_values(Draft& draft);

// Throws if an action writes memory that a later one reads as another value, or reads a value that
// has no home. It runs on every plan if SWATH_CHECK_PLANS is set, as it is in the tests.
void check_plan(const Draft& draft);

// For a model with another device: says where each action runs, and adds the crossings between.
void assign_devices(const Environment& environment, Draft& draft);

// Packs weights, and gives every action its runner.
void lower_steps(const Context& context, Plan& plan);

}  // namespace swath::graph
