"""Element-wise arithmetic, reductions, normalizations, Fourier transforms and detection."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import swath as sw
from rows import Row, onnx_runtime

Array: TypeAlias = NDArray[Any]


def normal(*shape: int) -> Array:
    return np.random.default_rng(sum(shape)).standard_normal(shape, np.float32)


def beside_node(name: str, ours: Callable[[], Any], op_type: str, x: Array, **node: Any) -> Row:
    """`ours` reads `x`, and writes about as much unless it reduces."""
    reduces = op_type.startswith(("Reduce", "TopK"))
    return Row(
        name,
        ours,
        {"ONNX Runtime": lambda: onnx_runtime(op_type, x, **node)},
        bytes_moved=x.nbytes * (1 if reduces else 2),
        atol=1e-4,
    )


def elementwise(context: sw.Context) -> Iterator[Row]:
    x = normal(1, 56, 56, 96)
    for name, a, b in [
        ("add, 56x56x96", x, x[..., ::-1].copy()),
        ("mul, 56x56x96 by channel", x, normal(96)),
        ("sub, 224x224x3 by channel", normal(224, 224, 3), normal(3)),
        ("div, 128x384 by row", normal(128, 384), normal(128, 1)),
        ("pow, 128x384 squared", normal(128, 384), np.array(2, np.float32)),
    ]:
        kind = name.split(",")[0]
        ours = partial(sw.binary, kind, a, b, context=context)
        yield beside_node(name, ours, kind.title(), a, constants=[b])
    positive = np.abs(x) + 0.1
    for kind in ["erf", "exp", "log", "sin"]:
        ours = partial(sw.unary, kind, positive, context=context)
        yield beside_node(f"{kind}, 56x56x96", ours, kind.title(), positive)


def reductions(context: sw.Context) -> Iterator[Row]:
    for name, x, axes in [
        ("mean, 128x384 by row", normal(128, 384), [1]),
        ("mean, 56x56x96 by channel", normal(1, 56, 56, 96), [1, 2]),
        ("mean, 2048x7x7 by plane", normal(1, 2048, 7, 7), [2, 3]),
        ("max, 40x6625 by row", normal(40, 6625), [1]),
    ]:
        kind = name.split(",")[0]
        ours = partial(sw.reduce, kind, x, axes, keep_dims=True, context=context)
        yield beside_node(name, ours, f"Reduce{kind.title()}", x, constants=[np.array(axes)])
    x = normal(1, 50000)
    ours = partial(sw.top_k, x, 50, context=context)
    yield beside_node("top 50 of 50,000", ours, "TopK", x, constants=[np.array([50])], outputs=2)


def normalizations(context: sw.Context) -> Iterator[Row]:
    for shape, axis in [((6, 197, 197), -1), ((40, 6625), -1), ((1, 21, 128, 128), 1)]:
        x = normal(*shape)
        name = f"softmax, {'x'.join(map(str, shape))} on axis {axis}"
        ours = partial(sw.softmax, x, axis, context=context)
        yield beside_node(name, ours, "Softmax", x, axis=axis)
    for count, width in [(197, 384), (3136, 96)]:
        x, affine = normal(count, width), list(normal(2, width))
        ours = partial(sw.layer_norm, x, *affine, context=context)
        name = f"layer norm, {count}x{width}"
        yield beside_node(name, ours, "LayerNormalization", x, constants=affine)
    x, affine = normal(1, 96, 56, 56), list(normal(2, 96))
    ours = partial(sw.group_norm, x, None, *affine, context=context)
    yield beside_node("instance norm, 96x56x56", ours, "InstanceNormalization", x, constants=affine)
    ours = partial(sw.local_response_norm, x, 5, context=context)
    yield beside_node("local response norm, 96x56x56", ours, "LRN", x, size=5)


def transforms(context: sw.Context) -> Iterator[Row]:
    for count, length in [(1, 4096), (256, 400), (64, 1009)]:
        x = normal(count, length, 2)

        def in_numpy(x: Array = x) -> Array:
            return np.fft.fft(x.view(np.complex64), axis=1).view(np.float32)

        ours = partial(sw.fft, x, context=context)
        yield Row(
            f"fft, {count} of {length}", ours, {"NumPy": partial(partial, in_numpy)}, atol=1e-3
        )
    x, window = normal(1, 16000, 1), np.hanning(512).astype(np.float32)
    ours = partial(sw.stft, x, 512, 160, window=window, context=context)
    peer = partial(onnx_runtime, "STFT", x, constants=[np.array(160), window])
    yield Row("stft, a second at 16 kHz", ours, {"ONNX Runtime": peer}, atol=1e-3)


def detection(context: sw.Context) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    corner = rng.uniform(0, 200, (2000, 2))
    boxes = np.hstack([corner, corner + rng.uniform(8, 60, (2000, 2))]).astype(np.float32)
    scores = normal(1, 1, 2000)
    limits = [np.array([300]), np.array([0.5], np.float32)]
    yield Row(
        "non-maximum suppression, 300 of 2,000",
        partial(sw.non_max_suppression, boxes[None], scores, max_per_class=300, context=context),
        {
            "ONNX Runtime": partial(
                onnx_runtime, "NonMaxSuppression", boxes[None], scores, constants=limits
            )
        },
    )
    x, rois = normal(1, 256, 64, 64), np.pad(boxes[:100], [(0, 0), (1, 0)])
    options = {"spatial_scale": 0.25, "sampling_ratio": 2}
    node: dict[str, Any] = {"output_height": 7, "output_width": 7, **options}
    yield Row(
        "roi align, 100 regions of 256x64x64",
        partial(sw.roi_align, x, rois, 7, **options, context=context),
        {
            "ONNX Runtime": partial(
                onnx_runtime, "RoiAlign", x, boxes[:100], np.zeros(100, int), **node
            )
        },
        atol=1e-4,
    )


def rows(context: sw.Context) -> Iterator[Row]:
    for area in (elementwise, reductions, normalizations, transforms, detection):
        yield from area(context)
