"""From a camera frame to a network's input."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swath as sw
from rows import Call, Row, opencv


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
        target=5.0 if corrected else 2.0,
        rtol=0,
        atol=(3.01 if corrected else 2.01) / 255,  # a level for each of the steps
    )


def rows(context: sw.Context) -> Iterator[Row]:
    for corrected in (False, True):
        yield from_nv12(context, (360, 640), corrected)
        yield from_nv12(context, (384, 672), corrected)
