"""Times quantized networks beside ONNX Runtime, OpenVINO and Swath's own float32.

    python bench/quantized.py
    python bench/quantized.py --isa avx2 resnet18

ONNX Runtime's quantizer writes the models, once: per-channel QDQ for the image networks, and
dynamic quantization for MiniLM.
"""

import argparse
import logging
import statistics
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from engines import OURS, Feeds, load_engines, load_swath
from exported_networks import network_path
from timing import markdown_header, markdown_row, take_turns
from trained_models import MODELS, cached

# Weights matter here: a trained network's are mostly small, which suits the kernels without VNNI.
NETWORKS = ["resnet18", "resnet50", "resnet50.a1_in1k", "mobilenet_v2", "minilm"]
FLOAT = "Swath float32"


def quantize_static(source: Path, path: Path, samples: Iterable[Feeds], **options: Any) -> None:
    """Takes the ranges from `samples`, and the options of ONNX Runtime's function."""
    from onnxruntime import quantization

    remaining = iter(samples)
    reader = SimpleNamespace(get_next=lambda: next(remaining, None))
    quantization.quantize_static(source, path, reader, **options)


def prepare(name: str, activations: str) -> tuple[Path, Path, Feeds]:
    """The float model, the quantized one, and an input."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    if name == "minilm":
        source = MODELS[name].path()
        path = cached("minilm-dynamic.onnx", lambda to: quantize_dynamic(source, to))
        return source, path, MODELS[name].samples()[0]

    source = network_path(name)
    images = np.random.default_rng(0).standard_normal((3, 1, 3, 224, 224), np.float32)
    samples = [{"image": image} for image in images]
    kind = QuantType.QUInt8 if activations == "uint8" else QuantType.QInt8
    path = cached(
        f"{source.stem}-qdq-{activations}.onnx",
        lambda to: quantize_static(source, to, samples, per_channel=True, activation_type=kind),
    )
    return source, path, samples[0]


def measure(name: str, arguments: argparse.Namespace) -> tuple[dict[str, float], dict[str, float]]:
    """Each engine's milliseconds, and its relative L2 distance from the float model."""
    source, path, feeds = prepare(name, arguments.activations)
    engines = load_engines(path, feeds, arguments.threads, arguments.isa)
    in_floats = load_swath(source, feeds, arguments.threads, arguments.isa)
    exact = in_floats()[0]
    errors = {
        engine: float(np.linalg.norm(run()[0] - exact) / np.linalg.norm(exact))
        for engine, run in engines.items()
    }
    # One tie that rounds the other way changes every layer after it, so engines cannot be compared
    # with each other, but only by how much quantization costs them.
    if not errors[OURS] <= 1.25 * errors["ONNX Runtime"]:
        raise SystemExit(f"{name}: Swath is too far from the float model: {errors}")
    rest = 0.1 if arguments.threads > 1 else 0
    engines[FLOAT] = in_floats
    return take_turns(engines, rounds=arguments.rounds, rest_seconds=rest), errors


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("networks", nargs="*", help="minilm, or models of torchvision")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--isa", help="cap Swath's tier, such as avx2; the peers are not capped")
    parser.add_argument("--activations", choices=["uint8", "int8"], default="uint8")
    parser.add_argument("--rounds", type=int, default=9, help="turns that each engine takes")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)  # the quantizer's advice

    print("Times are in milliseconds. Errors are relative L2 distances from the float model.\n")
    leads = []
    for row, name in enumerate(arguments.networks or NETWORKS):
        times, errors = measure(name, arguments)
        if row == 0:
            ratios = ["Over the faster peer", "Over float32", "Error", "ONNX Runtime's error"]
            print(markdown_header(["Network", *times, *ratios]))
        lead = min(times[engine] for engine in errors if engine != OURS) / times[OURS]
        leads += [] if name == "minilm" else [lead]
        cells = [f"{time:.2f}" for time in times.values()]
        cells += [f"{lead:.2f}x", f"{times[FLOAT] / times[OURS]:.2f}x"]
        cells += [f"{errors[engine]:.3f}" for engine in (OURS, "ONNX Runtime")]
        print(markdown_row([name, *cells]), flush=True)
    if leads:
        print(f"\nGeometric mean of the QDQ networks: {statistics.geometric_mean(leads):.2f}x")


if __name__ == "__main__":
    main()
