"""`inspect` foresees what every run would refuse, and finds no fault with a model that can run."""

import resource
import time

import numpy as np
import pytest
from onnx_models import floats, load, parse

import swath as sw

CONSTANTS = dict(
    w=floats(4, 3, 3, 3),
    w64=floats(4, 3, 3, 3).astype(np.float64),
    matrix=floats(35, 2),
    odd=[7, 5],
    flat=[0, -1],
    ends=[0, -1],
    zero=0,
    two=2,
    far=500,
    yes=True,
    no=False,
)
WIDE_CONV = "wide = Cast<to = 11>(t)  y = Conv(wide, w64)"
BAD = "bad () => (b) { wide = Cast<to = 11>(x)  b = Conv(wide, w64) }"
GOOD = "good () => (g) { g = Cast<to = 11>(x) }"
TRIP = """body = trip (i, more) => (again, part) {
    again = Identity(more)  wide = Cast<to = 11>(x)  part = Conv(wide, w64) }"""


@pytest.fixture
def problems(tmp_path):
    def problems(model):
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        return sw.inspect(tmp_path / "model.onnx").problems

    return problems


def model_of(declared, nodes):
    return parse(f"({declared} x) => (y) {{ {nodes} }}", **CONSTANTS)


@pytest.mark.parametrize(
    "declared", ["float[1, 3, 8, 8]", "float[n, 3, h, w]", "float[?, ?, ?, ?]"]
)
@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        (f"t = Identity(x)  {WIDE_CONV}", "float64"),
        (f"s = Shape(x)  t = Reshape(x, s)  {WIDE_CONV}", "float64"),
        (f"s = ArgMax<axis = 1>(x)  t = Add(s, two)  {WIDE_CONV}", "float64"),
        (f"i = NonZero(x)  t = Unsqueeze(i, ends)  {WIDE_CONV}", "float64"),
        (f"t = If(yes) <then_branch = {GOOD}, else_branch = {GOOD}>  {WIDE_CONV}", "float64"),
        (f"y = If(yes) <then_branch = {BAD}, else_branch = {GOOD}>", "float64"),
        (f'y = Loop(two, "") <{TRIP}>', "float64"),
        ("t = Reshape(x, flat)  y = Conv(t, w)", "spatial axes"),
        ("y = STFT(x, two)", "two or three axes"),
        ("y = Softmax<axis = 4>(x)", "axis is 4"),
        ("y = Add(x, two)", "int64"),
        ("t = Cast<to = 6>(x)  y = Sigmoid(t)", "int32"),
        ("y = SplitToSequence(x)", "is a sequence"),
    ],
)
def test_what_every_run_refuses_is_foreseen(problems, declared, nodes, reason):
    model = model_of(declared, nodes)
    with pytest.raises(sw.Error, match=reason):
        load(model).run({"x": floats(1, 3, 8, 8)})
    (problem,) = problems(model)
    assert reason in problem


@pytest.mark.parametrize(
    ("declared", "nodes", "reason"),
    [
        ("double[]", "y = Conv(x, w64)", "float64"),
        ("float[1, 5, 8, 8]", "y = Conv(x, w)", "channels"),
        ("float[6]", "y = Reshape(x, odd)", "cannot reshape"),
        ("float[1, 1, 1, 1, 1, 1, 1, 1, 1]", "y = Relu(x)", "9 axes"),
        ("map(int64, float[2])", "y = Identity(x)", "'x' is a map"),
        (
            "float[n, 3, 8, 8]",
            f"m = ReduceMax(x)  c = IsNaN(m)  y = If(c) <then_branch = {BAD}, else_branch = {BAD}>",
            "float64",
        ),
    ],
)
def test_other_refusals_are_foreseen(problems, declared, nodes, reason):
    found = problems(model_of(declared, nodes))
    assert found
    assert all(reason in problem for problem in found)


def test_every_kind_of_problem_is_listed_at_once(problems):
    nodes = "a = ImageDecoder(x)  b = Conv(x, w64)  y = Add(a, b)"
    unsupported, refused = problems(model_of("double[1, 3, 8, 8]", nodes))
    assert "ImageDecoder" in unsupported
    assert "float64" in refused


@pytest.mark.parametrize(
    ("nodes", "shape"),
    [
        ("y = Reshape(x, odd)", (35,)),
        ("t = Reshape(x, odd)  y = Softmax<axis = 1>(t)", (5, 7)),
        ("y = MatMul(x, matrix)", (2, 35)),
        ("y = Add(x, matrix)", (35, 2)),
        ("y = Gather(x, far)", (501,)),
        ("y, z = Split(x, odd)", (12,)),
        ("y = MaxPool<kernel_shape = [300]>(x)", (1, 1, 300)),
        ("y = DepthToSpace<blocksize = 7>(x)", (1, 49, 1, 1)),
        ("t = Squeeze(x)  y = Conv(t, w)", (2, 3, 1, 4, 4)),
        ("t = Squeeze(x)  y = EyeLike(t)", (2, 3, 1, 1, 1)),
        ("s = Cast<to = 7>(x)  t = ConstantOfShape(s)  y = EyeLike(t)", (2,)),
        (f"y = If(no) <then_branch = {BAD}, else_branch = {GOOD}>", (1, 3, 4, 4)),
        (
            f"n = Size(x) c = Equal(n, far) y = If(c) <then_branch = {GOOD}, else_branch = {BAD}>",
            (5, 1, 10, 10),
        ),
        (f'y = Loop(zero, "") <{TRIP}>', (1, 3, 4, 4)),
        (f'n = Size(x)  y = Loop(n, "") <{TRIP}>', (0, 3, 4, 4)),
    ],
)
def test_a_model_that_runs_for_some_lengths_has_no_problem(problems, nodes, shape):
    for declared in (f"float[{', '.join('?' * len(shape))}]", "float[]", f"float{list(shape)}"):
        model = model_of(declared, nodes)
        load(model).run({"x": np.ones(shape, np.float32)})
        assert problems(model) == []


def test_large_tensors_are_not_made(problems):
    nodes = """s = Shape(x)  ones = ConstantOfShape(s)  eye = EyeLike(ones)
        square = MatMul(eye, x)  y = NonZero(square)"""
    memory, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    assert problems(model_of("float[30000, 30000]", nodes)) == []
    assert time.process_time() - start < 1
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory < 100_000  # KiB


def test_a_summary_describes_the_file(tmp_path):
    model = parse("(float[n, 3] x) => (float[n, 3] y) { y = Add(x, b) }", b=floats(3))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    summary = sw.inspect(tmp_path / "model.onnx")
    assert (summary.opset, summary.operators, summary.weight_bytes) == (21, {"Add": 1}, 12)
    assert [value.shape for value in summary.inputs + summary.outputs] == [("n", 3)] * 2
    assert summary.problems == summary.float_fallbacks == []
