// Everything about a run that depends only on the shapes of its inputs. stages.h says how it is
// made.
#pragma once

#include <map>
#include <set>

#include "base/shape_cache.h"
#include "graph/device/backend.h"
#include "graph/plan/growth.h"
#include "graph/steps/on_cpu.h"

namespace swath::graph {

// A graph with its names turned into indices. The inputs are the first values.
struct Code {
  std::vector<Step> steps;
  // The constants that steps read, and empty places for the rest.
  std::vector<Value> values;
  std::vector<bool> is_constant;
  int inputs = 0;
  std::vector<int> outputs;
  // How many plans run before this code's, each leaving a `Plan::Rest`.
  int plans_before = 0;
};

// What a plan needs of a device other than the CPU. Nested in `Plan`, it would not count as
// default-constructible for Clang 19's `std::optional`.
struct DevicePlan {
  // The arena there starts as the host's does, and goes on with the inputs and working space.
  int64_t tensor_bytes = 0, scratch_bytes = 0;
  // The host has no arena of its own, and maps the device's.
  bool is_mapped = false;
  // For each input that the device reads, where its first element goes.
  std::map<int, int64_t> input_offsets;
  // Those that the CPU reads.
  std::set<int> inputs_on_host;
  // If the outputs all end on the device, what makes a dense copy of each.
  std::vector<std::shared_ptr<DeviceStep>> output_copies;
};

struct Plan {
  struct Action : BoundStep {
    bool is_on_device() const { return on_device != nullptr; }

    Lowered lowered;
    // Outputs of unplanned steps that nothing reads after this one.
    std::vector<int> finished;
    // In a model with another device, one of these says how it runs there, or why it does not.
    std::shared_ptr<DeviceStep> on_device{};
    std::string why_on_cpu{};
  };
  // A value that is a view of the arena or of an input.
  struct Home {
    int value;
    int input;  // -1 for the arena
    int64_t offset;
  };
  // The steps that follow a shape that depends on data. They are planned once that shape is known.
  struct Rest {
    Code code;
    // Every plan with a rest has such a cache, so each is kept small.
    ShapeCache<Signature, Plan, 4> plans;
  };

  std::vector<Action> actions;
  // Known values, and placeholders with the type, shape and strides of those that have a home. The
  // values of the branches that were chosen follow those of the code.
  std::vector<Value> values;
  std::vector<Home> in_arena, in_inputs;
  // Large outputs in the arena that no other value shares, so that a run may put them elsewhere.
  std::vector<Home> movable;
  // The outputs of unplanned steps, which own their memory.
  std::vector<int> unplanned_values;
  int64_t arena_bytes = 0;
  // The code's outputs or, if there is a rest, its inputs.
  std::vector<int> outputs;
  std::unique_ptr<Rest> rest;
  // For a plan that serves a decoder's next runs too.
  std::optional<Growth> growth;
  std::optional<DevicePlan> device;
};

Plan make_plan(const Environment& environment, const Run& run, const Code& code,
               const Signature& signature);

// Where each step of that plan would run, in a model with another device. Nothing is compiled.
std::vector<StepPlace> place_steps(const Environment& environment, const Code& code,
                                   const Signature& signature);

// A plan for as many of the forecast's runs as one can serve, if that is more than two.
std::optional<Plan> make_growing_plan(const Environment& environment, const Run& run,
                                      const Code& code, Forecast forecast);

}  // namespace swath::graph
