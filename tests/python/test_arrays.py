"""What the package accepts as an array, an option and a context."""

import ctypes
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


@pytest.mark.parametrize("wrap", [lambda x: x, memoryview, np.ctypeslib.as_array])
@pytest.mark.parametrize("element", [ctypes.c_float, ctypes.c_double, ctypes.c_int8, ctypes.c_long])
def test_ctypes_arrays_are_read_and_written(element, wrap):
    x, y = (element * 2 * 2)((-1, 2), (3, -4)), (element * 2 * 2)()
    sw.unary("abs", wrap(x), out=wrap(y))
    assert [list(row) for row in y] == [[1, 2], [3, 4]]


@pytest.mark.parametrize("value", [np.datetime64("2020"), np.timedelta64(1, "s"), np.str_("a")])
def test_scalars_that_are_no_numbers(value):
    with pytest.raises(sw.Error, match="real numbers"):
        sw.unary("abs", value)
    with pytest.raises(sw.Error, match="writable"):
        sw.unary("abs", np.zeros(8, np.uint8), out=value)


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


@pytest.mark.full
def test_pytorch_tensors_that_require_gradients_are_read_and_not_written():
    import torch

    weight = torch.nn.Parameter(torch.full((1, 1, 1, 1), 2.0))
    assert sw.conv(np.ones((1, 1, 1, 1), np.float32), weight).item() == 2
    assert sw.activate(weight.bfloat16(), "relu").item() == 2
    assert sw.warp_affine(weight[0, 0], torch.eye(2, 3, requires_grad=True), (1, 1)).item() == 2
    for arguments in [{"x": weight.detach(), "out": weight}, {"x": [weight]}]:
        with pytest.raises(sw.Error, match="detach"):
            sw.activate(activation="relu", **arguments)
    for elsewhere in [torch.ones(1, device="meta"), torch.ones(1).to_sparse()]:
        with pytest.raises(sw.Error, match="cannot be shared"):
            sw.activate(elsewhere, "relu")


@pytest.mark.full
def test_a_negation_that_pytorch_has_only_noted_counts():
    import torch

    minus_two = torch.tensor([2j]).conj().imag
    assert sw.unary("neg", minus_two).item() == 2
    with pytest.raises(sw.Error, match="negated view"):
        sw.unary("neg", torch.ones(1), out=minus_two)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"x": np.zeros(2, np.complex64)}, "real numbers"),
        ({"x": [[1], [2, 3]]}, "real numbers"),
        ({"x": np.zeros((1,) * 9, np.float32)}, "more than 8 axes"),
        ({"activation": "rellu"}, "'rellu'; the choices are identity, relu"),
        ({"activation": 3}, "activation must be a name, not 3"),
        ({"out": read_only(np.zeros(2, np.float32))}, "writable"),
        ({"out": np.zeros(2, ">f4")}, "native byte order"),
        ({"x": OnlyDlpack(np.zeros(2, ">f4"))}, "cannot be shared"),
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
