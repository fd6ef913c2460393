"""Filters, pyramids and edges against OpenCV, on photos."""

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import swath as sw

BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "reflect101": cv2.BORDER_REFLECT_101,
}


@pytest.fixture(scope="module", params=["coins", "chelsea"])
def photo(request):
    return getattr(data, request.param)()


@pytest.fixture(params=["uint8", "uint16", "float32"])
def image(request, photo):
    gain = {"uint8": 1, "uint16": 251, "float32": 1 / 255}[request.param]
    return (photo * np.float64(gain)).astype(request.param)


def distance(ours, theirs):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return np.abs(ours.astype(np.float64) - theirs).max()


def rounding(image):
    return 2e-6 if image.dtype == np.float32 else 1


@pytest.mark.parametrize("border", BORDERS)
def test_convolutions(image, border, rng):
    flag = BORDERS[border]
    kernel = rng.uniform(-0.1, 0.2, (4, 5)).astype(np.float32)
    theirs = cv2.filter2D(image, -1, kernel, delta=0.25, borderType=flag)
    assert distance(sw.filter2d(image, kernel, delta=0.25, border=border), theirs) <= rounding(
        image
    )
    y, x = kernel[:, 0] * 3, kernel[0] * 3
    theirs = cv2.sepFilter2D(image, -1, x, y, borderType=flag)
    assert distance(sw.separable_filter(image, y, x, border=border), theirs) <= rounding(image)


@pytest.mark.parametrize("size", [(3, 3), (4, 7), (15, 15), (31, 45)])
def test_box_filter(image, size):
    assert distance(sw.box_filter(image, size), cv2.blur(image, size[::-1])) <= rounding(image)


def test_box_sums_are_exact(photo):
    theirs = cv2.boxFilter(photo, cv2.CV_32F, (9, 9), normalize=False)
    assert distance(sw.box_filter(photo, 9, scale=81, dtype="float32"), theirs) == 0


@pytest.mark.parametrize("size", [3, 5, 7, 9])
def test_gaussian_without_sigma(image, size):
    limit = 0 if image.dtype == np.uint8 else rounding(image)
    assert (
        distance(sw.gaussian_blur(image, size), cv2.GaussianBlur(image, (size, size), 0)) <= limit
    )


@pytest.mark.parametrize(("size", "sigma"), [(0, 1.5), (0, 4), (7, 2), (21, 0)])
def test_gaussian_is_the_rounded_value_of_opencvs_float_blur(photo, size, sigma):
    theirs = cv2.GaussianBlur(photo.astype(np.float32), (size, size), sigma)
    assert np.abs(sw.gaussian_blur(photo, size, sigma) - theirs).max() <= 0.501
    # OpenCV rounds the weights for uint8 to 256ths.
    theirs = cv2.GaussianBlur(photo, (size, size), sigma)
    assert distance(sw.gaussian_blur(photo, size, sigma), theirs) <= 2


@pytest.mark.parametrize("size", [1, 3, 5, 7])
@pytest.mark.parametrize(("dx", "dy"), [(1, 0), (0, 1), (1, 1), (2, 0)])
def test_sobel(photo, dx, dy, size):
    theirs = cv2.Sobel(photo, cv2.CV_16S, dx, dy, ksize=size)
    assert distance(sw.sobel(photo, dx, dy, size=size), theirs) == 0


def test_scharr(image):
    depth = cv2.CV_16S if image.dtype == np.uint8 else cv2.CV_32F
    limit = 1e-5 if image.dtype == np.float32 else 0
    assert distance(sw.scharr(image, dx=1), cv2.Scharr(image, depth, 1, 0)) <= limit
    assert distance(sw.scharr(image, dy=1), cv2.Scharr(image, depth, 0, 1)) <= limit


@pytest.mark.parametrize("name", ["erode", "dilate"])
@pytest.mark.parametrize("shape", [cv2.MORPH_RECT, cv2.MORPH_CROSS, cv2.MORPH_ELLIPSE])
def test_morphology(image, name, shape):
    for size in [(3, 3), (6, 4), (15, 21)]:
        mask = cv2.getStructuringElement(shape, size[::-1])
        window = {"size": size} if shape == cv2.MORPH_RECT else {"mask": mask}
        assert distance(getattr(sw, name)(image, **window), getattr(cv2, name)(image, mask)) == 0


def test_median(image):
    for size in [3, 5, 7, 9, 15, 31] if image.dtype == np.uint8 else [3, 5]:
        assert distance(sw.median_filter(image, size), cv2.medianBlur(image, size)) == 0


def test_median_under_a_mask_matches_scipy(image):
    image = image[:60]
    cross, disc = np.hypot(*np.mgrid[-1:2, -1:2]) <= 1, np.hypot(*np.mgrid[-2:3, -2:3]) < 2.5
    for mask in (cross, disc, np.ones((2, 3)), np.ones((3, 3))):
        theirs = ndimage.median_filter(image, footprint=mask, mode="nearest", axes=(0, 1))
        assert distance(sw.median_filter(image, mask=mask), theirs) == 0
    with pytest.raises(sw.Error, match="256 places"):
        sw.median_filter(image, mask=np.ones((16, 16)))


def test_pyramids(image):
    limit = 1e-6 if image.dtype == np.float32 else 0
    levels = sw.gaussian_pyramid(image, 4)
    details = sw.laplacian_pyramid(image, 4)
    for fine, coarse, detail in zip(levels, levels[1:], details, strict=False):
        assert distance(coarse, cv2.pyrDown(fine)) <= limit
        doubled = sw.pyramid_up(coarse, fine.shape[:2])
        assert distance(doubled, cv2.pyrUp(coarse, dstsize=fine.shape[1::-1])) <= limit
        assert np.abs(detail + doubled - fine).max() <= limit
    assert distance(details[-1], sw.pyramid_down(levels[-2])) == 0


def test_magnitude_and_phase(photo):
    dx, dy = sw.sobel(photo, dx=1), sw.sobel(photo, dy=1)
    x, y = dx.astype(np.float32), dy.astype(np.float32)
    np.testing.assert_allclose(sw.magnitude(dx, dy), cv2.magnitude(x, y), rtol=1e-6)
    assert distance(sw.magnitude(x, y, norm="l1"), abs(x) + abs(y)) == 0
    assert distance(sw.phase(dx, dy, degrees=True), cv2.phase(x, y, angleInDegrees=True)) < 0.02


@pytest.mark.parametrize("norm", ["l1", "l2"])
@pytest.mark.parametrize(
    ("size", "low", "high"), [(3, 50, 150), (3, 10.5, 200), (5, 400, 1500), (7, 5000, 20000)]
)
def test_canny(size, low, high, norm, context):
    for grey in (data.camera(), data.coins()):
        theirs = cv2.Canny(grey, low, high, apertureSize=size, L2gradient=norm == "l2")
        ours = sw.canny(grey, low, high, size=size, norm=norm, context=context)
        assert theirs.any()
        # A 7x7 gradient is rounded to sixteenths, and OpenCV rounds its halves to even.
        assert (ours != theirs).mean() <= (0.001 if size == 7 else 0)


def test_wrap_and_transparent_borders(photo):
    padded = cv2.copyMakeBorder(photo, 2, 2, 2, 2, cv2.BORDER_WRAP)
    theirs = cv2.medianBlur(padded, 5)[2:-2, 2:-2]
    assert distance(sw.median_filter(photo, 5, border="wrap"), theirs) == 0
    out = photo.copy()
    assert sw.median_filter(out, 5, border="transparent", out=out) is out
    expected = photo.copy()
    expected[2:-2, 2:-2] = theirs[2:-2, 2:-2]
    assert distance(out, expected) == 0


def test_views_give_what_their_copies_give(photo):
    for view in (photo[::-1], photo[:, ::-2], photo[5:90, 7:300], photo.swapaxes(0, 1)):
        assert (
            distance(sw.gaussian_blur(view, sigma=1), sw.gaussian_blur(view.copy(), sigma=1)) == 0
        )


def test_errors_name_the_cause(photo):
    with pytest.raises(sw.Error, match="image is float64"):
        sw.gaussian_blur(photo / 255, 3)
    with pytest.raises(sw.Error, match="size and mask"):
        sw.erode(photo, 3, mask=[[1]])
    with pytest.raises(sw.Error, match="needs an output"):
        sw.box_filter(photo, 3, border="transparent")
