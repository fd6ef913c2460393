// HSV and Lab. No multiply and add are fused, so that every tier gets the same bits.
#include "base/arithmetic.h"
#include "kernels/accepts_only.h"
#include "kernels/color/color.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using Op = ColorSpaceOp;
using Colors = FloatVec[3];

// c0 + c1 x + c2 x^2 + ...
template <class... Higher>
HWY_INLINE FloatVec series(FloatVec x, float c0, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(c0);
  } else {
    return series(x, higher...) * x + splat(c0);
  }
}

template <bool kBytes>
HWY_INLINE void rgb_to_hsv(Colors& c) {
  const FloatVec zero = splat(0), red = c[0], green = c[1], blue = c[2];
  const FloatVec value = hn::Max(hn::Max(red, green), blue);
  const FloatVec spread = value - hn::Min(hn::Min(red, green), blue);
  // In sixths of a turn, times the spread.
  const FloatVec hue = hn::IfThenElse(value == red, green - blue,
                                      hn::IfThenElse(value == green, blue - red + spread * splat(2),
                                                     red - green + spread * splat(4)));
  if constexpr (kBytes) {
    // The quotient has 12 fraction bits, as OpenCV's does, so that ranges of hue carry over
    // exactly.
    const auto scaled = [](FloatVec x, float factor, FloatVec divisor) SWATH_INLINE_LAMBDA {
      const FloatVec quotient = hn::Round(splat(factor * 4096) / hn::Max(divisor, splat(1)));
      return hn::Floor((x * quotient + splat(2048)) * splat(1.0F / 4096));
    };
    c[0] = scaled(hue, 30, spread);
    c[0] += hn::IfThenElseZero(c[0] < zero, splat(180));
    c[1] = scaled(spread, 255, value);
  } else {
    c[0] = hn::IfThenZeroElse(spread == zero, hue / spread * splat(60));
    c[0] += hn::IfThenElseZero(c[0] < zero, splat(360));
    c[0] = hn::IfThenZeroElse(c[0] == splat(360), c[0]);
    c[1] = hn::IfThenZeroElse(value == zero, spread / hn::Abs(value));
  }
  c[2] = value;
}

template <bool kBytes>
HWY_INLINE void hsv_to_rgb(Colors& c) {
  FloatVec sixths = c[0] * splat(kBytes ? 1.0F / 30 : 1.0F / 60);
  sixths -= hn::Floor(sixths * splat(1.0F / 6)) * splat(6);
  const FloatVec value = c[2];
  const FloatVec spread = kBytes ? c[1] * splat(1.0F / 255) * value : c[1] * value;
  // A channel is full within a sixth of a turn of its own hue, and falls over the next sixth.
  const FloatVec falls[] = {splat(2) - hn::Abs(sixths - splat(3)),
                            hn::Abs(sixths - splat(2)) - splat(1),
                            hn::Abs(sixths - splat(4)) - splat(1)};
  SWATH_UNROLL for (int i = 0; i < 3; ++i) c[i] =
      value - spread * clamp(falls[i], splat(0), splat(1));
}

// sRGB's curve and its inverse, from 0 to 1. The series are minimax fits, within 1.1e-5 relative
// and 7e-6 absolute.
HWY_INLINE FloatVec linear_of(FloatVec level) {
  const FloatVec base = level * splat(1 / 1.055F) + splat(0.055F / 1.055F);
  const FloatVec curve = base * base *
                         series(hn::Sqrt(base), 0.0358971504F, 1.33501979F, -0.797677486F,
                                0.752180975F, -0.431706841F, 0.106297136F);
  return hn::IfThenElse(level > splat(0.04045F), curve, level * splat(1 / 12.92F));
}

HWY_INLINE FloatVec level_of(FloatVec linear) {
  const FloatVec curve = series(hn::Sqrt(hn::Sqrt(linear)), -0.0613401722F, 0.162025893F,
                                1.25540557F, -0.57748439F, 0.289534087F, -0.0681475589F);
  return hn::IfThenElse(linear > splat(0.0031308F), curve, linear * splat(12.92F));
}

// Within 2e-6, relative. A third of the bits gives a guess at the reciprocal, which a series mends.
HWY_INLINE FloatVec cube_root(FloatVec x) {
  const hn::RebindToSigned<Floats> di;
  const FloatVec third = hn::ConvertTo(kFloats, hn::BitCast(di, x)) * splat(1.0F / 3);
  const FloatVec guess = hn::BitCast(kFloats, hn::Set(di, 0x54a23300) - hn::NearestInt(third));
  const FloatVec root = x * guess * guess;
  return root *
         series(root * guess, 3.17269924F, -5.08027323F, 4.76017458F, -2.30367449F, 0.451073858F);
}

// Between linear RGB and XYZ as shares of D65's white.
constexpr float kWhite[] = {0.950456F, 1, 1.088754F};
constexpr float kToXyz[3][3] = {{0.412453F, 0.357580F, 0.180423F},
                                {0.212671F, 0.715160F, 0.072169F},
                                {0.019334F, 0.119193F, 0.950227F}};
constexpr float kFromXyz[3][3] = {{3.240481F, -1.537152F, -0.498536F},
                                  {-0.969255F, 1.875990F, 0.041556F},
                                  {0.055647F, -0.204041F, 1.057311F}};
// Below this root, Lab's curve is a line.
constexpr float kKnee = 6.0F / 29;
constexpr float kSlope = 3 * kKnee * kKnee;

template <bool kBytes>
HWY_INLINE void rgb_to_xyz(Colors& c) {
  Colors linear;
  SWATH_UNROLL for (int i = 0; i < 3; ++i) {
    linear[i] = linear_of(kBytes ? c[i] * splat(1.0F / 255) : clamp(c[i], splat(0), splat(1)));
  }
  SWATH_UNROLL for (int i = 0; i < 3; ++i) {
    c[i] = linear[0] * splat(kToXyz[i][0] / kWhite[i]) +
           linear[1] * splat(kToXyz[i][1] / kWhite[i]) +
           linear[2] * splat(kToXyz[i][2] / kWhite[i]);
  }
}

template <bool kBytes>
HWY_INLINE void xyz_to_lab(Colors& c) {
  Colors f;
  SWATH_UNROLL for (int i = 0; i < 3; ++i) {
    f[i] = hn::IfThenElse(c[i] > splat(kKnee * kKnee * kKnee), cube_root(c[i]),
                          c[i] * splat(1 / kSlope) + splat(4.0F / 29));
  }
  c[0] = (f[1] - splat(4.0F / 29)) * splat(kBytes ? 116 * 2.55F : 116);
  c[1] = (f[0] - f[1]) * splat(500);
  c[2] = (f[1] - f[2]) * splat(200);
  if constexpr (kBytes) c[1] += splat(128), c[2] += splat(128);
}

template <bool kBytes>
HWY_INLINE void lab_to_linear(Colors& c) {
  if constexpr (kBytes) c[1] -= splat(128), c[2] -= splat(128);
  const FloatVec y = c[0] * splat(1 / (kBytes ? 116 * 2.55F : 116)) + splat(4.0F / 29);
  Colors f = {y + c[1] * splat(1.0F / 500), y, y - c[2] * splat(1.0F / 200)};
  SWATH_UNROLL for (FloatVec& x : f) {
    x = hn::IfThenElse(x > splat(kKnee), x * x * x, (x - splat(4.0F / 29)) * splat(kSlope));
  }
  SWATH_UNROLL for (int i = 0; i < 3; ++i) {
    c[i] = f[0] * splat(kFromXyz[i][0] * kWhite[0]) + f[1] * splat(kFromXyz[i][1]) +
           f[2] * splat(kFromXyz[i][2] * kWhite[2]);
  }
}

template <bool kBytes>
HWY_INLINE void linear_to_rgb(Colors& c) {
  SWATH_UNROLL for (FloatVec& x : c) {
    x = level_of(clamp(x, splat(0), splat(1)));
    if constexpr (kBytes) x *= splat(255);
  }
}

// Each step takes the whole run before the next starts. Short loops let the CPU overlap many
// vectors, where one long chain of arithmetic would leave it waiting.
template <void (*kStep)(Colors&)>
HWY_NOINLINE void map_colors(const MutablePlaneRuns& given, int64_t pixels) {
  const MutablePlaneRuns planes = given;
  for (int64_t i = 0; i < pixels; i += kLanes) {
    const auto at = [&](int c) { return reinterpret_cast<float*>(planes[c]) + i; };
    Colors colors;
    SWATH_UNROLL for (int c = 0; c < 3; ++c) colors[c] = hn::LoadU(kFloats, at(c));
    kStep(colors);
    SWATH_UNROLL for (int c = 0; c < 3; ++c) hn::StoreU(colors[c], kFloats, at(c));
  }
}

template <Op kOp, bool kBytes>
void convert_floats(const MutablePlaneRuns& planes, int64_t pixels) {
  if constexpr (kOp == Op::kRgbToHsv) map_colors<rgb_to_hsv<kBytes>>(planes, pixels);
  if constexpr (kOp == Op::kHsvToRgb) map_colors<hsv_to_rgb<kBytes>>(planes, pixels);
  if constexpr (kOp == Op::kRgbToLab) {
    map_colors<rgb_to_xyz<kBytes>>(planes, pixels);
    map_colors<xyz_to_lab<kBytes>>(planes, pixels);
  }
  if constexpr (kOp == Op::kLabToRgb) {
    map_colors<lab_to_linear<kBytes>>(planes, pixels);
    map_colors<linear_to_rgb<kBytes>>(planes, pixels);
  }
}

// The four samples of each 32-bit lane go to four vectors, which needs no shuffles and changes only
// the order of the pixels. Every result is from 0 to 255 already.
HWY_NOINLINE void through_floats(ColorSpaceFamily::Function convert, const MutablePlaneRuns& planes,
                                 int64_t pixels) {
  constexpr int kRun = 512, kStep = 4 * kLanes;
  const hn::ScalableTag<uint8_t> bytes;
  const hn::RebindToSigned<Floats> ints;
  const auto low = hn::Set(ints, 255);
  HWY_ALIGN float floats[3][kRun];
  const auto plane = [&](int c) { return reinterpret_cast<std::byte*>(floats[c]); };
  for (int64_t first = 0; first < pixels; first += kRun) {
    const int64_t count = std::min<int64_t>(kRun, round_up(pixels - first, kStep));
    for (int c = 0; c < 3; ++c) {
      const auto* from = reinterpret_cast<const uint8_t*>(planes[c]) + first;
      for (int64_t i = 0; i < count; i += kStep) {
        auto four = hn::BitCast(ints, hn::LoadU(bytes, from + i));
        SWATH_UNROLL for (int k = 0; k < kStep; k += kLanes, four = hn::ShiftRight<8>(four)) {
          hn::Store(hn::ConvertTo(kFloats, four & low), kFloats, floats[c] + i + k);
        }
      }
    }
    convert({plane(0), plane(1), plane(2)}, count);
    for (int c = 0; c < 3; ++c) {
      auto* to = reinterpret_cast<uint8_t*>(planes[c]) + first;
      for (int64_t i = 0; i < count; i += kStep) {
        auto four = hn::Zero(ints);
        SWATH_UNROLL for (int k = kStep - kLanes; k >= 0; k -= kLanes) {
          const FloatVec rounded = hn::Load(kFloats, floats[c] + i + k) + splat(0x1.8p23F);
          four = hn::ShiftLeft<8>(four) | (hn::BitCast(ints, rounded) & low);
        }
        hn::StoreU(hn::BitCast(bytes, four), bytes, to + i);
      }
    }
  }
}

template <Op kOp>
void convert_bytes(const MutablePlaneRuns& planes, int64_t pixels) {
  through_floats(convert_floats<kOp, true>, planes, pixels);
}

template <Op kOp, DType kType>
constexpr Kernel<ColorSpaceFamily> space_row(const char* name) {
  return {name, accepts_only<ColorSpaceFamily::Problem{kOp, kType}>,
          kType == DType::kUInt8 ? convert_bytes<kOp> : convert_floats<kOp, false>};
}

constexpr Kernel<ColorSpaceFamily> kSpaceRows[] = {
    space_row<Op::kRgbToHsv, DType::kUInt8>("rgb_to_hsv_u8"),
    space_row<Op::kHsvToRgb, DType::kUInt8>("hsv_to_rgb_u8"),
    space_row<Op::kRgbToLab, DType::kUInt8>("rgb_to_lab_u8"),
    space_row<Op::kLabToRgb, DType::kUInt8>("lab_to_rgb_u8"),
    space_row<Op::kRgbToHsv, DType::kFloat32>("rgb_to_hsv_f32"),
    space_row<Op::kHsvToRgb, DType::kFloat32>("hsv_to_rgb_f32"),
    space_row<Op::kRgbToLab, DType::kFloat32>("rgb_to_lab_f32"),
    space_row<Op::kLabToRgb, DType::kFloat32>("lab_to_rgb_f32"),
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(ColorSpaceFamily, kSpaceRows);
