// A library that is loaded at run time, so that Swath starts without it.
#pragma once

#include <initializer_list>
#include <string>

namespace swath::os {

// It is never unloaded, since a driver's threads may outlive any owner.
class SharedLibrary {
 public:
  // The system's OpenCL loader, under its usual names.
  static SharedLibrary opencl();

  // Empty if it was loaded, and otherwise the system's reason.
  const std::string& problem() const { return problem_; }
  // Null if there is no such function.
  void* function(const char* name) const;

 private:
  static SharedLibrary first_of(std::initializer_list<const char*> names);

  void* handle_ = nullptr;
  std::string problem_;
};

}  // namespace swath::os
