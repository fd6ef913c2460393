"""What moves into a convolution from before it, and transposed convolutions in integers."""

import numpy as np
import pytest
from onnx_models import expect_as_onnx_runtime, floats, load, parse, steps

NORM = "n = BatchNormalization(a, scale, bias, mean, variance)"
GATE = "m = GlobalAveragePool(a) g = Sigmoid(m)"


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize(
    ("body", "fused"),
    [
        (f"{NORM} r = Relu(n) y = Conv(r, v)", "BatchNormalization+Relu+Conv"),
        (
            f"{NORM} y = Conv <strides = [2, 2], pads = [1, 2, 0, 1]> (n, v)",
            "BatchNormalization+Conv",
        ),
        (f"{GATE} s = Mul(g, a) c = Conv(s, v) y = Add(c, a)", "Mul+Conv+Add"),
        ("s = Mul(a, factors) r = Tanh(s) y = Conv(r, v)", "Mul+Tanh+Conv"),
        # Something else reads what would be left out, or the factors are not for channels.
        (f"{NORM} r = Relu(n) c = Conv(r, v) y = Mul(c, n)", "Conv"),
        (f"{NORM} r = Relu(n) c = Conv(r, v) y = Add(c, r)", "Conv+Add"),
        ("g = Sigmoid(a) s = Mul(a, g) y = Conv(s, v)", "Conv"),
    ],
)
def test_a_pointwise_convolution_takes_in_the_scaling_before_it(body, fused, batch):
    graph = f"""(float[N, 4, 9, 7] x) => (y) {{
        wide = Conv(x, w)
        a = MaxPool <kernel_shape = [2, 2]> (wide)
        {body}
    }}"""
    lists = {name: floats(20, seed=i) for i, name in enumerate(["scale", "bias", "mean"])}
    weights = {"w": floats(20, 4, 1, 1), "v": floats(20, 20, 1, 1), "factors": floats(1, 20, 1, 1)}
    model = parse(graph, variance=floats(20) ** 2 + 1, **lists, **weights)
    feeds = {"x": floats(batch, 4, 9, 7)}
    assert fused in steps(load(model), feeds)[2:]
    apart = load(model, disabled_passes=["fuse_prologues"]).run(feeds)["y"]
    np.testing.assert_array_equal(load(model).run(feeds)["y"], apart)
    expect_as_onnx_runtime(model, feeds)


@pytest.mark.parametrize(
    ("kernel", "options", "in_integers"),
    [
        ([2, 2], "strides = [2, 2]", True),
        ([4, 4], "strides = [2, 2], pads = [1, 1, 1, 1]", True),
        ([3, 3], "strides = [2, 2], pads = [1, 1, 1, 1], output_padding = [1, 1]", True),
        ([3, 5], "strides = [3, 3], pads = [0, 2, 1, 0]", True),
        ([3, 2], "group = 1", True),
        ([2, 2], "strides = [2, 2], output_padding = [1, 1]", False),
        ([2, 2], "strides = [2, 1]", False),
        ([2, 2], "strides = [2, 2], dilations = [2, 2]", False),
    ],
)
@pytest.mark.parametrize("outputs", [1, 5])
def test_a_quantized_transposed_convolution_runs_in_integers(kernel, options, in_integers, outputs):
    graph = f"""(uint8[2, 6, 5, 4] x) => (y) {{
        xf = DequantizeLinear(x, quarter, middle)
        wf = DequantizeLinear <axis = 1> (w, scales, zeros)
        bf = DequantizeLinear <axis = 0> (b, steps)
        c = ConvTranspose <{options}> (xf, wf, bf)
        r = Relu(c)
        y = QuantizeLinear(r, quarter, middle)
    }}"""
    random = np.random.default_rng(0)
    # With powers of two, floats are as exact as integers.
    scales = np.float32(2) ** random.integers(-9, -6, outputs).astype(np.float32)
    model = parse(
        graph,
        quarter=np.float32(0.25),
        middle=np.uint8(100),
        w=random.integers(-60, 60, (6, outputs, *kernel), np.int8),
        scales=scales,
        zeros=np.full(outputs, 3, np.int8),
        b=random.integers(-999, 999, outputs, np.int32),
        steps=scales / 4,
    )
    feeds = {"x": random.integers(0, 256, (2, 6, 5, 4), np.uint8)}
    assert any("QLinearConv" in step for step in steps(load(model), feeds)) == in_integers
    in_floats = load(model, disabled_passes=["fuse_quantized"]).run(feeds)["y"]
    assert len(np.unique(in_floats)) > 20
    np.testing.assert_array_equal(load(model).run(feeds)["y"], in_floats)
