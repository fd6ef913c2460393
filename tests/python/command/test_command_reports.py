"""swath bench, inspect and kernels, and what all commands share."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from onnx.helper import make_node


@pytest.fixture
def network(model):
    nodes = [make_node("Conv", ["x", "w"], ["c"], "first"), make_node("Softmax", ["c"], ["y"])]
    return model(("batch", 8, "side", None), nodes=nodes, w=np.ones((16, 8, 1, 1), np.float32))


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
        (["run", "m", "--max-run-seconds", "0"], "--max-run-seconds"),
        (["run", "m", "--max-run-bytes", "-1"], "--max-run-bytes"),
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


@pytest.mark.parametrize("environment", [("1", "avx2"), ("many", "mmx")])
def test_flags_beat_the_environment(swath, model, environment):
    lowest = swath.json("kernels")["tiers"][0]
    env = {**os.environ, "SWATH_THREADS": environment[0], "SWATH_ISA": environment[1]}
    np.save("x.npy", np.ones((1, 2), np.float32))
    path = model()
    for command in [["kernels"], ["run", path, "x.npy"], ["bench", path, "x.npy", "--runs", 1]]:
        done = swath(*command, "--threads", 2, "--isa", lowest, env=env)
        assert f"{lowest}, 2 threads" in done.stdout + done.stderr
    assert done.stdout.endswith("over 1 run\n")


def test_inspect(swath, network):
    report = swath.json("inspect", network)
    assert report["inputs"] == [
        {"name": "x", "dtype": "float32", "shape": ["batch", 8, "side", None]}
    ]
    assert report["outputs"] == [{"name": "y", "dtype": None, "shape": None}]
    assert report["operators"] == {"Conv": 1, "Softmax": 1}
    assert (report["opset"], report["weight_bytes"], report["problems"]) == (17, 512, [])
    assert "x: float32[batch, 8, side" in swath("inspect", network).stdout


def test_everything_that_cannot_run_is_listed(swath, model):
    path = model(nodes=[make_node("Twirl", ["x"], ["t"]), make_node("Relu", ["t"], ["y"], hue=1)])
    reports = [
        " ".join(swath.json("inspect", path)["problems"]),
        swath("inspect", path).stdout.partition("Cannot run")[2],
        swath.refusal("bench", path),
    ]
    assert all("Twirl" in report and "hue" in report for report in reports)


def test_bench(swath, network):
    report = swath.json("bench", network, "--shape", "2,8,10,10", "--runs", 4, "--trace", "t.json")
    assert report["runs"] == 4
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p90_ms"]
    (conv,) = (layer for layer in report["layers"] if layer["name"] == "first")
    assert conv["kernel"]
    assert conv["shape"] == [2, 16, 10, 10]
    assert conv["gflops"] * conv["ms"] * 1e6 == pytest.approx(2 * 200 * 16 * 8)
    shares = [conv[rate] / limit for rate, limit in report["limits"].items()]
    assert conv["share_of_limit"] == pytest.approx(max(shares))

    events = json.loads(Path("t.json").read_text())["traceEvents"]
    assert [event["name"] for event in events] == [layer["op"] for layer in report["layers"]]
    assert 0 < events[0]["ts"] + events[0]["dur"] <= events[1]["ts"] + 1e-3


def test_bench_inputs(swath, network, model):
    assert "give --shape" in swath.refusal("bench", network)
    assert "--shape is 1,a" in swath.refusal("bench", network, "--shape", "1,a")
    assert "over the limit" in swath.refusal("bench", network, "--shape", "x=1,8,99999,99999")
    np.save("x.npy", np.ones((1, 8, 3, 5), np.float32))
    text = swath("bench", network, "x.npy", "--seconds", 0).stdout
    for part in ["x: float32[1, 8, 3, 5]", "GFLOP/s", "GB/s", "Softmax", "over 3 runs"]:
        assert part in text
    assert "x: float32[1, 7]" in swath("bench", model(("batch", 7)), "--runs", 1).stdout


def test_float_fallbacks_are_named_with_their_reasons(swath, model):
    def between_quantizers(op):
        nodes = [
            make_node("QuantizeLinear", ["x", "scale"], ["levels"]),
            make_node("DequantizeLinear", ["levels", "scale"], ["reals"]),
            make_node(op, ["reals"], ["result"], name="middle"),
            make_node("QuantizeLinear", ["result", "scale"], ["y"]),
        ]
        return model(nodes=nodes, scale=np.float32(0.1))

    for op in ["Tanh", "Erf"]:
        assert swath.json("inspect", between_quantizers(op))["float_fallbacks"] == []
    path = between_quantizers("ReduceSum")
    note = "middle (ReduceSum): the operator has no integer form"
    assert swath.json("inspect", path)["float_fallbacks"] == [note]
    assert f"Falls back to float\n  {note}\n" in swath("inspect", path).stdout


def test_a_precision_that_the_cpu_lacks_is_noted(swath, model):
    lowest = swath.json("kernels")["tiers"][0]
    done = swath(
        "bench", model((1, 4)), "--runs", 1, "--precision", "bf16", "--isa", lowest, "--json"
    )
    used = json.loads(done.stdout)["precision"]
    assert (used == "f32") == ("so the model runs in f32" in done.stderr)
