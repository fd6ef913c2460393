// Nodes that make and read sequences of tensors. Each does its work as it is bound.
#include "base/arithmetic.h"
#include "base/views.h"
#include "graph/nodes/node.h"
#include "ops/movement/shared_with_nodes.h"

namespace swath::graph {
namespace {

// For a node without attributes whose one output is `kMake(binding)`.
template <Value (*kMake)(const Binding&)>
Binder computed(NodeReader&) {
  return [](Binding& binding) {
    binding.set(0, kMake(binding));
    return Runner();
  };
}

// Input `i` as a place in [0, last]. It may count from the end of input 0, and defaults to `last`.
int64_t position(const Binding& binding, int i, int64_t last) {
  const int64_t length = std::ssize(binding.sequence(0));
  const int64_t given = binding.has_input(i) ? binding.integer(i) : last;
  require(given >= -length && given <= last, "position is ", given, ", but the sequence has ",
          length, " tensors");
  return given < 0 ? given + length : given;
}

Tensor new_element(const Binding& binding, int i, const Sequence& sequence) {
  const Tensor& tensor = binding.tensor(i);
  if (!sequence.empty()) {
    require(tensor.dtype() == sequence.front().dtype(), "cannot put ", tensor.info(),
            " in a sequence of ", sequence.front().dtype());
  }
  return owned_copy(binding.context(), tensor);
}

Value constructed(const Binding& binding) {
  Sequence sequence;
  for (int i = 0; i < binding.inputs(); ++i) sequence.push_back(new_element(binding, i, sequence));
  return sequence;
}

Binder empty(NodeReader& node) {
  node.dtype("dtype", DType::kFloat32);
  return computed<constructed>(node);
}

Value inserted(const Binding& binding) {
  Sequence sequence = binding.sequence(0);
  const int64_t at = position(binding, 2, std::ssize(sequence));
  sequence.insert(sequence.begin() + at, new_element(binding, 1, sequence));
  return sequence;
}

Value erased(const Binding& binding) {
  Sequence sequence = binding.sequence(0);
  sequence.erase(sequence.begin() + position(binding, 1, std::ssize(sequence) - 1));
  return sequence;
}

Value element(const Binding& binding) {
  require(binding.has_input(1), "input 1 is missing");
  const Sequence& sequence = binding.sequence(0);
  return sequence[position(binding, 1, std::ssize(sequence) - 1)];
}

Value length(const Binding& binding) {
  return Tensor::of<int64_t>({}, {std::ssize(binding.sequence(0))});
}

std::vector<int64_t> part_lengths(const Binding& binding, int64_t total) {
  if (binding.has_input(1) && binding.input(1).rank() > 0) return binding.integers(1);
  const int64_t each = binding.has_input(1) ? binding.integer(1) : 1;
  require(each > 0, "split is ", each, "; it must be positive");
  const int64_t parts = ceil_div(total, each);
  const int64_t limit = binding.options().limits.loop_trips;
  require(parts <= limit, "a sequence of ", parts, " tensors is past the limit of ", limit,
          " loop trips");
  std::vector<int64_t> lengths(parts, each);
  if (total % each != 0) lengths.back() = total % each;
  return lengths;
}

Binder split_to_sequence(NodeReader& node) {
  return [given_axis = node.integer("axis", 0),
          keeps_axis = node.flag("keepdims", true) || node.has_input(1)](Binding& binding) {
    const int axis = normalize_axis("split", given_axis, binding.input(0).rank());
    const std::vector<int64_t> lengths = part_lengths(binding, binding.info(0).shape[axis]);
    ops::require_split(binding.info(0).shape, axis, lengths);
    const Tensor whole = owned_copy(binding.context(), binding.tensor(0));
    Sequence parts;
    int64_t start = 0;
    for (const int64_t count : lengths) {
      parts.push_back(keeps_axis ? sliced(whole, axis, start, count)
                                 : selected(whole, axis, start));
      start += count;
    }
    binding.set(0, std::move(parts));
    return Runner();
  };
}

template <class Join>
Runner bind_join(Binding& binding, const Join& join) {
  const Sequence& sequence = binding.sequence(0);
  std::vector<TensorInfo> infos;
  for (const Tensor& part : sequence) infos.push_back(part.info());
  const TensorInfo info = join.validate(infos).value();
  binding.require_within_limit(info);
  const Tensor joined(info);
  join.run(std::vector<TensorView>(sequence.begin(), sequence.end()), joined);
  binding.set(0, joined);
  return {};
}

Binder join(NodeReader& node) {
  return [axis = node.integer("axis"), is_new = node.flag("new_axis")](Binding& binding) {
    return is_new ? bind_join(binding, Stack(binding.context(), axis))
                  : bind_join(binding, Concat(binding.context(), axis));
  };
}

constexpr NodeType kTypes[] = {
    {"ConcatFromSequence", 11, 1, join},
    {"SequenceAt", 11, 2, computed<element>},
    {"SequenceConstruct", 11, NodeType::kAnyNumber, computed<constructed>},
    {"SequenceEmpty", 11, 0, empty},
    {"SequenceErase", 11, 2, computed<erased>},
    {"SequenceInsert", 11, 3, computed<inserted>},
    {"SequenceLength", 11, 1, computed<length>},
    {"SplitToSequence", 11, 2, split_to_sequence},
};

}  // namespace

NodeTable sequence_nodes() { return kTypes; }

}  // namespace swath::graph
