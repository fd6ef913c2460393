// Highway's headers call this when one of their own assertions fails. Swath does not link the
// Highway library, which would define it.
#include <hwy/base.h>

#include <cstdio>
#include <cstdlib>

namespace hwy {

void Abort(const char* file, int line, const char* format, ...) {
  std::fprintf(stderr, "swath: Highway assertion at %s:%d: %s\n", file, line, format);
  std::abort();
}

}  // namespace hwy
