#include "image/pixels/map_pixels.h"

#include "cpu/parallel.h"
#include "image/dense_rows.h"

namespace swath::image {

using kernels::PixelOp;

void map_pixels(const Context& context, PixelOp op, const TensorView& a, const TensorView& b,
                const MutableView& out, const kernels::PixelParameters& parameters) {
  if (out.elements() == 0) return;
  const bool moves_bits = op == PixelOp::kLookUp || op == PixelOp::kLookUpByChannel;
  const int64_t out_bytes = size_of(out.dtype());
  const DType bits = out_bytes == 1   ? DType::kUInt8
                     : out_bytes == 2 ? DType::kUInt16
                                      : DType::kUInt32;
  const auto kernel = kernels::select<kernels::PixelFamily>(
                          context, {op, a.dtype(), moves_bits ? bits : out.dtype()})
                          .function();

  const auto is_overwritten_early = [&](const TensorView& input) {
    return may_overlap(input, out) && !(input.dtype() == out.dtype() && same_elements(input, out));
  };
  const InputRows first(context, a, is_overwritten_early(a));
  std::optional<InputRows> other;
  const InputRows& second = &a == &b ? first : other.emplace(context, b, is_overwritten_early(b));
  const OutputRows to(context, out);
  const bool one_run = first.is_one_run() && second.is_one_run() && to.is_one_run();
  const double cycles =
      moves_bits || op == PixelOp::kPhase ? 1 : 0.05 * static_cast<double>(out_bytes);
  parallel_ranges(
      context, to.height(), cycles * static_cast<double>(to.length()), [&](Interval rows) {
        const int64_t step = one_run ? rows.size() : 1;
        for (int64_t y = rows.begin; y < rows.end; y += step) {
          kernel(first.row(y), second.row(y), to.row(y), step * to.length(), parameters);
        }
      });
  to.finish();
}

void look_up_pixels(const Context& context, const TensorView& image, const void* table,
                    int64_t table_channels, const MutableView& out) {
  map_pixels(context, table_channels == 1 ? PixelOp::kLookUp : PixelOp::kLookUpByChannel, image,
             image, out, {.table = table, .channels = table_channels});
}

}  // namespace swath::image
