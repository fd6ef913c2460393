// Selection tables. A family is a struct that gives
//
//   static constexpr const char* kName;
//   struct Problem;      what a kernel needs to know to accept or decline
//   using Function;      a function pointer, or a struct of several with their tile sizes
//
// followed by SWATH_DECLARE_FAMILY. Its `*_simd.cc` file is compiled once for each tier and lists
// that tier's rows, best first. The family's table is those lists, from the highest tier down.
#pragma once

#include <array>
#include <span>
#include <string>
#include <utility>

#include "base/check.h"
#include "cpu/built_tiers.h"
#include "cpu/context_state.h"

namespace swath::kernels {

template <class Family>
struct Kernel {
  const char* name;
  // What the kernel needs that the problem lacks, or null to accept it.
  const char* (*declines)(const typename Family::Problem&);
  typename Family::Function function;
};

template <class Family>
using Rows = std::span<const Kernel<Family>>;

// The predicate of a kernel that takes every problem.
template <class Problem>
const char* accepts_all(const Problem&) {
  return nullptr;
}

template <Isa>
struct Tier {};

// Declares one tier's rows. SWATH_DECLARE_FAMILY does so for the tiers that have every kernel, and
// a family adds one of these for each add-on tier that it has rows for.
#define SWATH_DECLARE_ROWS(Family, isa) Rows<Family> rows(Family, Tier<Isa::isa>)

#if defined(__x86_64__)
#define SWATH_DECLARE_FAMILY(Family)     \
  SWATH_DECLARE_ROWS(Family, kPortable); \
  SWATH_DECLARE_ROWS(Family, kSse4);     \
  SWATH_DECLARE_ROWS(Family, kAvx2);     \
  SWATH_DECLARE_ROWS(Family, kAvx512)
#elif defined(__aarch64__) || defined(SWATH_ARM32)
#define SWATH_DECLARE_FAMILY(Family)     \
  SWATH_DECLARE_ROWS(Family, kPortable); \
  SWATH_DECLARE_ROWS(Family, kNeon)
#else
#define SWATH_DECLARE_FAMILY(Family) SWATH_DECLARE_ROWS(Family, kPortable)
#endif

template <class Family, Isa kIsa>
Rows<Family> rows_if_built() {
  if constexpr (is_built(kIsa) && requires { rows(Family{}, Tier<kIsa>{}); }) {
    return rows(Family{}, Tier<kIsa>{});
  } else {
    return {};
  }
}

// Calls `visit(kernel, isa)` on each row in order, until it returns true.
template <class Family, class Visitor>
void visit_table(const Visitor& visit) {
  constexpr int kFirst = is_built(Isa::kPortable) ? 0 : 1;  // most builds leave it out
  const auto by_tier = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{rows_if_built<Family, static_cast<Isa>(kFirst + kIndex)>()...};
  }
  (std::make_integer_sequence<int, kIsaCount - kFirst>());
  for (int tier = kIsaCount - 1; tier >= kFirst; --tier) {
    for (const Kernel<Family>& kernel : by_tier[tier - kFirst]) {
      if (visit(kernel, static_cast<Isa>(tier))) return;
    }
  }
}

template <class Family>
struct Selected {
  const Kernel<Family>* kernel = nullptr;
  Isa isa{};

  const typename Family::Function& function() const { return kernel->function; }
  std::string name() const { return text(Family::kName, ".", kernel->name, ".", isa); }
};

// The first row that the context allows and that accepts the problem. Never allocates.
template <class Family>
Selected<Family> select(const Context& context, const typename Family::Problem& problem) {
  const Context::State& state = context.state();
  Selected<Family> chosen;
  visit_table<Family>([&](const Kernel<Family>& kernel, Isa isa) {
    if (!state.isas.has(isa) || kernel.declines(problem) != nullptr) return false;
    chosen = {&kernel, isa};
    return true;
  });
  require(chosen.kernel != nullptr, Family::kName, ": this build has no kernel for the problem");
  if (state.observer) state.observer->selected(Family::kName, chosen.kernel->name, chosen.isa);
  return chosen;
}

// The chosen kernel on the first line, then why each one before it was passed over.
template <class Family>
std::string explain(const Context& context, const typename Family::Problem& problem) {
  const Selected<Family> chosen = select<Family>(context, problem);
  std::string lines = chosen.name() + "\n";
  int last_barred_tier = -1;
  visit_table<Family>([&](const Kernel<Family>& kernel, Isa isa) {
    if (&kernel == chosen.kernel) return true;
    if (context.state().isas.has(isa)) {
      lines += text("  not ", kernel.name, ".", isa, ": needs ", kernel.declines(problem), "\n");
    } else if (std::exchange(last_barred_tier, static_cast<int>(isa)) != static_cast<int>(isa)) {
      lines += text("  not *.", isa, ": ",
                    detect_isas().has(isa) ? "above the context's cap\n" : "this CPU lacks it\n");
    }
    return false;
  });
  return lines;
}

}  // namespace swath::kernels
