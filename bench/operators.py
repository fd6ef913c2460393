"""Times Swath's operators beside the fastest peer, on one thread, and prints a table.

The last column is the time that the machine's measured memory or multiply-add limit allows,
whichever is longer, as a share of ours. A row is timed only if every peer gives our answer.
"""

import argparse
import functools
import importlib
import os
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from typing import Any

# NumPy's BLAS reads this as it loads.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import rows
from numpy.typing import NDArray
from rows import Call, Row
from timing import markdown_header, markdown_row, take_turns

import swath as sw

AREAS = [module.name for module in pkgutil.iter_modules(rows.__path__)]
TITLES = ["Work", "Swath ms", "Fastest peer", "Peer ms", "Ratio", "Of the limit"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words",
        nargs="*",
        help=f"areas ({', '.join(AREAS)}), and words that a row's name must all contain",
    )
    parser.add_argument("--isa", help="Swath's highest tier, such as avx2; peers are not capped")
    parser.add_argument(
        "--without",
        action="append",
        default=[],
        metavar="PEER",
        help="leave out peers whose name contains this, such as torch",
    )
    parser.add_argument("--rounds", type=int, default=7, help="turns of 30 ms for each engine")
    return parser.parse_args()


def selected_rows(words: Sequence[str], context: sw.Context) -> Iterator[Row]:
    filters = [word.lower() for word in words if word not in AREAS]
    for area in [word for word in words if word in AREAS] or AREAS:
        for row in importlib.import_module(f"rows.{area}").rows(context):
            if all(word in row.name.lower() for word in filters):
                yield row


def set_up_peers(row: Row, without: Sequence[str], missing: set[str]) -> dict[str, Call]:
    """Adds the names of those that are not installed to `missing`."""
    calls = {}
    for name, set_up in row.peers.items():
        if any(word.lower() in name.lower() for word in without):
            continue
        try:
            calls[name] = set_up()
        except ImportError:
            missing.add(name)
    return calls


def as_arrays(result: Any) -> list[NDArray[Any]]:
    return [np.asarray(part) for part in (result if isinstance(result, list | tuple) else [result])]


def same_answer(row: Row, peer: Call) -> bool:
    def close(ours: NDArray[Any], theirs: NDArray[Any]) -> bool:
        if ours.shape != theirs.shape:
            return False
        wide = np.result_type(theirs, np.float64)
        return np.allclose(theirs.astype(wide), ours, row.rtol, row.atol, equal_nan=True)

    ours = [array.copy() for array in as_arrays(row.ours())]  # the peer may share our buffer
    theirs = as_arrays(peer())
    return len(ours) == len(theirs) and all(map(row.agree or close, ours, theirs))


@functools.cache
def limits(context: sw.Context, working_set: int) -> sw.MachineLimits:
    return sw.measure_limits(working_set, context=context)


def share_of_limit(row: Row, milliseconds: float, context: sw.Context) -> str:
    if not row.bytes_moved and not row.flops:
        return ""
    # A copy of the row's own size meets the same level of cache.
    machine = limits(context, max(row.bytes_moved, 1 << 16))
    least, name = max(
        (row.bytes_moved / machine.gigabytes_per_second / 1e6, "memory"),
        (row.flops / machine.gflops / 1e6, "FMA"),
    )
    return f"{least / milliseconds:.0%} of {name}"


def measure(row: Row, peers: dict[str, Call], context: sw.Context, rounds: int) -> list[str]:
    times = take_turns({"Swath": row.ours, **peers}, rounds=rounds)
    ours = times.pop("Swath")
    comparison = ["", "", ""]
    if times:
        fastest = min(times, key=times.__getitem__)
        comparison = [fastest, f"{times[fastest]:.3g}", f"{times[fastest] / ours:.2f}x"]
    return [row.name, f"{ours:.3g}", *comparison, share_of_limit(row, ours, context)]


def main() -> None:
    arguments = parse_arguments()
    context = sw.Context(threads=1, isa=arguments.isa)
    print(f"Swath {sw.__version__}, {context.isa}, one thread\n")
    print(markdown_header(TITLES))
    missing: set[str] = set()
    failures = []
    row = None
    for row in selected_rows(arguments.words, context):
        peers = set_up_peers(row, arguments.without, missing)
        if differing := [name for name, call in peers.items() if not same_answer(row, call)]:
            failures.append(f"{row.name}: not timed; the answer differs from {differing}")
        else:
            print(markdown_row(measure(row, peers, context, arguments.rounds)), flush=True)
    if missing:
        print(f"\nNot installed, so left out: {', '.join(sorted(missing))}")
    if row is None:
        failures.append(f"no row matches {arguments.words}")
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
