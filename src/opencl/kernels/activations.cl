// The functions of swath/activation.h, on any vector of floats. The host defines ACTIVATE as one of
// them. Comparisons come before choices so that NaN goes through.
#define activate_clip(x, alpha, beta) at_most((x) < (alpha) ? (alpha) : (x), beta)
#define activate_leaky_relu(x, alpha, beta) ((x) < 0.0f ? (alpha) * (x) : (x))
#define activate_sigmoid(x, alpha, beta) (1.0f / (1.0f + exp(-(x))))
#define activate_tanh(x, alpha, beta) tanh(x)
#define activate_hard_sigmoid(x, alpha, beta) activate_clip((x) * (alpha) + (beta), 0.0f, 1.0f)
#define activate_hard_swish(x, alpha, beta) ((x)*activate_hard_sigmoid(x, 1.0f / 6, 0.5f))
#define activate_silu(x, alpha, beta) ((x) / (1.0f + exp(-(alpha) * (x))))
#define activate_gelu(x, alpha, beta) (0.5f * (x)*erfc(-M_SQRT1_2_F * (x)))
#define activate_gelu_tanh(x, alpha, beta) \
  activate_silu(x, 1.5957691216f * (1.0f + 0.044715f * (x) * (x)), 0)
#define activate_elu(x, alpha, beta) ((x) < 0.0f ? (alpha)*expm1(x) : (x))
#define activate_selu(x, alpha, beta) ((beta)*activate_elu(x, alpha, beta))
#define activate_celu(x, alpha, beta) ((x) < 0.0f ? (alpha)*expm1((x) / (alpha)) : (x))
#define activate_softplus(x, alpha, beta) (((x) < 0.0f ? 0.0f : (x)) + log1p(exp(-fabs(x))))
#define activate_softsign(x, alpha, beta) ((x) / (1.0f + fabs(x)))
#define activate_mish(x, alpha, beta) ((x)*tanh(activate_softplus(x, alpha, beta)))
#define activate_thresholded_relu(x, alpha, beta) ((x) > (alpha) ? (x) : 0.0f)
#define activate_shrink(x, alpha, beta) \
  ((x) < -(alpha) ? (x) + (beta) : (x) > (alpha) ? (x) - (beta) : 0.0f)
#define activate_affine(x, alpha, beta) ((x) * (alpha) + (beta))
#define activate_scaled_tanh(x, alpha, beta) ((alpha)*tanh((beta) * (x)))

#define at_most(x, limit) ((x) > (limit) ? (limit) : (x))
