// A few rows, and any number of int8 rows, meet the weights in registers. For many float rows, each
// piece of the weights is expanded once into the first cache, for the float32 matrix kernel.
#include "ops/small_weights/linear.h"

#include <bit>
#include <cstring>

#include "cpu/parallel.h"
#include "ops/gemm/gemm.h"
#include "ops/gemm/split.h"
#include "ops/movement/copy.h"

namespace swath::ops {
namespace {

using kernels::LevelRun;
using kernels::SmallWeightsFamily;
using kernels::StripKernel;

constexpr std::string_view kOp = "fully_connected";

// From here on, expanding a weight once costs less than doing so for every four rows.
constexpr int64_t kRowsWorthAPanel = 13;
// It sets the order of the sums, so it is the same for every cache.
constexpr int64_t kPanelBytes = 32 << 10;
constexpr int kWidestStrip = 32;
constexpr int64_t kMostStrips = 8;  // in a panel

class PreparedSmallLinear final : public PreparedFloatLayer {
 public:
  PreparedSmallLinear(const Filter& filter, int64_t rows)
      : filter_(filter),
        coding_(filter.weights->origin<SmallMatrix>()->coding()),
        strips_(filter.weights->origin<SmallMatrix>()->strips(filter.context)),
        epilogue_(filter.context, filter.activation),
        rows_(rows) {
    const auto select = [&](const SmallWeightsFamily::Problem& problem) {
      return kernels::select<SmallWeightsFamily>(filter.context, problem).function();
    };
    const auto block = static_cast<uint64_t>(coding_.block);
    problem_ = {coding_.table != nullptr ? kernels::WeightCoding::kTable4 : values().coding()};
    problem_.has_table =
        values().coding() == kernels::WeightCoding::kLevels4 && !strips_[MatrixCoding::kZeroPoints];
    problem_.quantizes_rows = coding_.allows_int8 && std::has_single_bit(block) && block >= 16;
    kernel_ = select(problem_);
    for (const int part : {MatrixCoding::kScales, MatrixCoding::kZeroPoints}) {
      if (strips_[part]) expand_numbers_[part] = select({strips_[part]->coding()}).expand;
    }
    const float zero = coding_.unsigned_zero_point();
    usual_zero_.fill(zero);
    for (int i = 0; i < 16; ++i) {
      table_[i] = coding_.table != nullptr ? coding_.table[i] : static_cast<float>(i) - zero;
    }
    const bool uses_panels = !problem_.quantizes_rows && rows >= kRowsWorthAPanel;
    depth_ = uses_panels ? coding_.depth
                         : round_up(coding_.depth,
                                    problem_.quantizes_rows ? coding_.block : kernels::kStripStep);
    if (uses_panels) {
      gemm_.emplace(filter.context);
      finishing_gemm_.emplace(filter.context, filter.activation);
    }
    plan_tasks();
  }

  void run(const TensorView& x, const TensorView* addend, const MutableView& y) const override {
    if (rows_ == 0) return;
    const Context& context = filter_.context;
    std::optional<ScratchTensor> padded;
    std::optional<DenseInput> dense_addend;
    const DenseInput dense_x(context, x, DType::kFloat32);
    const void* a = dense_x.view().data();
    if (depth_ != coding_.depth) {
      padded.emplace(TensorInfo{DType::kFloat32, {rows_, depth_}});
      std::memset(padded->data(), 0, padded->info().bytes());
      copy(context, reshaped(dense_x.view(), {rows_, coding_.depth}),
           sliced<MutableView>(*padded, 1, 0, coding_.depth));
      a = padded->data();
    }
    const int64_t runs = problem_.quantizes_rows ? round_up(rows_, group_) * runs_per_row() : 0;
    const Scratch levels(runs * int64_t{sizeof(LevelRun)});
    if (runs > 0) a = quantized(static_cast<const float*>(a), levels.data<LevelRun>());
    if (addend != nullptr) {
      dense_addend.emplace(context, broadcast_to(*addend, y.shape()), DType::kFloat32);
    }
    const DenseOutput result(context, y, DType::kFloat32);
    const Call call{a, addend != nullptr ? dense_addend->view().data<float>() : nullptr,
                    result.view().data<float>()};
    parallel_ranges(context, row_parts_ * panels_, cycles_per_task_,
                    {scratch_.bytes(), Denormals::kFlush},
                    [this, call](Interval tasks, std::byte* scratch) {
                      const kernels::HookScope hooks(gemm_ ? gemm_->hooks() : kernels::Hooks());
                      for (int64_t i = tasks.begin; i < tasks.end; ++i) run_task(call, i, scratch);
                    });
    result.finish();
  }

  std::string explain() const override {
    const std::string own = kernels::explain<SmallWeightsFamily>(filter_.context, problem_);
    return gemm_ ? text(own.substr(0, own.find('\n')), " > ", gemm_->explain()) : own;
  }

 private:
  // All are dense.
  struct Call {
    const void* a;
    const float* addend;
    float* c;
  };

  const PackedStrips& values() const { return *strips_[MatrixCoding::kValues]; }
  int64_t runs_per_row() const {
    return depth_ / std::min<int64_t>(coding_.block, LevelRun::kLongest);
  }

  // A task is a part of the rows against one panel, which is one strip or a few.
  void plan_tasks() {
    constexpr int64_t kWholeTiles = 24;
    const Context& context = filter_.context;
    const int64_t strips = gemm_ ? std::min(gemm_->widest_panel() / kernel_.width, kMostStrips) : 1;
    panel_width_ = strips * kernel_.width;
    panels_ = ceil_div(coding_.columns(), panel_width_);
    group_ = rows_ == 1 ? 1 : kernel_.rows;

    const int64_t row_bytes = problem_.quantizes_rows ? depth_ : 4 * depth_;
    const int64_t fitting =
        std::max<int64_t>(4 * kWholeTiles, context.state().caches.l2 / 2 / row_bytes);
    const int64_t parts =
        std::max(ceil_div(rows_, fitting), 2 * (context.threads() - 1) / panels_ + 1);
    rows_per_part_ = round_up(std::max<int64_t>(1, ceil_div(rows_, parts)), kWholeTiles);
    row_parts_ = ceil_div(rows_, rows_per_part_);
    const double products = real(std::min(rows_, rows_per_part_) * depth_ * panel_width_);
    cycles_per_task_ = products / (problem_.quantizes_rows ? 2 : 1) / kernel_.width +
                       real(values().strip_bytes()) / costs_of(context).memory_bytes;

    for (const int part : {MatrixCoding::kScales, MatrixCoding::kZeroPoints}) {
      if (!strips_[part]) continue;
      numbers_[part] = scratch_.add<float>(strips_[part]->padded_depth() * panel_width_);
    }
    if (gemm_) panel_ = scratch_.add<float>(panel_depth() * panel_width_);
  }

  int64_t panel_depth() const {
    const int64_t most = std::clamp<int64_t>(kPanelBytes / 4 / panel_width_, 32, 256);
    return round_up(even_size(depth_, most), 16);
  }

  const LevelRun* quantized(const float* rows, LevelRun* to) const {
    const int64_t runs = runs_per_row(), whole = rows_ / group_ * group_;
    if (whole < rows_) std::memset(to + whole * runs, 0, group_ * runs * sizeof(LevelRun));
    parallel_ranges(filter_.context, rows_, real(depth_) / 2, [&](Interval range) {
      for (int64_t row = range.begin; row < range.end; ++row) {
        kernel_.quantize(rows + row * depth_, depth_, coding_.block,
                         to + row / group_ * group_ * runs + row % group_, group_);
      }
    });
    return to;
  }

  // Widens the strip's scales and zero points, into the place for strip `slot` of a panel.
  kernels::Strip ready_strip(int64_t index, int64_t slot, std::byte* scratch) const {
    static constexpr std::array<float, kWidestStrip> kZeros{}, kOnes = [] {
      std::array<float, kWidestStrip> ones{};
      ones.fill(1);
      return ones;
    }();
    const auto widened = [&](int part) -> kernels::BlockNumbers {
      if (!strips_[part]) return {usual_zero_.data(), 0};
      const int64_t blocks = strips_[part]->padded_depth();
      float* to = numbers_[part].in(scratch) + slot * blocks * kernel_.width;
      const kernels::Strip numbers{
          strips_[part]->strip(index), blocks, {kOnes.data(), 0}, {kZeros.data(), 0}};
      expand_numbers_[part](numbers, 0, blocks, kernel_.width, to, kernel_.width);
      return {to, kernel_.width};
    };
    return {values().strip(index), round_up(coding_.block, kernels::kStripStep),
            widened(MatrixCoding::kScales), widened(MatrixCoding::kZeroPoints), table_.data()};
  }

  void run_task(const Call& call, int64_t task, std::byte* scratch) const {
    const int64_t part = row_parts_ > 1 ? task / panels_ : 0, panel = task - part * panels_;
    const int64_t row = part * rows_per_part_, column = panel * panel_width_;
    const int64_t stride = coding_.columns(), at = row * stride + column;
    const bool has_runs = problem_.quantizes_rows;
    kernels::StripProduct product{
        .a = has_runs ? static_cast<const void*>(static_cast<const LevelRun*>(call.a) +
                                                 (row > 0 ? row * runs_per_row() : 0))
                      : static_cast<const float*>(call.a) + row * depth_,
        .a_stride = has_runs ? group_ : depth_,
        .rows = std::min(rows_per_part_, rows_ - row),
        .depth = depth_,
        .columns = std::min(panel_width_, stride - column),
        .scales = static_cast<const float*>(filter_.terms.scales_at(column)),
        .bias = static_cast<const float*>(filter_.terms.bias_at(column)),
        .addend = call.addend != nullptr ? call.addend + at : nullptr,
        .c = call.c + at,
        .c_stride = stride,
        .low = epilogue_.low(),
        .high = epilogue_.high()};
    if (gemm_) return multiply_by_panel(product, column / kernel_.width, scratch);
    product.strip = ready_strip(panel, 0, scratch);
    kernel_.multiply(product);
    epilogue_.finish(product.c, product.rows, product.columns, stride);
  }

  void multiply_by_panel(const kernels::StripProduct& whole, int64_t first_strip,
                         std::byte* scratch) const {
    const int64_t count = ceil_div(whole.columns, kernel_.width), step = panel_depth();
    const int64_t width = round_up(whole.columns, gemm_->lanes());
    kernels::Strip strips[kMostStrips];
    for (int64_t i = 0; i < count; ++i) strips[i] = ready_strip(first_strip + i, i, scratch);
    float* panel = panel_.in(scratch);
    PanelProduct product{{.matrix = whole.a, .stride = depth_, .count = whole.rows},
                         panel,
                         whole.columns,
                         whole.c,
                         whole.c_stride,
                         whole.scales,
                         whole.bias,
                         whole.addend,
                         whole.c_stride};
    for (int64_t k = 0; k < depth_; k += step) {
      product.a.offset = k;
      product.a.depth = std::min(step, depth_ - k);
      for (int64_t i = 0, column = 0; i < count; ++i, column += kernel_.width) {
        kernel_.expand(strips[i], k, product.a.depth, whole.columns - column, panel + column,
                       width);
      }
      (k + step < depth_ ? gemm_ : finishing_gemm_)->multiply(product);
      product.bias = nullptr;
      product.addend = whole.c;
    }
  }

  Filter filter_;
  const MatrixCoding& coding_;
  SmallMatrix::Strips strips_;
  Epilogue epilogue_;
  SmallWeightsFamily::Problem problem_{};
  StripKernel kernel_{};
  std::array<decltype(StripKernel::expand), MatrixCoding::kParts> expand_numbers_{};
  std::array<float, kWidestStrip> usual_zero_{};
  std::array<float, 16> table_{};
  // Only for many float rows. The second applies the activation.
  std::optional<PanelGemm> gemm_, finishing_gemm_;

  // The depth is padded for the kernel, and quantized rows are stored in groups of `group_`.
  int64_t rows_, depth_ = 0, group_ = 1;
  int64_t rows_per_part_ = 0, row_parts_ = 0, panel_width_ = 0, panels_ = 0;
  double cycles_per_task_ = 0;
  ScratchLayout scratch_;
  std::array<ScratchLayout::Slot<float>, MatrixCoding::kParts> numbers_{};
  ScratchLayout::Slot<float> panel_;
};

class SmallLinear final : public FloatLayer {
 public:
  SmallLinear(const Context& context, const FloatConstants& constants, const Activation& activation,
              bool inputs_first)
      : filter_(matrix_filter(kOp, context, constants, activation, {}, inputs_first)),
        plain_(context, {constants.weights}, {}, {}, inputs_first) {}

  TensorInfo check(const TensorInfo& x) const override { return plain_.check(x); }
  std::shared_ptr<const Prepared> prepare(const TensorView& x, const TensorView* addend,
                                          const TensorView& y) const override {
    check_operands(kOp, x, addend, y);
    return std::make_shared<const PreparedSmallLinear>(filter_, y.elements() / filter_.outputs());
  }

 private:
  Filter filter_;
  // It has the same rules, and is never prepared.
  Linear plain_;
};

}  // namespace

std::shared_ptr<const FloatLayer> make_small_linear(const Context& context,
                                                    const FloatConstants& constants,
                                                    const Activation& activation,
                                                    bool inputs_first) {
  return std::make_shared<const SmallLinear>(context, constants, activation, inputs_first);
}

}  // namespace swath::ops
