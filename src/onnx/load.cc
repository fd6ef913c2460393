// The public functions that take an ONNX file.
#include <new>

#include "base/check.h"
#include "graph/compile.h"
#include "graph/dry_run.h"
#include "graph/expansions/expand.h"
#include "graph/passes/quantized.h"
#include "onnx/model_reader.h"

namespace swath {
namespace {

// Puts the model's name in front of any error.
template <class Work>
auto loading(std::string_view name, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("cannot load ", name, ": ", error.what());
  } catch (const std::bad_alloc&) {
    fail("cannot load ", name, ": out of memory");
  }
}

}  // namespace

Model Model::load(const Context& context, const std::string& path, const ModelOptions& options) {
  const os::MappedFile file(path);
  return loading(path, [&] {
    return Model(context, onnx::read_model(file.bytes(), {&file, path}, options.limits).graph,
                 options);
  });
}

Model Model::load(const Context& context, std::span<const std::byte> bytes,
                  const ModelOptions& options) {
  const std::string_view contents(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return loading("the model", [&] {
    return Model(context, onnx::read_model(contents, {}, options.limits).graph, options);
  });
}

ModelSummary inspect(const std::string& path, const ModelOptions& options) {
  const os::MappedFile file(path);
  return loading(path, [&] {
    auto [producer, opset, graph] = onnx::read_model(file.bytes(), {&file, path}, options.limits);
    graph::arrange(graph);
    ModelSummary summary{.producer = producer, .opset = opset, .outputs = graph.outputs};
    for (const ValueInfo& input : graph.inputs) {
      if (!graph.constants.contains(input.name)) summary.inputs.push_back(input);
    }
    for (const graph::Node& node : graph.nodes) ++summary.operators[node.op];
    for (const auto& [name, tensor] : graph.constants)
      summary.weight_bytes += tensor.info().bytes();
    const graph::Environment environment{Context({.threads = 1}), options};
    graph::expand_nodes(environment, graph);
    graph::prune(graph);
    summary.problems = find_problems(environment, graph);
    if (graph.outputs.empty()) summary.problems.emplace_back("the model has no outputs");
    std::ranges::move(foresee_refusals(environment, graph), std::back_inserter(summary.problems));
    if (summary.problems.empty()) {
      if (!options.device.is_cpu()) summary.steps = foresee_places(environment, graph);
      summary.float_fallbacks = find_float_fallbacks(environment, std::move(graph));
    }
    return summary;
  });
}

}  // namespace swath
