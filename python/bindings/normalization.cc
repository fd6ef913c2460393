#include <nanobind/nanobind.h>

namespace swath::python {

void bind_normalization(nanobind::module_&) {}

}  // namespace swath::python
