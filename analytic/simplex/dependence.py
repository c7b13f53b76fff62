"""Series that show whether draws of a die have the right joint distribution.

Under the exact joint, the ranks of the sticks are independent and uniform. So a product of
standardised functions of two ranks has mean 0 and variance 1, and is uncorrelated with every other
such product. A mixture's draw is first given to a component, with the chance that it came from it.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import log_expit

from ...problems import Array
from ..distributions.scores import Observed
from ..numerics.special import log
from .component import BINS, on_simplex
from .joint import Joint

_MAX_SEPARATE = 5
"""With more sticks than this, pairs are pooled by how far apart they are."""
_POOLS = 9
_CHUNK = 500_000
_LOG_SMALLEST = np.log(np.finfo(float).smallest_subnormal)


def _standardised(values: Array) -> Array:
    return np.asarray((values - values.mean()) / values.std())


_LEVEL = _standardised(np.arange(BINS))
_SPREAD = _standardised(_LEVEL**2)


def dependence(
    joint: Joint, faces: Sequence[str], theta: Observed, rng: np.random.Generator
) -> dict[str, Array]:
    """Series shaped (chain, draw), keyed by what they test."""
    if len(faces) < 3 or not joint.densities:
        return {}
    shape = theta.values.shape[:-1]
    rows = np.arange(np.prod(shape))
    ranks, blur = [], np.zeros(len(faces) - 1)
    for chunk in np.array_split(rows, min(1 + theta.values.size // _CHUNK, len(rows))):
        some_ranks, some_blur = _ranks(joint, theta[np.unravel_index(chunk, shape)], rng)
        ranks.append(some_ranks)
        blur += some_blur.sum(axis=0)
    # Rounding biases a product by up to a third of the mean blur. Where that could pass a tenth
    # of the standard error, the stick says more about the rounding than about the sampler.
    sharp = blur < 0.3 * np.sqrt(len(rows))
    pairs = _products(sharp[None] * 1.0, sharp[None] * 1.0, faces)
    sums = [_products(_LEVEL[some] * sharp, _SPREAD[some] * sharp, faces) for some in ranks]
    return {
        name: np.concatenate([some[name] for some in sums]).reshape(shape) / np.sqrt(count)
        for name, (count,) in pairs.items()
        if count
    }


def log_point_mass(joint: Joint, theta: Observed) -> Array:
    """The log of the point mass that rounds to each draw; −inf if none does."""
    total = np.full(theta.values.shape[:-1], -np.inf)
    for point, log_mass in joint.atoms.items():
        matches = np.abs(theta.values - point) <= theta.slack + 1e-9 * np.array(point)
        if theta.logits is not None:
            matches &= (theta.logits == -np.inf) == np.equal(point, 0)
        found = matches.all(axis=-1)
        total[found] = np.logaddexp(total[found], log_mass)
    return total


def _ranks(joint: Joint, theta: Observed, rng: np.random.Generator) -> tuple[Array, Array]:
    low, high = _log_bounds(theta)
    if density := joint.only_density:
        return density.ranks(low, high, rng)
    source = _sources(joint, theta, low, high, rng)
    # A point mass has no sticks to rank, so chance stands in for them.
    ranks = rng.integers(BINS, size=low[:, 1:].shape, dtype=np.int8)
    blur = np.zeros(ranks.shape)
    for index, (_, part) in enumerate(joint.densities):
        if (own := source == index).any():
            ranks[own], blur[own] = part.ranks(low[own], high[own], rng)
    return ranks, blur


def _sources(
    joint: Joint, theta: Observed, low: Array, high: Array, rng: np.random.Generator
) -> Array:
    """Which density gave each draw, chosen by Bayes' rule; one past the last for a point mass."""
    point, vanished = on_simplex(high), low == -np.inf
    chances = [weight + part.log_cell(point, vanished) for weight, part in joint.densities]
    # A sparse density can round to a point mass at a corner, so the two must compete.
    widths = np.where(vanished, 0, log(2 * theta.slack))
    widths[np.arange(len(high)), high.argmax(axis=1)] = 0
    volume = np.maximum(widths.sum(axis=1), -1e300) if theta.logits is None else -1e300
    chances.append(log_point_mass(joint, theta) - volume)
    return np.asarray(np.argmax(chances + rng.gumbel(size=np.shape(chances)), axis=0))


def _log_bounds(theta: Observed) -> tuple[Array, Array]:
    """The least and the greatest log θ that each value may stand for."""
    if theta.logits is None:
        low, high = (log(np.maximum(theta.values + side * theta.slack, 0)) for side in (-1, 1))
    else:
        low = high = log_expit(theta.logits)
    zero = high == -np.inf
    return low, np.where(zero, _LOG_SMALLEST, high) if zero.any() else high


def _products(level: Array, spread: Array, faces: Sequence[str]) -> dict[str, Array]:
    """Sums of products over pairs of sticks, with no product in two sums."""
    sticks = level.shape[1]
    if sticks <= _MAX_SEPARATE:
        sums = {
            f"the dependence between faces {faces[i]!r} and {faces[j]!r}": level[:, i] * level[:, j]
            for i, j in combinations(range(sticks), 2)
        }
    else:
        earlier = _running(level, _POOLS)
        sums = {
            f"the dependence between faces {_gaps(gap, sticks)} apart": _lagged(earlier, level, gap)
            for gap in range(1, min(sticks, _POOLS + 1))
        }
    levels, spreads = level.cumsum(axis=1), spread.cumsum(axis=1)
    return sums | {
        "the dependence of each face's spread on earlier faces": _lagged(levels, spread, 1),
        "the dependence of each face on the spread of earlier faces": _lagged(spreads, level, 1),
        "the dependence between the faces' spreads": _lagged(spreads, spread, 1),
    }


def _running(values: Array, stride: int) -> Array:
    """Each column, plus those a multiple of `stride` before it."""
    totals = np.empty_like(values)
    for start in range(stride):
        totals[:, start::stride] = values[:, start::stride].cumsum(axis=1)
    return totals


def _lagged(earlier: Array, later: Array, gap: int) -> Array:
    return np.asarray(np.einsum("ij,ij->i", earlier[:, :-gap], later[:, gap:]))


def _gaps(first: int, sticks: int) -> str:
    gaps = [str(gap) for gap in range(first, sticks, _POOLS)]
    listed = ", ".join([*gaps[:3], "..."]) if len(gaps) > 3 else " or ".join(gaps)
    return f"{listed} place{'' if listed == '1' else 's'}"
