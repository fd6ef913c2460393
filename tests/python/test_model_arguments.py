"""What `Model.run` takes: lists and numbers as inputs, and the caller's arrays as outputs."""

import pickle

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx_models import load, parse

import swath as sw

PAIR = "(float[2] x) => (float[2] y, float[2] z) { inner = Neg(x) y = Relu(inner) z = Abs(x) }"


def identity(dtype):
    """A model that copies an input of any shape. `dtype` is ONNX's name for a type."""
    proto = parse("(float x) => (float y) { y = Identity(x) }")
    for value in [proto.graph.input[0], proto.graph.output[0]]:
        value.type.CopyFrom(helper.make_tensor_type_proto(getattr(TensorProto, dtype), None))
    return load(proto)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("FLOAT", [[1, 2.5], [True, -np.inf]]),
        ("FLOAT", 3),
        ("FLOAT", [2**100]),
        ("FLOAT", [np.ones(2), np.zeros(2, np.int8)]),
        ("FLOAT16", (65504.0,)),
        ("BFLOAT16", [1.5, 2]),
        ("DOUBLE", 0.1),
        ("INT64", []),
        ("INT64", [2**63 - 1, -(2**63), 1.0]),
        ("UINT64", [2**64 - 1, 0]),
        ("INT32", range(3)),
        ("INT8", [-128, 127]),
        ("UINT8", 255.0),
        ("UINT8", [True]),
        ("BOOL", [0, 1, True]),
        ("BOOL", False),
    ],
)
def test_lists_and_numbers_take_the_inputs_type(dtype, value):
    y = identity(dtype).run({"x": value})["y"]
    assert y.dtype == helper.tensor_dtype_to_np_dtype(getattr(TensorProto, dtype))
    assert y.tolist() == np.array(value, object).tolist()


def test_floats_are_rounded():
    y = identity("FLOAT").run({"x": [0.1, 1e-60, float("nan")]})["y"]
    np.testing.assert_array_equal(y, np.array([0.1, 0, np.nan], np.float32))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("dtype", "value", "words"),
    [
        ("UINT8", [1, 256], "uint8 cannot hold 256"),
        ("UINT64", -1, "uint64 cannot hold -1"),
        ("INT64", [2**63], "int64 cannot hold 9223372036854775808"),
        ("INT64", 2.0**63, "int64 cannot hold 9.2"),
        ("UINT64", [2**64], "uint64 cannot hold"),
        ("INT32", [1, 1.5], "int32 cannot hold 1.5"),
        ("INT32", [float("nan")], "int32 cannot hold nan"),
        ("INT32", float("inf"), "int32 cannot hold inf"),
        ("BOOL", [2], "bool cannot hold 2"),
        ("FLOAT16", 70000, "float16 cannot hold 70000"),
        ("FLOAT", [1e39], "float32 cannot hold 1e"),
        ("DOUBLE", [10**400], "float64 cannot hold"),
        ("FLOAT", ["1"], "real numbers"),
        ("FLOAT", [None], "real numbers"),
        ("FLOAT", [1j], "real numbers"),
        ("FLOAT", [[1], [2, 3]], "real numbers"),
        ("FLOAT", np.ones(2), "float64"),
    ],
)
def test_values_that_the_type_cannot_hold(dtype, value, words):
    with pytest.raises(sw.Error, match=f"input 'x'.*{words}"):
        identity(dtype).run({"x": value})


def test_out_is_written_and_returned():
    both = np.zeros((2, 2), np.float32)
    out = {"z": both[:, 0], "inner": both[::-1, 1]}
    results = load(PAIR).run({"x": [-1, 2]}, out=out)
    assert list(results) == ["z", "inner"]
    assert all(results[name] is out[name] for name in out)
    assert both.tolist() == [[1, -2], [2, 1]]


def test_a_lone_output_needs_no_name():
    y = np.zeros(2, np.int32)
    assert identity("INT32").run({"x": [4, 5]}, "y", out=y)["y"] is y
    assert y.tolist() == [4, 5]


X = np.ones(2, np.float32)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"out": {"y": np.zeros(3, np.float32)}}, r"float32\[2\]"),
        ({"out": {"y": np.zeros(2)}}, r"float32\[2\]"),
        ({"out": {"y": [0, 0]}}, "output 'y': .*writable"),
        ({"out": {"y": X}}, "overlap"),
        ({"out": {"w": X.copy()}}, "no tensor 'w'"),
        ({"out": X.copy()}, "out must be a dict"),
        ({"out": {"y": X.copy()}, "outputs": ["z"]}, "only tensors that out has"),
    ],
)
def test_bad_outputs(arguments, words):
    with pytest.raises(sw.Error, match=words):
        load(PAIR).run({"x": X}, **arguments)


def test_a_runs_limits_are_pickled():
    model = load(PAIR, limits=sw.ModelLimits(run_bytes=1 << 30, run_seconds=2.5))
    assert pickle.loads(pickle.dumps(model)).__getstate__()[8:10] == (1 << 30, 2.5)
