"""The operators that draw random numbers."""

import numpy as np
import pytest
import scipy.stats
from onnx_models import load

import swath as sw

X = np.zeros((301, 333), np.float32)


def draw(node, x=X, **options):
    return load(f"(x) => (y) {{ y = {node} }}", **options).run({"x": x})["y"]


@pytest.mark.parametrize(
    ("node", "distribution"),
    [
        ("RandomNormalLike(x)", scipy.stats.norm()),
        ("RandomNormal<shape = [99999], mean = 3.0, scale = 0.5>()", scipy.stats.norm(3, 0.5)),
        ("RandomUniformLike<dtype = 11, seed = 1.0>(x)", scipy.stats.uniform()),
        ("RandomUniform<shape = [99999], low = -2.0, high = 6.0>()", scipy.stats.uniform(-2, 8)),
    ],
)
def test_numbers_are_independent_and_follow_their_distribution(node, distribution):
    y = draw(node).ravel()
    assert scipy.stats.kstest(y, distribution.cdf).pvalue > 1e-3
    for lag in (1, 2, 333):
        assert abs(np.corrcoef(y[lag:], y[:-lag])[0, 1]) < 4 / np.sqrt(y.size)


def test_a_uniform_float16_stays_below_one():
    y = draw("RandomUniformLike<dtype = 10>(x)")
    assert (y.dtype, y.min(), y.max()) == (np.float16, 0, 1 - 2**-11)


def test_bernoulli_follows_each_chance():
    chances = np.array([0, 0.1, 0.7, 1], np.float32)
    y = draw("Bernoulli<dtype = 9>(x)", np.tile(chances, (40000, 1)))
    assert y.dtype == bool
    np.testing.assert_allclose(y.mean(0), chances, atol=0.01)
    assert not y[:, 0].any() and y[:, 3].all()


def test_multinomial_follows_each_row():
    chances = np.array([[0, 0.25, 0.75, 0], [0.5, 0, 0.1, 0.4]], np.float32)
    with np.errstate(divide="ignore"):
        y = draw("Multinomial<sample_size = 40000>(x)", np.log(chances) + 1000)
    shares = np.array([np.bincount(row, minlength=4) for row in y]) / 40000
    np.testing.assert_allclose(shares, chances, atol=0.01)
    assert not shares[chances == 0].any()
    with pytest.raises(sw.Error, match="row 0 has no finite logit"):
        draw("Multinomial(x)", np.full((1, 3), -np.inf, np.float32))


@pytest.mark.parametrize(
    "node",
    ["RandomNormalLike(x)", "RandomUniformLike(x)", "Bernoulli(x)", "Multinomial(x)"],
)
def test_threads_and_strides_change_nothing(node):
    x = X + 0.5
    first = draw(node, x, context=sw.Context(threads=1))
    np.testing.assert_array_equal(draw(node, x.T.copy().T, context=sw.Context(threads=7)), first)


def test_the_seed_chooses_the_stream_and_each_run_goes_on_in_it():
    def runs(seed):
        model = load(f"() => (y) {{ y = RandomNormal<shape = [4], seed = {seed}>() }}")
        return [tuple(model.run({})["y"]) for _ in range(3)]

    assert runs(1.0) == runs(1.0)
    assert len({*runs(1.0), *runs(1.5)}) == 6


def test_equal_nodes_and_the_trips_of_a_loop_draw_numbers_of_their_own():
    model = load("""() => (a, b, piled) {
        a = RandomUniform<shape = [1]>()
        b = RandomUniform<shape = [1]>()
        three = Constant<value_int = 3>()
        piled = Loop(three, "") <body = trip (int64 i, bool c) => (bool more, float[1] r) {
            more = Identity(c)
            r = RandomUniform<shape = [1], seed = 5.0>()
        }>
    }""")
    numbers = [x for _ in range(2) for y in model.run({}).values() for x in y.ravel()]
    assert len(set(numbers)) == 10


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("RandomNormal()", "shape is missing"),
        ("RandomNormal<shape = [-1]>()", "negative"),
        ("RandomNormal<shape = [1000000, 1000000]>()", "past the limit"),
        ("RandomUniformLike<dtype = 7>(x)", "must be a float"),
        ("Multinomial<sample_size = -1>(x)", "sample_size is -1"),
    ],
)
def test_refusals(node, words):
    with pytest.raises(sw.Error, match=words):
        draw(node)
