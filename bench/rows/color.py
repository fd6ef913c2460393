"""Colour conversion, and channels apart and together."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter

import numpy as np

import swath as sw
from rows import Row, opencv
from rows.filters import Image, beside_opencv, photo


def conversion(context: sw.Context, source: str, target: str, code: str) -> Row:
    # Flat blocks of 2 x 2, because OpenCV takes one pixel's chroma where we take their mean.
    rgb = np.random.default_rng(0).integers(0, 256, (540, 960, 3), np.uint8)
    frame = sw.convert_color(rgb.repeat(2, 0).repeat(2, 1), "rgb", source)
    return Row(
        f"convert {source} to {target}, 1080p",
        ours=lambda: sw.convert_color(frame, source, target, context=context),
        peers={"OpenCV": lambda: partial(opencv().cvtColor, frame, getattr(opencv(), code))},
        bytes_moved=frame.nbytes + sw.convert_color(frame, source, target).nbytes,
        rtol=0,
        atol=1,
    )


def color_spaces(context: sw.Context) -> Iterator[Row]:
    def row(image: Image, source: str, target: str, atol: float) -> Row:
        code = f"COLOR_{source}2{target}".upper()
        ours = partial(sw.convert_color, source=source, target=target, context=context)
        return beside_opencv(
            f"convert {source} to {target}",
            image,
            ours,
            lambda cv, x: cv.cvtColor(x, getattr(cv, code)),
            atol,
        )

    # OpenCV's Lab comes from coarse tables.
    for rgb, errors in (
        (photo(3), (0, 1, 3, 2)),
        (photo(3) / np.float32(255), (0.01, 1e-5, 0.6, 1e-3)),
    ):
        for space, (there, back) in (("hsv", errors[:2]), ("lab", errors[2:])):
            yield row(rgb, "rgb", space, there)
            yield row(sw.convert_color(rgb, "rgb", space), space, "rgb", back)


def planar_444(context: sw.Context) -> Iterator[Row]:
    """OpenCV's 4:4:4 is packed, so it splits or merges the planes too."""
    rgb = photo(3)
    frame = sw.convert_color(rgb, "rgb", "i444", range="full")
    y, u, v = np.split(frame, 3)
    convert = partial(sw.convert_color, range="full", context=context)
    yield beside_opencv(
        "convert i444 to rgb",
        rgb,
        lambda _: convert(frame, "i444", "rgb"),
        lambda cv, _: cv.cvtColor(cv.merge([y, v, u]), cv.COLOR_YCrCb2RGB),
        1,
    )
    yield beside_opencv(
        "convert rgb to i444",
        rgb,
        lambda x: np.split(convert(x, "rgb", "i444"), 3),
        lambda cv, x: itemgetter(0, 2, 1)(cv.split(cv.cvtColor(x, cv.COLOR_RGB2YCrCb))),
        1,
    )


def rows(context: sw.Context) -> Iterator[Row]:
    yield from color_spaces(context)
    yield from planar_444(context)
    yield conversion(context, "rgb", "uyvy", "COLOR_RGB2YUV_UYVY")
    for source in ("nv12", "i420", "yuyv", "uyvy"):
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
        bytes_moved=2 * image.nbytes,
    )
    yield Row(
        "merge channels, 1080p RGB",
        ours=lambda: sw.merge_channels(planes, context=context),
        peers={"OpenCV": lambda: partial(opencv().merge, planes)},
        bytes_moved=2 * image.nbytes,
    )
