"""The C interface's preprocessing and remapping give Python's answers."""

from ctypes import c_double, pointer

import numpy as np
import pytest
from c_library import MAPS, array_of, c, call, empty, given, info, options, view
from onnx_models import floats

import swath as sw


def constant(name, value):
    prefix = {"source": "format", "target": "format"}.get(name, name)
    return getattr(c, f"{prefix}_{value}".upper().removeprefix("DTYPE_"))


def translated(kind, settings):
    """Python's keyword arguments as a struct."""
    members = {}
    for name, value in settings.items():
        if name == "antialias":
            members["no_antialias"] = not value
        elif name == "maps":
            members["map_x"], members["map_y"] = (pointer(view(map)) for map in value)
        elif name == "quantization":
            members["quantization_scale"], members["quantization_zero_point"] = value
        elif isinstance(value, tuple):
            members[name] = array_of(c_double, value)
        else:
            members[name] = constant(name, value) if isinstance(value, str) else value
    return options(kind, **members)


PLANES = {
    **dict.fromkeys(["rgb", "bgr"], [(20, 30, 3)]),
    **dict.fromkeys(["rgba", "bgra"], [(20, 30, 4)]),
    **dict.fromkeys(["yuyv", "uyvy"], [(20, 30, 2)]),
    **dict.fromkeys(["nv12", "p010"], [(20, 30), (10, 15, 2)]),
    "nv21": [(30, 30)],
    "gray": [(20, 30)],
    "i420": [(20, 30), (10, 15), (10, 15)],
    "i444": [(20, 30)] * 3,
}
PREPROCESSING = [
    {},
    *({"source": name} for name in PLANES),
    *({"source": "nv12", "matrix": name} for name in ["bt601", "bt709", "bt2020"]),
    *({"source": "nv12", "range": name} for name in ["limited", "full"]),
    *({"interpolation": name} for name in ["nearest", "linear", "cubic", "area", "lanczos"]),
    {"fit": "stretch", "antialias": False, "target": "bgr", "layout": "NHWC"},
    {"fit": "crop", "crop_fraction": 0.75, "target": "gray", "layout": "NCHW"},
    {"fit": "letterbox", "fill": (1, 2, 3), "scale": (0.5,), "mean": (4, 5, 6), "std": (7, 8, 9)},
    {"dtype": "int8", "quantization": (2, -100)},
    {"dtype": "uint8"},
    {"maps": MAPS},
]


def frame_of(rng, source):
    """Planes with padded rows."""
    dtype = np.uint16 if source == "p010" else np.uint8
    wider = [(height, width + 3, *rest) for height, width, *rest in PLANES[source]]
    return [rng.integers(np.iinfo(dtype).max, size=shape, dtype=dtype)[:, 3:] for shape in wider]


def numbers_of(transform):
    return transform.scale_x, transform.scale_y, transform.offset_x, transform.offset_y


@pytest.mark.parametrize("settings", PREPROCESSING, ids=lambda settings: "-".join(settings))
def test_preprocess_answers_as_in_python(make, context, rng, settings):
    prepare = make(c.preprocess_create, context, 8, 7, translated(c.preprocess_options, settings))
    peer = sw.Preprocess((8, 7), **settings)
    planes = frame_of(rng, settings.get("source", "rgb"))
    frame = planes[0] if len(planes) == 1 else tuple(planes)
    infos = array_of(c.tensor_info, [*map(info, planes)])
    views = array_of(c.view, [*map(view, planes)])
    for crop in [None, (2, 4, 16, 22)]:
        rect = crop and c.rect(*crop)
        output = empty(given(c.tensor_info, c.preprocess_validate, prepare, *infos, rect))
        call(c.preprocess_run, prepare, *views, rect, view(output, c.mutable_view))
        np.testing.assert_array_equal(output, peer(frame, crop=crop), strict=True)
        back = given(c.frame_transform, c.preprocess_transform, prepare, 20, 30, rect)
        assert numbers_of(back) == numbers_of(peer.transform((20, 30), crop=crop))

    boxes = np.float32([[1, 2, 20, 11.5], [10, 0, 40, 19]])
    output = empty(given(c.tensor_info, c.preprocess_validate_boxes, prepare, *infos, info(boxes)))
    call(c.preprocess_run_boxes, prepare, *views, view(boxes), view(output, c.mutable_view))
    np.testing.assert_array_equal(output, peer(frame, boxes=boxes), strict=True)
    backs = (c.frame_transform * 2)()
    call(c.preprocess_transform_boxes, prepare, 20, 30, view(boxes), backs)
    assert [*map(numbers_of, backs)] == [*map(numbers_of, peer.transform_boxes((20, 30), boxes))]


BORDERS = ["constant", "replicate", "reflect", "reflect101", "wrap", "transparent"]
REMAPPING = [
    {},
    {"fill": (1, 2, 3)},
    *({"border": name} for name in BORDERS),
    *({"interpolation": name} for name in ["floor", "nearest", "linear", "cubic"]),
]


@pytest.mark.parametrize("settings", REMAPPING, ids=str)
def test_remap_answers_as_in_python(make, context, settings):
    arguments = *map(view, MAPS), 12, 17, translated(c.remap_options, settings)
    remap = make(c.remap_create, context, *arguments)
    image = floats(3, 12, 17).transpose(1, 2, 0)
    output = empty(given(c.tensor_info, c.remap_validate, remap, info(image)))
    call(c.remap_run, remap, view(image), view(output, c.mutable_view))
    np.testing.assert_array_equal(output, sw.remap(image, *MAPS, **settings), strict=True)
