"""Remapping and warping images."""

from collections.abc import Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import swath as sw
from rows import Call, Row, onnx_runtime, opencv, torch
from rows.resize import noise

HEIGHT, WIDTH = SIZE = (1080, 1920)
Image: TypeAlias = NDArray[Any]
Maps = tuple[Image, Image]


def describe(image: Image) -> str:
    colours = {(): "grey", (3,): "RGB", (4,): "RGBA"}[image.shape[2:]]
    return f"1080p {colours} {image.dtype}"


def lens(k1: float) -> Maps:
    camera = [[1400, 0, WIDTH / 2], [0, 1400, HEIGHT / 2], [0, 0, 1]]
    return sw.lens_maps(SIZE, camera, [k1, 0.08, 0.001, -0.0005])


def rotation(degrees: float) -> Image:
    """About the middle of the frame."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[cos, sin], [-sin, cos]])
    middle = np.array([WIDTH, HEIGHT]) / 2
    return np.column_stack([turn, middle - turn @ middle])


def maps_of(matrix: Image) -> Maps:
    y, x = np.indices(SIZE)
    map_x, map_y = ((a * x + b * y + c).astype(np.float32) for a, b, c in matrix)
    return map_x, map_y


def random_maps() -> Maps:
    map_x, map_y = np.random.default_rng(0).random((2, *SIZE), np.float32)
    return map_x * (WIDTH - 1), map_y * (HEIGHT - 1)


def flag(interpolation: str) -> int:
    return int(getattr(opencv(), "INTER_" + interpolation.upper()))


def remap(
    context: sw.Context,
    name: str,
    image: Image,
    maps: Maps,
    interpolation: str = "linear",
    prepared: bool = False,
) -> Row:
    options: dict[str, Any] = {"interpolation": interpolation, "context": context}
    ours: Call = partial(sw.remap, image, *maps, **options)
    if prepared:
        ours = partial(sw.Remap(*maps, SIZE, **options), image)
    return Row(
        f"remap {interpolation}, {name}, {describe(image)}, "
        + ("prepared" if prepared else "one call"),
        ours=ours,
        peers={"OpenCV": lambda: partial(opencv().remap, image, *maps, flag(interpolation))},
        bytes_moved=2 * image.nbytes + (0 if prepared else 2 * maps[0].nbytes),
        rtol=0,
        atol=0.1 if image.dtype == np.float32 else 1,
    )


def warp(context: sw.Context, name: str, image: Image, matrix: Image) -> Row:
    kind = "affine" if len(matrix) == 2 else "perspective"
    return Row(
        f"warp {kind}, {name}, {describe(image)}",
        ours=partial(getattr(sw, "warp_" + kind), image, matrix, SIZE, context=context),
        peers={
            "OpenCV": lambda: partial(
                getattr(opencv(), "warp" + kind.title()), image, matrix, (WIDTH, HEIGHT)
            )
        },
        bytes_moved=2 * image.nbytes,
        rtol=0,
        atol=0.1 if image.dtype == np.float32 else 1,
    )


def reorient(context: sw.Context, image: Image, how: str) -> Row:
    function, *arguments = {
        "flip_horizontal": ("flip", 1),
        "flip_vertical": ("flip", 0),
        "clockwise": ("rotate", 0),
        "half_turn": ("rotate", 1),
    }[how]
    return Row(
        f"reorient {how}, {describe(image)}",
        ours=partial(sw.reorient, image, how, context=context),
        peers={"OpenCV": lambda: partial(getattr(opencv(), function), image, *arguments)},
        bytes_moved=2 * image.nbytes,
        rtol=0,
        atol=0,
    )


def grid_sample(context: sw.Context, name: str, shape: tuple[int, ...], grid: Image) -> Row:
    x = np.random.default_rng(0).random(shape, np.float32)
    return Row(
        f"grid sample, {name}, {'x'.join(map(str, shape))}",
        ours=partial(sw.grid_sample, x, grid, context=context),
        peers={
            "PyTorch": lambda: partial(
                torch().nn.functional.grid_sample,
                torch().from_numpy(x),
                torch().from_numpy(grid),
                align_corners=False,
            ),
            "ONNX Runtime": lambda: onnx_runtime("GridSample", x, grid),
        },
        atol=1e-4,
    )


def grid_sample_rows(context: sw.Context) -> Iterator[Row]:
    rng = np.random.default_rng(0)

    def nearly_identity(*size: int) -> Image:
        theta = np.eye(len(size), len(size) + 1) + rng.uniform(-0.05, 0.05, len(size) + 1)
        return sw.affine_grid(theta[None].astype(np.float32), size)

    def scattered(*shape: int) -> Image:
        return rng.uniform(-1.05, 1.05, (*shape, 2)).astype(np.float32)

    yield grid_sample(context, "picture", (1, 3, 512, 512), nearly_identity(512, 512))
    yield grid_sample(context, "features", (1, 64, 128, 128), nearly_identity(128, 128))
    yield grid_sample(context, "deformable attention", (8, 32, 40, 40), scattered(8, 300, 4))
    yield grid_sample(context, "correlation look-up", (2000, 1, 23, 31), scattered(2000, 9, 9))
    yield grid_sample(context, "volume", (1, 4, 48, 48, 48), nearly_identity(48, 48, 48))


def rows(context: sw.Context) -> Iterator[Row]:
    images = noise(1), noise(3)
    barrel, pincushion = lens(-0.28), lens(0.1)
    for name, maps in (("barrel lens", barrel), ("pincushion lens", pincushion)):
        for image in images:
            yield remap(context, name, image, maps)
            yield remap(context, name, image, maps, prepared=True)
    for name, maps in (("rotation by 30", maps_of(rotation(30))), ("random map", random_maps())):
        for image in images:
            yield remap(context, name, image, maps)
    for image in images:
        yield remap(context, "other modes", image, barrel, interpolation="nearest")
        yield remap(context, "other modes", image, barrel, interpolation="cubic")
        yield remap(context, "other modes", image.astype(np.float32), barrel)

    keystone = np.array([[0.9, 0.12, 20], [-0.03, 1.05, 10], [-4e-5, 1e-4, 1]])
    for image in images:
        yield warp(context, "rotation by 3", image, rotation(3))
        yield warp(context, "rotation by 30", image, rotation(30))
        yield warp(context, "keystone", image, keystone)

    for image in (*images, noise(4), noise(1, "float32")):
        for how in ("flip_horizontal", "flip_vertical", "clockwise", "half_turn"):
            yield reorient(context, image, how)
    yield from grid_sample_rows(context)
