// Turns the bytes of an ONNX file into a graph.
#pragma once

#include "onnx/tensor_reader.h"

namespace swath::onnx {

struct ModelFile {
  std::string producer;
  // For the default domain.
  int opset = 0;
  graph::Graph graph;
};

ModelFile read_model(std::string_view bytes, const Origin& origin, const ModelLimits& limits);

}  // namespace swath::onnx
