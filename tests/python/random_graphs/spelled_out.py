"""Operators as exporters spell them out, and near misses that must not be taken for them."""

import math

import numpy as np

from .builder import need
from .layers import quantized


def nearly(g, number):
    return g.number(number if g.chance(0.93) else number * 1.25)


def mostly(g, x):
    """`x`, or another value in its place. Now and then it gets a second reader."""
    if g.chance(0.04):
        g.values.append(x)
    return x if g.chance(0.96) else g.like(x)


def times(g, x, number):
    if g.chance(0.3):
        return g("Div", x, nearly(g, 1 / number))
    return g.either("Mul", x, nearly(g, number))


def gated_activation(g, x):
    form = g.pick("silu", "hard sigmoid", "clip", "erf", "tanh")
    inner = mostly(g, x)
    if form == "silu":
        gate = g("Sigmoid", g.pick(inner, times(g, inner, 1.702)))
        return g.either("Mul", x, quantized(g, gate))
    if form == "hard sigmoid":
        gate = g("HardSigmoid", inner, alpha=g.pick(1 / 6, 1 / 6, 0.2))
        return g.either("Mul", x, quantized(g, gate))
    if form == "clip":
        bounds = (g.constant(n, g.dtype) for n in (0, g.pick(6, 6, 6, 5)))
        gate = g("Clip", g.either("Add", inner, nearly(g, 3)), *bounds)
        return times(g, g.either("Mul", x, mostly(g, gate)), 1 / 6)
    if form == "erf":
        curve = g("Erf", times(g, inner, 0.5**0.5))
    else:
        cube = g.pick(g("Pow", x, g.number(3)), g("Mul", inner, g("Mul", x, x)))
        cubic = g.either("Add", x, times(g, cube, 0.044715))
        curve = g("Tanh", times(g, cubic, (2 / math.pi) ** 0.5))
    gate = g.either("Add", mostly(g, curve), nearly(g, 1))
    if g.chance(0.5):
        return times(g, mostly(g, g.either("Mul", x, gate)), 0.5)
    return g.either("Mul", times(g, x, 0.5), gate)


def last_axis(g, x):
    need(x.rank > 0)
    return -1 if g.chance(0.85) else g.between(-x.rank, x.rank - 1)


def layer_norm(g, x):
    length = x.fixed(-1)
    shapes = [[length]] * 5 + [[1], [1, length], [3 if length == 1 else length]]
    scale, shift = (g.constant(g.normal(g.pick(*shapes))) for _ in range(2))
    centred = g("Sub", x, g.reduce("ReduceMean", mostly(g, x), [last_axis(g, x)]))
    squares = g.pick(g("Pow", centred, g.number(g.pick(2, 2, 2, 4))), g("Mul", centred, centred))
    variance = g.reduce("ReduceMean", squares, [last_axis(g, x)])
    spread = g("Sqrt", g("Add", variance, g.number(g.pick(1e-3, 0.1))))
    scaled = g.either("Mul", mostly(g, g("Div", mostly(g, centred), spread)), scale)
    return g.either("Add", mostly(g, scaled), shift)


def beside(g, x):
    """A constant that broadcasts to `x`, and now and then adds an axis to it."""
    lengths = [a if a == b and g.chance(0.5) else 1 for a, b in zip(*x.shapes, strict=True)]
    return g.constant(g.normal(g.pick([], [], [], [], [2]) + lengths[g.between(0, x.rank) :]))


def adaptive_norm(g, x):
    need(x.rank > 0)
    axis = g.between(-x.rank, x.rank - 1)
    centred = g("Sub", x, g.reduce("ReduceMean", mostly(g, x), [axis]))
    variance = g.reduce("ReduceMean", g("Mul", centred, centred), [g.pick(axis, axis, axis, 0)])
    plain = g("Div", centred, g("Sqrt", g("Add", variance, g.number(0.1))))
    scale = g.pick(beside(g, x), g.reduce("ReduceMax", x, [axis]), x)
    return g.either("Add", mostly(g, g.either("Mul", plain, scale)), beside(g, x))


def snake(g, x):
    wave = g(g.pick("Sin", "Sin", "Sin", "Cos"), g.either("Mul", mostly(g, x), beside(g, x)))
    square = g.pick(g("Mul", wave, wave), g("Pow", wave, g.number(g.pick(2, 2, 2, 3))))
    return g.either("Add", x, g.either("Mul", mostly(g, square), beside(g, x)))


def softmax(g, x):
    axis = last_axis(g, x)
    if g.chance(0.4):
        return g("Softmax", x, axis=axis)
    shifted = g("Sub", x, g.reduce("ReduceMax", x, [axis]))
    powers = g("Exp", shifted)
    total = g.reduce("ReduceSum", powers, [g.pick(axis, axis, axis, 0)])
    if g.chance(0.5):
        return g("Div", mostly(g, powers), total)
    return g("Sub", mostly(g, shifted), g("Log", total))


def causal_mask(g, scores):
    """From the shape of the scores, as language models make it."""

    def positions(axis):
        length = g("Gather", g("Shape", scores), g.constant(axis, "i8"))
        bounds = [g.constant(0, "i8"), length, g.constant(1, "i8")]
        return g.add("Range", bounds, [g.fresh("i8", [[s[axis]] for s in scores.shapes])])[0]

    later = g("Greater", positions(-1), g.with_list("Unsqueeze", positions(-2), "axes", [1], 13))
    hidden = g.pick(-1e4, -np.inf, np.finfo(g.dtype).min)
    # A row that is all hidden would give a quantizer NaN. And ONNX Runtime adds float16 in float32,
    # which keeps digits of the scores that a large mask should round away.
    if g.quantized or g.dtype == np.float16:
        hidden = -16
    return g("Where", later, g.constant(hidden, g.dtype), g.constant(0, g.dtype))


def attention(g, q):
    need(q.rank >= 2)
    keys = g.like(q, q.rank - 2)
    v = g.like(keys, q.rank - 1)
    k = g("Transpose", keys, perm=[*range(q.rank - 2), q.rank - 1, q.rank - 2])
    scale = q.shapes[0][-1] ** -0.5
    if g.chance(0.3):
        scores = g("MatMul", times(g, q, scale**0.5), times(g, k, scale**0.5))
    else:
        scores = times(g, mostly(g, quantized(g, g("MatMul", q, k))), scale)
    if g.chance(0.3):
        scores = g.either("Add", scores, causal_mask(g, scores))
    elif g.chance(0.5):
        kept = [g.chance(0.6) for _ in range(scores.rank)]
        extra = g.pick([], [], [], [2])
        shapes = [extra + list(np.where(kept, s, 1)) for s in scores.shapes]
        scores = g.either("Add", mostly(g, scores), g.float_input(shapes))
    shares = g("Softmax", quantized(g, scores), axis=last_axis(g, scores))
    return g("MatMul", mostly(g, quantized(g, shares)), v)
