"""Points at which to look at a user's model."""

import numpy as np

from ...models.user.density import UserDensity
from ...problems import Array
from .forms import Claim
from .gap import Reference

_NATURAL_BOUNDS = ((0, -np.pi), (1, np.pi, 2 * np.pi))
"""Lower and upper ends of a scale, a probability or an angle, which formulas take for granted."""


def hints(density: UserDensity) -> Array:
    """Where a model of one or two parameters may have mass: its prior, its bounds and its data."""
    rng = np.random.default_rng(0)
    count = int(np.clip(10**7 // density.cost, 32, 2000))
    scales = np.resize([1, 3, 10, 100], (count // 4, 1))
    free = scales * rng.standard_normal((len(scales), density.size))
    known = np.vstack(
        [density.start(), density.prior_draws(count, rng), density.constrain(free)[0]]
    )

    # A likelihood may allow only a narrow range, which then lies among the data.
    marks = [np.empty(0)]
    for numbers in density.numbers:
        if (finite := numbers[np.isfinite(numbers)].astype(float)).size:
            marks.append(np.quantile(finite, np.linspace(0, 1, 17)))
            marks.append(np.linspace(finite.min(), finite.max(), 33))
    values = rng.permutation(np.unique(np.concatenate(marks)))[:count, None]
    others = known[rng.integers(len(known), size=len(values))]
    placed = [np.where(axis, values, others) for axis in np.eye(density.size, dtype=bool)]
    return np.vstack([known, *placed])


def probes(reference: Reference, claim: Claim, seen: Array, rng: np.random.Generator) -> Array:
    """The points `seen`, the claim's tails, rays out of the bulk, and both sides of every edge.

    All new points lie on lines through old ones, and so keep a constraint such as a sum of 1.
    """
    bulk = reference.bulk
    tails = [claim.draw(48, rng, reach) for reach in (2, 3.5)] if claim.draw else []
    stretch = np.repeat([2, 4, 8, 30, 1000], 16)[:, None]
    starts, ends = bulk[rng.integers(len(bulk), size=(2, len(stretch)))]
    rows = np.vstack([seen, *tails, starts + stretch * (ends - starts)])
    rows = rows[np.isfinite(rows).all(axis=1)]
    rows = np.vstack([rows, _edges(reference, claim, rows, rng)])
    if claim.normalised and not claim.periodic:
        return rows

    live = rows[np.isfinite(reference.log_density(rows))]
    asked = np.ones(len(rows), dtype=bool)
    for sign, bounds in zip((-1, 1), _NATURAL_BOUNDS, strict=True):
        furthest = (sign * live).max(axis=0)
        for bound in bounds:
            room = sign * bound - furthest
            stops_there = (room >= 0) & ((room < 1e-3) | (bound == 0))
            asked &= ~(sign * (rows[:, stops_there] - bound) > 0).any(axis=1)
    return np.asarray(rows[asked])


def _edges(reference: Reference, claim: Claim, rows: Array, rng: np.random.Generator) -> Array:
    """Points just past where either density ends. If both end there, both are zero at these."""

    def alive(points: Array) -> Array:
        return np.asarray(np.isfinite(reference.log_density(points) + claim.log_density(points)))

    dead, inside = rows[~alive(rows)], reference.bulk[alive(reference.bulk)]
    if not len(dead) or not len(inside):
        return rows[:0]
    distance = np.nan_to_num(np.abs(dead - inside.mean(axis=0)) / inside.std(axis=0)).sum(axis=1)
    nearest = np.argsort(distance)
    dead = dead[np.union1d(nearest[:8], rng.choice(nearest, 12))]
    starts = inside[rng.integers(len(inside), size=len(dead))]
    low, high = np.full((len(dead), 1), -40.0), np.zeros((len(dead), 1))
    for _ in range(32):  # on the log of the share of the way
        middle = (low + high) / 2
        within = alive(starts + np.exp(middle) * (dead - starts))[:, None]
        low, high = np.where(within, middle, low), np.where(within, high, middle)
    shares = [np.exp(low), *(np.exp(high + past) for past in (1e-7, 1e-5, 1e-3, 0.1))]
    return np.vstack([starts + share * (dead - starts) for share in shares])
