#include <nanobind/nanobind.h>

namespace swath::python {

void bind_model(nanobind::module_&) {}

}  // namespace swath::python
