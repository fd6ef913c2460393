"""From a camera frame to a network's input."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swath as sw
from rows import Call, Row, opencv
from rows.filters import photo


def lens() -> tuple[NDArray[Any], ...]:
    """Maps for a wide-angle lens with barrel distortion."""
    y, x = np.mgrid[-540:540, -960:960].astype(np.float32)
    squared_radius = (x * x + y * y) / 1400**2
    bend = 1 - 0.3 * squared_radius + 0.1 * squared_radius**2
    return x * bend + 960, y * bend + 540


def from_nv12(context: sw.Context, size: tuple[int, int], corrected: bool = False) -> Row:
    # Luma stays above black, where OpenCV clips it first and we do not.
    frame = np.random.default_rng(0).integers(16, 241, (1620, 1920), np.uint8)
    map_x, map_y = lens()
    prepare = sw.Preprocess(
        size,
        source="nv12",
        maps=(map_x, map_y) if corrected else None,
        antialias=False,
        scale=1 / 255,
        context=context,
    )

    def chain() -> Call:
        cv2 = opencv()

        def run() -> NDArray[Any]:
            image = cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12)
            if corrected:
                image = cv2.remap(image, map_x, map_y, cv2.INTER_LINEAR)
            return cv2.dnn.blobFromImage(image, 1 / 255, size[::-1])

        return run

    return Row(
        f"preprocess 1080p NV12{' with a lens' * corrected} to {size[0]}x{size[1]} float32",
        ours=lambda: prepare(frame),
        peers={"OpenCV": chain},
        rtol=0,
        atol=(3.01 if corrected else 2.01) / 255,  # a level for each of the steps
    )


def from_other_frames(context: sw.Context, source: str) -> Row:
    """OpenCV has no P010, so it takes the high bytes as NV12."""
    frame = sw.convert_color(photo(3), "rgb", "uyvy" if source == "uyvy" else "nv12")
    if source == "p010":
        frame = frame.astype(np.uint16) << 8
    prepare = sw.Preprocess((384, 672), source=source, antialias=False, context=context)

    def chain(cv: Any) -> Any:
        if source == "uyvy":
            image = cv.cvtColor(frame, cv.COLOR_YUV2RGB_UYVY)
        else:
            image = cv.cvtColor(cv.convertScaleAbs(frame, alpha=1 / 256), cv.COLOR_YUV2RGB_NV12)
        return cv.dnn.blobFromImage(image, 1, (672, 384))

    name = f"preprocess 1080p {source.upper()} to 384x672 float32"
    return Row(name, partial(prepare, frame), {"OpenCV": lambda: partial(chain, opencv())}, atol=2)


def batch_of_boxes(context: sw.Context) -> Row:
    """There are too many sizes for what is prepared for one to be kept, as with a detector's."""
    rng, image = np.random.default_rng(0), photo(3)
    corners = rng.integers(0, [1600, 700], (32, 2))
    boxes = np.hstack([corners, corners + rng.integers(60, 320, (32, 2))])
    crops = [image[y1:y2, x1:x2] for x1, y1, x2, y2 in boxes]
    prepare = sw.Preprocess((128, 64), antialias=False, context=context)
    return Row(
        "preprocess 32 boxes of 1080p RGB to 128x64 float32",
        partial(prepare, image, boxes=boxes),
        {"OpenCV": lambda: partial(opencv().dnn.blobFromImages, crops, 1, (64, 128))},
        atol=1,
    )


def rows(context: sw.Context) -> Iterator[Row]:
    yield from (from_other_frames(context, "uyvy"), from_other_frames(context, "p010"))
    yield batch_of_boxes(context)
    for corrected in (False, True):
        yield from_nv12(context, (360, 640), corrected)
        yield from_nv12(context, (384, 672), corrected)
