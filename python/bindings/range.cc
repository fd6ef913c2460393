#include <nanobind/nanobind.h>

namespace swath::python {

void bind_range(nanobind::module_&) {}

}  // namespace swath::python
