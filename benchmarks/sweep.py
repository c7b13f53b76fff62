"""`check` on random problems from the whole supported range.

python benchmarks/sweep.py [problems]
"""

import sys
from collections import Counter, defaultdict

from common import stack, table
from random_problems import random_problem

import obverse as ob


def sweep(count):
    verdicts = defaultdict(Counter)
    for index in range(count):
        kind, problem = random_problem(index, seed=1)
        try:
            result = ob.check(problem, random_seed=index)
            verdict, reason = result.verdict, result.reason
        except ob.NoExactAnswer as error:
            verdict, reason = "inconclusive", error
        verdicts[kind][verdict] += 1
        if verdict != "agree":
            print(index, problem, problem.counts, verdict, reason, file=sys.stderr)
    verdicts["all"] = sum(verdicts.values(), Counter())
    names = ("agree", "disagree", "inconclusive")
    rows = [(kind, own.total(), *(own[name] for name in names)) for kind, own in verdicts.items()]
    table(("Kind", "Problems", *map(str.capitalize, names)), rows)


if __name__ == "__main__":
    print(stack(), "\n")
    sweep(int(sys.argv[1] if sys.argv[1:] else 600))
