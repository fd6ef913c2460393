"""Reading and writing .npy files."""

from pathlib import Path

import numpy as np
import pytest
from onnx import helper

TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]


@pytest.mark.parametrize("code", TYPES)
def test_every_order_and_version_comes_back_the_same(swath, model, rng, code):
    dtype = np.dtype(code)
    values = rng.integers(100, size=(2, 3, 4)).astype(dtype)
    arrays = {
        "plain": (values, (1, 0)),
        "fortran": (np.asfortranarray(values), (2, 0)),
        "big_endian": (np.asfortranarray(values.astype(dtype.newbyteorder(">"))), (3, 0)),
        "scalar": (values[1, 1, 1, ...], None),
        "vector": (values[0, 0], None),
        "empty": (values[:, :0], None),
    }
    Path("in").mkdir()
    for name, (array, version) in arrays.items():
        with open(f"in/{name}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
    swath("run", model(None, helper.np_dtype_to_tensor_dtype(dtype)), "in", "-o", "out")
    for name, (array, _) in arrays.items():
        np.testing.assert_array_equal(np.load(f"out/{name}.npy"), array.astype(dtype), strict=True)


def npy_file(descr="'<f4'", order="False", shape="(2,)"):
    header = f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + bytes(8)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (npy_file(shape="(3,)"), "cut short"),
        (npy_file(shape="(1000000, 1000000)"), "cut short"),
        (npy_file()[:20], "cut short"),
        (npy_file(shape="(-2,)"), "negative"),
        (npy_file(shape="(4294967296, 4294967296)"), "4294967296"),
        (npy_file(shape="(99999999999999999999,)"), "shape"),
        (npy_file(shape="(2"), "shape"),
        (npy_file(shape=str((1,) * 9)), "8"),
        (npy_file(order="Maybe"), "fortran_order"),
        (npy_file(descr="'|O'"), "'|O'"),
        (npy_file(descr="'<c8'"), "'<c8'"),
        (npy_file(descr="[('a', '<f4')]"), "records"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "longer than"),
        (b"\x93NUMPY\x09\0\0\0", "version 9"),
        (b"\x93other", "not a .npy file"),
        (b"PK\3\4", "not a JPEG, PNG or .npy file"),
        (b"", "empty"),
    ],
)
def test_bad_files_are_refused_with_the_cause(swath, model, contents, cause):
    Path("a.npy").write_bytes(contents)
    message = swath.refusal("run", model(), "a.npy")
    assert message.startswith("swath: a.npy: ")
    assert cause in message


def test_an_array_from_a_pipe(swath, model):
    piped = npy_file().decode(errors="surrogateescape")
    swath("run", model(), "/dev/stdin", "-o", "y.npy", input=piped)
    assert np.load("y.npy").tolist() == [0, 0]


def test_the_wrong_type_is_not_converted(swath, model):
    np.save("a.npy", np.zeros(3))
    assert "float64" in swath.refusal("run", model((3,)), "a.npy")
