"""Resizing images."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swath as sw
from rows import Call, Row, onnx_runtime, opencv, torch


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
        bytes_moved=image.nbytes,
        rtol=0,
        atol=1,
    )


def feature_map(context: sw.Context, shape: tuple[int, int, int], interpolation: str) -> Row:
    """Doubles a map that is channels-last, as it is within a network."""
    height, width, channels = shape
    x = np.random.default_rng(0).standard_normal((1, *shape), np.float32)
    planar = np.ascontiguousarray(x.transpose(0, 3, 1, 2))
    doubled = (1, 2 * height, 2 * width, channels)

    def pytorch() -> Call:
        mode = interpolation.replace("linear", "bilinear")
        channels_last = torch().from_numpy(x).permute(0, 3, 1, 2)
        return partial(torch().nn.functional.interpolate, channels_last, scale_factor=2, mode=mode)

    def ours() -> NDArray[Any]:
        y: NDArray[Any] = sw.interpolate(x, doubled, interpolation=interpolation, context=context)
        return y.transpose(0, 3, 1, 2)

    constants = [None, np.array([1, 1, 2, 2], np.float32)]
    return Row(
        f"interpolate {interpolation}, {height}x{width}x{channels} float32 to twice the size",
        ours=ours,
        peers={
            "PyTorch": pytorch,
            "ONNX Runtime": lambda: onnx_runtime(
                "Resize", planar, constants=constants, mode=interpolation
            ),
        },
        bytes_moved=5 * x.nbytes,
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
    yield feature_map(context, (40, 40, 128), "nearest")
    yield feature_map(context, (64, 64, 24), "linear")
