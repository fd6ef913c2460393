"""Operators on single samples, and statistics."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import swath as sw
from rows import Row
from rows.filters import Image, beside_opencv, photo


def opencv_histogram(cv: Any, image: Image) -> Image:
    channels = range(np.atleast_3d(image).shape[2])
    return np.squeeze([cv.calcHist([image], [c], None, [256], (0, 256)) for c in channels])


def rows_for(context: sw.Context, image: Image) -> Iterator[Row]:
    def row(name: str, theirs: Any, *arguments: Any) -> Row:
        function = getattr(sw, name)
        return beside_opencv(
            name, image, lambda x: function(x, *arguments, context=context), theirs
        )

    other = image[::-1].copy()
    is_bytes = image.dtype == np.uint8
    yield row("threshold", lambda cv, x: cv.threshold(x, 99, 255 if is_bytes else 1, 0)[1], 99)
    yield row("abs_diff", lambda cv, x: cv.absdiff(x, other), other)
    yield row("histogram", opencv_histogram, 256, (0, 256))
    yield row("integral", lambda cv, x: cv.integral(x))
    yield row("mean_stddev", lambda cv, x: np.squeeze(cv.meanStdDev(x)))
    if is_bytes:
        table = np.random.default_rng(0).integers(0, 256, (256, *image.shape[2:]), np.uint8)
        yield row("look_up", lambda cv, x: cv.LUT(x, table[None]), table)
    if is_bytes and image.ndim == 2:
        yield row("equalize_histogram", lambda cv, x: cv.equalizeHist(x))
    if image.ndim == 2:
        yield beside_opencv(
            "min_max",
            image,
            lambda x: sw.min_max(x, context=context)[:2],
            lambda cv, x: cv.minMaxLoc(x)[:2],
        )

    averages = other.astype(np.float32), other.astype(np.float32)

    def accumulate(frame: Image) -> Image:
        sw.accumulate_weighted(frame, averages[0], 0.1, context=context)
        return averages[0]

    yield beside_opencv(
        "accumulate_weighted",
        image,
        accumulate,
        lambda cv, x: cv.accumulateWeighted(x, averages[1], 0.1),
        1e-3,
    )


def total(context: sw.Context, image: Image, squared: bool) -> Row:
    ours, theirs = np.zeros((2, *image.shape), np.float32)

    def accumulate(frame: Image) -> Image:
        sw.accumulate(frame, ours, squared=squared, context=context)
        return np.asarray(ours)

    def peer(cv: Any, frame: Image) -> Any:
        return (cv.accumulateSquare if squared else cv.accumulate)(frame, theirs)

    return beside_opencv("accumulate" + " squared" * squared, image, accumulate, peer)


def saturating(context: sw.Context, image: Image, kind: str, theirs: str) -> Row:
    other = image[::-1] // 64
    return beside_opencv(
        f"saturating_{kind}",
        image,
        lambda x: sw.binary(f"saturating_{kind}", x, other, context=context),
        lambda cv, x: getattr(cv, theirs)(x, other),
        0,
    )


def rows(context: sw.Context) -> Iterator[Row]:
    for image in (photo(), photo(3), photo(1, "float32")):
        yield from rows_for(context, image)
    yield from (total(context, photo(), False), total(context, photo(), True))
    yield saturating(context, photo(), "add", "add")
    yield saturating(context, photo(), "mul", "multiply")
