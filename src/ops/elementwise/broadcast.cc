#include "ops/elementwise/broadcast.h"

#include <cstring>
#include <limits>
#include <numeric>

#include "base/strided_loop.h"
#include "base/views.h"
#include "cpu/parallel.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

using kernels::ElementwiseBlock;
using kernels::ElementwiseFamily;
using kernels::VectorOp;

// The output and then the inputs. The output also fills the places that are left.
using OperandList = std::array<const TensorView*, StridedLoop::kMaxOperands>;

OperandList list_operands(const TensorView& y, Operands inputs) {
  OperandList list{&y, &y, &y, &y, &y};
  std::copy(inputs.begin(), inputs.end(), list.begin() + 1);
  return list;
}

StridedLoop loop_over(const OperandList& list) {
  return {list[0], list[1], list[2], list[3], list[4]};
}

double cycles_per_element(VectorOp op) {
  const bool transcendental = (op >= VectorOp::kExp && op <= VectorOp::kErf) ||
                              op == VectorOp::kTimesPower || op == VectorOp::kSnake;
  return transcendental ? 1.5 : 0.3;
}

// Runs a block of short rows, such as pixels with a number for each channel, as longer rows: an
// input that is the same in every row is written out several times. Returns the rows it has done.
int64_t run_joined_rows(ElementwiseFamily::Function kernel, VectorOp op, ElementwiseBlock block) {
  constexpr int64_t kLongestRow = 1024;
  if (block.columns > kLongestRow / 4 || block.rows < 32) return 0;
  // So many rows fill whole cache lines, which keeps the joined rows aligned.
  const int64_t unit = 16 / std::gcd(block.columns, int64_t{16});
  const int64_t joined = std::min(kLongestRow / block.columns, block.rows / 16) / unit * unit;
  if (joined < 2) return 0;
  alignas(64) std::byte patterns[StridedLoop::kMaxOperands][kLongestRow * sizeof(float)];
  for (int i = 0; i <= input_count(op); ++i) {
    ElementwiseBlock::Operand& operand = block.operands[i];
    const int64_t row_bytes = block.columns * size_of(operand_type(op, i));
    if (operand.row_stride != 0 && (operand.repeats || operand.row_stride != row_bytes)) return 0;
    if (operand.row_stride == 0 && !operand.repeats) {
      for (int64_t row = 0; row < joined; ++row) {
        std::memcpy(patterns[i] + row * row_bytes, operand.data, row_bytes);
      }
      operand.data = patterns[i];
    }
    operand.row_stride *= joined;
  }
  block.rows /= joined;
  block.columns *= joined;
  kernel(block);
  return block.rows * joined;
}

void run_range(ElementwiseFamily::Function kernel, VectorOp op, const StridedLoop& loop,
               Interval range) {
  const int64_t width = loop.length(0);
  while (range.size() > 0) {
    const int64_t row = range.begin / width;
    const int64_t column = range.begin % width;
    ElementwiseBlock block;
    block.columns = std::min(width - column, range.size());
    block.rows = block.columns < width
                     ? 1
                     : std::min(range.size() / width, loop.length(1) - row % loop.length(1));
    const StridedLoop::Pointers start = loop.at(1, row);
    for (int i = 0; i < StridedLoop::kMaxOperands; ++i) {
      const int64_t step = loop.byte_stride(i, 0);
      block.operands[i] = {start[i] + column * step, loop.byte_stride(i, 1), step == 0};
    }
    int64_t rows_done = run_joined_rows(kernel, op, block);
    if (rows_done == 0) {
      kernel(block);
      rows_done = block.rows;
    }
    range.begin += rows_done * block.columns;
  }
}

void run_loop(const Context& context, VectorOp op, const StridedLoop& loop) {
  const auto kernel = kernels::select<ElementwiseFamily>(context, op).function();
  // Threads part at whole cache lines.
  constexpr int64_t kGrain = 64;
  parallel_ranges(context, ceil_div(loop.elements(), kGrain), kGrain * cycles_per_element(op),
                  [&](Interval grains) {
                    run_range(
                        kernel, op, loop,
                        {grains.begin * kGrain, std::min(grains.end * kGrain, loop.elements())});
                  });
}

template <class To, class From>
To converted(From value) {
  if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    using Limits = std::numeric_limits<To>;
    const double real = value;
    if (real >= static_cast<double>(Limits::max())) return Limits::max();
    if (real <= static_cast<double>(Limits::min())) return Limits::min();
    return real == real ? static_cast<To>(real) : To{0};
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<double>(value));
  } else {
    return static_cast<To>(value);
  }
}

// Steps are in bytes.
using Conversion = void (*)(const std::byte* from, int64_t from_step, std::byte* to,
                            int64_t to_step, int64_t count);

template <class From, class To>
void convert(const std::byte* from, int64_t from_step, std::byte* to, int64_t to_step,
             int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    From value;
    if constexpr (std::is_same_v<From, bool>) {
      value = from[i * from_step] != std::byte{0};  // a file's bool may be any byte
    } else {
      std::memcpy(&value, from + i * from_step, sizeof value);
    }
    const To result = converted<To>(value);
    std::memcpy(to + i * to_step, &result, sizeof result);
  }
}

struct Conversions {
  Conversion widen, narrow;
};

Conversions conversions(DType stored, DType wide) {
  return visit_dtype_among<double, int64_t, uint64_t>(wide, [&]<class Wide>(Wide) {
    return visit_dtype(stored, []<class T>(T) {
      return Conversions{convert<T, Wide>, convert<Wide, T>};
    });
  });
}

}  // namespace

void map_vectors(const Context& context, VectorOp op, Operands inputs, const MutableView& y) {
  OperandList list = list_operands(y, inputs);
  const StridedLoop loop = loop_over(list);
  if (loop.elements() == 0) return;
  const auto suits_kernel = [&](int i) {
    const int64_t step = loop.byte_stride(i, 0);
    return list[i]->dtype() == operand_type(op, i) &&
           (step == 0 || step == size_of(list[i]->dtype()));
  };
  bool all_suit = true;
  for (int i = 0; i <= input_count(op); ++i) all_suit &= suits_kernel(i);
  if (all_suit) return run_loop(context, op, loop);

  const Dims order = memory_order(y);
  const DenseOutput output(context, y, operand_type(op, 0), order);
  std::optional<DenseInput> staged[StridedLoop::kMaxOperands];
  for (int i = 1; i <= input_count(op); ++i) {
    if (suits_kernel(i)) continue;
    TensorView input = *list[i];
    while (input.rank() < y.rank()) input = unsqueezed(input, 0);
    list[i] = &staged[i].emplace(context, input, operand_type(op, i), order).view();
  }
  list[0] = &output.view();
  run_loop(context, op, loop_over(list));
  output.finish();
}

void map_wide(const Context& context, DType wide, double cycles_per_element, Operands inputs,
              const MutableView& y, FunctionRef<void(WideChunk&)> formula) {
  const OperandList list = list_operands(y, inputs);
  const StridedLoop loop = loop_over(list);
  const auto count = static_cast<int>(inputs.size());
  Conversions convert[StridedLoop::kMaxOperands];
  for (int i = 0; i <= count; ++i) convert[i] = conversions(list[i]->dtype(), wide);

  parallel_ranges(context, loop.elements(), cycles_per_element + count + 1, [&](Interval range) {
    WideChunk chunk;
    loop.for_each_run(range, [&](const StridedLoop::Pointers& at, int64_t length) {
      for (int64_t done = 0; done < length; done += chunk.count) {
        chunk.count = std::min(length - done, WideChunk::kCapacity);
        for (int i = 1; i <= count; ++i) {
          const int64_t step = loop.byte_stride(i, 0);
          convert[i].widen(at[i] + done * step, step, chunk.memory[i - 1], 8, chunk.count);
        }
        formula(chunk);
        const int64_t step = loop.byte_stride(0, 0);
        convert[0].narrow(chunk.memory[0], 8, at[0] + done * step, step, chunk.count);
      }
    });
  });
}

void mul_add(const Context& context, const TensorView& a, const TensorView& b, const TensorView& c,
             const MutableView& y) {
  if (fits_float32(y.dtype())) return map_vectors(context, VectorOp::kMulAdd, {&a, &b, &c}, y);
  map_wide(context, DType::kFloat64, 1, {&a, &b, &c}, y, [](WideChunk& chunk) {
    double* values = chunk.input<double>(0);
    for (int64_t i = 0; i < chunk.count; ++i) {
      values[i] = values[i] * chunk.input<double>(1)[i] + chunk.input<double>(2)[i];
    }
  });
}

void rescale(const Context& context, const TensorView& x, const TensorView& center,
             const TensorView& factor, const TensorView& offset, const MutableView& y) {
  const Operands inputs{&x, &center, &factor, &offset};
  if (fits_float32(y.dtype())) return map_vectors(context, VectorOp::kRescale, inputs, y);
  map_wide(context, DType::kFloat64, 1, inputs, y, [](WideChunk& chunk) {
    double* values = chunk.input<double>(0);
    for (int64_t i = 0; i < chunk.count; ++i) {
      values[i] = (values[i] - chunk.input<double>(1)[i]) * chunk.input<double>(2)[i] +
                  chunk.input<double>(3)[i];
    }
  });
}

}  // namespace swath::ops
