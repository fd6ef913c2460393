// A model's inputs and outputs in Python: dicts of arrays, with a list for a sequence and None for
// an empty optional.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "casters.h"
#include "swath/model.h"

namespace swath::python {

// The arrays of a dict, held as views with their names. `View` is `TensorView` for inputs, and
// `MutableView` for outputs.
template <class View>
class NamedArrays {
 public:
  NamedArrays(const Model& model, nb::handle arrays);

  const std::vector<Named<View>>& views() const { return views_; }

 private:
  std::deque<std::string> names_;
  std::deque<ArrayBuffer> buffers_;
  std::vector<Named<View>> views_;
};

// Whether the model declares any as an input or an output, and so needs `run_any`.
bool has_sequences_or_optionals(const Model& model);

// The inputs of `run_any`, held as tensors that borrow their memory.
class AnyInputs {
 public:
  AnyInputs(const Model& model, nb::handle inputs);

  const Model::AnyValues& values() const { return values_; }

 private:
  std::deque<ArrayBuffer> buffers_;
  Model::AnyValues values_;
};

nb::object to_python(const Model::AnyValue& value);

}  // namespace swath::python
