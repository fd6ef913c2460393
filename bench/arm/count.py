"""Counts AArch64 instructions under QEMU, beside the Compute Library, ncnn and OpenCV.

    PYTHONPATH=bench python bench/arm/count.py layers lower-precision images
    PYTHONPATH=bench python bench/arm/count.py resnet18 mobilenet_v2
    PYTHONPATH=bench python bench/arm/count.py --by-layer mobilenet_v2 --match Depthwise

It needs a cross build of the shared library, which ./dev arm makes. The peers are fetched
and counted once, into the cache. These are counts, and say nothing of time.
"""

import argparse
import re
import statistics
from pathlib import Path

import numpy as np
from arm import cases, emulator
from timing import markdown_header, markdown_row
from trained_models import CACHE

OURS = "Swath"
PEERS = ["Compute Library", "ncnn", "OpenCV"]
GROUPS = {"layers": cases.layers, "lower-precision": cases.lower_precision, "images": cases.images}


def folder_of(case: cases.Case) -> Path:
    return CACHE / "arm" / re.sub(r"\W+", "-", case.title.lower())


def count_missing(engine: str, chosen: list[cases.Case], build: Path) -> None:
    """Leaves each count in a file beside the engine's answer."""
    missing = [
        (folder_of(case), case.jobs[engine])
        for case in chosen
        if engine in case.jobs
        and (engine == OURS or not (folder_of(case) / f"{engine}.count").exists())
    ]
    if not missing:
        return
    counts = emulator.count(engine, [f"{folder.name} {job}" for folder, job in missing], build)
    for (folder, _), count in zip(missing, counts, strict=True):
        (folder / f"{engine}.count").write_text(str(count))


def compare_answers(case: cases.Case) -> None:
    answers = {
        engine: np.fromfile(folder_of(case) / f"{engine}.y", case.dtype).astype(np.float64)
        for engine in case.jobs
    }
    ours = answers.pop(OURS)
    for engine, theirs in answers.items():
        error = np.abs(ours - theirs).max() / np.abs(theirs).max()
        if not error <= case.tolerance:
            raise SystemExit(f"{case.title}: Swath and {engine} differ by {error:.1e}")


def report(chosen: list[cases.Case]) -> None:
    engines = [name for name in [OURS, *PEERS] if any(name in case.jobs for case in chosen)]
    print(markdown_header(["Millions of instructions", *engines, "Best peer over Swath"]))
    ratios = []
    for case in chosen:
        counts = {name: int((folder_of(case) / f"{name}.count").read_text()) for name in case.jobs}
        ratios.append(min(counts[name] for name in counts if name != OURS) / counts[OURS])
        cells = [f"{counts[name] / 1e6:.2f}" if name in counts else "" for name in engines]
        print(markdown_row([case.title, *cells, f"{ratios[-1]:.2f}x"]))
    mean = statistics.geometric_mean(ratios)
    print(markdown_row(["Geometric mean", *[""] * len(engines), f"{mean:.2f}x"]), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="+", help=f"{', '.join(GROUPS)}, or networks")
    parser.add_argument("--by-layer", action="store_true", help="count a network's convolutions")
    parser.add_argument("--match", default="", help="only titles that this expression finds")
    parser.add_argument("--build", type=Path, default=Path("build/arm"))
    arguments = parser.parse_args()
    for name in arguments.names:
        if name in GROUPS:
            chosen = list(GROUPS[name]())
        else:
            chosen = list(cases.layers_of(name)) if arguments.by_layer else [cases.network(name)]
        chosen = [case for case in chosen if re.search(arguments.match, case.title)]
        for case in chosen:
            if not (folder_of(case) / "written").exists():
                folder_of(case).mkdir(parents=True, exist_ok=True)
                case.write(folder_of(case))
                (folder_of(case) / "written").touch()
        for engine in [*PEERS, OURS]:
            count_missing(engine, chosen, arguments.build.resolve())
        for case in chosen:
            compare_answers(case)
        if chosen:
            report(chosen)


if __name__ == "__main__":
    main()
