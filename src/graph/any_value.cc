#include "graph/any_value.h"

#include "graph/steps/step.h"

namespace swath::graph {

Value to_value(const Model::AnyValue& value) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
  if (const auto* sequence = std::get_if<Sequence>(&value)) return *sequence;
  return nothing();
}

Model::AnyValue to_any_value(const Context& context, const Value& value) {
  if (is_nothing(value)) return std::monostate();
  if (!value.sequence) return owned_copy(context, value.tensor);
  Sequence copies;
  for (const Tensor& tensor : *value.sequence) copies.push_back(owned_copy(context, tensor));
  return copies;
}

void check_any_input(const Model::AnyValue& value, const ValueInfo& declared,
                     FunctionRef<void(const TensorView&)> check) {
  const auto* sequence = std::get_if<Sequence>(&value);
  const auto* tensor = std::get_if<Tensor>(&value);
  const bool suits = sequence != nullptr ? declared.is_sequence
                     : tensor != nullptr ? !declared.is_sequence
                                         : declared.is_optional;
  if (!suits) {
    fail("input '", declared.name, "' is ",
         sequence != nullptr ? "a sequence"
         : tensor != nullptr ? "a tensor"
                             : "empty",
         ". The model expects ", to_string(declared));
  }
  if (tensor != nullptr) check(*tensor);
  if (sequence != nullptr) std::ranges::for_each(*sequence, check);
}

}  // namespace swath::graph
