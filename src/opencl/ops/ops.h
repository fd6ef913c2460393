// The operators of an OpenCL device. Each adds its launches to `commands`, or throws an `Error`
// that says why the device cannot do that. The CPU's operator has checked the arguments, and no
// operand is empty.
#pragma once

#include <optional>

#include "kernels/range/range.h"
#include "opencl/ops/operands.h"
#include "ops/conv/filter.h"
#include "ops/gemm/attention.h"
#include "ops/pooling/pooling.h"
#include "swath/elementwise.h"
#include "swath/indexing.h"
#include "swath/interpolate.h"
#include "swath/normalization.h"
#include "swath/preprocess.h"
#include "swath/reduction.h"

namespace swath::opencl {

// ---- elementwise.cc. Inputs are broadcast to y, which may be one of them. ----

// Converts as `Cast` does.
void copy(Commands& commands, const View& x, const View& y);
void unary(Commands& commands, UnaryKind kind, const View& x, const View& y);
void binary(Commands& commands, BinaryKind kind, const View& a, const View& b, const View& y);
void activate(Commands& commands, const Activation& activation, const View& x, const View& y);
void where(Commands& commands, const View& condition, const View& a, const View& b, const View& y);
// (x - center) * factor + offset
void rescale(Commands& commands, const View& x, const View& center, const View& factor,
             const View& offset, const View& y);
void count_up(Commands& commands, const kernels::Sequence& sequence, const View& y);

// ---- gather.cc ----

// `subject` starts the message for a bad index.
void gather(Commands& commands, std::string_view subject, const GatherOptions& options,
            const View& x, const View& indices, const View& y);

// ---- resize.cc ----

void resize(Commands& commands, const InterpolateOptions& options, const InterpolateTarget& target,
            const View& x, const View& y);

// ---- reductions.cc ----

// `axes` count from the front, and y keeps them.
void reduce(Commands& commands, ReduceKind kind, const Dims& axes, const View& x, const View& y);
// A mask is added, or as bools says which elements count.
void softmax(Commands& commands, const SoftmaxOptions& options, const View& x, const View& y,
             const std::optional<View>& mask = {}, bool zeroes_masked_rows = false);
void layer_norm(Commands& commands, const LayerNormOptions& options, const View& x,
                const View& scale, const std::optional<View>& bias, const View& y);

// ---- matmul.cc ----

void matmul(Commands& commands, View a, View b, View y);
// As in `ops::AttentionOperands`.
void attend(Commands& commands, const ops::AttentionSpec& spec, const View& q, const View& k,
            const View& v, const std::optional<View>& mask, const View& y);

// ---- convolution.cc ----

// The views have the five axes of `ops::as_ncdhw`. The residual has the shape of y, and may be y.
struct LayerViews {
  View x;
  std::optional<View> residual;
  View y;
};

// It computes in float16 if `filter.use` says so.
void convolve(Commands& commands, const ops::Filter& filter, const ops::Window& window,
              const LayerViews& views);

// ---- pooling.cc ----

void pool(Commands& commands, const ops::Pooling& pooling, const View& x, const View& y,
          const std::optional<View>& indices);
void unpool(Commands& commands, std::string_view subject, const UnpoolOptions& options,
            const View& x, const View& indices, const View& y);

// ---- images.cc ----

void remap(Commands& commands, const Remap& remap, const View& image, const View& y);
void preprocess(Commands& commands, const Preprocess& preprocess, std::span<const View> planes,
                const View& y);
// For one to three planes.
FrameInfo frame_info(std::span<const View> planes);

}  // namespace swath::opencl
