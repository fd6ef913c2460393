// Prints answers that go wrong in a library that is compiled with fast math.
#include <cstdio>
#include <limits>

#include "swath/swath.h"

int main() {
  using namespace swath;
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  const Context context;
  const Tensor shares = softmax(context, Tensor::of<float>({2}, {0, 1}));
  const Tensor greatest =
      evaluate(Reduce(context, ReduceKind::kMax), Tensor::of<float>({3}, {1, kNan, 2}));
  const Tensor flat = layer_norm(context, fill(context, {DType::kFloat32, {777}}, 60001));
  std::printf("%.3f %.3f %g %g %g ", shares.data<float>()[0], shares.data<float>()[1],
              *greatest.data<float>(), flat.data<float>()[0], flat.data<float>()[776]);
  std::puts(Softmax(context, {.scale = kNan}).validate(shares.info()) ? "accepted" : "refused");
}
