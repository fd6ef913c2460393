"""Window filters, pyramids and edges."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import swath as sw
from rows import Call, Row, opencv

Image: TypeAlias = NDArray[Any]


def photo(channels: int = 1, dtype: str = "uint8") -> Image:
    """A 1080p mosaic of a photo: medians, histograms and edges depend on what they are given."""
    import skimage.data

    tile = skimage.data.camera() if channels == 1 else skimage.data.astronaut()
    return np.tile(tile, (3, 4, 1)[: tile.ndim])[:1080, :1920].astype(dtype, order="C")


def beside_opencv(
    name: str,
    image: Image,
    ours: Callable[[Image], Any],
    theirs: Callable[[Any, Image], Any],
    atol: float = 0,
) -> Row:
    """`theirs` takes the `cv2` module and the image."""

    def peer() -> Call:
        return partial(theirs, opencv(), image)

    return Row(
        f"{name}, 1080p {'RGB' if image.ndim == 3 else 'grey'} {image.dtype}",
        ours=partial(ours, image),
        peers={"OpenCV": peer},
        rtol=1e-6,
        atol=1e-3 if image.dtype == np.float32 and not atol else atol,
    )


def linear_rows(context: sw.Context, image: Image) -> Iterator[Row]:
    level = 0 if image.dtype == np.float32 else 1
    weights = np.random.default_rng(0).uniform(0, 0.08, (5, 5)).astype(np.float32)
    line = 5 * weights[0]

    def box(size: int) -> Row:
        ours = partial(sw.box_filter, size=size, context=context)
        return beside_opencv(
            f"box_filter {size}x{size}", image, ours, lambda cv, x: cv.blur(x, (size, size)), level
        )

    def gaussian(size: int, sigma: float) -> Row:
        ours = partial(sw.gaussian_blur, size=size, sigma=sigma, context=context)
        return beside_opencv(
            f"gaussian_blur {size}x{size} sigma {sigma}",
            image,
            ours,
            lambda cv, x: cv.GaussianBlur(x, (size, size), sigma),
            2 * level,
        )

    def general(name: str, kernel: Image) -> Row:
        ours = partial(sw.filter2d, kernel=kernel, context=context)
        return beside_opencv(
            f"filter2d {name}", image, ours, lambda cv, x: cv.filter2D(x, -1, kernel), level
        )

    yield general("3x3 sharpen", np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32))
    yield general("5x5", weights)
    yield beside_opencv(
        "separable_filter 5x5",
        image,
        lambda x: sw.separable_filter(x, line, line, context=context),
        lambda cv, x: cv.sepFilter2D(x, -1, line, line),
        level,
    )
    yield from (box(3), box(11), box(31))
    yield from (gaussian(3, 0), gaussian(5, 0), gaussian(7, 1.5), gaussian(21, 3))
    depth = "CV_16S" if image.dtype == np.uint8 else "CV_32F"
    yield beside_opencv(
        "sobel 3x3",
        image,
        partial(sw.sobel, dx=1, context=context),
        lambda cv, x: cv.Sobel(x, getattr(cv, depth), 1, 0),
    )
    yield beside_opencv(
        "scharr",
        image,
        partial(sw.scharr, dy=1, context=context),
        lambda cv, x: cv.Scharr(x, getattr(cv, depth), 0, 1),
    )


def rank_rows(context: sw.Context, image: Image) -> Iterator[Row]:
    def morphology(name: str, label: str, mask: Image) -> Row:
        ours = partial(getattr(sw, name), mask=mask, context=context)
        return beside_opencv(
            f"{name} {label}", image, ours, lambda cv, x: getattr(cv, name)(x, mask)
        )

    def median(size: int) -> Row:
        ours = partial(sw.median_filter, size=size, context=context)
        return beside_opencv(
            f"median_filter {size}x{size}", image, ours, lambda cv, x: cv.medianBlur(x, size)
        )

    yield morphology("erode", "3x3", np.ones((3, 3), np.uint8))
    yield morphology("dilate", "15x15", np.ones((15, 15), np.uint8))
    yield morphology("dilate", "7x7 disc", (np.hypot(*np.mgrid[-3:4, -3:4]) < 3.5).astype(np.uint8))
    yield from (median(3), median(5))
    if image.dtype == np.uint8 and image.ndim == 2:
        yield from (median(9), median(21))


def pyramid_rows(context: sw.Context, image: Image) -> Iterator[Row]:
    yield beside_opencv(
        "pyramid_down",
        image,
        partial(sw.pyramid_down, context=context),
        lambda cv, x: cv.pyrDown(x),
    )
    half = image[::2, ::2].copy()
    yield beside_opencv(
        "pyramid_up to full size",
        image,
        lambda _: sw.pyramid_up(half, context=context),
        lambda cv, _: cv.pyrUp(half),
    )


def opencv_gaussian_pyramid(cv: Any, image: Image) -> list[Image]:
    levels = [image.copy()]
    for _ in range(3):
        levels.append(cv.pyrDown(levels[-1]))
    return levels


def opencv_laplacian_pyramid(cv: Any, image: Image) -> list[Image]:
    levels = []
    for _ in range(3):
        half = cv.pyrDown(image)
        levels.append(cv.subtract(image, cv.pyrUp(half), dtype=cv.CV_16S))
        image = half
    return [*levels, image]


def rows(context: sw.Context) -> Iterator[Row]:
    grey = photo()
    for image in (grey, photo(3), photo(1, "float32")):
        yield from linear_rows(context, image)
        yield from rank_rows(context, image)
        yield from pyramid_rows(context, image)
    yield beside_opencv(
        "gaussian_pyramid of 4",
        grey,
        partial(sw.gaussian_pyramid, levels=4, context=context),
        opencv_gaussian_pyramid,
    )
    yield beside_opencv(
        "laplacian_pyramid of 4",
        grey,
        partial(sw.laplacian_pyramid, levels=4, context=context),
        opencv_laplacian_pyramid,
    )
    yield beside_opencv(
        "canny",
        grey,
        partial(sw.canny, low=50, high=150, context=context),
        lambda cv, x: cv.Canny(x, 50, 150),
    )
    dx, dy = sw.sobel(grey, dx=1, dtype="float32"), sw.sobel(grey, dy=1, dtype="float32")
    yield beside_opencv(
        "magnitude",
        dx,
        partial(sw.magnitude, dy=dy, context=context),
        lambda cv, x: cv.magnitude(x, dy),
    )
    yield beside_opencv(
        "phase", dx, partial(sw.phase, dy=dy, context=context), lambda cv, x: cv.phase(x, dy)
    )
