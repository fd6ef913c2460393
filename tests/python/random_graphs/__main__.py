"""Tries many random graphs, and prints each that fails, cut down to a few nodes."""

import argparse
import os
import sys

from .compare import Judge
from .generate import random_graph
from .shrink import report

parser = argparse.ArgumentParser("random_graphs", description=__doc__)
parser.add_argument("count", type=int)
parser.add_argument("--first", type=int, default=0, help="the first seed")
arguments = parser.parse_args()
os.environ["SWATH_CHECK_PLANS"] = "1"
failed = 0
with Judge() as judge:
    for seed in range(arguments.first, arguments.first + arguments.count):
        if text := report(judge, seed, *random_graph(seed)):
            failed += 1
            print(text, end="\n\n", flush=True)
print(f"{arguments.count - failed} passed, {failed} failed")
sys.exit(failed > 0)
