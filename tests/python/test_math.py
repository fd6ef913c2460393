"""The Python surface of the mathematical operators, against NumPy and SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, special

import swath as sw


def close(ours, theirs):
    assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5)


def standardized(x, axes, epsilon=1e-5):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)


@pytest.fixture
def x(rng):
    return rng.standard_normal((2, 6, 5, 20), np.float32)


def test_elementwise(x, context):
    close(sw.unary("erf", x.T, context=context), special.erf(x.T))
    slope = x[0, :, :1, :1]
    close(sw.binary("prelu", x, slope, context=context), np.where(x < 0, x * slope, x))
    wanted = x + x
    assert sw.binary("add", x, x, out=x, context=context) is x
    assert_array_equal(x, wanted)


def test_reduce_and_top_k(x, context):
    close(sw.reduce("log_sum_exp", x, 1, context=context), special.logsumexp(x, 1))
    close(sw.reduce("mean", x, (0, -1), keep_dims=True), x.mean((0, -1), keepdims=True))
    assert sw.reduce("max", x) == x.max()
    values, indices = sw.top_k(x, 3, axis=1, largest=False, context=context)
    assert_array_equal(indices, x.argsort(1)[:, :3])
    assert_array_equal(values, np.sort(x, 1)[:, :3])


def test_softmax(x, context):
    close(sw.softmax(x, context=context), special.softmax(x, -1))
    close(sw.softmax(x, 1, scale=2, log=True, context=context), special.log_softmax(2 * x, 1))


def test_normalizations(x, context):
    scale, bias = x[0, 0, :2]
    close(sw.layer_norm(x, scale, bias, context=context), standardized(x, -1) * scale + bias)
    close(sw.layer_norm(x, rms=True, epsilon=0), x / np.sqrt((x * x).mean(-1, keepdims=True)))
    close(sw.group_norm(x, None), standardized(x, (2, 3)))
    close(sw.group_norm(x, 1, scale, layout="NHWC"), standardized(x, (1, 2, 3)) * scale)
    axes = (0, 2, 3)
    close(sw.batch_norm(x, x.mean(axes), x.var(axes)), standardized(x, axes))
    close(sw.mean_variance_norm(x, axes), standardized(x, axes, 0))
    close(sw.lp_norm(x, 1), x / np.linalg.norm(x, axis=1, keepdims=True))
    close(sw.local_response_norm(x, 1, alpha=2, beta=1, bias=3), x / (3 + 2 * x * x))


def test_local_response_norm_within_a_map(x):
    for axes, size in ((1, (1, 1, 1, 3)), (2, (1, 1, 3, 3))):
        expected = x / (1 + 2 * ndimage.uniform_filter(x * x, size, mode="constant")) ** 0.75
        close(sw.local_response_norm(x, 3, alpha=2, spatial_axes=axes), expected)


def test_scatter(rng):
    x, updates = rng.random((4, 5)), rng.random((4, 3))
    expected = x.copy()
    np.add.at(expected, (slice(None), [1, -1, 1]), updates)
    close(sw.scatter(x, [1, -1, 1], updates, axis=1, reduction="add"), expected)
    assert sw.scatter(x, [[3, 2]], [7.0], indexing="tuples")[3, 2] == 7
    with pytest.raises(sw.Error, match="9"):
        sw.scatter(x, [9], x[:1])


def test_fourier_transforms(rng, context):
    signal, window = rng.standard_normal(1000), np.hanning(101)
    spectrum = sw.fft(signal[:, None], onesided=True, context=context)
    close(spectrum.view(complex)[:, 0], np.fft.rfft(signal))
    close(sw.fft(spectrum, inverse=True, onesided=True)[:, 0], signal)
    frames = np.lib.stride_tricks.sliding_window_view(signal, 101)[::40]
    spectra = sw.stft(signal[:, None], 101, 40, window=window, context=context)
    close(spectra.view(complex)[..., 0], np.fft.rfft(frames * window))


def test_rotary_embedding_is_a_complex_product(x):
    angles = x[0, 0, :, :10]
    y = sw.rotary_embedding(x, np.cos(angles), np.sin(angles), interleaved=True)
    close(y.view(np.complex64), x.view(np.complex64) * np.exp(1j * angles))


def test_detection():
    boxes = [[0.0, 0, 4, 4], [0, 0, 4, 5], [9, 9, 12, 12]]
    assert sw.non_max_suppression(boxes, [0.5, 0.9, 0.1]).tolist() == [1, 2]
    assert sw.non_max_suppression(boxes, [0.5, 0.9, 0.1], score_threshold=1).shape == (0,)
    ramp = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)
    close(sw.roi_align(ramp, [[0.0, 0, 0, 4, 4]], 2)[0, 0], [[2.5, 4.5], [10.5, 12.5]])
    close(sw.roi_pool(ramp, [[0.0, 0, 0, 3, 3]], (1, 2))[0, 0], [[13, 15]])


def test_errors_name_the_argument(x):
    with pytest.raises(sw.Error, match="kind is 'plus'"):
        sw.binary("plus", x, x)
    with pytest.raises(sw.Error, match="groups is 4"):
        sw.group_norm(x, 4)


@pytest.mark.full
def test_detection_matches_torchvision(rng):
    import torch
    from torchvision import ops

    x = rng.standard_normal((2, 9, 20, 30), np.float32)
    corner = rng.uniform(-10, 50, (200, 2))
    boxes = np.hstack([corner, corner + rng.uniform(1, 40, (200, 2))]).astype(np.float32)
    rois = np.hstack([rng.integers(0, 2, (200, 1)), boxes], dtype=np.float32)
    scores = rng.random(200, np.float32)
    tensor = torch.from_numpy
    assert_array_equal(
        sw.non_max_suppression(boxes, scores), ops.nms(tensor(boxes), tensor(scores), 0.5)
    )
    assert_array_equal(
        sw.roi_pool(x, rois, 7, spatial_scale=0.5), ops.roi_pool(tensor(x), tensor(rois), 7, 0.5)
    )
    for aligned in (False, True):
        theirs = ops.roi_align(tensor(x), tensor(rois), 7, 0.5, aligned=aligned)
        close(sw.roi_align(x, rois, 7, spatial_scale=0.5, aligned=aligned), theirs)
