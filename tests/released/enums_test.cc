// Every released enum.
#include "released/pins.h"

namespace swath::released {
namespace {

// The values count up from zero, and have these names if they have any.
template <class Enum>
void values_are(std::initializer_list<Enum> values, const std::string& names = "") {
  std::string actual;
  int number = 0;
  for (const Enum value : values) {
    EXPECT_EQ(static_cast<int>(value), number++) << typeid(Enum).name();
    if constexpr (NamedEnum<Enum>) {
      actual += std::string(actual.empty() ? "" : " ") + std::string(to_string(value));
      EXPECT_EQ(parse<Enum>(to_string(value)), value);
    }
  }
  if (!names.empty()) {
    EXPECT_EQ(actual, names);
  }
}

TEST(Released, Enums) {
  values_are({DType::kFloat32, DType::kFloat16, DType::kBFloat16, DType::kFloat64, DType::kInt8,
              DType::kInt16, DType::kInt32, DType::kInt64, DType::kUInt8, DType::kUInt16,
              DType::kUInt32, DType::kUInt64, DType::kBool},
             "float32 float16 bfloat16 float64 int8 int16 int32 int64 uint8 uint16 uint32 "
             "uint64 bool");
  values_are({ActivationKind::kIdentity,
              ActivationKind::kRelu,
              ActivationKind::kRelu6,
              ActivationKind::kClip,
              ActivationKind::kLeakyRelu,
              ActivationKind::kSigmoid,
              ActivationKind::kTanh,
              ActivationKind::kHardSigmoid,
              ActivationKind::kHardSwish,
              ActivationKind::kSilu,
              ActivationKind::kGelu,
              ActivationKind::kGeluTanh,
              ActivationKind::kElu,
              ActivationKind::kSelu,
              ActivationKind::kCelu,
              ActivationKind::kSoftplus,
              ActivationKind::kSoftsign,
              ActivationKind::kMish,
              ActivationKind::kThresholdedRelu,
              ActivationKind::kShrink,
              ActivationKind::kAffine,
              ActivationKind::kScaledTanh},
             "identity relu relu6 clip leaky_relu sigmoid tanh hard_sigmoid hard_swish silu "
             "gelu gelu_tanh elu selu celu softplus softsign mish thresholded_relu shrink "
             "affine scaled_tanh");
  values_are({Border::kConstant, Border::kReplicate, Border::kReflect, Border::kReflect101,
              Border::kWrap, Border::kTransparent},
             "constant replicate reflect reflect101 wrap transparent");
  values_are({Interpolation::kFloor, Interpolation::kNearest, Interpolation::kLinear,
              Interpolation::kCubic, Interpolation::kArea, Interpolation::kLanczos},
             "floor nearest linear cubic area lanczos");
  values_are({PixelFormat::kRgb, PixelFormat::kBgr, PixelFormat::kRgba, PixelFormat::kBgra,
              PixelFormat::kGray, PixelFormat::kNv12, PixelFormat::kNv21, PixelFormat::kI420,
              PixelFormat::kYuyv},
             "rgb bgr rgba bgra gray nv12 nv21 i420 yuyv");
  values_are({ColorMatrix::kBt601, ColorMatrix::kBt709}, "bt601 bt709");
  values_are({ColorRange::kLimited, ColorRange::kFull}, "limited full");
  values_are({Layout::kNCHW, Layout::kNHWC}, "NCHW NHWC");
  values_are({PaddingMode::kValid, PaddingMode::kSameUpper, PaddingMode::kSameLower},
             "valid same_upper same_lower");
  values_are({ConvMethod::kAuto, ConvMethod::kDirect, ConvMethod::kGemm, ConvMethod::kWinograd4,
              ConvMethod::kWinograd2},
             "auto direct gemm winograd4 winograd2");
  values_are({BoxFormat::kCorners, BoxFormat::kCenter}, "corners center");
  values_are({RoiMode::kAvg, RoiMode::kMax}, "avg max");
  values_are({GradientNorm::kL1, GradientNorm::kL2}, "l1 l2");
  values_are({UnaryKind::kAbs,   UnaryKind::kNeg,   UnaryKind::kSign,       UnaryKind::kCeil,
              UnaryKind::kFloor, UnaryKind::kRound, UnaryKind::kReciprocal, UnaryKind::kSqrt,
              UnaryKind::kExp,   UnaryKind::kExpm1, UnaryKind::kLog,        UnaryKind::kLog1p,
              UnaryKind::kErf,   UnaryKind::kSin,   UnaryKind::kCos,        UnaryKind::kTan,
              UnaryKind::kAsin,  UnaryKind::kAcos,  UnaryKind::kAtan,       UnaryKind::kSinh,
              UnaryKind::kCosh,  UnaryKind::kAsinh, UnaryKind::kAcosh,      UnaryKind::kAtanh,
              UnaryKind::kIsNan, UnaryKind::kIsInf, UnaryKind::kIsPosInf,   UnaryKind::kIsNegInf,
              UnaryKind::kNot},
             "abs neg sign ceil floor round reciprocal sqrt exp expm1 log log1p erf sin cos "
             "tan asin acos atan sinh cosh asinh acosh atanh is_nan is_inf is_pos_inf "
             "is_neg_inf not");
  values_are({BinaryKind::kAdd,          BinaryKind::kSub,       BinaryKind::kMul,
              BinaryKind::kDiv,          BinaryKind::kPow,       BinaryKind::kMin,
              BinaryKind::kMax,          BinaryKind::kMod,       BinaryKind::kFmod,
              BinaryKind::kPrelu,        BinaryKind::kEqual,     BinaryKind::kNotEqual,
              BinaryKind::kLess,         BinaryKind::kLessEqual, BinaryKind::kGreater,
              BinaryKind::kGreaterEqual, BinaryKind::kAnd,       BinaryKind::kOr,
              BinaryKind::kXor,          BinaryKind::kShiftLeft, BinaryKind::kShiftRight},
             "add sub mul div pow min max mod fmod prelu equal not_equal less less_equal "
             "greater greater_equal and or xor shift_left shift_right");
  values_are({Indexing::kSlices, Indexing::kElements, Indexing::kTuples}, "slices elements tuples");
  values_are({ScatterReduction::kNone, ScatterReduction::kAdd, ScatterReduction::kMul,
              ScatterReduction::kMax, ScatterReduction::kMin, ScatterReduction::kMean},
             "none add mul max min mean");
  values_are({CoordinateMode::kHalfPixel, CoordinateMode::kHalfPixelSymmetric,
              CoordinateMode::kPytorchHalfPixel, CoordinateMode::kAlignCorners,
              CoordinateMode::kAsymmetric, CoordinateMode::kTfHalfPixelForNn,
              CoordinateMode::kTfCropAndResize},
             "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners asymmetric "
             "tf_half_pixel_for_nn tf_crop_and_resize");
  values_are({NearestMode::kRoundPreferFloor, NearestMode::kRoundPreferCeil, NearestMode::kFloor,
              NearestMode::kCeil, NearestMode::kCeilIfShrinking},
             "round_prefer_floor round_prefer_ceil floor ceil ceil_if_shrinking");
  values_are({Precision::kFloat32, Precision::kBFloat16, Precision::kFloat16}, "f32 bf16 f16");
  values_are(
      {PadMode::kConstant, PadMode::kEdge, PadMode::kReflect, PadMode::kSymmetric, PadMode::kWrap},
      "constant edge reflect symmetric wrap");
  values_are({ThresholdMode::kBinary, ThresholdMode::kBinaryInverse, ThresholdMode::kTruncate,
              ThresholdMode::kToZero, ThresholdMode::kToZeroInverse},
             "binary binary_inverse truncate to_zero to_zero_inverse");
  values_are({PoolKind::kMax, PoolKind::kAvg, PoolKind::kL2}, "max avg l2");
  values_are({IndexKind::kKernel, IndexKind::kSource, IndexKind::kPlane, IndexKind::kTensor},
             "kernel source plane tensor");
  values_are({LensModel::kPinhole, LensModel::kFisheye}, "pinhole fisheye");
  values_are({Fit::kStretch, Fit::kCrop, Fit::kLetterbox}, "stretch crop letterbox");
  values_are({RecurrentKind::kRnn, RecurrentKind::kGru, RecurrentKind::kLstm}, "rnn gru lstm");
  values_are({ReduceKind::kSum, ReduceKind::kMean, ReduceKind::kProd, ReduceKind::kMin,
              ReduceKind::kMax, ReduceKind::kL1, ReduceKind::kL2, ReduceKind::kSumSquare,
              ReduceKind::kLogSum, ReduceKind::kLogSumExp},
             "sum mean prod min max l1 l2 sum_square log_sum log_sum_exp");
  values_are({Extreme::kMin, Extreme::kMax});
  values_are({CumulativeKind::kSum, CumulativeKind::kProd});
  values_are({Reorientation::kNone, Reorientation::kFlipHorizontal, Reorientation::kHalfTurn,
              Reorientation::kFlipVertical, Reorientation::kTranspose, Reorientation::kClockwise,
              Reorientation::kTransverse, Reorientation::kCounterclockwise},
             "none flip_horizontal half_turn flip_vertical transpose clockwise transverse "
             "counterclockwise");
  values_are({DepthOrder::kBlockFirst, DepthOrder::kChannelFirst}, "block_first channel_first");
}

}  // namespace
}  // namespace swath::released
