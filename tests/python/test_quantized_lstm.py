"""The quantized LSTM against the float layer and plain NumPy."""

import numpy as np
import pytest

import swath as sw

UNITS, INPUTS, OUTPUTS = 22, 9, 10
CODING = {"input_quantization": (1 / 64, 3), "hidden_quantization": (1 / 128, 0)}


def matrix(rng, rows, columns):
    """The tuple that the layer takes, with a scale for each row, and the real weights."""
    levels, scales = (
        rng.integers(-127, 128, (rows, columns), np.int8),
        rng.uniform(1e-3, 3e-3, rows),
    )
    return (levels, scales), levels * scales[:, None]


def test_follows_the_float_layer(rng):
    (w, real_w), (r, real_r) = matrix(rng, 4 * UNITS, INPUTS), matrix(rng, 4 * UNITS, UNITS)
    x, bias = rng.integers(-128, 128, (40, 3, INPUTS), np.int8), rng.uniform(-1, 1, 4 * UNITS)
    sequence, hidden, cell = sw.QuantizedLstm((*w, None, bias), r, **CODING)(x)
    both = np.concatenate([bias, 0 * bias])[None]
    real, _, real_cell = sw.recurrent("lstm", (x - 3.0) / 64, real_w[None], real_r[None], both)
    assert np.abs(sequence - 128 * real[:, 0]).max() < 1
    assert np.abs(cell / 2048 - real_cell[0]).max() < 0.01
    assert np.array_equal(hidden, sequence[-1])


def test_a_step_with_layer_normalization_and_a_projection(rng):
    (w, real_w), (r, real_r) = matrix(rng, 4 * UNITS, INPUTS), matrix(rng, 4 * UNITS, OUTPUTS)
    (p, real_p), norm = matrix(rng, OUTPUTS, UNITS), rng.uniform(-1, 1, (2, 4 * UNITS))
    x, hidden = (
        rng.integers(-128, 128, shape, np.int8) for shape in [(1, 50, INPUTS), (50, OUTPUTS)]
    )
    cell = rng.integers(-3000, 3000, (50, UNITS), np.int16)
    layer = sw.QuantizedLstm(
        w, r, norm=norm, projection=p, unprojected_quantization=(1 / 100, -9), **CODING
    )
    _, next_hidden, next_cell = layer(x, hidden, cell)

    gates = ((x[0] - 3.0) / 64 @ real_w.T + hidden / 128 @ real_r.T).reshape(50, 4, UNITS)
    gates = (gates - gates.mean(2, keepdims=True)) / gates.std(2, keepdims=True)
    gates = (gates * norm[0].reshape(4, -1) + norm[1].reshape(4, -1)).swapaxes(0, 1)
    opened, output, kept = 1 / (1 + np.exp(-gates[:3]))
    assert np.abs(next_cell - (kept * cell + 2048 * opened * np.tanh(gates[3]))).max() < 0.6
    gated = np.round(100 * output * np.tanh(next_cell / 2048)) / 100
    # A level that rounds the other way moves an output by under half a step.
    assert np.abs(next_hidden - (128 * gated @ real_p.T).clip(-128, 127)).max() < 1


def test_refusals(rng):
    w, r = matrix(rng, 8, 3)[0], matrix(rng, 8, 2)[0]
    x = np.zeros((0, 1, 3), np.int8)
    assert [array.shape for array in sw.QuantizedLstm(w, r, **CODING)(x)] == [
        (0, 1, 2),
        (1, 2),
        (1, 2),
    ]
    for call, words in [
        (lambda: sw.QuantizedLstm(w[0], r, **CODING), "must be .levels, scale"),
        (lambda: sw.QuantizedLstm(w, w, **CODING), r"must be \[8, 2\]"),
        (lambda: sw.QuantizedLstm(w, r, cell_scale=0, **CODING), "scale is 0"),
        (lambda: sw.QuantizedLstm(w, r, norm=np.ones(8), **CODING), "norm is"),
        (lambda: sw.QuantizedLstm(w, r, **CODING)(x.astype(np.float32)), "x is float32"),
        (lambda: sw.QuantizedLstm(w, r, **CODING)(x, cell=np.zeros((1, 2))), "cell is float64"),
    ]:
        with pytest.raises(sw.Error, match=words):
            call()
