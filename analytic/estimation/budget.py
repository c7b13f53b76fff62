"""What the samplers share: their limits, and the way that they give up.

Work is counted in the numbers that a model's density handles, and never in seconds, so that a seed
gives the same answer on any machine. A gradient takes about 50 ns for each number.
"""

import math

from ...problems import NoExactAnswer

EFFORTS = 0.1, 1000
"""The least and the greatest `effort`."""
MAX_NUMBERS = 20_000_000
"""Draws × scalars that are kept: 160 MB."""
GOOD_PARETO_K = 0.4
"""Far enough below the limit that an estimate's noise, about 0.03, does not matter."""
MAX_PARETO_K = 0.5
"""Beyond this the weights have no variance, and the replicates' spread understates the error: at
0.59, a beta-binomial hierarchy's evidence was 8 standard errors too low."""


class NoReference(NoExactAnswer):
    """A sampler cannot be trusted on this posterior. The message says why, as a clause."""


def power_of_two(wanted: float, least: float, most: float) -> int:
    """The power of two nearest to `wanted` between the limits. Sobol points come in such sets."""
    nearest = round(math.log2(max(wanted, least)))
    return int(2 ** max(min(nearest, math.floor(math.log2(most))), 0))
