"""Time and peak memory at a usual size and at ten times that, each in a process of its own.

Rows of a file are in rows.py. Memory is what the work adds to a process that has run it once small.

    python benchmarks/scaling.py [WORD]    only the rows whose name or unit has the word
"""

import multiprocessing
import resource
import sys

import numpy as np
from common import duration, seconds, stack, table

import obverse as ob


def arms(count):
    rng = np.random.default_rng(0)
    flips = rng.integers(100, 10_000, count)
    heads = rng.binomial(flips, rng.beta(20, 80, count))
    return {"heads": heads, "tails": flips - heads}


def flips(count):
    coin = ob.Coin(count * 7 // 10, count * 3 // 10, ob.TruncatedNormal(0.5, 0.1))
    for seed in range(20):
        ob.check(coin, random_seed=seed)


def faces(count):
    ob.check(ob.Die(np.random.default_rng(0).poisson(3, count)), draws=1000, random_seed=1)


def group_table(count):
    ob.solve(ob.Coins(**arms(count))).columns(rank=False)


def best_group(count):
    ob.solve(ob.Coins(**arms(count))).p_best()


def pooled_groups(count):
    ob.solve(ob.Coins(**arms(count), pooling="partial")).mean()


def contrasts(count):
    ob.solve(ob.Coins(**arms(count))).columns()


def order(count):
    post = ob.solve(ob.Coins(**arms(count)))
    post.log_p_order(post.names)


def association(count):
    table = np.random.default_rng(0).poisson(30, (count, 5))
    ob.solve(ob.Dice(table)).columns()


def steps(count):
    ob.sequence(np.random.default_rng(0).integers(2, size=count)).mean()


def simulations(count):
    ob.calibrate(ob.Coin(7, 3), count, random_seed=1, progressbar=False)


WORK = [
    ("20 checks of a coin", "flips", flips, 10**11),
    ("`check` of a die", "faces", faces, 100),
    ("Table of groups", "groups", group_table, 10_000),
    ("`p_best`", "groups", best_group, 1000),
    ("Every arm against the baseline", "groups", contrasts, 50),
    ("`log_p_order`", "groups", order, 5),
    ("Table of dice with 5 faces", "groups", association, 1000),
    ("Partial pooling, exact", "groups", pooled_groups, 100),
    ("`sequence`", "flips", steps, 100_000),
    ("`calibrate`", "simulations", simulations, 1000),
]


def measure(work, size):
    def peak():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    work(10)
    before = peak()
    return seconds(lambda: work(size)), peak() - before


def row(name, unit, work, size):
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        (time, memory), (longer, more) = (pool.apply(measure, (work, n)) for n in (size, 10 * size))
    times = duration(time), duration(longer), f"{longer / time:.1f}×"
    return name, f"{size:,} {unit}", *times, f"{memory:.0f}, {more:.0f}"


if __name__ == "__main__":
    print(stack(), "\n")
    word = "".join(sys.argv[1:])
    header = ("Work", "Usual size", "Time", "At ten times", "Ratio", "Added MB at each")
    table(header, (row(*entry) for entry in WORK if word in entry[0] + entry[1]))
