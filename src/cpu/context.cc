#include "swath/context.h"

#include <charconv>
#include <cstdlib>
#include <string_view>

#include "base/check.h"
#include "base/scratch_team.h"
#include "cpu/context_state.h"
#include "cpu/cores.h"
#include "cpu/environment.h"
#include "cpu/parallel.h"
#include "cpu/thread_pool.h"

namespace swath {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

Context context_from_environment() {
  ContextOptions options{.isa = std::string(environment("SWATH_ISA"))};
  if (const std::string_view threads = environment("SWATH_THREADS"); !threads.empty()) {
    const char* end = threads.data() + threads.size();
    const auto parsed = std::from_chars(threads.data(), end, options.threads);
    require(parsed.ec == std::errc() && parsed.ptr == end, "SWATH_THREADS is '", threads,
            "'; it must be a whole number");
  }
  try {
    return Context(options);
  } catch (const Error& error) {
    fail(error.what(), " (from SWATH_THREADS and SWATH_ISA)");
  }
}

Scheduler::~Scheduler() = default;

Context::Context(const ContextOptions& options) : state_(std::make_shared<State>()) {
  state_->isas = detect_isas();
  if (!options.isa.empty()) state_->isas.cap_at(parse<Isa>(options.isa));
  if (state_->isas.empty()) {
    std::string built;
    for (const char* tier : {SWATH_BUILT_TIERS}) built += text(built.empty() ? "" : ", ", tier);
    fail("context: this build has no kernels for this CPU",
         options.isa.empty() ? "" : " at or below ", options.isa, "; it leaves out all tiers but ",
         built);
  }
  state_->caches = detect_caches();

  require(options.threads >= 0 && options.threads <= kMaxThreads, "context: threads is ",
          options.threads, "; it must be from 1 to ", kMaxThreads, ", or 0 for every core");
  const int threads =
      options.threads > 0 ? options.threads : std::min(default_threads(), kMaxThreads);
  state_->scheduler = options.scheduler ? options.scheduler : std::make_shared<ThreadPool>(threads);
  state_->threads = std::clamp(state_->scheduler->threads(), 1, kMaxThreads);
  if (state_->threads > 1 && !core_speeds().empty()) {
    // Threads that are lent may run anywhere.
    const os::Cores cores = options.scheduler ? os::cores_of_process() : pool_cores(threads);
    state_->slowdown = slowdown_of(cores, core_speeds());
  }
}

int Context::threads() const { return state_->threads; }

std::string Context::isa() const { return std::string(to_string(state_->isas.highest())); }

void Context::warm(const std::function<void()>& frame) const {
  require(frame != nullptr, "warm: frame is empty");
  frame();
  touch_scratch();
}

const Context& default_context() {
  static const Context context = context_from_environment();
  return context;
}

}  // namespace swath
