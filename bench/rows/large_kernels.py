"""Convolutions that go through the FFT, beside the matrix product that they would otherwise be."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import swath as sw
from rows import Row, onnx_runtime


def layer(context: sw.Context, size: tuple[int, ...], channels: int, side: int) -> Row:
    rng, kernel = np.random.default_rng(0), [side] * len(size)
    x = rng.standard_normal((1, channels, *size), np.float32)
    w = rng.standard_normal((channels, channels, *kernel), np.float32)
    w /= np.sqrt(w[0].size)
    conv = partial(sw.Conv, w, padding=side // 2, context=context)
    chosen, pads = conv(), [side // 2] * 2 * len(size)
    shapes = ["x".join(map(str, shape)) for shape in (kernel, (*size, channels))]
    return Row(
        f"conv {shapes[0]}, {shapes[1]} NCHW, by {chosen.explain(x).partition('.')[0]}",
        partial(chosen, x),
        {
            "Swath's gemm": lambda: partial(conv(method="gemm"), x),
            "ONNX Runtime": lambda: onnx_runtime("Conv", x, constants=[w], pads=pads),
        },
        atol=1e-4,
    )


def rows(context: sw.Context) -> Iterator[Row]:
    yield layer(context, (56, 56), 64, 7)
    yield layer(context, (46, 46), 128, 7)
    yield layer(context, (14, 14), 64, 7)
    yield layer(context, (128, 128), 16, 9)
    yield layer(context, (64, 64), 32, 15)
    yield layer(context, (4000,), 64, 41)
