"""Times whole networks beside ONNX Runtime and OpenVINO, and prints the table.

    python bench/networks.py --chart docs/images/networks.svg
    python bench/networks.py --threads 4 resnet18 my_model.onnx
    python bench/networks.py --threads 1 --precision bf16

A peer that is not installed is left out. Named networks are exported once, which needs PyTorch,
torchvision and timm; on a board without them, copy `.cache/trained/` from another machine.
"""

import argparse
import statistics
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from engines import OURS, Engine, load_engines, random_feeds
from exported_networks import FOR_LOWER_PRECISION, MORE_NETWORKS, NETWORKS, network_path
from timing import markdown_header, markdown_row, take_turns

import swath as sw

Times = Mapping[str, float]


def relative_error(ours: Engine, peer: Engine) -> float:
    pairs = zip(ours(), peer(), strict=True)
    return max(float(np.linalg.norm(a - b) / np.linalg.norm(b)) for a, b in pairs)


def lead(times: Times) -> float | None:
    """Our speed over the faster peer's."""
    peers = [time for name, time in times.items() if name != OURS]
    return min(peers) / times[OURS] if peers else None


def measure(path: Path, threads: int, arguments: argparse.Namespace) -> tuple[Times, float | None]:
    """Each engine's milliseconds, and our error against the first peer."""
    engines = load_engines(path, random_feeds(path), threads, arguments.isa, arguments.precision)
    peers = [engine for name, engine in engines.items() if name != OURS]
    lowered = arguments.precision != "f32"
    # The first peer stays in float32. A lowered one has an error of its own.
    errors = [relative_error(engines[OURS], peer) for peer in (peers[:1] if lowered else peers)]
    if errors and not max(errors) <= (3e-2 if lowered else 1e-4):
        raise SystemExit(f"{path}: the engines disagree, by {max(errors):.1e} relative L2")
    rest = 0.1 if threads > 1 else 0
    times = take_turns(engines, rounds=arguments.rounds, turn_seconds=0.1, rest_seconds=rest)
    return times, errors[0] if errors else None


def draw(results: Mapping[int, Mapping[str, Times]], path: Path) -> None:
    import matplotlib

    matplotlib.use("Agg")
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "swath"})
    from matplotlib import pyplot

    figure, panels = pyplot.subplots(1, len(results), figsize=(10, 4), sharey=True, squeeze=False)
    for panel, (threads, rows) in zip(panels[0], results.items(), strict=True):
        engines = list(next(iter(rows.values())))
        for i, (engine, colour) in enumerate(zip(engines, ["C0", "0.55", "0.8"], strict=False)):
            places = np.arange(len(rows)) + (i - (len(engines) - 1) / 2) * 0.28
            shares = [times[engine] / times[OURS] for times in rows.values()]
            bars = panel.barh(places, shares, 0.28, color=colour, label=engine)
            panel.bar_label(bars, [f" {t[engine]:.2f} ms" for t in rows.values()], fontsize=7)
        panel.set_yticks(range(len(rows)), list(rows))
        panel.set_title(f"{threads} thread{'s' * (threads > 1)}")
        panel.set_xlabel("time relative to Swath (shorter is faster)")
        panel.margins(x=0.15)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0][0].invert_yaxis()
    figure.legend(*panels[0][0].get_legend_handles_labels(), loc="upper center", ncols=3)
    figure.tight_layout(rect=(0, 0, 1, 0.93))
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("networks", nargs="*", help=f".onnx files, or among {', '.join(NETWORKS)}")
    parser.add_argument(
        "--threads", type=int, action="append", help="repeatable; 1 and 2 if absent"
    )
    parser.add_argument("--more", action="store_true", help=f"time {', '.join(MORE_NETWORKS)}")
    parser.add_argument("--isa", help="cap Swath's tier, such as avx2; the peers are not capped")
    parser.add_argument("--precision", choices=["f32", "bf16", "f16"], default="f32")
    parser.add_argument("--rounds", type=int, default=9, help="turns that each engine takes")
    parser.add_argument("--chart", type=Path, help="write a bar chart to this .svg or .png file")
    arguments = parser.parse_args()
    usual = NETWORKS if arguments.precision == "f32" else FOR_LOWER_PRECISION
    usual = MORE_NETWORKS if arguments.more else usual
    paths = {name: network_path(name) for name in arguments.networks or usual}
    context = sw.Context(1, arguments.isa)
    model = sw.Model(next(iter(paths.values())), context=context, precision=arguments.precision)
    if model.precision != arguments.precision:
        raise SystemExit(f"{context.isa} has no instructions for {arguments.precision}")
    print(f"Swath {sw.__version__}, {context.isa}, {arguments.precision}")

    results: dict[int, dict[str, Times]] = {}
    for threads in arguments.threads or [1, 2]:
        print(f"\nThreads: {threads}. Times are in milliseconds.\n")
        rows = results[threads] = {}
        for name, path in paths.items():
            times, error = measure(path, threads, arguments)
            if not rows:
                print(markdown_header(["Network", *times, "Over the faster peer", "Error"]))
            rows[name] = times
            verdict = ["", ""] if error is None else [f"{lead(times):.2f}x", f"{error:.0e}"]
            print(markdown_row([name, *(f"{t:.2f}" for t in times.values()), *verdict]), flush=True)
        if leads := [ratio for times in rows.values() if (ratio := lead(times))]:
            print(f"\nGeometric mean: {statistics.geometric_mean(leads):.2f}x")
    if arguments.chart:
        draw(results, arguments.chart)


if __name__ == "__main__":
    main()
