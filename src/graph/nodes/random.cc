// Nodes that draw random numbers. Each has a stream of its own, which starts from its seed when the
// model is loaded, and gives fresh numbers each time that the node runs.
#include "graph/nodes/random.h"

#include <atomic>
#include <bit>

#include "base/dtypes.h"
#include "graph/nodes/node.h"
#include "ops/random/random.h"

namespace swath::graph {
namespace {

// Copies share their place in the stream.
class Draws {
 public:
  // Without a seed, the name of the result tells the node from the others.
  explicit Draws(NodeReader& node)
      : seed_(node.has("seed") ? std::bit_cast<uint32_t>(node.real("seed")) : 0) {
    if (node.has("seed") || node.outputs() == 0) return;
    for (const unsigned char letter : node.output_name(0)) seed_ = ops::random_bits(seed_, letter);
  }

  uint64_t next_key() const { return ops::random_bits(seed_, count_->fetch_add(1)); }

 private:
  uint64_t seed_;
  std::shared_ptr<std::atomic<uint64_t>> count_ = std::make_shared<std::atomic<uint64_t>>(0);
};

std::optional<DType> stated_type(NodeReader& node) {
  return node.has("dtype") ? std::optional(node.dtype("dtype")) : std::nullopt;
}

// RandomNormal and RandomUniform, and their forms that take the shape of an input.
Binder random_floats(NodeReader& node) {
  const bool is_normal = node.op().starts_with("RandomNormal");
  const bool is_like = node.op().ends_with("Like");
  const float first = node.real(is_normal ? "mean" : "low", 0);
  const float second = node.real(is_normal ? "scale" : "high", 1);
  require(is_like || node.has("shape"), "the attribute shape is missing");
  const TensorInfo stated{DType::kFloat32, is_like ? Shape() : node.dims("shape")};
  return [=, dtype = stated_type(node), draws = Draws(node)](Binding& binding) -> Runner {
    TensorInfo y = is_like ? binding.info(0) : stated;
    y.dtype = dtype.value_or(y.dtype);
    require(is_float(y.dtype), "the result would be ", y.dtype, "; it must be a float");
    binding.output(0, y);
    return [=](const Operands& io) {
      const auto draw = is_normal ? ops::draw_normal : ops::draw_uniform;
      draw(io.context(), draws.next_key(), first, second, io.output());
    };
  };
}

Binder bernoulli(NodeReader& node) {
  return [dtype = stated_type(node), draws = Draws(node)](Binding& binding) -> Runner {
    const TensorInfo& x = binding.info(0);
    require(is_float(x.dtype), "the input is ", x.dtype, "; it must be a float");
    binding.output(0, {dtype.value_or(x.dtype), x.shape});
    return [draws](const Operands& io) {
      ops::draw_bernoulli(io.context(), draws.next_key(), io.input(0), io.output());
    };
  };
}

Binder multinomial(NodeReader& node) {
  const DType dtype = node.dtype("dtype", DType::kInt32);
  require_dtype("multinomial", "dtype", dtype, {DType::kInt32, DType::kInt64});
  const int64_t samples = node.integer("sample_size", 1);
  require(samples >= 0, "sample_size is ", samples, "; it must not be negative");
  return [=, draws = Draws(node)](Binding& binding) -> Runner {
    const TensorInfo& x = binding.info(0);
    require(is_float(x.dtype), "the input is ", x.dtype, "; it must be a float");
    require(x.shape.rank() == 2, "the input is ", x, "; it must have two axes");
    require(x.shape[1] > 0, "the input is ", x, "; there is no class to draw");
    binding.output(0, {dtype, {x.shape[0], samples}});
    return [draws](const Operands& io) {
      ops::draw_classes(io.context(), draws.next_key(), io.input(0), io.output());
    };
  };
}

constexpr NodeType kTypes[] = {
    {"Bernoulli", 15, 1, bernoulli},        {"Multinomial", 7, 1, multinomial},
    {"RandomNormal", 1, 0, random_floats},  {"RandomNormalLike", 1, 1, random_floats},
    {"RandomUniform", 1, 0, random_floats}, {"RandomUniformLike", 1, 1, random_floats},
};

}  // namespace

bool is_random(const Node& node) {
  const auto is_it = [&](const NodeType& type) { return node.op == type.op; };
  return std::ranges::any_of(kTypes, is_it) ||
         std::ranges::any_of(node.attributes, [](const auto& attribute) {
           const Graph* inner = as_subgraph(attribute.second);
           return inner != nullptr && std::ranges::any_of(inner->nodes, is_random);
         });
}

NodeTable random_nodes() { return kTypes; }

}  // namespace swath::graph
