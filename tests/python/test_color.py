import cv2
import numpy as np
import pytest
from skimage import data

import swath as sw

PACKED = ["rgb", "bgr", "rgba", "bgra", "gray"]
YUV = ["nv12", "nv21", "i420", "yuyv"]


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
    for target in ["i420", "yuyv"]:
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
