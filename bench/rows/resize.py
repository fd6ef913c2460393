"""Resizing images."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swath as sw
from rows import Call, Row, opencv, torch


def noise(channels: int, dtype: str = "uint8") -> NDArray[Any]:
    shape = (1080, 1920, channels) if channels > 1 else (1080, 1920)
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8).astype(dtype)


def plain(
    context: sw.Context, image: NDArray[Any], size: tuple[int, int], interpolation: str
) -> Row:
    flag = "INTER_" + interpolation.upper().replace("LANCZOS", "LANCZOS4")
    colours = "RGB" if image.ndim == 3 else "grey"
    return Row(
        f"resize {interpolation}, 1080p {colours} {image.dtype} to {size[0]}x{size[1]}",
        ours=lambda: sw.resize(image, size, interpolation=interpolation, context=context),
        peers={
            "OpenCV": lambda: partial(
                opencv().resize, image, size[::-1], interpolation=getattr(opencv(), flag)
            )
        },
        target=1.0,
        rtol=0,
        atol=0.1 if image.dtype == np.float32 else 1,
    )


def antialiased(context: sw.Context, image: NDArray[Any], interpolation: str) -> Row:
    size = (224, 398)

    def pillow() -> Call:
        from PIL import Image

        resample = Image.Resampling["BI" + interpolation.upper()]
        return partial(Image.fromarray(image).resize, size[::-1], resample)

    def pytorch() -> Call:
        channels_last = torch().from_numpy(image)[None].permute(0, 3, 1, 2)
        interpolate = partial(torch().nn.functional.interpolate, mode="bi" + interpolation)
        return lambda: interpolate(channels_last, size, antialias=True)[0].permute(1, 2, 0)

    return Row(
        f"resize antialiased {interpolation}, 1080p RGB uint8 to 224x398",
        ours=lambda: sw.resize(
            image, size, interpolation=interpolation, antialias=True, context=context
        ),
        peers={"Pillow": pillow, "PyTorch": pytorch},
        target=1.2,
        bytes_moved=image.nbytes,
        rtol=0,
        atol=1,
    )


def rows(context: sw.Context) -> Iterator[Row]:
    rgb, grey = noise(3), noise(1)
    yield antialiased(context, rgb, "linear")
    yield antialiased(context, rgb, "cubic")
    for interpolation in ("nearest", "linear", "cubic", "area", "lanczos"):
        yield plain(context, rgb, (720, 1280), interpolation)
    yield plain(context, rgb, (224, 224), "linear")
    yield plain(context, rgb, (1440, 2560), "linear")
    yield plain(context, grey, (540, 960), "area")
    yield plain(context, grey, (720, 1280), "linear")
    yield plain(context, noise(1, "uint16"), (720, 1280), "linear")
    yield plain(context, noise(3, "float32"), (720, 1280), "linear")
