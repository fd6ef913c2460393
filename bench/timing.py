"""The method that every benchmark shares: engines take turns in one run, and medians count."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence


def take_turns(
    engines: Mapping[str, Callable[[], object]],
    *,
    rounds: int = 7,
    turn_seconds: float = 0.03,
    rest_seconds: float = 0.0,
) -> dict[str, float]:
    """Each engine's median time for one call, in milliseconds.

    A turn starts with an untimed call that warms the caches. With several threads, give
    `rest_seconds` so that one engine's workers stop spinning before the next engine starts.
    """
    samples: dict[str, list[float]] = {name: [] for name in engines}
    for _ in range(rounds):
        for name, call in engines.items():
            time.sleep(rest_seconds)
            call()
            end = time.perf_counter() + turn_seconds
            while True:
                start = time.perf_counter()
                call()
                finish = time.perf_counter()
                samples[name].append((finish - start) * 1e3)
                if finish >= end:
                    break
    return {name: statistics.median(times) for name, times in samples.items()}


def markdown_row(cells: Sequence[object]) -> str:
    return "| " + " | ".join(str(cell) for cell in cells) + " |"


def markdown_header(titles: Sequence[str]) -> str:
    return markdown_row(titles) + "\n" + markdown_row(["---"] * len(titles))
