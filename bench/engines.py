"""Swath and its peers behind one call each, on the same threads and at the same precision."""

import contextlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

OURS = "Swath"
Feeds = dict[str, NDArray[Any]]
# Runs the model once, and returns its outputs in order.
Engine = Callable[[], Sequence[NDArray[Any]]]


def load_swath(
    path: Path, feeds: Feeds, threads: int, isa: str | None = None, **options: Any
) -> Engine:
    import swath as sw

    model = sw.Model(path, context=sw.Context(threads, isa), **options)
    return lambda: list(model.run(feeds).values())


def onnx_runtime_session(path: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def load_onnx_runtime(path: Path, feeds: Feeds, threads: int) -> Engine:
    session = onnx_runtime_session(path, threads)
    return lambda: session.run(None, feeds)


def load_openvino(path: Path, feeds: Feeds, threads: int, precision: str = "f32") -> Engine:
    # Importing it would report to its maker. It does without a module that cannot be imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    model.reshape({name: array.shape for name, array in feeds.items()})
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": precision,  # it would pick bfloat16 by itself
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_HYPER_THREADING": True,  # or it takes fewer threads than it is given
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: list(request.infer(feeds, share_inputs=True).values())


def load_engines(
    path: Path, feeds: Feeds, threads: int, isa: str | None = None, precision: str = "f32"
) -> dict[str, Engine]:
    """Swath, and then each peer that is installed."""
    engines = {OURS: load_swath(path, feeds, threads, isa, precision=precision)}
    with contextlib.suppress(ImportError):
        engines["ONNX Runtime"] = load_onnx_runtime(path, feeds, threads)
    with contextlib.suppress(ImportError):
        engines["OpenVINO"] = load_openvino(path, feeds, threads, precision)
    return engines


def random_feeds(path: Path) -> Feeds:
    """Normal noise for each input. A dimension that may change is one."""
    import swath as sw

    random = np.random.default_rng(0)
    return {
        value.name: random.standard_normal(
            [size if isinstance(size, int) else 1 for size in value.shape]
        ).astype(value.dtype)
        for value in sw.Model(path).inputs
    }
