#include "swath/range.h"

#include "casters.h"

namespace swath::python {
namespace {

Arange::Number to_number(nb::handle value) {
  const nb::object whole = nb::steal(PyNumber_Index(value.ptr()));
  PyErr_Clear();
  int64_t high = 0;
  if (whole.is_valid() && nb::try_cast(whole >> nb::int_(64), high)) {
    return (Arange::Number::Integer{high} << 64) | PyLong_AsUnsignedLongLongMask(whole.ptr());
  }
  const double real = PyFloat_AsDouble(value.ptr());
  if (PyErr_Occurred() == nullptr) return real;
  PyErr_Clear();
  refuse_argument("arange: start, stop and step must be finite real numbers", value);
}

}  // namespace

void bind_range(nb::module_& module) {
  module.def(
      "arange",
      [](nb::handle start, nb::handle stop, nb::handle step, DType dtype, nb::handle out,
         ContextArgument context) {
        return run_operator(
            Arange(context, to_number(start), to_number(stop), to_number(step), dtype), out);
      },
      "start"_a, "stop"_a, "step"_a = 1, nb::kw_only(), "dtype"_a, "out"_a = nb::none(),
      "context"_a = nb::none(),
      "Returns the numbers `start + i * step` that come before `stop`, as a 1-D array of\n"
      "`dtype`. Each is computed in higher precision and rounded once. An element that\n"
      "`dtype` cannot hold is an error.");
}

}  // namespace swath::python
