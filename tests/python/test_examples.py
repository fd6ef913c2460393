"""The example programs, which are found on PATH."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
import skimage.data
from PIL import Image

DEMO = Path(__file__).resolve().parents[2] / "examples/clean_page"


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def before_and_after(path):
    return np.hsplit(np.asarray(Image.open(path), float), 2)


def test_build_network():
    down = 1 / (1 + np.exp(-2))
    assert run("build_network") == f"down {down:.3f}, across {1 - down:.3f}\n"


def test_the_demo_recovers_its_page(tmp_path):
    table = run("clean_page", tmp_path / "out.png")
    for stage in ["Remap", "Conv", "MaxPool", "MaxUnpool"]:
        assert re.search(rf"\d +{stage}\b", table)
    truth = scipy.ndimage.gaussian_filter(np.asarray(Image.open(DEMO / "page.png"), float), 2)
    before, after = (
        np.corrcoef(scipy.ndimage.gaussian_filter(half, 2).ravel(), truth.ravel())[0, 1]
        for half in before_and_after(tmp_path / "out.png")
    )
    assert before < 0.3
    assert after > 0.8


def test_the_demo_cleans_a_real_page(tmp_path):
    run("clean_page", tmp_path / "out.png", Path(skimage.data.data_dir) / "page.png")
    before, after = (half[:, :80] for half in before_and_after(tmp_path / "out.png"))
    assert np.median(before) < 130  # the paper on the left is in shadow
    assert np.median(after) > 250
    assert 0.05 < np.mean(after < 100) < 0.2


def test_the_demo_keeps_its_photo(tmp_path):
    photo = tmp_path / "in.png"
    Image.new("L", (9, 9)).save(photo)
    with pytest.raises(subprocess.CalledProcessError):
        run("clean_page", photo, photo)
    assert Image.open(photo).size == (9, 9)


@pytest.mark.parametrize("size", [(1, 1), (5000, 3)])
def test_the_demo_takes_any_size(tmp_path, size):
    Image.new("RGB", size, "tan").save(tmp_path / "in.jpg")
    run("clean_page", tmp_path / "out.png", tmp_path / "in.jpg")
    assert before_and_after(tmp_path / "out.png")[1].min() > 250
