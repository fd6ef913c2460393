#include "gil.h"

#include <unistd.h>

namespace swath::python {
namespace {

// Python's C functions throw nothing, so an unwinding out of `call` is the end of the thread.
// Inlined into a destructor, this would be compiled to abort at once.
template <class Call>
[[gnu::noinline]] void sleep_if_ended(const Call& call) {
  struct Sleeper {
    ~Sleeper() {
      while (!returned) pause();
    }
    bool returned = false;
  } sleeper;
  call();
  sleeper.returned = true;
}

}  // namespace

void take_gil(PyThreadState* thread) {
  sleep_if_ended([&] { PyEval_RestoreThread(thread); });
}

nanobind::object call_python(const char* module, const char* function,
                             const nanobind::tuple& arguments) {
  // Declared out here, so that an ended thread does not release them without the GIL.
  nanobind::object imported, callable, result;
  sleep_if_ended([&] {
    imported = nanobind::steal(PyImport_ImportModule(module));
    if (imported.is_valid())
      callable = nanobind::steal(PyObject_GetAttrString(imported.ptr(), function));
    if (callable.is_valid())
      result = nanobind::steal(PyObject_CallObject(callable.ptr(), arguments.ptr()));
  });
  if (!result.is_valid()) throw nanobind::python_error();
  return result;
}

}  // namespace swath::python
