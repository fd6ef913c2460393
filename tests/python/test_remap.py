import pickle

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import swath as sw

INTERPOLATIONS = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
}
BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "reflect101": cv2.BORDER_REFLECT_101,
    "wrap": cv2.BORDER_WRAP,
}
SCIPY_MODES = {
    "constant": "grid-constant",
    "replicate": "nearest",
    "reflect": "reflect",
    "reflect101": "mirror",
    "wrap": "grid-wrap",
}
CAMERA = np.array([[400.0, 0, 250], [0, 410, 260], [0, 0, 1]])


def distance(ours, theirs):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return np.abs(ours.astype(np.float64) - theirs).max()


def random_maps(rng, image, size=(37, 83)):
    height, width = image.shape[:2]
    return tuple(rng.uniform(-n, 2 * n, size).astype(np.float32) for n in (width, height))


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
def test_remap_matches_opencv(context, rng, interpolation, border):
    for dtype, allowed in ((np.uint8, 1), (np.uint16, 1), (np.float32, 1e-3)):
        for shape in ((19, 45), (19, 45, 3), (19, 45, 4)):
            image = rng.uniform(0, 255, shape).astype(dtype)
            maps = random_maps(rng, image)
            ours = sw.remap(
                image, *maps, interpolation=interpolation, border=border, fill=9, context=context
            )
            theirs = cv2.remap(
                image,
                *maps,
                INTERPOLATIONS[interpolation],
                borderMode=BORDERS[border],
                borderValue=(9,) * 4,
            )
            assert distance(ours, theirs) <= (0 if interpolation == "nearest" else allowed)


@pytest.mark.parametrize("border", SCIPY_MODES)
def test_linear_remap_is_within_a_level_of_scipy(context, rng, border):
    image = rng.integers(0, 256, (23, 31, 5), np.uint8)
    x, y = random_maps(rng, image)
    planes = image.transpose(2, 0, 1).astype(np.float64)
    exact = np.dstack(
        [ndimage.map_coordinates(p, [y, x], order=1, mode=SCIPY_MODES[border]) for p in planes]
    )
    for dtype, allowed in ((np.uint8, 1), (np.uint16, 1), (np.float16, 0.125), (np.float32, 1e-4)):
        ours = sw.remap(image.astype(dtype), x, y, border=border, context=context)
        wanted = np.rint(exact) if np.issubdtype(dtype, np.integer) else exact
        assert np.abs(ours - wanted).max() <= allowed


@pytest.mark.parametrize("photo", [data.astronaut, data.camera])
@pytest.mark.parametrize("k1", [-0.3, 0.3])
def test_lens_correction_of_a_photo_matches_opencv(context, photo, k1):
    image = photo()
    maps = sw.lens_maps(image.shape[:2], CAMERA, [k1, 0.05, 0.001, -0.002])
    once = sw.remap(image, *maps, context=context)
    assert distance(once, cv2.remap(image, *maps, cv2.INTER_LINEAR)) <= 1
    np.testing.assert_array_equal(sw.Remap(*maps, image.shape[:2], context=context)(image), once)


@pytest.mark.parametrize("count", [4, 5, 8, 12, 14])
def test_pinhole_maps_match_opencv(rng, count):
    distortion = rng.uniform(-0.05, 0.05, (1, count))
    rotation = cv2.Rodrigues(rng.uniform(-0.1, 0.1, 3))[0]
    ideal = CAMERA * [[0.8], [0.9], [1]]
    ours = sw.lens_maps((300, 500), CAMERA, distortion, new_camera=ideal, rotation=rotation)
    theirs = cv2.initUndistortRectifyMap(
        CAMERA, distortion, rotation, ideal, (500, 300), cv2.CV_32FC1
    )
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3)


def test_a_stereo_pairs_projection_serves_as_the_new_camera():
    distortion, baseline = np.array([0.1, 0, 0, 0]), np.array([[-60.0], [1], [2]])
    _, rotation, _, projection, *_ = cv2.stereoRectify(
        CAMERA, distortion, CAMERA, distortion, (500, 300), np.eye(3), baseline
    )
    assert projection[0, 3] != 0
    ours = sw.lens_maps((300, 500), CAMERA, distortion, new_camera=projection, rotation=rotation)
    theirs = cv2.initUndistortRectifyMap(
        CAMERA, distortion, rotation, projection, (500, 300), cv2.CV_32FC1
    )
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3)
    with pytest.raises(sw.Error, match="3 x 3 or 3 x 4"):
        sw.lens_maps((300, 500), CAMERA, distortion, new_camera=projection.T)


def test_fisheye_maps_match_opencv(rng):
    distortion = rng.uniform(-0.05, 0.05, (4, 1))
    rotation = cv2.Rodrigues(rng.uniform(-0.1, 0.1, 3))[0]
    ideal = CAMERA * [[0.5], [0.5], [1]]
    ours = sw.lens_maps(
        (300, 500), CAMERA, distortion, model="fisheye", new_camera=ideal, rotation=rotation
    )
    theirs = cv2.fisheye.initUndistortRectifyMap(
        CAMERA, distortion, rotation, ideal, (500, 300), cv2.CV_32FC1
    )
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3)


def test_views_give_the_same_answer_as_copies(context, rng):
    whole = data.astronaut()
    for view in (whole[40:90, 100:300], whole[::-1], whole[:60, ::-2, ::-1], whole[..., 1].T):
        x, y = random_maps(rng, view)
        wanted = sw.remap(view.copy(), x, y, context=context)
        np.testing.assert_array_equal(sw.remap(view, x, y, context=context), wanted)
        both = np.dstack([x, y]).astype(np.float64)
        prepared = sw.Remap(both[..., 0], both[..., 1], view.shape[:2], context=context)
        np.testing.assert_array_equal(prepared(view), wanted)


def test_a_transparent_border_keeps_the_output():
    out = np.full((1, 4), 99, np.uint8)
    x, y = np.float32([[-3, 0, 1, 4]]), np.zeros((1, 4), np.float32)
    assert sw.remap(np.uint8([[10, 20]]), x, y, border="transparent", out=out) is out
    assert out.tolist() == [[99, 10, 20, 99]]


def test_prepared_remap_keeps_its_own_maps_and_pickles(rng):
    image = data.astronaut()[:50, :70]
    x, y = random_maps(rng, image)
    options = {"interpolation": "cubic", "border": "transparent", "fill": [1, 2, 3]}
    wanted = sw.remap(image, x, y, **options)
    prepared = sw.Remap(x, y, (50, 70), **options)
    x[:] = 0
    np.testing.assert_array_equal(prepared(image), wanted)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(prepared))(image), wanted)


def test_refusals_name_the_cause():
    image, x = np.zeros((4, 4), np.float32), np.zeros((4, 4), np.float32)
    with pytest.raises(sw.Error, match="overlaps"):
        sw.remap(image, x, x, out=image)
    with pytest.raises(sw.Error, match="source_size"):
        sw.Remap(x, x, (4, 5))(image)
    with pytest.raises(sw.Error, match="int16"):
        sw.remap(image, x.astype(np.int16), x)
    with pytest.raises(sw.Error, match="camera must be a 3 x 3 matrix"):
        sw.lens_maps((4, 4), [400, 400, 2, 2], None)
    with pytest.raises(sw.Error, match="2 x 3"):
        sw.warp_affine(image, np.eye(3), (4, 4))


@pytest.mark.parametrize("border", ["constant", "replicate", "reflect101"])
@pytest.mark.parametrize("interpolation", INTERPOLATIONS)
@pytest.mark.parametrize("photo", [data.astronaut, data.camera])
def test_warps_of_photos_match_opencv(context, photo, interpolation, border):
    image = photo()
    affine = cv2.getRotationMatrix2D((240, 260), 31, 1.1)
    perspective = np.array([[0.9, 0.2, -20], [-0.1, 1.1, 30], [3e-4, -2e-4, 1]])
    for warp, peer, matrix in (
        (sw.warp_affine, cv2.warpAffine, affine),
        (sw.warp_perspective, cv2.warpPerspective, perspective),
    ):
        for inverse in (False, True):
            options = {"interpolation": interpolation, "border": border, "inverse": inverse}
            ours = warp(image, matrix, (300, 555), context=context, **options)
            flags = INTERPOLATIONS[interpolation] | (cv2.WARP_INVERSE_MAP if inverse else 0)
            theirs = peer(image, matrix, (555, 300), flags=flags, borderMode=BORDERS[border])
            if interpolation == "nearest":
                # A coordinate within rounding of a half may go to either pixel.
                assert np.mean(ours != theirs) < 1e-3
            else:
                assert distance(ours, theirs) <= 1


@pytest.mark.parametrize("photo", [data.chelsea, data.coins])
def test_flips_and_turns_match_opencv(context, photo):
    for image in (photo(), photo().astype(np.float32), photo()[::-1, 3:-5]):
        for how, theirs in {
            "none": image,
            "flip_horizontal": cv2.flip(image, 1),
            "flip_vertical": cv2.flip(image, 0),
            "half_turn": cv2.rotate(image, cv2.ROTATE_180),
            "clockwise": cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE),
            "counterclockwise": cv2.rotate(image, cv2.ROTATE_90_COUNTERCLOCKWISE),
            "transpose": cv2.transpose(image),
            "transverse": cv2.flip(cv2.transpose(image), -1),
        }.items():
            assert distance(sw.reorient(image, how, context=context), theirs) == 0, how


@pytest.mark.full
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    ("interpolation", "size"),
    [
        ("nearest", (9, 14)),
        ("linear", (9, 14)),
        ("cubic", (9, 14)),
        ("nearest", (4, 5, 6)),
        ("linear", (4, 5, 6)),
    ],
)
def test_grid_sample_matches_pytorch(rng, interpolation, size, padding, align_corners):
    import torch

    x = rng.random((2, 5, *reversed(size)), np.float32)
    theta = rng.uniform(-1, 1, (2, len(size), len(size) + 1)).astype(np.float32)
    grid = sw.affine_grid(theta, size, align_corners=align_corners)
    functional = torch.nn.functional
    their_grid = functional.affine_grid(torch.from_numpy(theta), (2, 5, *size), align_corners)
    assert distance(grid, their_grid.numpy()) < 1e-6

    reflection = "reflect101" if align_corners else "reflect"
    border = {"zeros": "constant", "border": "replicate", "reflection": reflection}[padding]
    ours = sw.grid_sample(
        x, grid, interpolation=interpolation, border=border, align_corners=align_corners
    )
    mode = interpolation if interpolation == "nearest" else "bi" + interpolation
    theirs = functional.grid_sample(
        torch.from_numpy(x), torch.from_numpy(grid), mode, padding, align_corners
    )
    assert distance(ours, theirs.numpy()) < 1e-5
