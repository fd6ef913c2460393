"""What a model keeps in memory, and the limits on a run's memory and time."""

import multiprocessing
import re
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_models import floats, load, parse

import swath as sw

MEGABYTE = 1 << 20


def peak_bytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def growth_here(path, calls):
    before = peak_bytes()
    model = sw.Model(path, context=sw.Context(1))
    for shape, outputs in calls:
        model.run({"x": np.ones(shape, np.float32)}, outputs=outputs)
    return (peak_bytes() - before) / MEGABYTE


def growth(tmp_path, model, *calls):
    """In megabytes, of a new process that loads the model and makes each call."""
    onnx.save(model, tmp_path / "model.onnx")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(growth_here, (tmp_path / "model.onnx", calls))


def chain(count, layer, shape="[1, 1024]", **constants):
    """`layer` makes {y} from {x}, and may number other names with {i}."""
    names = ["x", *(f"t{i}" for i in range(1, count)), "y"]
    nodes = " ".join(layer.format(x=names[i], y=names[i + 1], i=i) for i in range(count))
    return parse(f"(float{shape} x) => (y) {{ {nodes} }}", **constants)


@pytest.mark.parametrize(
    "layer",
    [
        "{y} = MatMul({x}, w)",
        "p{i} = MatMul({x}, w) {y} = Mul(p{i}, s{i})",
        "v{i} = Identity(w) {y} = Gemm({x}, v{i}, s{i})",
        "v{i} = Neg(w) {y} = MatMul({x}, v{i})",
    ],
)
def test_a_weight_that_many_nodes_use_is_packed_once(tmp_path, layer):
    scales = {f"s{i}": floats(1024, seed=i) for i in range(100)}
    model = chain(100, layer, w=floats(1024, 1024) / 32, **scales)
    assert growth(tmp_path, model, ([1, 1024], None)) < 30


def test_weights_are_kept_once_whatever_outputs_are_asked_for(tmp_path):
    constants = {f"w{i}": floats(1024, 1024, seed=i) / 32 for i in range(16)}
    model = chain(16, "p{i} = MatMul({x}, w{i}) {y} = Mul(p{i}, s)", s=floats(1024), **constants)
    calls = [([1, 1024], outputs) for outputs in (None, ["p15"], ["p3", "y"], ["t8", "p14"])]
    assert growth(tmp_path, model, *calls) < 1.3 * 64


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_packed_weights_can_still_be_asked_for_and_give_the_same_answers(dtype):
    name = {np.float32: "float", np.float16: "float16"}[dtype]
    graph = f"""({name}[1, 20, h, h] x) => (y) {{
        c = Conv <pads = [1, 1, 1, 1]> (x, w)
        s = Mul(c, factor)
        t = Transpose <perm = [0, 2, 3, 1]> (s)
        y = MatMul(t, v)
    }}"""
    constants = {"w": floats(20, 20, 3, 3).astype(dtype), "v": floats(20, 7).astype(dtype)}
    model = parse(graph, factor=dtype(0.3), **constants)
    used = load(model)
    for side in (2, 40, 9):
        feeds = {"x": floats(1, 20, side, side).astype(dtype)}
        for outputs in (["y"], ["c", "w", "v"]):
            fresh = load(model).run(feeds, outputs=outputs)
            for name, actual in used.run(feeds, outputs=outputs).items():
                np.testing.assert_array_equal(actual, constants.get(name, fresh[name]))


def test_a_large_layer_takes_at_most_three_forms_over_all_sizes():
    graph = "(float[1, 512, n, n] x) => (y) { y = Conv <pads = [1, 1, 1, 1]> (x, w) }"
    model = load(parse(graph, w=floats(512, 512, 3, 3)))
    kernels = {model.profile({"x": floats(1, 512, n, n)})[0].kernel for n in range(1, 21)}
    assert 2 <= len(kernels) <= 3, kernels


CAUSAL_LAYER = """
    shape{i} = Shape({x})
    length{i} = Gather(shape{i}, first)
    places{i} = Range(first, length{i}, step)
    column{i} = Unsqueeze(places{i}, second)
    later{i} = Greater(places{i}, column{i})
    mask{i} = Where(later{i}, hidden, shown)
    keys{i} = Transpose({x})
    scores{i} = MatMul({x}, keys{i})
    masked{i} = Add(scores{i}, mask{i})
    shares{i} = Softmax(masked{i})
    {y} = MatMul(shares{i}, {x})
"""


def test_plans_keep_no_large_masks_and_compute_equal_ones_once(tmp_path):
    numbers = {"first": 0, "step": 1, "second": [1], "hidden": np.float32(-1e9)}
    model = chain(12, CAUSAL_LAYER, "[n, 8]", shown=np.float32(0), **numbers)
    assert growth(tmp_path, model, *(([1024 - i, 8], None) for i in range(16))) < 40
    ops = [layer.op for layer in load(model).profile({"x": floats(1000, 8)})]
    assert ops == ["Greater", "Where"] + ["swath.Attention"] * 12


def limited(graph, threads=1, **limits):
    model = parse(graph, yes=True, side=[2048, 2048], repeats=[2, 2], trips=4, two=[2])
    return load(model, context=sw.Context(threads), limits=sw.ModelLimits(**limits))


@pytest.mark.parametrize(
    "nodes",
    [
        # Each tensor is small enough, but not all of them together.
        "a = Tile(x, side) b = Neg(a) c = Abs(a) d = Sin(a) e = Sum(b, c, d) y = ReduceMax(e)",
        "a = Tile(x, side) y = Tile(a, repeats)",
        "a = Tile(x, side) b = Neg(a) y = NonZero(b)",
        """y = Loop(trips, yes) <body = g (int64 i, bool go) => (go, part) {
               a = Tile(x, side) part = Neg(a) }>""",
    ],
)
def test_a_run_past_its_memory_limit_is_refused(nodes):
    graph = f"(float[n, 1] x) => (y) {{ {nodes} }}"
    model = limited(graph, run_bytes=40 * MEGABYTE)
    for _ in range(2):
        with pytest.raises(sw.Error, match="past its memory limit of 41943040 bytes"):
            model.run({"x": floats(1, 1)})
        expected = limited(graph).run({"x": floats(0, 1)})["y"]
        np.testing.assert_array_equal(model.run({"x": floats(0, 1)})["y"], expected)


def test_memory_that_a_run_has_freed_no_longer_counts():
    graph = """(float[512, 512] x, int64 count) => (y) {
        y = Loop(count, yes, x) <body = g (int64 i, bool go, a) => (go, b) { b = Neg(a) }>
    }"""
    x = floats(512, 512)
    y = limited(graph, run_bytes=8 * MEGABYTE).run({"x": x, "count": np.array(100)})["y"]
    np.testing.assert_array_equal(y, x)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "nodes",
    [
        """y = Loop(size, yes, x) <body = g (int64 i, bool go, a) => (go, b) {
               b = Loop(size, yes, a) <body = h (int64 j, bool on, c) => (on, d) {
                   d = Neg(c) }> }>""",
        "lengths = Expand(size, two) a = Expand(x, lengths) y = MatMul(a, a)",
    ],
)
def test_a_run_past_its_time_limit_ends_even_inside_a_node(nodes, threads):
    graph = f"(float[1] x, int64 size) => (y) {{ {nodes} }}"
    model = limited(graph, threads, run_seconds=0.2)
    x = np.float32([3])
    start = time.process_time()
    with pytest.raises(sw.Error, match="past its time limit of 0.2 seconds"):
        model.run({"x": x, "size": np.array(12_000)})
    # The whole run would take half a minute or more.
    assert time.process_time() - start < 5
    assert abs(model.run({"x": x, "size": np.array(1)})["y"].item()) in (3, 9)


@pytest.mark.parametrize("limit", [{"run_bytes": 0}, {"run_seconds": float("nan")}])
def test_limits_must_be_positive(limit):
    with pytest.raises(sw.Error, match="both must be positive"):
        limited("(float[1] x) => (y) { y = Neg(x) }", **limit)
