"""Several independent distributions, on one real line that they can all be integrated over."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from ...problems import Array
from ..distributions import MAX_SCORE, BetaDistribution, Distribution, Numerical
from ..distributions.log_concave import LogConcave
from ..numerics import Points, Transform, geometric_grid

Batch = LogConcave | Sequence[Distribution]
"""A list of distributions, or one Beta or Gamma with a vector of parameters."""

CENTRAL_EDGES = geometric_grid(3, 800, 4)
"""Logits or logs at which panels end, so that none steps over all the values of ordinary size."""


def members(batch: Batch) -> list[Distribution]:
    """Each distribution on its own."""
    if isinstance(batch, LogConcave):
        return [batch[j] for j in range(batch.shape[0])]
    return list(batch)


def select(batch: Batch, indices: Array) -> Batch:
    """The distributions at these indices."""
    return batch[indices] if isinstance(batch, LogConcave) else [batch[j] for j in indices]


class Distinct(NamedTuple):
    """A batch without its repeats, under the names that `numpy.unique` gives these parts."""

    batch: Batch
    indices: Array
    """Where each distinct distribution first stands in the whole batch."""
    inverse: Array
    """Which of them each one in the whole batch is."""


def distinct(batch: Batch) -> Distinct:
    """The distributions that differ, so that each is worked on only once."""
    # A complex number holds both parameters, and sorts far faster than a row of two.
    keys = batch.alpha + 1j * batch.beta if isinstance(batch, LogConcave) else [*map(id, batch)]
    _, indices, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return Distinct(select(batch, indices), indices, inverse)


def blocks(batch: Batch) -> Sequence[Distribution]:
    """The distributions in as few objects as there are. Each answers along a last axis."""
    return [batch] if isinstance(batch, LogConcave) else batch


def modes(batch: Batch) -> Array:
    """The mode of each distribution; NaN unless it has exactly one."""
    if not isinstance(batch, LogConcave):
        found = {d: d.modes() for d in dict.fromkeys(batch)}
        return np.array([found[d][0] if len(found[d]) == 1 else np.nan for d in batch])
    if not isinstance(batch, BetaDistribution):
        return np.asarray(np.maximum(batch.alpha - 1, 0) / batch.beta)
    a, b = batch.alpha - 1, batch.beta - 1
    at_zero = (a < 0) | ((a == 0) & (b > 0))
    at_one = (b < 0) | ((b == 0) & (a > 0))
    with np.errstate(all="ignore"):
        return np.select([at_zero & at_one, at_zero, at_one], [np.nan, 0, 1], a / (a + b))


def common_line(distributions: Sequence[Distribution]) -> Transform:
    """A map from the real line onto a support that holds all the `distributions`."""
    lower, upper = min(d.lower for d in distributions), max(d.upper for d in distributions)
    if lower < upper < np.inf:
        return Transform(lower, upper)
    # A logarithm near 30 has too few digits left for a peak 1e-6 wide, so centre on the mass.
    middle = max(np.max(d.near_scores([0]).log_distance(0)) for d in distributions)
    return Transform(0, np.inf, centre=float(np.clip(middle, -100, 100)))


def landmarks(
    distribution: Distribution, scores: Sequence[float] = (-MAX_SCORE, 0, MAX_SCORE)
) -> Points:
    """Points, along a first axis, that span the mass, and between which the CDF is smooth."""
    fixed = np.append(distribution.breaks(), distribution.atoms()[0])
    found = [Points.of(np.multiply.outer(fixed, np.ones(distribution.shape)))]
    for _, part in distribution.densities():
        found.append(part.near_scores(scores))
        if isinstance(part, Numerical):  # Its own panels have found any narrow peaks.
            panels = part.fit.panels
            found.append(part.transform(panels.left[panels.shares() > ndtr(-MAX_SCORE)]))
    return Points(
        np.concatenate([x.base for x in found]),
        np.concatenate([x.offset for x in found]),
        np.concatenate([x.log_offset for x in found]),
    )


def log_line_density(distribution: Distribution, x: Points, line: Transform) -> Array:
    """The log density of t, where x = `line`(t). Point masses have none."""
    if not distribution.densities():
        return np.full(x.shape, -np.inf)
    with np.errstate(all="ignore"):
        values = distribution.log_unconstrained_density(x, line)
    return np.where(values < np.inf, values, -np.inf)
