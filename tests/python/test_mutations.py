"""Damaged models end in an answer or an error. tests/fuzz searches longer, under sanitizers."""

import random

import pytest
from onnx_models import floats, function, parse

import swath as sw

SMALL_NETWORK = """(float[n, 2, 6, 6] x) => (y, total) {
    c = Conv<pads = [1, 1, 1, 1], strides = [1, 1], dilations = [1, 1], group = 1>(x, w, b)
    r = Relu(c)
    p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(r)
    left, right = Split<axis = 1, num_outputs = 2>(p)
    j = Concat<axis = 1>(right, left)
    t = Transpose<perm = [0, 2, 3, 1]>(j)
    padded = Pad<mode = "reflect">(t, pads)
    f = Reshape(padded, flat)
    g = Gather<axis = 1>(f, picks)
    m = Gemm<transB = 1>(g, v)
    y = Softmax<axis = -1>(m)
    total = Loop(trips, "", y) <body = body (int64 i, bool go, s) => (more, next) {
        more = Identity(go)
        next = local.Twice(s)
    }>
}""" + function("Twice(x) => (y) { y = Add(x, x) }")


def mutated(contents, draw):
    data = bytearray(contents)
    for _ in range(draw.choice([1, 1, 1, 2, 4])):
        at = draw.randrange(len(data))
        kind = draw.random()
        if kind < 0.5:
            data[at] = draw.choice([0, 1, 2, 3, 127, 128, 255, draw.randrange(256)])
        elif kind < 0.9:
            data[at] ^= 1 << draw.randrange(8)
        else:
            data[at : at + draw.randrange(4)] = draw.randbytes(draw.randrange(4))
    return data


def test_twenty_thousand_mutations_end_in_an_answer_or_an_error():
    contents = parse(
        SMALL_NETWORK,
        w=floats(4, 2, 3, 3),
        b=floats(4),
        v=floats(2, 3),
        pads=[0, 1, 0, 0, 0, 0, 1, 0],
        flat=[0, -1],
        picks=[0, 5, -1],
        trips=2,
    ).SerializeToString()
    # A changed size or count can ask for minutes of honest work, which is what limits are for.
    limits = sw.ModelLimits(tensor_bytes=1 << 22, loop_trips=1000)
    feeds = {"x": floats(1, 2, 6, 6)}
    assert sw.Model(contents, limits=limits).run(feeds)["total"].sum() == pytest.approx(4)
    draw = random.Random(0)
    answers = 0
    for _ in range(20_000):
        try:
            sw.Model(mutated(contents, draw), limits=limits).run(feeds)
            answers += 1
        except sw.Error:
            pass
    assert 2_000 < answers < 18_000
