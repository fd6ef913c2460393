"""The mathematical nodes in every operator set that changed them, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx_models import expect_as_onnx_runtime, floats, load, parse

X = floats(2, 4, 3, 6)
CONSTANTS = {
    "row": floats(6, seed=1),
    "column": floats(4, 1, 1, seed=2),
    "channels": np.arange(1, 5, dtype=np.float32),
    "item": np.exp(floats(4, 3, 6, seed=3)),
    "half": np.float32(0.5),
    "two": np.array([2]),
    "axis": np.array(-2),
    "axes": np.array([1, -1]),
    "rois": np.array([[0.5, 0, 4, 2.5], [2, 1, 2.2, 1.1]], np.float32),
    "items": np.array([1, 0]),
}
NEWEST = 22
REDUCTIONS = ["L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]

# The first and last operator set in which each graph is valid.
GRAPHS = [
    *[(7, NEWEST, f"y = {op}(x, row)") for op in ["Add", "Sub", "Mul", "Div", "Less", "Greater"]],
    *[(8, NEWEST, f"y = {op}(row, x, column)") for op in ["Sum", "Mean", "Min", "Max"]],
    *[
        (7, NEWEST, f"y = {op}(x)")
        for op in ["Elu", "Selu", "LeakyRelu", "HardSigmoid", "Softplus", "Softsign", "Floor"]
    ],
    *[
        (7, NEWEST, f"y = {op}{attributes}(x)")
        for op in ["Softmax", "LogSoftmax", "Hardmax", "ArgMin", "LpNormalization"]
        for attributes in ["", "<axis = 2>"]
    ],
    *[(7, NEWEST, f"y = Reduce{kind}(x)") for kind in REDUCTIONS],
    *[
        (7, 12 if kind == "Sum" else 17, f"y = Reduce{kind}<axes = [1, 3], keepdims = 0>(x)")
        for kind in REDUCTIONS
    ],
    (13, NEWEST, "y = ReduceSum(x, axes)"),
    (18, NEWEST, "y = ReduceL2(x, axes)"),
    (7, NEWEST, "y = Pow(item, x)"),
    (12, NEWEST, "y = Pow(x, two)"),
    (7, NEWEST, "y = PRelu(x, column)"),
    (7, 10, "y = Clip<max = 0.5>(x)"),
    (11, NEWEST, 'y = Clip(x, "", half)'),
    (7, NEWEST, "y = Cast<to = 6>(x)"),
    (10, NEWEST, "y = Mod<fmod = 1>(x, row)"),
    (7, 9, "v, y = TopK<k = 2, axis = 1>(x)"),
    (10, NEWEST, "v, y = TopK(x, two)"),
    (11, NEWEST, "y = CumSum<reverse = 1>(x, axis)"),
    (7, NEWEST, "y = BatchNormalization(x, channels, channels, channels, channels)"),
    (7, 8, "m = Neg(item) y = BatchNormalization<spatial = 0>(x, item, m, m, item)"),
    (7, NEWEST, "y = InstanceNormalization(x, channels, channels)"),
    (7, NEWEST, "y = LRN<size = 3, alpha = 0.5>(x)"),
    (9, NEWEST, "y = MeanVarianceNormalization(x)"),
    (10, 16, "y = RoiAlign<output_height = 2, output_width = 3>(x, rois, items)"),
]


def versions(op, first, last):
    schemas = onnx.defs.get_all_schemas_with_history()
    changes = {s.since_version for s in schemas if s.name == op and s.domain == ""}
    return sorted({first} | {version for version in changes if first < version <= last})


@pytest.mark.parametrize(("first", "last", "nodes"), GRAPHS)
def test_each_operator_set(first, last, nodes):
    graph = f"(float[2, 4, 3, 6] x) => (y) {{ {nodes} }}"
    for opset in versions(parse(graph).graph.node[-1].op_type, first, last):
        expect_as_onnx_runtime(parse(graph, opset=opset, **CONSTANTS), {"x": X})


@pytest.mark.parametrize(
    "equation", ["bhid,bhjd->bhij", "...ij,...kj", "bhij,bhkj->ikb", "abcd,abed->", "a...b,a...b"]
)
def test_einsum_matches_numpy(equation, context):
    graph = f'(float[2, 4, 3, 6] x) => (y) {{ y = Einsum<equation = "{equation}">(x, other) }}'
    other = floats(*X.shape, seed=1)
    y = load(parse(graph, other=other), context=context).run({"x": X})["y"]
    np.testing.assert_allclose(y, np.einsum(equation, X, other.astype(float)), 1e-5, 1e-5)
