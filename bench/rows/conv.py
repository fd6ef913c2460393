"""Convolution by a `Conv` made ahead. ONNX Runtime has no NHWC node for floats."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swath as sw
from rows import Call, Row, onnx_runtime, torch


def pytorch(layout: str, x: NDArray[Any], w: NDArray[Any], b: NDArray[Any], **options: int) -> Call:
    image, weights, bias = (torch().from_numpy(array) for array in (x, w, b))
    conv = torch().nn.functional.conv2d
    if layout == "NCHW":
        return partial(conv, image, weights, bias, **options)
    image = image.permute(0, 3, 1, 2)
    weights = weights.contiguous(memory_format=torch().channels_last)
    return lambda: conv(image, weights, bias, **options).permute(0, 2, 3, 1)


def layer(
    context: sw.Context,
    layout: str,
    side: int,
    inputs: int,
    outputs: int | None,
    kernel: int,
    stride: int,
    weight_scale: float = 1,
) -> Row:
    """Without `outputs` it is depthwise."""
    groups = 1 if outputs else inputs
    random = np.random.default_rng(0)
    shape = (1, inputs, side, side) if layout == "NCHW" else (1, side, side, inputs)
    x = random.standard_normal(shape, np.float32)
    w = random.standard_normal((outputs or inputs, inputs // groups, kernel, kernel), np.float32)
    w *= weight_scale / np.sqrt(w[0].size)
    b = random.standard_normal(len(w), np.float32)
    options = {"stride": stride, "padding": kernel // 2, "groups": groups}
    ours = partial(sw.Conv(w, b, layout=layout, context=context, **options), x)
    peers = {"PyTorch": lambda: pytorch(layout, x, w, b, **options)}
    if layout == "NCHW":
        node: dict[str, Any] = {"strides": [stride] * 2, "pads": [kernel // 2] * 4, "group": groups}
        peers["ONNX Runtime"] = lambda: onnx_runtime("Conv", x, constants=[w, b], **node)
    y = ours()
    kind, channels = ("dense", f"{inputs} to {outputs}") if outputs else ("depthwise", inputs)
    denormal = ", denormal weights" * (weight_scale != 1)
    return Row(
        f"{kind} conv {kernel}x{kernel}/{stride}, {side}x{side}x{channels} {layout}{denormal}",
        ours,
        peers,
        target=0.95 if outputs else 1.2,
        bytes_moved=x.nbytes + w.nbytes + y.nbytes,
        flops=2 * y.size * w[0].size,
        atol=1e-4,
    )


def rows(context: sw.Context) -> Iterator[Row]:
    for layout in ("NHWC", "NCHW"):
        conv = partial(layer, context, layout)
        yield conv(112, 32, None, 3, 1)
        yield conv(112, 96, None, 3, 2)
        yield conv(56, 144, None, 3, 1)
        yield conv(14, 576, None, 3, 1)
        yield conv(56, 72, None, 5, 2)
        yield conv(28, 120, None, 5, 1)
        yield conv(7, 960, None, 5, 1)
        yield conv(224, 3, 32, 3, 2)
        yield conv(224, 3, 64, 7, 2)
        yield conv(56, 64, 64, 3, 1)
        yield conv(56, 128, 128, 3, 2)
        yield conv(7, 512, 512, 3, 1)
        yield conv(56, 64, 256, 1, 1)
        yield conv(14, 1024, 256, 1, 1)
    yield layer(context, "NHWC", 14, 1024, 256, 1, 1, weight_scale=1e-39)
