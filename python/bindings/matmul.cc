#include <nanobind/nanobind.h>

namespace swath::python {

void bind_matmul(nanobind::module_&) {}

}  // namespace swath::python
