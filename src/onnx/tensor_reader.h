// Reads TensorProto messages, whose data is inside the model or in a file beside it.
#pragma once

#include <map>
#include <optional>

#include "graph/graph.h"
#include "onnx/message.h"
#include "os/mapped_file.h"

namespace swath::onnx {

// Where a model's bytes came from. One that came from memory has neither.
struct Origin {
  const os::MappedFile* file = nullptr;
  std::optional<std::string> path;
};

// The tensors own copies of their data, so the files may change once the model is loaded.
class TensorReader {
 public:
  TensorReader(Origin origin, const ModelLimits& limits)
      : origin_(std::move(origin)), limits_(limits) {}

  // A `Tensor`, unless its type is `Unsupported`.
  graph::AttributeValue read_attribute(Message message);
  // Adds it to the graph. Only an initializer may have four bits: see nibbles.h.
  void read_initializer(Message message, graph::Graph& graph);

 private:
  struct Fields;

  // With `are_nibbles`, the result is flat and has two elements in each byte.
  Tensor checked_contents(const Fields& fields, DType dtype, bool are_nibbles);
  Tensor contents(const Fields& fields, const TensorInfo& info);
  Tensor external_contents(const Fields& fields, const TensorInfo& info);

  Origin origin_;
  ModelLimits limits_;
  std::map<std::string, os::MappedFile> data_files_;
};

}  // namespace swath::onnx
