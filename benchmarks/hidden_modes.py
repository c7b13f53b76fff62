"""How often quadrature loses the second of two modes that no symmetry relates.

    python benchmarks/hidden_modes.py [densities]

Each density mixes two normal or Student-t modes in two to four dimensions, 2 to 15 sd apart in each
coordinate, in units from 1e-4 to 1e4. Its integral is 1. The hints are 20 times as wide as a mode.
"""

import sys
from collections import Counter

import numpy as np
from scipy import stats

from obverse.analytic import NoExactAnswer
from obverse.analytic.integration import PlainIntegrand, integrate

TOLERANCE = 1e-3
COSTS = {"thorough": 100, "lean": 30_000}
"""A costly density gets a leaner search."""


def outcome(size, cost, rng):
    unit = 10 ** rng.uniform(-4, 4, size)
    origin = rng.normal(size=size) * 10 ** rng.uniform(0, 3)
    modes = []
    for offset in (0, rng.normal(size=size) * rng.uniform(2, 15)):
        root = (np.eye(size) + 0.2 * rng.normal(size=(size, size))) * 10 ** rng.uniform(-0.3, 0.3)
        degrees_of_freedom = rng.choice([8, 30, np.inf, np.inf])
        modes.append(stats.multivariate_t(origin + offset, root @ root.T, degrees_of_freedom))
    log_weights = np.log(rng.dirichlet([1, 1])) - np.log(unit).sum()

    def log_density(s):
        logs = [w + mode.logpdf(s / unit) for w, mode in zip(log_weights, modes, strict=True)]
        return np.atleast_1d(np.logaddexp(*logs))

    bounds = np.repeat([[-np.inf], [np.inf]], size, axis=1)
    hints = unit * (origin + 20 * rng.normal(size=(96, size)))
    try:
        found = integrate(
            PlainIntegrand(log_density, "abcd"[:size], bounds, cost), hints, TOLERANCE
        )
    except NoExactAnswer:
        return "refused"
    return "right" if abs(found.log_integral) < TOLERANCE else "lost"


def main(count):
    print("| Scalars | Search | Right | Refused | A mode lost |\n|---|---|---|---|---|")
    for size in (2, 3, 4):
        for search, cost in COSTS.items():
            seeds = (np.random.default_rng([size, index]) for index in range(count))
            tally = Counter(outcome(size, cost, rng) for rng in seeds)
            print(
                f"| {size} | {search} | {tally['right']} | {tally['refused']} | {tally['lost']} |"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
