"""Recurrent layers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import swath as sw
from rows import Row, onnx_runtime

GATES = {"rnn": 1, "gru": 3, "lstm": 4}


def layer(
    context: sw.Context, kind: str, steps: int, batch: int, units: int, directions: int = 1
) -> Row:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((steps, batch, units), np.float32)
    gates = GATES[kind] * units
    w, r = rng.standard_normal((2, directions, gates, units), np.float32) * (0.5 / units**0.5)
    bias = rng.standard_normal((directions, 2 * gates), np.float32)
    options: dict[str, Any] = {"linear_before_reset": True} if kind == "gru" else {}
    direction = "bidirectional" if directions == 2 else "forward"
    return Row(
        f"{direction} {kind}, {steps}x{batch}x{units}",
        partial(sw.Recurrent(kind, w, r, bias, **options, context=context), x),
        {
            "ONNX Runtime": lambda: onnx_runtime(
                kind.upper(),
                x,
                constants=[w, r, bias],
                outputs=3 if kind == "lstm" else 2,
                hidden_size=units,
                direction=direction,
                **options,
            )
        },
        flops=2 * steps * batch * (w.size + r.size),
    )


def rows(context: sw.Context) -> Iterator[Row]:
    yield layer(context, "lstm", 1, 1, 128)
    yield layer(context, "lstm", 80, 1, 48, directions=2)
    yield layer(context, "lstm", 100, 1, 256)
    yield layer(context, "lstm", 50, 16, 256)
    yield layer(context, "gru", 100, 1, 128)
    yield layer(context, "rnn", 100, 8, 128)
