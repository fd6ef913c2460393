"""The Ray example, on a local cluster of two workers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import onnx
import onnx.parser
import pytest
from PIL import Image

pytestmark = pytest.mark.full

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/classify_with_ray.py"
STRONGEST_COLOUR = """
<ir_version: 8, opset_import: ["": 17]>
net (float[1, 3, 224, 224] image) => (float[1, 3] scores) {
    means = GlobalAveragePool(image)
    scores = Flatten(means)
}"""


def private_cluster(home):
    """Variables for a new Ray that stays on the loopback address."""
    # Without this file Ray asks the clouds' metadata services where it is running.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return os.environ | {
        "HOME": str(home),
        "RAY_ADDRESS": "local",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
    }


def test_two_workers_classify_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.parser.parse_model(STRONGEST_COLOUR), "net.onnx")
    Path("photos").mkdir()
    for index in range(9):
        colour = ["red", "lime", "blue"][index % 3]
        Image.new("RGB", (20 + index, 30), colour).save(f"photos/{index}.jpg")
    Path("photos/damaged.png").write_text("no picture")

    done = subprocess.run(
        [sys.executable, EXAMPLE, "net.onnx", "photos", "out.jsonl", "--workers", "2"],
        env=private_cluster(tmp_path),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 1
    assert "1 of 10 files failed" in done.stderr
    *good, bad = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert [answer["index"] for answer in good] == [0, 1, 2] * 3
    assert good[0]["score"] == pytest.approx((1 - 0.485) / 0.229, abs=0.05)
    assert "damaged.png" in bad["error"]
