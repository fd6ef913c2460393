// Letting go of the GIL, and calling Python code, which may let go of it too.
//
// While the interpreter exits, Python before 3.14 ends a daemon thread that asks for the GIL by
// unwinding its stack, which C++ frames turn into an abort. These functions instead leave such a
// thread asleep until the process ends, as Python 3.14 does.
#pragma once

#include <nanobind/nanobind.h>

namespace swath::python {

void take_gil(PyThreadState* thread);

// Runs `work` with the GIL released.
template <class Work>
auto without_gil(const Work& work) {
  struct Released {
    ~Released() { take_gil(thread); }
    PyThreadState* thread;
  };
  const Released released{PyEval_SaveThread()};
  return work();
}

// `module.function(*arguments)`.
nanobind::object call_python(const char* module, const char* function,
                             const nanobind::tuple& arguments);

}  // namespace swath::python
