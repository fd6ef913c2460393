"""Running a model from Python: its inputs and outputs, its limits, and life in a busy process."""

import multiprocessing
import os
import pickle
import resource
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx_models import floats, load, parse
from peak_memory import in_new_process

import swath as sw
from swath import onnx_backend

NETWORK = parse(
    """(float[batch, 3, height, width] image) => (float[batch, 8] scores) {
        features = Conv<pads = [1, 1, 1, 1]>(image, w, b)
        active = Relu(features)
        pooled = GlobalAveragePool(active)
        flat = Flatten(pooled)
        scores = Softmax(flat)
    }""",
    w=floats(8, 3, 3, 3),
    b=floats(8),
)
IMAGE = floats(2, 3, 40, 50)
COUNTING = """(int64 trips, float x) => (y) {
    y = Loop(trips, "", x) <body = body (i, go, sum) => (go, next) { next = Add(sum, x) }>
}"""


def scores(model, image=IMAGE):
    return model.run({"image": image})["scores"]


def test_a_model_describes_itself():
    model = load(NETWORK)
    (image,) = model.inputs
    assert (image.name, image.dtype) == ("image", "float32")
    assert image.shape == ("batch", 3, "height", "width")
    assert repr(model.outputs) == "[scores: float32[batch, 8]]"


@pytest.mark.parametrize(
    ("feeds", "words"),
    [
        ({"x": IMAGE}, "no input 'x'"),
        ({}, "'image' is missing"),
        ({"image": IMAGE.astype(np.float64)}, r"is float64\[2, 3, 40, 50\]"),
        ({"image": IMAGE[0]}, r"is float32\[3, 40, 50\]"),
        ({"image": IMAGE.transpose(0, 2, 3, 1)}, r"is float32\[2, 40, 50, 3\]"),
    ],
)
def test_a_wrong_input_shows_what_is_expected(feeds, words):
    with pytest.raises(sw.Error, match=words + r".*image: float32\[batch, 3, height, width\]"):
        load(NETWORK).run(feeds)


@pytest.mark.parametrize("feeds", [IMAGE, None, {0: IMAGE}, {"image": "cat.png"}, {"image": None}])
def test_what_is_no_dict_of_arrays_is_refused(feeds):
    with pytest.raises(sw.Error, match="input"):
        load(NETWORK).run(feeds)


def test_a_failing_node_is_named_and_the_model_lives_on():
    model = load("(float[n] x, int64[1] i) => (y) { [lookup] y = Gather(x, i) }")
    with pytest.raises(sw.Error, match=r"node 'lookup' \(Gather\).*3"):
        model.run({"x": floats(3), "i": [3]})
    assert model.run({"x": floats(3), "i": [2]})["y"] == floats(3)[2]


def test_any_array_gives_the_answer_of_its_contiguous_copy():
    model = load(NETWORK)
    read_only = IMAGE.copy()
    read_only.flags.writeable = False
    for image in [
        IMAGE.transpose(0, 1, 3, 2),
        floats(2, 40, 50, 3).transpose(0, 3, 1, 2),
        IMAGE[::-1, ::-1, ::-2],
        read_only,
        np.broadcast_to(IMAGE[:1, :1, :1], IMAGE.shape),
        IMAGE.astype(">f4"),
        np.frombuffer(b"\0" + IMAGE.tobytes(), np.float32, offset=1).reshape(IMAGE.shape),
    ]:
        np.testing.assert_array_equal(
            scores(model, image), scores(model, np.array(image, "f4", order="C"))
        )


def test_outputs_are_the_callers_own():
    model = load(parse("(float[3] x) => (y, x, w) { y = Neg(x) }", w=floats(3)))
    x = np.ones(3, np.float32)
    kept = model.run({"x": x})
    for array in model.run({"x": x * 2}).values():
        array[:] = 7
    assert not np.shares_memory(kept["x"], x)
    assert model.run({"x": x})["w"].tolist() == floats(3).tolist()
    del model
    assert kept["y"].tolist() == [-1, -1, -1]


def test_bfloat16_goes_in_and_out():
    x = np.array([1.5, -3, 2**100], ml_dtypes.bfloat16)
    y = load("(bfloat16[3] x) => (y) { y = Add(x, x) }").run({"x": x[::-1]})["y"]
    assert y.dtype == x.dtype and y.tolist() == [2**101, -6, 3]


def test_any_tensor_can_be_an_output_even_one_that_fusion_removes():
    model = load(NETWORK)
    names = ["scores", "features", "b", "active", "image"]
    outputs = model.run({"image": IMAGE}, outputs=names)
    assert list(outputs) == names
    assert outputs["features"].min() < 0
    np.testing.assert_array_equal(outputs["active"], np.maximum(outputs["features"], 0))
    np.testing.assert_array_equal(outputs["b"], floats(8))
    np.testing.assert_allclose(outputs["scores"], scores(model), rtol=1e-5)
    assert list(model.run({"image": IMAGE}, outputs="flat")) == ["flat"]
    with pytest.raises(sw.Error, match="no tensor 'logits'. Its outputs are scores"):
        model.run({"image": IMAGE}, outputs=["logits"])


def test_an_initializer_listed_as_an_input_is_a_constant_unless_fed():
    model = load(parse("(float x, float w) => (y) { n = Neg(w) y = Mul(x, n) }", w=np.float32(2)))
    x = np.float32(3)
    assert [value.name for value in model.inputs] == ["x"]
    assert model.run({"x": x})["y"] == -6
    assert model.run({"x": x, "w": np.float32(5)})["y"] == -15
    assert model.run({"x": x})["y"] == -6


@pytest.mark.parametrize("operator", ["Expand", "Tile"])
def test_a_tensor_past_the_limit_is_refused(operator):
    graph = f"(float[1] x, int64[1] n) => (y) {{ y = {operator}(x, n) }}"
    with pytest.raises(sw.Error, match=f"past the limit of {4 << 30} bytes"):
        load(graph).run({"x": floats(1), "n": [2**40]})
    model = load(graph, limits=sw.ModelLimits(tensor_bytes=40))
    assert model.run({"x": floats(1), "n": [10]})["y"].shape == (10,)
    with pytest.raises(sw.Error, match="past the limit of 40 bytes"):
        model.run({"x": floats(1), "n": [11]})


def test_a_loop_past_the_limit_is_refused():
    limits = sw.ModelLimits(loop_trips=5)
    x = np.float32(1)
    assert load(COUNTING, limits=limits).run({"trips": 5, "x": x})["y"] == 6
    with pytest.raises(sw.Error, match="limit of 5 loop trips"):
        load(COUNTING, limits=limits).run({"trips": 6, "x": x})
    endless = COUNTING.replace('Loop(trips, ""', 'Loop("", ""')
    with pytest.raises(sw.Error, match="limit of 5 loop trips"):
        load(endless, limits=limits).run({"trips": 0, "x": x})


@pytest.mark.parametrize("method", [sw.Model.run, sw.Model.profile])
def test_ctrl_c_ends_a_run(method):
    model = load(COUNTING, limits=sw.ModelLimits(loop_trips=2**62))
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    # A process started in the background inherits a SIGINT that is ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        method(model, {"trips": 2**62, "x": np.float32(1)})
    signal.signal(signal.SIGINT, previous)
    assert model.run({"trips": 2, "x": np.float32(1)})["y"] == 3


def test_eight_threads_get_the_same_bits():
    images = [IMAGE[..., :width] for width in range(30, 50)] * 8
    alone = load(NETWORK, context=sw.Context(threads=1))
    shared = load(NETWORK, context=sw.Context(threads=3))
    with ThreadPoolExecutor(8) as pool:
        for image, actual in zip(
            images, pool.map(lambda x: scores(shared, x), images), strict=True
        ):
            np.testing.assert_array_equal(actual, scores(alone, image))


def in_child(action):
    child = multiprocessing.get_context("fork").Process(target=action, daemon=True)
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


def memory_bytes():
    """The process's address space, and how much of it is resident."""
    pages = Path("/proc/self/statm").read_text().split()
    return int(pages[0]) * resource.getpagesize(), int(pages[1]) * resource.getpagesize()


def test_a_forked_child_runs_and_destroys_an_inherited_model():
    models = [load(NETWORK, context=sw.Context(threads=3))]
    expected = scores(models[0])

    def child():
        np.testing.assert_array_equal(scores(models[0]), expected)
        assert scores(models.pop(), IMAGE[:1, :, 1:]).shape == (1, 8)

    in_child(child)
    np.testing.assert_array_equal(scores(models[0]), expected)


def test_running_out_of_memory_is_an_error_that_the_model_survives():
    def child():
        model = load(NETWORK, context=sw.Context(threads=1))
        expected = scores(model)
        large = np.zeros((1, 3, 4000, 4000), np.float32)
        resource.setrlimit(resource.RLIMIT_AS, (memory_bytes()[0] + (32 << 20), -1))
        with pytest.raises(sw.Error, match="out of memory"):
            scores(model, large)
        np.testing.assert_array_equal(scores(model), expected)

    in_child(child)


def growth_over_a_thousand_shapes():
    model = load(NETWORK, context=sw.Context(threads=1))
    image = floats(1, 3, 64, 64)
    shapes = [(height, width) for height in range(64, 24, -1) for width in range(64, 34, -1)]
    resident = []
    for height, width in shapes:
        scores(model, image[..., :height, :width])
        resident.append(memory_bytes()[1])
    return resident[-1] - resident[199]


def test_memory_levels_off_over_a_thousand_shapes():
    # In this process, the kernel may at any time fill out huge pages that earlier tests asked for.
    assert in_new_process(growth_over_a_thousand_shapes) < 1 << 20


def test_a_model_is_pickled_by_its_source_and_options(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.onnx").write_bytes(NETWORK.SerializeToString())
    from_path, from_bytes = pickle.dumps(sw.Model("net.onnx")), pickle.dumps(load(NETWORK))
    assert len(from_path) < NETWORK.ByteSize() < len(from_bytes)
    monkeypatch.chdir("/")
    for pickled in (from_path, from_bytes):
        np.testing.assert_array_equal(scores(pickle.loads(pickled)), scores(load(NETWORK)))
    limited = pickle.loads(pickle.dumps(load(COUNTING, limits=sw.ModelLimits(loop_trips=5))))
    with pytest.raises(sw.Error, match="limit of 5 loop trips"):
        limited.run({"trips": 6, "x": np.float32(1)})


def test_the_backend_interface():
    expected = scores(load(NETWORK))
    prepared = onnx_backend.prepare(NETWORK)
    for inputs in (IMAGE, [IMAGE], {"image": IMAGE}):
        outputs = prepared.run(inputs)
        np.testing.assert_array_equal(outputs[0], expected)
        np.testing.assert_array_equal(outputs["scores"], expected)
    np.testing.assert_array_equal(onnx_backend.run_model(NETWORK, [IMAGE])[0], expected)
    (active,) = onnx_backend.run_node(NETWORK.graph.node[1], [IMAGE])
    np.testing.assert_array_equal(active, np.maximum(IMAGE, 0))
    assert onnx_backend.supports_device("CPU") and not onnx_backend.supports_device("CUDA")
    with pytest.raises(sw.Error, match="CUDA"):
        onnx_backend.prepare(NETWORK, "CUDA")
    with pytest.raises(sw.Error, match=r"\['image'\], but was given 2"):
        prepared.run([IMAGE, IMAGE])


def test_metadata_is_read_and_kept_by_pickles():
    proto = parse("(float[1] x) => (float[1] y) { y = Relu(x) }")
    assert load(proto).metadata == {}
    entries = {"character": "a\nß\n字", "empty": ""}
    onnx.helper.set_model_props(proto, entries)
    assert pickle.loads(pickle.dumps(load(proto))).metadata == entries
    damaged = proto.SerializeToString().replace("ß".encode(), b"\xff\xff")
    assert sw.Model(damaged).metadata["character"] == "a\n\ufffd\ufffd\n字"
