#include "base/dtypes.h"
#include "base/views.h"
#include "graph/nodes/node.h"
#include "graph/program.h"
#include "os/stack.h"

namespace swath::graph {
namespace {

using OutputKind = DeclaredOutput::Kind;

void require_one_element(int i, const TensorInfo& info) {
  require(info.elements() == 1, "input ", i, " is ", info, "; it must have one element");
}

}  // namespace

Binding::Binding(const Environment& environment, const Run& run, const Step& step,
                 std::span<const Value> values, const std::vector<bool>* known)
    : environment_(environment),
      run_(run),
      step_(step),
      values_(values),
      known_(known),
      declared_(step.outputs.size()) {}

const Value& Binding::present(int i) const {
  require(has_input(i), "input ", i, " is missing");
  return values_[step_.inputs[i]];
}

const TensorView& Binding::input(int i) const {
  const Value& value = present(i);
  require(!value.sequence, "input ", i, " is a sequence; it must be a tensor");
  return value.tensor;
}

const Value& Binding::captured(int index) const {
  // A loop runs as it is bound, so one that draws random numbers must wait for the run.
  if (known_ != nullptr && (!(*known_)[step_.inputs[index]] || step_.operation->is_random)) {
    throw ContentsUnknown();
  }
  return values_[step_.inputs[index]];
}

const Value& Binding::value(int i) const {
  present(i);
  return captured(i);
}

const Tensor& Binding::tensor(int i) const {
  input(i);
  return value(i).tensor;
}

const Sequence& Binding::sequence(int i) const {
  require(present(i).sequence != nullptr, "input ", i, " is a tensor; it must be a sequence");
  return *value(i).sequence;
}

std::vector<int64_t> Binding::integers(int i) const {
  require(!is_float(info(i).dtype), "input ", i, " is ", info(i), "; it must hold integers");
  return elements_as<int64_t>(tensor(i));
}

std::vector<double> Binding::reals(int i) const { return elements_as<double>(tensor(i)); }

int64_t Binding::integer(int i) const {
  require_one_element(i, info(i));
  return integers(i).front();
}

double Binding::real(int i) const {
  require_one_element(i, info(i));
  return reals(i).front();
}

void Binding::declare(int i, DeclaredOutput output) {
  if (has_output(i)) declared_[i] = std::move(output);
}

void Binding::require_within_limit(const TensorInfo& info) const {
  const int64_t limit = options().limits.tensor_bytes;
  require(info.bytes() <= limit, "a tensor of ", info, " is past the limit of ", limit, " bytes");
}

void Binding::output(int i, const TensorInfo& info, const Dims& order) {
  require_within_limit(info);
  const Strides strides =
      order.rank() == 0 ? dense_strides(info.shape) : dense_strides(info.shape, order);
  declare(i, {OutputKind::kNew, placeholder(info, strides)});
}

void Binding::output_like_inputs(int i, const TensorInfo& info) {
  const TensorView* largest = nullptr;
  for (int index = 0; index < inputs(); ++index) {
    if (!has_input(index) || input(index).rank() != info.shape.rank()) continue;
    if (largest == nullptr || input(index).elements() > largest->elements()) {
      largest = &input(index);
    }
  }
  output(i, info, largest != nullptr ? memory_order(*largest) : Dims());
}

void Binding::extends(int i, int source) {
  if (has_output(i) && has_input(source)) declared_[i].source = source;
}

void Binding::alias(int i, int source, const TensorView& view) {
  require_within_limit(view.info());
  const Tensor& whole = present(source).tensor;
  const int64_t offset = byte_offset(whole, view) / size_of(view.dtype());
  declare(i, {OutputKind::kView, reframed(whole, view.shape(), view.strides(), offset), source});
}

void Binding::set(int i, Value value) { declare(i, {OutputKind::kKnown, std::move(value)}); }

std::vector<Value> Subgraph::run(const Binding& binding, std::vector<Value> arguments) const {
  constexpr int64_t kStackForABody = 32 << 10;
  require(os::has_stack_for(kStackForABody), "the subgraphs nest too deep for this thread's stack");
  require(arguments.size() == inputs.size(), "the subgraph takes ", inputs.size(),
          " inputs, but gets ", arguments.size());
  for (const int index : captures) arguments.push_back(binding.captured(index));
  std::vector<Value> results;
  program->run_subgraph([&](int i) { return arguments[i]; },
                        [&](std::span<const Value* const> values) {
                          for (const Value* value : values) {
                            results.push_back(value->sequence
                                                  ? *value
                                                  : owned_copy(binding.context(), value->tensor));
                          }
                        },
                        binding.run());
  return results;
}

}  // namespace swath::graph
