"""Quantized nodes that have no constant weights, or no operator of their own, as small models."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swath as sw
from rows import Call, Row


def session_call(model: bytes, feeds: dict[str, NDArray[Any]]) -> Call:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return partial(onnxruntime.InferenceSession(model, options).run, None, feeds)


def qdq_row(
    context: sw.Context,
    name: str,
    op: str,
    shapes: list[list[int]],
    output_scale: float,
    weights: list[int] | None = None,
    **attributes: Any,
) -> Row:
    """`op` between DequantizeLinear and QuantizeLinear, on levels near their zero point."""
    from onnx import TensorProto, ValueInfoProto, helper, numpy_helper

    random = np.random.default_rng(0)
    feeds = {
        f"x{i}": random.normal(128, 16, shape).clip(0, 255).astype(np.uint8)
        for i, shape in enumerate(shapes)
    }
    constants: dict[str, Any] = {
        "scale": np.float32(0.05),
        "middle": np.uint8(128),
        "y_scale": np.float32(output_scale),
        "y_zero": np.uint8(0 if op == "Softmax" else 128),
    }
    inputs = [[name, "scale", "middle"] for name in feeds]
    if weights:
        constants |= {"w": random.integers(-63, 64, weights, np.int8), "zero": np.int8(0)}
        inputs.append(["w", "scale", "zero"])
    nodes = [helper.make_node("DequantizeLinear", names, [f"{names[0]}f"]) for names in inputs]
    nodes.append(helper.make_node(op, [node.output[0] for node in nodes], ["yf"], **attributes))
    nodes.append(helper.make_node("QuantizeLinear", ["yf", "y_scale", "y_zero"], ["y"]))
    graph = helper.make_graph(
        nodes,
        op,
        [helper.make_tensor_value_info(n, TensorProto.UINT8, x.shape) for n, x in feeds.items()],
        [ValueInfoProto(name="y")],
        [numpy_helper.from_array(np.asarray(x), n) for n, x in constants.items()],
    )
    opsets = [helper.make_opsetid("", 19)]
    data = helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()
    model = sw.Model(data, context=context)
    peers = {"ONNX Runtime": lambda: session_call(data, feeds)}
    return Row(name, lambda: model.run(feeds)["y"], peers, atol=1, rtol=0)


def rows(context: sw.Context) -> Iterator[Row]:
    row = partial(qdq_row, context)
    yield row("uint8 queries by keys, 6x197x64", "MatMul", [[6, 197, 64], [6, 64, 197]], 0.2)
    yield row("uint8 scores by values, 6x197x197", "MatMul", [[6, 197, 197], [6, 197, 64]], 0.4)
    yield row("uint8 softmax, 6x197x197", "Softmax", [[6, 197, 197]], 1 / 256)
    for kernel in (2, 4):
        yield row(
            f"uint8 transposed conv {kernel}x{kernel}/2, 56x56x64 to 32",
            "ConvTranspose",
            [[1, 64, 56, 56]],
            1,
            [64, 32, kernel, kernel],
            strides=[2, 2],
            pads=[kernel // 2 - 1] * 4,
        )
