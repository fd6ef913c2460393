// Leaves the DLL with sleeping workers when the process exits. Windows ends those threads before
// the DLL destroys its default context, which must then not wait for them.
#include <chrono>
#include <cstdlib>
#include <thread>

#include "swath/context.h"

int main() {
  _putenv_s("SWATH_THREADS", "4");
  if (swath::default_context().threads() != 4) return 1;
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
}
