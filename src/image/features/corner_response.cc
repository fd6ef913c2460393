#include "image/features/corner_response.h"

#include <cmath>

#include "cpu/float_mode.h"

namespace swath::image {
namespace {

// A row of sums has this much room on either side, for its border and the kernels' tails.
constexpr int64_t kSumMargin = kernels::kFeatureBlock;
static_assert(kMaxCornerBlock <= kSumMargin / 2);

int64_t sum_pitch(int64_t width) { return round_up(width, kSumMargin) + 2 * kSumMargin; }
int64_t sum_bytes(int64_t width) { return 3 * sum_pitch(width) * size_of(DType::kFloat32); }

kernels::CornerMeasure measure_of(const CornerSpec& spec, DType image) {
  const FloatMode mode(Denormals::kKeep);
  const auto unit =
      static_cast<double>((spec.block << (spec.size - 1)) * (image == DType::kUInt8 ? 255 : 1));
  return {spec.block, static_cast<float>(1 / (unit * unit)), spec.k.has_value(),
          static_cast<float>(spec.k.value_or(0))};
}

// A block near an edge reflects onto rows that are at most half a block from its centre.
std::vector<Stage> kept_gradient_stages(const CornerSpec& spec) {
  std::vector<Stage> stages = gradient_stages(spec.size);
  stages[kDxStage].rows_kept = stages[kDyStage].rows_kept = spec.block | 1;
  return stages;
}

}  // namespace

void CornerSpec::check(const char* op) const {
  require(block >= 1 && block <= kMaxCornerBlock, op, ": block is ", block,
          "; it must be from 1 to ", kMaxCornerBlock);
  require(size == 3 || size == 5 || size == 7, op, ": size is ", size, "; it must be 3, 5 or 7");
  require(std::abs(k.value_or(0)) <= 1, op, ": k is ", k.value_or(0), "; it must be from -1 to 1");
}

CornerResponse::CornerResponse(const Context& context, const CornerSpec& spec, DType image)
    : size_(spec.size),
      gradient_type_(image == DType::kUInt8 && spec.size <= 5 ? DType::kInt16 : DType::kFloat32),
      measure_(measure_of(spec, image)),
      gradients_(linear_pipeline(context, image, gradient_type_, kept_gradient_stages(spec))),
      kernel_(kernels::select<kernels::CornerFamily>(context, gradient_type_).function()) {}

WindowPlacement CornerResponse::placement(const InputRows& image) const {
  return {size_ / 2, size_ / 2, image.width(), Border::kReflect101, Border::kReflect101, no_fill_};
}

int64_t CornerResponse::band_count(const Context& context, const InputRows& image) const {
  return std::min(gradients_.band_count(context, image.height(), image.width()),
                  ceil_div(image.height(), 4 * measure_.block));
}

int64_t CornerResponse::scratch_bytes(const InputRows& image) const {
  return sum_bytes(image.width()) + gradients_.scratch_bytes(image, placement(image));
}

CornerResponse::Band::Band(const CornerResponse& plan, const InputRows& image, int64_t first_row,
                           std::byte* scratch)
    : plan_(plan),
      image_(image),
      placement_(plan.placement(image)),
      sums_(reinterpret_cast<float*>(scratch)),
      next_row_(first_row),
      next_gradient_row_(std::max<int64_t>(first_row - plan.measure_.block / 2, 0)),
      gradients_(plan.gradients_, image, placement_, next_gradient_row_,
                 scratch + sum_bytes(image.width())) {}

// It is the products that are reflected at the edges, as in OpenCV. Reflecting the image would flip
// the sign of dx * dy.
void CornerResponse::Band::advance(float* responses) {
  const int64_t block = plan_.measure_.block, half = block / 2;
  const int64_t height = image_.height(), width = image_.width();
  for (; next_gradient_row_ <= std::min(next_row_ + half, height - 1); ++next_gradient_row_) {
    gradients_.advance();
  }
  const std::byte* dx[kMaxCornerBlock];
  const std::byte* dy[kMaxCornerBlock];
  for (int64_t i = 0; i < block; ++i) {
    const int64_t age = next_gradient_row_ - 1 - placement_.source_of(next_row_ - half + i, height);
    dx[i] = gradients_.row_of(kDxStage, age);
    dy[i] = gradients_.row_of(kDyStage, age);
  }
  float* const first = sums_ + kSumMargin;
  kernels::GradientProducts sums{first, first + sum_pitch(width), first + 2 * sum_pitch(width)};
  plan_.kernel_.sum_products(dx, dy, block, width, sums);
  for (float*& row : sums) {
    for (int64_t i = 1; i <= half; ++i) {
      for (const int64_t x : {-i, width - 1 + i}) row[x] = row[placement_.source_of(x, width)];
    }
    row -= half;
  }
  plan_.kernel_.respond(sums, width, plan_.measure_, responses);
  ++next_row_;
}

}  // namespace swath::image
