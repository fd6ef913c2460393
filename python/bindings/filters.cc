#include <nanobind/nanobind.h>

namespace swath::python {

void bind_filters(nanobind::module_&) {}

}  // namespace swath::python
