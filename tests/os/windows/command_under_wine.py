"""Runs build/windows/bin/swath.exe under Wine. `./dev windows` sets that up and runs this file."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

COMMAND = Path(__file__).resolve().parents[3] / "build/windows/bin/swath.exe"
# No one code page holds any of these names.
MODEL = "modèles/größe-模型.onnx"
WEIGHTS = "βάρη-😀.bin"
PHOTO = "фото/café-写真.png"
PIXELS = np.random.default_rng(1).integers(0, 256, (6, 8, 3), np.uint8)
AS_STORED = ("--scale", "1", "--mean", "0", "--std", "1")


def swath(*arguments, status=0, stdout=subprocess.PIPE):
    done = subprocess.run(
        ["wine", COMMAND, *arguments], stdout=stdout, stderr=subprocess.PIPE, timeout=60
    )
    assert done.returncode == status, done.stderr
    return (done.stderr if status else done.stdout or b"").decode()


def listing():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """A photo, and a model that takes each sample from 255, which it holds as external data."""
    monkeypatch.chdir(tmp_path)
    for path in (MODEL, PHOTO):
        Path(path).parent.mkdir()
    graph = helper.make_graph(
        [helper.make_node("Sub", ["white", "x"], ["y"])],
        "negative",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 6, 8])],
        [helper.make_empty_tensor_value_info("y")],
        [numpy_helper.from_array(np.float32([255]), "white")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, MODEL, save_as_external_data=True, location=WEIGHTS, size_threshold=0)
    Image.fromarray(PIXELS).save(PHOTO)


def is_the_negative(path):
    return np.array_equal(np.load(path)[0].transpose(1, 2, 0), 255 - PIXELS)


def test_a_model_a_photo_and_a_result_have_foreign_names():
    before = listing()
    for _ in ("writes", "replaces"):
        assert "résultat-結果.npy" in swath(
            "run", MODEL, PHOTO, *AS_STORED, "-o", "résultat-結果.npy"
        )
        assert is_the_negative("résultat-結果.npy")
    assert listing().keys() - before.keys() == {"résultat-結果.npy"}


def test_a_folder_of_photos_gives_a_folder_of_images():
    swath("run", MODEL, "фото", *AS_STORED, "--range", "0,255", "--format", "png", "-o", "出力\\ü")
    assert np.array_equal(Image.open("出力/ü/café-写真.png"), 255 - PIXELS)


def test_a_jpeg_is_turned_upright_and_written():
    exif = Image.Exif()
    exif[0x0112] = 6  # the orientation
    Image.fromarray(PIXELS).save("côté.jpg", exif=exif, subsampling=0)
    swath("remap", "côté.jpg", "--distortion", "0,0,0,0", "-o", "正.npy")
    assert np.array_equal(np.load("正.npy"), np.rot90(Image.open("côté.jpg"), -1))
    swath("remap", "正.npy", "--distortion", "0,0,0,0", "-o", "正.jpg")
    assert Image.open("正.jpg").size == (6, 8)


def test_labels_are_found_beside_the_model():
    Path("modèles/größe-模型.labels.txt").write_text(
        "".join(f"猫{i}\n" for i in range(144)), "utf-8"
    )
    model = onnx.load(MODEL)
    model.graph.node[0].output[0] = "image"
    model.graph.node.append(helper.make_node("Flatten", ["image"], ["y"]))
    onnx.save(model, MODEL)
    darkest = PIXELS.transpose(2, 0, 1).argmin()
    assert f"猫{darkest}" in swath("run", MODEL, PHOTO, *AS_STORED)


@pytest.mark.parametrize("name", [PHOTO, "ФОТО\\CAFÉ-写真.PNG", "link.png"])
def test_an_input_is_not_overwritten_under_any_name(name):
    os.link(PHOTO, "link.png")
    before = listing()
    assert "is an input" in swath("run", MODEL, PHOTO, "-o", name, status=1)
    assert listing() == before


def test_external_weights_are_not_overwritten():
    trace = f"modèles/{WEIGHTS}"
    assert "is an input" in swath("bench", MODEL, "--runs", "1", "--trace", trace, status=1)


def test_nul_takes_results():
    before = listing()
    swath("run", MODEL, PHOTO, "-o", "NUL")
    assert listing() == before


def test_a_result_on_standard_output_keeps_its_line_feeds():
    with open("out.npy", "wb") as output:
        swath("run", MODEL, PHOTO, *AS_STORED, "-o", "out.npy", stdout=output)
    assert is_the_negative("out.npy")


def test_errors_name_the_file_and_leave_nothing():
    for photo in ("abîmé.png", "abîmé.jpg", "abîmé.npy"):
        if photo.endswith(".npy"):
            np.save(photo, np.zeros((1, 3, 6, 8), np.float32))
        else:
            Image.fromarray(PIXELS).save(photo)
        Path(photo).write_bytes(Path(photo).read_bytes()[:-40])
        before = listing()
        assert f"{photo}: " in swath("run", MODEL, photo, "-o", "ü.npy", status=1)
        assert listing() == before
    assert "cannot read 無い.onnx: " in swath("inspect", "無い.onnx", status=1)
    assert "there is no such folder" in swath("run", MODEL, PHOTO, "-o", "無い/a.npy", status=1)


def test_kernels_reports_the_machine():
    assert json.loads(swath("kernels", "--json"))["families"]
