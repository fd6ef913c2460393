"""Corners, optical flow, oriented gradients and regions, beside OpenCV."""

import subprocess

import cv2
import numpy as np
import pytest
import skimage.data
from PIL import Image
from rows.features import turn, warped

import swath as sw

CAMERA, COINS, PAGE = skimage.data.camera(), skimage.data.coins(), skimage.data.page()
ASTRONAUT = skimage.data.astronaut()
NOISE = np.random.default_rng(0).integers(0, 256, (61, 83), np.uint8)
IMAGES = [CAMERA, COINS, PAGE, NOISE, NOISE[:7, :9], NOISE[:1, :1]]
# OpenCV lists blocks and cells by column.
BY_COLUMN = (1, 0, 3, 2, 4)


@pytest.mark.parametrize("suppress", [True, False])
@pytest.mark.parametrize("threshold", [0, 7, 20, 100])
def test_fast_corners(threshold, suppress):
    for image in IMAGES[1:]:
        places, scores = sw.fast_corners(image, threshold, suppress=suppress)
        theirs = cv2.FastFeatureDetector_create(threshold, suppress).detect(image)
        assert places.tolist() == [list(point.pt[::-1]) for point in theirs]
        if suppress:  # otherwise OpenCV scores nothing
            assert scores.tolist() == [point.response for point in theirs]


@pytest.mark.parametrize(("block", "size"), [(2, 3), (3, 3), (5, 5), (4, 7)])
def test_harris_response(block, size):
    for image in [*IMAGES, NOISE / np.float32(9)]:
        theirs = cv2.cornerHarris(image, block, size, 0.05)
        ours = sw.harris_response(image, block=block, size=size, k=0.05)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(theirs).max())


@pytest.mark.parametrize(("distance", "k"), [(1, None), (7.5, None), (40, None), (5, 0.04)])
def test_good_features(distance, k):
    for image in (CAMERA, COINS.astype(np.float32)):
        ours = sw.good_features(image, 100, quality=0.02, min_distance=distance, k=k)
        theirs = cv2.goodFeaturesToTrack(image, 100, 0.02, distance, useHarrisDetector=bool(k))
        np.testing.assert_array_equal(ours, theirs.reshape(-1, 2)[:, ::-1])


def test_suppress_non_maxima():
    response = np.random.default_rng(0).permutation(6000).reshape(60, 100).astype(np.float32)
    is_greatest = response == cv2.dilate(response, np.ones((5, 5), np.uint8))
    np.testing.assert_array_equal(sw.suppress_non_maxima(response, 5), response * is_greatest)
    assert sw.suppress_non_maxima(np.uint8([[3, 3, 1, 2]])).tolist() == [[0, 3, 0, 2]]


@pytest.mark.parametrize(
    ("degrees", "zoom", "shift"), [(0, 1, (2.3, -4.6)), (0, 1, (-19.5, 27.2)), (2, 1.02, (1.1, 3))]
)
def test_optical_flow_is_no_less_exact(degrees, zoom, shift):
    matrix = turn(degrees, zoom, shift, CAMERA.shape)
    after = warped(CAMERA, matrix)
    points = sw.good_features(CAMERA, 1000, min_distance=5)
    truth = points @ matrix[:, :2].T + matrix[:, 2]
    inside = ((truth > 0) & (truth < 511)).all(axis=1)
    ours, found = sw.optical_flow(CAMERA, after, points)
    theirs = cv2.calcOpticalFlowPyrLK(CAMERA, after, np.float32(points[:, ::-1]).copy(), None)[0]
    our_errors = np.hypot(*(ours - truth)[inside].T)
    their_errors = np.hypot(*(theirs.reshape(-1, 2)[:, ::-1] - truth)[inside].T)
    assert np.median(our_errors) <= np.median(their_errors)
    assert np.mean(found[inside] & (our_errors < 1)) >= np.mean(their_errors < 1) - 0.01


def test_optical_flow_takes_any_points():
    points = [[170, 250], [np.nan, 3], [-9, 3], [3, 1e30]]
    moved, found = sw.optical_flow(CAMERA, CAMERA, points)
    assert found.tolist() == [True, False, False, False]
    np.testing.assert_array_equal(moved, np.float32(points))
    for nothing in ([], sw.good_features(np.zeros((9, 9), np.uint8), 5)):
        moved, found = sw.optical_flow(CAMERA, CAMERA, nothing)
        assert (moved.shape, moved.dtype, found.shape) == ((0, 2), np.float32, (0,))


@pytest.mark.parametrize(("cell", "block", "bins", "gamma"), [(8, 2, 9, True), (4, 3, 6, False)])
def test_hog(cell, block, bins, gamma):
    sides = [(side, side) for side in (512, cell * block, cell, cell)]
    theirs = cv2.HOGDescriptor(*sides, bins, 1, -1, 0, 0.2, gamma).compute(CAMERA)
    ours = sw.hog(CAMERA, cell=cell, block=block, bins=bins, gamma=gamma)
    np.testing.assert_allclose(ours.transpose(BY_COLUMN).ravel(), theirs.ravel(), atol=2e-3)


def test_hog_detect_takes_opencvs_model_of_people():
    model = cv2.HOGDescriptor_getDefaultPeopleDetector().ravel()
    detector = cv2.HOGDescriptor()
    detector.setSVMDetector(model)
    corners, theirs = detector.detect(ASTRONAUT, hitThreshold=-99, winStride=(8, 8))
    weights = model[:-1].reshape(7, 15, 2, 2, 9).transpose(BY_COLUMN)
    boxes, ours = sw.hog_detect(
        ASTRONAUT, weights, model[-1], gamma=True, threshold=-99, levels=1, iou_threshold=None
    )
    np.testing.assert_array_equal(boxes[:, :2], corners[:, ::-1])
    np.testing.assert_allclose(ours, theirs.ravel(), atol=0.01)


def test_hog_detect_finds_a_face_at_another_size():
    blocks = sw.hog(ASTRONAUT)
    face = blocks[8:21, 22:33]
    weights = face - blocks.mean(axis=(0, 1))
    weights /= (weights * face).sum()
    larger = sw.resize(ASTRONAUT, (700, 700))[:400]
    boxes, scores = sw.hog_detect(larger, weights, -0.5)
    np.testing.assert_allclose(boxes, np.array([[64, 176, 176, 272]]) * 700 / 512, atol=8)
    every, all_scores = sw.hog_detect(larger, weights, -0.5, iou_threshold=None)
    assert len(every) > 1
    assert scores.tolist() == [all_scores.max()]


def test_otsu_threshold():
    gaps = [CAMERA // 50 * 50, np.uint8([[10, 10, 200]]), np.full((4, 4), 7, np.uint8)]
    for image in [*IMAGES, *gaps, COINS * np.uint16(200) + CAMERA[:303, :384]]:
        assert sw.otsu_threshold(image) == cv2.threshold(image, 0, 255, cv2.THRESH_OTSU)[0]


def test_a_large_image_is_counted_exactly():
    image = np.tile(CAMERA, (2, 3))
    for view in (image, image[1:, 3:1500]):
        counts = sw.histogram(view, context=sw.Context(threads=1))
        np.testing.assert_array_equal(counts, np.bincount(view.ravel(), minlength=256))


@pytest.mark.parametrize("size", [3, 5, 7, 9, 11, 15, 17, 51])
@pytest.mark.parametrize("method", ["mean", "gaussian"])
def test_adaptive_threshold(method, size):
    code = ["mean", "gaussian"].index(method)
    for image in IMAGES:
        for offset, mode in [(0, "binary"), (2.5, "binary"), (-3.5, "binary_inverse")]:
            ours = sw.adaptive_threshold(image, size, offset, method=method, mode=mode, value=200)
            theirs = cv2.adaptiveThreshold(image, 200, code, int(mode != "binary"), size, offset)
            # Larger Gaussians are not exact in float32, and the order of their sums differs.
            is_exact = method == "mean" or size <= 9
            assert np.mean(ours != theirs) <= (0 if is_exact else 2e-5)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_connected_components(connectivity):
    for image in IMAGES[:-1]:
        mask = image > sw.otsu_threshold(image)
        labels, stats, centroids = sw.connected_components(mask, connectivity=connectivity)
        theirs = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=connectivity)
        np.testing.assert_array_equal(labels, theirs[1])
        np.testing.assert_array_equal(stats, theirs[2][:, [1, 0, 3, 2, 4]])
        np.testing.assert_array_equal(centroids, theirs[3][:, ::-1])


def test_the_example_draws_where_points_went(tmp_path):
    def track(*paths):
        return subprocess.run(["track_points", *paths], capture_output=True, text=True)

    frames = [tmp_path / f"{i}.png" for i in range(4)]
    for i, path in enumerate(frames):
        frame = np.zeros((60, 120), np.uint8)
        frame[20:30, 30 + 5 * i : 40 + 5 * i] = 200
        Image.fromarray(frame).save(path)
    assert "1 of 1 points through 4 frames" in track(tmp_path / "out.png", *frames).stdout
    picture = np.asarray(Image.open(tmp_path / "out.png"), int)
    rows, columns = np.nonzero(picture[..., 0] != picture[..., 1])
    assert (np.ptp(rows), np.ptp(columns)) == (2, 16)
    assert "left as it is" in track(frames[0], *frames).stderr
    assert track(tmp_path / "sample.png").returncode == 0
