"""Where each command may write, and what it says when it cannot."""

import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

X = np.arange(4, dtype=np.float32).reshape(2, 2)
# Each ends with the flag that names its destination.
WRITERS = {
    "run": ["run", "model.onnx", "x.npy", "-o"],
    "bench": ["bench", "model.onnx", "x=x.npy", "--runs", "1", "--trace"],
    "remap": ["remap", "x.npy", "--map-x", "columns.npy", "--map-y", "rows.npy", "-o"],
}


@pytest.fixture(autouse=True)
def files(model):
    model(nodes=[make_node("Mul", ["x", "w"], ["y"])], w=np.ones((2, 2), np.float32))
    rows, columns = np.indices((2, 2), np.float32)
    for name, array in {"x": X, "rows": rows, "columns": columns}.items():
        np.save(name, array)


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(
    ("command", "read"),
    [
        *[("run", name) for name in ["model.onnx", "x.npy", "model.labels.txt"]],
        *[("bench", name) for name in ["model.onnx", "x.npy"]],
        *[("remap", name) for name in ["x.npy", "rows.npy", "columns.npy"]],
    ],
)
def test_what_is_read_is_not_written_over(swath, command, read, link):
    Path("model.labels.txt").write_text("a\nb\n")
    before = Path(read).read_bytes()
    link(read, "alias.npy")
    assert "left as it is" in swath.refusal(*WRITERS[command], "alias.npy")
    assert read in swath.refusal(*WRITERS[command], f"./{read}")
    assert Path(read).read_bytes() == before


@pytest.mark.parametrize(
    ("command", "name"), [("bench", "weights.bin"), ("bench", "w" * 200), ("run", "weights.npy")]
)
def test_external_weights_are_not_written_over(swath, command, name):
    proto = onnx.load("model.onnx")
    onnx.save(proto, "model.onnx", save_as_external_data=True, location=name, size_threshold=0)
    assert "left as it is" in swath.refusal(*WRITERS[command], name)
    assert np.fromfile(name, np.float32).tolist() == [1] * 4


@pytest.mark.parametrize("command", WRITERS)
def test_destinations_that_cannot_be_written(swath, command):
    Path("y.npy").write_text("old")
    Path("y.npy").chmod(0o444)
    assert "cannot write y.npy: it is read-only" in swath.refusal(*WRITERS[command], "y.npy")
    assert Path("y.npy").read_text() == "old"
    assert "no such folder" in swath.refusal(*WRITERS[command], "absent/y.npy")
    assert "/dev/full: No space left" in swath.refusal(*WRITERS[command], "/dev/full")


def test_a_folder_keeps_its_read_only_files_and_is_not_made_over_a_file(swath):
    swath(*WRITERS["run"], "out")
    Path("out/x.npy").chmod(0o444)
    assert "read-only" in swath.refusal(*WRITERS["run"], "out")
    Path("notes").touch()
    assert "cannot make the folder notes: " in swath.refusal(*WRITERS["run"], "notes")


@pytest.mark.parametrize("command", WRITERS)
def test_dev_null(swath, command):
    swath(*WRITERS[command], "/dev/null")
    assert Path("/dev/null").is_char_device()


def test_dev_null_takes_many_results(swath):
    done = swath("run", "model.onnx", "x.npy", "rows.npy", "-o", "/dev/null", "--format", "png")
    assert done.stdout.count("written to /dev/null") == 2


@pytest.mark.parametrize("command", ["run", "remap"])
def test_a_pipe_gets_an_array(swath, command):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        swath(*WRITERS[command], "pipe")
        np.testing.assert_array_equal(np.load(io.BytesIO(pipe.read())), X)


def test_standard_output_is_added_to_when_it_is_a_file():
    Path("log").write_text('"earlier"\n')
    with open("log", "a") as log:
        command = ["swath", *WRITERS["bench"], "/dev/stdout", "--json"]
        subprocess.run(command, stdout=log, check=True)
    earlier, trace, report = map(json.loads, Path("log").read_text().splitlines())
    assert (earlier, list(trace), report["runs"]) == ("earlier", ["traceEvents"], 1)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--version"],
        ["--help"],
        ["run", "--help"],
        ["kernels"],
        ["inspect", "model.onnx", "--json"],
        [*WRITERS["run"], "y.npy"],
    ],
    ids=" ".join,
)
def test_a_full_disk_is_a_failure(arguments):
    with open("/dev/full", "w") as full:
        done = subprocess.run(["swath", *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert "cannot write to standard output: No space left" in done.stderr
