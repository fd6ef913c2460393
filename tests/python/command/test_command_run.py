"""swath run: classes, many files, and what it writes."""

import json
import os
import pty
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
import scipy.special
from onnx import TensorProto
from onnx.helper import make_node
from PIL import Image

SCORES = [0.5, 3, -1, 2]


@pytest.fixture
def classify(model):
    np.save("x.npy", np.array([SCORES], np.float32))
    return ["run", model(("n", 4)), "x.npy"]


def column(top, key):
    return [entry[key] for entry in top]


def test_top_classes(swath, classify):
    assert swath.json(*classify, "--top", 2)["top"] == [
        {"index": 1, "score": 3, "label": None},
        {"index": 3, "score": 2, "label": None},
    ]
    top = swath.json(*classify, "--softmax")["top"]
    assert column(top, "score") == pytest.approx(sorted(scipy.special.softmax(SCORES))[::-1])


def test_ties_nan_and_batches(swath, classify):
    np.save("x.npy", np.array([[np.nan, 1, 1, -np.inf], SCORES], np.float32))
    tops = swath.json(*classify, "--top", 9)["top_of_each"]
    assert [column(top, "index") for top in tops] == [[1, 2, 3, 0], [1, 3, 0, 2]]


@pytest.mark.parametrize(
    ("scores", "flags", "words"),
    [
        ([np.nan, 1, 2, 3], ["--top", 1], "x.npy: 1 score is NaN"),
        ([np.nan, 1, np.nan, 3], ["--json", "--softmax"], "2 scores are NaN"),
        ([np.inf, 1, 2, 3], ["--softmax"], "the softmax is NaN"),
    ],
)
def test_nan_scores_get_a_note(swath, classify, scores, flags, words):
    assert "NaN" not in swath(*classify, *flags).stderr
    np.save("x.npy", np.array([scores], np.float32))
    assert words in swath(*classify, *flags).stderr


def test_a_summary_counts_nans_apart(swath, model):
    np.save("x.npy", np.array([[np.nan, 1, 2, 3, 4], [5, 6, 7, 8, 9]], np.float32))
    assert "from 1 to 9, mean 5, and 1 NaN" in swath("run", model(), "x.npy").stdout


def test_a_folder_goes_on_past_a_bad_file(swath, model):
    Path("photos").mkdir()
    names = ["a.png", 'b "\n.JPG', os.fsdecode(b"d\xff.png")]
    for name, colour in zip(names, ["red", "lime", "blue"], strict=True):
        Image.new("RGB", (9, 7), colour).save(Path("photos", name))
    for name in ["c.jpg", "._a.png", "notes.txt"]:
        Path("photos", name).write_text("no picture")

    done = swath("run", model((1, 3, 1, 1)), "photos", "missing.png", "--json", status=1)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert column(lines, "input") == ["photos/a.png", 'photos/b "\n.JPG', "photos/d\ufffd.png"]
    assert [line["top"][0]["index"] for line in lines] == [0, 1, 2]
    for part in ["photos/c.jpg: not a", "missing.png: No such", "2 of 5 files", "passing over 1"]:
        assert part in done.stderr
    assert done.stderr.count("centre crop") == 1
    assert "\r" not in done.stderr


def test_progress_shows_on_a_terminal(classify):
    screen, terminal = pty.openpty()
    subprocess.run(
        ["swath", *classify, "x.npy"], stdout=subprocess.PIPE, stderr=terminal, check=True
    )
    assert b"\r\x1b[K2 of 2" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_several_inputs_and_outputs(swath, model):
    nodes = [make_node("Sub", ["a", "b"], ["../d"]), make_node("Neg", ["../d"], ["e"])]
    path = model((2, 2), nodes=nodes, inputs="ab", outputs=["../d", "e"])
    np.save("5.npy", np.full((2, 2), 5, np.float32))
    np.save("2.npy", np.full((2, 2), 2, np.float32))

    assert "e: float32[2, 2]  -3, -3, -3, -3" in swath("run", path, "5.npy", "2.npy").stdout
    outputs = swath.json("run", path, "b=5.npy", "2.npy", "-o", "out")["outputs"]
    assert column(outputs, "file") == ["out/___d.npy", "out/e.npy"]
    assert [np.load(file)[0, 0] for file in column(outputs, "file")] == [-3, 3]
    swath("run", path, "5.npy", "2.npy", "--tensor", "e", "-o", "e.npy")
    assert np.load("e.npy")[0, 0] == -3

    assert "a: float32[2, 2]; b: " in swath.refusal("run", path, "5.npy")
    assert "twice" in swath.refusal("run", path, "a=5.npy", "a=2.npy")
    assert "one too many" in swath.refusal("run", path, "5.npy", "2.npy", "5.npy")
    assert "--tensor" in swath.refusal("run", path, "5.npy", "2.npy", "-o", "e.npy")


@pytest.mark.parametrize("shape", [(1, 3, 6, 8), (1, 6, 8, 3)])
def test_a_picture_out(swath, model, rng, shape):
    pixels = rng.integers(256, size=(6, 8, 3), dtype=np.uint8)
    Image.fromarray(pixels).save("in.png")
    run = ["run", model(shape), "in.png", "--mean", 0.5, "--std", 0.5, "-o", "out.png"]
    assert "clipped" in swath(*run).stderr
    assert "clipped" not in swath(*run, "--range=-1,1").stderr
    np.testing.assert_array_equal(Image.open("out.png"), pixels)
    assert "not a score for each class" in swath.refusal(*run, "--top", 1)


def test_a_map_of_classes_keeps_its_numbers(swath, model):
    np.save("x.npy", np.array([[[0, 7], [20, 1]]]))
    swath("run", model(None, TensorProto.INT64), "x.npy", "-o", "out", "--format", "png")
    assert np.asarray(Image.open("out/x.png")).tolist() == [[0, 7], [20, 1]]


def test_inputs_and_earlier_results_are_not_replaced(swath, model):
    Image.new("RGB", (4, 4), "red").save("a.png")
    Image.new("RGB", (4, 4), "blue").save("a.jpg")
    before = Path("a.png").read_bytes()
    assert "left as it is" in swath.refusal("run", model(), "a.png", "-o", ".", "--format", "png")
    assert Path("a.png").read_bytes() == before
    assert "left as it is" in swath("run", model(), "a.png", "a.jpg", "-o", "out", status=1).stderr
    assert np.load("out/a.npy")[0, :, 0, 0].argmax() == 0
    assert "must be a folder" in swath.refusal("run", model(), "a.png", "a.jpg", "-o", "y.npy")


@pytest.mark.parametrize("killed", [False, True])
def test_a_write_that_fails_leaves_the_old_file(swath, model, killed):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed else signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    np.save("x.npy", np.zeros((100, 100), np.float32))
    Path("y.npy").write_text("old")
    status = -signal.SIGXFSZ if killed else 1
    run = ["run", model(), "x.npy", "-o", "y.npy"]
    message = swath.refusal(*run, status=status, preexec_fn=limit_file_size)
    assert killed or "cannot write y.npy: File too large" in message
    assert Path("y.npy").read_text() == "old"
    assert sorted(os.listdir()) == ["model.onnx", "x.npy", "y.npy"]


def test_ctrl_c_stops_it_between_whole_lines(classify):
    os.mkfifo("never.npy")
    with subprocess.Popen(
        ["swath", *classify, "never.npy", "--json"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        first = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == -signal.SIGINT
    assert json.loads(first)["input"] == "x.npy"


def test_ctrl_c_stops_a_long_run_and_writes_nothing(swath):
    endless = """<ir_version: 8, opset_import: ["": 17]>
    net (float[1, 3, 2, 2] x) => (float y) {
        forever = Constant<value = bool {1}>()
        y = Loop("", forever, x) <body = step (int64 i, bool go, float a) => (bool on, float b) {
            on = Identity(go)
            b = Neg(a)
        }>
    }"""
    onnx.save(onnx.parser.parse_model(endless), "model.onnx")
    Image.new("RGB", (2, 2)).save("a.png")
    with subprocess.Popen(
        ["swath", "run", "model.onnx", "a.png", "-o", "y.npy", "--max-loop-trips", "9" * 12],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert b"centre crop" in process.stderr.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.2)
            process.send_signal(signal.SIGINT)
            assert process.wait(10) == -signal.SIGINT
        finally:
            process.kill()
    assert sorted(os.listdir()) == ["a.png", "model.onnx"]
