"""The command is found on PATH. Each test runs it in a folder of its own."""

import json
import subprocess

import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper


class Command:
    def __call__(self, *arguments, status=0, **options):
        done = subprocess.run(
            ["swath", *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=60,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def refusal(self, *arguments, status=1, **options):
        done = self(*arguments, status=status, **options)
        assert done.stdout == ""
        return done.stderr


@pytest.fixture
def swath(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture
def model(swath):
    """Saves a graph as model.onnx. By default it copies its input x to its output y."""

    def save(
        shape=None, dtype=TensorProto.FLOAT, *, nodes=None, inputs="x", outputs="y", **weights
    ):
        graph = helper.make_graph(
            nodes or [helper.make_node("Identity", ["x"], ["y"])],
            "test",
            [helper.make_tensor_value_info(name, dtype, shape) for name in inputs],
            [helper.make_empty_tensor_value_info(name) for name in outputs],
            [numpy_helper.from_array(value, name) for name, value in weights.items()],
        )
        opsets = [helper.make_opsetid("", 17)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), "model.onnx")
        return "model.onnx"

    return save
