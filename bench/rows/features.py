"""Corners, optical flow, oriented gradients, thresholds and components.

OpenCV 5 has no HOG, so those rows have a peer only with OpenCV 4.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import swath as sw
from rows import Call, Row, opencv
from rows.filters import Image

Agree = Callable[[Image, Image], bool]
PHOTOS = ["astronaut", "coffee", "camera", "chelsea", "rocket", "coins", "brick", "page", "moon"]
PHOTOS += ["grass", "immunohistochemistry", "text"]


def collage() -> Image:
    """Grey photographs side by side at their own sharpness, filling 1080p."""
    import skimage.data

    tiles = []
    for name in PHOTOS:
        photo = getattr(skimage.data, name)()
        grey = (photo.mean(axis=2) if photo.ndim == 3 else photo).astype(np.uint8)
        tiles.append(np.pad(grey, ((0, 360), (0, 480)), "reflect")[:360, :480])
    return np.block([tiles[0:4], tiles[4:8], tiles[8:12]])


def warped(image: Image, matrix: Image) -> Image:
    """`image` with the point (y, x) moved to `matrix @ (y, x, 1)`."""
    import scipy.ndimage

    inverse = np.linalg.inv(np.vstack([matrix, [0, 0, 1]]))
    moved = scipy.ndimage.affine_transform(image, inverse, output=np.float32, mode="nearest")
    return np.clip(np.rint(moved), 0, 255).astype(np.uint8)


def turn(degrees: float, zoom: float, shift: tuple[float, float], shape: tuple[int, ...]) -> Image:
    """The matrix that turns and zooms about the centre of an image, and then shifts."""
    cosine, sine = zoom * np.cos(np.radians(degrees)), zoom * np.sin(np.radians(degrees))
    linear, centre = np.array([[cosine, -sine], [sine, cosine]]), np.array(shape[:2]) / 2
    return np.column_stack([linear, centre - linear @ centre + shift])


def row(
    name: str,
    ours: Call,
    set_up: Callable[[Any], Call],
    agree: Agree | None = None,
    translate: Callable[[Any], Any] | None = None,
) -> Row:
    """`set_up` takes the `cv2` module. `translate` puts its result in our form."""

    def peer() -> Call:
        call = set_up(opencv())
        # Only the first answer is compared, so the timed calls are spared the translation.
        answers = [translate(call())] if translate else []
        return lambda: answers.pop() if answers else call()

    return Row(
        f"{name}, 1080p",
        ours=ours,
        peers={"OpenCV": peer},
        atol=0,
        agree=agree,
    )


def nearly_all_equal(ours: Image, theirs: Image) -> bool:
    """For results where a float's last bit may tip a comparison."""
    return bool(np.mean(ours != theirs) < 1e-5)


def within(share: float) -> Agree:
    return lambda ours, theirs: bool(np.abs(ours - theirs).max() <= share * np.abs(theirs).max())


def corner_rows(context: sw.Context, image: Image) -> Iterator[Row]:
    def from_keypoints(points: Any) -> tuple[Image, Image]:
        return np.array([p.pt[::-1] for p in points]), np.array([p.response for p in points])

    def fast(threshold: int) -> Row:
        return row(
            f"fast_corners, threshold {threshold}",
            partial(sw.fast_corners, image, threshold, context=context),
            lambda cv: partial(cv.FastFeatureDetector_create(threshold).detect, image),
            translate=from_keypoints,
        )

    yield from (fast(20), fast(60))
    yield row(
        "harris_response",
        partial(sw.harris_response, image, context=context),
        lambda cv: partial(cv.cornerHarris, image, 3, 3, 0.04),
        within(1e-5),
    )
    yield row(
        "good_features, 1000 that are 10 apart",
        partial(sw.good_features, image, 1000, min_distance=10, context=context),
        lambda cv: partial(cv.goodFeaturesToTrack, image, 1000, 0.01, 10),
        lambda ours, theirs: len({*map(tuple, ours)} & {*map(tuple, theirs)}) >= 995,
        lambda points: points.reshape(-1, 2)[:, ::-1],
    )

    # OpenCV has no such function. This is the usual idiom, which differs only where maxima tie.
    def suppress(cv: Any) -> Image:
        return cv.copyTo(response, cv.compare(response, cv.dilate(response, None), cv.CMP_GE))

    dither = np.random.default_rng(0).random(image.shape, np.float32)
    response = sw.harris_response(image + dither)
    yield row(
        "suppress_non_maxima of float32",
        partial(sw.suppress_non_maxima, response, context=context),
        lambda cv: partial(suppress, cv),
        nearly_all_equal,
    )


def flow_row(context: sw.Context, image: Image) -> Row:
    matrix = turn(0.7, 1.005, (3.3, -5.6), image.shape)
    after = warped(image, matrix)
    points = sw.good_features(image, 1000, min_distance=10).astype(np.float32)
    as_xy = points[:, ::-1].copy()
    truth = points @ matrix[:, :2].T + matrix[:, 2]

    def error(moved: Image) -> float:
        return float(np.median(np.hypot(*(moved - truth).T)))

    return row(
        "optical_flow of 1000 corners",
        lambda: sw.optical_flow(image, after, points, context=context)[0],
        lambda cv: partial(cv.calcOpticalFlowPyrLK, image, after, as_xy, None),
        lambda ours, theirs: error(ours) <= error(theirs) < 0.1,
        lambda result: result[0].reshape(-1, 2)[:, ::-1],
    )


def hog_rows(context: sw.Context, image: Image) -> Iterator[Row]:
    def descriptor(cv: Any, window: tuple[int, int]) -> Any:
        if not hasattr(cv, "HOGDescriptor"):
            raise ImportError
        return cv.HOGDescriptor(window, (16, 16), (8, 8), (8, 8), 9)

    # OpenCV lists blocks and cells by column.
    by_column = (1, 0, 3, 2, 4)
    yield row(
        "hog",
        partial(sw.hog, image, context=context),
        lambda cv: partial(descriptor(cv, (1920, 1080)).compute, image),
        within(0.01),
        lambda blocks: blocks.reshape(239, 134, 2, 2, 9).transpose(by_column),
    )

    # The model looks for the astronaut's face, less an average window.
    blocks = sw.hog(image)
    weights = blocks[7:22, 24:31] - blocks.mean(axis=(0, 1))
    bias = -0.6 * float((weights * blocks[7:22, 24:31]).sum())

    def detector(cv: Any) -> Call:
        hog = descriptor(cv, (64, 128))
        hog.setSVMDetector(np.append(weights.transpose(by_column), bias).astype(np.float32))
        return partial(hog.detectMultiScale, image, winStride=(8, 8), groupThreshold=0)

    def best_window(result: Any) -> tuple[Image, Image]:
        boxes, scores = result
        x, y, width, height = boxes[np.argmax(scores)]
        return np.array([[y, x, y + height, x + width]]), np.max(scores, keepdims=True)

    yield row(
        "hog_detect, 64x128 at 44 scales",
        lambda: [part[:1] for part in sw.hog_detect(image, weights, bias, context=context)],
        detector,
        within(1e-3),
        best_window,
    )


def region_rows(context: sw.Context, image: Image) -> Iterator[Row]:
    yield row(
        "otsu_threshold and threshold",
        lambda: sw.threshold(image, sw.otsu_threshold(image, context=context), context=context),
        lambda cv: lambda: cv.threshold(image, 0, 255, cv.THRESH_OTSU)[1],
    )

    def adaptive(method: str, size: int) -> Row:
        code = ["mean", "gaussian"].index(method)
        return row(
            f"adaptive_threshold, {method} {size}x{size}",
            partial(sw.adaptive_threshold, image, size, 5, method=method, context=context),
            lambda cv: partial(cv.adaptiveThreshold, image, 255, code, cv.THRESH_BINARY, size, 5),
            nearly_all_equal if method == "gaussian" else None,
        )

    def components(name: str, mask: Image) -> Row:
        return row(
            f"connected_components of {name}",
            partial(sw.connected_components, mask, context=context),
            lambda cv: partial(cv.connectedComponentsWithStats, mask),
            translate=lambda found: (found[1], found[2][:, [1, 0, 3, 2, 4]], found[3][:, ::-1]),
        )

    yield from (adaptive(method, size) for method in ("mean", "gaussian") for size in (11, 31))
    yield components("Otsu's mask", sw.threshold(image, sw.otsu_threshold(image)))
    yield components("an adaptive mask", sw.adaptive_threshold(image, 11, 5, mode="binary_inverse"))


def rows(context: sw.Context) -> Iterator[Row]:
    image = collage()
    yield from corner_rows(context, image)
    yield flow_row(context, image)
    yield from hog_rows(context, image)
    yield from region_rows(context, image)
