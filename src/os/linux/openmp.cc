#include "os/linux/openmp.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <memory>
#include <string>
#include <vector>

namespace swath::os {
namespace {

bool pinning_was_asked_for() {
  const auto names = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  return std::any_of(names.begin(), names.end(),
                     [](const char* name) { return std::getenv(name) != nullptr; });
}

// Python packages bring private copies, with names such as libgomp-a34b3233.so.1.
std::vector<std::string> loaded_runtimes() {
  std::vector<std::string> paths;
  const auto note = [](dl_phdr_info* library, size_t, void* found) {
    const std::string_view path = library->dlpi_name;
    if (path.find("omp", path.rfind('/') + 1) != std::string_view::npos) {
      static_cast<std::vector<std::string>*>(found)->emplace_back(path);
    }
    return 0;
  };
  dl_iterate_phdr(note, &paths);
  return paths;
}

// The cores that one runtime started with, or none unless `pinned` is one of its places.
Cores ask_runtime(void* library, const Cores& pinned) {
  const auto count_cores = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_procs"));
  const auto count_places = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
  const auto size_of = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
  if (!count_cores || !count_places || !size_of || !list) return {};

  Cores all;
  bool is_a_place = false;
  for (int place = 0; place < count_places(); ++place) {
    std::vector<int> cores(size_of(place));
    list(place, cores.data());
    is_a_place = is_a_place || Cores(cores.begin(), cores.end()) == pinned;
    all.insert(cores.begin(), cores.end());
  }
  if (!is_a_place) return {};
  // OMP_PLACES may list only some cores. The others are known if the process had the whole machine.
  if (const int count = count_cores(); count == sysconf(_SC_NPROCESSORS_CONF)) {
    for (int core = 0; core < count; ++core) all.insert(core);
  }
  return all;
}

}  // namespace

Cores before_openmp_pinned(const Cores& cores) {
  Cores all = cores;
  if (!pinning_was_asked_for()) return all;
  for (const std::string& path : loaded_runtimes()) {
    const std::unique_ptr<void, int (*)(void*)> library(
        dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD), dlclose);
    if (!library) continue;
    // On a thread of its own, since LLVM's runtime pins whichever thread asks it.
    all.merge(
        std::async(std::launch::async | std::launch::deferred, ask_runtime, library.get(), cores)
            .get());
  }
  return all;
}

}  // namespace swath::os
