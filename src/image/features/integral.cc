// Integral images: each element is the sum of the samples above and to the left of it.
#include <cstring>

#include "cpu/parallel.h"
#include "image/dense_rows.h"
#include "kernels/statistics/statistics.h"
#include "swath/statistics.h"

namespace swath {
namespace {

TensorInfo check_integral(const TensorInfo& image, const IntegralOptions& options) {
  const image::ImageShape shape =
      image::check_image("integral", image, {DType::kUInt8, DType::kUInt16, DType::kFloat32});
  const bool allows_int32 = image.dtype == DType::kUInt8 && !options.squared;
  const DType dtype = options.dtype.value_or(allows_int32 ? DType::kInt32 : DType::kFloat64);
  require(dtype == DType::kFloat64 || (dtype == DType::kInt32 && allows_int32),
          "integral: dtype is ", dtype, "; it must be float64, or int32 for plain sums of uint8");
  require(dtype != DType::kInt32 || checked_mul(shape.height, shape.width) <= INT32_MAX / 255,
          "integral: image is ", image, ", whose sum could overflow int32; ask for dtype float64");
  return image::with_size({dtype, image.shape},
                          {checked_add(shape.height, 1), checked_add(shape.width, 1)});
}

}  // namespace

Result<TensorInfo> Integral::validate(const TensorInfo& image) const {
  return attempt([&] { return check_integral(image, options_); });
}

void Integral::run(const TensorView& image, const MutableView& out) const {
  require_output("integral", out, check_integral(image.info(), options_));
  require_apart("integral", image, out);
  if (out.elements() == 0) return;
  const auto kernel =
      kernels::select<kernels::IntegralFamily>(context_, {image.dtype(), out.dtype()}).function();
  const image::InputRows from(context_, image);
  const image::OutputRows to(context_, out);
  const int64_t sum_bytes = size_of(out.dtype());
  const int64_t pixel_bytes = to.channels() * sum_bytes;
  const int64_t height = from.height();
  const int64_t bands = std::min<int64_t>(
      {task_count(context_, static_cast<double>(image.elements())), context_.threads(), height});
  const int64_t pitch = round_up(from.length() * sum_bytes, kCacheLine);
  const Scratch column_sums(checked_mul(bands + 1, pitch));
  std::memset(column_sums.data(), 0, pitch);
  std::memset(to.row(0), 0, to.width() * pixel_bytes);

  // Each band starts from the sums of the columns above it, added up in the order of one thread.
  const double column_cycles = 0.2 * static_cast<double>(height);
  parallel_ranges(context_, bands > 1 ? from.length() : 0, column_cycles, [&](Interval columns) {
    for (int64_t band = 1; band < bands; ++band) {
      std::byte* sums = column_sums.data() + band * pitch + columns.begin * sum_bytes;
      std::memcpy(sums, sums - pitch, columns.size() * sum_bytes);
      const Interval above = even_part(height, bands, band - 1);
      for (int64_t y = above.begin; y < above.end; ++y) {
        kernel.add_row(from.row(y) + columns.begin * size_of(from.dtype()), sums, columns.size(),
                       options_.squared);
      }
    }
  });
  parallel_for(context_, bands, {}, [&](int64_t band, std::byte*) {
    std::byte* sums = column_sums.data() + band * pitch;
    const Interval rows = even_part(height, bands, band);
    for (int64_t y = rows.begin; y < rows.end; ++y) {
      kernel.add_row(from.row(y), sums, from.length(), options_.squared);
      std::memset(to.row(y + 1), 0, pixel_bytes);
      kernel.running_totals(sums, to.row(y + 1) + pixel_bytes, from.length(), from.channels());
    }
  });
  to.finish();
}

}  // namespace swath
