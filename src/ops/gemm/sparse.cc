#include "ops/gemm/sparse.h"

#include "base/views.h"
#include "cpu/costs.h"

namespace swath::ops {
namespace {

// With fewer rows the time goes in fetching weights.
constexpr int64_t kLeastSparseRows = 8;

kernels::GemmRows some_rows(kernels::GemmRows a, int64_t first, int64_t count) {
  if (a.table != nullptr) {
    a.table += first;
  } else {
    a.offset += first * a.stride;
  }
  a.count = count;
  return a;
}

}  // namespace

std::optional<SparseGemm> SparseGemm::of(const Context& context, const PanelGemm& dense,
                                         const Panels& panels, int64_t depth) {
  // Another tier's kernel may round otherwise, and a matrix unit is faster than any skipping.
  if (dense.operands() != DType::kFloat32 || depth == 0 || depth % dense.lanes() != 0 ||
      kernels::select<kernels::SparseGemmFamily>(context, {}).isa !=
          kernels::select<kernels::GemmFamily>(context, {}).isa) {
    return {};
  }
  SparseGemm sparse(context, dense, panels);
  return sparse.full_panels_ > 0 ? std::optional(std::move(sparse)) : std::nullopt;
}

SparseGemm::SparseGemm(const Context& context, const PanelGemm& dense, const Panels& panels)
    : dense_(dense),
      panels_(panels),
      kernel_(kernels::select<kernels::SparseGemmFamily>(context, {}).function()),
      width_(dense.widest_panel()) {
  while (full_panels_ < panels.count() &&
         panels.columns({full_panels_, full_panels_ + 1}).size() == width_) {
    ++full_panels_;
  }
  // The rows and their sums pass through the same cache.
  const int64_t steps = context.state().caches.l1 * 3 / 4 / (kernel_.panels * width_ * 4);
  piece_ = static_cast<int>(std::clamp<int64_t>(steps / 16 * 16, 16, kernels::kLongestPiece));

  const CoreCosts costs = costs_of(context);
  for (int count = 1; count <= kernel_.panels; ++count) {
    const auto vectors = static_cast<double>(count * width_) / dense.lanes();
    const double arithmetic = kernel_.rows * vectors / 2;
    const double step = std::max({1.1 * arithmetic, (vectors + kernel_.rows) * costs.sparse_load,
                                  costs.shortest_sparse_step});
    const double start = (costs.start_a_sparse_piece + 2 * arithmetic) / piece_;
    break_even_[count] = (arithmetic - start) / step;
  }
}

int64_t SparseGemm::sum_bytes(int64_t rows) const {
  return groups(rows) * kernel_.rows * kernel_.panels * width_ * 4;
}

int64_t SparseGemm::mask_count(const kernels::GemmRows& a) const {
  return product({groups(a.count), a.taps, ceil_div(a.depth, piece_)});
}

int64_t SparseGemm::scratch_bytes(int64_t rows, int64_t taps, int64_t depth) const {
  // Each block of depth may end in a short piece.
  const int64_t masks = 2 * mask_count({.count = rows, .taps = taps, .depth = depth});
  return checked_add(sum_bytes(rows), checked_mul(masks, sizeof(uint64_t)));
}

double SparseGemm::find(const PanelProduct& product, uint64_t* masks) const {
  int64_t steps = 0;
  dense_.for_each_block(product, [&](const kernels::GemmBlock& block, bool) {
    steps += kernel_.find(block.a, piece_, masks);
    masks += mask_count(block.a);
  });
  const kernels::GemmRows& a = product.a;
  return static_cast<double>(steps) / static_cast<double>(groups(a.count) * a.taps * a.depth);
}

void SparseGemm::multiply(const PanelProduct& product, Interval range, std::byte* scratch) const {
  const int64_t rows = product.a.count, count = std::min(range.end, full_panels_) - range.begin;
  if (rows < kLeastSparseRows || count <= 0) return dense_.multiply(product, panels_, range);
  const int64_t parts = ceil_div(count, kernel_.panels);
  auto* masks = reinterpret_cast<uint64_t*>(scratch + sum_bytes(rows));

  // A sample of a few rows rules out most operands that lack zeros, at next to no cost.
  const double highest = break_even_[ceil_div(count, parts)];
  PanelProduct first = dense_.for_panel(product, panels_, range.begin, range.begin);
  PanelProduct sample = first;
  sample.a = some_rows(first.a, rows / 2, 4);
  const double share = find(sample, masks) < highest + 0.04 ? find(first, masks) : 1;
  if (share >= highest) return dense_.multiply(product, panels_, range);

  const auto multiply_densely = [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) {
      dense_.multiply(dense_.for_panel(product, panels_, range.begin, panel));
    }
  };
  for (int64_t i = 0; i < parts; ++i) {
    const Interval part = even_part(count, parts, i);
    if (share < break_even_[part.size()]) {
      multiply_panels(dense_.for_panel(product, panels_, range.begin, range.begin + part.begin),
                      static_cast<int>(part.size()), masks, reinterpret_cast<float*>(scratch));
    } else {
      multiply_densely(range.begin + part.begin, range.begin + part.end);
    }
  }
  multiply_densely(range.begin + count, range.end);
}

void SparseGemm::multiply_panels(const PanelProduct& product, int count, const uint64_t* masks,
                                 float* sums) const {
  const int64_t panel_stride = product.a.taps * product.a.depth * width_;
  dense_.for_each_block(product, [&](const kernels::GemmBlock& block, bool is_last) {
    const auto multiply_densely = [&](int64_t row, int64_t rows) {
      for (int64_t panel = 0; panel < count; ++panel) {
        const auto moved = [&](const void* floats, int64_t offset) {
          return floats != nullptr ? static_cast<const float*>(floats) + offset : nullptr;
        };
        const int64_t column = panel * width_;
        kernels::GemmBlock own = block;
        own.a = some_rows(block.a, row, rows);
        own.b = moved(block.b, panel * panel_stride);
        own.scales = moved(block.scales, column);
        own.bias = moved(block.bias, column);
        own.addend = moved(block.addend, row * block.addend_stride + column);
        own.c = static_cast<float*>(block.c) + row * block.c_stride + column;
        dense_.kernel().multiply(own);
      }
    };
    const float* next = static_cast<const float*>(block.b) + block.a.taps * block.a.depth * width_;
    kernel_.multiply({block, count, panel_stride, piece_, masks, sums,
                      is_last ? next + (count - 1) * panel_stride : next, multiply_densely});
    masks += mask_count(block.a);
  });
  dense_.epilogue().finish(product.c, product.a.count, count * width_, product.c_stride);
}

}  // namespace swath::ops
