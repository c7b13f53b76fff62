"""Verdicts on right answers to random problems from the whole supported range.

python benchmarks/sweep.py [check|compare|claims] [problems] [first]

`check` and `compare` run NUTS on our own problems. `claims` gives `check` a PyMC model with its
textbook posterior and log evidence. Every verdict but "agree" is printed on standard error.
"""

import sys
from collections import Counter, defaultdict
from functools import partial

from common import stack, table
from random_models import random_model
from random_problems import random_problem, random_rivals

import obverse as ob

OUTCOMES = ("agree", "disagree", "inconclusive", "refused")


def check(index):
    kind, problem = random_problem(index, seed=1)
    return kind, problem, partial(ob.check, problem, random_seed=index)


def compare(index):
    kind, models = random_rivals(index, seed=1)
    return kind, models, partial(ob.compare, models, random_seed=index)


def claims(index):
    kind, model, posterior, log_evidence = random_model(index, seed=1)
    return kind, kind, partial(ob.check, model, claim=posterior, log_evidence=log_evidence)


def sweep(question, indices):
    verdicts = defaultdict(Counter)
    for index in indices:
        kind, subject, ask = question(index)
        try:
            result = ask()
            verdict, reason = result.verdict, result.reason
        except (ob.NoExactAnswer, ob.NoPosterior) as error:
            verdict, reason = "refused", error
        verdicts[kind][verdict] += 1
        if verdict != "agree":
            print(index, repr(subject), verdict, reason, file=sys.stderr, flush=True)
    verdicts["all"] = sum(verdicts.values(), Counter())
    rows = [
        (kind, own.total(), *(own[name] for name in OUTCOMES)) for kind, own in verdicts.items()
    ]
    table((f"`{question.__name__}`", "Problems", *map(str.capitalize, OUTCOMES)), rows)


if __name__ == "__main__":
    words = [word for word in sys.argv[1:] if not word.isdecimal()]
    numbers = [int(word) for word in sys.argv[1:] if word.isdecimal()]
    print(stack(), "\n")
    for question, count in ((check, 630), (compare, 420), (claims, 100)):
        if question.__name__ in words or not words:
            count, first = [*numbers, *(count, 0)[len(numbers) :]]
            sweep(question, range(first, first + count))
