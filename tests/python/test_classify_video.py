"""The example that reads raw video, which is found on PATH."""

import re
import subprocess

import numpy as np
import onnx
import pytest

import swath as sw

RED, GREEN, BLUE = np.eye(3, dtype=np.uint8) * 255


@pytest.fixture
def model(tmp_path):
    """Its three classes are the channels' means."""
    text = """
        <ir_version: 10, opset_import: ["": 13]>
        colours (float[N, 3, 16, W] image) => (float[N, 3] scores) {
            scores = ReduceMean<axes = [2, 3], keepdims = 0>(image)
        }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "colours.onnx")
    return tmp_path / "colours.onnx"


def raw_frame(colour, pixel_format, height, width):
    if pixel_format == "rgb24":
        return colour.tobytes() * (height * width)
    y, _, (u, v) = sw.convert_color(np.tile(colour, (2, 2, 1)), "rgb", "nv12").tolist()
    blocks = ((height + 1) // 2) * ((width + 1) // 2)
    chroma = [u, v] * blocks if pixel_format == "nv12" else [u] * blocks + [v] * blocks
    return bytes(y[:1] * (height * width) + chroma)


def run(*arguments, frames=b""):
    done = subprocess.run(["classify_video", *arguments], input=frames, capture_output=True)
    return done.returncode, done.stdout.decode().splitlines(), done.stderr.decode()


@pytest.mark.parametrize(("height", "width"), [(48, 64), (31, 45)])
@pytest.mark.parametrize("pixel_format", ["nv12", "yuv420p", "rgb24"])
def test_classifies_each_frame_and_reports_the_rate(model, pixel_format, height, width):
    frames = b"".join(raw_frame(c, pixel_format, height, width) for c in (BLUE, RED, GREEN))
    status, lines, notes = run(model, f"{width}x{height}", pixel_format, frames=frames)
    assert status == 0, notes
    white = (1 - np.array([0.485, 0.456, 0.406])) / [0.229, 0.224, 0.225]
    expected = [[frame, best, white[best]] for frame, best in enumerate([2, 0, 1])]
    np.testing.assert_allclose(np.loadtxt(lines), expected, atol=0.02)  # a level is 0.018
    assert float(re.search(r"3 frames, ([\d.]+) frames per second\n$", notes)[1]) > 0


def test_a_full_disk_is_an_error(model):
    with open("/dev/full", "w") as full:
        command = ["classify_video", model, "4x4", "nv12"]
        done = subprocess.run(command, input=bytes(24), stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert b"cannot be written" in done.stderr


def test_a_cut_frame_is_an_error_after_the_whole_ones(model):
    status, lines, notes = run(model, "4x4", "nv12", frames=bytes(24 + 23))
    assert (status, len(lines)) == (1, 1)
    assert "23 bytes of 24" in notes


@pytest.mark.parametrize(
    ("size", "pixel_format", "words"),
    [
        ("4x4", "nv12", "no frames"),
        ("4x-4", "nv12", "WIDTHxHEIGHT"),
        ("4x400000", "nv12", "WIDTHxHEIGHT"),
        ("4x4", "p010le", "nv12, yuv420p or rgb24"),
    ],
)
def test_refusals_name_the_cause(model, size, pixel_format, words):
    status, lines, notes = run(model, size, pixel_format)
    assert (status, lines) == (1, [])
    assert words in notes
