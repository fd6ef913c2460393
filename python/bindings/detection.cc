#include <nanobind/nanobind.h>

namespace swath::python {

void bind_detection(nanobind::module_&) {}

}  // namespace swath::python
