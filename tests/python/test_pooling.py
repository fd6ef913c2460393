"""Pooling against ONNX Runtime, PyTorch and NumPy, on seeded random windows."""

from dataclasses import dataclass

import numpy as np
import onnxruntime
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from onnx import ValueInfoProto, helper

import swath as sw


@dataclass
class Case:
    x: np.ndarray
    kernel: list
    options: dict

    @property
    def attributes(self):
        before, after = zip(*self.options["padding"], strict=True)
        return {
            "kernel_shape": self.kernel,
            "strides": self.options["stride"],
            "dilations": self.options["dilation"],
            "pads": [*before, *after],
            "ceil_mode": self.options["ceil_mode"],
        }

    def ours(self, function, **options):
        """The result in both layouts, each as NCHW."""
        options = {**self.options, **options}
        yield function(self.x, self.kernel, **options)
        last = function(channels_last(self.x), self.kernel, layout="NHWC", **options)
        yield np.moveaxis(last, -1, 1) if isinstance(last, np.ndarray) else as_nchw(last)


def channels_last(x):
    return np.moveaxis(x, 1, -1).copy()


def as_nchw(arrays):
    return [np.moveaxis(array, -1, 1) for array in arrays]


def cases(rng, count=40, *, symmetric=False, dilated=True, ceil=True):
    """Windows that the peers accept, over few distinct values so that maxima tie."""
    for _ in range(count):
        axes = rng.integers(1, 4)
        kernel = rng.integers(1, 5, axes)
        dilation = rng.integers(1, 3 if dilated else 2, axes)
        before = rng.integers(0, kernel // 2 + 1)
        after = before if symmetric else rng.integers(0, kernel // 2 + 1)
        size = (kernel - 1) * dilation + 1 + rng.integers(1, [6, 9, 45][-axes:])
        shape = (rng.integers(1, 3), rng.choice([1, 3, 17, 32]), *size)
        options = {
            "stride": rng.integers(1, 4, axes).tolist(),
            "dilation": dilation.tolist(),
            "padding": list(zip(before.tolist(), after.tolist(), strict=True)),
            "ceil_mode": bool(ceil and rng.integers(2)),
        }
        yield Case(rng.integers(-9, 10, shape).astype(np.float32), kernel.tolist(), options)


def onnx_runtime(op_type, x, outputs=1, **attributes):
    names = [f"y{i}" for i in range(outputs)]
    element_type = helper.np_dtype_to_tensor_dtype(x.dtype)
    graph = helper.make_graph(
        [helper.make_node(op_type, ["x"], names, **attributes)],
        op_type,
        [helper.make_tensor_value_info("x", element_type, None)],
        [ValueInfoProto(name=name) for name in names],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"x": x})


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_maxima_and_tensor_indices_match_onnx_runtime(context, rng, dtype):
    for case in cases(rng):
        case.x = case.x.astype(dtype)
        values, indices = onnx_runtime("MaxPool", case.x, outputs=2, **case.attributes)
        for ours in case.ours(sw.max_pool, context=context):
            np.testing.assert_array_equal(ours, values, strict=True)
        for ours in case.ours(sw.max_pool, indices="tensor", context=context):
            np.testing.assert_array_equal(ours[0], values, strict=True)
            np.testing.assert_array_equal(ours[1], indices, strict=True)


@pytest.mark.parametrize("counted", [False, True])
def test_averages_match_onnx_runtime(context, rng, counted):
    for case in cases(rng):
        (mean,) = onnx_runtime("AveragePool", case.x, count_include_pad=counted, **case.attributes)
        for ours in case.ours(sw.avg_pool, count_include_pad=counted, context=context):
            np.testing.assert_allclose(ours, mean, rtol=1e-6, atol=1e-6)


def test_l2_is_onnx_runtimes_norm_over_the_root_of_the_window(context, rng):
    for case in cases(rng, ceil=False):
        (norm,) = onnx_runtime("LpPool", case.x, p=2, **case.attributes)
        for ours in case.ours(sw.l2_pool, count_include_pad=True, context=context):
            np.testing.assert_allclose(ours, norm / np.prod(case.kernel) ** 0.5, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_global_pools_match_numpy(context, rng, dtype):
    for shape in [(2, 5, 7, 7), (1, 33, 70, 70), (1, 16, 3, 4, 5), (3, 1, 5000)]:
        case = Case(rng.random(shape).astype(dtype), None, {"context": context})
        wide = case.x.astype(np.float64)
        over = {"axis": tuple(range(2, len(shape))), "keepdims": True}
        for function, expected in [
            (sw.max_pool, wide.max(**over)),
            (sw.avg_pool, wide.mean(**over)),
            (sw.l2_pool, np.square(wide).mean(**over) ** 0.5),
        ]:
            for ours in case.ours(function):
                np.testing.assert_allclose(ours, expected, rtol=1e-6 + np.finfo(dtype).eps / 2)


def test_quantized_pools_round_the_real_result_to_even(context, rng):
    x = rng.integers(0, 256, (2, 19, 12, 41), np.uint8)
    scales = {"input_quantization": (0.5, 100), "output_quantization": (0.25, 30)}
    windows = sliding_window_view(0.5 * (x - 100.0), (2, 2), (2, 3))
    case = Case(x, 2, {"stride": 1, "context": context, **scales})
    for function, real in [(sw.max_pool, windows.max((4, 5))), (sw.avg_pool, windows.mean((4, 5)))]:
        for ours in case.ours(function):
            np.testing.assert_array_equal(ours, np.clip(np.rint(real / 0.25) + 30, 0, 255))


@pytest.mark.parametrize("kind", ["kernel", "source", "plane", "tensor"])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_unpooling_puts_each_maximum_back(context, rng, kind, layout):
    x = rng.permutation(2 * 6 * 6 * 6).reshape(2, 6, 6, 6).astype(np.float32) + 1
    options = {"stride": 2, "padding": 1, "layout": layout, "context": context}
    values, indices = sw.max_pool(x, 3, indices=kind, **options)
    restored = sw.max_unpool(values, indices, 3, kind=kind, size=6, **options)
    np.testing.assert_array_equal(restored, np.where(np.isin(x, values), x, 0))


def test_an_operator_fills_the_callers_pair_of_arrays():
    pool = sw.Pool("max", 2, indices="kernel")
    out = np.zeros((1, 1, 2), np.float32), np.zeros((1, 1, 2), np.uint32)
    x = np.array([[[5, 6, 8, 7]]], np.float32)
    assert pool(x, out=out) is out
    assert pool.explain(x).startswith("pool.")
    assert [array.ravel().tolist() for array in out] == [[6, 8], [1, 0]]
    with pytest.raises(sw.Error, match="out must be a tuple"):
        pool(x, out=out[0])


def in_pytorch(name, case, **options):
    import torch

    options |= {**case.options, "padding": [before for before, _ in case.options["padding"]]}
    if name == "avg_pool":
        del options["dilation"]
    function = getattr(torch.nn.functional, f"{name}{len(case.kernel)}d")
    return function(torch.from_numpy(case.x), case.kernel, **options)


@pytest.mark.full
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_maxima_and_plane_indices_match_pytorch(context, rng, dtype):
    for case in cases(rng, 100, symmetric=True):
        case.x = np.where(case.x < -5, -np.inf, case.x).astype(dtype)
        case.x.flat[rng.integers(case.x.size)] = np.nan  # of several, PyTorch names the last
        values, indices = in_pytorch("max_pool", case, return_indices=True)
        for ours in case.ours(sw.max_pool, indices="plane", context=context):
            np.testing.assert_array_equal(ours[0], values.numpy(), strict=True)
            np.testing.assert_array_equal(ours[1], indices.numpy(), strict=True)


@pytest.mark.full
@pytest.mark.parametrize("counted", [False, True])
def test_averages_match_pytorch(context, rng, counted):
    for case in cases(rng, 100, symmetric=True, dilated=False):
        mean = in_pytorch("avg_pool", case, count_include_pad=counted)
        for ours in case.ours(sw.avg_pool, count_include_pad=counted, context=context):
            np.testing.assert_allclose(ours, mean.numpy(), rtol=1e-6, atol=1e-6)


@pytest.mark.full
def test_unpooling_matches_pytorch(context, rng):
    import torch

    for case in cases(rng, symmetric=True, dilated=False, ceil=False):
        values, indices = in_pytorch("max_pool", case, return_indices=True)
        size, stride = case.x.shape[2:], case.options["stride"]
        padding = [before for before, _ in case.options["padding"]]
        unpool = getattr(torch.nn.functional, f"max_unpool{len(size)}d")
        expected = unpool(values, indices, case.kernel, stride, padding, size)
        options = {"stride": stride, "padding": padding, "size": size, "context": context}
        ours = sw.max_unpool(values.numpy(), indices.numpy(), case.kernel, **options)
        np.testing.assert_array_equal(ours, expected.numpy(), strict=True)
