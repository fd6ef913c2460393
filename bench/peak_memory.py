"""Peak resident memory. It never falls, so each measurement needs a process of its own."""

import multiprocessing
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


def peak_megabytes() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def in_new_process(function: Callable[..., Result], *arguments: object) -> Result:
    """That process first imports whatever the running script does."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)
