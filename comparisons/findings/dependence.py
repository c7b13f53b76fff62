"""Tests of the joint distribution, on scores that should be independent.

Each score gives two bounded features with mean 0 and variance 1: its level and its spread, which
are the first two Legendre polynomials of Φ(score). If the scores are independent, a product of two
scalars' features has mean 0 and variance 1 too. Under a sampled reference they are only roughly
independent, and each product is set against its mean in the reference's replicates instead.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from scipy.special import ndtr

from ...analytic.estimation import MeasuredMean, Replicates
from ...problems import Array
from .statistics import EXACTLY_ZERO, Test, largest, mean_test

MAX_PAIRED = 400
"""Past this many scalars, pairs are formed among those whose own features are furthest off. The
products' means then take under a second. The pooled sums cover all the scalars."""
_SCREENED = 6
"""An ESS is costly, so of thousands of products only those that look worst get one."""
_BATCHES = 8
"""The draws are cut into this many runs, to find products on which they differ. With four chains,
these are the halves that split R-hat compares."""


@dataclass(frozen=True)
class ReferenceScores:
    """The scores of a sampled reference's own points, made as those of the draws were."""

    scores: Mapping[str, Array]
    replicates: Replicates


def dependence_tests(
    scores: Mapping[str, Array], reference: ReferenceScores | None = None
) -> list[Test]:
    """Tests of (chain, draw) scores: a few of sums over all scalars, and two of single pairs."""
    if not scores:
        return []
    expected: dict[str, MeasuredMean] = {}
    if reference:
        pooled = pooled_series(reference.scores)
        expected = {aspect: reference.replicates.mean(each) for aspect, each in pooled.items()}
    tests = [
        mean_test(aspect, series, expected.get(aspect, EXACTLY_ZERO))
        for aspect, series in pooled_series(scores).items()
    ]
    return tests + _pair_tests(scores, reference)


def with_noise_for_missing(
    scores: Mapping[str, Array], rng: np.random.Generator
) -> dict[str, Array]:
    """The scores, with a standard normal for each NaN. It can show no fault, and fakes none."""
    filled = {name: z.copy() for name, z in scores.items()}
    for z in filled.values():
        missing = np.isnan(z)
        z[missing] = rng.standard_normal(missing.sum())
    return filled


def pooled_series(scores: Mapping[str, Array]) -> dict[str, Array]:
    """Sums with mean 0 and variance 1 if the scores are independent standard normals.

    They show a slight dependence that is spread over many scalars, as no one pair would.
    """
    count = len(scores)
    if count < 2:
        return {}
    shape = next(iter(scores.values())).shape
    previous, levels, spreads, neighbours = np.zeros((4, *shape))
    level_level, spread_level, level_spread, spread_spread = np.zeros((4, *shape))
    for z in scores.values():
        # Each feature is multiplied by the sums of those of all the scalars before it.
        level, spread = _level_and_spread(z)
        neighbours += level * previous
        level_level += level * levels
        spread_level += spread * levels
        level_spread += level * spreads
        spread_spread += spread * spreads
        levels += level
        spreads += spread
        previous = level
    of_pairs, of_scalars = math.sqrt(math.comb(count, 2)), math.sqrt(count)
    return {
        "the dependence between neighbours": neighbours / math.sqrt(count - 1),
        "the average dependence between parameters": level_level / of_pairs,
        "the dependence of each parameter's spread on those before it": spread_level / of_pairs,
        "the dependence of parameters on the spread of those before them": level_spread / of_pairs,
        "the dependence between the parameters' spreads": spread_spread / of_pairs,
        "the level of the parameters (each given those before it)": levels / of_scalars,
        "the spread of the parameters (each given those before it)": spreads / of_scalars,
    }


def _pair_tests(scores: Mapping[str, Array], reference: ReferenceScores | None) -> list[Test]:
    """The product whose mean is furthest off, and the one on which the chains differ most."""
    names = _paired(scores)
    shape = scores[names[0]].shape
    drawn = _features(scores[name] for name in names)
    batches = np.array_split(drawn, _BATCHES, axis=1)
    batch_means = np.array([batch @ batch.T / batch.shape[1] for batch in batches])
    gaps = batch_means.mean(axis=0)
    if reference:
        weighted = _features(reference.scores[name] for name in names)
        gaps -= (weighted * reference.replicates.weights.astype(np.float32)) @ weighted.T

    # Row 0 is the constant, whose product with a feature tests that feature alone.
    scalar_of_row = (np.arange(len(drawn)) + 1) // 2
    is_pair = scalar_of_row[:, None] < scalar_of_row
    # Any of the scalars could have been chosen: each has 2 features, and each pair 4 products.
    candidates = 2 * len(scores) + 4 * math.comb(len(scores), 2)

    def tested(first: int, second: int) -> Test:
        expected = EXACTLY_ZERO
        if reference:
            expected = reference.replicates.mean(weighted[first] * weighted[second])
        series = (drawn[first] * drawn[second]).reshape(shape).astype(float)
        return mean_test(_aspect(names, first, second), series, expected).among(candidates)

    furthest_off = [tested(*pair) for pair in largest(np.where(is_pair, gaps, 0), _SCREENED)]
    between_batches = np.where(is_pair, batch_means.var(axis=0), 0)
    unsteady = [tested(*pair) for pair in largest(between_batches, _SCREENED // 2)]
    return [
        min(furthest_off, key=attrgetter("p_value")),
        min(furthest_off + unsteady, key=attrgetter("is_sound", "ess")),
    ]


def _paired(scores: Mapping[str, Array]) -> list[str]:
    if len(scores) <= MAX_PAIRED:
        return list(scores)
    misfit = {name: np.abs(_features([z])[1:].mean(axis=1)).max() for name, z in scores.items()}
    worst = set(sorted(misfit, key=misfit.__getitem__)[-MAX_PAIRED:])
    return [name for name in scores if name in worst]


def _level_and_spread(z: Array) -> tuple[Array, Array]:
    """Unlike z and z², these have no heavy tail to fool a t-test."""
    centred = 2 * ndtr(z) - 1
    return math.sqrt(3) * centred, math.sqrt(5) / 2 * (3 * centred**2 - 1)


def _features(scores: Iterable[Array]) -> Array:
    """A row of ones, and then each scalar's level and spread. Single precision halves the room."""
    rows = [row.astype(np.float32) for z in scores for row in _level_and_spread(z.ravel())]
    return np.array([np.ones_like(rows[0]), *rows])


def _aspect(names: list[str], first: int, second: int) -> str:
    """Words for the product of two rows of `_features`."""

    def feature(row: int) -> str:
        scalar, is_spread = divmod(row - 1, 2)
        return f"the spread of {names[scalar]}" if is_spread else names[scalar]

    if first == 0:
        return f"{feature(second)} (given the parameters before it)"
    return f"the dependence between {feature(first)} and {feature(second)}"
