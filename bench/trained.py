"""Times published models with trained weights beside ONNX Runtime, and prints a table.

A model is timed only if both engines give the same answer on its real input.
"""

import argparse
import statistics
import sys
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from engines import Feeds, load_onnx_runtime, load_swath
from peak_memory import in_new_process, peak_megabytes
from timing import markdown_header, markdown_row, take_turns
from trained_models import MODELS

import swath as sw


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"from {', '.join(MODELS)}; the default is all")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7, help="turns of 30 ms for each engine")
    parser.add_argument("--profile", action="store_true", help="also show Swath's time by operator")
    parser.add_argument("--memory", action="store_true", help="also measure the peak memory")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.models if name not in MODELS]:
        parser.error(f"no such model: {', '.join(unknown)}")
    return arguments


def growth(is_ours: bool, path: Path, feeds: Feeds, threads: int) -> float:
    before = peak_megabytes()
    run = (load_swath if is_ours else load_onnx_runtime)(path, feeds, threads)
    run()
    run()
    return peak_megabytes() - before


def growth_of_each(path: Path, feeds: Feeds, threads: int) -> list[float]:
    """The megabytes that a fresh process grows by to load and run twice: ours, then the peer's."""
    return [in_new_process(growth, is_ours, path, feeds, threads) for is_ours in (True, False)]


def time_by_operator(model: sw.Model, feeds: Feeds, runs: int) -> str:
    milliseconds = defaultdict(list)
    for step in zip(*(model.profile(feeds) for _ in range(runs)), strict=True):
        if step[0].depth == 0:
            milliseconds[step[0].op].append(
                statistics.median(layer.seconds for layer in step) * 1e3
            )
    slowest_first = sorted(milliseconds.items(), key=lambda item: -sum(item[1]))
    rows = [markdown_row([op, len(times), f"{sum(times):.3g}"]) for op, times in slowest_first]
    return "\n".join([markdown_header(["Operator", "Steps", "ms"]), *rows])


def main() -> None:
    arguments = parse_arguments()
    context = sw.Context(threads=arguments.threads)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = arguments.threads
    print(f"Swath {sw.__version__} ({context.isa}), ONNX Runtime {onnxruntime.__version__}")
    print(f"Threads: {arguments.threads}\n")
    titles = ["Model", "Input", "Swath ms", "ONNX Runtime ms", "Ratio", "Error"]
    print(markdown_header(titles + ["Swath MB", "ONNX Runtime MB"] * arguments.memory))
    profiles, failures = [], []
    for name in arguments.models or MODELS:
        path, feeds = MODELS[name].path(), MODELS[name].samples()[0]
        ours, peer = sw.Model(path, context=context), onnxruntime.InferenceSession(path, settings)
        pairs = zip(ours.run(feeds).values(), peer.run(None, feeds), strict=True)
        error = np.max([MODELS[name].error(*pair) for pair in pairs])
        if not error <= MODELS[name].tolerance:
            failures.append(f"{name}: not timed; the answers differ by {error:.1e}")
            continue
        our_ms, peer_ms = take_turns(
            {"ours": partial(ours.run, feeds), "peer": partial(peer.run, None, feeds)},
            rounds=arguments.rounds,
            rest_seconds=0.1 if arguments.threads > 1 else 0,
        ).values()
        shape = "x".join(map(str, next(iter(feeds.values())).shape))
        figures = [f"{our_ms:.3g}", f"{peer_ms:.3g}", f"{peer_ms / our_ms:.2f}x", f"{error:.0e}"]
        if arguments.memory:
            figures += [f"{size:.0f}" for size in growth_of_each(path, feeds, arguments.threads)]
        print(markdown_row([name, shape, *figures]), flush=True)
        if arguments.profile:
            profiles.append(f"\n{name}\n\n{time_by_operator(ours, feeds, arguments.rounds)}")
    print(*profiles, sep="\n")
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
