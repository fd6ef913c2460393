"""`swath.ort` answers as ONNX Runtime's Python interface does."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_models import floats, parse

import swath as sw
import swath.ort as ort

X = floats(2, 3)


@pytest.fixture
def path(tmp_path):
    model = parse(
        """(float[batch, 3] x, optional(double[?]) unused, seq(int64[2]) rows)
            => (float[batch, 3] y, bool[batch, 3] z, int64 count) {
            y = Mul(x, w)  z = IsNaN(y)  count = SequenceLength(rows)
        }""",
        w=floats(3),
    )
    model.producer_name, model.domain, model.model_version = "maker", "org.example", 300
    model.doc_string, model.graph.doc_string = "A model, née Modell", "Its graph"
    onnx.helper.set_model_props(model, {"classes": "cat\n狗"})
    onnx.save(model, tmp_path / "net.onnx")
    return tmp_path / "net.onnx"


def described(session):
    fields = [name for name in dir(onnxruntime.ModelMetadata) if not name.startswith("_")]
    return (
        [(v.name, v.type, v.shape) for v in session.get_inputs() + session.get_outputs()],
        {name: getattr(session.get_modelmeta(), name) for name in fields},
        session.get_providers(),
        session.get_provider_options(),
    )


def tuned(module):
    options = module.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = module.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.execution_mode = module.ExecutionMode.ORT_PARALLEL
    options.enable_cpu_mem_arena = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "1")
    options.add_free_dimension_override_by_name("batch", 2)
    return options


@pytest.mark.parametrize("options", [tuned, lambda module: None])
@pytest.mark.parametrize("source", [str, lambda path: path, lambda path: path.read_bytes()])
def test_one_program_on_both(path, source, options):
    def program(module):
        session = module.InferenceSession(source(path), options(module), ["CPUExecutionProvider"])
        feeds = {"x": X, "rows": [np.array([1, 2])]}
        return (
            described(session),
            session.run(None, feeds),
            session.run(["z", "y"], feeds | {"x": X.tolist()}, module.RunOptions()),
        )

    np.testing.assert_equal(program(ort), program(onnxruntime))


def test_options_have_the_same_fields_defaults_and_numbers():
    for name in ["GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"]:
        for member, value in getattr(onnxruntime, name).__members__.items():
            assert getattr(ort, name)[member] == int(value)
    for name in ["SessionOptions", "RunOptions"]:
        ours, theirs = getattr(ort, name)(), getattr(onnxruntime, name)()
        for field in dir(theirs):
            if not field.startswith("_") and not callable(value := getattr(theirs, field)):
                assert getattr(ours, field) == getattr(value, "value", value)
        with pytest.raises(AttributeError):
            ours.misspelled = 1


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("add_initializer", ("w", X)),
        ("add_external_initializers", (["w"], [X])),
        ("register_custom_ops_library", ("ops.so",)),
        ("add_session_config_entry", ("session.set_denormal_as_zero", "1")),
        ("add_session_config_entry", ("optimization.enable_gelu_approximation", "1")),
        ("add_session_config_entry", ("session.qdq_matmulnbits_accuracy_level", "4")),
    ],
)
def test_what_would_change_an_answer_is_refused(method, arguments):
    with pytest.raises(sw.Error, match="could change the model's answers"):
        getattr(ort.SessionOptions(), method)(*arguments)


def test_the_thread_count_is_followed(path, monkeypatch):
    counts = []
    real = sw.Context
    monkeypatch.setattr(sw, "Context", lambda threads: counts.append(threads) or real(threads))
    ort.InferenceSession(path, ort.SessionOptions(intra_op_num_threads=3))
    assert counts == [3]


def test_another_provider_gives_the_cpu_and_a_warning(path):
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = ort.InferenceSession(path, providers=[("CUDAExecutionProvider", {})])
    assert session.get_providers() == ["CPUExecutionProvider"]


def test_refusals(path):
    session, feeds = ort.InferenceSession(path), {"x": X, "rows": []}
    with pytest.raises(sw.Error, match="no output 'w'"):
        session.run(["w"], feeds)
    with pytest.raises(sw.Error, match="'x' is float64"):
        session.run(None, feeds | {"x": X.astype(float)})
    with pytest.raises(sw.Error, match="cancelled"):
        session.run(None, feeds, ort.RunOptions(terminate=True))
    with pytest.raises(sw.Error, match="optimized_model_filepath"):
        ort.InferenceSession(path, ort.SessionOptions(optimized_model_filepath="saved.onnx"))
    with pytest.raises(sw.Error, match="cannot load"):
        ort.InferenceSession(b"not a model")
