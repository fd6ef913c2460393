#include "ops/gemm/epilogue.h"

namespace swath::ops {

Epilogue::Epilogue(const Context& context, const Activation& activation, DType sums)
    : activation_(activation) {
  using kernels::CopyFamily;
  if (kernels::is_clamp(activation.kind)) return;
  function_ = kernels::select<kernels::ActivationFamily>(context, activation.kind).function();
  if (sums == DType::kFloat32) return;
  constexpr auto kRuns = CopyFamily::Pattern::kRuns;
  widen_ = kernels::select<CopyFamily>(context, {sums, DType::kFloat32, kRuns}).function();
  narrow_ = kernels::select<CopyFamily>(context, {DType::kFloat32, sums, kRuns}).function();
}

void Epilogue::finish_halves(Float16* block, int64_t rows, int64_t columns, int64_t stride) const {
  constexpr int64_t kPiece = 1024;
  float floats[kPiece];
  auto* wide = reinterpret_cast<std::byte*>(floats);
  for (int64_t column = 0; column < columns; column += kPiece) {
    const int64_t width = std::min(kPiece, columns - column);
    for (int64_t row = 0; row < rows; row += kPiece / width) {
      const int64_t height = std::min(kPiece / width, rows - row);
      auto* halves = reinterpret_cast<std::byte*>(block + row * stride + column);
      widen_({wide, halves, height, width, 4 * width, 4, 2 * stride, 2});
      finish_floats(floats, 1, height * width, 0);
      narrow_({halves, wide, height, width, 2 * stride, 2, 4 * width, 4});
    }
  }
}

}  // namespace swath::ops
