// What only C++ can see of a session. tests/python/test_sessions.py checks its answers.
#include "cpu/costs.h"
#include "support/cases.h"
#include "swath/model.h"

namespace swath::test {
namespace {

constexpr int64_t kLongestContext = 1200;

// One layer of four heads that share two of keys and values, either fused or spelled out.
Model small_decoder(const Context& context, bool is_fused) {
  Random random(1);
  GraphBuilder g;
  const auto list = [&](std::initializer_list<int64_t> values) {
    return g.constant(Tensor::of<int64_t>({std::ssize(values)}, values));
  };
  const auto number = [&](int64_t value) { return g.constant(Tensor::of<int64_t>({}, {value})); };
  const auto cast = [&](const std::string& x, int type) {
    return g.add("Cast", {x}, {{"to", type}});
  };
  const std::string x = g.input("x", f32({1, -1, 8}));
  const std::string mask = g.input("mask", {DType::kInt64, {1, -1}});
  const std::string pasts[] = {g.input("past_key_values.k", f32({1, 2, -1, 16})),
                               g.input("past_key_values.v", f32({1, 2, -1, 16}))};
  const std::string qkv = g.add("MatMul", {x, g.constant(random.tensor(f32({8, 128})))});
  const std::string total = g.add("Gather", {g.add("Shape", {mask}), number(1)});
  if (is_fused) {
    const std::string table = g.constant(random.tensor(f32({kLongestContext, 8})));
    const std::string last = g.add("Sub", {g.add("ReduceSum", {mask}), number(1)});
    g.add("com.microsoft.GroupQueryAttention",
          {qkv, "", "", pasts[0], pasts[1], cast(last, 6), cast(total, 6), table, table},
          {{"num_heads", 4}, {"kv_num_heads", 2}, {"do_rotary", 1}}, {"result", "k", "v"});
  } else {
    const std::string heads = g.add("Transpose", {g.add("Reshape", {qkv, list({1, -1, 8, 16})})},
                                    {{"perm", {0, 2, 1, 3}}});
    g.add("Split", {heads, list({4, 2, 2})}, {{"axis", 1}}, {"q", "new k", "new v"});
    const auto repeated = [&](const std::string& past, const std::string& name) {
      g.add("Concat", {past, "new " + name}, {{"axis", 2}}, {name});
      const std::string wide =
          g.add("Expand", {g.add("Unsqueeze", {name, list({2})}), list({2, 1, 1})});
      return g.add("Reshape", {wide, list({1, 4, -1, 16})});
    };
    const std::string k = g.add("Transpose", {repeated(pasts[0], "k")}, {{"perm", {0, 1, 3, 2}}});
    const std::string past = g.add("Gather", {g.add("Shape", {pasts[0]}), number(2)});
    const std::string keys = g.add("Range", {number(0), total, number(1)});
    const std::string rows =
        g.add("Unsqueeze", {g.add("Range", {past, total, number(1)}), list({1})});
    const std::string flags = g.add("Gather", {cast(mask, 9), keys}, {{"axis", 1}});
    const std::string added =
        g.add("Where", {g.add("And", {g.add("LessOrEqual", {keys, rows}), flags}),
                        g.constant(Tensor::of<float>({}, {0})),
                        g.constant(Tensor::of<float>({}, {-3e38F}))});
    const std::string p = g.add("Softmax", {g.add("Add", {g.add("MatMul", {"q", k}), added})});
    const std::string mixed = g.add("MatMul", {p, repeated(pasts[1], "v")});
    g.add("Reshape", {g.add("Transpose", {mixed}, {{"perm", {0, 2, 1, 3}}}), list({1, -1, 64})}, {},
          {"result"});
  }
  g.output("y", "result");
  g.output("present.k", "k");
  g.output("present.v", "v");
  return Model(context, g);
}

class Decoding {
 public:
  Decoding(int threads, bool is_fused, const SessionOptions& options = {})
      : session(small_decoder(Context({.threads = threads}), is_fused).session(options)) {}

  void add(int64_t count, const RunOptions& options = {}) {
    const int64_t past = session.length();
    session.run({{"x", sliced(x_, 1, past, count)}, {"mask", {ones_.data(), {1, past + count}}}},
                {{"y", sliced(y_, 1, past, count)}}, options);
  }
  TensorView results() const { return sliced(y_, 1, 0, session.length()); }

  Session session;

 private:
  const Tensor x_ = Random(2).tensor(f32({1, kLongestContext, 8}));
  const Tensor y_{f32({1, kLongestContext, 64})};
  const std::vector<int64_t> ones_ = std::vector<int64_t>(kLongestContext, 1);
};

TEST(Session, TokensNeitherAllocateNorPlan) {
  const int64_t tokens = Random(0).size(600, 1100);
  for (const bool is_fused : {false, true}) {
    Decoding one(1, is_fused, {.max_context = kLongestContext}), three(3, is_fused);
    one.add(9);
    one.add(1);
    const int64_t calls = cost_model_calls();
    EXPECT_EQ(count_allocations([&] {
                for (int64_t i = 1; i < tokens; ++i) one.add(1);
              }),
              0);
    EXPECT_EQ(cost_model_calls(), calls);

    // This one moves to more room on the way, and its threads share the keys.
    three.add(9);
    for (int64_t i = 0; i < tokens; ++i) three.add(1);
    EXPECT_TRUE(same_bits(three.results(), one.results()));
  }
}

TEST(Session, ACancelledRunChangesNothing) {
  for (const bool is_fused : {false, true}) {
    Decoding calm(1, is_fused), troubled(1, is_fused);
    // Each run is cancelled one step later, until one gets to its end.
    int steps = 0;
    for (int left = 0; throws([&] { troubled.add(2, {[&] { return left-- == 0; }}); }, "cancelled");
         left = ++steps) {
      calm.add(1);
      troubled.add(1);
    }
    EXPECT_GE(steps, 6);
    calm.add(2);
    const auto reenter = [&] {
      troubled.session.reset();
      return false;
    };
    EXPECT_TRUE(throws([&] { troubled.add(1, {reenter}); }, "already running"));
    EXPECT_TRUE(same_bits(troubled.results(), calm.results()));
  }
}

}  // namespace
}  // namespace swath::test
