"""The test of overdispersion: its false alarms, its power, and the probability that allows for it.

python benchmarks/overdispersion.py [EXPERIMENTS]
"""

import sys

import numpy as np
from scipy import stats

import obverse as ob
from obverse.problems import RowCounts

DESIGNS = {
    "coins, 2 rows of 1,000 at 5%": (ob.Coins, [1000] * 2, 0.05),
    "coins, 14 rows of 1,000 at 5%": (ob.Coins, [1000] * 14, 0.05),
    "coins, 30 rows of 200 at 0.2%": (ob.Coins, [200] * 30, 0.002),
    "coins, 33 rows of 1 or 3,000 at 0.3%": (ob.Coins, [1] * 30 + [3000] * 3, 0.003),
    "rates, 14 rows of 50 events": (ob.Rates, [100] * 14, 0.5),
    "rates, 200 rows of 0.3 events": (ob.Rates, [1] * 200, 0.3),
}
"""The kind of two equal arms, the size of each of their rows, and their rate."""
POOLED_SHARE = 50
"""One experiment in this many is also pooled, which is far slower than the test."""


def simulate(kind, sizes, rate, dispersion, rng):
    """Two arms whose rows vary `dispersion` times as much as chance allows, at the mean size."""
    sizes = np.tile(sizes, (2, 1))
    rates = np.full(sizes.shape, rate)
    if dispersion > 1:
        shape = rate * sizes.mean() / (dispersion - 1)
        rates = rng.gamma(shape, rates / shape)
    if kind is ob.Coins:
        heads = rng.binomial(sizes, rates.clip(0, 1))
        rows = np.stack([heads, sizes - heads], axis=-1)
    else:
        rows = np.stack([rng.poisson(sizes * rates), sizes], axis=-1)
    table = RowCounts(rows.reshape(-1, 2).astype(float), np.repeat([0, 1], sizes.shape[1]))
    return ob.solve(kind(*rows.sum(axis=1).T.tolist(), rows=table))


def is_flagged(post):
    """Whether the summary would open with a warning."""
    return bool(post.overdispersion and post.overdispersion.flagged)


def pearson_flags(post):
    """Whether Pearson's chi-squared test would, at the same level."""
    if not (test := post.overdispersion):
        return False
    p_values = stats.chi2.sf(test.dispersion * (test.rows - 1), test.rows - 1)
    return 2 * np.nanmin(p_values) < 0.001


def main(experiments):
    """Print a row for each design."""
    rng = np.random.default_rng(1)
    print(f"| Two equal arms | Flagged of {experiments:,} | By Pearson's p | At 3 times too much |")
    print("|---|---|---|---|")
    for name, design in DESIGNS.items():
        sound = [simulate(*design, 1, rng) for _ in range(experiments)]
        varied = [simulate(*design, 3, rng) for _ in range(experiments // 10)]
        alarms, by_pearson = sum(map(is_flagged, sound)), sum(map(pearson_flags, sound))
        print(f"| {name} | {alarms} | {by_pearson} | {np.mean([*map(is_flagged, varied)]):.0%} |")

    pooled = experiments // POOLED_SHARE
    print(f"\n| At 10 times too much | A leader at 95%, of {pooled:,}: from the totals | Pooled |")
    print("|---|---|---|")
    for name in ("coins, 14 rows of 1,000 at 5%", "rates, 14 rows of 50 events"):
        posteriors = [simulate(*DESIGNS[name], 10, rng) for _ in range(pooled)]
        totals = sum(post.p_best().max() > 0.95 for post in posteriors)
        allowing = sum(post.overdispersion.means.p_best().max() > 0.95 for post in posteriors)
        print(f"| {name} | {totals} | {allowing} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000)
