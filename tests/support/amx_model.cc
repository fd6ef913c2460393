// AMX's tiles belong to a thread. The model knows palette 1, with tiles of any size, and faults
// where the hardware would: on a tile that is not configured, and on shapes that do not fit each
// other.
#include "support/cpu_model.h"
#include "support/instruction_models.h"

#if defined(SWATH_HAS_CPU_MODEL)
#include <array>
#include <atomic>
#include <cstring>

namespace swath::test {
namespace {

struct ModelTile {
  int rows = 0, lanes = 0;
  std::array<std::array<uint32_t, 16>, 16> data{};
};

thread_local std::array<ModelTile, 8> model_tiles;
std::atomic<bool> amx_is_broken = false;

struct MemoryOperand {
  uint8_t* address;
  // The scaled index, which for a tile is the distance between its rows.
  int64_t stride;
  int instruction_length;
};

// Knows the forms that have a base register.
MemoryOperand memory_operand(const uint8_t* code, const mcontext_t& machine) {
  constexpr int kSaved[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                            REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
  const VexInstruction vex(code);
  const uint8_t* next = code + 5;
  int base = vex.rm;
  int64_t stride = 0;
  if ((base & 7) == 4) {
    const int scaled_index = *next++, index = (scaled_index >> 3 & 7) | (~code[1] >> 3 & 8);
    base = (base & 8) | (scaled_index & 7);
    if (index != 4) stride = machine.gregs[kSaved[index]] * (1 << (scaled_index >> 6));
  }
  int32_t displacement = vex.mode == 1 ? *next - (*next >> 7 << 8) : 0;
  if (vex.mode == 2) std::memcpy(&displacement, next, 4);
  next += vex.mode * vex.mode;
  return {std::bit_cast<uint8_t*>(machine.gregs[kSaved[base]] + displacement), stride,
          static_cast<int>(next - code)};
}

bool configure_model_tiles(const uint8_t* bytes) {
  std::array<uint8_t, 64> known{1};
  for (size_t i = 0; i < 8; ++i) {
    const uint8_t row_bytes = known[16 + 2 * i] = bytes[16 + 2 * i];
    const uint8_t rows = known[48 + i] = bytes[48 + i];
    if (row_bytes > 64 || row_bytes % 4 != 0 || rows > 16) return false;
    model_tiles[i] = {rows, row_bytes / 4};
  }
  return std::memcmp(bytes, known.data(), known.size()) == 0;
}

// Products of even and of odd bfloat16 numbers are summed apart, and join the tile's sum last.
uint32_t model_sum(bool in_floats, uint32_t sum, const ModelTile& a, int row, const ModelTile& b,
                   int column) {
  uint32_t even = 0, odd = 0;
  for (int k = 0; k < a.lanes; ++k) {
    const uint32_t left = a.data[row][k], right = b.data[k][column];
    if (left == 0 && right == 0) continue;  // padding, which is most of a small test's work
    if (in_floats) {
      even = add_flushed_product(even, left << 16, right << 16);
      odd = add_flushed_product(odd, left & 0xffff0000, right & 0xffff0000);
    } else {
      sum += product_of_quads(left, right);
    }
  }
  constexpr auto kOne = std::bit_cast<uint32_t>(1.0F);
  return in_floats ? add_flushed_product(sum, add_flushed_product(even, odd, kOne), kOne) : sum;
}

bool multiply_model_tiles(bool in_floats, ModelTile& c, const ModelTile& a, const ModelTile& b) {
  if (&c == &a || &c == &b || &a == &b) return false;
  if (a.rows != c.rows || a.lanes != b.rows || b.lanes != c.lanes) return false;
  for (int row = 0; row < c.rows; ++row) {
    for (int column = 0; column < c.lanes; ++column) {
      c.data[row][column] = model_sum(in_floats, c.data[row][column], a, row, b, column);
    }
  }
  if (amx_is_broken) c.data[15][15] = 0;
  return true;
}

}  // namespace

int model_amx_instruction(const uint8_t* code, mcontext_t& machine) {
  if (!VexInstruction::starts_at(code)) return 0;
  const VexInstruction vex(code);
  if (vex.operation == 0x049 && vex.mode == 3) {  // tilerelease
    model_tiles = {};
    return 5;
  }
  if (vex.operation == 0x049) {  // ldtilecfg
    const MemoryOperand from = memory_operand(code, machine);
    return configure_model_tiles(from.address + from.stride) ? from.instruction_length : 0;
  }
  if (vex.reg >= 8 || model_tiles[vex.reg].rows == 0) return 0;
  ModelTile& tile = model_tiles[vex.reg];
  switch (vex.operation) {
    case 0x349:  // tilezero
      tile.data = {};
      return 5;
    case 0x34b:    // tileloadd
    case 0x24b: {  // tilestored
      const MemoryOperand memory = memory_operand(code, machine);
      for (int row = 0; row < tile.rows; ++row) {
        void *inside = tile.data[row].data(), *outside = memory.address + row * memory.stride;
        const bool loads = vex.operation == 0x34b;
        std::memcpy(loads ? inside : outside, loads ? outside : inside, size_t{4} * tile.lanes);
      }
      return memory.instruction_length;
    }
    case 0x25c:  // tdpbf16ps
    case 0x15e:  // tdpbusd
      return vex.rm < 8 && vex.extra < 8 &&
                     multiply_model_tiles(vex.operation == 0x25c, tile, model_tiles[vex.rm],
                                          model_tiles[vex.extra])
                 ? 5
                 : 0;
    default:
      return 0;
  }
}

void break_amx_model() { amx_is_broken = true; }

}  // namespace swath::test
#endif
