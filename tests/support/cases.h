// Seeded random cases, run on every tier that the CPU has.
//
// SWATH_CASE=avx2:17 runs one case alone; a failure prints the whole command.
// SWATH_TEST_SMALL=1 shrinks `Case::size`, for emulated CPUs.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "base/check.h"
#include "support/expect.h"
#include "swath/context.h"

namespace swath::test {

// Draws the same numbers for a seed on every tier and with every compiler. Draw in separate
// statements or inside braces: the order of a call's arguments is the compiler's choice.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  // Both ends are included.
  int64_t between(int64_t low, int64_t high);
  double real(double low, double high);
  bool chance(double probability) { return real(0, 1) < probability; }
  // A length of a tensor: like `between`, but short under emulation.
  int64_t size(int64_t low, int64_t high);

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int64_t>(choices.size()) - 1)];
  }
  template <NamedEnum Enum>
  Enum pick() {
    return static_cast<Enum>(between(0, names_of(Enum{}).values.size() - 1));
  }

  // Dense, against a guard page, and uniform in [low, high], as far as an integer type reaches.
  Tensor tensor(const TensorInfo& info, double low = -1, double high = 1);
  // The same values against a guard page, with strides that are permuted, spread or reversed.
  Tensor scattered(const TensorView& values);
  // `scattered` one time in three, and otherwise a dense copy against a guard page.
  Tensor sometimes_scattered(const TensorView& values);

 private:
  uint64_t next();

  uint64_t state_;
};

class Case : public Random {
 public:
  Case(int seed, Context one_thread, Context many_threads)
      : Random(seed),
        seed(seed),
        context(std::move(one_thread)),
        threaded(std::move(many_threads)) {}

  // Added to the report if the case fails.
  template <class... Pieces>
  void describe(const Pieces&... pieces) {
    description += text(pieces..., " ");
  }

  // Calls `compute(context, output)` on one thread and on many, into guarded and sometimes
  // scattered outputs. Expects the same bits from both, and nothing written between elements.
  Tensor run(const TensorInfo& output,
             FunctionRef<void(const Context&, const MutableView&)> compute);

  // The same for an operator, which `make(context)` builds.
  template <class Make, class... Views>
  Tensor run_operator(const Make& make, const Views&... inputs) {
    (describe(inputs.info(), " strides ", inputs.strides()), ...);
    return run(
        make(context).validate(inputs.info()...).value(),
        [&](const Context& on, const MutableView& output) { make(on).run(inputs..., output); });
  }

  // Counts from 0, so `seed % n` walks through n options where chance might miss one.
  const int seed;
  const Context context;
  const Context threaded;  // 2, 3, 7 or 64 threads, by the seed
  std::string description;
};

struct TableRow {
  std::string family, kernel, tier;
};

// Tiers that have a model (see cpu_model.h) run if `rows` names them. kBFloat16 adds those for it.
enum class Emulation : uint8_t { kNone, kBFloat16 };

// Runs `count` cases on each tier, and stops at the first that fails. Afterwards every one of
// `rows` that the CPU can run must have been selected.
void for_each_case(int count, const std::vector<TableRow>& rows, FunctionRef<void(Case&)> body,
                   Emulation emulation = Emulation::kNone);

inline void for_each_case(int count, FunctionRef<void(Case&)> body) {
  for_each_case(count, {}, body);
}

// One single-threaded context for each tier, for examples with known answers.
void for_each_tier(FunctionRef<void(const Context&)> body);

}  // namespace swath::test
