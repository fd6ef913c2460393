"""Pooling. ONNX Runtime has no NHWC pooling node for floats, so those rows have PyTorch alone."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swath as sw
from rows import Call, Row, onnx_runtime, torch


def image(side: int, channels: int, layout: str, dtype: str = "float32") -> NDArray[Any]:
    shape = (1, channels, side, side) if layout == "NCHW" else (1, side, side, channels)
    return (np.random.default_rng(0).random(shape, np.float32) * 255).astype(dtype)


def pytorch(name: str, layout: str, *arrays: NDArray[Any], **options: Any) -> Call:
    function = getattr(torch().nn.functional, name)
    tensors = [torch().from_numpy(x) for x in arrays]
    if layout == "NCHW":
        return partial(function, *tensors, **options)
    tensors = [x.permute(0, 3, 1, 2) for x in tensors]

    def call() -> Any:
        result = function(*tensors, **options)
        return [y.permute(0, 2, 3, 1) for y in (result if isinstance(result, tuple) else [result])]

    return call


def pooling_row(
    name: str, x: NDArray[Any], ours: Call, peers: dict[str, Callable[[], Call]], **options: Any
) -> Row:
    result = ours()
    written = sum(y.nbytes for y in (result if isinstance(result, tuple) else [result]))
    return Row(name, ours, peers, bytes_moved=x.nbytes + written, **options)


def window(
    context: sw.Context,
    kind: str,
    layout: str,
    side: int,
    channels: int,
    kernel: int,
    stride: int,
    padding: int,
    *,
    dtype: str = "float32",
    ceil_mode: bool = False,
    indices: bool = False,
) -> Row:
    x = image(side, channels, layout, dtype)
    options = {"stride": stride, "padding": padding, "ceil_mode": ceil_mode}
    ours = partial(
        getattr(sw, f"{kind}_pool"), x, kernel, layout=layout, context=context, **options
    )
    extra = {"return_indices": indices} if kind == "max" else {"count_include_pad": False}
    peers = {
        "PyTorch": lambda: pytorch(
            f"{kind}_pool2d", layout, x, kernel_size=kernel, **options, **extra
        )
    }
    node: dict[str, Any] = {
        "kernel_shape": [kernel] * 2,
        "strides": [stride] * 2,
        "pads": [padding] * 4,
        "ceil_mode": ceil_mode,
    }
    if layout == "NCHW":
        op_type = "MaxPool" if kind == "max" else "AveragePool"
        peers["ONNX Runtime"] = lambda: onnx_runtime(op_type, x, outputs=1 + indices, **node)
    elif dtype == "uint8":
        del peers["PyTorch"]  # which refuses bytes in this layout
        peers["ONNX Runtime"] = partial(
            onnx_runtime, "NhwcMaxPool", x, domain="com.microsoft", **node
        )
    name = (
        f"{kind} pool{' with indices' * indices} {kernel}x{kernel}/{stride}{' ceil' * ceil_mode}, "
        f"{side}x{side}x{channels} {dtype} {layout}"
    )
    if not indices:
        return pooling_row(name, x, ours, peers)

    # ONNX Runtime counts through the whole tensor, where PyTorch and this call count in a plane.
    def agree(ours: NDArray[Any], theirs: NDArray[Any]) -> bool:
        return np.array_equal(ours, theirs % side**2 if ours.dtype == np.int64 else theirs)

    return pooling_row(name, x, partial(ours, indices="plane"), peers, agree=agree)


def global_average(context: sw.Context, layout: str, side: int, channels: int) -> Row:
    x = image(side, channels, layout)
    peers = {"PyTorch": lambda: pytorch("adaptive_avg_pool2d", layout, x, output_size=1)}
    if layout == "NCHW":
        peers["ONNX Runtime"] = lambda: onnx_runtime("GlobalAveragePool", x)
    ours = partial(sw.avg_pool, x, None, layout=layout, context=context)
    return pooling_row(f"global average, {side}x{side}x{channels} {layout}", x, ours, peers)


def unpool(context: sw.Context, layout: str) -> Row:
    x = image(112, 64, layout)
    values, indices = sw.max_pool(x, 2, indices="plane", layout=layout, context=context)
    return Row(
        f"max unpool 2x2/2, 112x112x64 {layout}",
        partial(sw.max_unpool, values, indices, 2, layout=layout, context=context),
        {"PyTorch": lambda: pytorch("max_unpool2d", layout, values, indices, kernel_size=2)},
        bytes_moved=x.nbytes + values.nbytes + indices.nbytes,
    )


def rows(context: sw.Context) -> Iterator[Row]:
    for layout in ("NHWC", "NCHW"):
        maximum = partial(window, context, "max", layout)
        yield maximum(112, 64, 3, 2, 1, indices=True)
        yield maximum(112, 64, 2, 2, 0, indices=True)
        yield maximum(112, 64, 3, 2, 1)
        yield maximum(112, 64, 3, 2, 0, ceil_mode=True)
        yield maximum(112, 64, 3, 2, 1, dtype="uint8")
        yield maximum(20, 256, 5, 1, 2)
        yield maximum(14, 512, 2, 2, 0)
        yield window(context, "avg", layout, 56, 128, 2, 2, 0)
        yield window(context, "avg", layout, 35, 192, 3, 1, 1)
        yield global_average(context, layout, 7, 2048)
        yield global_average(context, layout, 56, 96)
        yield unpool(context, layout)
