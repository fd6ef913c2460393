#include <nanobind/nanobind.h>

namespace swath::python {

void bind_signal(nanobind::module_&) {}

}  // namespace swath::python
