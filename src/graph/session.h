// A session: a model's program, and the tensors that it carries from run to run.
//
// A cache lies at the start of memory with room for more positions. The planner lets the step that
// appends to it write there (see `Origin::kExtension`), so a run changes nothing that the session
// holds until it has succeeded, and then only a length. Any other result is copied.
#pragma once

#include "graph/program.h"

namespace swath {

class [[gnu::visibility("hidden")]] Session::State {
 public:
  using Deliver = FunctionRef<void(const std::string& name, const TensorView&)>;

  // The inputs and outputs are those of the program, which was made from `graph`.
  State(graph::Environment environment, const graph::Graph& graph,
        std::shared_ptr<const graph::Program> program, const std::vector<ValueInfo>& inputs,
        const std::vector<ValueInfo>& outputs, const SessionOptions& options);

  const Device& device() const { return environment_.options.device; }
  const Context& context() const { return environment_.context; }
  // Without those that are carried.
  const std::vector<ValueInfo>& inputs() const { return inputs_; }
  const std::vector<ValueInfo>& outputs() const { return outputs_; }
  int64_t length() const;

  // Some outputs may be put straight into `kept`, and are then not delivered.
  void run(const Model::Inputs& inputs, Deliver deliver, const graph::Run& run,
           Model::Outputs* kept = nullptr);
  void reset();

 private:
  struct Carried {
    Tensor held() const { return reframed(memory, shape, memory.strides()); }
    // Whether a result starts where the held tensor does, and is laid out alike.
    bool is_in_place(const TensorView& result) const;

    ValueInfo declared;
    int input, output;
    // The one along which it grows, or -1.
    int axis = -1;
    bool is_appended_to = false;
    // The input whose last axis is declared as long as the result's `axis`, such as a mask, or -1.
    int companion = -1;
    // Of what is held, at the start of `memory`.
    Shape shape{};
    Tensor memory{};
    // A result that is not in place is copied here, and then the two are swapped.
    Tensor spare{};
  };
  using Results = std::span<const graph::Value* const>;

  void check_inputs(const Model::Inputs& inputs) const;
  void start(Carried & carried, const Model::Inputs& inputs) const;
  Tensor memory_for(const Carried& carried, TensorInfo info) const;
  void make_room(Carried & carried, int64_t positions) const;
  void check_results(Results results, const Model::Inputs& inputs) const;
  void keep(Results results);

  graph::Environment environment_;
  std::shared_ptr<const graph::Program> program_;
  std::optional<int64_t> max_context_;
  std::vector<ValueInfo> inputs_, outputs_;
  // For each of the program's inputs: `i` if it is `inputs_[i]`, or `-1 - i` if `carried_[i]`.
  std::vector<int> sources_;
  // For each of `outputs_`, its place among the program's outputs.
  std::vector<int> results_;
  std::vector<Carried> carried_;
  std::vector<Shape> rooms_;
  bool has_run_ = false;
  std::unique_ptr<graph::Program::Workspace> workspace_;
  std::atomic<bool> is_busy_ = false;
};

}  // namespace swath
