import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data

import swath as sw

OPENCV = {
    "nearest": cv2.INTER_NEAREST,
    "linear": cv2.INTER_LINEAR,
    "cubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
    "lanczos": cv2.INTER_LANCZOS4,
}
PILLOW = {
    "nearest": Image.Resampling.NEAREST,
    "linear": Image.Resampling.BILINEAR,
    "cubic": Image.Resampling.BICUBIC,
    "area": Image.Resampling.BOX,
    "lanczos": Image.Resampling.LANCZOS,
}
SIZES = [(224, 224), (256, 256), (100, 150), (37, 600), (601, 703), (3, 2), (1, 1)]


def opencv(image, size, interpolation):
    return cv2.resize(image, size[::-1], interpolation=OPENCV[interpolation])


def pillow(image, size, interpolation):
    if image.dtype == np.uint16 and interpolation == "nearest":
        # Pillow's 16-bit mode breaks ties between two pixels unlike all its other modes.
        return pillow(image.astype(np.int32), size, interpolation).astype(np.uint16)
    picture = Image.fromarray(image)
    if interpolation in ("cubic", "lanczos"):
        # These overshoot, and Pillow clips between its passes, so their order matters. It was
        # always the width first, as here, until Pillow 13 began to choose by the sizes.
        picture = picture.resize((size[1], picture.height), PILLOW[interpolation])
    return np.asarray(picture.resize(size[::-1], PILLOW[interpolation]))


def distance(ours, theirs):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return np.abs(ours.astype(np.float64) - theirs).max()


@pytest.mark.parametrize("interpolation", OPENCV)
@pytest.mark.parametrize("photo", [data.chelsea, data.camera])
@pytest.mark.parametrize(("antialias", "peer"), [(False, opencv), (True, pillow)])
def test_photos_are_within_one_level_of_the_peer(photo, interpolation, antialias, peer):
    image = photo()
    for size in SIZES:
        ours = sw.resize(image, size, interpolation=interpolation, antialias=antialias)
        limit = 0 if interpolation == "nearest" else 1
        assert distance(ours, peer(image, size, interpolation)) <= limit, size


sides = st.integers(1, 70)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.tuples(sides, sides), st.tuples(sides, sides), st.sampled_from(list(OPENCV)))
def test_black_and_white_noise_is_within_one_level_of_both(source, size, interpolation):
    image = np.random.default_rng(0).integers(0, 2, (*source, 3), np.uint8) * 255
    for antialias, peer in [(False, opencv), (True, pillow)]:
        ours = sw.resize(image, size, interpolation=interpolation, antialias=antialias)
        assert distance(ours, peer(image, size, interpolation)) <= 1, peer.__name__


@pytest.mark.parametrize("interpolation", OPENCV)
def test_float32_matches_both(interpolation):
    image = data.camera().astype(np.float32)
    for size in SIZES:
        ours = sw.resize(image, size, interpolation=interpolation, antialias=True)
        assert distance(ours, pillow(image, size, interpolation)) < 1e-3, size
        # OpenCV rounds its coordinates to float32.
        ours = sw.resize(image, size, interpolation=interpolation)
        assert distance(ours, opencv(image, size, interpolation)) < 0.02, size


@pytest.mark.parametrize("interpolation", OPENCV)
def test_uint16_is_within_one_level_of_both(interpolation):
    # Twelve bits above a black level, as sensors give: Pillow wraps round where 16 bits overflow.
    image = data.camera().astype(np.uint16) * 16 + 1024
    for size in SIZES:
        for antialias, peer in [(False, opencv), (True, pillow)]:
            ours = sw.resize(image, size, interpolation=interpolation, antialias=antialias)
            assert distance(ours, peer(image, size, interpolation)) <= 1, (size, peer.__name__)


def test_views_give_the_answer_of_their_copies():
    image = data.chelsea()
    views = [image[::-1, ::-1, ::-1], image.transpose(1, 0, 2), image[10:90, 5:77], image[..., 1]]
    for view in [*views, np.broadcast_to(image[:1], image.shape)]:
        assert np.array_equal(sw.resize(view, (50, 60)), sw.resize(view.copy(), (50, 60)))


def test_writes_into_part_of_a_canvas():
    canvas = np.zeros((70, 80, 3), np.uint8)
    part = canvas[10:60, 10:70]
    assert sw.resize(data.chelsea(), (50, 60), out=part) is part
    assert np.array_equal(part, sw.resize(data.chelsea(), (50, 60)))
    assert canvas.sum() == part.sum()


def test_refusals_name_the_cause():
    with pytest.raises(sw.Error, match="float64"):
        sw.resize(np.zeros((4, 4)), (2, 2))
    with pytest.raises(sw.Error, match="bilinear"):
        sw.resize(data.camera(), (2, 2), interpolation="bilinear")
