"""Read a table that is written on one line, with " / " for each line break."""

import io

from obverse.problems import Coin
from obverse.tables.read import read_coin, read_die

ARMS = {"heads_column": "k", "trials_column": "n", "by": "arm"}
ROLLS = "roll / 3 / 1 / 6 / 6 / 2 / 5 / 4"


def file(text):
    return io.StringIO(text.replace(" / ", "\n"))


def coins(text, **options):
    problem = read_coin(file(text), **options).problem
    if isinstance(problem, Coin):
        return problem.heads, problem.trials
    counts = zip(problem.names, problem.heads, problem.tails, strict=True)
    return [(name, heads, heads + tails) for name, heads, tails in counts]


def faces(text, **options):
    die = read_die(file(text), **options).problem
    return list(zip(die.faces, die.counts, strict=True))
