// Finds the coded weights of products and of table lookups, and puts a constant in their place that
// stands for the floats without holding them. Later passes see a plain MatMul, Gemm or Gather.
#include <unordered_set>

#include "graph/nodes/small_weights.h"
#include "graph/passes/quantized.h"
#include "graph/precision.h"
#include "ops/elementwise/broadcast.h"

namespace swath::graph {
namespace {

using ops::MatrixCoding;

// Exporters put a few nodes at most between a weight and its reader.
constexpr int kLongestChain = 6;
// Smaller float32 weights stay in cache, and gain nothing from being narrowed.
constexpr int64_t kWeightsWorthNarrowing = 1 << 16;

// The elements of a constant, perhaps in another shape.
struct Stored {
  std::shared_ptr<const ops::Weights> weights;
  TensorInfo info;
};

struct Found {
  bool has_levels() const { return coding.has(MatrixCoding::kScales); }
  void transpose() {
    std::swap(info.shape[0], info.shape[1]);
    columns_axis = 1 - columns_axis;
  }
  // Floats, and levels that all have one scale, may have their columns along either axis.
  bool orient(int axis) {
    if (axis == columns_axis) return true;
    if (has_levels() && parts[MatrixCoding::kScales]->info().elements() > 1) return false;
    ops::StoredMatrix& values = coding.parts[MatrixCoding::kValues];
    std::swap(values.columns, values.depth);
    std::swap(values.column_step, values.depth_step);
    coding.block = coding.depth = values.depth;
    for (int part = 1; part < MatrixCoding::kParts && coding.has(part); ++part) {
      coding.parts[part].columns = values.columns;
    }
    columns_axis = axis;
    return true;
  }
  Constant constant() const {
    return Constant(std::make_shared<const ops::Weights>(
        info, std::make_shared<const ops::SmallMatrix>(coding, parts, columns_axis)));
  }

  MatrixCoding coding;
  TensorInfo info;
  int columns_axis;
  ops::SmallMatrix::Parts parts{};
};

// A row-major matrix whose columns are along `axis`.
ops::StoredMatrix matrix_of(const TensorInfo& info, int axis) {
  const Strides strides = dense_strides(info.shape);
  return {info.shape[axis],
          info.shape[1 - axis],
          strides[axis],
          strides[1 - axis],
          ops::fits_float32(info.dtype) ? 0 : 8,
          info.dtype == DType::kInt8};
}

class SmallWeightFinder {
 public:
  SmallWeightFinder(const Environment& environment, Graph& graph)
      : graph_(graph),
        matcher_(environment, graph),
        // At a lower precision, the matrix kernels have 16-bit weights of their own.
        computes_in_float32_(granted_precision(environment.context, environment.options) ==
                             Precision::kFloat32),
        quantizes_activations_(std::ranges::any_of(graph.nodes, [&](const Node& node) {
          const std::string& x = node.input(0);
          const bool is_fed = matcher_.constant(x) == nullptr && matcher_.producer(x) == nullptr;
          return is_quantize(node) || (is_dequantize(node) && is_fed);
        })) {}

  void run() {
    // A node that is refused here stays as it is, and is refused again if it runs.
    const auto for_each_node = [&](void (SmallWeightFinder::*visit)(Node&)) {
      for (Node& node : graph_.nodes) {
        if (node.outputs.size() != 1) continue;
        static_cast<void>(attempt([&] { return (this->*visit)(node), true; }));
      }
    };
    for_each_node(&SmallWeightFinder::note_table);
    for_each_node(&SmallWeightFinder::shrink_product);
    for_each_node(&SmallWeightFinder::shrink_table);
    for_each_node(&SmallWeightFinder::lower_coded_node);
  }

 private:
  std::optional<Stored> stored(const std::string& name, int chain = kLongestChain) const {
    if (const Constant* constant = matcher_.constant(name)) {
      if (constant->weights()->origin<ops::SmallMatrix>() != nullptr) return {};
      return Stored{constant->weights(), constant->info()};
    }
    if (chain == 0) return {};
    if (const Node* same = matcher_.producer(name, "Identity")) {
      return stored(same->inputs[0], chain - 1);
    }
    const Node* reshape = matcher_.producer(name, "Reshape", 2);
    const Constant* lengths = reshape != nullptr ? matcher_.constant(reshape->inputs[1]) : nullptr;
    if (lengths == nullptr || lengths->dtype() != DType::kInt64 || lengths->rank() != 1) return {};
    std::optional<Stored> source = stored(reshape->inputs[0], chain - 1);
    if (!source) return {};
    Shape shape(elements_as<int64_t>(lengths->tensor()));
    const int64_t count = source->info.elements();
    if (int64_t* free = std::ranges::find(shape, -1); free != shape.end()) {
      *free = 1;
      *free = count / std::max<int64_t>(1, TensorInfo{{}, shape}.elements());
    }
    source->info.shape = shape;
    return count > 0 && source->info.elements() == count ? source : std::nullopt;
  }

  // The matrix that `name` is, with its columns along either axis.
  std::optional<Found> find(const std::string& name, int chain = kLongestChain) const {
    if (const std::optional<Stored> plain = stored(name)) {
      const TensorInfo& info = plain->info;
      if (info.shape.rank() != 2 || !ops::fits_float32(info.dtype)) return {};
      return Found{{{matrix_of(info, 0)}, info.shape[1], info.shape[1]}, info, 0, {plain->weights}};
    }
    const Node* node = chain > 0 ? matcher_.producer(name) : nullptr;
    if (node == nullptr || node->outputs.size() != 1) return {};
    if (is_dequantize(*node)) return dequantized(*node);
    if (node->op != "Identity" && node->op != "Transpose" && node->op != "Cast") return {};
    std::optional<Found> found = find(node->input(0), chain - 1);
    if (!found || node->op == "Identity") return found;
    NodeReader attributes = matcher_.reader(*node);
    if (node->op == "Transpose") {
      if (attributes.has("perm") && attributes.dims("perm") != Dims{1, 0}) return {};
      found->transpose();
    } else {
      if (found->has_levels() || attributes.dtype("to") != DType::kFloat32) return {};
      found->info.dtype = DType::kFloat32;
    }
    return found;
  }

  std::optional<Found> dequantized(const Node& node) const {
    NodeReader attributes = matcher_.reader(node);
    const auto levels = stored(node.input(0)), scales = stored(node.input(1));
    const auto zero_points = stored(node.input(2));
    const int64_t block = attributes.integer("block_size", 0);
    // Other passes multiply the levels themselves where the activations are quantized too.
    if (!levels || !scales || (!zero_points && !node.input(2).empty()) || block < 0 ||
        (block == 0 && quantizes_activations_)) {
      return {};
    }
    const auto [type, shape] = levels->info;
    const DType dtype = attributes.integer("output_dtype", 0) != 0
                            ? attributes.dtype("output_dtype")
                            : scales->info.dtype;
    if (shape.rank() != 2 || (type != DType::kUInt8 && type != DType::kInt8) ||
        !ops::fits_float32(scales->info.dtype) || !ops::fits_float32(dtype) ||
        (zero_points && zero_points->info != TensorInfo{type, scales->info.shape})) {
      return {};
    }
    const bool is_one = scales->info.elements() == 1;
    const int axis = is_one ? 0 : normalize_axis("dequantize", attributes.integer("axis", 1), 2);
    const bool has_blocks = block > 0 && !is_one;
    const int columns_axis = has_blocks ? 1 - axis : axis;
    const int64_t depth = shape[1 - columns_axis];
    Shape by_block = shape;
    by_block[1 - columns_axis] = has_blocks ? ceil_div(depth, block) : 1;
    if (!is_one && scales->info.shape != (has_blocks ? by_block : Shape{shape[axis]})) return {};
    const auto per_block = [&](DType of) {
      ops::StoredMatrix matrix = matrix_of({of, by_block}, columns_axis);
      if (is_one) matrix.column_step = matrix.depth_step = 0;
      return matrix;
    };
    Found found{{{matrix_of(levels->info, columns_axis), per_block(scales->info.dtype)},
                 depth,
                 has_blocks ? std::min(block, depth) : depth},
                {dtype, shape},
                columns_axis,
                {levels->weights, scales->weights}};
    if (zero_points) {
      found.coding.parts[MatrixCoding::kZeroPoints] = per_block(type);
      found.parts[MatrixCoding::kZeroPoints] = zero_points->weights;
    }
    return found;
  }

  std::optional<Found> find_table(const Node& node) const {
    if (!matches(node, "Gather", 2)) return {};
    const int64_t axis = matcher_.reader(node).integer("axis", 0);
    std::optional<Found> table = axis == 0 || axis == -2 ? find(node.inputs[0]) : std::nullopt;
    return table && table->orient(0) ? table : std::nullopt;
  }

  void note_table(Node& node) {
    if (const auto table = find_table(node)) tables_.insert(table->parts[0].get());
  }

  void replace_input(Node& node, int i, const Found& found) {
    const Constant constant = found.constant();
    if (!constant.weights()->origin<ops::SmallMatrix>()->has_strips(found.columns_axis)) return;
    node.inputs[i] = matcher_.add_constant(node.inputs[i] + "/small", constant);
  }

  void shrink_product(Node& node) {
    if (node.inputs.size() < 2 || !(is_form_of(node.op, "MatMul") || is_form_of(node.op, "Gemm"))) {
      return;
    }
    NodeReader attributes = matcher_.reader(node);
    if (attributes.real("alpha", 1) != 1 || attributes.flag("transA")) return;
    std::optional<Found> found = find(node.inputs[1]);
    if (!found || !found->orient(attributes.flag("transB") ? 0 : 1)) return;
    const ops::Weights& values = *found->parts[0];
    if (!found->has_levels()) {
      const bool is_narrow = values.info().dtype != DType::kFloat32 ||
                             (values.info().elements() >= kWeightsWorthNarrowing &&
                              values.narrowest_type(matcher_.context()) != DType::kFloat32);
      if (!computes_in_float32_ || !(is_narrow || tables_.contains(&values))) return;
    }
    multiplied_.insert(&values);
    replace_input(node, 1, *found);
  }

  // A table of floats is quickest to read as it is, unless that would hold it twice or widen it.
  void shrink_table(Node& node) {
    const std::optional<Found> table = find_table(node);
    if (table && (table->info.dtype != table->parts[0]->info().dtype ||
                  multiplied_.contains(table->parts[0].get()))) {
      replace_input(node, 0, *table);
    }
  }

  void lower_coded_node(Node& node) {
    const bool is_table = node.op == "com.microsoft.GatherBlockQuantized";
    if (!is_table && node.op != "com.microsoft.MatMulNBits" &&
        node.op != "com.microsoft.MatMulBnb4") {
      return;
    }
    NodeReader attributes = matcher_.reader(node);
    const CodedWeights weights = read_coded_weights(attributes)([&](int i) {
      const std::optional<Stored> input = stored(node.input(i));
      require(input || node.input(i).empty(), "an input is not constant");
      return input ? std::optional(input->info) : std::nullopt;
    });
    if (weights.info.elements() == 0) return;
    Found found{weights.coding, weights.info, weights.columns_axis};
    for (int part = 0; part < MatrixCoding::kParts && found.coding.has(part); ++part) {
      found.parts[part] = stored(node.input(weights.inputs[part]))->weights;
    }
    const std::string name = matcher_.add_constant(node.outputs[0] + "/small", found.constant());
    node.label = node.op;
    if (is_table) {
      return become(node, "Gather", 13, {name, node.input(1)},
                    {{"axis", attributes.integer("gather_axis", 0)}});
    }
    std::string bias;
    if (const std::optional<Stored> given = stored(node.input(kNBitsBias))) {
      const Tensor row = Tensor::copy_of(given->weights->contents(matcher_.context()));
      bias = matcher_.add_constant(name + "/bias", reshaped(row, given->info.shape));
    }
    become(node, "swath.MatMul", 13, {node.input(0), name, bias});
  }

  Graph& graph_;
  Matcher matcher_;
  bool computes_in_float32_, quantizes_activations_;
  // The values that a Gather reads, and those that a product reads in strips.
  std::unordered_set<const ops::Weights*> tables_, multiplied_;
};

}  // namespace

void keep_weights_small(const Environment& environment, Graph& graph) {
  SmallWeightFinder(environment, graph).run();
}

}  // namespace swath::graph
