// ONNX Runtime's operators on weights of a few bits. Where the weights are constants, a pass turns
// them into a MatMul or a Gather of a `SmallMatrix`. Otherwise they are expanded in each run.
#include "graph/nodes/small_weights.h"

#include <numeric>

#include "ops/elementwise/broadcast.h"
#include "ops/movement/copy.h"
#include "swath/indexing.h"
#include "swath/matmul.h"

namespace swath::graph {
namespace {

using ops::MatrixCoding;
using ops::StoredMatrix;

// The 4-bit floats and the "normal floats" of bitsandbytes.
constexpr float kBnb4Tables[2][16] = {
    {0, 1.0F / 192, 2.0F / 3, 1, 1.0F / 3, 0.5F, 1.0F / 6, 0.25F, -0.0F, -1.0F / 192, -2.0F / 3, -1,
     -1.0F / 3, -0.5F, -1.0F / 6, -0.25F},
    {-1, -0.696192801F, -0.525073051F, -0.394917488F, -0.284441382F, -0.18477343F, -0.0910500363F,
     0, 0.0795802996F, 0.160930201F, 0.246112302F, 0.337915242F, 0.440709829F, 0.562617004F,
     0.722956836F, 1}};

int64_t read_size(NodeReader& node, const std::string& name, std::optional<int64_t> usual = {}) {
  const int64_t size = node.integer(name, usual);
  require(size >= 1 && size <= 1 << 28, name, " is ", size, "; it must be from 1 to 2^28");
  return size;
}

int read_bits(NodeReader& node) {
  const int64_t bits = node.integer("bits", 4);
  require(bits == 2 || bits == 4 || bits == 8, "bits is ", bits, "; it must be 2, 4 or 8");
  return static_cast<int>(bits);
}

TensorInfo needed(InputInfo input, int i, std::string_view name) {
  const std::optional<TensorInfo> info = input(i);
  if (!info) fail("the input ", name, " is missing");
  return *info;
}

// Column after column, each of them padded to whole bytes.
StoredMatrix levels_in(const TensorInfo& info, std::string_view name, int64_t columns,
                       int64_t depth, int bits) {
  const int64_t bytes = ceil_div(depth * bits, 8);
  require(info.dtype == DType::kUInt8 && info.elements() == columns * bytes, name, " is ", info,
          "; it must have ", columns, " x ", bytes, " elements of uint8");
  return {columns, bytes * 8 / bits, bytes * 8 / bits, 1, bits};
}

StoredMatrix floats_in(const TensorInfo& info, std::string_view name, int64_t columns,
                       int64_t depth) {
  require(ops::fits_float32(info.dtype) && info.elements() == columns * depth, name, " is ", info,
          "; it must have ", columns, " x ", depth, " floats of 16 or 32 bits");
  return {columns, depth, depth};
}

WeightsReader read_nbits(NodeReader& node) {
  const int64_t depth = read_size(node, "K"), columns = read_size(node, "N");
  const int64_t block = read_size(node, "block_size"), level = node.integer("accuracy_level", 0);
  const int bits = read_bits(node);
  require(block * bits % 8 == 0, "block_size is ", block, "; a block must fill whole bytes");
  require(level >= 0 && level <= 4, "accuracy_level is ", level, "; it must be from 0 to 4");
  require(!node.has_input(4), "g_idx is not supported; quantize without reordering the weights");
  require(node.integer("weight_prepacked", 0) == 0, "weights packed for a GPU are not supported");
  return [=](InputInfo input) {
    const int64_t blocks = ceil_div(depth, block);
    const TensorInfo scales = needed(input, 2, "scales");
    const std::optional<TensorInfo> zero_points = input(3), bias = input(kNBitsBias);
    MatrixCoding coding{{levels_in(needed(input, 1, "B"), "B", columns, blocks * block, bits),
                         floats_in(scales, "scales", columns, blocks)},
                        depth,
                        block,
                        1 << (bits - 1)};
    const bool has_float_zeros = zero_points && zero_points->dtype != DType::kUInt8;
    if (zero_points) {
      coding.parts[MatrixCoding::kZeroPoints] =
          has_float_zeros ? floats_in(*zero_points, "zero_points", columns, blocks)
                          : levels_in(*zero_points, "zero_points", columns, blocks, bits);
    }
    // With float zero points, ONNX Runtime keeps its rows in floats whatever the level.
    coding.allows_int8 = level == 4 && !has_float_zeros;
    const TensorInfo row{scales.dtype, {columns}};
    if (bias) require(*bias == row, "bias is ", *bias, "; it must be ", row);
    return CodedWeights{coding, {scales.dtype, {depth, columns}}, 1, {1, 2, 3}};
  };
}

// Its blocks run on from one column into the next.
WeightsReader read_bnb4(NodeReader& node) {
  const int64_t depth = read_size(node, "K"), columns = read_size(node, "N");
  const int64_t block = read_size(node, "block_size"), kind = node.integer("quant_type");
  require(kind == 0 || kind == 1, "quant_type is ", kind, "; it must be 0 (FP4) or 1 (NF4)");
  require(node.flag("transB", true), "transB is 0, which only training needs");
  node.ignore("training_mode");
  return [=](InputInfo input) {
    const TensorInfo scales = needed(input, 2, "absmax");
    levels_in(needed(input, 1, "B"), "B", 1, columns * depth, 4);
    floats_in(scales, "absmax", 1, ceil_div(columns * depth, block));
    const int64_t piece = std::gcd(depth, block), pieces = depth / piece;
    const MatrixCoding coding{
        .parts = {StoredMatrix{columns, depth, depth, 1, 4, false, true},
                  StoredMatrix{columns, pieces, pieces, 1, 0, false, false, block / piece}},
        .depth = depth,
        .block = piece,
        .table = kBnb4Tables[kind]};
    return CodedWeights{coding, {scales.dtype, {depth, columns}}, 1, {1, 2, -1}};
  };
}

WeightsReader read_block_table(NodeReader& node) {
  const int64_t block = read_size(node, "block_size", 128);
  const int64_t given_axis = node.integer("quantize_axis", 1);
  const int stated_bits = read_bits(node);
  const bool has_nibbles = node.flag(kTableHasNibbles);
  return [=](InputInfo input) {
    const TensorInfo data = needed(input, 0, "data"), scales = needed(input, 2, "scales");
    const std::optional<TensorInfo> zero_points = input(3);
    const int rank = data.shape.rank(), axis = normalize_axis("quantize_axis", given_axis, rank);
    const bool is_turned = has_nibbles && rank == 2 && axis == 0;
    require(axis == rank - 1 || is_turned, "quantize_axis is ", given_axis,
            "; only the last is supported");
    const int bits = has_nibbles ? 8 : stated_bits;
    Shape shape = data.shape;
    const int64_t depth = shape[axis] = checked_mul(shape[axis], 8 / bits);
    const int64_t columns = product(without_axis(shape, axis)), blocks = ceil_div(depth, block);
    Shape by_block = shape;
    by_block[axis] = blocks;
    require(scales.shape == by_block, "scales is ", scales, "; its shape must be ", by_block);
    const auto levels = [&](TensorInfo info, std::string_view name, int64_t length) {
      require(info.dtype == data.dtype, name, " is ", info, "; it must have the type of data");
      if (has_nibbles && info.dtype == DType::kInt8) info.dtype = DType::kUInt8;
      StoredMatrix stored = levels_in(info, name, columns, length, bits);
      stored.is_signed = data.dtype == DType::kInt8;
      return stored;
    };
    MatrixCoding coding{{levels(data, "data", depth), floats_in(scales, "scales", columns, blocks)},
                        depth,
                        block,
                        has_nibbles ? 0 : 1 << (bits - 1)};
    if (zero_points) {
      coding.parts[MatrixCoding::kZeroPoints] = levels(*zero_points, "zero_points", blocks);
    }
    for (StoredMatrix& stored : coding.parts) {
      if (is_turned) stored.column_step = std::exchange(stored.depth_step, columns);
    }
    return CodedWeights{coding, {scales.dtype, shape}, is_turned ? 1 : 0, {0, 2, 3}};
  };
}

CodedWeights bind_weights(const Binding& binding, const WeightsReader& read) {
  const CodedWeights weights = read(
      [&](int i) { return binding.has_input(i) ? std::optional(binding.info(i)) : std::nullopt; });
  binding.require_within_limit(weights.info);
  return weights;
}

// The weights in working space.
struct Expanded : ops::ScratchTensor {
  Expanded(const CodedWeights& weights, const Operands& io) : ScratchTensor(weights.info) {
    ops::CodedTensors tensors;
    for (int part = 0; part < MatrixCoding::kParts && weights.coding.has(part); ++part) {
      tensors[part] = io.input(weights.inputs[part]);
    }
    ops::expand_matrix(io.context(), weights.coding, tensors, *this, weights.columns_axis);
  }
};

Binder coded_product(NodeReader& node) {
  return [read = read_coded_weights(node), op = Gemm(node.context())](Binding& binding) -> Runner {
    const CodedWeights weights = bind_weights(binding, read);
    binding.output(0, op.validate(binding.info(0), weights.info).value());
    return [=](const Operands& io) {
      const Expanded b(weights, io);
      if (!io.has_input(kNBitsBias)) return op.run(io.input(0), b, io.output());
      op.run(io.input(0), b, io.input(kNBitsBias), io.output());
    };
  };
}

Binder coded_gather(NodeReader& node) {
  const Gather op(node.context(), {node.integer("gather_axis", 0)});
  return [read = read_coded_weights(node), op](Binding& binding) -> Runner {
    const CodedWeights weights = bind_weights(binding, read);
    binding.output(0, op.validate(weights.info, binding.info(1)).value());
    return [=](const Operands& io) { op.run(Expanded(weights, io), io.input(1), io.output()); };
  };
}

constexpr NodeType kTypes[] = {
    {"com.microsoft.GatherBlockQuantized", 1, 4, coded_gather},
    {"com.microsoft.MatMulBnb4", 1, 3, coded_product},
    {"com.microsoft.MatMulNBits", 1, 6, coded_product},
};

}  // namespace

WeightsReader read_coded_weights(NodeReader& node) {
  if (node.op().ends_with("NBits")) return read_nbits(node);
  return node.op().ends_with("Bnb4") ? read_bnb4(node) : read_block_table(node);
}

bool is_small_table(const Constant* table, int64_t axis) {
  const auto* small = table != nullptr ? table->weights()->origin<ops::SmallMatrix>() : nullptr;
  return small != nullptr && table->rank() == 2 && (axis == 0 || axis == -2) &&
         small->has_strips(0);
}

Binder gather_from_small_table(NodeReader& node, int64_t axis) {
  return [table = node.take(0)->weights(),
          op = Gather(node.context(), {axis})](Binding& binding) -> Runner {
    binding.output(0, op.validate(table->info(), binding.info(1)).value());
    const auto* small = table->origin<ops::SmallMatrix>();
    small->strips(binding.context());
    return [table, small](const Operands& io) {
      small->gather(io.context(), io.input(1), io.output());
    };
  };
}

NodeTable small_weight_nodes() { return kTypes; }

}  // namespace swath::graph
