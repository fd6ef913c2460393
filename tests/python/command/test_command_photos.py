"""Real networks on a real photo, from the export script to the answer."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import skimage.data

pytestmark = pytest.mark.full

EXPORT = Path(__file__).resolve().parents[3] / "examples/export_classifier.py"
CAT = Path(skimage.data.data_dir) / "chelsea.png"
HOUSE_CATS = range(281, 286)  # among ImageNet's classes
NAMES = {"input_names": ["image"], "output_names": ["scores"]}


def assert_matches_onnx_runtime(swath, path):
    swath("run", path, CAT, "--tensor", "image", "--tensor", "scores", "-o", "out")
    feeds = {"image": np.load("out/chelsea.image.npy")}
    (expected,) = onnxruntime.InferenceSession(path).run(None, feeds)
    error = np.load("out/chelsea.scores.npy") - expected
    assert np.linalg.norm(error) < 1e-4 * np.linalg.norm(expected)


@pytest.mark.parametrize("name", ["resnet18.a1_in1k", "resnet50.a1_in1k"])
def test_chelsea_is_a_cat(swath, name):
    subprocess.run([sys.executable, EXPORT, name, "net.onnx"], check=True)
    assert swath("run", "net.onnx", CAT, "--top", 1).stdout.rstrip().endswith(" cat")
    assert_matches_onnx_runtime(swath, "net.onnx")


@pytest.mark.parametrize("name", ["resnet18.a1_in1k", "resnet50.a1_in1k"])
def test_the_older_exporter(swath, name):
    import timm
    import torch

    network = timm.create_model(name, pretrained=True).eval()
    torch.onnx.export(network, (torch.zeros(1, 3, 224, 224),), "net.onnx", dynamo=False, **NAMES)
    assert swath.json("run", "net.onnx", CAT)["top"][0]["index"] in HOUSE_CATS
    assert_matches_onnx_runtime(swath, "net.onnx")


def test_mobilenet_v2_with_external_data(swath):
    import torch
    import torchvision
    from exported_networks import lifelike

    torch.manual_seed(0)
    network = lifelike(torchvision.models.mobilenet_v2())
    torch.onnx.export(network, (torch.zeros(1, 3, 224, 224),), "net.onnx", **NAMES)
    assert Path("net.onnx.data").exists()
    assert_matches_onnx_runtime(swath, "net.onnx")
