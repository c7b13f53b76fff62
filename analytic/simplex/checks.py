"""What `check` asks of a die's joint distribution: where to probe it, and how draws fit it.

Stick k is θ_k / (θ_k + θ_(k+1) + ...). Under the exact joint, each stick's rank given the earlier
sticks is uniform and independent of theirs (Rosenblatt, 1952). A mixture's draw is first given to
a component, with the chance that it came from it.
"""

import numpy as np
from scipy.special import log_expit, ndtri

from ...display import number
from ...problems import Array
from ..distributions import RoundedDraws
from ..numerics.special import log
from .component import BINS, FaceDensity, on_simplex
from .dirichlet import DirichletDistribution
from .joint import SimplexMixture

_MAX_PROBED_COMPONENTS = 12
"""The heaviest components are probed, since each point costs an evaluation of them all."""
_PROBES, _MIN_PROBES_EACH, _UNIFORM_PROBES = 30, 6, 12
"""Points shared among those components, and points anywhere. A formula that is wrong is so almost
everywhere, so a few dozen are enough."""
_GRAIN = 2.0**-53
"""Multiples of this add up to 1 with no rounding."""
_CHUNK = 500_000
"""Numbers ranked at a time, to bound the memory."""
_LOG_SMALLEST = np.log(np.finfo(float).smallest_subnormal)
_LOG_NO_VOLUME = -1e300
"""Stands for log 0 where it is subtracted, so that −inf less it is not NaN."""


def probes(joint: SimplexMixture) -> Array:
    """Points from each density's centre to far in its tails, others anywhere, and every atom."""
    rng = np.random.default_rng(0)
    heaviest = sorted(joint.densities, key=lambda pair: -pair[0])[:_MAX_PROBED_COMPONENTS]
    log_points = [
        _rays(part, max(_PROBES // len(heaviest), _MIN_PROBES_EACH), rng) for _, part in heaviest
    ]
    log_points.append(_rays(DirichletDistribution(np.ones(joint.faces)), _UNIFORM_PROBES, rng))
    return np.vstack([_summing_to_one(np.vstack(log_points)), *joint.atoms])


def stick_scores(
    joint: SimplexMixture, theta: RoundedDraws, rng: np.random.Generator
) -> dict[int, Array]:
    """The normal scores of each stick that the draws are stored finely enough to place."""
    if joint.faces < 3 or not joint.densities:
        return {}
    shape = theta.values.shape[:-1]
    rows = np.arange(np.prod(shape))
    ranks = []
    blur = np.zeros(joint.faces - 1)
    for chunk in np.array_split(rows, min(1 + theta.values.size // _CHUNK, len(rows))):
        some_ranks, some_blur = _ranks(joint, theta[np.unravel_index(chunk, shape)], rng)
        ranks.append(some_ranks)
        blur += some_blur.sum(axis=0)
    # Rounding biases a product of scores by up to a third of the mean blur. Where that could pass
    # a tenth of the standard error, the stick says more about the rounding than about the sampler.
    sharp = np.flatnonzero(blur < 0.3 * np.sqrt(len(rows)))
    bins = np.concatenate(ranks).T.reshape(-1, *shape)
    return {k: ndtri((bins[k] + rng.random(shape)) / BINS) for k in sharp.tolist()}


def broken_constraint(joint: SimplexMixture, theta: RoundedDraws) -> str | None:
    """A sentence on draws that do not sum to 1, or that miss the only possible points."""
    totals, slack = theta.values.sum(axis=-1), theta.slack.sum(axis=-1)
    # A sampler's own arithmetic adds a few roundings, but in single precision no more than 1e-5. A
    # stated point may miss by 1e-9.
    wrong = np.abs(totals - 1) > slack + np.minimum(16 * slack, 1e-5) + 2e-9
    if wrong.any():
        worst = totals[wrong][np.abs(totals[wrong] - 1).argmax()]
        return (
            f"A die's probabilities sum to 1, but {wrong.sum():,} of {wrong.size:,} draws "
            f"do not: one sums to {number(worst, abs(worst - 1))}."
        )
    if joint.densities:
        return None
    stray = np.isinf(_log_point_mass(joint, theta))
    if stray.any():
        return (
            f"All the posterior's mass is on stated points, but {stray.sum():,} of "
            f"{stray.size:,} draws are at none of them."
        )
    return None


def _log_point_mass(joint: SimplexMixture, theta: RoundedDraws) -> Array:
    """The log of the point mass that rounds to each draw; −inf if none does."""
    total = np.full(theta.values.shape[:-1], -np.inf)
    for point, log_mass in joint.atoms.items():
        matches = np.abs(theta.values - point) <= theta.slack + 1e-9 * np.array(point)
        if theta.unconstrained is not None:
            matches &= (theta.unconstrained == -np.inf) == np.equal(point, 0)
        found = matches.all(axis=-1)
        total[found] = np.logaddexp(total[found], log_mass)
    return total


def _ranks(
    joint: SimplexMixture, theta: RoundedDraws, rng: np.random.Generator
) -> tuple[Array, Array]:
    low, high = _log_bounds(theta)
    if joint.only_density:
        return joint.only_density.ranks(low, high, rng)
    source = _sources(joint, theta, low, high, rng)
    # A point mass has no sticks to rank, so chance stands in for them.
    ranks = rng.integers(BINS, size=low[:, 1:].shape, dtype=np.int8)
    blur = np.zeros(ranks.shape)
    for index, (_, part) in enumerate(joint.densities):
        own = source == index
        if own.any():
            ranks[own], blur[own] = part.ranks(low[own], high[own], rng)
    return ranks, blur


def _sources(
    joint: SimplexMixture, theta: RoundedDraws, low: Array, high: Array, rng: np.random.Generator
) -> Array:
    """Which density gave each draw, chosen by Bayes' rule; one past the last for a point mass."""
    point = on_simplex(high)
    vanished = low == -np.inf
    chances = [weight + part.log_cell(point, vanished) for weight, part in joint.densities]
    # A sparse density can round to a point mass at a corner, so the two must compete.
    widths = np.where(vanished, 0, log(2 * theta.slack))
    widths[np.arange(len(high)), high.argmax(axis=1)] = 0
    is_rounded = theta.unconstrained is None
    log_volume = np.maximum(widths.sum(axis=1), _LOG_NO_VOLUME) if is_rounded else _LOG_NO_VOLUME
    chances.append(_log_point_mass(joint, theta) - log_volume)
    # The Gumbel-max trick draws a source from its unnormalised log probability.
    return np.asarray(np.argmax(chances + rng.gumbel(size=np.shape(chances)), axis=0))


def _log_bounds(theta: RoundedDraws) -> tuple[Array, Array]:
    """The least and the greatest log θ that each value may stand for."""
    if theta.unconstrained is None:
        low, high = (log(np.maximum(theta.values + side * theta.slack, 0)) for side in (-1, 1))
    else:
        low = high = log_expit(theta.unconstrained)
    zero = high == -np.inf
    return low, np.where(zero, _LOG_SMALLEST, high) if zero.any() else high


def _rays(part: FaceDensity, count: int, rng: np.random.Generator) -> Array:
    """Draws that are moved to between a tenth of their distance from the centre and five times."""
    centre = part.log_centre()
    stretch = np.geomspace(0.1, 5, count)[:, None]
    return on_simplex(centre + stretch * (part.log_draws(count, rng) - centre))


def _summing_to_one(log_theta: Array) -> Array:
    """Nearby interior points whose sums miss 1 by less than 1e-25.

    A miss of one ulp would move the log likelihood of 1e12 rolls by 1e-4.
    """
    rows = np.arange(len(log_theta))
    second, largest = np.argsort(log_theta, axis=1)[:, -2:].T
    theta = np.exp(log_theta)
    # The largest face takes what the others leave, and must not be left with exactly 1.
    theta[rows, second] = np.maximum(theta[rows, second], 16 * _GRAIN)
    grains = np.round(theta / _GRAIN)
    grains[rows, largest] = 0
    grains[rows, largest] = 1 / _GRAIN - grains.sum(axis=1)
    # A face of less than one grain stays positive, but too small to change the sum.
    return np.where(grains > 0, grains * _GRAIN, theta.clip(1e-90, 1e-30))
