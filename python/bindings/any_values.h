// Sequences and optionals as a model's inputs and outputs: lists of arrays, and None.
#pragma once

#include <deque>

#include "casters.h"
#include "swath/model.h"

namespace swath::python {

// Whether an input or an output is declared as more than a tensor.
bool takes_any_values(const Model& model);

// The values of a dict, held as tensors that borrow their memory.
class AnyInputs {
 public:
  AnyInputs(const Model& model, nb::handle inputs);

  const Model::AnyValues& values() const { return values_; }

 private:
  std::deque<ArrayBuffer> buffers_;
  Model::AnyValues values_;
};

nb::object to_python(const Model::AnyValue& value);

// A list or a Python number has no type of its own, and takes the one that its input declares.
nb::object typed(nb::handle value, const Model& model, const std::string& name);

}  // namespace swath::python
