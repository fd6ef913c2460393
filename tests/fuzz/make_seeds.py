"""Writes the fuzzers' first inputs into FOLDER/model, FOLDER/npy and FOLDER/operators."""

import io
import itertools
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

LONGEST = 8192

# Chains for the graph passes to rewrite. A weight is named after its type and shape.
NETWORKS = [
    """c = Conv<pads = [1, 1, 1, 1]>(x, f_4_4_3_3, f_4)
    n = BatchNormalization(c, f_4, f_4, f_4, f_4) g = Sigmoid(n) a = Mul(n, g)
    d = Conv<group = 4, pads = [1, 1, 1, 1]>(a, f_4_1_3_3) m = Mul(d, f_4_1_1) s = Add(m, x)
    r = Relu(s) j = Concat<axis = 1>(r, a) k = Concat<axis = 1>(j, c)
    p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(k) y = GlobalAveragePool(p)""",
    """mean = ReduceMean<axes = [-1]>(x) c = Sub(x, mean) two = Constant<value_float = 2.0>()
    p = Pow(c, two) v = ReduceMean<axes = [-1]>(p) e = Add(v, f) r = Sqrt(e) n = Div(c, r)
    g = Mul(n, f_6) m = MatMul(g, f_6_6) q = Add(m, f_6) k = Transpose<perm = [0, 1, 3, 2]>(x)
    s = MatMul(q, k) t = Mul(s, f) z = Add(t, f_6_6) w = Softmax<axis = -1>(z) y = MatMul(w, x)""",
    """q = QuantizeLinear(x, f, u) d = DequantizeLinear(q, f, u)
    w = DequantizeLinear<axis = 0>(i_4_4_3_3, f_4, i_4) c = Conv<pads = [1, 1, 1, 1]>(d, w, f_4)
    r = Relu(c) q2 = QuantizeLinear(r, f, u) d2 = DequantizeLinear(q2, f, u)
    s = Add(d, d2) q3 = QuantizeLinear(s, f, u) d3 = DequantizeLinear(q3, f, u)
    j = Concat<axis = 1>(d3, d) q4 = QuantizeLinear(j, f, u) y = DequantizeLinear(q4, f, u)""",
    """q = QuantizeLinear(x, f, u) d = DequantizeLinear(q, f, u) w = DequantizeLinear(i_6_6, f, i)
    m = MatMul(d, w) q2 = QuantizeLinear(m, f, u) d2 = DequantizeLinear(q2, f, u)
    p = AveragePool<kernel_shape = [2, 2]>(d2) q3 = QuantizeLinear(p, f, u)
    d3 = DequantizeLinear(q3, f, u) s = Softmax<axis = -1>(d3) y = QuantizeLinear(s, f, u)""",
    """q = QuantizeLinear(x, f, u) d = DequantizeLinear(q, f, u) w = DequantizeLinear(i_6_6, f, i)
    n = BatchNormalization(d, f_4, f_4, f_4, f_4) r = Relu(n) q2 = QuantizeLinear(r, f, u)
    d2 = DequantizeLinear(q2, f, u) m = MatMul(d2, w) q3 = QuantizeLinear(m, f, u)
    d3 = DequantizeLinear(q3, f, u) b = DequantizeLinear(u_6, f, u) s = Add(d3, b)
    y = QuantizeLinear(s, f, u)""",
    """q, scale, zero = DynamicQuantizeLinear(x) m = MatMulInteger(q, i_6_6, zero, i)
    c = Cast<to = 1>(m) s = Mul(scale, f) p = Mul(c, s) y = Add(p, f_6)""",
]


def with_constants(model, values):
    """All inputs but the first become initializers, so that mutations reach their values."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    for declared, value in list(zip(model.graph.input, values, strict=False))[1:]:
        if isinstance(value, np.ndarray | np.generic):
            model.graph.initializer.append(
                numpy_helper.from_array(np.asarray(value), declared.name)
            )
            model.graph.input.remove(declared)
    return model


def networks():
    for nodes in NETWORKS:
        model = onnx.parser.parse_model(
            f'<ir_version: 9, opset_import: ["": 17]> n (float[1, 4, 6, 6] x) => (y) {{ {nodes} }}'
        )
        for name in sorted({name for node in model.graph.node for name in node.input}):
            code, *shape = name.split("_")
            if dtype := {"f": "float32", "i": "int8", "u": "uint8"}.get(code):
                values = np.ones([int(length) for length in shape], dtype)
                model.graph.initializer.append(numpy_helper.from_array(values, name))
        yield model.SerializeToString()


def models():
    """ONNX's own node cases, which between them use every operator and attribute."""
    yield from networks()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the cases overflow on purpose as they are made
        cases = load_model_tests(kind="node")
    for case in cases:
        model = case.model
        del model.graph.value_info[:]
        for output in model.graph.output:
            output.ClearField("type")
        yield model.SerializeToString()
        yield with_constants(model, case.data_sets[0][0]).SerializeToString()


def arrays():
    for dtype, shape, order, version in itertools.product(
        ["?", "u1", "<i2", ">f4", "<f8"], [(), (0, 3), (2, 3, 4)], "CF", [(1, 0), (3, 0)]
    ):
        file = io.BytesIO()
        np.lib.format.write_array(file, np.ones(shape, dtype, order), version)
        yield file.getvalue()


def arguments():
    rng = np.random.default_rng(0)
    return (rng.bytes(256) for _ in range(3000))


if __name__ == "__main__":
    for name, seeds in [("model", models()), ("npy", arrays()), ("operators", arguments())]:
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seed for seed in seeds if len(seed) <= LONGEST):
            (folder / f"seed{number}").write_bytes(seed)
