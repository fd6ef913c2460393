#include <nanobind/nanobind.h>

namespace swath::python {

void bind_color(nanobind::module_&) {}

}  // namespace swath::python
