"""Small ONNX models, written in ONNX's own text syntax."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

import swath as sw


def parse(graph, /, *, opset=21, **constants):
    """`graph` is "(inputs) => (outputs) { nodes }", perhaps with functions after it."""
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} main {graph}")
    for name, value in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return model


def function(text):
    return f'<domain: "local", opset_import: ["": 21, "local": 1]> {text}'


def load(model, **options):
    return sw.Model(
        (parse(model) if isinstance(model, str) else model).SerializeToString(), **options
    )


def floats(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def steps(model, feeds):
    """The operators that are left to do in a run."""
    return [layer.op for layer in model.profile(feeds)]


def expect_as_onnx_runtime(model, *samples, rtol=1e-5, **options):
    """Runs each dict of inputs, on one model for each engine, and returns ours."""
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.log_severity_level = 3
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    peer = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    ours = load(model, **options)
    for feeds in samples:
        for actual, expected in zip(ours.run(feeds).values(), peer.run(None, feeds), strict=True):
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            tolerance = rtol * np.abs(expected).max(initial=0) if actual.dtype.kind == "f" else 0
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)
    return ours
