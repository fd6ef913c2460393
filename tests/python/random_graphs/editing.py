"""Changes to a finished model."""

import itertools

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def subgraphs(node):
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def reads(node):
    return {*node.input, *(x for g in subgraphs(node) for inner in g.node for x in reads(inner))}


def copy_of(model):
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy


def replace(field, items):
    items = list(items)
    del field[:]
    field.extend(items)


def prune_nodes(graph):
    """Returns the names that are still read."""
    needed = {output.name for output in graph.output}
    kept = []
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            for subgraph in subgraphs(node):
                prune_nodes(subgraph)
            needed |= reads(node)
            kept.append(node)
    replace(graph.node, reversed(kept))
    return needed


def pruned(model, samples):
    """The model and its inputs, without what no output needs."""
    needed = prune_nodes(model.graph)
    for field in (model.graph.input, model.graph.initializer):
        replace(field, (value for value in field if value.name in needed))
    return model, [{name: x for name, x in feeds.items() if name in needed} for feeds in samples]


def with_outputs(model, names):
    model = copy_of(model)
    replace(model.graph.output, map(helper.make_empty_tensor_value_info, names))
    return model


# These sum or approximate, so their results may differ in the last bits from engine to engine.
ROUNDING = {
    *("Conv", "ConvTranspose", "Gemm", "MatMul", "BatchNormalization", "Resize", "Softmax"),
    *("AveragePool", "GlobalAveragePool", "ReduceMean", "ReduceSum", "Mul", "Div"),
    *("Elu", "Erf", "Exp", "HardSigmoid", "Log", "Sigmoid", "Tanh", "DequantizeLinear"),
}


def with_noise(model, dtype, size):
    """Disturbs each such result by up to `size` times its largest element."""
    model = copy_of(model)
    names = (f"noise{i}" for i in itertools.count())

    def disturb(graph):
        nodes = []

        def add(op, *inputs, **attributes):
            nodes.append(helper.make_node(op, inputs, [next(names)], **attributes))
            return nodes[-1].output[0]

        def number(value):
            return add("Constant", value=numpy_helper.from_array(np.float32(value)))

        for node in graph.node:
            for subgraph in subgraphs(node):
                disturb(subgraph)
            nodes.append(node)
            if node.op_type not in ROUNDING:
                continue
            result, node.output[0] = node.output[0], next(names)
            x = add("Cast", node.output[0], to=TensorProto.FLOAT)
            largest = add("ReduceMax", add("Abs", x), keepdims=0)
            # Of any shape, and as good as random.
            wobble = add("Cos", add("Mul", x, number(1e3 + 1e9 * abs(size) % 1e3)))
            noisy = add("Add", x, add("Mul", wobble, add("Mul", largest, number(size))))
            add("Cast", noisy, to=helper.np_dtype_to_tensor_dtype(dtype))
            nodes[-1].output[0] = result
        replace(graph.node, nodes)

    disturb(model.graph)
    return model
