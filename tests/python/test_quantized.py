"""The quantized operators' bindings. The C++ tests hold them to references."""

import numpy as np
import pytest

import swath as sw


def test_conversions(context):
    x = np.float32([[1, 3, 5], [-1, -3, 400]])
    levels = sw.quantize(x, 2.0, 1, dtype="int8", context=context)
    assert (levels.dtype, levels.tolist()) == (np.int8, [[1, 3, 3], [1, -1, 127]])
    assert sw.quantize(x, [1.0, 4.0], np.int8([0, 1]), axis=0).tolist() == [[1, 3, 5], [1, 0, 101]]
    assert sw.dequantize(levels, 2.0, 1, context=context).tolist() == [[0, 4, 4], [0, -4, 252]]
    levels, quantization = sw.dynamic_quantize(np.float32([-110, 400]), context=context)
    assert (levels.tolist(), quantization) == ([0, 255], (2, 55))
    with pytest.raises(sw.Error, match="zero_point holds 300"):
        sw.quantize(x, 1.0, 300)


def test_elementwise(context):
    a, b = np.uint8([10, 20, 250]), np.int8([-4])
    how = {"a_quantization": (1, 10), "b_quantization": (0.5, 0), "output_quantization": (2, 50)}
    assert sw.quantized_binary("add", a, b, **how, context=context).tolist() == [49, 54, 169]
    assert sw.quantized_binary("add", a, b, **how, activation="relu6").tolist() == [50, 53, 53]
    assert sw.quantized_binary("sub", a, b, **how, dtype="int8").tolist() == [51, 56, 127]
    assert sw.quantized_binary("mul", a, b, **how).tolist() == [50, 40, 0]
    squashed = sw.quantized_activate(
        a, "sigmoid", input_quantization=(1, 10), output_quantization=(0.01, 0), context=context
    )
    assert squashed.tolist() == [50, 100, 100]
    joined = sw.quantized_concat(
        [a, a[:1]], 0, input_quantizations=[(1, 0), (3, 0)], output_quantization=(1, 0)
    )
    assert joined.tolist() == [10, 20, 250, 30]


def test_matmul_sums_are_exact(context, rng):
    x = rng.integers(0, 256, (2, 37, 300), np.uint8)
    w = rng.integers(-128, 128, (300, 70), np.int8)
    zero_points = rng.integers(-9, 9, 70)
    options = {"weight_zero_point": zero_points, "input_quantization": (1, 7), "dtype": "int32"}
    expected = (x.astype(int) - 7) @ (w - zero_points)
    np.testing.assert_array_equal(sw.quantized_matmul(x, w, **options, context=context), expected)
    layer = sw.QuantizedMatMul(w, **options, context=context)
    w[:] = 0
    np.testing.assert_array_equal(layer(x), expected)
    assert layer.explain(x).startswith("quantized_gemm.")


def test_conv(context):
    x, w, bias = np.uint8([[[11, 12, 13]]]), np.int8([[[1, 10]], [[-1, -10]]]), np.int32([1, 2])
    options = {
        "weight_scale": [1.0, 0.5],
        "input_quantization": (2, 10),
        "padding": "same_upper",
        "context": context,
    }
    reals = sw.quantized_conv(x, w, bias, **options, dtype="float32")
    assert reals.tolist() == [[[44, 66, 8], [-19, -30, -1]]]
    layer = sw.QuantizedConv(
        w, bias, **options, output_quantization=(2, 5), activation="relu", layout="NHWC"
    )
    out = np.empty((1, 3, 2), np.uint8)
    assert layer(x.transpose(0, 2, 1), out=out) is out
    assert out.tolist() == [[[27, 5], [38, 5], [9, 5]]]
    with pytest.raises(sw.Error, match="x is float32"):
        layer(np.float32(x))
