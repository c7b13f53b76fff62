"""Tests of the joint distribution, on scores that should be independent.

Each score gives two bounded features with mean 0 and variance 1: its level and its spread. If the
scores are independent, a product of features of two scalars has mean 0 and variance 1 too.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from scipy.special import ndtr

from ...problems import Array
from .statistics import Test, mean_is_zero, strongest

MAX_PAIRED = 128
"""Every pair is tested among this many scalars. The pooled sums cover all of them."""
_SCREENED = 6
"""An ESS is costly, so of thousands of products only those with the largest means get one."""


@dataclass(frozen=True)
class WeightedScores:
    """Scores of weighted draws, which say what to expect where scores are not quite independent."""

    scores: Mapping[str, Array]
    weights: Array


def dependence_tests(
    scores: Mapping[str, Array], baseline: WeightedScores | None = None
) -> list[Test]:
    """Tests of (chain, draw) scores: a few of sums over all scalars, and one of the worst pair."""
    if not scores:
        return []

    def tested(aspect: str, series: Array, expected: Array | None) -> Test:
        if baseline is None or expected is None:
            return mean_is_zero(aspect, series)
        mean = baseline.weights @ expected
        error = math.sqrt(baseline.weights**2 @ (expected - mean) ** 2)
        return mean_is_zero(aspect, series - mean, error)

    expected = pooled_series(baseline.scores) if baseline else {}
    tests = [tested(key, each, expected.get(key)) for key, each in pooled_series(scores).items()]

    spaced = np.unique(np.linspace(0, len(scores) - 1, MAX_PAIRED).astype(int))
    names = np.array([*scores], dtype=object)[spaced].tolist()
    ours, shape = _features(scores[name] for name in names), scores[names[0]].shape
    means = ours @ ours.T / ours.shape[1]
    if baseline:
        theirs = _features(baseline.scores[name] for name in names)
        means -= theirs * baseline.weights.astype(theirs.dtype) @ theirs.T
    owners = (np.arange(len(ours)) + 1) // 2
    apart = owners[:, None] < owners
    pairs = [
        tested(
            _aspect(names, i, j),
            (ours[i] * ours[j]).reshape(shape).astype(float),
            theirs[i] * theirs[j] if baseline else None,
        )
        for i, j in strongest(means * apart, _SCREENED)
    ]
    return [*tests, min(pairs, key=attrgetter("p_value")).among(int(apart.sum()))]


def pooled_series(scores: Mapping[str, Array]) -> dict[str, Array]:
    """Sums with mean 0 and variance 1 if the scores are independent standard normals.

    They show a slight dependence that is spread over many scalars, as no one pair would.
    """
    count = len(scores)
    if count < 2:
        return {}
    sums = np.zeros((5, *next(iter(scores.values())).shape))
    levels = spreads = previous = np.zeros(())
    for z in scores.values():
        level, spread = _level_and_spread(z)
        sums += [
            level * previous,
            level * levels,
            spread * levels,
            level * spreads,
            spread * spreads,
        ]
        levels, spreads, previous = levels + level, spreads + spread, level
    pairs = math.sqrt(math.comb(count, 2))
    return {
        "the dependence between neighbours": sums[0] / math.sqrt(count - 1),
        "the average dependence between parameters": sums[1] / pairs,
        "the dependence of each parameter's spread on those before it": sums[2] / pairs,
        "the dependence of each parameter on the spread of those before it": sums[3] / pairs,
        "the dependence between the parameters' spreads": sums[4] / pairs,
        "the level of the parameters, each given those before it,": levels / math.sqrt(count),
        "the spread of the parameters, each given those before it,": spreads / math.sqrt(count),
    }


def _level_and_spread(z: Array) -> tuple[Array, Array]:
    """The first two Legendre polynomials. They have no heavy tail to fool a t-test."""
    centred = 2 * ndtr(z) - 1
    return math.sqrt(3) * centred, math.sqrt(5) / 2 * (3 * centred**2 - 1)


def _features(scores: Iterable[Array]) -> Array:
    """A row of ones, and then each scalar's level and spread. Single precision halves the room."""
    rows = [row.astype(np.float32) for z in scores for row in _level_and_spread(z.ravel())]
    return np.array([np.ones_like(rows[0]), *rows])


def _aspect(names: list[str], first: int, second: int) -> str:
    def feature(row: int) -> str:
        return names[row // 2] if row % 2 else f"the spread of {names[row // 2 - 1]}"

    if first == 0:
        return f"{feature(second)}, given the parameters before it,"
    return f"the dependence between {feature(first)} and {feature(second)}"
