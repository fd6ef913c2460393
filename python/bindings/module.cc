// The extension module. Each `bind_*` is in the file of that name.
#include <cstring>

#include "casters.h"
#include "swath/machine.h"

namespace swath::python {

void bind_context(nb::module_& module);
void bind_activation(nb::module_& module);
void bind_conv(nb::module_& module);
void bind_matmul(nb::module_& module);
void bind_device(nb::module_& module);
void bind_inspection(nb::module_& module);
void bind_model(nb::module_& module);
void bind_pooling(nb::module_& module);
void bind_range(nb::module_& module);
void bind_remap(nb::module_& module);
void bind_resize(nb::module_& module);
void bind_color(nb::module_& module);
void bind_preprocess(nb::module_& module);
void bind_filters(nb::module_& module);
void bind_features(nb::module_& module);
void bind_pixels(nb::module_& module);
void bind_math(nb::module_& module);
void bind_normalization(nb::module_& module);
void bind_recurrent(nb::module_& module);
void bind_signal(nb::module_& module);
void bind_shuffle(nb::module_& module);
void bind_detection(nb::module_& module);
void bind_boxes(nb::module_& module);
void bind_quantized_lstm(nb::module_& module);
void bind_quantization(nb::module_& module);
void bind_quantized_conv(nb::module_& module);

namespace {

// Messages may quote bytes from a file, which need not be UTF-8.
void translate_error(const std::exception_ptr& thrown, void* python_type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const auto length = static_cast<Py_ssize_t>(std::strlen(error.what()));
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(error.what(), length, "replace"));
    PyErr_SetObject(static_cast<PyObject*>(python_type), message.ptr());
  }
}

}  // namespace

NB_MODULE(_swath, module) {
  // What a daemon thread holds at exit is not a leak.
  nb::set_leak_warnings(false);
  // Naming the package here makes it the `__module__` of every class and function.
  module.attr("__name__") = "swath";
  PyObject* error = PyErr_NewExceptionWithDoc(
      "swath.Error",
      "Raised when Swath refuses an array, an option or a file. The message names the\n"
      "cause.",
      nullptr, nullptr);
  module.attr("Error") = nb::handle(error);
  nb::register_exception_translator(translate_error, error);
  module.attr("__version__") = version();

  bind_context(module);
  bind_activation(module);
  bind_conv(module);
  bind_matmul(module);
  bind_device(module);
  bind_inspection(module);
  bind_model(module);
  bind_pooling(module);
  bind_range(module);
  bind_remap(module);
  bind_resize(module);
  bind_color(module);
  bind_preprocess(module);
  bind_filters(module);
  bind_features(module);
  bind_pixels(module);
  bind_math(module);
  bind_normalization(module);
  bind_recurrent(module);
  bind_signal(module);
  bind_shuffle(module);
  bind_detection(module);
  bind_boxes(module);
  bind_quantized_lstm(module);
  bind_quantization(module);
  bind_quantized_conv(module);
}

}  // namespace swath::python
