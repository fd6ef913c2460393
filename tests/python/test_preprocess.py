import pickle

import cv2
import numpy as np
import pytest
from PIL import Image
from skimage import data

import swath as sw

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def pixels(tensor):
    return tensor[0].transpose(1, 2, 0)


def barrel(height, width):
    camera = np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]])
    distortion = np.array([0.3, 0.05, 0.001, 0])
    return cv2.initUndistortRectifyMap(
        camera, distortion, None, camera, (width, height), cv2.CV_32F
    )


def test_defaults_give_an_antialiased_float_batch_of_one():
    tensor = sw.Preprocess((100, 120))(data.chelsea())
    assert (tensor.shape, tensor.dtype) == ((1, 3, 100, 120), np.float32)
    assert np.array_equal(pixels(tensor), sw.resize(data.chelsea(), (100, 120), antialias=True))


def test_the_imagenet_recipe_is_within_one_level_of_pillow():
    options = {"scale": 1 / 255, "mean": MEAN, "std": STD, "interpolation": "cubic"}
    tensor = sw.Preprocess((224, 224), fit="crop", crop_fraction=0.875, **options)(data.chelsea())
    resized = Image.fromarray(data.chelsea()).resize((384, 256), Image.Resampling.BICUBIC)
    levels = (pixels(tensor) * STD + MEAN) * 255
    assert np.abs(levels - np.asarray(resized)[16:240, 80:304]).max() < 1.001


def test_nv12_matches_opencvs_chain():
    frame = sw.convert_color(data.coffee(), "rgb", "nv12")
    prepare = sw.Preprocess((90, 160), source="nv12", antialias=False)
    theirs = cv2.dnn.blobFromImage(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12), 1, (160, 90))
    assert np.abs(prepare(frame) - theirs).max() <= 2  # one for the colours, one for the resize
    assert np.array_equal(prepare((frame[:400], frame[400:])), prepare(frame))


def test_p010_survives_pickling_and_gives_what_nv12_does():
    frame = sw.convert_color(data.coffee(), "rgb", "nv12")
    prepare = pickle.loads(pickle.dumps(sw.Preprocess((90, 160), source="p010", matrix="bt2020")))
    expected = sw.Preprocess((90, 160), source="nv12", matrix="bt2020")(frame)
    assert np.array_equal(prepare(frame.astype(np.uint16) << 8), expected)
    with pytest.raises(sw.Error, match="frame is uint8"):
        prepare(frame)


def test_boxes_match_opencvs_batch_and_map_back_to_the_frame():
    image, boxes = data.coffee(), [[10, 20, 210.5, 120], [-30, 300.2, 64, 999]]
    prepare = sw.Preprocess((32, 48), antialias=False)
    theirs = cv2.dnn.blobFromImages([image[20:120, 10:211], image[300:, :64]], 1, (48, 32))
    assert np.abs(prepare(image, boxes=boxes) - theirs).max() <= 1
    corners = [back([0, 0, 48, 32]) for back in prepare.transform_boxes((400, 600), boxes)]
    assert np.allclose(corners, [[10, 20, 211, 120], [0, 300, 64, 400]])
    assert prepare(image, boxes=np.zeros((0, 4))).shape == (0, 3, 32, 48)


@pytest.mark.parametrize(
    ("last", "words"), [([5, 0, 4, 9], "box 1 is"), ([0, np.nan, 4, 9], "box 1 is"), ([], "N, 4")]
)
def test_a_bad_box_is_refused_before_anything_is_written(last, words):
    out = np.zeros((2, 3, 8, 8), np.float32)
    boxes = [[0, 0, 9, 9], last] if last else [0, 0, 9, 9]
    with pytest.raises(sw.Error, match=words):
        sw.Preprocess((8, 8))(data.coffee(), boxes=boxes, out=out)
    assert not out.any()


@pytest.mark.parametrize("size", [(90, 160), (400, 600)])
@pytest.mark.parametrize("source", ["nv12", "nv21", "i420", "yuyv", "uyvy"])
def test_lens_correction_matches_opencvs_chain(source, size):
    frame = sw.convert_color(data.chelsea().repeat(2, 1)[:, :600], "rgb", source)
    maps = barrel(300, 600)
    rgb = cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2RGB_{source.upper()}"))
    theirs = cv2.dnn.blobFromImage(cv2.remap(rgb, *maps, cv2.INTER_LINEAR), 1, size[::-1])
    ours = sw.Preprocess(size, source=source, maps=maps, antialias=False)(frame)
    assert np.abs(ours - theirs).max() <= 3  # one for each step
    assert np.abs(ours - theirs).mean() < 0.5


def test_maps_are_copied():
    maps = np.array(barrel(300, 451), np.float64)
    prepare = sw.Preprocess((64, 64), maps=maps)
    expected = sw.Preprocess((64, 64))(sw.remap(data.chelsea(), *maps))
    maps[:] = 0
    assert np.array_equal(prepare(data.chelsea()), expected)


@pytest.mark.parametrize("fit", ["stretch", "crop", "letterbox"])
@pytest.mark.parametrize("crop", [None, (30, 101, 250, 330)])
def test_transform_takes_a_box_back_to_the_frame(fit, crop):
    frame = np.zeros((360, 640), np.uint8)
    frame[120:200, 220:340] = 255
    prepare = sw.Preprocess((160, 160), source="gray", fit=fit)
    ys, xs = np.nonzero(prepare(frame, crop=crop)[0, 0] > 127)
    box = [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
    back = prepare.transform(frame.shape, crop=crop)
    assert np.abs(back([box]) - [220, 120, 340, 200]).max() <= max(back.scale_x, back.scale_y) / 2


def test_fills_one_item_of_the_callers_batch():
    batch = np.zeros((2, 32, 32, 3), np.float16)
    prepare = sw.Preprocess((32, 32), layout="NHWC", dtype=np.float16)
    item = batch[1:]
    assert prepare(data.chelsea(), out=item) is item
    assert np.array_equal(item, prepare(data.chelsea()))
    assert not batch[0].any()


@pytest.mark.parametrize(
    "options",
    [
        {"fit": "crop", "crop_fraction": 0.9, "scale": 1 / 255, "mean": MEAN, "std": STD},
        {"fit": "letterbox", "fill": (1, 2, 3), "target": "bgr", "layout": "NHWC"},
        {"matrix": "bt709", "range": "full", "dtype": "int8", "quantization": (2, -100)},
        {"interpolation": "lanczos", "antialias": False},
        {"maps": barrel(400, 600)},
    ],
)
def test_pickles_by_its_options(options):
    frame = sw.convert_color(data.coffee(), "rgb", "i420")
    prepare = sw.Preprocess((48, 48), source="i420", **options)
    assert np.array_equal(pickle.loads(pickle.dumps(prepare))(frame), prepare(frame))


def test_refusals_name_the_cause():
    with pytest.raises(sw.Error, match="std 0"):
        sw.Preprocess((8, 8), std=0)
    with pytest.raises(sw.Error, match="top, left, height, width"):
        sw.Preprocess((8, 8))(data.chelsea(), crop=(1, 2))
    with pytest.raises(sw.Error, match="map_x, map_y"):
        sw.Preprocess((8, 8), maps=np.zeros((8, 8), np.float32))
    with pytest.raises(sw.Error, match="frame's size"):
        sw.Preprocess((8, 8), maps=barrel(8, 8))(data.chelsea())
    with pytest.raises(sw.Error, match="pairs"):
        sw.Preprocess((8, 8)).transform((8, 8))([1, 2, 3])
