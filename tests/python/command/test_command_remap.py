"""swath remap."""

import os

import cv2
import numpy as np
import pytest
import scipy.ndimage
import skimage.data
from PIL import Image

MAPS = ["--map-x", "x.npy", "--map-y", "y.npy"]


def save_maps(x, y):
    np.save("x.npy", x)
    np.save("y.npy", y)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (3,), (4,)])
def test_a_png_keeps_its_depth_and_channels(swath, rng, dtype, channels):
    pixels = rng.integers(np.iinfo(dtype).max, size=(5, 7, *channels), dtype=dtype)
    cv2.imwrite("in.png", pixels)
    save_maps(*np.indices((7, 5), np.float32))
    assert swath.json("remap", "in.png", *MAPS, "-o", "out.png")["shape"][:2] == [7, 5]
    written = cv2.imread("out.png", cv2.IMREAD_UNCHANGED)
    np.testing.assert_array_equal(written, pixels.swapaxes(0, 1), strict=True)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], [0, 12.5, 0]),
        (["--fill", 7, "--interpolation", "nearest"], [7, 10, 7]),
        (["--border", "replicate"], [10, 12.5, 20]),
    ],
)
def test_options(swath, flags, expected):
    np.save("in.npy", np.array([[10, 20]], np.float32))
    save_maps(np.array([[-5, 0.25, 5]]), np.zeros((1, 3)))
    swath("remap", "in.npy", *MAPS, "-o", "out.npy", *flags)
    assert np.load("out.npy").tolist() == [expected]


@pytest.mark.parametrize(("model", "opencv"), [("pinhole", cv2), ("fisheye", cv2.fisheye)])
def test_a_lens_matches_opencv(swath, model, opencv):
    pixels = skimage.data.camera()[::4, :400:4]
    Image.fromarray(pixels).save("in.png")
    lens = ["--model", model, "--distortion", "-0.2,0.05,0.01,0.02", "--camera", "90,80,50,60"]
    swath("remap", *lens, "in.png", "--zoom", 0.5, "--border", "replicate", "-o", "out.png")

    camera = np.array([[90.0, 0, 50], [0, 80, 60], [0, 0, 1]])
    wider = np.array([[45.0, 0, 50], [0, 40, 60], [0, 0, 1]])
    distortion = np.array([-0.2, 0.05, 0.01, 0.02])
    x, y = opencv.initUndistortRectifyMap(
        camera, distortion, np.eye(3), wider, (100, 128), cv2.CV_32F
    )
    expected = scipy.ndimage.map_coordinates(pixels.astype(float), [y, x], order=1, mode="nearest")
    np.testing.assert_allclose(Image.open("out.png"), expected, atol=1.5)


def test_jpeg_out_with_the_default_camera(swath):
    Image.new("RGB", (30, 20), (200, 100, 50)).save("in.png")
    assert "30,30,14.5,9.5" in swath("remap", "in.png", "--distortion", 0, "-o", "out.jpg").stderr
    np.testing.assert_allclose(Image.open("out.jpg"), Image.open("in.png"), atol=2)


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ([], 1, "either"),
        (MAPS[:2], 2, "--map-y"),
        ([*MAPS, "--distortion", 1], 2, "--map-x"),
        (MAPS, 1, "map_y"),
        (["--distortion", 1, "--camera", "1,2"], 1, "four numbers"),
        (["--distortion", 1, "--fill", "1,2"], 1, "fill"),
        (["--distortion", 1], 1, "JPEG holds"),
    ],
)
def test_refusals_write_nothing(swath, flags, status, cause):
    Image.new("RGBA", (4, 4)).save("in.png")
    save_maps(np.zeros((2, 2)), np.zeros((2, 3)))
    assert cause in swath.refusal("remap", "in.png", "-o", "out.jpg", *flags, status=status)
    assert sorted(os.listdir()) == ["in.png", "x.npy", "y.npy"]
