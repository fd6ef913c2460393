import numpy as np
import pytest

import swath as sw


@pytest.mark.parametrize("dtype", [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)])
def test_integers_match_pythons_range(context, rng, dtype):
    limits = np.iinfo(dtype)
    for _ in range(30):
        start, stop = rng.integers(limits.min, limits.max, 2, dtype, endpoint=True).tolist()
        step = (stop - start) // int(rng.choice([-3, 1, 7, 150])) or 1
        ours = sw.arange(start, stop, step, dtype=dtype, context=context)
        assert ours.dtype == dtype
        assert ours.tolist() == list(range(start, stop, step))


def real_bounds(rng):
    for _ in range(30):
        start, stop = rng.uniform(-1000, 1000, 2).tolist()
        yield start, stop, (stop - start) / rng.uniform(0.5, 3000)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_floats_are_numpys_doubles_rounded_once(context, rng, dtype):
    for start, stop, step in real_bounds(rng):
        wide = start + step * np.arange(len(np.arange(start, stop, step)))
        ours = sw.arange(start, stop, step, dtype=dtype, context=context)
        np.testing.assert_array_equal(ours, wide.astype(dtype), strict=True)


def test_fills_the_callers_strided_array():
    out = np.zeros(6, np.int16)
    sw.arange(1, 4, dtype="int16", out=out[::-2])
    assert out.tolist() == [0, 3, 0, 2, 0, 1]


@pytest.mark.parametrize(
    ("bounds", "words"),
    [((0, 5, 0), "step"), ((0, np.inf), "finite"), ((0, 257), "uint8"), ((0, "5"), "real numbers")],
)
def test_refusals_name_the_cause(bounds, words):
    with pytest.raises(sw.Error, match=words):
        sw.arange(*bounds, dtype="uint8")


@pytest.mark.full
def test_doubles_match_pytorch(context, rng):
    import torch

    for bounds in real_bounds(rng):
        expected = torch.arange(*bounds, dtype=torch.float64).numpy()
        ours = sw.arange(*bounds, dtype="float64", context=context)
        # PyTorch may round the product and the sum, each below 2048.
        np.testing.assert_allclose(ours, expected, rtol=0, atol=2 * np.spacing(2047.0))
