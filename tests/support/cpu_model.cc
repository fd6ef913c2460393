#include "support/cpu_model.h"

#include <csignal>

#include "base/check.h"
#include "cpu/built_tiers.h"
#include "cpu/context_state.h"
#include "support/instruction_models.h"

namespace swath::test {

#if defined(SWATH_HAS_CPU_MODEL)
namespace {

int model_instruction(const uint8_t* code, mcontext_t& machine) {
  const int length = model_vector_instruction(code, machine);
  return length > 0 ? length : model_amx_instruction(code, machine);
}

// A trap is slow, so one does all the modelled instructions that follow each other.
void on_illegal_instruction(int, siginfo_t* info, void* frame) {
  mcontext_t& machine = static_cast<ucontext_t*>(frame)->uc_mcontext;
  const auto* trapped = static_cast<const uint8_t*>(info->si_addr);
  const bool is_ud2 = trapped[0] == 0x0f && trapped[1] == 0x0b;
  const uint8_t *first = trapped + (is_ud2 ? 2 : 0), *code = first;
  while (const int length = model_instruction(code, machine)) code += length;
  if (code == first) {
    std::signal(SIGILL, SIG_DFL);  // it traps again, and ends the program
  } else {
    machine.gregs[REG_RIP] += code - trapped;
  }
}

}  // namespace

void install_cpu_model() {
  struct sigaction action {};
  action.sa_sigaction = on_illegal_instruction;
  action.sa_flags = SA_SIGINFO;
  require(sigaction(SIGILL, &action, nullptr) == 0, "cannot handle SIGILL");
}

std::vector<std::string> modelled_tiers() {
  using enum Isa;
  std::vector<std::string> tiers;
  for (const auto& [isa, host] :
       {std::pair{kAvxVnni, kAvx2}, {kAvx512Bf16, kAvx512}, {kAmx, kAvx512}}) {
    if (is_built(isa) && detect_isas().has(host) && !detect_isas().has(isa)) {
      tiers.push_back(text(isa));
    }
  }
  return tiers;
}
#else
void install_cpu_model() { fail("only Linux on x86-64 has a model of instructions"); }

std::vector<std::string> modelled_tiers() { return {}; }
#endif

Context context_on_tier(const std::string& tier) {
  Context context({.threads = 1, .isa = tier});
  if (const auto isa = parse<Isa>(tier); !context.state().isas.has(isa)) {
    install_cpu_model();
    context.state().isas.add_if(true, isa);
  }
  return context;
}

}  // namespace swath::test
