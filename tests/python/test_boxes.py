"""The layers of detectors, against plain NumPy and torchvision."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import swath as sw


def random_boxes(rng, *shape):
    start = rng.uniform(0, 60, (*shape, 2))
    return np.concatenate([start, start + rng.uniform(5, 40, start.shape)], -1).astype(np.float32)


def survivors(boxes, scores, threshold, candidates=None):
    """Indices, best first. A score of -inf takes no part."""
    kept, areas = [], np.prod(boxes[:, 2:] - boxes[:, :2], 1)
    for i in np.argsort(-scores, kind="stable")[:candidates]:
        sides = np.minimum(boxes[kept, 2:], boxes[i, 2:]) - np.maximum(
            boxes[kept, :2], boxes[i, :2]
        )
        shared = np.prod(sides.clip(0), 1)
        if (
            scores[i] > -np.inf
            and not (shared > threshold * (areas[kept] + areas[i] - shared)).any()
        ):
            kept.append(i)
    return kept


def moved(boxes, deltas, last_pixel=0):
    sides = boxes[..., 2:] - boxes[..., :2] + last_pixel
    centres = boxes[..., :2] + sides * (0.5 + deltas[..., :2])
    half = sides * np.exp(deltas[..., 2:]) / 2
    return np.concatenate([centres - half, centres + half - last_pixel], -1)


@pytest.mark.parametrize("step", [None, (8, 16)])
def test_prior_boxes(step):
    ours = sw.prior_boxes(
        (3, 5), (60, 90), [30, 40], max_sizes=[60, 70], aspect_ratios=[2, 1, 0.5], step=step
    )
    down, across = step or (20, 18)
    expected = [
        np.array([x - w / 2, y - h / 2, x + w / 2, y + h / 2]) / [90, 60, 90, 60]
        for y in (np.arange(3) + 0.5) * down
        for x in (np.arange(5) + 0.5) * across
        for side, larger in ((30, 1800**0.5), (40, 2800**0.5))
        for w, h in (
            (side, side),
            (larger, larger),
            (side * 2**0.5, side / 2**0.5),
            (side / 2**0.5, side * 2**0.5),
        )
    ]
    assert_allclose(ours, expected, atol=1e-7)
    cut = sw.prior_boxes((1, 1), (10, 10), 8, aspect_ratios=4, flip=False, clip=True, offset=0)
    assert_allclose(cut, [[0, 0, 0.4, 0.4], [0, 0, 0.8, 0.2]])


def test_decode_boxes(rng):
    boxes, deltas = random_boxes(rng, 50), rng.standard_normal((50, 3, 4), np.float32)
    variances = np.array([0.1, 0.15, 0.2, 0.25])
    scaled, sides = deltas * variances, np.tile(boxes[:, 2:] - boxes[:, :2], 2)[:, None]

    def check(expected, given=boxes, **options):
        assert_allclose(
            sw.decode_boxes(given, deltas, variances=variances, **options), expected, atol=1e-4
        )

    check(moved(boxes[:, None], scaled))
    check(moved(boxes[:, None], scaled, 1).clip(0, [69, 49, 69, 49]), inclusive=True, clip=(50, 70))
    check(moved(boxes[:, None], np.minimum(scaled, [9, 9, 0, 0])), max_growth=1)
    check(boxes[:, None] + scaled, coding="corner")
    check(boxes[:, None] + scaled * sides, coding="corner_size")
    centred = np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, sides[:, 0, :2]])
    check(moved(boxes[:, None], scaled), centred, box_format="center")
    assert sw.decode_boxes(boxes, deltas.reshape(50, 12)).shape == (50, 12)


@pytest.mark.parametrize("last_pixel", [0, 1])
def test_region_proposals(rng, last_pixel):
    scores, deltas = rng.random((2, 7, 9, 3), np.float32), rng.normal(0, 0.3, (2, 7, 9, 12))
    anchors = np.array([[-8, -8, 8, 8], [-20, -9, 20, 9], [-9, -20, 9, 20]], np.float32)
    options = {
        "stride": 8,
        "min_size": 12,
        "max_candidates": 90,
        "max_proposals": 20,
        "iou_threshold": 0.3,
        "inclusive": bool(last_pixel),
    }
    rois, kept_scores = sw.region_proposals(
        scores, deltas, anchors, (56, 72), layout="NHWC", **options
    )
    shifts = 8 * np.tile(np.moveaxis(np.indices((7, 9))[::-1], 0, -1), 2)[:, :, None]
    for item in range(2):
        boxes = moved(anchors + shifts, deltas[item].reshape(7, 9, 3, 4), last_pixel).reshape(-1, 4)
        boxes = boxes.clip(0, np.array([72, 56, 72, 56]) - last_pixel)
        spans = boxes + np.array([0, 0, last_pixel, last_pixel])
        ranks = np.where((spans[:, 2:] - spans[:, :2]).min(1) >= 12, scores[item].ravel(), -np.inf)
        kept = survivors(spans, ranks, 0.3, 90)[:20]
        assert_allclose(rois[rois[:, 0] == item, 1:], boxes[kept], atol=1e-4)
        assert_array_equal(kept_scores[rois[:, 0] == item], ranks[kept])
    planar = [array.transpose(0, 3, 1, 2) for array in (scores, deltas)]
    assert_array_equal(sw.region_proposals(*planar, anchors, (56, 72), **options)[0], rois)


@pytest.mark.parametrize("sets", [1, 5])
def test_select_detections_within_classes(rng, sets):
    boxes, scores = random_boxes(rng, 200, sets), rng.random((200, 5), np.float32)
    ours = sw.select_detections(
        boxes,
        scores,
        iou_threshold=0.3,
        score_threshold=0.6,
        max_candidates=60,
        max_per_class=18,
        max_detections=60,
        background=2,
    )
    boxes, ranks = np.broadcast_to(boxes, (200, 5, 4)), np.where(scores > 0.6, scores, -np.inf)
    found = [
        (i, c) for c in (0, 1, 3, 4) for i in survivors(boxes[:, c], ranks[:, c], 0.3, 60)[:18]
    ]
    rows, classes = np.transpose(sorted(found, key=lambda at: -scores[at])[:60])
    for actual, expected in zip(
        ours, (boxes[rows, classes], scores[rows, classes], classes, rows), strict=True
    ):
        assert_array_equal(actual, expected, strict=True)


def test_select_detections_across_classes(rng):
    boxes, scores = random_boxes(rng, 200), rng.random((200, 5), np.float32)
    _, _, classes, rows = sw.select_detections(boxes, scores, background=0, classes_per_box=2)
    kept = survivors(boxes, scores[:, 1:].max(1), 0.5)
    found = [(i, c + 1) for i in kept for c in np.argsort(-scores[i, 1:])[:2]]
    assert list(zip(rows, classes, strict=True)) == sorted(found, key=lambda at: -scores[at])


def test_nothing_found_is_empty():
    for scores in (np.zeros((0, 3)), np.full((2, 3), np.nan), np.zeros((2, 0))):
        for each in (0, 1):
            found = sw.select_detections(np.zeros((len(scores), 4)), scores, classes_per_box=each)
            assert [array.shape for array in found] == [(0, 4), (0,), (0,), (0,)]
    nans = np.full((1, 4, 2, 2), np.nan)
    assert sw.region_proposals(np.ones((1, 1, 2, 2)), nans, [[0.0, 0, 99, 99]], (99, 99))[
        0
    ].shape == (0, 5)


BOXES = np.zeros((2, 4))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: sw.prior_boxes((1, 1), (0, 9), 3), "image_size is"),
        (lambda: sw.prior_boxes((1, 1), (9, 9), [3, 4], max_sizes=5), "one for each"),
        (lambda: sw.prior_boxes((1, 1), (9, 9), 3, aspect_ratios=-1), "aspect_ratios holds -1"),
        (lambda: sw.prior_boxes((1 << 40, 1 << 40), (9, 9), 3), "too large"),
        (lambda: sw.decode_boxes(BOXES, np.zeros((3, 4))), "an N of 2"),
        (lambda: sw.decode_boxes(BOXES, BOXES, variances=[1, 2]), "variances has 2"),
        (
            lambda: sw.region_proposals(
                np.ones((1, 2, 3, 3)), np.ones((1, 4, 3, 3)), BOXES, (9, 9)
            ),
            r"\[1, 8, 3, 3\]",
        ),
        (lambda: sw.select_detections(np.zeros((2, 8)), np.zeros((2, 3))), "each of the 3 classes"),
        (lambda: sw.select_detections(BOXES, np.zeros((2, 3)), background=3), "background is 3"),
        (
            lambda: sw.select_detections(BOXES, np.zeros((2, 3)), iou_threshold=2),
            "iou_threshold is 2",
        ),
    ],
)
def test_refusals(call, words):
    with pytest.raises(sw.Error, match=words):
        call()


@pytest.mark.parametrize(("option", "value"), [("iou_threshold", 2), ("max_candidates", -1)])
def test_a_bad_option_of_suppression_names_the_function_that_was_called(option, value):
    for count in [0, 2]:
        with pytest.raises(sw.Error, match=f"^select_detections: {option} is {value}"):
            sw.select_detections(np.zeros((count, 4)), np.zeros((count, 3)), **{option: value})
    scores, deltas = np.ones((1, 1, 2, 2)), np.ones((1, 4, 2, 2))
    with pytest.raises(sw.Error, match=f"^region_proposals: {option} is {value}"):
        sw.region_proposals(scores, deltas, [[0.0, 0, 9, 9]], (9, 9), **{option: value})


@pytest.mark.full
def test_faster_rcnns_last_step_matches_torchvision(rng):
    import torch
    from torchvision.models.detection.roi_heads import RoIHeads

    head = RoIHeads(None, None, None, 0.5, 0.5, 512, 0.25, None, 0.05, 0.5, 100)
    rois, logits = random_boxes(rng, 300), rng.standard_normal((300, 6), np.float32)
    deltas = rng.standard_normal((300, 24), np.float32)
    theirs = head.postprocess_detections(
        torch.tensor(logits), torch.tensor(deltas), [torch.tensor(rois)], [(90, 95)]
    )
    boxes = sw.decode_boxes(rois, deltas, variances=[0.1, 0.1, 0.2, 0.2], clip=(90, 95))
    ours = sw.select_detections(
        boxes, sw.softmax(logits), score_threshold=0.05, max_detections=100, background=0
    )
    for actual, (expected,) in zip(ours[:3], theirs, strict=True):
        assert_allclose(actual, expected.numpy(), atol=1e-4)
