#include <nanobind/nanobind.h>

namespace swath::python {

void bind_quantization(nanobind::module_&) {}

}  // namespace swath::python
