// Paths, as a str or a path object.
#pragma once

#include "casters.h"

namespace swath::python {

inline bool is_path(nb::handle source) {
  return nb::isinstance<nb::str>(source) || nb::hasattr(source, "__fspath__");
}

inline std::string encoded_path(nb::handle path) {
  if (!is_path(path)) refuse_argument("path must be a str or a path", path);
  const auto bytes = nb::cast<nb::bytes>(call_python("os", "fsencode", nb::make_tuple(path)));
  return {bytes.c_str(), bytes.size()};
}

}  // namespace swath::python
