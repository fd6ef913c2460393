#include "device.h"

#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "paths.h"
#include "swath/conv.h"
#include "swath/preprocess.h"

namespace swath::python {
namespace {

Device open_device(const std::string& name, nb::handle cache_folder, bool tune) {
  const DeviceOptions options{cache_folder.is_none() ? "" : encoded_path(cache_folder), tune};
  return without_gil([&] { return Device(name, options); });
}

DeviceOperator on_device(const Device& device, nb::handle op) {
  if (const Pool* pool = pool_in(op)) return {device, *pool};
  if (nb::isinstance<Conv>(op)) return {device, nb::cast<const Conv&>(op)};
  if (nb::isinstance<Remap>(op)) return {device, nb::cast<const Remap&>(op)};
  if (nb::isinstance<Preprocess>(op)) return {device, nb::cast<const Preprocess&>(op)};
  refuse_argument("operator must be a Pool, a Conv, a Remap or a Preprocess", op);
}

// One tensor, or a tuple or list of them.
std::vector<DeviceTensor> device_tensors(const char* wanted, nb::handle given) {
  std::vector<DeviceTensor> tensors;
  if (nb::isinstance<DeviceTensor>(given)) return {nb::cast<DeviceTensor>(given)};
  if (!nb::try_cast(given, tensors) || tensors.empty()) refuse_argument(wanted, given);
  return tensors;
}

nb::object call_on_device(const DeviceOperator& op, nb::handle x, nb::handle out) {
  const auto inputs = device_tensors("x must be a DeviceTensor, or a tuple of a frame's planes", x);
  std::vector<DeviceTensor> outputs;
  if (!out.is_none())
    outputs = device_tensors("out must be a DeviceTensor, or a tuple of them", out);
  without_gil([&] { op.run(inputs, outputs); });
  if (!out.is_none()) return nb::borrow(out);
  return outputs.size() == 1 ? nb::cast(outputs[0]) : nb::tuple(nb::cast(outputs));
}

void bind_device_tensor(nb::module_& module) {
  nb::class_<DeviceTensor>(module, "DeviceTensor", "An array that stays on an OpenCL device.")
      .def(
          "__init__",
          [](DeviceTensor* self, nb::handle device, const TensorView& array) {
            const Device where = to_device(device);
            new (self)
                DeviceTensor(without_gil([&] { return DeviceTensor::copy_of(where, array); }));
          },
          "device"_a.none(), "array"_a,
          "Copies `array` to an OpenCL device, which is given as a `Device` or by name.")
      .def_prop_ro(
          "device", [](const DeviceTensor& self) { return self.device(); },
          "The `Device` that holds the elements.")
      .def_prop_ro(
          "dtype",
          [](const DeviceTensor& self) { return std::string(to_string(self.info().dtype)); },
          "The name of the element type, such as `float32`.")
      .def_prop_ro(
          "shape", [](const DeviceTensor& self) { return to_tuple(self.info().shape); },
          "The length of each axis, as a tuple.")
      .def(
          "write",
          [](const DeviceTensor& self, const TensorView& array) {
            without_gil([&] { self.write(array); });
          },
          "array"_a, "Overwrites the elements with those of an array of the same type and shape.")
      .def(
          "read", [](const DeviceTensor& self) { return without_gil([&] { return self.read(); }); },
          "Waits for the device's queued work, and returns a copy as a NumPy array.")
      .def("__repr__", [](const DeviceTensor& self) {
        return to_string(self.info()) + " on " + self.device().name();
      });
}

}  // namespace

Device to_device(nb::handle device) {
  if (nb::isinstance<Device>(device)) return nb::cast<Device>(device);
  return open_device(std::string(option_text("device", device)), nb::none(), false);
}

nb::tuple device_state(const Device& device) {
  const auto [folder, tune] = device.options();
  const nb::object path =
      call_python("os", "fsdecode", nb::make_tuple(nb::bytes(folder.data(), folder.size())));
  return nb::make_tuple(device.name(), path, tune);
}

Device device_from_state(nb::handle state) {
  return open_device(nb::cast<std::string>(state[0]), state[1], nb::cast<bool>(state[2]));
}

void bind_device(nb::module_& module) {
  module.def(
      "devices", [] { return without_gil(devices); },
      "Returns the names of the devices: `cpu`, and then `opencl:0` and so on for each\n"
      "OpenCL device.");

  nb::class_<Device>(module, "Device", "The CPU, or an OpenCL device with its command queue.")
      .def(
          "__init__",
          [](Device* self, nb::handle name, nb::handle cache_folder, bool tune) {
            new (self)
                Device(open_device(std::string(option_text("device", name)), cache_folder, tune));
          },
          "name"_a.none(), nb::kw_only(), "cache_folder"_a = nb::none(), "tune"_a = false,
          "Opens one of `devices()`, or with the name `opencl` the first GPU, or else the\n"
          "first OpenCL device. `cache_folder` keeps compiled programs and tuning results from\n"
          "one process to the next. `tune` times several work-group sizes for each new kernel\n"
          "and shape, which makes the first run slow and changes no result.")
      .def_prop_ro("name", &Device::name, "The device's name, as `devices()` lists it.")
      .def_prop_ro("description", &Device::description,
                   "The driver's name for the device. It is empty for the CPU.")
      .def(
          "wait", [](const Device& self) { without_gil([&] { self.wait(); }); },
          "Returns when all the work in the device's queue has finished.")
      .def(
          "__eq__",
          [](const Device& self, nb::handle other) {
            return nb::isinstance<Device>(other) && self == nb::cast<Device>(other);
          },
          "other"_a.none())
      .def("__hash__", [](const Device& self) { return reinterpret_cast<uintptr_t>(self.queue()); })
      .def("__repr__", [](const Device& self) { return "Device('" + self.name() + "')"; })
      .def("__getstate__", device_state)
      .def("__setstate__", [](Device* self, const nb::tuple& state) {
        new (self) Device(device_from_state(state));
      });

  bind_device_tensor(module);

  nb::class_<DeviceOperator>(
      module, "DeviceOperator",
      "A `Pool`, `Conv`, `Remap` or `Preprocess` that runs on an OpenCL device.")
      .def(
          "__init__",
          [](DeviceOperator* self, nb::handle device, nb::handle op) {
            new (self) DeviceOperator(on_device(to_device(device), op));
          },
          "device"_a.none(), "operator"_a.none(),
          "Prepares `operator` for an OpenCL device, which is given as a `Device` or by name.")
      .def("__call__", call_on_device, "x"_a.none(), nb::kw_only(), "out"_a = nb::none(),
           "Queues the work on `x`, a `DeviceTensor`, and returns a new `DeviceTensor` or `out`\n"
           "without waiting. A YUV frame may be a tuple of planes. For a pool with indices, the\n"
           "result and `out` are `(values, indices)`.");
}

}  // namespace swath::python
