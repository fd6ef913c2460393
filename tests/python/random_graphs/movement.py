"""Nodes that become views, or have their inputs placed in their output."""

import numpy as np

from .builder import need
from .layers import quantized


def any_axis(g, x):
    need(x.rank > 0)
    return g.pick(min(1, x.rank - 1), g.between(0, x.rank - 1))


def concat(g, x):
    axis = any_axis(g, x)
    parts = [x] + [g.like(x, axis) for _ in range(g.between(0, 2))]
    g.random.shuffle(parts)
    joined = g("Concat", *parts, axis=axis)
    if g.chance(0.7):
        return joined
    # As in a DenseNet: the same parts again, and one more that was made from them.
    g.values.append(quantized(g, joined))
    return g(
        "Concat", *parts, quantized(g, g("Relu", g.values[-1])), axis=axis - x.rank * g.pick(0, 1)
    )


def split(g, x):
    axis = any_axis(g, x)
    need(x.fixed(axis) > 1)
    first = g.between(1, x.fixed(axis) - 1)
    lengths = [first, x.fixed(axis) - first]
    parts = g.with_list("Split", x, "split", lengths, 13, axis=axis, outputs=2)
    g.values.append(parts[0])
    return parts[1]


def sliced(g, x):
    start, end, step = g.pick((1, 999, 1), (0, -1, 1), (0, 999, 2), (-1, -999, -1), (0, 1, 1))
    return g("Slice", x, *(g.integers(n) for n in (start, end, any_axis(g, x), step)))


def transpose(g, x):
    need(x.rank > 1)
    return g("Transpose", x, perm=g.random.sample(range(x.rank), x.rank))


def pad(g, x):
    need(x.rank > 1)
    amounts = g.integers(*(g.pick(0, 0, 1, 2) * (i % x.rank > 0) for i in range(2 * x.rank)))
    if x.rank > 2 and g.chance(0.3):
        return g("Pad", x, amounts, mode="edge")
    return g("Pad", x, amounts, g.pick(None, None, g.constant(g.pick(0, 0.5), g.dtype)))


def reshape(g, x):
    need(x.rank > 1)
    form = g.pick("flatten", "tokens", "unsqueeze", "shuffle", "identity")
    if form == "flatten":
        return g("Flatten", x, axis=g.between(1, x.rank))
    if form == "tokens":
        return g("Reshape", x, g.integers(0, 0, -1))
    if form == "unsqueeze":
        return g.with_list("Unsqueeze", x, "axes", [g.between(0, x.rank)], 13)
    if form == "identity":
        return g("Identity", x)
    need(x.fixed(1) % 2 == 0)
    groups = g("Reshape", x, g.integers(0, 2, x.fixed(1) // 2, -1))
    swapped = g("Transpose", groups, perm=[0, 2, 1, 3])
    return g.add("Reshape", [swapped, g("Shape", x)], [g.fresh(x.dtype, x.shapes)])[0]


def resize(g, x):
    need(x.rank == 4)
    region, scales = g.constant([], "f4"), g.constant([1, 1, 2, 2], "f4")
    return g("Resize", x, region, scales, mode=g.pick("nearest", "linear"))


def expand(g, x):
    return g("Expand", x, g.integers(2, *[1] * (x.rank - g.pick(0, 1))))


def cut_by_data(g, x):
    """Its shape, and that of all that follows, is known only during the run."""
    axis = any_axis(g, x)
    ends = [shape[axis] - g.pick(0, 0, 1) for shape in x.shapes]
    need(min(ends) > 0)
    end = g.input(*(np.array([n], "i8") for n in ends))
    shapes = [(*s[:axis], n, *s[axis + 1 :]) for s, n in zip(x.shapes, ends, strict=True)]
    inputs = [x, g.integers(0), end, g.integers(axis)]
    return g.add("Slice", inputs, [g.fresh(x.dtype, shapes)])[0]
