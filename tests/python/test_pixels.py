"""Pixel operators and statistics against OpenCV, on photos."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from skimage import data

import swath as sw

MODES = {
    "binary": cv2.THRESH_BINARY,
    "binary_inverse": cv2.THRESH_BINARY_INV,
    "truncate": cv2.THRESH_TRUNC,
    "to_zero": cv2.THRESH_TOZERO,
    "to_zero_inverse": cv2.THRESH_TOZERO_INV,
}


@pytest.fixture(scope="module", params=["coins", "chelsea"])
def photo(request):
    return getattr(data, request.param)()


@pytest.fixture(params=["uint8", "uint16", "float32"])
def image(request, photo):
    return photo.astype(request.param)


@pytest.mark.parametrize("mode", MODES)
def test_threshold(image, mode):
    value = 200 if mode.startswith("binary") else None
    for limit in (100, 99.5):
        theirs = cv2.threshold(image, limit, 200, MODES[mode])[1]
        assert_array_equal(sw.threshold(image, limit, mode=mode, value=value), theirs, strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_look_up(photo, dtype, rng):
    for shape in [(256,), (256, *photo.shape[2:])]:
        table = rng.integers(0, 256, shape).astype(dtype)
        assert_array_equal(sw.look_up(photo, table), cv2.LUT(photo, table[None]), strict=True)


def test_abs_diff(image):
    assert_array_equal(
        sw.abs_diff(image, image[::-1]), cv2.absdiff(image, image[::-1]), strict=True
    )


def test_accumulate_weighted(image):
    ours, theirs = np.zeros((2, *image.shape), np.float32)
    for frame in (image, image[::-1], image[:, ::-1]):
        sw.accumulate_weighted(frame, ours, 0.1)
        cv2.accumulateWeighted(frame, theirs, 0.1)
    assert_allclose(ours, theirs, rtol=1e-6)
    with pytest.raises(sw.Error, match="writable"):
        sw.accumulate_weighted(image, np.broadcast_to(ours, ours.shape), 0.1)


@pytest.mark.parametrize(("bins", "span"), [(256, (0, 256)), (16, (32, 160))])
def test_histogram(image, bins, span):
    ours = np.atleast_2d(sw.histogram(image, bins, span))
    assert len(ours) == np.atleast_3d(image).shape[2]
    for channel, counts in enumerate(ours):
        assert_array_equal(counts, cv2.calcHist([image], [channel], None, [bins], span).ravel())


def test_equalize_histogram(photo):
    theirs = cv2.merge([cv2.equalizeHist(plane) for plane in cv2.split(photo)])
    assert_array_equal(sw.equalize_histogram(photo), theirs, strict=True)


def test_integral(image):
    depth = cv2.CV_32S if image.dtype == np.uint8 else cv2.CV_64F
    sums, squares = cv2.integral2(image, sdepth=depth, sqdepth=cv2.CV_64F)
    assert_array_equal(sw.integral(image), sums, strict=True)
    assert_array_equal(sw.integral(image, squared=True), squares, strict=True)


def test_mean_stddev(image):
    assert_allclose(sw.mean_stddev(image).ravel(), np.ravel(cv2.meanStdDev(image)), rtol=1e-9)


def test_min_max(image):
    least, greatest, min_at, max_at = sw.min_max(image)
    assert (least, greatest) == cv2.minMaxLoc(image.reshape(len(image), -1))[:2]
    assert min_at == np.unravel_index(image.argmin(), image.shape)
    assert max_at == np.unravel_index(image.argmax(), image.shape)


def test_accumulate(image):
    for squared, theirs in ((False, cv2.accumulate), (True, cv2.accumulateSquare)):
        total = image[::-1].astype(np.float32)
        expected = theirs(image, total.copy())
        sw.accumulate(image, total, squared=squared)
        assert_array_equal(total, expected)


def test_an_int16_accumulator_saturates():
    total = np.array([[-32768, 0, 32700, 5]], np.int16)
    sw.accumulate(np.array([[255, 255, 20, 3]], np.uint8), total, squared=True, shift=1)
    assert total.tolist() == [[-256, 32512, 32767, 9]]
    with pytest.raises(sw.Error, match="shift is 16"):
        sw.accumulate(np.zeros((1, 4), np.uint8), total, shift=16)
    with pytest.raises(sw.Error, match="int16 for uint8"):
        sw.accumulate(np.zeros((1, 4), np.uint16), total)


SATURATING = {"add": "add", "sub": "subtract", "mul": "multiply"}


@pytest.mark.parametrize("kind", SATURATING)
def test_saturating_arithmetic_matches_opencv(photo, kind):
    a, b = photo // 4 if kind == "mul" else photo, photo[::-1] // 2
    theirs = getattr(cv2, SATURATING[kind])(a, b)
    assert_array_equal(sw.binary("saturating_" + kind, a, b), theirs, strict=True)


@pytest.mark.parametrize(
    "dtype", [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)
@pytest.mark.parametrize("kind", SATURATING)
def test_saturating_arithmetic_at_the_ends_of_each_type(kind, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    ends = np.array(
        [low, low + 1, low // 2, max(low, -1), 0, 1, 2, high // 2, high - 1, high], object
    )
    exact = getattr(np, SATURATING[kind])(ends[:, None], ends).clip(low, high)
    ours = sw.binary("saturating_" + kind, ends.astype(dtype)[:, None], ends.astype(dtype))
    assert ours.tolist() == exact.tolist()
