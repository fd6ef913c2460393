#include "ops/gemm/gemm.h"

#include <cstring>

#include "base/views.h"
#include "ops/gemm/split.h"
#include "ops/movement/copy.h"

namespace swath::ops {

using kernels::GemmFamily;
using kernels::HalfGemmFamily;

// Long enough to make light of reloading the sums, and short enough to prefetch the next block of
// b.
constexpr int64_t kDepthPerBlock = 256;
// Rounding errors grow with the terms of one sum, of which this allows 128.
constexpr int64_t kFloat16DepthPerBlock = 64;

bool has_half_gemm(const Context& context, DType operands) {
  bool found = false;
  kernels::visit_table<HalfGemmFamily>([&](const kernels::Kernel<HalfGemmFamily>& kernel, Isa isa) {
    found = context.state().isas.has(isa) && kernel.declines(operands) == nullptr;
    return found;
  });
  return found;
}

PanelGemm::PanelGemm(const Context& context, const Activation& activation, DType operands)
    : context_(context),
      operands_(operands),
      half_(is_half() ? kernels::select<HalfGemmFamily>(context, operands).function()
                      : HalfGemmFamily::Function{}),
      kernel_(is_half() ? half_.product : kernels::select<GemmFamily>(context, {}).function()),
      epilogue_(context, activation),
      rows_per_step_(operands == DType::kFloat16 ? 2 : 1),
      depth_per_block_(operands == DType::kFloat16 ? kFloat16DepthPerBlock : kDepthPerBlock) {}

double PanelGemm::cycles(double rows, double depth, int64_t columns) const {
  constexpr double kFmaUnits = 2;
  const double steps = narrows() ? depth / 2 : depth * static_cast<double>(rows_per_step_);
  // A single vector of columns takes a load for each multiplication.
  const double vectors =
      columns <= kernel_.lanes ? 1.6 : static_cast<double>(ceil_div(columns, kernel_.lanes));
  return rows * steps * vectors / kFmaUnits;
}

int64_t PanelGemm::rows_per_block(int64_t depth, int64_t weights) const {
  const int64_t l2_floats = context_.state().caches.l2 / static_cast<int64_t>(sizeof(float));
  // Weights that stay in L2 cost nothing to meet again, so short blocks can stay in L1.
  const bool small_weights = weights <= l2_floats / 4;
  const int64_t room = small_weights ? context_.state().caches.l1 / 8 : l2_floats / 2;
  constexpr int64_t kWholeTiles = 24;  // of six rows or of eight
  // Narrowed rows repeat their inputs for each tap, which must not cut a 7 x 7 image in two.
  const int64_t least = narrows() && !small_weights ? 3 : 2;
  return std::clamp<int64_t>(room / std::max<int64_t>(depth, 1) / kWholeTiles, least, 11) *
         kWholeTiles;
}

std::string PanelGemm::explain() const {
  return is_half() ? kernels::explain<HalfGemmFamily>(context_, operands_)
                   : kernels::explain<GemmFamily>(context_, {});
}

kernels::GemmRows PanelGemm::narrowed(const kernels::GemmRows& a, float* to) const {
  if (!narrows()) return a;
  half_.narrow_rows(a, to);
  const int64_t depth = panel_rows(a.taps * a.depth);
  return {.matrix = to, .stride = depth, .count = a.count, .depth = depth};
}

void PanelGemm::pack_panel(const TensorView& b, const Panels& panels, int64_t panel,
                           float* to) const {
  const int last = b.rank() - 1;
  const Interval columns = panels.columns({panel, panel + 1});
  Shape padded = b.shape();
  padded[last] = panels.width(panel);
  if (columns.size() < padded[last]) std::memset(to, 0, product(padded) * sizeof(float));
  copy_here(context_, sliced(b, last, columns.begin, columns.size()),
            sliced(MutableView(to, padded), last, 0, columns.size()));
}

// The sum is taken in blocks that depend on the shape of b alone, so its bits do not depend on
// how rows and panels are shared among threads.
void PanelGemm::multiply(const PanelProduct& product) const {
  const kernels::GemmRows& a = product.a;
  kernels::GemmBlock block{a,
                           product.b,
                           product.columns,
                           product.bias,
                           product.addend,
                           product.addend_stride,
                           product.c,
                           product.c_stride,
                           epilogue_.low(),
                           epilogue_.high(),
                           product.prefetch};
  if (a.taps * a.depth <= depth_per_block_) {
    kernel_.multiply(block);
  } else {
    const int64_t width = round_up(product.columns, kernel_.lanes);
    const int64_t taps_per_block = std::max<int64_t>(1, depth_per_block_ / a.depth);
    const int64_t depth_per_block = round_up(even_size(a.depth, depth_per_block_), 16);
    for (int64_t tap = 0; tap < a.taps; tap += taps_per_block) {
      for (int64_t k = 0; k < a.depth; k += depth_per_block) {
        if (a.table != nullptr) block.a.table = a.table + tap * a.stride;
        block.a.offset = a.offset + k;
        block.a.taps = std::min(taps_per_block, a.taps - tap);
        block.a.depth = std::min(depth_per_block, a.depth - k);
        const bool last = tap + block.a.taps == a.taps && k + block.a.depth == a.depth;
        block.low = last ? epilogue_.low() : -Epilogue::kInfinity;
        block.high = last ? epilogue_.high() : Epilogue::kInfinity;
        kernel_.multiply(block);
        block.b += block.a.taps * block.a.depth * rows_per_step_ * width;
        block.bias = nullptr;
        block.addend = block.c;
        block.addend_stride = block.c_stride;
      }
    }
  }
  epilogue_.finish(product.c, a.count, product.columns, product.c_stride);
}

void PanelGemm::multiply(PanelProduct product, const Panels& panels, Interval range) const {
  const int64_t depth = product.a.taps * product.a.depth * rows_per_step_;
  int64_t width = 0;
  product.b += panels.first_column(range.begin) * depth;
  if (product.bias != nullptr) product.bias += panels.first_column(range.begin);
  for (int64_t panel = range.begin; panel < range.end; ++panel) {
    product.b += width * depth;
    product.c += width;
    if (product.bias != nullptr) product.bias += width;
    if (product.addend != nullptr) product.addend += width;
    product.columns = panels.columns({panel, panel + 1}).size();
    multiply(product);
    width = product.columns;
  }
}

}  // namespace swath::ops
