"""Series that test whether scores are independent. Each has mean 0 and variance 1 if they are."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import ndtr

from ...problems import Array


def bounded(z: Array) -> Array:
    """A normal score as a uniform one. Products of these have no heavy tail to fool a t-test."""
    return np.asarray(np.sqrt(3) * (2 * ndtr(z) - 1))


def pooled_products(ranks: Sequence[Array]) -> dict[str, Array]:
    """Products of two or more groups' bounded scores, summed so that there are few tests."""
    count, half = len(ranks), len(ranks) // 2
    neighbours = sum(left * right for left, right in pairwise(ranks))
    halves = sum(ranks[:half]) * sum(ranks[half:])
    return {
        "independence of neighbouring groups": neighbours / np.sqrt(count - 1),
        "independence of the first and last groups": halves / np.sqrt(half * (count - half)),
    }
