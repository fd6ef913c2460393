"""swath bench, inspect and kernels, and what all commands share."""

import json
import os
from pathlib import Path

import pytest
from onnx.helper import make_node


@pytest.mark.parametrize("command", ["run", "bench", "inspect", "kernels", "remap"])
def test_help(swath, command):
    assert command in swath("--help").stdout
    assert "--json" in swath(command, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Usage"),
        (["walk"], "walk"),
        (["run"], "MODEL"),
        (["run", "m", "--top", "0"], "--top"),
        (["run", "m", "--fit", "squash"], "letterbox"),
        (["bench", "m", "--seconds", "-1"], "--seconds"),
        (["bench", "m", "--seconds", "nan"], "--seconds"),
    ],
)
def test_wrong_flags(swath, arguments, cause):
    assert cause in swath.refusal(*arguments, status=2)


@pytest.mark.parametrize("command", ["run", "bench", "inspect"])
def test_bad_models(swath, command):
    assert "missing.onnx" in swath.refusal(command, "missing.onnx")
    Path("text.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "text.onnx" in swath.refusal(command, "text.onnx")


def test_kernels(swath):
    report = swath.json("kernels")
    lowest = report["tiers"][0]
    capped = swath.json("kernels", "--isa", lowest, "--threads", 3)
    assert (report["isa"], capped["isa"], capped["threads"]) == (report["tiers"][-1], lowest, 3)
    kernels = [kernel for family in capped["families"] for kernel in family["kernels"]]
    assert {kernel["tier"] for kernel in kernels if kernel["usable"]} == {lowest}

    text = swath("kernels", env={**os.environ, "SWATH_THREADS": "5", "SWATH_ISA": lowest}).stdout
    assert f"{lowest}, 5 threads" in text
    assert all(kernel["name"] in text for kernel in kernels)
    assert "mmx" in swath.refusal("kernels", "--isa", "mmx")
    assert "-1" in swath.refusal("kernels", "--threads", -1)


def test_everything_that_cannot_run_is_listed(swath, model):
    path = model(nodes=[make_node("Twirl", ["x"], ["t"]), make_node("Relu", ["t"], ["y"], hue=1)])
    reports = [
        " ".join(swath.json("inspect", path)["problems"]),
        swath("inspect", path).stdout.partition("Cannot run")[2],
        swath.refusal("bench", path),
    ]
    assert all("Twirl" in report and "hue" in report for report in reports)


def test_a_precision_that_the_cpu_lacks_is_noted(swath, model):
    lowest = swath.json("kernels")["tiers"][0]
    done = swath(
        "bench", model((1, 4)), "--runs", 1, "--precision", "bf16", "--isa", lowest, "--json"
    )
    used = json.loads(done.stdout)["precision"]
    assert (used == "f32") == ("so the model runs in f32" in done.stderr)
