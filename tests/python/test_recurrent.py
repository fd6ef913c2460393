"""Recurrent layers, from Python and as nodes, against ONNX Runtime and PyTorch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx_models import expect_as_onnx_runtime, floats, load, parse

import swath as sw

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
UNITS, INPUTS = 20, 7


def weights(op, directions):
    rows = GATES[op] * UNITS
    shapes = {"w": (rows, INPUTS), "r": (rows, UNITS), "b": (2 * rows,), "p": (3 * UNITS,)}
    return {name: 0.2 * floats(directions, *shape, seed=1) for name, shape in shapes.items()}


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("op", "attributes", "functions"),
    [
        ("RNN", "", ""),
        ("RNN", "clip = 0.5,", '"Relu"'),
        ("GRU", "", ""),
        ("GRU", "linear_before_reset = 1, clip = 0.7,", ""),
        ("LSTM", "", ""),
        ("LSTM", "input_forget = 1, clip = 0.7,", ""),
        (
            "LSTM",
            "activation_alpha = [0.3, 0.1, 0.2, 0.4], activation_beta = [0.6, 0.4],",
            '"HardSigmoid", "Tanh", "LeakyRelu"',
        ),
    ],
)
def test_nodes_match_onnx_runtime(op, attributes, functions, direction):
    directions = 2 if direction == "bidirectional" else 1
    if functions:
        attributes += f"activations = [{', '.join([functions] * directions)}],"
    outputs, more = ("y, h, c", ", h0, p") if op == "LSTM" else ("y, h", "")
    model = parse(
        f"""(float[t, n, {INPUTS}] x, int32[n] lengths, float[d, n, u] h0) => ({outputs}) {{
            {outputs} = {op}<{attributes} hidden_size = {UNITS}, direction = "{direction}">
                (x, w, r, b, lengths, h0{more})
        }}""",
        opset=7,
        **weights(op, directions),
    )
    samples = [
        {
            "x": floats(max(lengths), len(lengths), INPUTS),
            "lengths": np.array(lengths, np.int32),
            "h0": floats(directions, len(lengths), UNITS),
        }
        for lengths in ([9], [2, 6, 1, 6])
    ]
    expect_as_onnx_runtime(model, *samples)


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ("hidden_size = 3", "hidden_size is 3"),
        ('direction = "bidirectional"', "2 directions"),
        ('activations = ["Cube"]', "'Cube' is not supported"),
    ],
)
def test_nodes_refuse(attributes, words):
    graph = f"(float[2, 1, {INPUTS}] x) => (y) {{ y = RNN<{attributes}>(x, w, r) }}"
    with pytest.raises(sw.Error, match=words):
        load(parse(graph, **weights("RNN", 1))).run({"x": floats(2, 1, INPUTS)})


def test_a_layer_goes_on_from_its_states(context):
    w, r, b, _ = weights("LSTM", 1).values()
    x = floats(3, 8, INPUTS)
    whole, *last = sw.recurrent("lstm", x, w, r, b, batch_first=True, context=context)
    layer = sw.Recurrent("lstm", w, r, b, batch_first=True, context=context)
    _, *middle = layer(x[:, :5])
    rest, *states = layer(x[:, 5:], *middle)
    assert_array_equal(rest, whole[:, 5:])
    assert_array_equal(states, last)
    assert_array_equal(layer(x, lengths=[5, 5, 5])[1:], middle)


def test_activations_are_named():
    one = np.ones((1, 1, 1))
    x = np.array([-4.0, 1]).reshape(2, 1, 1)
    y, last = sw.recurrent("rnn", x, one, one, activations=[("leaky_relu", 0.5)])
    assert y.ravel().tolist() == [-2, -0.5]
    assert last == -0.5
    with pytest.raises(sw.Error, match="activations must be a list"):
        sw.Recurrent("rnn", one, one, activations="relu")


@pytest.mark.full
@pytest.mark.parametrize(("kind", "order"), [("gru", [1, 0, 2]), ("lstm", [0, 3, 1, 2])])
def test_matches_pytorch(kind, order):
    import torch

    torch.manual_seed(0)
    peer = getattr(torch.nn, kind.upper())(INPUTS, UNITS, bidirectional=True)
    w, r, w_bias, r_bias = (
        np.stack([np.concatenate([p.detach().chunk(len(order))[i] for i in order]) for p in pair])
        for pair in zip(*peer.all_weights, strict=True)
    )
    x = floats(150, 3, INPUTS)
    bias = np.hstack([w_bias, r_bias])
    y, *_ = sw.recurrent(kind, x, w, r, bias, linear_before_reset=kind == "gru")
    expected = peer(torch.from_numpy(x))[0].detach()
    assert_allclose(np.concatenate([y[:, 0], y[:, 1]], -1), expected, atol=2e-6)
