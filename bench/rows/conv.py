"""Convolution by a `Conv` made ahead. ONNX Runtime has no NHWC node for floats."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swath as sw
from rows import Call, Row, onnx_runtime, torch


def pytorch(
    name: str, layout: str, x: NDArray[Any], w: NDArray[Any], b: NDArray[Any], **options: Any
) -> Call:
    image, weights, bias = (torch().from_numpy(array) for array in (x, w, b))
    conv = getattr(torch().nn.functional, name)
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
    dilation: int = 1,
    transposed: bool = False,
) -> Row:
    """Without `outputs` it is depthwise."""
    groups = 1 if outputs else inputs
    random = np.random.default_rng(0)
    shape = (1, inputs, side, side) if layout == "NCHW" else (1, side, side, inputs)
    x = random.standard_normal(shape, np.float32)
    w = random.standard_normal((outputs or inputs, inputs // groups, kernel, kernel), np.float32)
    w /= np.sqrt(w[0].size)
    b = random.standard_normal(len(w), np.float32)
    if transposed:
        w = w.swapaxes(0, 1).copy()
    padding = (kernel - stride) // 2 if transposed else kernel // 2 * dilation
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    op, function = ("ConvTranspose", "conv_transpose2d") if transposed else ("Conv", "conv2d")
    ours = partial(getattr(sw, op)(w, b, layout=layout, context=context, **options), x)
    peers = {"PyTorch": lambda: pytorch(function, layout, x, w, b, **options)}
    if layout == "NCHW":
        node: dict[str, Any] = {"strides": [stride] * 2, "pads": [padding] * 4, "group": groups}
        node["dilations"] = [dilation] * 2
        peers["ONNX Runtime"] = lambda: onnx_runtime(op, x, constants=[w, b], **node)
    y = ours()
    kind = "transposed" if transposed else "dense" if outputs else "depthwise"
    channels = f"{inputs} to {outputs}" if outputs else inputs
    dilated = f" dilated by {dilation}" * (dilation > 1)
    return Row(
        f"{kind} conv {kernel}x{kernel}/{stride}{dilated}, {side}x{side}x{channels} {layout}",
        ours,
        peers,
        bytes_moved=x.nbytes + w.nbytes + y.nbytes,
        flops=2 * (x if transposed else y).size * w[0].size,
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
        yield conv(28, 32, 64, 5, 1)
        yield conv(33, 960, None, 5, 1, dilation=2)
        yield conv(33, 320, 256, 3, 1, dilation=12)
        yield conv(33, 320, 256, 3, 1, dilation=36)
        yield conv(160, 24, 1, 2, 2, transposed=True)
        yield conv(112, 32, 2, 4, 2, transposed=True)
        yield conv(56, 64, 32, 4, 2, transposed=True)
