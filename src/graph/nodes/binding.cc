#include "base/dtypes.h"
#include "base/views.h"
#include "graph/nodes/node.h"
#include "graph/plan.h"
#include "graph/program.h"
#include "graph/step.h"
#include "ops/movement/copy.h"
#include "ops/window/bands.h"

namespace swath::graph {
namespace {

using OutputKind = Binding::Output::Kind;

template <class Number>
std::vector<Number> elements_as(const Context& context, const TensorView& tensor) {
  const ops::DenseInput dense(context, tensor);
  return visit_dtype(tensor.dtype(), [&]<class T>(T) {
    const T* first = dense.view().data<T>();
    std::vector<Number> numbers(tensor.elements());
    std::transform(first, first + numbers.size(), numbers.begin(),
                   [](T value) { return static_cast<Number>(value); });
    return numbers;
  });
}

void require_one_element(int i, const TensorInfo& info) {
  require(info.elements() == 1, "input ", i, " is ", info, "; it must have one element");
}

}  // namespace

Binding::Binding(const Environment& environment, const RunOptions& run_options, const Step& step,
                 std::span<const Value> values, const std::vector<bool>* known)
    : environment_(environment),
      run_options_(run_options),
      step_(step),
      values_(values),
      known_(known) {
  result_.outputs.resize(step.outputs.size());
}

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
  if (known_ != nullptr && !(*known_)[step_.inputs[index]]) throw ContentsUnknown();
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
  return elements_as<int64_t>(context(), tensor(i));
}

std::vector<double> Binding::reals(int i) const {
  return elements_as<double>(context(), tensor(i));
}

int64_t Binding::integer(int i) const {
  require_one_element(i, info(i));
  return integers(i).front();
}

double Binding::real(int i) const {
  require_one_element(i, info(i));
  return reals(i).front();
}

void Binding::declare(int i, Output output) {
  if (has_output(i)) result_.outputs[i] = std::move(output);
}

void Binding::require_within_limit(const TensorInfo& info) const {
  const int64_t limit = options().limits.tensor_bytes;
  require(info.bytes() <= limit, "a tensor of ", info, " is past the limit of ", limit, " bytes");
}

MutableView Binding::output(int i, const TensorInfo& info, const Dims& order) {
  require_within_limit(info);
  const Strides strides =
      order.rank() == 0 ? dense_strides(info.shape) : dense_strides(info.shape, order);
  const bool needs_memory = known_ == nullptr && has_output(i);
  const Tensor tensor =
      reframed(needs_memory ? Tensor(info) : placeholder(info), info.shape, strides);
  declare(i, {OutputKind::kNew, tensor});
  return tensor;
}

MutableView Binding::output_like_inputs(int i, const TensorInfo& info) {
  const TensorView* largest = nullptr;
  for (int index = 0; index < inputs(); ++index) {
    if (!has_input(index) || input(index).rank() != info.shape.rank()) continue;
    if (largest == nullptr || input(index).elements() > largest->elements()) {
      largest = &input(index);
    }
  }
  return output(i, info, largest != nullptr ? memory_order(*largest) : Dims());
}

void Binding::alias(int i, int source, const TensorView& view) {
  require_within_limit(view.info());
  const Tensor& whole = present(source).tensor;
  const int64_t offset = byte_offset(whole, view) / size_of(view.dtype());
  const Tensor shared = view.dtype() == whole.dtype()
                            ? reframed(whole, view.shape(), view.strides(), offset)
                            : Tensor(borrowed(view), std::make_shared<Tensor>(whole));
  const bool is_known = known_ == nullptr || (*known_)[step_.inputs[source]];
  declare(i, {is_known ? OutputKind::kKnown : OutputKind::kAlias, shared, source});
}

void Binding::set(int i, Value value) { declare(i, {OutputKind::kKnown, std::move(value)}); }

void Binding::replace_with(const Subgraph& subgraph) {
  if (known_ != nullptr) {
    result_.replacement = &subgraph;
    return;
  }
  std::vector<Value> results = subgraph.run(*this, {});
  for (int i = 0; i < std::ssize(results); ++i) set(i, std::move(results[i]));
}

void Binding::may_overwrite(int input) {
  if (has_input(input) && has_output(0) && result_.outputs[0].kind == OutputKind::kNew) {
    result_.outputs[0].input = input;
  }
}

void Binding::prefer_placed(int input, const MutableView& part) {
  if (known_ != nullptr && has_output(0)) result_.placements.push_back({input, part});
}

void Binding::allow_bands(FunctionRef<std::optional<ops::BandStage>()> make) {
  if (known_ == nullptr || input(0).rank() != 4 || input(0).elements() == 0) return;
  if (auto stage = make()) result_.band_stage = std::make_shared<ops::BandStage>(std::move(*stage));
}

void Binding::describe(FunctionRef<std::string()> explain, double flops) {
  result_.flops = flops;
  if (known_ == nullptr) return;  // not worth its time on every run
  const std::string lines = explain();
  result_.kernel = lines.substr(0, lines.find('\n'));
}

const TensorView& Operands::input(int i) const {
  require(has_input(i), "input ", i, " is missing");
  return values_[step_.inputs[i]].tensor;
}

const MutableView& Operands::output(int i) const {
  require(has_output(i), "output ", i, " has no name");
  return values_[step_.outputs[i]].tensor;
}

std::vector<Value> Subgraph::run(const Binding& binding, std::vector<Value> arguments) const {
  require(arguments.size() == inputs.size(), "the subgraph takes ", inputs.size(),
          " inputs, but gets ", arguments.size());
  for (const int index : captures) arguments.push_back(binding.captured(index));
  std::vector<Value> results;
  program->run([&](int i) { return arguments[i]; },
               [&](std::span<const Value* const> values) {
                 for (const Value* value : values) {
                   results.push_back(
                       value->sequence ? *value : owned_copy(binding.context(), value->tensor));
                 }
               },
               binding.run_options());
  return results;
}

}  // namespace swath::graph
