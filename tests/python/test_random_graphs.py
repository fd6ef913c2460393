"""Random graphs give ONNX Runtime's answer, with passes and without. See random_graphs/."""

import numpy as np
import onnx
import pytest
from onnx_models import floats, parse
from random_graphs import compare
from random_graphs.generate import random_graph
from random_graphs.shrink import report, shrink


@pytest.fixture(scope="module")
def judge():
    with compare.Judge() as judge:
        yield judge


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_random_graphs(judge, first):
    reports = [report(judge, seed, *random_graph(seed)) for seed in range(first, first + 100)]
    assert not any(reports), "\n\n".join(filter(None, reports))


def test_a_slightly_wrong_answer_is_a_fault(monkeypatch):
    model = parse("(float[4, 8] x) => (float[4, 3] y) { y = MatMul(x, w) }", w=floats(8, 3))
    samples = [{"x": floats(4, 8, seed=seed)} for seed in (1, 2)]
    assert compare.find_fault(model, samples) is None
    right = compare.answers
    monkeypatch.setattr(
        compare, "answers", lambda *a, **k: [y * np.float32(1.0001) for y in right(*a, **k)]
    )
    assert compare.find_fault(model, samples)[0] == "wrong"


def test_a_failure_shrinks_to_the_node_that_causes_it():
    def dislikes_concat(model, samples):
        return ("wrong", "") if any(n.op_type == "Concat" for n in model.graph.node) else None

    graphs = (random_graph(seed) for seed in range(100))
    model, samples = next(g for g in graphs if len(g[0].graph.node) > 10 and dislikes_concat(*g))
    small, fed = shrink(dislikes_concat, model, samples, "wrong")
    assert [node.op_type for node in small.graph.node] == ["Concat"], onnx.printer.to_text(small)
    assert compare.find_fault(small, fed) is None
