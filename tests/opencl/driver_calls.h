// Stands between Swath and the OpenCL driver, for the length of a scope.
#pragma once

#include <map>
#include <string>

#include "opencl/runtime/api.h"

namespace swath::test {

// Counts calls by the function's name, and can make one fail. Only one may exist at a time.
class DriverCalls {
 public:
  DriverCalls();
  ~DriverCalls();
  DriverCalls(const DriverCalls&) = delete;
  DriverCalls& operator=(const DriverCalls&) = delete;

  // Of the functions whose names start so.
  int count(std::string_view prefix) const;
  // Calls that block until the queue has run.
  int waits() const { return count("clFinish") + count("clEnqueueMapBuffer") + blocking_copies; }

  // After `skipped` calls of it, that function returns `status` once and does nothing.
  void fail(std::string function, cl_int status, int skipped = 0);

  // For the wrappers: the status to fail with, or success.
  cl_int note(const char* function);

  int blocking_copies = 0;
  std::map<std::string, int> counts;
  // Is put in front of every program's source.
  std::string preamble;

 private:
  std::string failing_;
  cl_int status_ = CL_SUCCESS;
  int skipped_ = 0;
};

}  // namespace swath::test
