#include <nanobind/nanobind.h>

namespace swath::python {

void bind_pixels(nanobind::module_&) {}

}  // namespace swath::python
