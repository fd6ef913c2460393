#include "any_values.h"

namespace swath::python {

bool takes_any_values(const Model& model) {
  const auto is_more = [](const ValueInfo& info) { return info.is_sequence || info.is_optional; };
  return std::ranges::any_of(model.inputs(), is_more) ||
         std::ranges::any_of(model.outputs(), is_more);
}

AnyInputs::AnyInputs(const Model& model, nb::handle inputs) {
  if (!nb::hasattr(inputs, "items")) {
    refuse_argument("inputs must be a dict from names to arrays", inputs);
  }
  for (const nb::handle item : inputs.attr("items")()) {
    const std::string name(option_text("an input's key", item[0]));
    const nb::object value = item[1];
    const auto read = [&](nb::handle array) {
      const TensorView view = buffers_.emplace_back().read(typed(array, model, name));
      return Tensor({const_cast<void*>(view.data()), view.info(), view.strides()}, nullptr);
    };
    const auto declared = std::ranges::find(model.inputs(), name, &ValueInfo::name);
    const bool wants_sequence = declared != model.inputs().end() && declared->is_sequence;
    Model::AnyValue& held = values_[name];
    try {
      if (wants_sequence && (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value))) {
        std::vector<Tensor>& tensors = held.emplace<std::vector<Tensor>>();
        for (const nb::handle array : value) tensors.push_back(read(array));
      } else if (!value.is_none()) {
        held = read(value);
      }
    } catch (const Error& error) {
      throw Error("input '" + name + "': " + error.what());
    }
  }
}

nb::object to_python(const Model::AnyValue& value) {
  if (const auto* tensor = std::get_if<Tensor>(&value)) return to_numpy(*tensor);
  const auto* sequence = std::get_if<std::vector<Tensor>>(&value);
  if (sequence == nullptr) return nb::none();
  nb::list arrays;
  for (const Tensor& tensor : *sequence) arrays.append(to_numpy(tensor));
  return arrays;
}

nb::object typed(nb::handle value, const Model& model, const std::string& name) {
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

}  // namespace swath::python
