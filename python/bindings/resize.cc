#include <nanobind/nanobind.h>

namespace swath::python {

void bind_resize(nanobind::module_&) {}

}  // namespace swath::python
