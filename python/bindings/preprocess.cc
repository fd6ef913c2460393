#include <nanobind/nanobind.h>

namespace swath::python {

void bind_preprocess(nanobind::module_&) {}

}  // namespace swath::python
