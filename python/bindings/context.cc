#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "casters.h"
#include "swath/machine.h"

namespace swath::python {

void bind_context(nb::module_& module) {
  nb::class_<Context>(module, "Context",
                      "Where operators run: the threads and instruction sets that they may use.")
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
          "`threads` defaults to every core; `isa` caps the tier, as in \"avx2\". "
          "`pinned_workers` lists a core for each thread other than the caller's.")
      .def_prop_ro("threads", &Context::threads, "Counts the calling thread.")
      .def_prop_ro("isa", &Context::isa, "The highest instruction-set tier in use.")
      .def(
          "warm",
          [](const Context& self, const nb::callable& frame) { self.warm([&] { frame(); }); },
          "frame"_a,
          "Calls `frame()`, which should do one frame's work, and readies every worker for any "
          "part of it, so that later frames on this thread allocate no working space.")
      .def("__repr__", [](const Context& self) {
        return nb::str("Context(threads={}, isa={!r})").format(self.threads(), self.isa());
      });

  nb::class_<CpuInfo>(module, "CpuInfo", "What this CPU and this build offer.")
      .def_ro("tiers", &CpuInfo::tiers, "The tiers that the CPU and this build have, lowest first.")
      .def_ro("l1_bytes", &CpuInfo::l1_bytes, "One core's first-level data cache.")
      .def_ro("l2_bytes", &CpuInfo::l2_bytes, "One core's second-level cache.")
      .def_ro("cores", &CpuInfo::cores, "Those that the process may use.");
  module.def("cpu_info", &cpu_info, "What this CPU offers.");

  nb::class_<MachineLimits>(module, "MachineLimits", "The speeds that `measure_limits` found.")
      .def_ro("gflops", &MachineLimits::gflops, "Float32 multiply-adds count as two operations.")
      .def_ro("gigabytes_per_second", &MachineLimits::gigabytes_per_second,
              "Bytes read plus bytes written.");
  module.def(
      "measure_limits",
      [](int64_t working_set, ContextArgument context) {
        return without_gil([&] { return measure_limits(context, working_set); });
      },
      "working_set"_a = 8 << 20, nb::kw_only(), "context"_a = nb::none(),
      "Times float32 multiply-adds, and a copy that reads and writes `working_set` bytes in all.");
}

}  // namespace swath::python
