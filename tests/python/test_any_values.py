"""Sequences and optionals as a model's inputs and outputs. ONNX's node cases have more."""

import numpy as np
import pytest
from onnx_models import floats, load

import swath as sw

GROW = """(seq(float[?, 2]) rows, optional(float[?, 2]) extra)
    => (seq(float[?, 2]) longer, optional(float[?, 2]) same) {
    has = OptionalHasElement(extra)
    longer = If(has) <
        then_branch = a () => (t) { x = OptionalGetElement(extra)  t = SequenceInsert(rows, x) },
        else_branch = b () => (kept) { kept = Identity(rows) }>
    same = Identity(extra)
}"""


def test_they_are_declared():
    rows, extra = load(GROW).inputs
    assert (rows.is_sequence, rows.is_optional, rows.dtype) == (True, False, "float32")
    assert repr(rows) == "rows: sequence of float32[?, 2]"
    assert repr(extra) == "extra: optional float32[?, 2]"


def test_lists_and_none_go_in_and_come_out():
    model = load(GROW)
    a, b = floats(2, 3).T, floats(1, 2)
    for feeds, longer in [
        ({"rows": [a], "extra": b}, [a, b]),
        ({"rows": (a, [[1, 2]]), "extra": None}, [a, np.array([[1, 2]], np.float32)]),
        ({"rows": []}, []),
        ({"rows": [], "extra": a}, [a]),
    ]:
        outputs = model.run(feeds)
        np.testing.assert_equal(outputs, {"longer": longer, "same": feeds.get("extra")})
        assert not any(np.shares_memory(y, a) for y in outputs["longer"])


@pytest.mark.parametrize(
    ("feeds", "words"),
    [
        ({"rows": floats(1, 2)}, "'rows' is a tensor. The model expects rows: sequence of"),
        ({"rows": None}, "'rows' is empty"),
        ({"rows": [floats(1, 2), floats(2, 3)]}, r"'rows' is float32\[2, 3\]"),
        ({"rows": ["text"]}, "input 'rows'"),
        ({"rows": [], "extra": np.zeros((1, 2))}, "'extra' is float64"),
        ({"rows": [], "other": None}, "no input 'other'"),
        ({}, "'rows' is missing"),
    ],
)
def test_refusals(feeds, words):
    with pytest.raises(sw.Error, match=words):
        load(GROW).run(feeds)


def test_an_empty_optional_has_no_element_to_get():
    with pytest.raises(sw.Error, match="the optional is empty"):
        load("(optional(float[2]) x) => (y) { y = OptionalGetElement(x) }").run({})
