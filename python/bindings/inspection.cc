// What Swath reports about a model: its inputs and outputs, its steps, and what is in its file.
#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>

#include "casters.h"
#include "device.h"
#include "paths.h"
#include "swath/model.h"

namespace swath::python {
namespace {

nb::object shape_of(const ValueInfo& info) {
  if (!info.shape) return nb::none();
  nb::list shape;
  for (const auto& [size, name] : *info.shape) {
    shape.append(size >= 0 ? nb::cast(size) : name.empty() ? nb::none() : nb::cast(name));
  }
  return nb::tuple(shape);
}

}  // namespace

void bind_inspection(nb::module_& module) {
  nb::class_<ValueInfo>(module, "ValueInfo", "An input or output, as the model declares it.")
      .def_ro("name", &ValueInfo::name, "The name, which is its key in the dicts of `Model.run`.")
      .def_prop_ro(
          "dtype",
          [](const ValueInfo& info) -> std::optional<std::string> {
            if (!info.dtype) return std::nullopt;
            return std::string(to_string(*info.dtype));
          },
          "The name of the element type, such as `float32`, or None if the model does not say.")
      .def_prop_ro(
          "shape", shape_of,
          "The length of each axis as a tuple, or None if the model does not say. A length\n"
          "that may change from run to run is shown by its name, or as None if it has no name.")
      .def_ro("is_sequence", &ValueInfo::is_sequence,
              "Whether the value is a list of arrays, each of this type and shape.")
      .def_ro("is_optional", &ValueInfo::is_optional, "Whether the value may be None.")
      .def("__repr__", [](const ValueInfo& info) { return to_string(info); });

  nb::class_<LayerProfile>(
      module, "LayerProfile",
      "The timing of one step of a run, as `Model.profile` returns it. A step is a node of\n"
      "the graph, with any nodes that were fused into it.")
      .def_ro("name", &LayerProfile::name, "The name of the step's node in the graph.")
      .def_ro("op", &LayerProfile::op,
              "The step's operator, and those fused into it, as in `Conv+Add+relu`.")
      .def_ro("kernel", &LayerProfile::kernel,
              "The name of the kernel that did the work. It is empty for a step without a vector\n"
              "kernel.")
      .def_prop_ro(
          "output", [](const LayerProfile& layer) { return to_string(layer.output); },
          "The type and shape of the step's output, such as `float32[1, 1000]`.")
      .def_ro("start", &LayerProfile::start,
              "When the step started, in seconds since the run began.")
      .def_ro("seconds", &LayerProfile::seconds, "How long the step took.")
      .def_ro("flops", &LayerProfile::flops,
              "The step's number of arithmetic operations, as its operator is defined. A method\n"
              "such as Winograd's does fewer.")
      .def_ro("bytes", &LayerProfile::bytes, "The total size of the step's inputs and outputs.")
      .def_ro(
          "depth", &LayerProfile::depth,
          "How many bodies of If or Loop the step is inside. The times of the steps at depth 0\n"
          "add up to that of the run.")
      .def_ro("device", &LayerProfile::device,
              "The name of the device that ran the step, as `devices()` lists it.")
      .def_ro("why_on_cpu", &LayerProfile::why_on_cpu,
              "Why the step ran on the CPU, in a model that has another device. Otherwise it is\n"
              "empty.")
      .def("__repr__", [](const LayerProfile& layer) {
        return nb::str("{}{} {}: {:.3f} ms")
            .format(std::string(2 * layer.depth, ' '), layer.op, to_string(layer.output),
                    1e3 * layer.seconds);
      });

  nb::class_<StepPlace>(module, "StepPlace",
                        "Where one step of a model would run, as `ModelSummary.steps` lists it.")
      .def_ro("name", &StepPlace::name, "The name of the step's node in the graph.")
      .def_ro("op", &StepPlace::op, "The step's operator, and those fused into it.")
      .def_ro("device", &StepPlace::device,
              "The name of the device that would run the step, as `devices()` lists it.")
      .def_ro("why_on_cpu", &StepPlace::why_on_cpu,
              "Why the step would run on the CPU. It is empty if the step would not.");

  nb::class_<ModelSummary>(module, "ModelSummary",
                           "The contents of an ONNX file, as `inspect` returns them.")
      .def_ro("producer", &ModelSummary::producer, "The tool that wrote the file.")
      .def_ro("opset", &ModelSummary::opset,
              "The version of ONNX's default operator set that the file uses.")
      .def_ro("inputs", &ModelSummary::inputs,
              "A `ValueInfo` for each input that a run must be given.")
      .def_ro("outputs", &ModelSummary::outputs,
              "A `ValueInfo` for each output that the file declares.")
      .def_ro("operators", &ModelSummary::operators,
              "A dict from the name of each operator to its number of nodes.")
      .def_ro("weight_bytes", &ModelSummary::weight_bytes,
              "The total size of the file's initializers.")
      .def_ro("problems", &ModelSummary::problems,
              "A message for each thing that keeps the model from running.")
      .def_ro("float_fallbacks", &ModelSummary::float_fallbacks,
              "A message for each node of a quantized model that would run in floats, with the\n"
              "reason.")
      .def_ro(
          "steps", &ModelSummary::steps,
          "For a device other than the CPU, a `StepPlace` for each step, with a guess for each\n"
          "input length that may change. The list stops at the first shape that depends on\n"
          "data.");
  module.def(
      "inspect",
      [](nb::handle path, nb::handle device) {
        const std::string name = encoded_path(path);
        const ModelOptions options{.device = to_device(device)};
        return without_gil([&] { return inspect(name, options); });
      },
      "path"_a.none(), nb::kw_only(), "device"_a.none() = "cpu",
      "Describes the ONNX file at `path`, whether or not Swath can run it. With an OpenCL\n"
      "`device`, the summary also says where each step would run.");

  module.def("pass_names", pass_names,
             "Returns the names of the passes that rewrite a model's graph, in the order in which\n"
             "they run. `Model` takes any of them in `disabled_passes`.");
  module.def("supported_operators", supported_operators,
             "Returns a dict from each ONNX operator that Swath runs to the oldest operator set\n"
             "whose definition it follows.");
}

}  // namespace swath::python
