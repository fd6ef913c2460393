// The executor: runs a finished graph, planning once for each set of input shapes.
#pragma once

#include <atomic>
#include <mutex>

#include "base/memory.h"
#include "graph/device/device_run.h"
#include "graph/nodes/node.h"
#include "graph/plan/plan.h"

namespace swath::graph {

// Safe to run from many threads at once.
class Program {
 public:
  using Source = FunctionRef<Value(int input)>;
  // The outputs have any strides, and last only for the call.
  using Sink = FunctionRef<void(std::span<const Value* const> outputs)>;

  // What one run of a plan writes to. It is kept for the next, so that warm runs allocate nothing.
  struct Workspace {
    std::vector<Value> inputs;
    std::vector<GrowingBuffer> dense_inputs;
    // This run's, and that of the one before.
    Signature signature, previous;
    std::shared_ptr<const Plan> plan;
    GrowingBuffer arena;
    std::vector<Value> values;
    std::vector<const Value*> outputs;
    // For the plan's rest.
    std::unique_ptr<Workspace> next;
    // Last, so that it is destroyed first: it waits for the device to finish with the memory above.
    std::optional<DeviceRun> device;
  };

  // What a caller may add to a run.
  struct Extras {
    // One that the caller keeps from run to run, and that is null at first.
    std::unique_ptr<Workspace>* workspace = nullptr;
    // Empty, or for each input its `InputLayout::room`. One that has room keeps its strides.
    std::span<const Shape> rooms{};
    // Sees the types and shapes of the outputs before any step runs, if they are known by then.
    const Sink* preview = nullptr;
    // May give dense memory for a large or a growing output, which is then written there and not in
    // the arena.
    const FunctionRef<void*(int output, const TensorInfo&)>* allocate = nullptr;
    // The inputs are then placeholders, and the sink sees only outputs that end on the CPU.
    const DeviceCall* on_device = nullptr;
  };

  Program(Environment environment, const Graph& graph);

  const Code& code() const { return code_; }

  // One call of a model, under the model's limits. Inputs that are not dense are copied, so that
  // the answer does not depend on a caller's strides.
  void run_model(Source source, Sink sink, const Run& run, const Extras& extras) const;
  // A part of such a call. It takes its inputs as they are.
  void run_subgraph(Source source, Sink sink, const Run& run) const;

 private:
  void run_once(Source source, bool is_model, Sink sink, const Run& run,
                const Extras& extras) const;
  std::unique_ptr<Workspace> take_workspace(const Extras& extras) const;
  void describe_inputs(Workspace& workspace, std::span<const Shape> rooms, bool is_model) const;
  std::shared_ptr<const Plan> plan_for(const Workspace& workspace, bool may_grow,
                                       const Run& run) const;
  void run_plan(const Code& code, const std::shared_ptr<const Plan>& plan, Workspace& workspace,
                Sink sink, const Run& run, const Extras& extras) const;
  void set_up(const std::shared_ptr<const Plan>& plan, Workspace& workspace,
              const Extras& extras) const;
  static void rewind(const Plan& plan, Workspace& workspace, const Extras& extras);
  void execute(const Plan::Action& action, Workspace& workspace, const Run& run) const;

  Environment environment_;
  Code code_;
  // In a decoder: the first input that a node appends to, and those that are conditions of an If.
  int cache_ = -1;
  std::vector<int> switches_;
  // How often in a row no growing plan could be made.
  mutable std::atomic<unsigned> failures_to_grow_ = 0;
  ShapeCache<Signature, Plan> plans_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace swath::graph
