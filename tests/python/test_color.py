import cv2
import numpy as np
import pytest
from skimage import color, data

import swath as sw

PACKED = ["rgb", "bgr", "rgba", "bgra", "gray"]
YUV = ["nv12", "nv21", "i420", "yuyv", "uyvy"]


def distance(ours, theirs):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return np.abs(ours.astype(np.float64) - theirs).max()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("source", PACKED)
def test_packed_formats_match_opencv(source, dtype):
    rgba = np.dstack([data.astronaut(), data.camera()]).astype(dtype)
    image = rgba[..., 0] if source == "gray" else rgba[..., : len(source)]
    for target in set(PACKED) - {source}:
        theirs = cv2.cvtColor(image, getattr(cv2, f"COLOR_{source}2{target}".upper()))
        limit = 0 if target != "gray" else 1e-4 if dtype == np.float32 else 1
        assert distance(sw.convert_color(image, source, target), theirs) <= limit, target


@pytest.mark.parametrize("source", YUV)
def test_decoding_is_within_one_level_of_opencv(source):
    frame = sw.convert_color(data.coffee(), "rgb", source)
    for target in PACKED[:4]:
        theirs = cv2.cvtColor(frame, getattr(cv2, f"COLOR_YUV2{target}_{source}".upper()))
        assert distance(sw.convert_color(frame, source, target), theirs) <= 1, target


def test_encoding_is_within_one_level_of_opencv_where_blocks_are_flat():
    image = data.chelsea().repeat(2, 0).repeat(2, 1)
    for target in ["i420", "yuyv", "uyvy"]:
        theirs = cv2.cvtColor(image, getattr(cv2, f"COLOR_RGB2YUV_{target.upper()}"))
        assert distance(sw.convert_color(image, "rgb", target), theirs) <= 1


def test_planes_give_the_answer_of_one_array():
    nv12 = sw.convert_color(data.astronaut(), "rgb", "nv12")
    y, uv = nv12[:512], nv12[512:]
    rgb = sw.convert_color(nv12, "nv12", "rgb")
    assert np.array_equal(sw.convert_color((y, uv), "nv12", "rgb"), rgb)
    assert np.array_equal(sw.convert_color([y, uv.reshape(256, 256, 2)], "nv12", "rgb"), rgb)
    assert np.array_equal(sw.convert_color((y, uv[:, ::2], uv[:, 1::2]), "i420", "rgb"), rgb)
    odd = (y[:99, :77], uv[:50, :78])
    assert np.array_equal(sw.convert_color(odd, "nv12", "rgb"), rgb[:99, :77])


def test_full_range_444_is_within_one_level_of_opencvs_ycrcb():
    image = data.coffee()
    theirs = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
    y, v, u = np.moveaxis(theirs, 2, 0)
    assert distance(sw.convert_color(image, "rgb", "i444", range="full"), np.vstack([y, u, v])) <= 1
    back = sw.convert_color((y, u, v), "i444", "rgb", range="full")
    assert distance(back, cv2.cvtColor(theirs, cv2.COLOR_YCrCb2RGB)) <= 1


@pytest.mark.parametrize("target", [*YUV, "i444"])
def test_repacking_yuv_loses_nothing(target):
    nv12 = sw.convert_color(data.coffee(), "rgb", "nv12")
    repacked = sw.convert_color(nv12, "nv12", target)
    assert np.array_equal(sw.convert_color(repacked, target, "nv12"), nv12)
    assert np.array_equal(
        sw.convert_color(repacked, target, "rgb"), sw.convert_color(nv12, "nv12", "rgb")
    )


def test_p010_uses_all_ten_bits():
    nv12 = sw.convert_color(data.coffee(), "rgb", "nv12")
    p010 = nv12.astype(np.uint16) << 8
    assert np.array_equal(
        sw.convert_color(p010, "p010", "bgr"), sw.convert_color(nv12, "nv12", "bgr")
    )
    luma = np.arange(1024, dtype=np.uint16)[None]
    planes = luma << 6, np.full((1, 1024), 512 << 6, np.uint16)
    assert (
        np.abs(sw.convert_color(planes, "p010", "gray", range="full") - luma * (255 / 1023)).max()
        < 0.53
    )


def many_colours():
    """Every pair of the highest and lowest channel, with the third at many places between."""
    levels = np.arange(256, dtype=np.uint8)
    return np.stack(np.meshgrid(levels, levels, levels[::17]), -1).reshape(1024, 1024, 3)


def test_hsv_matches_opencv():
    for image in (many_colours(), many_colours()[..., ::-1], data.astronaut()):
        hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV)
        assert distance(sw.convert_color(image, "rgb", "hsv"), hsv) == 0
        assert (
            distance(sw.convert_color(hsv, "hsv", "bgr"), cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)) <= 1
        )
    floats = data.astronaut() / np.float32(255)
    hsv = cv2.cvtColor(floats, cv2.COLOR_RGB2HSV)
    assert distance(sw.convert_color(floats, "rgb", "hsv"), hsv) < 0.01
    assert (
        distance(sw.convert_color(hsv, "hsv", "rgb"), cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)) < 1e-5
    )


def test_lab_is_near_opencv_and_nearer_to_the_formulas():
    image = many_colours()[::7]
    exact, floats = color.rgb2lab(image), image / np.float32(255)
    ours = sw.convert_color(floats, "rgb", "lab")
    assert np.abs(ours - exact).max() < 0.01
    assert distance(ours, cv2.cvtColor(floats, cv2.COLOR_RGB2Lab)) < 0.6
    assert distance(sw.convert_color(ours, "lab", "rgb"), floats) < 5e-4
    lab = sw.convert_color(image, "rgb", "lab")
    assert np.abs(lab - (exact * [2.55, 1, 1] + [0, 128, 128])).max() < 0.51
    assert distance(lab, cv2.cvtColor(image, cv2.COLOR_RGB2Lab)) <= 3
    assert distance(sw.convert_color(lab, "lab", "rgb"), cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)) <= 2


def test_grey_has_both_spellings():
    image = data.chelsea()
    assert np.array_equal(*(sw.convert_color(image, "rgb", name) for name in ["grey", "gray"]))


def test_split_and_merge():
    image = data.chelsea()
    planes = sw.split_channels(image)
    assert np.array_equal(planes, cv2.split(image))
    assert np.array_equal(sw.merge_channels(planes[::-1]), image[..., ::-1])
    with pytest.raises(sw.Error, match="like the first"):
        sw.merge_channels([planes[0], planes[1][1:]])
