// The executor: runs a finished graph, planning once for each set of input shapes.
#pragma once

#include <mutex>

#include "base/memory.h"
#include "base/shape_cache.h"
#include "graph/plan.h"

namespace swath::graph {

// Safe to run from many threads at once.
class Program {
 public:
  using Source = FunctionRef<Value(int input)>;
  // The outputs have any strides, and last only for the call.
  using Sink = FunctionRef<void(std::span<const Value* const> outputs)>;

  Program(Environment environment, const Graph& graph);

  const Code& code() const { return code_; }

  void run(Source source, Sink sink, const RunOptions& options,
           std::vector<LayerProfile>* profile = nullptr) const;

 private:
  // What one run writes to. It is kept for the next, so that warm runs allocate nothing.
  struct Workspace {
    std::vector<Value> inputs;
    std::vector<GrowingBuffer> dense_inputs;
    Signature signature;
    std::shared_ptr<const Plan> plan;
    GrowingBuffer arena;
    std::vector<Value> values;
    std::vector<const Value*> outputs;
  };

  std::unique_ptr<Workspace> take_workspace() const;
  void read_inputs(Source source, Workspace& workspace) const;
  void set_up(const RunOptions& options, Workspace& workspace) const;
  void execute(const RunOptions& options, Workspace& workspace,
               std::vector<LayerProfile>* profile) const;

  Environment environment_;
  Code code_;
  ShapeCache<Signature, Plan> plans_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace swath::graph
