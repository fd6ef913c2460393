"""Colour conversion, and channels apart and together."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import swath as sw
from rows import Row, opencv


def conversion(context: sw.Context, source: str, target: str, code: str) -> Row:
    # Flat blocks of 2 x 2, because OpenCV takes one pixel's chroma where we take their mean.
    rgb = np.random.default_rng(0).integers(0, 256, (540, 960, 3), np.uint8)
    frame = sw.convert_color(rgb.repeat(2, 0).repeat(2, 1), "rgb", source)
    return Row(
        f"convert {source} to {target}, 1080p",
        ours=lambda: sw.convert_color(frame, source, target, context=context),
        peers={"OpenCV": lambda: partial(opencv().cvtColor, frame, getattr(opencv(), code))},
        target=1.0,
        bytes_moved=frame.nbytes + sw.convert_color(frame, source, target).nbytes,
        rtol=0,
        atol=1,
    )


def rows(context: sw.Context) -> Iterator[Row]:
    for source in ("nv12", "i420", "yuyv"):
        yield conversion(context, source, "rgb", f"COLOR_YUV2RGB_{source.upper()}")
    yield conversion(context, "rgb", "i420", "COLOR_RGB2YUV_I420")
    for source, target in (("rgb", "bgr"), ("rgb", "gray"), ("rgb", "rgba"), ("bgra", "rgb")):
        yield conversion(context, source, target, f"COLOR_{source}2{target}".upper())

    image = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)
    planes = sw.split_channels(image)
    yield Row(
        "split channels, 1080p RGB",
        ours=lambda: sw.split_channels(image, context=context),
        peers={"OpenCV": lambda: partial(opencv().split, image)},
        target=1.0,
        bytes_moved=2 * image.nbytes,
    )
    yield Row(
        "merge channels, 1080p RGB",
        ours=lambda: sw.merge_channels(planes, context=context),
        peers={"OpenCV": lambda: partial(opencv().merge, planes)},
        target=1.0,
        bytes_moved=2 * image.nbytes,
    )
