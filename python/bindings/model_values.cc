#include "model_values.h"

namespace swath::python {
namespace {

// Calls `visit(name, value)` for each entry, and puts the name in front of any error.
template <class Visit>
void for_each_entry(nb::handle dict, bool are_inputs, const Visit& visit) {
  if (!nb::hasattr(dict, "items")) {
    refuse_argument(are_inputs ? "inputs must be a dict from names to arrays"
                               : "out must be a dict from names to arrays",
                    dict);
  }
  for (const nb::handle item : dict.attr("items")()) {
    const std::string name(option_text(are_inputs ? "an input's key" : "an output's key", item[0]));
    const nb::object value = item[1];
    try {
      visit(name, value);
    } catch (const Error& error) {
      throw Error((are_inputs ? "input '" : "output '") + name + "': " + error.what());
    }
  }
}

// A list or a Python number has no type of its own, and takes the one that its input declares.
nb::object with_declared_type(nb::handle value, const Model& model, const std::string& name) {
  PyObject* const object = value.ptr();
  if (PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object) ||
      PyLong_Check(object) || PyFloat_CheckExact(object)) {
    const auto input = std::ranges::find(model.inputs(), name, &ValueInfo::name);
    if (input != model.inputs().end() && input->dtype) {
      return array_helper("converted", value, nb::cast(std::string(to_string(*input->dtype))));
    }
  }
  return nb::borrow(value);
}

}  // namespace

template <class View>
NamedArrays<View>::NamedArrays(const Model& model, nb::handle arrays) {
  constexpr bool kAreInputs = std::is_same_v<View, TensorView>;
  for_each_entry(arrays, kAreInputs, [&](const std::string& name, nb::handle array) {
    const std::string& kept_name = names_.emplace_back(name);
    ArrayBuffer& buffer = buffers_.emplace_back();
    if constexpr (kAreInputs) {
      views_.push_back({kept_name, buffer.read(with_declared_type(array, model, name))});
    } else {
      views_.push_back({kept_name, buffer.write(array)});
    }
  });
}

template class NamedArrays<TensorView>;
template class NamedArrays<MutableView>;

bool has_sequences_or_optionals(const Model& model) {
  const auto is_either = [](const ValueInfo& info) { return info.is_sequence || info.is_optional; };
  return std::ranges::any_of(model.inputs(), is_either) ||
         std::ranges::any_of(model.outputs(), is_either);
}

AnyInputs::AnyInputs(const Model& model, nb::handle inputs) {
  for_each_entry(inputs, /*are_inputs=*/true, [&](const std::string& name, nb::handle value) {
    const auto read = [&](nb::handle array) {
      const TensorView view = buffers_.emplace_back().read(with_declared_type(array, model, name));
      return Tensor({const_cast<void*>(view.data()), view.info(), view.strides()}, nullptr);
    };
    const auto declared = std::ranges::find(model.inputs(), name, &ValueInfo::name);
    const bool wants_sequence = declared != model.inputs().end() && declared->is_sequence;
    Model::AnyValue& held = values_[name];
    if (wants_sequence && (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value))) {
      std::vector<Tensor>& tensors = held.emplace<std::vector<Tensor>>();
      for (const nb::handle array : value) tensors.push_back(read(array));
    } else if (!value.is_none()) {
      held = read(value);
    }
  });
}

nb::object to_python(const Model::AnyValue& value) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return to_numpy(*tensor);
  const auto* sequence = std::get_if<std::vector<Tensor>>(&value);
  if (sequence == nullptr) return nb::none();
  nb::list arrays;
  for (const Tensor& tensor : *sequence) arrays.append(to_numpy(tensor));
  return arrays;
}

}  // namespace swath::python
