// AVX-512's bfloat16 instructions and AVX-VNNI's, in the forms that take whole registers and no
// mask.
#include "support/instruction_models.h"

#if defined(SWATH_HAS_CPU_MODEL)
#include <cpuid.h>

#include <array>
#include <cstring>

namespace swath::test {
namespace {

using Register = std::array<uint32_t, 16>;

// Where XSAVE keeps each state component, or 0 if the CPU lacks it. Asking the CPU is slow in a
// virtual machine.
const std::array<uint32_t, 8> component_offsets = [] {
  std::array<uint32_t, 8> offsets{0, 160};
  for (const int component : {2, 6, 7}) {
    uint32_t unused = 0;
    __get_cpuid_count(0xd, component, &unused, &offsets[component], &unused, &unused);
  }
  return offsets;
}();

// The vector registers in a signal's frame, which has each of the first sixteen in three pieces.
class SavedRegisters {
 public:
  explicit SavedRegisters(void* area) : area_(static_cast<uint8_t*>(area)) {
    // A component that is all zero need not have been written.
    uint8_t& written = area_[512];
    for (const auto& [component, bytes] : {std::pair{1, 256}, {2, 256}, {6, 512}, {7, 1024}}) {
      if (component_offsets[component] == 0) continue;
      if ((written >> component & 1) == 0)
        std::memset(area_ + component_offsets[component], 0, bytes);
      written |= 1 << component;
    }
  }

  Register read(int index) const {
    Register value{};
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
    if (component_offsets[6] != 0) visit(area_ + component_offsets[6] + 32 * index, 8, 32);
  }

  uint8_t* area_;
};

uint32_t to_bfloat16(uint32_t bits) {
  if (std::isnan(std::bit_cast<float>(bits))) return bits >> 16 | 0x40;
  return (flushed(bits) + 0x7fff + (flushed(bits) >> 16 & 1)) >> 16;
}

void narrow_into(Register& to, int first_lane, const Register& from) {
  for (size_t i = 0; i < 8; ++i) {
    to[first_lane + i] = to_bfloat16(from[2 * i]) | to_bfloat16(from[2 * i + 1]) << 16;
  }
}

bool model_bfloat16(const uint8_t* code, const SavedRegisters& registers) {
  if ((code[1] & 0x0f) != 2 || (code[3] & 0xf7) != 0x40 || code[5] >> 6 != 3) {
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

bool is_vnni(const uint8_t* code) {
  if (!VexInstruction::starts_at(code)) return false;
  const VexInstruction vex(code);
  return vex.mode == 3 && (vex.operation == 0x550 || vex.operation == 0x552);
}

// vpdpbusd or vpdpwssd.
void model_vnni(const VexInstruction& vex, const SavedRegisters& registers) {
  const Register a = registers.read(vex.extra), b = registers.read(vex.rm);
  const Register sums = registers.read(vex.reg);
  Register result{};
  for (int i = 0; i < 8; ++i) {
    const auto halves = [&](int shift) -> uint32_t {
      return static_cast<int16_t>(a[i] >> shift) * static_cast<int16_t>(b[i] >> shift);
    };
    result[i] =
        sums[i] + (vex.operation == 0x550 ? product_of_quads(a[i], b[i]) : halves(0) + halves(16));
  }
  registers.write(vex.reg, result);
}

}  // namespace

int model_vector_instruction(const uint8_t* code, mcontext_t& machine) {
  if (is_vnni(code)) {
    model_vnni(VexInstruction(code), SavedRegisters(machine.fpregs));
    return 5;
  }
  return code[0] == 0x62 && model_bfloat16(code, SavedRegisters(machine.fpregs)) ? 6 : 0;
}

}  // namespace swath::test
#endif
