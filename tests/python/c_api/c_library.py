"""The shared library through ctypes, with the models and helpers that its tests share."""

import ctypes
import shutil
from ctypes import POINTER, byref, c_int64, c_size_t
from pathlib import Path

import c_header
import ml_dtypes
import numpy as np
import onnx
from onnx_models import floats, parse

ROOT = Path(__file__).resolve().parents[3]
HEADER = ROOT / "include/swath/c_api.h"
LIBRARY = Path(shutil.which("swath")).parents[1] / "src/libswath.so"
DECLARED = c_header.declarations(HEADER)
FUNCTIONS = {name: parts for name, (kind, parts) in DECLARED.items() if kind == "function"}
c = c_header.bind(HEADER, ctypes.CDLL(LIBRARY))
DTYPES = {
    getattr(c, np.dtype(dtype).name.upper()): np.dtype(dtype)
    for dtype in [*"efdbhilBHIL?", ml_dtypes.bfloat16]
}

PRODUCT = parse(
    """(float[batch, 2] x) => (float[batch, 2] y, int64[2, ?] places) {
        y = MatMul(x, weights)
        inner = Neg(x)
        places = NonZero(inner)
    }""",
    weights=np.float32([[1, 2], [3, 4]]),
)
onnx.helper.set_model_props(PRODUCT, {"names": "caf\u00e9", "author": "nobody"})
TOTAL = parse(
    """(float[1, n] token, float[1, p] "past_key_values.0")
        => (float[1, 1] total, float[1, t] "present.0") {
        "present.0" = Concat<axis = 1>("past_key_values.0", token)
        total = ReduceSum("present.0")
    }"""
)
MAPS = tuple(8 * floats(30, 20, seed=seed).T + 10 for seed in (1, 2))


def call(function, *arguments):
    assert function(*arguments) == c.OK, c.last_error()


def refusal(status, function, *arguments):
    assert function(*arguments) == status, c.last_error()
    return c.last_error().decode()


def given(kind, function, *arguments):
    """What a function writes through its last argument."""
    result = kind()
    call(function, *arguments, byref(result))
    return result


def listed(kind, function, handle):
    first, count = POINTER(kind)(), c_size_t()
    call(function, handle, byref(first), byref(count))
    return first[: count.value]


def options(kind, **members):
    return kind(ctypes.sizeof(kind), **members)


def info(array):
    (dtype,) = [number for number, dtype in DTYPES.items() if dtype == array.dtype]
    return c.tensor_info(dtype, array.ndim, array.shape)


def view(array, kind=c.view):
    strides = (c_int64 * array.ndim)(*(step // array.itemsize for step in array.strides))
    strides.array = array  # which the view then keeps alive
    return kind(array.ctypes.data, info(array), strides)


def array_of(kind, items):
    return (kind * len(items))(*items), len(items)


def inputs(**arrays):
    return array_of(c.named_view, [(name.encode(), view(x)) for name, x in arrays.items()])


def outputs(**arrays):
    named = [(name.encode(), view(x, c.mutable_view)) for name, x in arrays.items()]
    return array_of(c.named_mutable_view, named)


def empty(info):
    """An array that is neither dense nor in order."""
    *outer, last = info.shape[: info.rank]
    return np.zeros((*outer, 2 * last), DTYPES[info.dtype])[::-1, ..., ::2]
