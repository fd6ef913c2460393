// Nodes that pad, repeat and regroup elements.
#include "ops/movement/shared_with_nodes.h"

#include "base/arithmetic.h"
#include "base/views.h"
#include "graph/nodes/shape.h"
#include "ops/movement/copy.h"
#include "ops/movement/node_only.h"
#include "swath/shuffle.h"

namespace swath::graph {
namespace {

// The value is input 2, if that is not empty, or else `options.value`.
Runner bind_pad(Binding& binding, const PadOptions& options) {
  const TensorView& x = binding.input(0);
  const TensorInfo padded = Pad(binding.context(), options).validate(x.info()).value();
  if (options.before == Dims::filled(x.rank(), 0) && options.after == options.before) {
    binding.alias(0, 0, x);
    return {};
  }
  const bool has_value = binding.has_input(2) && binding.info(2).elements() > 0;
  if (has_value) {
    require(binding.info(2).dtype == x.dtype() && binding.info(2).elements() == 1,
            "constant_value is ", binding.info(2), "; it must be one ", x.dtype());
  }
  binding.output(0, padded, memory_order(x));
  return [options, has_value,
          fallback = ops::Scalar("pad", x.dtype(), options.value)](const Operands& io) {
    ops::pad_with(io.context(), io.input(0), options, has_value ? io.input(2) : fallback.view(),
                  io.output());
  };
}

Binder pad(NodeReader& node) {
  constexpr PadMode kModes[] = {PadMode::kConstant, PadMode::kEdge, PadMode::kReflect,
                                PadMode::kWrap};
  return [mode = kModes[node.choice("mode", {"constant", "edge", "reflect", "wrap"})],
          value = node.opset() < 11 ? node.real("value", 0) : 0,
          given = MovedList(node, "pads", 1, 11)](Binding& binding) {
    const int rank = binding.input(0).rank();
    const Dims axes = binding.has_input(3) ? ops::distinct_axes("pad", binding.dims(3), rank)
                                           : row_major_order(rank);
    const std::vector<int64_t> pads = given(binding);
    require(std::ssize(pads) == 2 * axes.rank(), "pads has ", pads.size(),
            " numbers; it needs two for each of ", axes.rank(), " axes");
    PadOptions options{Dims::filled(rank, 0), Dims::filled(rank, 0), mode, value};
    for (int i = 0; i < axes.rank(); ++i) {
      const auto axis = static_cast<int>(axes[i]);
      int64_t& before = options.before[axis] = pads[i];
      int64_t& after = options.after[axis] = pads[axes.rank() + i];
      // ONNX may remove more than there is, and so eat into the border at the other end.
      const int64_t length = binding.info(0).shape[axis];
      if (std::min(before, after) < -length) {
        after = checked_add(checked_add(before, after), length);
        before = -length;
      }
    }
    return bind_pad(binding, options);
  };
}

Binder center_crop_pad(NodeReader& node) {
  return [given = node.dims("axes")](Binding& binding) {
    const Shape& shape = binding.info(0).shape;
    const Dims axes = given.rank() > 0 ? ops::distinct_axes("crop", given, shape.rank())
                                       : row_major_order(shape.rank());
    const Dims wanted = binding.dims(1);
    require(wanted.rank() == axes.rank(), "shape is ", wanted, ", but the axes are ", axes);
    require_addressable(wanted);
    PadOptions options{Dims::filled(shape.rank(), 0), Dims::filled(shape.rank(), 0)};
    for (int i = 0; i < axes.rank(); ++i) {
      const auto axis = static_cast<int>(axes[i]);
      const int64_t added = wanted[i] - shape[axis];
      options.before[axis] = added / 2;
      options.after[axis] = added - added / 2;
    }
    return bind_pad(binding, options);
  };
}

Binder tile(NodeReader&) {
  return [](Binding& binding) {
    return bind_operator<1>(binding, Tile(binding.context(), binding.dims(1)));
  };
}

template <class Operator>
Binder move_blocks(NodeReader& node) {
  const DepthOrder order = node.choice("mode", {"DCR", "CRD"}) == 0 ? DepthOrder::kBlockFirst
                                                                    : DepthOrder::kChannelFirst;
  return [op = Operator(node.context(), {node.integer("blocksize"), order})](Binding& binding) {
    return bind_operator<1>(binding, op);
  };
}

Binder trilu(NodeReader& node) {
  return [upper = node.flag("upper", true)](Binding& binding) -> Runner {
    const TensorInfo& x = binding.info(0);
    require(x.shape.rank() >= 2, "the input is ", x, "; it must have two axes or more");
    const int64_t k = binding.has_input(1) ? binding.integer(1) : 0;
    binding.output(0, x);
    return [k, upper](const Operands& io) {
      ops::copy(io.context(), io.input(0), io.output());
      ops::keep_triangle(io.context(), io.output(), k, upper);
    };
  };
}

Binder reverse_sequence(NodeReader& node) {
  const int64_t batch = node.integer("batch_axis", 1);
  const int64_t time = node.integer("time_axis", 0);
  require((batch == 0 || batch == 1) && time == 1 - batch, "batch_axis is ", batch,
          " and time_axis is ", time, "; one must be 0 and the other 1");
  return [batch](Binding& binding) -> Runner {
    const TensorInfo& x = binding.info(0);
    require(x.shape.rank() >= 2 && binding.info(1).shape == Shape{x.shape[batch == 0 ? 0 : 1]},
            "sequence_lens is ", binding.info(1), "; it needs a length for each batch item of ", x);
    Dims order = row_major_order(x.shape.rank());
    if (batch == 1) std::swap(order[0], order[1]);
    binding.output_like_inputs(0, x);
    return [order](const Operands& io) {
      ops::reverse_sequences(io.context(), transposed(io.input(0), order), io.input(1),
                             transposed(io.output(), order));
    };
  };
}

std::vector<int64_t> per_axis(const char* name, std::vector<int64_t> values, int count,
                              int64_t least) {
  if (values.empty()) values.assign(count, least);
  require(std::ssize(values) == count, name, " has ", values.size(), " numbers; it needs ", count);
  for (const int64_t value : values) {
    require(value >= least, name, " has ", value, "; each must be at least ", least);
  }
  return values;
}

Binder col2im(NodeReader& node) {
  return [strides = node.integers("strides"), dilations = node.integers("dilations"),
          given_pads = node.integers("pads")](Binding& binding) -> Runner {
    const TensorInfo& x = binding.info(0);
    require(x.shape.rank() == 3, "the input is ", x, "; it must have three axes");
    require(x.dtype != DType::kBool, "the input is bool; blocks that overlap must be added");
    const Dims image = binding.dims(1);
    const int axes = image.rank();
    const std::vector<int64_t> pads = per_axis("pads", given_pads, 2 * axes, 0);
    ops::BlockGrid grid{.block = Dims(per_axis("block_shape", binding.integers(2), axes, 1)),
                        .stride = Dims(per_axis("strides", strides, axes, 1)),
                        .dilation = Dims(per_axis("dilations", dilations, axes, 1))};
    Shape shape{x.shape[0], x.shape[1] / product(grid.block)};
    for (int i = 0; i < axes; ++i) {
      const int64_t padded = checked_add(checked_add(image[i], pads[i]), pads[axes + i]);
      const int64_t reach = checked_mul(grid.block[i] - 1, grid.dilation[i]);
      require(reach < padded, "the block ", grid.block, " does not fit in the image ", image);
      grid.count.push_back((padded - 1 - reach) / grid.stride[i] + 1);
      grid.pad_before.push_back(pads[i]);
      shape.push_back(image[i]);
    }
    require(x.shape[1] % product(grid.block) == 0 && x.shape[2] == product(grid.count),
            "the input is ", x, "; it must hold ", grid.count, " blocks of ", grid.block);
    binding.output(0, {x.dtype, shape});
    return [grid](const Operands& io) {
      ops::columns_to_images(io.context(), io.input(0), grid, io.output());
    };
  };
}

constexpr NodeType kTypes[] = {
    {"CenterCropPad", 18, 2, center_crop_pad},
    {"Col2Im", 18, 3, col2im},
    {"DepthToSpace", 1, 1, move_blocks<DepthToSpace>},
    {"Pad", 2, 4, pad},
    {"ReverseSequence", 10, 2, reverse_sequence},
    {"SpaceToDepth", 1, 1, move_blocks<SpaceToDepth>},
    {"Tile", 6, 2, tile},
    {"Trilu", 14, 2, trilu},
};

}  // namespace

NodeTable movement_nodes() { return kTypes; }

}  // namespace swath::graph
