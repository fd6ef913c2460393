#include <nanobind/nanobind.h>

namespace swath::python {

void bind_remap(nanobind::module_&) {}

}  // namespace swath::python
