#include "ops/quantized/columns.h"

#include <cmath>
#include <cstring>

#include "base/dtypes.h"
#include "cpu/parallel.h"
#include "ops/movement/copy.h"
#include "ops/quantized/coding.h"

namespace swath::ops {
namespace {

// Kernels read whole panels of each array.
int64_t array_length(const LevelMatrices& matrices) {
  return round_up(matrices.all_columns() + 64, 16);
}

// One column's weights and their zero point, as uint8.
class LevelRun {
 public:
  LevelRun(const LevelMatrices& matrices, const uint8_t* levels, const int32_t* zero_points,
           int64_t column)
      : first_(levels + column * matrices.length()),
        count_(matrices.length()),
        flip_(matrices.flip() ^ 0x80),
        origin_(128 + (zero_points != nullptr ? zero_points[column] : 0)) {}

  int64_t sum() const {
    return add_up([](uint8_t level) { return level; }) - count_ * origin_;
  }
  int64_t total() const {
    return add_up([this](uint8_t level) { return magnitude(level); });
  }
  uint8_t largest() const {
    uint8_t most[kBlock] = {};
    int64_t i = 0;
    for (; i + kBlock <= count_; i += kBlock) {
      for (int j = 0; j < kBlock; ++j)
        most[j] = std::max(most[j], magnitude(first_[i + j] ^ flip_));
    }
    for (; i < count_; ++i) most[0] = std::max(most[0], magnitude(first_[i] ^ flip_));
    return *std::max_element(most, most + kBlock);
  }

 private:
  // Blocks of a fixed length are what compilers turn into vector code at -O2.
  static constexpr int kBlock = 32;

  uint8_t magnitude(uint8_t level) const {
    return std::max(level, origin_) - std::min(level, origin_);
  }
  template <class Term>
  int64_t add_up(const Term& term) const {
    int64_t sum = 0, i = 0;
    for (; i + kBlock <= count_; i += kBlock) {
      uint16_t block = 0;
      for (int j = 0; j < kBlock; ++j) block += term(first_[i + j] ^ flip_);
      sum += block;
    }
    for (; i < count_; ++i) sum += term(first_[i] ^ flip_);
    return sum;
  }

  const uint8_t* first_;
  int64_t count_;
  uint8_t flip_, origin_;
};

// Calls `store(column, value)` for each column, if the parameter is given.
template <class T, class Store>
void read_per_column(const Context& context, const LevelMatrices& matrices, const char* name,
                     const std::optional<TensorView>& given, bool has_right_type, const char* types,
                     const Store& store) {
  if (!given) return;
  const std::string_view op = matrices.op();
  require(has_right_type, op, ": ", name, " is ", given->dtype(), "; it must be ", types);
  const int64_t count = given->elements(), all = matrices.all_columns();
  // A batch of matrices may share one list, but each group of a convolution has its own channels.
  const bool is_shared = matrices.kind != ProductKind::kConv && count == matrices.columns;
  require(count == 1 || count == all || is_shared, op, ": ", name, " has the shape ",
          given->shape(), "; it must have one element, or one for each output channel");
  const DenseInput dense(context, *given, dtype_of<T>());
  const T* values = dense.view().template data<T>();
  for (int64_t column = 0, i = 0; column < all; ++column, i = i + 1 < count ? i + 1 : 0) {
    store(column, values[i]);
  }
}

}  // namespace

std::shared_ptr<const LevelSummary> LevelSummary::of(const Context& context, const Weights& weights,
                                                     const LevelMatrices& matrices,
                                                     const int32_t* zero_points) {
  const auto summarize = [&](const Tensor& tensor) {
    // The order within a column does not matter here.
    const bool is_ready = matrices.kind == ProductKind::kConv && tensor.is_dense();
    const Tensor dense = is_ready ? tensor : matrices.by_column(context, tensor);
    const auto* levels = static_cast<const uint8_t*>(dense.data());
    const int64_t columns = matrices.all_columns();
    auto summary = std::make_shared<LevelSummary>();
    summary->sums.resize(columns);
    summary->totals.resize(columns);
    std::vector<uint8_t> largest(columns);
    parallel_ranges(context, columns, static_cast<double>(matrices.length()), [&](Interval range) {
      for (int64_t column = range.begin; column < range.end; ++column) {
        const LevelRun run(matrices, levels, zero_points, column);
        summary->sums[column] = run.sum();
        summary->totals[column] = run.total();
        largest[column] = run.largest();
      }
    });
    if (dense.elements() == 0) return summary;
    summary->largest_weight = std::ranges::max(largest);
    summary->largest_total = std::ranges::max(summary->totals);
    summary->has_minus_128 =
        std::memchr(levels, 0x80 ^ matrices.flip(), dense.elements()) != nullptr;
    return summary;
  };
  return weights.packed<LevelSummary>(context, matrices.format("summary", {}, zero_points),
                                      summarize);
}

int64_t ColumnBuilder::bytes(const LevelMatrices& matrices) {
  return checked_mul(array_length(matrices), 6 * sizeof(int32_t));
}

ColumnBuilder::ColumnBuilder(const Context& context, const LevelMatrices& matrices,
                             const QuantizedWeights& given, std::byte* memory)
    : matrices_(matrices) {
  std::memset(memory, 0, bytes(matrices));
  const int64_t length = array_length(matrices);
  sums_ = reinterpret_cast<int32_t*>(memory);
  bias_ = sums_ + length;
  large_bias_ = bias_ + length;
  int32_t* zero_points = large_bias_ + length;
  auto* scales = reinterpret_cast<float*>(zero_points + length);
  float* real_bias = scales + length;
  columns_ = {sums_, bias_, scales};

  const std::string_view op = matrices.op();
  const auto& [levels, scale, zero_point, bias] = given;
  std::fill_n(scales, matrices.all_columns(), 1.0F);
  read_per_column<float>(context, matrices, "the weights' scale", scale,
                         scale && is_float(scale->dtype()), "a float", [&](int64_t i, float value) {
                           require(std::isfinite(value), op, ": the weights' scale holds ", value,
                                   "; it must be finite");
                           scales[i] = value;
                         });
  std::fill_n(zero_points, matrices.all_columns(), -matrices.flip());
  read_per_column<int64_t>(
      context, matrices, "the weights' zero point", zero_point,
      zero_point && is_integer(zero_point->dtype()), "an integer", [&](int64_t i, int64_t value) {
        zero_points[i] = byte_coding(op, "the weights", matrices.dtype, value).zero_point - 128;
      });
  if (std::any_of(zero_points, zero_points + length, [](int32_t value) { return value != 0; })) {
    columns_.zero_points = zero_points;
  }

  if (bias && matrices.kind == ProductKind::kConv) {
    require(bias->shape() == Shape{matrices.all_columns()}, op, ": the bias has the shape ",
            bias->shape(), "; it must be [", matrices.all_columns(), "]");
  }
  if (bias && is_float(bias->dtype())) {
    read_per_column<float>(context, matrices, "bias", bias, true, "",
                           [&](int64_t i, float value) { real_bias[i] = value; });
    columns_.real_bias = real_bias;
  } else {
    read_per_column<int32_t>(context, matrices, "bias", bias,
                             bias && bias->dtype() == DType::kInt32, "int32 or a float",
                             [&](int64_t i, int32_t value) { bias_[i] = value; });
  }
}

template <class SumOf, class TotalOf>
kernels::QuantizedColumns ColumnBuilder::finish(const SumOf& sum_of, const TotalOf& total_of) {
  const int64_t length = matrices_.length();
  for (int64_t column = 0; column < matrices_.all_columns(); ++column) {
    sums_[column] = static_cast<int32_t>(sum_of(column));
    const int64_t room = INT32_MAX - std::abs(int64_t{bias_[column]});
    if (length <= kTermsThatAlwaysFit && length * 255 * 255 <= room) continue;
    const int64_t largest = 255 * total_of(column);
    require(largest <= INT32_MAX, matrices_.op(), ": a sum of ", length,
            " products with these weights could reach ", largest, ", which 32 bits cannot hold");
    if (largest <= room) continue;
    large_bias_[column] = std::exchange(bias_[column], 0);
    columns_.large_bias = large_bias_;
  }
  return columns_;
}

kernels::QuantizedColumns ColumnBuilder::finish(const LevelSummary& summary) {
  return finish([&](int64_t i) { return summary.sums[i]; },
                [&](int64_t i) { return summary.totals[i]; });
}

kernels::QuantizedColumns ColumnBuilder::finish(const uint8_t* levels_by_column) {
  const auto run = [&](int64_t i) {
    return LevelRun(matrices_, levels_by_column, zero_points(), i);
  };
  return finish([&](int64_t i) { return run(i).sum(); }, [&](int64_t i) { return run(i).total(); });
}

}  // namespace swath::ops
