// Builds the kernels of src/opencl/kernels/, each once for a device.
#pragma once

#include <map>
#include <mutex>

#include "opencl/runtime/discovery.h"
#include "opencl/runtime/disk_cache.h"

namespace swath::opencl {

// A file of kernels, with the macros that choose its types and tiles. Shapes are arguments and not
// macros, so one program serves many layers. No text of a user's ever gets into one.
class Program {
 public:
  // The name is without ".cl".
  explicit Program(std::string_view file) : file_(file) {}

  Program& define(std::string_view macro, const Piece& value);

  std::string_view file() const { return file_; }
  std::string key() const { return text(file_, "\n", macros_); }
  std::string source() const;

 private:
  std::string_view file_;
  std::string macros_;
};

struct Kernel {
  Owned<cl_kernel> handle;
  // The most work items in a group, and the number that they should be a multiple of.
  int64_t group_items, group_multiple;
  // Its name and a hash of its source.
  std::string identity;
};

// Safe from many threads. A kernel lives as long as this does.
class Programs {
 public:
  Programs(cl_context context, cl_device_id device, const Limits& limits, const DiskCache& cache);

  const Kernel& kernel(const Program& program, const char* name);

 private:
  struct Built {
    Owned<cl_program> handle;
    std::map<std::string, Kernel> kernels{};
  };

  Owned<cl_program> from_cache(const std::string& key) const;
  Owned<cl_program> from_source(std::string_view file, const std::string& source) const;
  std::string binary_of(cl_program program) const;

  cl_context context_;
  cl_device_id device_;
  const DiskCache& cache_;
  std::string options_;
  std::mutex mutex_;
  std::map<std::string, Built> built_;
};

}  // namespace swath::opencl
