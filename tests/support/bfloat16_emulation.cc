#include "support/bfloat16_emulation.h"

#include "base/check.h"
#include "cpu/built_tiers.h"
#include "cpu/context_state.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <ucontext.h>

#include <array>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstring>

namespace swath::test {
namespace {

using Register = std::array<uint32_t, 16>;

// Where XSAVE keeps a state component. Asking the CPU is slow in a virtual machine.
std::array<uint32_t, 8> component_offsets;

// The vector registers in a signal's frame, which has each of the first sixteen in three pieces.
class SavedRegisters {
 public:
  explicit SavedRegisters(void* area) : area_(static_cast<uint8_t*>(area)) {
    // A component that is all zero need not have been written.
    uint8_t& written = area_[512];
    for (const auto& [component, bytes] : {std::pair{1, 256}, {2, 256}, {6, 512}, {7, 1024}}) {
      if ((written >> component & 1) == 0)
        std::memset(area_ + component_offsets[component], 0, bytes);
      written |= 1 << component;
    }
  }

  Register read(int index) const {
    Register value;
    for_each_piece(index, [&](const uint8_t* saved, int lane, size_t bytes) {
      std::memcpy(&value[lane], saved, bytes);
    });
    return value;
  }
  void write(int index, const Register& value) const {
    for_each_piece(index, [&](uint8_t* saved, int lane, size_t bytes) {
      std::memcpy(saved, &value[lane], bytes);
    });
  }

 private:
  template <class Visitor>
  void for_each_piece(int64_t index, const Visitor& visit) const {
    if (index >= 16) return visit(area_ + component_offsets[7] + 64 * (index - 16), 0, 64);
    visit(area_ + component_offsets[1] + 16 * index, 0, 16);
    visit(area_ + component_offsets[2] + 16 * index, 4, 16);
    visit(area_ + component_offsets[6] + 32 * index, 8, 32);
  }

  uint8_t* area_;
};

// These instructions round to nearest even and take denormals for zero, whatever the mode.
uint32_t flushed(uint32_t bits) { return (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits; }

uint32_t to_bfloat16(uint32_t bits) {
  if (std::isnan(std::bit_cast<float>(bits))) return bits >> 16 | 0x40;
  return (flushed(bits) + 0x7fff + (flushed(bits) >> 16 & 1)) >> 16;
}

uint32_t add_flushed_product(uint32_t sum, uint32_t a, uint32_t b) {
  const auto number = [](uint32_t bits) { return std::bit_cast<float>(flushed(bits)); };
  return flushed(std::bit_cast<uint32_t>(std::fma(number(a), number(b), number(sum))));
}

void narrow_into(Register& to, int first_lane, const Register& from) {
  for (size_t i = 0; i < 8; ++i) {
    to[first_lane + i] = to_bfloat16(from[2 * i]) | to_bfloat16(from[2 * i + 1]) << 16;
  }
}

// Knows the forms that take whole registers and no mask. They are six bytes long.
bool emulate_instruction(const uint8_t* code, const SavedRegisters& registers) {
  if (code[0] != 0x62 || (code[1] & 0x0f) != 2 || (code[3] & 0xf7) != 0x40 || code[5] >> 6 != 3) {
    return false;
  }
  const int extensions = ~code[1];
  const int target = (code[5] >> 3 & 7) | (extensions >> 4 & 8) | (extensions & 16);
  const Register a = registers.read((~code[2] >> 3 & 15) | (~code[3] << 1 & 16));
  const Register b = registers.read((code[5] & 7) | (extensions >> 2 & 24));
  Register result{};
  switch ((code[2] & 0x87) << 8 | code[4]) {
    case 0x652:  // vdpbf16ps
      result = registers.read(target);
      for (int i = 0; i < 16; ++i) {
        result[i] = add_flushed_product(result[i], a[i] & 0xffff0000, b[i] & 0xffff0000);
        result[i] = add_flushed_product(result[i], a[i] << 16, b[i] << 16);
      }
      break;
    case 0x772:  // vcvtne2ps2bf16
      narrow_into(result, 8, a);
      narrow_into(result, 0, b);
      break;
    default:
      return false;
  }
  registers.write(target, result);
  return true;
}

void on_illegal_instruction(int, siginfo_t* info, void* frame) {
  mcontext_t& machine = static_cast<ucontext_t*>(frame)->uc_mcontext;
  const SavedRegisters registers(machine.fpregs);
  const auto* first = static_cast<const uint8_t*>(info->si_addr);
  const uint8_t* code = first;
  while (emulate_instruction(code, registers)) code += 6;
  // Any other instruction traps again, and ends the program.
  if (code == first) std::signal(SIGILL, SIG_DFL);
  machine.gregs[REG_RIP] += code - first;
}

bool install_handler() {
  component_offsets[1] = 160;
  for (const int component : {2, 6, 7}) {
    uint32_t unused = 0;
    __get_cpuid_count(0xd, component, &unused, &component_offsets[component], &unused, &unused);
  }
  struct sigaction action {};
  action.sa_sigaction = on_illegal_instruction;
  action.sa_flags = SA_SIGINFO;
  return sigaction(SIGILL, &action, nullptr) == 0;
}

}  // namespace

bool can_emulate_bfloat16() {
  const IsaSet isas = detect_isas();
  return isas.has(Isa::kAvx512) && !isas.has(Isa::kAvx512Bf16) && is_built(Isa::kAvx512Bf16);
}

Context emulated_bfloat16_context(int threads) {
  static const bool installed = install_handler();
  require(installed, "cannot handle SIGILL");
  Context context({.threads = threads});
  context.state().isas.add_if(true, Isa::kAvx512Bf16);
  return context;
}

}  // namespace swath::test
#else
bool swath::test::can_emulate_bfloat16() { return false; }

swath::Context swath::test::emulated_bfloat16_context(int) { throw Error("bfloat16 needs x86"); }
#endif
