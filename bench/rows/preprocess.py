"""From a camera frame to a network's input."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swath as sw
from rows import Call, Row, opencv


def from_nv12(context: sw.Context, size: tuple[int, int]) -> Row:
    rgb = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)
    frame = sw.convert_color(rgb, "rgb", "nv12")
    prepare = sw.Preprocess(size, source="nv12", antialias=False, scale=1 / 255, context=context)

    def chain() -> Call:
        cv2 = opencv()

        def run() -> NDArray[Any]:
            image = cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12)
            return cv2.dnn.blobFromImage(image, 1 / 255, size[::-1])

        return run

    return Row(
        f"preprocess 1080p NV12 to {size[0]}x{size[1]} float32",
        ours=lambda: prepare(frame),
        peers={"OpenCV": chain},
        target=2.0,
        rtol=0,
        atol=2.01 / 255,  # a level for each of the steps
    )


def rows(context: sw.Context) -> Iterator[Row]:
    yield from_nv12(context, (360, 640))
    yield from_nv12(context, (384, 672))
