"""Evenly spaced numbers."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import swath as sw
from rows import Row, onnx_runtime, torch

COUNT = 1_000_000


def million(context: sw.Context, dtype: str) -> Row:
    bounds = (0, COUNT, 1)
    return Row(
        f"range, a million {dtype}",
        ours=partial(sw.arange, *bounds, dtype=dtype, context=context),
        peers={
            "NumPy": lambda: partial(np.arange, *bounds, dtype=dtype),
            "PyTorch": lambda: partial(torch().arange, *bounds, dtype=getattr(torch(), dtype)),
            "ONNX Runtime": lambda: onnx_runtime("Range", *(np.array(x, dtype) for x in bounds)),
        },
        bytes_moved=COUNT * np.dtype(dtype).itemsize,
        rtol=0,
        atol=0,
    )


def rows(context: sw.Context) -> Iterator[Row]:
    yield million(context, "float32")
    yield million(context, "int64")
