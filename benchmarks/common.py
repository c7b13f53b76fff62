"""What the benchmarks share."""

import itertools
import os
import platform
import statistics
import time
from importlib.metadata import version


def table(header, rows):
    """Print a Markdown table."""
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def stack():
    """The software and the machine, in a line."""
    names = ", ".join(f"{name} {version(name)}" for name in ("pymc", "arviz", "nutpie"))
    return f"Python {platform.python_version()}, {names}, {os.cpu_count()} cores"


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(ours, theirs, rounds=3, repeats=1, warm=True):
    """The median seconds of each, taking turns so that both meet the same load."""
    if warm:
        ours(), theirs()
    mine, other = [], []
    for _ in range(rounds):
        other.append(seconds(theirs))
        mine += [seconds(ours) for _ in range(repeats)]
    return statistics.median(mine), statistics.median(other)


def duration(value):
    return f"{value * 1000:.3g} ms" if value < 1 else f"{value:.3g} s"
