#include "ops/gemm/gemm.h"

#include <cstring>

#include "base/views.h"
#include "ops/gemm/split.h"
#include "ops/movement/copy.h"

namespace swath::ops {

namespace {

using kernels::GemmFamily;

// Long enough to make light of reloading the sums, and short enough to prefetch the next block of
// b. It sets the order of the sums, so it is the same for every cache.
constexpr int64_t kStepsPerBlock = 256;
// Rounding errors grow with the terms of one sum.
constexpr int64_t kFloat16TermsPerBlock = 128;

// Null stays null.
template <class Void>
void move_by(Void*& pointer, int64_t bytes) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  if (pointer != nullptr) pointer = static_cast<Byte*>(pointer) + bytes;
}

}  // namespace

bool has_gemm(const Context& context, DType operands) {
  bool found = false;
  kernels::visit_table<GemmFamily>([&](const kernels::Kernel<GemmFamily>& kernel, Isa isa) {
    found =
        context.state().isas.has(isa) && kernel.declines(kernels::gemm_types(operands)) == nullptr;
    return found;
  });
  return found;
}

PanelGemm::PanelGemm(const Context& context, const Activation& activation, DType operands)
    : context_(context),
      types_(kernels::gemm_types(operands)),
      kernel_(kernels::select<GemmFamily>(context, types_).function()),
      epilogue_(context, activation, types_.sums),
      depth_per_block_(types_.sums == DType::kFloat16 ? kFloat16TermsPerBlock
                                                      : kStepsPerBlock * kernel_.step) {}

double PanelGemm::cycles(double rows, double depth, int64_t columns) const {
  const double narrow = costs_of(context_).vectors_in_a_narrow_panel;
  const double vectors =
      columns <= kernel_.lanes ? narrow : static_cast<double>(ceil_div(columns, kernel_.lanes));
  return rows * depth * vectors * kernel_.lanes / kernel_.speed;
}

int64_t PanelGemm::rows_per_block(int64_t row_bytes, int64_t weight_bytes) const {
  const CacheSizes& caches = context_.state().caches;
  // Weights that stay in L2 cost nothing to meet again, so short blocks can stay in L1.
  const bool small_weights = weight_bytes <= caches.l2 / 4;
  const int64_t room = (small_weights ? caches.l1 : caches.l2) / 2;
  constexpr int64_t kWholeTiles = 24;  // of six rows or of eight
  // Narrowed rows repeat their inputs for each tap, which must not cut a 7 x 7 image in two.
  const int64_t least = narrows() && !small_weights ? 3 : 2;
  return std::clamp<int64_t>(room / std::max<int64_t>(row_bytes, 1) / kWholeTiles, least, 11) *
         kWholeTiles;
}

std::string PanelGemm::explain() const { return kernels::explain<GemmFamily>(context_, types_); }

kernels::GemmRows PanelGemm::narrowed(const kernels::GemmRows& a, void* to) const {
  if (!narrows()) return a;
  kernel_.narrow_rows(a, to);
  const int64_t depth = round_up(a.taps * a.depth, kernel_.step);
  return {.matrix = to, .stride = depth, .count = a.count, .depth = depth};
}

void PanelGemm::convert_panel(const float* packed, int64_t depth, int64_t width, void* to) const {
  if (kernel_.narrow_panel != nullptr) return kernel_.narrow_panel(packed, depth, width, to);
  const Shape shape{depth * width};
  copy_here(context_, TensorView(packed, shape), MutableView(to, {types_.weights, shape}));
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
// how rows and panels are shared among threads. Each block is scaled before it is added.
void PanelGemm::for_each_block(const PanelProduct& product,
                               FunctionRef<void(const kernels::GemmBlock&, bool)> visit) const {
  const kernels::GemmRows& a = product.a;
  kernels::GemmBlock block{a,
                           product.b,
                           product.columns,
                           product.scales,
                           product.bias,
                           product.addend,
                           product.addend_stride,
                           product.c,
                           product.c_stride,
                           epilogue_.low(),
                           epilogue_.high(),
                           product.prefetch};
  if (a.taps * a.depth <= depth_per_block_) return visit(block, true);
  const int64_t width = round_up(product.columns, kernel_.lanes);
  const int64_t taps_per_block = std::max<int64_t>(1, depth_per_block_ / a.depth);
  const int64_t depth_per_block =
      round_up(even_size(a.depth, depth_per_block_), int64_t{16} * kernel_.step);
  for (int64_t tap = 0; tap < a.taps; tap += taps_per_block) {
    for (int64_t k = 0; k < a.depth; k += depth_per_block) {
      if (a.table != nullptr) block.a.table = a.table + tap * a.stride;
      block.a.offset = a.offset + k;
      block.a.taps = std::min(taps_per_block, a.taps - tap);
      block.a.depth = std::min(depth_per_block, a.depth - k);
      const bool last = tap + block.a.taps == a.taps && k + block.a.depth == a.depth;
      block.low = last ? epilogue_.low() : -Epilogue::kInfinity;
      block.high = last ? epilogue_.high() : Epilogue::kInfinity;
      visit(block, last);
      move_by(block.b, block.a.taps * block.a.depth * width * size_of(types_.weights));
      block.bias = nullptr;
      block.addend = block.c;
      block.addend_stride = block.c_stride;
    }
  }
}

void PanelGemm::multiply(const PanelProduct& product) const {
  for_each_block(product, [&](const kernels::GemmBlock& block, bool) { kernel_.multiply(block); });
  epilogue_.finish(product.c, product.a.count, product.columns, product.c_stride);
}

PanelProduct PanelGemm::for_panel(PanelProduct product, const Panels& panels, int64_t first,
                                  int64_t panel) const {
  const Interval columns = panels.columns({panel, panel + 1});
  const int64_t size = size_of(types_.sums), written = columns.begin - panels.first_column(first);
  move_by(product.b, columns.begin * product.a.taps * product.a.depth * size_of(types_.weights));
  move_by(product.scales, columns.begin * size);
  move_by(product.bias, columns.begin * size);
  move_by(product.c, written * size);
  move_by(product.addend, written * size);
  product.columns = columns.size();
  return product;
}

void PanelGemm::multiply(const PanelProduct& product, const Panels& panels, Interval range) const {
  for (int64_t panel = range.begin; panel < range.end; ++panel) {
    multiply(for_panel(product, panels, range.begin, panel));
  }
}

}  // namespace swath::ops
