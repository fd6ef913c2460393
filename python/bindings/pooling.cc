#include <nanobind/nanobind.h>

namespace swath::python {

void bind_pooling(nanobind::module_&) {}

}  // namespace swath::python
