"""What the package accepts as an array, an option and a context."""

import os
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import swath as sw


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.transpose,
        lambda x: x[::-1, ::-2],
        lambda x: np.broadcast_to(x[0], x.shape),
        lambda x: x.astype(">f4"),
        lambda x: x[:0],
        lambda x: x[0, 0],
        lambda x: x.astype(np.float16),
        lambda x: x.astype(ml_dtypes.bfloat16).T,
        read_only,
        unaligned,
    ],
)
def test_any_array_gives_the_answer_of_a_contiguous_copy(form, rng):
    x = form(rng.standard_normal((5, 19), np.float32))
    y = sw.activate(x, "relu")
    assert (y.shape, y.dtype.name) == (x.shape, x.dtype.name)
    np.testing.assert_array_equal(y.astype("f4"), np.maximum(x.astype("f4"), 0))


def test_out_is_written_and_returned():
    x = np.array([-2, 4], np.float32)
    assert sw.activate(x, ("leaky_relu", 0.5), out=x) is x
    assert x.tolist() == [-1, 4]


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def assert_shares_memory(tensor):
    """For a square tensor of -1s. An overlap is seen only if neither argument was copied."""
    with pytest.raises(sw.Error, match="overlaps"):
        sw.activate(tensor(lambda x: x.T), "relu", out=tensor(lambda x: x))
    sw.activate(tensor(lambda x: x[0]), "relu", out=tensor(lambda x: x[1]))


def test_dlpack_tensors_are_not_copied():
    x = np.full((2, 2), -1, np.float32)
    assert_shares_memory(lambda part: OnlyDlpack(part(x)))
    assert x.tolist() == [[-1, -1], [0, 0]]


@pytest.mark.full
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_pytorch_tensors_are_not_copied(dtype):
    import torch

    x = torch.full((2, 2), -1, dtype=getattr(torch, dtype))
    assert_shares_memory(lambda part: part(x))
    assert x.tolist() == [[-1, -1], [0, 0]]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"x": np.zeros(2, np.complex64)}, "real numbers"),
        ({"x": [[1], [2, 3]]}, "real numbers"),
        ({"x": np.zeros((1,) * 9, np.float32)}, "more than 8 axes"),
        ({"activation": "rellu"}, "'rellu'; the choices are identity, relu"),
        ({"activation": 3}, "activation must be a name, not 3"),
        ({"out": read_only(np.zeros(2, np.float32))}, "writable"),
        ({"context": 2}, "swath.Context"),
    ],
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises(sw.Error, match=words):
        sw.activate(**{"x": np.zeros(2, np.float32), "activation": "relu", **arguments})


def test_context_reports_its_options():
    lowest = sw.cpu_info().tiers[0]
    context = sw.Context(threads=3, isa=lowest)
    assert (context.threads, context.isa) == (3, lowest)
    with pytest.raises(sw.Error, match="'mmx'; the choices are"):
        sw.Context(isa="mmx")
    with pytest.raises(sw.Error, match="threads must be 1 or more"):
        sw.Context(threads=0)


@pytest.mark.parametrize(("name", "value"), [("SWATH_THREADS", "many"), ("SWATH_ISA", "mmx")])
def test_default_context_names_a_bad_variable(name, value):
    program = "import numpy, swath; swath.activate(numpy.zeros(1, 'f4'), 'relu')"
    done = subprocess.run(
        [sys.executable, "-c", program],
        env={**os.environ, name: value},
        capture_output=True,
        text=True,
    )
    assert "swath.Error" in done.stderr
    assert name in done.stderr
    assert value in done.stderr
