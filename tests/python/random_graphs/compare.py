"""Runs a model in Swath, with its passes on and off, and in ONNX Runtime.

SWATH_TEST_DEVICE may name another device than the CPU.
"""

import functools
import multiprocessing
import os
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

import numpy as np
import onnxruntime

import swath as sw

from .editing import with_noise

# What rounding may do to one layer, as a share of its largest element.
ROUNDING_ERROR = {np.dtype("f4"): 4e-6, np.dtype("f2"): 1e-3}


def reference(model, samples):
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.log_severity_level = 4
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    return [y for feeds in samples for y in session.run(None, feeds)]


def distance(a, b):
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return np.inf
    differs = (a != b) & ~(np.isnan(a) & np.isnan(b))
    gaps = np.abs(a[differs].astype(float) - b[differs])
    return np.inf if np.isnan(gaps).any() else gaps.max(initial=0)


def rounding_of(y):
    return ROUNDING_ERROR.get(y.dtype, 0) * np.abs(y[np.isfinite(y)].astype(float)).max(initial=0)


def sensitivities(model, samples, wanted):
    """How far rounding errors move each output.

    A quantizer at a near-tie, or a norm of nearly equal values, magnifies them without bound, so no
    fixed tolerance is both safe and tight.
    """
    types = {x.dtype for x in [*wanted, *samples[0].values()]}
    dtype = np.dtype("f2" if np.dtype("f2") in types else "f4")
    sizes = ROUNDING_ERROR[dtype] * np.array([1, -1, 0.77, -0.77, 0.53, -0.53])
    runs = [reference(with_noise(model, dtype, size), samples) for size in sizes]
    return [max(distance(y, run[i]) for run in runs) for i, y in enumerate(wanted)]


@functools.cache
def context_with(threads, tier):
    return sw.Context(threads, tier)


def answers(model, samples, threads, **options):
    # The seed chooses the tier. It is kept in the model, so that it survives shrinking.
    tiers = sw.cpu_info().tiers
    context = context_with(threads, tiers[model.model_version % len(tiers)])
    device = os.environ.get("SWATH_TEST_DEVICE", "cpu")
    loaded = sw.Model(model.SerializeToString(), context=context, device=device, **options)
    return [y for feeds in samples for y in loaded.run(feeds).values()]


def find_fault(model, samples):
    """What is wrong, in a word and then in detail, or None."""
    wanted = reference(model, samples)
    try:
        plain = answers(model, samples, 1, disabled_passes=sw.pass_names())
        ours = answers(model, samples, 1)
        # In the other order, since a result must not depend on what ran before.
        threaded = answers(model, samples[::-1] + samples, 3)[len(wanted) :]
    except sw.Error as error:
        return "refused", str(error)
    except RuntimeError as error:
        return "plan", str(error)
    if any(distance(a, b) > 0 for a, b in zip(ours, threaded, strict=True)):
        return "threads", "three threads give other bits than one"
    moved = functools.cache(lambda: sensitivities(model, samples, wanted))
    for name, actual, expected in (
        ("with passes, from ONNX Runtime", ours, wanted),
        ("without passes, from ONNX Runtime", plain, wanted),
        ("with passes, from without", ours, plain),
    ):
        for i, (a, b) in enumerate(zip(actual, expected, strict=True)):
            error, least = distance(a, b), 2 * rounding_of(wanted[i])
            if error > least and (np.isinf(error) or error > least + 4 * moved()[i]):
                return "wrong", f"{name}: result {i} is {error:.3g} off, rounding {moved()[i]:.3g}"
    return None


class Judge:
    """Finds faults in another process, so that a crash is one more kind of them."""

    def __init__(self):
        self.pool = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.pool is not None:
            self.pool.shutdown()

    def __call__(self, model, samples):
        self.pool = self.pool or ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        try:
            return self.pool.submit(find_fault, model, samples).result()
        except BrokenExecutor:
            self.pool = None
            return "crash", "the process died"
