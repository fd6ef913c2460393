// The parts of cpu_model.h. Each does the instruction at `code` to the registers in a signal's
// frame and returns its length, or returns 0 if it does not know the instruction or that would
// fault.
#pragma once

#include "support/cpu_model.h"

#if defined(SWATH_HAS_CPU_MODEL)
#include <ucontext.h>

#include <bit>
#include <cmath>
#include <cstdint>

namespace swath::test {

int model_vector_instruction(const uint8_t* code, mcontext_t& machine);
int model_amx_instruction(const uint8_t* code, mcontext_t& machine);

// The fields of an instruction with a three-byte VEX prefix, in the opcode map 0F38.
struct VexInstruction {
  static bool starts_at(const uint8_t* code) {
    return code[0] == 0xc4 && (code[1] & 0x1f) == 2 && code[2] >> 7 == 0;
  }
  explicit VexInstruction(const uint8_t* code)
      : operation((code[2] & 7) << 8 | code[3]),
        mode(code[4] >> 6),
        reg((code[4] >> 3 & 7) | (~code[1] >> 4 & 8)),
        rm((code[4] & 7) | (~code[1] >> 2 & 8)),
        extra(~code[2] >> 3 & 15) {}

  // The bit for 256-bit vectors, the two for the implied prefix, and the opcode.
  int operation;
  int mode, reg, rm, extra;
};

// The bfloat16 instructions round to nearest even and take denormals for zero, whatever the mode.
inline uint32_t flushed(uint32_t bits) {
  return (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits;
}

inline uint32_t add_flushed_product(uint32_t sum, uint32_t a, uint32_t b) {
  const auto number = [](uint32_t bits) { return std::bit_cast<float>(flushed(bits)); };
  return flushed(std::bit_cast<uint32_t>(std::fma(number(a), number(b), number(sum))));
}

// Four unsigned bytes by four signed ones.
inline uint32_t product_of_quads(uint32_t a, uint32_t b) {
  uint32_t sum = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    sum += static_cast<uint8_t>(a >> shift) * static_cast<int8_t>(b >> shift);
  }
  return sum;
}

}  // namespace swath::test
#endif
