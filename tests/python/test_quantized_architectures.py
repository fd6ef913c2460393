"""Networks with concatenations, shuffles and squeeze-and-excite, quantized by ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx_models import floats, parse
from onnxruntime.quantization import QuantFormat, QuantType
from quantized import quantize_static
from test_quantized_models import expect_as_close_as_onnx_runtime

import swath as sw

FORMS = [
    {"quant_format": QuantFormat.QDQ, "per_channel": True},
    {"quant_format": QuantFormat.QDQ, "activation_type": QuantType.QUInt8},
    {"quant_format": QuantFormat.QOperator, "activation_type": QuantType.QUInt8},
]


class Network:
    """Writes nodes in ONNX's text, with random weights that keep activations near 1."""

    def __init__(self):
        self.nodes, self.constants = [], {}

    def __call__(self, op, *inputs, outputs=1):
        names = [f"v{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(f"{', '.join(names)} = {op}({', '.join(inputs)})")
        return names[0] if outputs == 1 else names

    def constant(self, values):
        name = f"c{len(self.constants)}"
        self.constants[name] = values
        return name

    def noise(self, *shape, spread=1.0):
        return self.constant(floats(*shape, seed=len(self.constants)) * np.float32(spread))

    def conv(self, x, inputs, outputs, side=1, groups=1):
        terms = inputs // groups * side**2
        weights = self.noise(outputs, inputs // groups, side, side, spread=(2 / terms) ** 0.5)
        op = f"Conv <pads = {[side // 2] * 4}, group = {groups}> "
        return self(op, x, weights, self.noise(outputs, spread=0.1))


def dense_block(n, x):
    features = [x]
    for channels in range(16, 48, 8):
        joined = n("Concat <axis = 1> ", *features)
        statistics = [n.noise(channels, spread=0.3) for _ in range(2)]
        ones = n.constant(np.linspace(0.5, 2, channels, dtype=np.float32))
        normal = n("Relu", n("BatchNormalization", joined, ones, *statistics, ones))
        features.append(n.conv(normal, channels, 8, 3))
    return n.conv(n("Concat <axis = 1> ", *features), 48, 16)


def inception_block(n, x):
    pooled = n("MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> ", x)
    narrow = n("Relu", n.conv(x, 16, 4))
    return n.conv(n("Concat <axis = 1> ", narrow, n.conv(narrow, 4, 12, 3), pooled, x), 48, 16)


def shuffle_block(n, x):
    kept, changed = n("Split <axis = 1> ", x, outputs=2)
    changed = n("Relu", n.conv(n.conv(changed, 8, 8, 3, groups=8), 8, 8))
    groups = n("Reshape", n("Concat <axis = 1> ", kept, changed), n.constant([1, 2, 8, 12, 12]))
    swapped = n("Transpose <perm = [0, 2, 1, 3, 4]> ", groups)
    return n("Reshape", swapped, n.constant([1, 16, 12, 12]))


def excite_block(n, x):
    wide = n.conv(n("Relu", n.conv(x, 16, 32)), 32, 32, 3, groups=32)
    wide = n("Mul", wide, n("Sigmoid", wide))
    squeezed = n("Relu", n.conv(n("GlobalAveragePool", wide), 32, 8))
    gated = n("Mul", wide, n("HardSigmoid", n.conv(squeezed, 8, 32)))
    return n("Add", x, n.conv(gated, 32, 16))


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("block", [dense_block, inception_block, shuffle_block, excite_block])
def test_small_networks(block, form, tmp_path):
    n = Network()
    last = block(n, block(n, n("Relu", n.conv("x", 3, 16, 3))))
    graph = f"(float[1, 3, 12, 12] x) => (float[1, 16, 12, 12] {last}) {{ {' '.join(n.nodes)} }}"
    files = tmp_path / "float.onnx", tmp_path / "quantized.onnx"
    onnx.save(parse(graph, opset=17, **n.constants), files[0])
    samples = [{"x": floats(1, 3, 12, 12, seed=seed)} for seed in range(8)]
    quantize_static(*files, samples, **form)
    expect_as_close_as_onnx_runtime(sw.Model(files[1]), *files, samples, 1.05)


@pytest.mark.full
@pytest.mark.parametrize("form", [FORMS[0], FORMS[2]], ids=str)
@pytest.mark.parametrize(
    "name",
    ["densenet121", "squeezenet1_1", "shufflenet_v2_x1_0", "mobilenet_v3_small", "efficientnet_b0"],
)
def test_torchvision_networks(name, form, tmp_path):
    from exported_networks import network_path

    files = network_path(name), tmp_path / "quantized.onnx"
    samples = [{"image": floats(1, 3, 224, 224, seed=seed)} for seed in range(6)]
    quantize_static(*files, samples, **form)
    expect_as_close_as_onnx_runtime(sw.Model(files[1]), *files, samples, 1.1)
