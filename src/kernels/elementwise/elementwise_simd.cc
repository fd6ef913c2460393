#include "kernels/elementwise/elementwise.h"

#include "kernels/simd_math.h"

HWY_BEFORE_NAMESPACE();
namespace swath::kernels::SWATH_TIER {
namespace {

using Op = VectorOp;

template <Op kOp>
HWY_INLINE FloatVec formula(FloatVec a, [[maybe_unused]] FloatVec b, [[maybe_unused]] FloatVec c,
                            [[maybe_unused]] FloatVec d) {
  if constexpr (kOp == Op::kFromByte) return a;
  if constexpr (kOp == Op::kAbs) return hn::Abs(a);
  if constexpr (kOp == Op::kNeg) return hn::Neg(a);
  if constexpr (kOp == Op::kCeil) return hn::Ceil(a);
  if constexpr (kOp == Op::kFloor) return hn::Floor(a);
  if constexpr (kOp == Op::kRound) return hn::Round(a);
  if constexpr (kOp == Op::kReciprocal) return splat(1) / a;
  if constexpr (kOp == Op::kSqrt) return hn::Sqrt(a);
  if constexpr (kOp == Op::kReciprocalSqrt) return splat(1) / hn::Sqrt(a);
  if constexpr (kOp == Op::kSquare) return a * a;
  if constexpr (kOp == Op::kCube) return a * a * a;
  if constexpr (kOp == Op::kExp) return exp(a);
  if constexpr (kOp == Op::kLog) return log(a);
  if constexpr (kOp == Op::kSin) return sine<0>(a);
  if constexpr (kOp == Op::kCos) return sine<1>(a);
  if constexpr (kOp == Op::kErf) return erf(a);
  if constexpr (kOp == Op::kAdd) return a + b;
  if constexpr (kOp == Op::kSub) return a - b;
  if constexpr (kOp == Op::kMul) return a * b;
  if constexpr (kOp == Op::kDiv) return a / b;
  if constexpr (kOp == Op::kMin) return min_or_nan(a, b);
  if constexpr (kOp == Op::kMax) return max_or_nan(a, b);
  if constexpr (kOp == Op::kEqual || kOp == Op::kLess || kOp == Op::kLessEqual) {
    const FloatVec left = comparable(a, b);
    b = comparable(b, a);
    a = left;
  }
  if constexpr (kOp == Op::kPrelu) return hn::IfThenElse(a < splat(0), a * b, a);
  if constexpr (kOp == Op::kEqual) return hn::IfThenElseZero(a == b, splat(1));
  if constexpr (kOp == Op::kEqualInt32) {
    const hn::RebindToSigned<Floats> d;
    return hn::IfThenElseZero(hn::RebindMask(kFloats, hn::BitCast(d, a) == hn::BitCast(d, b)),
                              splat(1));
  }
  if constexpr (kOp == Op::kLess) return hn::IfThenElseZero(a < b, splat(1));
  if constexpr (kOp == Op::kLessEqual) return hn::IfThenElseZero(a <= b, splat(1));
  if constexpr (kOp == Op::kMulAdd) return hn::MulAdd(a, b, c);
  if constexpr (kOp == Op::kTimesPower) return a * exp2_saturating(log(b) * (c * splat(kLog2E)));
  if constexpr (kOp == Op::kSnake) {
    const FloatVec wave = sine<0>(a * b);
    return hn::MulAdd(wave * wave, c, a);
  }
  if constexpr (kOp == Op::kWhere) return hn::IfThenElse(a == splat(0), c, b);
  if constexpr (kOp == Op::kRescale) return hn::MulAdd(a - b, c, d);
}

template <Op kOp, int kOperand>
using Storage = std::conditional_t<
    operand_type(kOp, kOperand) == DType::kFloat32, float,
    std::conditional_t<operand_type(kOp, kOperand) == DType::kInt32, int32_t, uint8_t>>;

// A vector's worth of elements as they are stored.
template <class T>
using Stored = hn::Rebind<T, Floats>;

HWY_INLINE FloatVec widen(FloatVec x) { return x; }
HWY_INLINE FloatVec widen(hn::Vec<Stored<int32_t>> x) { return hn::BitCast(kFloats, x); }
HWY_INLINE FloatVec widen(hn::Vec<Stored<uint8_t>> x) {
  return hn::ConvertTo(kFloats, hn::PromoteTo(Stored<int32_t>(), x));
}

HWY_INLINE FloatVec narrow(Stored<float>, FloatVec x) { return x; }
HWY_INLINE auto narrow(Stored<uint8_t> d, FloatVec x) { return hn::DemoteTo(d, hn::NearestInt(x)); }

// One row of an input. A value that repeats is read from a vector of copies, with every index
// masked to zero, so that one loop serves every way of broadcasting.
template <class T, bool kUsed>
class Input {
 public:
  HWY_INLINE Input(const ElementwiseBlock::Operand& operand, int64_t row, void* copies) {
    if constexpr (kUsed) {
      data_ = reinterpret_cast<const T*>(operand.data + row * operand.row_stride);
      if (operand.repeats) {
        hn::Store(hn::Set(Stored<T>(), *data_), Stored<T>(), static_cast<T*>(copies));
        data_ = static_cast<T*>(copies);
        index_mask_ = 0;
      }
    }
  }

  HWY_INLINE FloatVec at(int64_t index) const {
    if constexpr (!kUsed) return splat(0);
    return widen(hn::LoadU(Stored<T>(), data_ + (index & index_mask_)));
  }

  HWY_INLINE FloatVec first(int64_t count) const {
    return !kUsed || index_mask_ == 0 ? at(0) : widen(load_first(Stored<T>(), data_, count));
  }

 private:
  const T* data_ = nullptr;
  int64_t index_mask_ = -1;
};

template <Op kOp>
void map_rows(const ElementwiseBlock& block) {
  using Y = Storage<kOp, 0>;
  const Stored<Y> stored;
  const int64_t columns = block.columns;
  HWY_ALIGN float copies[4][kLanes];
  for (int64_t row = 0; row < block.rows; ++row) {
    const ElementwiseBlock::Operand* operands = block.operands;
    auto* y = reinterpret_cast<Y*>(operands[0].data + row * operands[0].row_stride);
    const Input<Storage<kOp, 1>, true> a(operands[1], row, copies[0]);
    const Input<Storage<kOp, 2>, input_count(kOp) >= 2> b(operands[2], row, copies[1]);
    const Input<float, input_count(kOp) >= 3> c(operands[3], row, copies[2]);
    const Input<float, input_count(kOp) >= 4> d(operands[4], row, copies[3]);
    if (columns < kLanes) {
      const FloatVec part =
          formula<kOp>(a.first(columns), b.first(columns), c.first(columns), d.first(columns));
      store_first(narrow(stored, part), stored, y, columns);
      continue;
    }
    // The last vector overlaps the one before it, so it is computed before `y` changes.
    const int64_t last = columns - kLanes;
    const FloatVec tail = formula<kOp>(a.at(last), b.at(last), c.at(last), d.at(last));
    for (int64_t i = 0; i < last; i += kLanes) {
      hn::StoreU(narrow(stored, formula<kOp>(a.at(i), b.at(i), c.at(i), d.at(i))), stored, y + i);
    }
    hn::StoreU(narrow(stored, tail), stored, y + last);
  }
}

template <Op kOp>
const char* needs_op(const Op& op) {
  return op == kOp ? nullptr : "its own function";
}

template <Op kOp>
constexpr Kernel<ElementwiseFamily> row(const char* name) {
  return {name, needs_op<kOp>, map_rows<kOp>};
}

// The commonest come first, where they are found soonest.
constexpr Kernel<ElementwiseFamily> kRows[] = {
    row<Op::kAdd>("add"),
    row<Op::kMul>("mul"),
    row<Op::kSub>("sub"),
    row<Op::kDiv>("div"),
    row<Op::kMulAdd>("mul_add"),
    row<Op::kRescale>("rescale"),
    row<Op::kSquare>("square"),
    row<Op::kSqrt>("sqrt"),
    row<Op::kErf>("erf"),
    row<Op::kWhere>("where"),
    row<Op::kPrelu>("prelu"),
    row<Op::kMin>("min"),
    row<Op::kMax>("max"),
    row<Op::kExp>("exp"),
    row<Op::kLog>("log"),
    row<Op::kSin>("sin"),
    row<Op::kCos>("cos"),
    row<Op::kCube>("cube"),
    row<Op::kReciprocal>("reciprocal"),
    row<Op::kReciprocalSqrt>("reciprocal_sqrt"),
    row<Op::kAbs>("abs"),
    row<Op::kNeg>("neg"),
    row<Op::kCeil>("ceil"),
    row<Op::kFloor>("floor"),
    row<Op::kRound>("round"),
    row<Op::kEqual>("equal"),
    row<Op::kEqualInt32>("equal_int32"),
    row<Op::kLess>("less"),
    row<Op::kLessEqual>("less_equal"),
    row<Op::kFromByte>("from_byte"),
    row<Op::kTimesPower>("times_power"),
    row<Op::kSnake>("snake"),
};

}  // namespace
}  // namespace swath::kernels::SWATH_TIER
HWY_AFTER_NAMESPACE();

SWATH_EXPORT_ROWS(ElementwiseFamily, kRows);
