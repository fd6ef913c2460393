// The executor: runs a finished graph, planning once for each set of input shapes.
#pragma once

#include <mutex>

#include "base/memory.h"
#include "graph/nodes/node.h"
#include "graph/plan/plan.h"

namespace swath::graph {

// Safe to run from many threads at once.
class Program {
 public:
  using Source = FunctionRef<Value(int input)>;
  // The outputs have any strides, and last only for the call.
  using Sink = FunctionRef<void(std::span<const Value* const> outputs)>;

  enum class Inputs : uint8_t {
    // Copies those that are not, so that the answer does not depend on a caller's strides.
    kMadeDense,
    kAsTheyAre,
  };

  Program(Environment environment, const Graph& graph);

  const Code& code() const { return code_; }

  void run(Source source, Inputs inputs, Sink sink, const Run& run) const;

 private:
  // What one run of a plan writes to. It is kept for the next, so that warm runs allocate nothing.
  struct Workspace {
    std::vector<Value> inputs;
    std::vector<GrowingBuffer> dense_inputs;
    Signature signature;
    std::shared_ptr<const Plan> plan;
    GrowingBuffer arena;
    std::vector<Value> values;
    std::vector<const Value*> outputs;
    // For the plan's rest.
    std::unique_ptr<Workspace> next;
  };

  std::unique_ptr<Workspace> take_workspace() const;
  template <class Plans>
  void run_code(const Code& code, const Plans& plans, Workspace& workspace, Sink sink,
                const Run& run) const;
  static void set_up(const std::shared_ptr<const Plan>& plan, Workspace& workspace);
  void execute(const Plan::Action& action, std::span<Value> values, const Run& run) const;

  Environment environment_;
  Code code_;
  ShapeCache<Signature, Plan> plans_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace swath::graph
