"""Activation functions on their own."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import swath as sw
from rows import Row, onnx_runtime, torch


def activation(context: sw.Context, name: str, op_type: str) -> Row:
    x = np.random.default_rng(0).standard_normal(1 << 18, np.float32)
    return Row(
        f"{name}, 256K float32",
        ours=lambda: sw.activate(x, name, context=context),
        peers={
            "PyTorch": lambda: partial(getattr(torch().nn.functional, name), torch().from_numpy(x)),
            "ONNX Runtime": lambda: onnx_runtime(op_type, x, opset=20),
        },
        bytes_moved=2 * x.nbytes,
    )


def rows(context: sw.Context) -> Iterator[Row]:
    yield activation(context, "sigmoid", "Sigmoid")
    yield activation(context, "gelu", "Gelu")
