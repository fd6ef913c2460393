"""Lists the convolutions for which the cost table's choice is over 5% slower than the best one.

    cmake --build build/release --target swath_choices
    python bench/choices.py resnet50 my_model.onnx

Each method is timed with its own tiles, and with tiles half and twice as large, on one thread.
"""

import argparse
import subprocess
from collections import Counter
from dataclasses import astuple
from pathlib import Path

from exported_networks import NETWORKS, convolutions_of, network_path
from timing import markdown_header, markdown_row

TITLES = ["Layer", "Count", "Chosen", "ms", "Best", "ms", "Slower by"]


def report(name: str, program: Path) -> None:
    path = network_path(name)
    layers = Counter(convolutions_of(path))
    lines = [" ".join(map(str, (path.stat().st_size, *astuple(layer)))) for layer in layers]
    printed = subprocess.check_output([program], input="\n".join(lines), text=True)
    print(f"\n{name}\n\n{markdown_header(TITLES)}")
    chosen_total = best_total = 0.0
    for (layer, count), line in zip(layers.items(), printed.splitlines(), strict=True):
        cells = line.strip().split("\t")
        times = list(zip(map(float, cells[1::2]), cells[::2], strict=True))
        (ours, chosen), (least, best) = times[0], min(times)
        chosen_total += count * ours
        best_total += count * least
        if ours > 1.05 * least:
            print(
                markdown_row([layer, count, chosen, ours, best, least, f"{ours / least - 1:.0%}"])
            )
    print(f"\nAll layers: {chosen_total:.2f} ms as chosen, and {best_total:.2f} ms at best")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("networks", nargs="*", help=f".onnx files, or among {', '.join(NETWORKS)}")
    parser.add_argument("--program", type=Path, default=Path("build/release/bin/swath_choices"))
    arguments = parser.parse_args()
    for name in arguments.networks or NETWORKS:
        report(name, arguments.program)


if __name__ == "__main__":
    main()
