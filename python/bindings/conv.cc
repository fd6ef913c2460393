#include <nanobind/nanobind.h>

namespace swath::python {

void bind_conv(nanobind::module_&) {}

}  // namespace swath::python
