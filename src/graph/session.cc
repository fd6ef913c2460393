#include "graph/session.h"

#include <new>

#include "base/run_budget.h"
#include "graph/declared.h"
#include "graph/profiler.h"
#include "ops/movement/copy.h"
#include "swath/movement.h"

namespace swath {
namespace {

using graph::find_named;
using graph::has_named;
using graph::listed;

// Memory that is never touched costs nothing, and each move to more of it costs a copy and a plan.
constexpr int64_t kLeastCacheRoom = 512;

std::map<std::string, std::string> usual_pairs(const std::vector<ValueInfo>& inputs,
                                               const std::vector<ValueInfo>& outputs) {
  constexpr std::string_view kPresent = "present.";
  std::map<std::string, std::string> pairs;
  for (const ValueInfo& output : outputs) {
    if (!output.name.starts_with(kPresent)) continue;
    const std::string input = "past_key_values." + output.name.substr(kPresent.size());
    if (has_named(inputs, input)) pairs[output.name] = input;
  }
  require(!pairs.empty(), "session: no output present.X has an input past_key_values.X, so carry ",
          "must say what is fed back. The inputs are ", listed(inputs), ". The outputs are ",
          listed(outputs));
  return pairs;
}

// A free axis that a node appends to, or else one that the output calls by another name.
int cache_axis(const graph::Graph& graph, const ValueInfo& input, const ValueInfo& output) {
  const std::vector<ValueInfo::Dimension>& shape = *input.shape;
  const auto rank = static_cast<int>(shape.size());
  if (const auto axis = graph::growing_axis(graph, input.name);
      axis && *axis >= -rank && *axis < rank) {
    const auto found = static_cast<int>(floor_mod(*axis, rank));
    return shape[found].size < 0 ? found : -1;
  }
  if (!output.shape || std::ssize(*output.shape) != rank) return -1;
  for (int axis = 1; axis < rank; ++axis) {
    const std::string &name = shape[axis].name, &later = (*output.shape)[axis].name;
    const bool is_fed = std::ranges::any_of(graph.inputs, [&](const ValueInfo& other) {
      return other.shape && !other.shape->empty() && other.shape->front().name == name;
    });
    if (!name.empty() && !later.empty() && name != later && !is_fed) return axis;
  }
  return -1;
}

// Refuses a second thread, and a call from within a run.
class Occupation {
 public:
  explicit Occupation(std::atomic<bool>& flag) : flag_(flag) {
    require(!flag.exchange(true), "the session is already running; each thread needs its own");
  }
  ~Occupation() { flag_ = false; }
  Occupation(const Occupation&) = delete;
  Occupation& operator=(const Occupation&) = delete;

 private:
  std::atomic<bool>& flag_;
};

bool fits_in(const TensorInfo& info, const TensorView& memory) {
  return info.dtype == memory.dtype() &&
         std::ranges::equal(info.shape, memory.shape(), std::less_equal());
}

}  // namespace

bool Session::State::Carried::is_in_place(const TensorView& result) const {
  return fits_in(result.info(), memory) &&
         same_elements(result, reframed(TensorView(memory), result.shape(), memory.strides()));
}

Session::State::State(graph::Environment environment, const graph::Graph& graph,
                      std::shared_ptr<const graph::Program> program,
                      const std::vector<ValueInfo>& inputs, const std::vector<ValueInfo>& outputs,
                      const SessionOptions& options)
    : environment_(std::move(environment)),
      program_(std::move(program)),
      max_context_(options.max_context),
      sources_(inputs.size()),
      rooms_(inputs.size()) {
  require(max_context_.value_or(1) > 0, "session: max_context is ", max_context_.value_or(1),
          "; it must be positive");
  const auto pairs = options.carry ? *options.carry : usual_pairs(inputs, outputs);
  for (const auto& [from, to] : pairs) {
    const auto output = find_named(outputs, from), input = find_named(inputs, to);
    require(output != outputs.end(), "session: the model has no output '", from,
            "' to carry. Its outputs are ", listed(outputs));
    require(input != inputs.end(), "session: the model has no input '", to,
            "' to carry to. It expects ", listed(inputs));
    require(input->dtype && input->shape && !input->is_sequence &&
                std::ssize(*input->shape) <= kMaxRank,
            "session: ", to_string(*input),
            " cannot start empty or zero without a type and a shape");
    int& source = sources_[input - inputs.begin()];
    require(source == 0, "session: two outputs are carried to '", to, "'");
    carried_.push_back({*input, static_cast<int>(input - inputs.begin()),
                        static_cast<int>(output - outputs.begin()),
                        cache_axis(graph, *input, *output),
                        graph::growing_axis(graph, to).has_value()});
    source = -static_cast<int>(carried_.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (sources_[i] < 0) continue;
    sources_[i] = static_cast<int>(inputs_.size());
    inputs_.push_back(inputs[i]);
  }
  for (int i = 0; i < std::ssize(outputs); ++i) {
    if (pairs.contains(outputs[i].name)) continue;
    results_.push_back(i);
    outputs_.push_back(outputs[i]);
  }
  for (Carried& carried : carried_) {
    const auto& shape = outputs[carried.output].shape;
    if (carried.axis < 0 || !shape || carried.axis >= std::ssize(*shape)) continue;
    const auto is_as_long = [&, name = (*shape)[carried.axis].name](const ValueInfo& input) {
      return !name.empty() && input.shape && !input.shape->empty() &&
             input.shape->back().name == name;
    };
    // Some files call every length by one name, that of the new tokens too.
    const auto found = std::ranges::find_if(inputs_, is_as_long);
    if (std::ranges::count_if(inputs_, is_as_long) == 1 && found != inputs_.begin()) {
      carried.companion = static_cast<int>(found - inputs_.begin());
    }
  }
}

int64_t Session::State::length() const {
  int64_t longest = 0;
  for (const Carried& carried : carried_) {
    if (has_run_ && carried.axis >= 0) longest = std::max(longest, carried.shape[carried.axis]);
  }
  return longest;
}

void Session::State::reset() {
  const Occupation occupation(is_busy_);
  has_run_ = false;
}

void Session::State::check_inputs(const Model::Inputs& inputs) const {
  for (const Named<TensorView>& input : inputs) {
    const auto declared = find_named(inputs_, input.name);
    if (declared == inputs_.end()) {
      fail("the session takes no input '", input.name, "'. It expects ", listed(inputs_));
    }
    require(&*find_named(inputs, input.name) == &input, "input '", input.name, "' is given twice");
    require(!declared->is_sequence, "input '", input.name,
            "' is a sequence, and a session takes only tensors");
    graph::check_input(input.view, *declared, environment_.options.limits);
  }
  for (const ValueInfo& needed : inputs_) {
    if (has_named(inputs, needed.name)) continue;
    fail("input '", needed.name, "' is missing. The session expects ", listed(inputs_));
  }
}

// A free axis is as long as an input's of the same name. Failing that the first is the batch, and
// the others are empty.
void Session::State::start(Carried& carried, const Model::Inputs& inputs) const {
  const auto length_of = [&](const std::string& name, bool is_batch) -> int64_t {
    std::optional<int64_t> batch;
    for (const ValueInfo& input : inputs_) {
      const Shape& shape = find_named(inputs, input.name)->view.shape();
      if (!batch && shape.rank() > 0) batch = shape[0];
      for (int axis = 0; input.shape && axis < shape.rank(); ++axis) {
        if (!name.empty() && (*input.shape)[axis].name == name) return shape[axis];
      }
    }
    return is_batch ? batch.value_or(1) : 0;
  };
  TensorInfo info{*carried.declared.dtype, {}};
  bool is_batch = true;
  for (const auto& [size, name] : *carried.declared.shape) {
    const bool grows = info.shape.rank() == carried.axis;
    info.shape.push_back(size >= 0 ? size
                         : grows   ? 0
                                   : length_of(name, std::exchange(is_batch, false)));
  }
  const bool is_exact = carried.axis < 0 && info.elements() > 0;
  if (carried.memory.data() == nullptr ||
      !(is_exact ? info == carried.memory.info() : fits_in(info, carried.memory))) {
    carried.memory = memory_for(carried, info);
  }
  carried.shape = info.shape;
  Fill(context(), 0).run(carried.held());
}

// With room to grow, if it is a cache.
Tensor Session::State::memory_for(const Carried& carried, TensorInfo info) const {
  if (carried.axis >= 0) {
    int64_t& room = info.shape[carried.axis];
    room = max_context_.value_or(std::max(checked_mul(room, 2), kLeastCacheRoom));
  }
  const int64_t limit = environment_.options.limits.tensor_bytes;
  require(info.bytes() <= limit, "'", carried.declared.name, "' needs room for ", info,
          ", which is past the limit of ", limit, " bytes");
  // It is the session's, and not the run's.
  const RunBudget::Pause pause;
  return Tensor(info);
}

void Session::State::make_room(Carried& carried, int64_t positions) const {
  if (carried.axis < 0 || max_context_) return;
  TensorInfo wanted{carried.memory.dtype(), carried.shape};
  wanted.shape[carried.axis] += positions;
  if (fits_in(wanted, carried.memory)) return;
  const Tensor memory = memory_for(carried, wanted);
  ops::copy(context(), carried.held(), reframed(memory, carried.shape, memory.strides()));
  carried.memory = memory;
}

void Session::State::check_results(Results results, const Model::Inputs& inputs) const {
  for (const Carried& carried : carried_) {
    const graph::Value& result = *results[carried.output];
    const TensorInfo& info = result.tensor.info();
    if (!result.sequence && info.elements() == 0) continue;
    if (result.sequence || !graph::conforms(info, carried.declared)) {
      fail("the run gives ", result.sequence ? "a sequence" : to_string(info),
           ", which cannot be carried to ", to_string(carried.declared));
    }
    if (carried.axis < 0) continue;
    const int64_t length = info.shape[carried.axis], held = carried.shape[carried.axis];
    require(length <= max_context_.value_or(length), "the session holds ", held,
            " positions, and this run would make them ", length, ", past its max_context of ",
            max_context_.value_or(0));
    require(length > held || !carried.is_appended_to || !carried.is_in_place(result.tensor),
            "the session holds ", held,
            " positions, and the inputs add none; a mask must cover the old ones and the new");
    if (carried.companion < 0) continue;
    const std::string& name = inputs_[carried.companion].name;
    const TensorInfo& given = find_named(inputs, name)->view.info();
    require(given.shape.back() == length, "input '", name, "' is ", given, "; it must cover the ",
            held, " positions that the session holds and the ", length - held, " new ones");
  }
}

// A result without elements changes nothing: a decoder gives one for what it has computed before.
// Results may be views of what is held, so all are copied before any takes its place.
void Session::State::keep(Results results) {
  for (Carried& carried : carried_) {
    const Tensor& result = results[carried.output]->tensor;
    if (result.elements() == 0 || carried.is_in_place(result)) continue;
    const bool is_reusable = carried.axis < 0 ? result.info() == carried.spare.info()
                                              : fits_in(result.info(), carried.spare);
    if (!is_reusable) carried.spare = memory_for(carried, result.info());
    ops::copy(context(), result, reframed(carried.spare, result.shape(), carried.spare.strides()));
  }
  for (Carried& carried : carried_) {
    const Tensor& result = results[carried.output]->tensor;
    if (result.elements() == 0) continue;
    if (!carried.is_in_place(result)) {
      std::swap(carried.memory, carried.spare);
      if (!fits_in(result.info(), carried.spare)) carried.spare = {};
    }
    carried.shape = result.shape();
  }
  has_run_ = true;
}

void Session::State::run(const Model::Inputs& inputs, Deliver deliver, const graph::Run& run,
                         Model::Outputs* kept) try {
  const Occupation occupation(is_busy_);
  check_inputs(inputs);
  const auto fed = [&](int i) { return find_named(inputs, inputs_[i].name, i)->view; };
  // Decoders take [batch, new positions] first. If that is wrong, `keep` finds the room.
  const int64_t positions = !inputs_.empty() && fed(0).rank() > 1 ? fed(0).shape()[1] : 1;
  for (Carried& carried : carried_) {
    if (!has_run_) start(carried, inputs);
    make_room(carried, positions);
    Shape& room = rooms_[carried.input] = has_run_ ? carried.shape : carried.memory.shape();
    if (carried.axis >= 0) room[carried.axis] = carried.memory.shape()[carried.axis];
  }

  const auto check = [&](Results results) { check_results(results, inputs); };
  const graph::Program::Sink preview = check;
  const auto keep_output = [&](int output, const TensorInfo& info) -> void* {
    const auto found = std::ranges::find(results_, output);
    if (kept == nullptr || found == results_.end()) return nullptr;
    return ((*kept)[outputs_[found - results_.begin()].name] = Tensor(info)).data();
  };
  const FunctionRef<void*(int, const TensorInfo&)> allocate = keep_output;
  program_->run_model(
      [&](int i) -> graph::Value {
        const int source = sources_[i];
        return source >= 0 ? graph::borrowed(fed(source)) : carried_[-1 - source].held();
      },
      [&](Results results) {
        check(results);
        for (size_t i = 0; i < outputs_.size(); ++i) {
          require(!results[results_[i]]->sequence, "'", outputs_[i].name,
                  "' is a sequence, and only tensors are returned");
          if (kept != nullptr && kept->contains(outputs_[i].name)) continue;
          deliver(outputs_[i].name, results[results_[i]]->tensor);
        }
        keep(results);
      },
      run, {.workspace = &workspace_, .rooms = rooms_, .preview = &preview, .allocate = &allocate});
} catch (const std::bad_alloc&) {
  fail("out of memory while running the model");
}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

const std::vector<ValueInfo>& Session::inputs() const { return state_->inputs(); }
const std::vector<ValueInfo>& Session::outputs() const { return state_->outputs(); }
int64_t Session::length() const { return state_->length(); }
void Session::reset() { state_->reset(); }

Model::Outputs Session::run(Model::Inputs inputs, const RunOptions& options) {
  Model::Outputs results;
  state_->run(
      inputs,
      [&](const std::string& name, const TensorView& result) {
        results[name] = graph::owned_copy(state_->context(), result);
      },
      {options}, &results);
  return results;
}

void Session::run(Model::Inputs inputs, NamedViews<MutableView> outputs,
                  const RunOptions& options) {
  for (const Named<MutableView>& output : outputs) {
    if (!has_named(this->outputs(), output.name)) {
      fail("the session gives no output '", output.name, "'. It gives ", listed(this->outputs()));
    }
    for (const auto& input : inputs) require_apart(output.name, input.view, output.view);
  }
  state_->run(inputs,
              [&](const std::string& name, const TensorView& result) {
                for (const Named<MutableView>& output : outputs) {
                  if (output.name != name) continue;
                  require_output(name, output.view, result.info());
                  ops::copy(state_->context(), result, output.view);
                }
              },
              {options});
}

std::vector<LayerProfile> Session::profile(Model::Inputs inputs, const RunOptions& options) {
  graph::Profiler profiler(state_->device());
  state_->run(inputs, [](const std::string&, const TensorView&) {}, {options, &profiler});
  return profiler.layers();
}

}  // namespace swath
