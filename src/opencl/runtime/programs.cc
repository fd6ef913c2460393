#include "opencl/runtime/programs.h"

#include <vector>

namespace swath::opencl {
namespace {

// cmake/opencl.cmake writes this list from the .cl files.
constexpr std::pair<std::string_view, std::string_view> kSourceFiles[] = {
#include "opencl_sources.inc"
};

// A driver can include only files on disk, so those lines are replaced here.
std::string with_includes(std::string_view file) {
  constexpr std::string_view kInclude = "#include \"";
  const auto* found = std::ranges::find(kSourceFiles, file, [](auto& pair) { return pair.first; });
  require(found != std::end(kSourceFiles), "there is no kernel file ", file);
  std::string source;
  std::string_view rest = found->second;
  for (size_t at = 0; (at = rest.find(kInclude)) != std::string_view::npos;) {
    const size_t name = at + kInclude.size();
    source +=
        text(rest.substr(0, at), with_includes(rest.substr(name, rest.find('.', name) - name)));
    rest.remove_prefix(rest.find('\n', name));
  }
  return text(source, rest);
}

}  // namespace

Program& Program::define(std::string_view macro, const Piece& value) {
  macros_ += join_pieces({"#define ", macro, " ", value, "\n"});
  return *this;
}

std::string Program::source() const { return macros_ + with_includes(file_); }

Programs::Programs(cl_context context, cl_device_id device, const Limits& limits,
                   const DiskCache& cache)
    : context_(context),
      device_(device),
      cache_(cache),
      options_(text("-cl-std=CL1.2 -w",
                    limits.divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "")) {}

const Kernel& Programs::kernel(const Program& program, const char* name) {
  const std::lock_guard lock(mutex_);
  auto built = built_.find(program.key());
  if (built == built_.end()) {
    const std::string source = program.source(), key = text(options_, "\n", source);
    Owned<cl_program> handle = from_cache(key);
    if (!handle) {
      handle = from_source(program.file(), source);
      if (cache_.keeps_anything()) cache_.store(key, binary_of(handle.get()));
    }
    built = built_.emplace(program.key(), Built{std::move(handle)}).first;
  }
  auto& [handle, kernels] = built->second;
  if (const auto known = kernels.find(name); known != kernels.end()) return known->second;

  cl_int status = CL_SUCCESS;
  Owned<cl_kernel> made(driver().clCreateKernel(handle.get(), name, &status));
  check(status, "clCreateKernel");
  const auto ask = [&](cl_kernel_work_group_info what) {
    size_t value = 0;
    SWATH_CL(clGetKernelWorkGroupInfo, made.get(), device_, what, sizeof value, &value, nullptr);
    return std::max<int64_t>(static_cast<int64_t>(value), 1);
  };
  const int64_t items = ask(CL_KERNEL_WORK_GROUP_SIZE);
  const int64_t multiple = ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
  Kernel kernel{std::move(made), items, multiple, text(name, " ", hash_of(program.source()))};
  return kernels.emplace(name, std::move(kernel)).first->second;
}

// Null if there is none, or the driver no longer takes it.
Owned<cl_program> Programs::from_cache(const std::string& key) const {
  const std::optional<std::string> binary = cache_.find(key);
  if (!binary || binary->empty()) return nullptr;
  const size_t size = binary->size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary->data());
  cl_int status = CL_SUCCESS;
  Owned<cl_program> program(
      driver().clCreateProgramWithBinary(context_, 1, &device_, &size, &bytes, nullptr, &status));
  if (status != CL_SUCCESS) return nullptr;
  status = driver().clBuildProgram(program.get(), 1, &device_, options_.c_str(), nullptr, nullptr);
  return status == CL_SUCCESS ? std::move(program) : nullptr;
}

Owned<cl_program> Programs::from_source(std::string_view file, const std::string& source) const {
  const char* start = source.c_str();
  cl_int status = CL_SUCCESS;
  Owned<cl_program> program(
      driver().clCreateProgramWithSource(context_, 1, &start, nullptr, &status));
  check(status, "clCreateProgramWithSource");
  status = driver().clBuildProgram(program.get(), 1, &device_, options_.c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    size_t size = 0;
    SWATH_CL(clGetProgramBuildInfo, program.get(), device_, CL_PROGRAM_BUILD_LOG, 0, nullptr,
             &size);
    std::string log(size, '\0');
    SWATH_CL(clGetProgramBuildInfo, program.get(), device_, CL_PROGRAM_BUILD_LOG, size, log.data(),
             nullptr);
    fail("OpenCL: the driver cannot compile ", file, ".cl for ",
         device_text(device_, CL_DEVICE_NAME), ":\n", log.c_str());
  }
  check(status, "clBuildProgram");
  return program;
}

// A program has an entry for each device of its context, which may be a caller's.
std::string Programs::binary_of(cl_program program) const {
  cl_uint count = 0;
  SWATH_CL(clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, nullptr);
  const auto ask = [&]<class T>(cl_program_info what, std::vector<T> values) {
    SWATH_CL(clGetProgramInfo, program, what, count * sizeof(T), values.data(), nullptr);
    return values;
  };
  const auto devices = ask(CL_PROGRAM_DEVICES, std::vector<cl_device_id>(count));
  const auto own = static_cast<size_t>(std::ranges::find(devices, device_) - devices.begin());
  if (own == count) return {};
  std::string binary(ask(CL_PROGRAM_BINARY_SIZES, std::vector<size_t>(count))[own], '\0');
  std::vector<char*> places(count);
  places[own] = binary.data();
  ask(CL_PROGRAM_BINARIES, places);
  return binary;
}

}  // namespace swath::opencl
