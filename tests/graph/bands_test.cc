// Layers that run band by band give the bits that they give one after another.
#include "cpu/context_state.h"
#include "support/cases.h"
#include "swath/model.h"

namespace swath::test {
namespace {

// Bands are for tensors that overflow the cache, and these are quick to compute.
Context with_small_cache(const Context& like) {
  Context context({.threads = like.threads(), .isa = like.isa()});
  context.state().caches.l2 = 48 << 10;
  return context;
}

struct BandedNetwork {
  // An inverted residual block, or a stem with a pool, or any windows at all.
  explicit BandedNetwork(Case& c) : x(c.tensor(f32({c.between(1, 2), 4, c.between(60, 90), 12}))) {
    std::string value = graph.input("x", x.info());
    const auto conv = [&](const Shape& shape, int64_t stride, int64_t before, int64_t after) {
      const int64_t groups = shape[1] == 1 ? shape[0] : 1;
      const std::string weights = graph.constant(c.tensor(f32(shape)));
      value = graph.add("Conv", {value, weights},
                        {{"group", groups},
                         {"strides", {stride, stride}},
                         {"pads", {before, before, after, after}}});
      value = graph.add("Relu", {value});
    };
    if (c.seed % 3 == 0) {
      const std::string shortcut = value = graph.add("Neg", {value});
      conv({32, 4, 1, 1}, 1, 0, 0);
      conv({32, 1, 3, 3}, 1, 1, 1);
      const std::string weights = graph.constant(c.tensor(f32({4, 32, 1, 1})));
      value = graph.add("Add", {graph.add("Conv", {value, weights}), shortcut});
    } else if (c.seed % 3 == 1) {
      conv({32, 4, 2, 2}, 1, 0, 1);
      value = graph.add("MaxPool", {value},
                        {{"kernel_shape", {3, 3}}, {"strides", {2, 2}}, {"ceil_mode", c.seed % 2}});
    } else {
      conv({32, 4, 1, 1}, 1, 0, 0);
      for (int layer = 0; layer < 2; ++layer) {
        const int64_t kernel = c.between(2, 4);
        const Dims drawn{c.between(1, 3 - layer), c.between(0, kernel - 1), kernel - 1};
        conv({32, 1, kernel, kernel}, drawn[0], drawn[1], drawn[2]);
      }
    }
    graph.output("y", value);
  }

  GraphBuilder graph;
  Tensor x;
};

TEST(Bands, GiveTheSameBitsAsWholeLayers) {
  for_each_case(9, [](Case& c) {
    const BandedNetwork network(c);
    const std::vector<Named<TensorView>> feeds{{"x", network.x}};
    const Model whole(with_small_cache(c.context), network.graph,
                      {.disabled_passes = {"run_in_bands"}});
    const Tensor wanted = whole.run(feeds).at("y");
    // These images are too short to be cut into bands for many more threads.
    for (const Context& context : {c.context, Context({.threads = 3, .isa = c.context.isa()})}) {
      const Model banded(with_small_cache(context), network.graph);
      EXPECT_LT(banded.profile(feeds).size(), whole.profile(feeds).size());
      const Tensor y(wanted.info());
      EXPECT_EQ(count_allocations([&] { banded.run(feeds, {{"y", y}}); }), 0);
      EXPECT_TRUE(same_bits(y, wanted));
    }
  });
}

// The rows of all five layers do not fit the cache, and four would end at the widest tensor.
TEST(Bands, ChainsMeetAtANarrowTensor) {
  GraphBuilder graph;
  const Tensor x = Tensor::copy_of(broadcast_to(Tensor::of<float>({}, {1}), {1, 4, 200, 24}));
  std::string value = graph.input("x", x.info());
  for (const Shape& shape :
       {Shape{32, 4, 1, 1}, {32, 1, 3, 3}, {4, 32, 1, 1}, {64, 4, 1, 1}, {64, 1, 3, 3}}) {
    const Tensor weights = Tensor::copy_of(broadcast_to(Tensor::of<float>({}, {0.5F}), shape));
    value = graph.add("Conv", {value, graph.constant(weights)},
                      {{"group", shape[1] == 1 ? shape[0] : 1}});
  }
  graph.output("y", value);
  const auto layers = Model(with_small_cache(Context({.threads = 1})), graph).profile({{"x", x}});
  ASSERT_EQ(layers.size(), 2U);
  EXPECT_EQ(layers[0].op, "Conv > Conv > Conv");
  EXPECT_EQ(layers[1].op, "Conv > Conv");
}

}  // namespace
}  // namespace swath::test
