"""ONNX Runtime's fused operators keep Swath's own fusions. schemas/ checks their answers."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_models import expect_as_onnx_runtime, floats, load, parse, steps

import swath as sw

X = floats(2, 5, 8)
CONSTANTS = {"w": floats(8, 8, seed=1), "g": floats(8, seed=2), "b": floats(8, seed=3)}
CONSTANTS |= {"q": (floats(8, 8, seed=4) * 15).astype(np.int8), "k": floats(5, 5, 3, seed=5)}


def model_of(nodes):
    used = {name: x for name, x in CONSTANTS.items() if f" {name}" in nodes}
    return parse(
        f"(float[2, 5, 8] x) => (y) {{ {nodes.replace('ms.', 'com.microsoft.')} }}", **used
    )


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("t = MatMul(x, w)  y = ms.BiasGelu(t, b)", ["MatMul+Add+Gelu"]),
        ("t = ms.FusedMatMul<alpha = 0.5, transB = 1>(x, w)  y = Add(t, b)", ["MatMul+Mul+Add"]),
        (
            "t = MatMul(x, w)  y = ms.SkipLayerNormalization(t, x, g, g, b)",
            ["MatMul+Add+Add", "LayerNormalization"],
        ),
        (
            'y = ms.FusedConv<pads = [1, 1], activation = "Relu">(x, k, "", x)',
            ["Conv+Add+Relu"],
        ),
        (
            'y = ms.DynamicQuantizeMatMul(x, q, g, "", b)',
            ["DynamicQuantizeLinear", "QLinearMatMul+Add"],
        ),
        (
            "s = ms.FusedMatMul<alpha = 0.5, transB = 1>(x, x)  p = Softmax(s)  y = MatMul(p, x)",
            ["swath.Attention"],
        ),
    ],
)
def test_the_parts_fuse_again(nodes, expected):
    assert steps(expect_as_onnx_runtime(model_of(nodes), {"x": X}), {"x": X}) == expected


def test_a_branch_is_expanded_with_the_weights_around_it():
    model = model_of("""yes = Constant<value = bool {1}>()
        y = If(yes) <then_branch = t () => (r) { r = ms.DynamicQuantizeMatMul(x, q, g) },
                     else_branch = e () => (s) { s = ms.Gelu(x) }>""")
    ours = expect_as_onnx_runtime(model, {"x": X})
    assert steps(ours, {"x": X}) == ["DynamicQuantizeLinear", "QLinearMatMul"]


@pytest.mark.parametrize("each", [(2,), (2, 24)])
def test_a_quantized_lstm_is_the_float_one_of_its_weights(each, rng):
    levels = {n: rng.integers(0, 128, (2, size, 24), np.uint8) for n, size in [("w", 8), ("r", 6)]}
    scale = rng.uniform(0.002, 0.004, each).astype(np.float32)
    zero = np.full(each, 60, np.uint8)
    head = """(float[2, 5, 8] x) => (y, h, c) { y, h, c =
        %s<hidden_size = 6, direction = "bidirectional">(x, w, r, b%s) }"""
    rest = ', "", "", "", "", s, z, s, z'
    bias = floats(2, 48)
    model = parse(
        head % ("com.microsoft.DynamicQuantizeLSTM", rest), b=bias, s=scale, z=zero, **levels
    )
    by_row = [x.reshape(2, -1, 1).astype(np.float32) for x in (zero, scale)]
    weights = {n: (x.transpose(0, 2, 1) - by_row[0]) * by_row[1] for n, x in levels.items()}
    plain = load(parse(head % ("LSTM", ""), b=bias, **weights))
    # ONNX Runtime also rounds the input and the state to 8 bits.
    ours = expect_as_onnx_runtime(model, {"x": X}, rtol=0.02)
    np.testing.assert_equal(ours.run({"x": X}), plain.run({"x": X}))


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ("y = ms.Gelu<slope = 1.0>(x)", "com.microsoft.Gelu: unsupported attribute slope"),
        ("y = ms.Gelu(x, x)", "at most 1"),
        ("y, z = ms.Gelu(x)", "output 1 is not supported"),
        ("y = ms.SkipLayerNormalization(x, x)", "input 2 is missing"),
        ('y = ms.FusedConv<activation = "If">(x, k)', "activation 'If' is not supported"),
        ('y = ms.FusedConv<activation = "Clip">(x, k)', "lacks the min of Clip"),
        ("y = ms.nchwc.Conv(x, k)", "ORT_ENABLE_EXTENDED"),
    ],
)
def test_refusals(nodes, words, tmp_path):
    onnx.save(model_of(nodes), tmp_path / "net.onnx")
    with pytest.raises(sw.Error, match=words):
        sw.Model(tmp_path / "net.onnx")
    (problem,) = sw.inspect(tmp_path / "net.onnx").problems
    assert words in problem


def test_a_file_in_onnx_runtimes_own_format_is_named(tmp_path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "net.ort")
    onnxruntime.InferenceSession(model_of("y = Relu(x)").SerializeToString(), options)
    with pytest.raises(sw.Error, match=r"own \.ort format"):
        sw.Model(tmp_path / "net.ort")
