"""The OpenCL back end from Python and the command. tests/opencl/ has each kernel's own test."""

import json
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest
import test_conformance as conformance
from engines import random_feeds
from exported_networks import FOR_LOWER_PRECISION, NETWORKS, network_path
from onnx_models import expect_as_onnx_runtime, floats, load, parse
from random_graphs import compare
from random_graphs.generate import random_graph
from random_graphs.shrink import report
from test_conformance import cases  # noqa: F401
from trained_models import MODELS

import swath as sw
from swath.onnx_backend import PreparedModel

pytestmark = pytest.mark.opencl

MIXED = """(float[n, 3, 8, 8] x) => (float[n, 12, 8, 8] y) {
    a = Conv<pads = [1, 1, 1, 1]>(x, w)
    b = LRN<size = 3>(a)
    y = Add(a, b)
}"""
NO_KERNEL = "the device has no kernel for this operator"


@pytest.fixture
def mixed(tmp_path):
    onnx.save(parse(MIXED, w=floats(12, 3, 3, 3)), tmp_path / "mixed.onnx")
    return tmp_path / "mixed.onnx"


def on_cpu(model, feeds):
    return [(step.op, step.why_on_cpu) for step in model.profile(feeds) if step.device == "cpu"]


def test_inspect_and_the_profile_agree(mixed):
    name = sw.Device("opencl").name
    assert name in sw.devices()
    steps = [(s.op, s.device, s.why_on_cpu) for s in sw.inspect(mixed, device="opencl").steps]
    assert steps == [("Conv", name, ""), ("LRN", "cpu", NO_KERNEL), ("Add", name, "")]
    feeds = {"x": floats(2, 3, 8, 8)}
    model = expect_as_onnx_runtime(onnx.load(mixed), feeds, device="opencl")
    assert on_cpu(model, feeds) == [("LRN", NO_KERNEL)]
    assert sw.inspect(mixed).steps == []


def test_a_pickle_opens_its_device_again(mixed, tmp_path):
    device = sw.Device("opencl", cache_folder=tmp_path / "größe")
    model = pickle.loads(pickle.dumps(sw.Model(mixed, device=device)))
    assert model.device == device != sw.Device("opencl")
    model.run({"x": floats(1, 3, 8, 8)})
    assert any((tmp_path / "größe").iterdir())


def test_a_frame_stays_on_the_device_until_the_answer(mixed, rng):
    maps = sw.lens_maps((24, 32), [[30, 0, 16], [0, 30, 12], [0, 0, 1]], [-0.2, 0.05])
    preprocess = sw.Preprocess((8, 8), source="nv12", maps=maps, scale=1 / 255)
    planes = rng.integers(0, 256, (24, 32), np.uint8), rng.integers(0, 256, (12, 32), np.uint8)
    x = sw.DeviceOperator("opencl", preprocess)([sw.DeviceTensor("opencl", p) for p in planes])
    assert (x.dtype, x.shape) == ("float32", (1, 3, 8, 8))
    np.testing.assert_array_equal(x.read(), preprocess(planes))

    model = sw.Model(mixed, device="opencl")
    outputs = model.run_on_device({"x": x})
    np.testing.assert_array_equal(outputs["y"].read(), model.run({"x": x.read()})["y"])
    x.write(np.zeros((1, 3, 8, 8), np.float32))
    model.run_on_device({"x": x}, out=outputs)
    assert not outputs["y"].read().any()


def test_operators_and_their_refusals():
    pool = sw.Pool("max", 2, indices="plane")
    x = floats(1, 5, 4, 6)
    on_device = sw.DeviceOperator("opencl", pool)
    for actual, expected in zip(on_device(sw.DeviceTensor("opencl", x)), pool(x), strict=True):
        np.testing.assert_array_equal(actual.read(), expected)
    with pytest.raises(sw.Error, match="x must be a DeviceTensor"):
        on_device(x)
    with pytest.raises(sw.Error, match="operator must be a Pool"):
        sw.DeviceOperator("opencl", sw.max_pool)
    with pytest.raises(sw.Error, match="the device is the CPU"):
        sw.DeviceTensor("cpu", x)


def test_the_first_operators_run_there_as_nodes():
    graph = """(float[1, 4, 6, 6] x) => (float[1, 4, 6, 6] y, int64[1, 4, 3, 3] i, float[36864] z) {
        a = Conv<group = 4, pads = [2, 0, 0, 2]>(x, w)
        p, i = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(a)
        y = MaxUnpool<kernel_shape = [2, 2], strides = [2, 2]>(p, i)
        n = Size(x)
        stop = Cast<to = 1>(n)
        z = Range(start, stop, step)
    }"""
    numbers = {"start": np.float32(0), "step": np.float32(1 / 256)}
    feeds = {"x": floats(1, 4, 6, 6)}
    model = expect_as_onnx_runtime(
        parse(graph, w=floats(4, 1, 3, 3), **numbers), feeds, device="opencl"
    )
    assert on_cpu(model, feeds) == []
    assert "Range" in [step.op for step in model.profile(feeds)]


def test_the_body_of_a_loop_runs_there():
    graph = """(float[3] x, int64 n) => (float[3] y) {
        y = Loop(n, "", x) <body = b(int64 i, bool c, float[3] v) => (bool d, float[3] w) {
            d = Identity(c)
            w = Add(v, x)
        }>
    }"""
    model, feeds = load(graph, device="opencl"), {"x": np.float32([1, 2, 3]), "n": 4}
    assert model.run(feeds)["y"].tolist() == [5, 10, 15]
    assert [op for op, _ in on_cpu(model, feeds)] == ["Loop"]


def test_a_forked_child_is_refused_and_does_not_hang(mixed):
    program = f"""
import os, numpy as np, swath as sw
model, feeds = sw.Model({str(mixed)!r}, device="opencl"), {{"x": np.ones((1, 3, 8, 8), "f4")}}
model.run(feeds)
if os.fork() == 0:
    print(sw.devices())
    model.run(feeds)
os.wait()
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=120
    )
    assert done.stdout == "['cpu']\n"
    assert "was forked from one that had used OpenCL" in done.stderr


def test_a_limit_counts_the_memory_on_the_device():
    graph = "(float[1000] x) => (float y) { y = ReduceMax<keepdims = 0>(x) }"
    limits = sw.ModelLimits(run_bytes=3000)
    load(graph, limits=limits).run({"x": floats(1000)})
    with pytest.raises(sw.Error, match="3000"):
        load(graph, limits=limits, device="opencl").run({"x": floats(1000)})


def test_the_command(mixed, tmp_path):
    def swath(*arguments):
        return subprocess.run(
            ["swath", *arguments], cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout

    np.save(tmp_path / "x.npy", floats(1, 3, 8, 8))
    swath("run", mixed, "x.npy", "-o", "y.npy", "--device", "opencl", "--cache-folder", "kept")
    expected = sw.Model(mixed, device="opencl").run({"x": floats(1, 3, 8, 8)})["y"]
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), expected)
    assert any((tmp_path / "kept").iterdir())
    timed = json.loads(
        swath("bench", mixed, "x.npy", "--device", "opencl", "--runs", "2", "--json")
    )
    assert timed["device"] == sw.Device("opencl").name
    assert [layer["op"] for layer in timed["layers"] if layer["why_on_cpu"]] == ["LRN"]
    assert NO_KERNEL in swath("inspect", mixed, "--device", "opencl")


@pytest.mark.parametrize(
    "seeds", [range(12), pytest.param(range(12, 300), marks=pytest.mark.full)], ids=str
)
def test_random_graphs(seeds, monkeypatch):
    monkeypatch.setenv("SWATH_TEST_DEVICE", "opencl")
    with compare.Judge() as judge:
        reports = [report(judge, seed, *random_graph(seed)) for seed in seeds]
    assert not any(reports), "\n\n".join(filter(None, reports))


@pytest.mark.full
@pytest.mark.parametrize("form", [conformance.with_constants, conformance.with_strides])
def test_node_cases(cases, form):  # noqa: F811
    def check(case):
        for inputs, outputs in case.data_sets:
            model, feeds = form(case.model, conformance.feeds_of(case, inputs))
            results = PreparedModel(model, device="opencl").run(feeds)
            conformance.compare(case, list(results), conformance.as_array(list(outputs)))

    conformance.expect_of_each(conformance.passing(cases), check)


def distance(actual, expected):
    return max(np.linalg.norm(actual[k] - y) / np.linalg.norm(y) for k, y in expected.items())


@pytest.mark.full
@pytest.mark.parametrize("name", [*NETWORKS, "minilm"])
def test_networks_have_no_step_on_the_cpu(name):
    if name == "minilm":
        path, samples = MODELS[name].path(), MODELS[name].samples()
    else:
        path, samples = network_path(name), [random_feeds(network_path(name))]
    model, reference = sw.Model(path, device="opencl"), sw.Model(path)
    for feeds in samples:
        assert distance(model.run(feeds), reference.run(feeds)) <= 1e-4
        assert on_cpu(model, feeds) == []
    if name in ("resnet50", "mobilenet_v2"):
        steps = [step for step in model.profile(samples[0]) if step.kernel]
        launches = [(step.op.startswith("Conv"), step.kernel.count("+") + 1) for step in steps]
        assert {count for is_conv, count in launches if is_conv} <= {1, 3}
        assert sum(count for is_conv, count in launches if not is_conv) <= 5


@pytest.mark.full
@pytest.mark.parametrize("name", FOR_LOWER_PRECISION)
def test_networks_in_float16(name):
    path = network_path(name)
    model, feeds = sw.Model(path, device="opencl", precision="f16"), random_feeds(path)
    error = distance(model.run(feeds), sw.Model(path).run(feeds))
    assert 1e-4 < error <= 1e-2 if model.precision == "f16" else error <= 1e-4
    assert on_cpu(model, feeds) == []
