#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "casters.h"
#include "swath/machine.h"

namespace swath::python {

void bind_context(nb::module_& module) {
  nb::class_<Context>(
      module, "Context",
      "The threads and the instruction sets that operators and models may use. Each\n"
      "context has a thread pool of its own, so make one and share it.")
      .def(
          "__init__",
          [](Context* self, std::optional<int> threads, const std::optional<std::string>& isa,
             const std::optional<std::vector<int>>& cores) {
            if (threads && *threads < 1) {
              refuse_argument("threads must be 1 or more", nb::int_(*threads));
            }
            if (threads && cores) {
              refuse_argument("threads must be None with pinned_workers", nb::int_(*threads));
            }
            new (self) Context({.threads = threads.value_or(0),
                                .isa = isa.value_or(""),
                                .scheduler = cores ? pinned_workers(*cores) : nullptr});
          },
          "threads"_a = nb::none(), "isa"_a = nb::none(), nb::kw_only(),
          "pinned_workers"_a = nb::none(),
          "`threads` counts the calling thread. By default there is one for each core that the\n"
          "process may use, leaving out the little cores of a big.LITTLE CPU. `isa` names the\n"
          "highest instruction-set tier to use, from `cpu_info().tiers`. In place of\n"
          "`threads`, `pinned_workers` lists cores, each of which gets one worker beside the\n"
          "calling thread.")
      .def_prop_ro("threads", &Context::threads,
                   "The number of threads, including the calling one.")
      .def_prop_ro("isa", &Context::isa,
                   "The name of the highest instruction-set tier in use, such as `avx2`.")
      .def(
          "warm",
          [](const Context& self, const nb::callable& frame) { self.warm([&] { frame(); }); },
          "frame"_a,
          "Calls `frame()`, which should do one frame's work, and then gives every worker\n"
          "enough scratch memory for any part of that work. Later frames of the same shapes,\n"
          "called from this thread, allocate no scratch memory.")
      .def("__repr__", [](const Context& self) {
        return nb::str("Context(threads={}, isa={!r})").format(self.threads(), self.isa());
      });

  nb::class_<CpuInfo>(module, "CpuInfo",
                      "What this CPU and this build offer, as `cpu_info` returns it.")
      .def_ro("tiers", &CpuInfo::tiers,
              "The names of the instruction-set tiers that both the CPU and this build have,\n"
              "lowest first.")
      .def_ro("l1_bytes", &CpuInfo::l1_bytes, "The size of one core's first-level data cache.")
      .def_ro("l2_bytes", &CpuInfo::l2_bytes, "The size of one core's second-level cache.")
      .def_ro("cores", &CpuInfo::cores, "The number of cores that the process may use.");
  module.def("cpu_info", &cpu_info,
             "Returns this CPU's instruction-set tiers, cache sizes and number of cores.");

  nb::class_<MachineLimits>(
      module, "MachineLimits",
      "The peak speeds of arithmetic and memory, as `measure_limits` returns them.")
      .def_ro("gflops", &MachineLimits::gflops,
              "Billions of float32 operations per second. A multiply-add counts as two.")
      .def_ro("gigabytes_per_second", &MachineLimits::gigabytes_per_second,
              "The speed of a copy, counting both the bytes read and the bytes written.");
  module.def(
      "measure_limits",
      [](int64_t working_set, ContextArgument context) {
        return without_gil([&] { return measure_limits(context, working_set); });
      },
      "working_set"_a = 8 << 20, nb::kw_only(), "context"_a = nb::none(),
      "Measures the peak speeds of the context's threads. It times float32 multiply-adds,\n"
      "and a copy that reads and writes `working_set` bytes in all.");
}

}  // namespace swath::python
