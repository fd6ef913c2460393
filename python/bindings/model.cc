// Loading a model and running it, alone or in a session.
#include "swath/model.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "casters.h"
#include "device.h"
#include "model_values.h"
#include "paths.h"

namespace swath::python {
namespace {

// Keeps what it was made from, to be pickled by that.
struct PythonModel {
  Model model;
  nb::object source;
  ModelOptions options;
};

PythonModel load(nb::handle source, const Context& context, const ModelOptions& options) {
  if (is_path(source)) {
    const std::string path = encoded_path(source);
    return {without_gil([&] { return Model::load(context, path, options); }),
            call_python("os.path", "abspath", nb::make_tuple(source)), options};
  }
  if (PyObject_CheckBuffer(source.ptr()) == 0) {
    refuse_argument("a model must be a path or the bytes of an ONNX file", source);
  }
  const nb::bytes bytes(source);
  const std::span contents(static_cast<const std::byte*>(bytes.data()), bytes.size());
  return {without_gil([&] { return Model::load(context, contents, options); }), bytes, options};
}

// Calls `work` without the GIL, with options that let Ctrl-C end a run.
template <class Work>
auto interruptibly(const Work& work) {
  // Taking the GIL can mean waiting for it, so this looks only now and then.
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kInterval{100};
  Clock::time_point next_look = Clock::now() + kInterval;
  PyThreadState* const thread = PyThreadState_Get();
  const auto interrupted = [&] {
    if (Clock::now() < next_look) return false;
    take_gil(thread);
    const bool raised = PyErr_CheckSignals() != 0;
    PyEval_SaveThread();
    next_look = Clock::now() + kInterval;
    return raised;
  };
  try {
    return without_gil([&] { return work(RunOptions{interrupted}); });
  } catch (const Error&) {
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    throw;
  }
}

std::vector<std::string> output_names(const Model& model, nb::handle outputs) {
  std::vector<std::string> names;
  if (outputs.is_none()) {
    for (const ValueInfo& output : model.outputs()) names.push_back(output.name);
  } else if (nb::isinstance<nb::str>(outputs) || !nb::isinstance<nb::iterable>(outputs)) {
    names.emplace_back(option_text("outputs", outputs));
  } else {
    for (const nb::handle name : outputs) names.emplace_back(option_text("an output", name));
  }
  return names;
}

using Arrays = nb::typed<nb::dict, nb::str, Tensor>;

// A model with one output also takes its array alone.
nb::object named_outputs(const Model& model, nb::handle out) {
  if (nb::hasattr(out, "items") || model.outputs().size() != 1) return nb::borrow(out);
  nb::dict named;
  named[nb::cast(model.outputs()[0].name)] = out;
  return named;
}

// `runner` is the model, or one of its sessions.
template <class Runner>
Arrays run_into(const Model& model, Runner& runner, const NamedArrays<TensorView>& feed,
                nb::handle out) {
  const NamedArrays<MutableView> targets(model, out);
  interruptibly(
      [&](const RunOptions& options) { runner.run(feed.views(), targets.views(), options); });
  Arrays arrays;
  arrays.update(out);
  return arrays;
}

Arrays run_any(const Model& model, nb::handle inputs, const std::vector<std::string>& names) {
  const AnyInputs feed(model, inputs);
  const Model::AnyValues results = interruptibly(
      [&](const RunOptions& options) { return model.run_any(feed.values(), names, options); });
  Arrays arrays;
  for (const std::string& name : names) arrays[nb::cast(name)] = to_python(results.at(name));
  return arrays;
}

Arrays run(const PythonModel& self, nb::handle inputs, nb::handle outputs, nb::handle out) {
  if (out.is_none() && has_sequences_or_optionals(self.model)) {
    return run_any(self.model, inputs, output_names(self.model, outputs));
  }
  const NamedArrays<TensorView> feed(self.model, inputs);
  const std::vector<std::string> names = output_names(self.model, outputs);
  if (!out.is_none()) {
    const nb::object targets = named_outputs(self.model, out);
    const auto is_target = [&](const std::string& name) {
      return PyMapping_HasKeyString(targets.ptr(), name.c_str()) != 0;
    };
    if (!outputs.is_none() && !std::ranges::all_of(names, is_target)) {
      refuse_argument("with out, outputs may name only tensors that out has", outputs);
    }
    return run_into(self.model, self.model, feed, targets);
  }
  const Model::Outputs results = interruptibly(
      [&](const RunOptions& options) { return self.model.run(feed.views(), names, options); });
  Arrays arrays;
  for (const std::string& name : names) arrays[nb::cast(name)] = to_numpy(results.at(name));
  return arrays;
}

struct PythonSession {
  Model model;
  Session session;
};

Arrays run_session(PythonSession& self, nb::handle inputs, nb::handle out) {
  const NamedArrays<TensorView> feed(self.model, inputs);
  if (!out.is_none()) return run_into(self.model, self.session, feed, out);
  const Model::Outputs results = interruptibly(
      [&](const RunOptions& options) { return self.session.run(feed.views(), options); });
  Arrays arrays;
  for (const ValueInfo& output : self.session.outputs()) {
    arrays[nb::cast(output.name)] = to_numpy(results.at(output.name));
  }
  return arrays;
}

void bind_session(nb::module_& module) {
  nb::class_<PythonSession>(
      module, "Session",
      "Runs a model repeatedly, and carries its key-value cache or recurrent state from\n"
      "each run to the next. `Model.session` makes one. Only one thread may use a session\n"
      "at a time.")
      .def_prop_ro(
          "inputs", [](const PythonSession& self) { return self.session.inputs(); },
          "A `ValueInfo` for each of the model's inputs that is not carried.")
      .def_prop_ro(
          "outputs", [](const PythonSession& self) { return self.session.outputs(); },
          "A `ValueInfo` for each of the model's outputs that is not carried.")
      .def_prop_ro(
          "length", [](const PythonSession& self) { return self.session.length(); },
          "The number of positions in the longest cache.")
      .def("run", run_session, "inputs"_a.none(), nb::kw_only(), "out"_a = nb::none(),
           "Runs the model once, and takes and returns dicts of arrays by name, without the\n"
           "carried tensors. With `out`, a dict of writable arrays, the run fills and returns\n"
           "just those. A run that fails leaves the carried tensors as they were.")
      .def(
          "profile",
          [](PythonSession& self, nb::handle inputs) {
            const NamedArrays<TensorView> feed(self.model, inputs);
            return interruptibly([&](const RunOptions& options) {
              return self.session.profile(feed.views(), options);
            });
          },
          "inputs"_a.none(),
          "Runs the model once, updating the carried tensors as `run` does, and returns a\n"
          "`LayerProfile` for each step.")
      .def(
          "reset", [](PythonSession& self) { self.session.reset(); },
          "Returns the carried tensors to their empty or zero start, and keeps their memory.");
}

nb::typed<nb::dict, nb::str, nb::str> metadata_of(const PythonModel& self) {
  const auto decoded = [](const std::string& text) {
    return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "replace");
  };
  nb::typed<nb::dict, nb::str, nb::str> entries;
  for (const auto& [key, value] : self.model.metadata()) entries[decoded(key)] = decoded(value);
  return entries;
}

}  // namespace

void bind_model(nb::module_& module) {
  bind_session(module);
  const ModelLimits defaults;
  nb::class_<ModelLimits>(
      module, "ModelLimits",
      "Limits on the memory and time that a model may take. A model or a run that goes\n"
      "past one raises `Error`.")
      .def(nb::init<int64_t, int, int64_t, int64_t, int64_t, double>(), nb::kw_only(),
           "tensor_bytes"_a = defaults.tensor_bytes, "nesting"_a = defaults.nesting,
           "loop_trips"_a = defaults.loop_trips, "nodes"_a = defaults.nodes,
           "run_bytes"_a = defaults.run_bytes, "run_seconds"_a = defaults.run_seconds,
           "Sets the limits of the same names. By default, `run_bytes` and `run_seconds` set no\n"
           "limit.")
      .def_ro("tensor_bytes", &ModelLimits::tensor_bytes, "The largest size of any one tensor.")
      .def_ro("nesting", &ModelLimits::nesting,
              "The greatest depth of graphs within graphs, and of functions within functions.")
      .def_ro("loop_trips", &ModelLimits::loop_trips,
              "The most iterations of any one Loop, Scan or SplitToSequence.")
      .def_ro("nodes", &ModelLimits::nodes,
              "The most nodes in a file, with each call of a function counted in full.")
      .def_ro("run_bytes", &ModelLimits::run_bytes, "The most memory that one run may take.")
      .def_ro("run_seconds", &ModelLimits::run_seconds, "The longest time that one run may take.");

  nb::class_<PythonModel>(
      module, "Model",
      "A network from an ONNX file. Many threads may run it at once, and it can be pickled.")
      .def(
          "__init__",
          [](PythonModel* self, nb::handle source, ContextArgument context, Precision precision,
             bool low_memory, const std::vector<std::string>& disabled_passes,
             const std::optional<ModelLimits>& limits, nb::handle device) {
            const ModelOptions options{precision, low_memory, disabled_passes,
                                       limits.value_or(ModelLimits()), to_device(device)};
            new (self) PythonModel(load(source, context, options));
          },
          "path_or_bytes"_a.none(), nb::kw_only(), "context"_a = nb::none(), "precision"_a = "f32",
          "low_memory"_a = false, "disabled_passes"_a = nb::tuple(), "limits"_a = nb::none(),
          "device"_a.none() = "cpu",
          "Loads an ONNX file from its path or its bytes, or raises an `Error` that lists\n"
          "every reason why it cannot run. `precision` asks for matrix work in `f32`, `bf16`\n"
          "or `f16`, and `device` is a `Device` or its name. `low_memory` leaves out Winograd\n"
          "and FFT convolution, whose packed weights are larger. `disabled_passes` lists any\n"
          "of `pass_names()` to leave out.")
      .def_prop_ro(
          "inputs", [](const PythonModel& self) { return self.model.inputs(); },
          "A `ValueInfo` for each input that a run must be given.")
      .def_prop_ro(
          "outputs", [](const PythonModel& self) { return self.model.outputs(); },
          "A `ValueInfo` for each output that `run` returns by default.")
      .def_prop_ro(
          "precision",
          [](const PythonModel& self) { return std::string(to_string(self.model.precision())); },
          "The precision in use: `f32`, `bf16` or `f16`. It is `f32` where the one that was\n"
          "asked for is not available.")
      .def_prop_ro(
          "device", [](const PythonModel& self) { return self.model.device(); },
          "The `Device` that the model runs on. Steps that the device cannot run stay on the\n"
          "CPU.")
      .def_prop_ro("metadata", metadata_of, "The file's `metadata_props`, as a new dict.")
      .def("run", run, "inputs"_a.none(), "outputs"_a = nb::none(), nb::kw_only(),
           "out"_a = nb::none(),
           "Runs the model on a dict of arrays by input name, and returns a dict of new arrays\n"
           "by output name. An array must have the type that its input declares, and a list or\n"
           "a number is converted to that type. `outputs` may name any tensors in the graph, to\n"
           "return in place of the model's outputs. With `out`, a dict of writable arrays or\n"
           "one array for a model with one output, the run fills and returns just those.")
      .def(
          "run_on_device",
          [](const PythonModel& self, const Model::DeviceTensors& inputs,
             std::optional<Model::DeviceTensors> out) {
            Model::DeviceTensors outputs = std::move(out).value_or(Model::DeviceTensors());
            interruptibly([&](const RunOptions& options) {
              self.model.run_on_device(inputs, outputs, options);
            });
            return outputs;
          },
          "inputs"_a, nb::kw_only(), "out"_a = nb::none(),
          "Runs the model on tensors that stay on its OpenCL device, and takes and returns\n"
          "dicts from names to `DeviceTensor`. The outputs that are in `out` are filled, and\n"
          "the others are new.")
      .def(
          "profile",
          [](const PythonModel& self, nb::handle inputs) {
            const NamedArrays<TensorView> feed(self.model, inputs);
            return interruptibly([&](const RunOptions& options) {
              return self.model.profile(feed.views(), options);
            });
          },
          "inputs"_a.none(),
          "Runs the model once on `inputs`, and returns a `LayerProfile` for each step.")
      .def(
          "session",
          [](const PythonModel& self, std::optional<std::map<std::string, std::string>> carry,
             std::optional<int64_t> max_context) {
            return PythonSession{self.model, self.model.session({std::move(carry), max_context})};
          },
          "carry"_a = nb::none(), nb::kw_only(), "max_context"_a = nb::none(),
          "Returns a `Session`, which feeds some outputs of each run to the next as inputs.\n"
          "`carry` maps those outputs' names to the inputs' names, and by default each\n"
          "`present.X` becomes `past_key_values.X`. The carried tensors start empty or zero.\n"
          "`max_context` limits the number of positions in a cache, and reserves their memory\n"
          "at once.")
      .def("__getstate__",
           [](const PythonModel& self) {
             const ModelOptions& options = self.options;
             const ModelLimits& limits = options.limits;
             return nb::make_tuple(
                 self.source, std::string(to_string(options.precision)), options.low_memory,
                 options.disabled_passes, limits.tensor_bytes, limits.nesting, limits.loop_trips,
                 limits.nodes, limits.run_bytes, limits.run_seconds, device_state(options.device));
           })
      .def("__setstate__", [](PythonModel* self, const nb::tuple& state) {
        ModelOptions options{convert<Precision>(state[1]),
                             nb::cast<bool>(state[2]),
                             nb::cast<std::vector<std::string>>(state[3]),
                             {nb::cast<int64_t>(state[4]), nb::cast<int>(state[5]),
                              nb::cast<int64_t>(state[6]), nb::cast<int64_t>(state[7])}};
        // New items go at the end, and the pickles of earlier releases lack them.
        if (state.size() > 8) {
          options.limits.run_bytes = nb::cast<int64_t>(state[8]);
          options.limits.run_seconds = nb::cast<double>(state[9]);
        }
        if (state.size() > 10) options.device = device_from_state(state[10]);
        new (self) PythonModel(load(state[0], convert<ContextArgument>(nb::none()), options));
      });
}

}  // namespace swath::python
