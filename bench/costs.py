"""What whole networks cost besides their latency, as four tables.

    python bench/costs.py                    all of them
    python bench/costs.py start resnet18     some tables, for some networks

start    The time from file to first answer, and peak resident memory, beside ONNX Runtime.
size     The time for each pixel at batch 8, and on ten times the pixels.
setups   The speed on two threads and at the tier below AVX-512, over that of the default on one.
half     The speed of a model that was saved in float16.
"""

import argparse
import importlib
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from engines import Feeds, load_onnx_runtime, load_swath, random_feeds
from exported_networks import NETWORKS, network_path
from peak_memory import in_new_process, peak_megabytes
from timing import markdown_header, markdown_row, take_turns
from trained_models import cached


def first_answer(engine: str, path: Path, feeds: Feeds) -> tuple[float, float]:
    """Milliseconds, and the megabytes that the process grows by after importing the engine."""
    importlib.import_module("onnxruntime" if engine == "peer" else "swath")
    before, start = peak_megabytes(), time.perf_counter()
    if engine == "peer":
        run = load_onnx_runtime(path, feeds, 1)
    else:
        run = load_swath(path, feeds, 1, low_memory=engine == "low")
    run()
    milliseconds = (time.perf_counter() - start) * 1e3
    run()
    return milliseconds, peak_megabytes() - before


def start_table(names: list[str]) -> Iterator[str]:
    titles = ["Swath ms", "ONNX Runtime ms", "Swath MB", "With `low_memory`", "ONNX Runtime MB"]
    yield markdown_header(["Network", *titles])
    engines = ["ours", "low", "peer"]
    for name in names:
        path = network_path(name)
        jobs = [(engine, path, random_feeds(path)) for engine in engines] * 3
        samples = np.reshape([in_new_process(first_answer, *job) for job in jobs], (3, -1, 2))
        times, sizes = np.median(samples, axis=0).T
        yield markdown_row([name, *(f"{value:.0f}" for value in (times[0], times[2], *sizes))])


def size_table(names: list[str]) -> Iterator[str]:
    yield markdown_header(["Time for each pixel", "Batch 8", "704 x 704"])
    shapes = [(1, 3, 224, 224), (8, 3, 224, 224), (1, 3, 704, 704)]
    for name in names:
        if name.startswith("vit"):
            continue
        path = network_path(name, any_shape=True)
        images = [np.random.default_rng(0).standard_normal(shape, np.float32) for shape in shapes]
        engines = {str(x.shape): load_swath(path, {"image": x}, 1) for x in images}
        times = take_turns(engines, rounds=5, turn_seconds=0.1).values()
        base, *others = (ms / x.size for ms, x in zip(times, images, strict=True))
        yield markdown_row([name, *(f"{other / base:.2f}x" for other in others)])


def setups_table(names: list[str]) -> Iterator[str]:
    setups: dict[str, tuple[int, str | None]] = {"One thread": (1, None), "Two threads": (2, None)}
    if "avx512" in importlib.import_module("swath").cpu_info().tiers:
        setups["`avx2`"] = (1, "avx2")
    yield markdown_header(["Speed", *list(setups)[1:]])
    for name in names:
        path = network_path(name)
        feeds = random_feeds(path)
        engines = {title: load_swath(path, feeds, *setup) for title, setup in setups.items()}
        base, *others = take_turns(engines, rounds=15, rest_seconds=0.005).values()
        yield markdown_row([name, *(f"{base / other:.2f}x" for other in others)])


def saved_in_float16(name: str) -> Path:
    def convert(path: Path) -> None:
        import onnx
        from onnxruntime.transformers.float16 import convert_float_to_float16

        onnx.save(convert_float_to_float16(onnx.load(network_path(name))), path)

    return cached(f"float16-{Path(name).stem}.onnx", convert)


def half_table(names: list[str]) -> Iterator[str]:
    yield markdown_header(["Network", "float32 ms", "Saved in float16", "Speed", "Error"])
    speeds = []
    for name in names:
        paths = {"float32": network_path(name), "float16": saved_in_float16(name)}
        engines = {kind: load_swath(path, random_feeds(path), 1) for kind, path in paths.items()}
        exact, rounded = (engine()[0].astype(np.float32) for engine in engines.values())
        error = np.linalg.norm(rounded - exact) / np.linalg.norm(exact)
        full, half = take_turns(engines, rounds=5, turn_seconds=0.1).values()
        speeds.append(full / half)
        yield markdown_row(
            [name, f"{full:.2f}", f"{half:.2f}", f"{speeds[-1]:.2f}x", f"{error:.0e}"]
        )
    yield f"\nGeometric mean: {statistics.geometric_mean(speeds):.2f}x"


def main() -> None:
    tables = {"start": start_table, "size": size_table, "setups": setups_table, "half": half_table}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", help="tables and networks")
    words = parser.parse_args().words
    names = [word for word in words if word not in tables] or NETWORKS
    for table in [word for word in words if word in tables] or tables:
        for line in tables[table](names):
            print(line, flush=True)
        print()


if __name__ == "__main__":
    main()
