"""Convolution and matrix products against ONNX Runtime, NumPy and PyTorch."""

import numpy as np
import pytest
from onnx_models import expect_as_onnx_runtime, floats, load, parse, steps

import swath as sw


def random_layer(seed, transposed):
    """The input, weights, bias and options of a layer with one to three spatial axes."""
    rng = np.random.default_rng(seed)
    axes = 1 + seed % 3
    groups, inputs, outputs = [(1, 3, 20), (1, 18, 7), (24, 1, 1), (6, 1, 3), (2, 5, 4)][seed % 5]
    kernel, stride, dilation = (rng.integers(1, high, axes).tolist() for high in (5, 4, 3))
    before, after = (rng.integers(0, kernel).tolist() for _ in range(2))
    x = floats(2, groups * inputs, *rng.integers(8, 13, axes), seed=seed)
    channels = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    padding = list(zip(before, after, strict=True))
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    return x, floats(*channels, *kernel), floats(groups * outputs), options


def expect_close(actual, expected, rtol=1e-5):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=rtol * np.abs(expected).max())


@pytest.mark.parametrize("transposed", [False, True])
def test_nodes_and_operators_match_onnx_runtime(context, transposed):
    function, prepared = (sw.conv_transpose, sw.ConvTranspose) if transposed else (sw.conv, sw.Conv)
    for seed in range(15):
        x, w, b, options = random_layer(seed, transposed)
        pads = np.transpose(options["padding"]).ravel().tolist()
        node = f"""{"ConvTranspose" if transposed else "Conv"} <strides = {options["stride"]},
            pads = {pads}, dilations = {options["dilation"]}, group = {options["groups"]}>"""
        graph = f"(float{list(x.shape)} x) => (float[] y) {{ y = {node} (x, w, b) }}"
        model = expect_as_onnx_runtime(parse(graph, w=w, b=b), {"x": x}, context=context)
        y = model.run({"x": x})["y"]

        options["context"] = context
        expect_close(function(x, w, b, **options), y)
        channels_last = prepared(w, b, layout="NHWC", **options)(np.moveaxis(x, 1, -1).copy())
        expect_close(np.moveaxis(channels_last, -1, 1), y)
        halves = function(*(array.astype(np.float16) for array in (x, w, b)), **options)
        assert halves.dtype == np.float16
        expect_close(halves, y, rtol=2**-9)


@pytest.mark.full
@pytest.mark.parametrize("seed", range(30))
def test_matches_pytorch(seed):
    import torch

    transposed = seed >= 15
    x, w, b, options = random_layer(seed, transposed)
    options["padding"] = [before for before, _ in options["padding"]]
    name = "conv_transpose" if transposed else "conv"
    peer = getattr(torch.nn.functional, f"{name}{x.ndim - 2}d")
    expected = peer(*map(torch.from_numpy, (x, w, b)), **options).numpy()
    expect_close(getattr(sw, name)(x, w, b, **options), expected)


@pytest.mark.parametrize("method", ["direct", "gemm", "winograd2", "winograd4"])
def test_a_forced_method_is_used(method):
    x, w = floats(1, 20, 30, 30), floats(24, 20, 3, 3)
    conv = sw.Conv(w, padding="same_upper", activation="relu", method=method)
    kernel = {"direct": "depthwise", "winograd2": "winograd.2x2", "winograd4": "winograd.4x4"}
    assert conv.explain(x).startswith(kernel.get(method, method))
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(2, 3))
    expect_close(conv(x), np.einsum("nihwyx,oiyx->nohw", windows, w).clip(min=0))


def test_products_match_numpy(context):
    a, b, bias = floats(2, 1, 9, 70), floats(3, 70, 33), floats(33)
    expect_close(sw.matmul(a, b, context=context), a @ b)
    expect_close(sw.fully_connected(a, b[0].T, bias, context=context), a @ b[0] + bias)
    layer = sw.FullyConnected(b[0].T, bias, context=context)
    expect_close(layer(a), a @ b[0] + bias)
    assert layer.explain(a).startswith("gemm.")

    q, k, v = (floats(2, 3, 11, 8, seed=seed) for seed in range(3))
    weights = np.tril(np.exp(q @ k.swapaxes(-1, -2) / np.sqrt(8)))
    expected = weights / weights.sum(-1, keepdims=True) @ v
    expect_close(sw.attention(q, k, v, causal=True, context=context), expected)


def test_a_float16_model_is_widened_between_its_layers():
    graph = """(float16[1, 8, 6, 6] x) => (float16[] y, int64[] best) {
        a = Conv(x, w)
        mean = GlobalAveragePool(a)
        gated = Mul(a, mean)
        scaled = Mul(gated, factors)
        b = Conv(scaled, w)
        y = Add(b, x)
        best = ArgMax<axis = 3>(x)
    }"""
    halves = {"w": floats(8, 8, 1, 1), "factors": floats(6), "x": floats(1, 8, 6, 6, seed=1)}
    halves = {name: array.astype(np.float16) for name, array in halves.items()}
    feeds = {"x": halves.pop("x")}
    model = load(parse(graph, **halves))
    plain = load(parse(graph, **halves), disabled_passes=["widen_float16"])
    assert steps(model, feeds).count("Cast") == 2
    assert "Cast" not in steps(plain, feeds)
    for name in ["y", "gated", "best"]:
        ours, theirs = (each.run(feeds, [name])[name] for each in (model, plain))
        assert ours.dtype == theirs.dtype
        expect_close(ours, theirs, rtol=2**-8)


@pytest.mark.parametrize("opset", [11, 17])
@pytest.mark.parametrize("square", ["Pow(same, two)", "Mul(same, same)"])
def test_a_norm_in_a_float16_model_does_not_overflow(square, opset):
    graph = f"""(float16[2, 8] x) => (float16[] y) {{
        large = MatMul(x, w)
        same = Cast<to = 10>(large)
        squares = {square}
        mean = ReduceMean<axes = [-1]>(squares)
        root = Sqrt(mean)
        factor = Reciprocal(root)
        y = Mul(same, factor)
    }}"""
    x, w = floats(2, 8).astype(np.float16), (1000 * floats(8, 8, seed=1)).astype(np.float16)
    large = x.astype(np.float64) @ w
    y = load(parse(graph, opset=opset, w=w, two=np.float16(2))).run({"x": x})["y"]
    expect_close(y, large / np.sqrt((large**2).mean(-1, keepdims=True)), rtol=2**-10)


@pytest.mark.parametrize("kernel", [(9, 9), (1, 31), (40,)])
def test_large_kernels_go_through_the_fft(kernel):
    x, w = floats(2, 32, *[(40, 50), (9, 200), (900,)][kernel[-1] // 20]), floats(32, 32, *kernel)
    for layer in (sw.Conv, sw.ConvTranspose):
        chosen, plain = (
            layer(w, floats(32), padding="same_upper", method=m) for m in ("auto", "gemm")
        )
        assert chosen.explain(x).startswith("fft")
        np.testing.assert_allclose(chosen(x), plain(x), atol=2e-6 * np.abs(plain(x)).max())
