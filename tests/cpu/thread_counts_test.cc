// Work that is large enough to be cut for 64 threads, which few random cases are.
#include <cstdlib>
#include <functional>

#include "base/views.h"
#include "support/cases.h"
#include "swath/swath.h"

namespace swath::test {
namespace {

// Writes its result to the same tensor each time.
struct Job {
  const char* name;
  Tensor result;
  std::function<void()> run;
};

template <class Operator, class... Inputs>
Job job(const char* name, const Operator& op, const Inputs&... inputs) {
  const Tensor y(op.validate(inputs.info()...).value());
  return {name, y, [=] { op.run(inputs..., y); }};
}

Job network_job(const Context& context, Random& random, const Tensor& x) {
  GraphBuilder graph;
  const GraphBuilder::Attributes padded{{"pads", {1, 1, 1, 1}}};
  std::string y = graph.input("x", x.info());
  for (const Shape& weights : {Shape{32, 16, 3, 3}, Shape{16, 32, 3, 3}}) {
    y = graph.add("Relu",
                  {graph.add("Conv", {y, graph.constant(random.tensor(f32(weights)))}, padded)});
  }
  graph.output("y", graph.add("Softmax", {y}));
  const Tensor result(x.info());
  return {"network", result, [=, model = Model(context, graph)] {
            model.run({{"x", x}}, {{"y", result}});
          }};
}

std::vector<Job> jobs_on(const Context& on) {
  Random random(1);
  const int64_t side = std::getenv("SWATH_TEST_SMALL") != nullptr ? 24 : 130;
  const Tensor x = random.tensor(f32({1, 16, side, side}));
  const Tensor rows = reshaped(x, {16 * side, side});
  const Tensor image = random.tensor({DType::kUInt8, {3 * side, 4 * side, 3}}, 0, 255);
  const Tensor grey = reshaped(image, {6 * side, 6 * side});
  const Tensor map = random.tensor(f32({2 * side, 4 * side}), -2, 3.0 * static_cast<double>(side));
  const Preprocess prepare(on, {side, side},
                           {.source = PixelFormat::kNv12, .maps = Maps{map, map}});
  const TensorView frame = sliced(reshaped(image, {9 * side, 4 * side}), 0, 0, 3 * side);
  const Tensor prepared(f32({1, 3, side, side}));
  return {network_job(on, random, x),
          job("matmul", MatMul(on), rows, random.tensor(f32({side, 70}))),
          job("pool", Pool(on, PoolKind::kAvg, {.kernel = 3}), x),
          job("sum", Reduce(on, ReduceKind::kSum), x),
          job("group_norm", GroupNorm(on, 4), x),
          job("layer_norm", LayerNorm(on), x),
          job("resize", Resize(on, {2 * side, 5 * side}), image),
          job("blur", GaussianBlur(on, {.sigma = 1.5}), image),
          job("canny", Canny(on, 300, 900), grey),
          job("histogram", Histogram(on), image),
          job("integral", Integral(on), grey),
          {"preprocess", prepared, [=, keep = image] { prepare.run(frame, prepared); }}};
}

TEST(ThreadCounts, GiveTheSameBitsAndAllocateNothingOnceWarm) {
  const std::vector<Job> alone = jobs_on(Context({.threads = 1}));
  for (const Job& job : alone) job.run();
  for (const int threads : {2, 3, 7, 64}) {
    const Context context({.threads = threads});
    const std::vector<Job> jobs = jobs_on(context);
    for (size_t i = 0; i < jobs.size(); ++i) {
      SCOPED_TRACE(text(jobs[i].name, " on ", threads, " threads"));
      context.warm(jobs[i].run);
      EXPECT_EQ(count_allocations(jobs[i].run), 0);
      EXPECT_TRUE(same_bits(jobs[i].result, alone[i].result));
    }
  }
}

}  // namespace
}  // namespace swath::test
