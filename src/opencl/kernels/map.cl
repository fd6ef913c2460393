// Element by element: y = FORMULA of up to four inputs, which are read as the type WORK. Copies and
// casts are this too. A work item takes a slice of four.
#include "common.cl"

#include "activations.cl"

#pragma OPENCL FP_CONTRACT OFF

typedef VECTOR(WORK, 4) Work;

#define ZERO ((Work)0)
#define ONE ((Work)1)
// A comparison of vectors gives -1 for true.
#define TRUTH(comparison) (-(comparison))

#define formula_copy a
#define formula_saturate JOIN(CONVERT(RESULT, 4), _sat)(a != a ? ZERO : a)
#define formula_is_not_zero TRUTH(a != ZERO)
#define formula_is_zero TRUTH(a == ZERO)
#define formula_activate ACTIVATE(a, alpha, beta)
#define formula_where (a != ZERO ? b : c)
#define formula_rescale ((a - b) * c + d)

#define formula_abs (a <= ZERO ? ZERO - a : a)
#define formula_neg (-a)
#define formula_sign (a > ZERO ? ONE : a < ZERO ? -ONE : a)
#define formula_ceil ceil(a)
#define formula_floor floor(a)
#define formula_round rint(a)
#define formula_reciprocal (ONE / a)
#define formula_sqrt sqrt(a)
#define formula_exp exp(a)
#define formula_expm1 expm1(a)
#define formula_log log(a)
#define formula_log1p log1p(a)
#define formula_erf erf(a)
#define formula_sin sin(a)
#define formula_cos cos(a)
#define formula_tan tan(a)
#define formula_asin asin(a)
#define formula_acos acos(a)
#define formula_atan atan(a)
#define formula_sinh sinh(a)
#define formula_cosh cosh(a)
#define formula_asinh asinh(a)
#define formula_acosh acosh(a)
#define formula_atanh atanh(a)
#define formula_is_nan TRUTH(a != a)
#define formula_is_inf TRUTH(fabs(a) == INFINITY)
#define formula_is_pos_inf TRUTH(a == INFINITY)
#define formula_is_neg_inf TRUTH(a == -INFINITY)
#define formula_not (~a)

#define formula_add (a + b)
#define formula_sub (a - b)
#define formula_mul (a * b)
#define formula_div (a / b)
#define formula_pow pow(a, b)
#define formula_min ((a < b) | (a != a) ? a : b)
#define formula_max ((a > b) | (a != a) ? a : b)
#define formula_prelu (a < ZERO ? a * b : a)
#define formula_equal TRUTH(a == b)
#define formula_not_equal TRUTH(a != b)
#define formula_less TRUTH(a < b)
#define formula_less_equal TRUTH(a <= b)
#define formula_greater TRUTH(a > b)
#define formula_greater_equal TRUTH(a >= b)
#define formula_and (a & b)
#define formula_or (a | b)
#define formula_xor (a ^ b)

READER(A, WORK, 4)
#if INPUTS > 1
READER(B, WORK, 4)
#endif
#if INPUTS > 2
READER(C, WORK, 4)
#endif
#if INPUTS > 3
READER(D, WORK, 4)
#endif
WRITER(Y, RESULT, 4)

kernel void map(int4 range, int length, int8 lengths, LOOPED(Y_T, y), LOOPED(const A_T, as),
#if INPUTS > 1
                LOOPED(const B_T, bs),
#endif
#if INPUTS > 2
                LOOPED(const C_T, cs),
#endif
#if INPUTS > 3
                LOOPED(const D_T, ds),
#endif
                float alpha, float beta) {
  if (IS_OUTSIDE(range)) return;
  const int first = get_global_id(0) * 4, count = length - first;
  const int8 at = coordinates(get_global_id(1), lengths, AXES);
  const Work a = read_A(SLICE(as, first, at), as_step, count);
#if INPUTS > 1
  const Work b = read_B(SLICE(bs, first, at), bs_step, count);
#endif
#if INPUTS > 2
  const Work c = read_C(SLICE(cs, first, at), cs_step, count);
#endif
#if INPUTS > 3
  const Work d = read_D(SLICE(ds, first, at), ds_step, count);
#endif
  write_Y(CONVERT(RESULT, 4)(FORMULA), SLICE(y, first, at), y_step, count);
}
