"""Where the posterior's mass lies, and so at which points to try a claim."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...analytic.numerics import Transform
from ...problems import Array
from ...problems.caching import cached_property
from ...problems.density import columns, split
from ..reference import Reference
from .claim import Atoms, Claim, atoms_of, strata

RESOLUTION = 0.01
"""In nats. A claim that is further off in the bulk never agrees, whatever rounding may explain."""
_BULK = 64
_SCALES = (0.3, 1, 2, 4, 10, 30, 1e2, 1e3, 1e5)
_WORK = 10**7
"""Points × the numbers that a model handles for each, spent on each kind of probe."""


@dataclass(frozen=True)
class Survey:
    """What was seen of a posterior's density."""

    reference: Reference
    seen: Array
    """Points from all over the support."""
    bulk: Array
    """Points that are typical of the mass."""
    typical: float
    """A log density from which depths are measured."""
    negligible: float
    """The depth beyond which no mass is left that doubles could show."""
    conditioning: float
    """By how much inverting the posterior's covariance magnifies rounding."""

    @classmethod
    def of(cls, reference: Reference, claim: Claim, rng: np.random.Generator) -> Self | None:
        """The bulk is the reference's draws; failing those the claim's, or the highest points."""
        size, seen = len(reference.names), _landmarks(reference, rng)
        count = _BULK + min(4 * size, 1000)
        draws = None if reference.is_formula else reference.draw(count, rng)
        if draws is None and claim.draw and not reference.is_formula:
            draws = claim.draw(count, rng, 1)
        draws = seen[:0] if draws is None else draws[np.isfinite(draws).all(axis=1)]
        bulk = (
            draws[:_BULK][np.isfinite(reference.log_joint(draws[:_BULK]))] if len(draws) else draws
        )
        # A normalised density on a finite volume holds no mass where it is under exp(−30) / volume.
        log_volume = (
            np.log(np.ptp(reference.bounds, axis=0)).sum() if reference.posterior else np.inf
        )
        ceiling, negligible = (-log_volume, 30) if log_volume < np.inf else (np.inf, 25 + 5 * size)
        if len(bulk):
            typical = min(reference.log_joint(bulk).min(), ceiling)
        else:
            heights = known(reference.log_joint(seen))
            typical, top = min(heights.max(), ceiling), np.argsort(-heights)[:16]
            bulk = seen[top[heights[top] > typical - negligible]]
        if not len(bulk):
            return None
        return cls(reference, seen, bulk, typical, negligible, _conditioning(reference, draws))

    @cached_property
    def names(self) -> list[str]:
        """The name of each column."""
        return self.reference.names

    @cached_property
    def atoms(self) -> Atoms:
        """The posterior's point masses."""
        posterior = self.reference.posterior
        return atoms_of([each.marginal for each in posterior.coordinates()]) if posterior else {}

    @property
    def resolution(self) -> float:
        """The largest gap in the bulk that can agree. One count moves it by about 1/√n."""
        return min(RESOLUTION, 0.25 / math.sqrt(self.reference.concentration + 1))

    @cached_property
    def asked(self) -> Array:
        """The lowest and highest value of each column at which a function is called.

        A formula takes for granted that a scale is positive, that a probability is at most 1, and
        that an angle lies within one turn. Any other bound it must state.
        """
        lower, upper = self.reference.bounds
        live = np.vstack([self.bulk, self.seen[np.isfinite(self.reference.log_joint(self.seen))]])
        positive = (lower >= 0) | (live.min(axis=0) >= 0)
        ends = np.array([np.where(positive, 0, -np.inf), np.full(len(upper), np.inf)])
        for end in (1, np.pi, 2 * np.pi):
            ends[1, np.isclose(upper, end) | np.isclose(live.max(axis=0), end - 5e-4, 0, 5e-4)] = (
                end
            )
        ends[0, np.isclose(lower, -np.pi)] = -np.pi
        return ends

    def probes(self, claim: Claim, rng: np.random.Generator) -> Array:
        """The points seen, the claim's tails, rays out of the bulk, and both sides of each edge."""
        bulk, size = self.bulk, len(self.names)
        rows = [self.seen, *(claim.draw(24, rng, reach) for reach in (1, 2, 3.5) if claim.draw)]
        # Points on lines through others keep a constraint, such as a sum of 0.
        stretch = np.repeat([2, 4, 8, 30, 1000], 16)[:, None]
        starts, ends = bulk[rng.integers(len(bulk), size=(2, len(stretch)))]
        rows.append(_on_simplex(self.reference, starts + stretch * (ends - starts)))
        if size == 1:
            rows.append(self._grid(rng))
        rows.append(self._past_bounds())
        points = np.vstack(rows)
        points = self._askable(claim, points[np.isfinite(points).all(axis=1)])
        for column, masses in self.atoms.items():  # those too light to be missed
            points = points[
                ~np.isin(points[:, column], [*masses.keys() - claim.atoms.get(column, {})])
            ]
        return np.vstack([points, self._edges(claim, points, rng)])

    def _askable(self, claim: Claim, points: Array) -> Array:
        if claim.is_distribution and not claim.periodic:
            return points
        return np.asarray(
            points[((self.asked[0] <= points) & (points <= self.asked[1])).all(axis=1)]
        )

    def _grid(self, rng: np.random.Generator) -> Array:
        """Evenly spaced points across one parameter's bounds, or else across its posterior."""
        (lower,), (upper,) = self.reference.bounds
        levels, posterior = strata(1000, 1, rng), self.reference.posterior
        if upper - lower < np.inf:
            return np.asarray(lower + (upper - lower) * levels)
        return np.asarray(posterior.marginals[0].ppf(levels[:400])) if posterior else levels[:0]

    def _past_bounds(self) -> Array:
        """A point of the bulk, with one column at a time moved outside its declared bounds."""
        bounds, steps = self.reference.bounds, np.array([[1e-6], [1e-3], [0.5]])
        free = ~_in_simplex(self.reference)
        rows = [
            np.where(
                np.arange(len(free)) == j, bounds[side, j] + (2 * side - 1) * steps, self.bulk[0]
            )
            for side, j in np.argwhere(np.isfinite(bounds) & free)[:: 1 + len(free) // 20]
        ]
        return np.vstack([self.bulk[:0], *rows])

    def _edges(self, claim: Claim, rows: Array, rng: np.random.Generator) -> Array:
        """Points just past where either density ends. If both end there, both are zero at these."""

        def alive(points: Array) -> Array:
            both = self.reference.log_joint(points) + claim.log_density(points)
            return np.asarray(np.isfinite(both))

        dead, inside = rows[~alive(rows)], self.bulk[alive(self.bulk)]
        if not len(dead) or not len(inside) or self.atoms:
            return rows[:0]
        distance = np.nan_to_num(np.abs(dead - inside.mean(axis=0)) / inside.std(axis=0))
        nearest = np.argsort(distance.sum(axis=1))
        dead = dead[np.union1d(nearest[:8], rng.choice(nearest, 12))]
        starts = inside[rng.integers(len(inside), size=len(dead))]
        low, high = np.full((len(dead), 1), -40.0), np.zeros((len(dead), 1))
        for _ in range(32):  # on the log of the share of the way
            middle = (low + high) / 2
            within = alive(starts + np.exp(middle) * (dead - starts))[:, None]
            low, high = np.where(within, middle, low), np.where(within, high, middle)
        shares = [np.exp(low), *(np.exp(high + past) for past in (1e-7, 1e-5, 1e-3, 0.1))]
        return self._askable(
            claim, np.vstack([starts + share * (dead - starts) for share in shares])
        )


def known(log_values: Array) -> Array:
    """The log values, with −inf for those that are no finite number."""
    return np.where(np.isfinite(log_values), log_values, -np.inf)


def _landmarks(reference: Reference, rng: np.random.Generator) -> Array:
    """Points that the reference offers, and for a model others at every scale."""
    found = [reference.join(reference.posterior.probes())] if reference.posterior else []
    if reference.is_formula:
        return found[0]
    density, weighted = reference.density, reference.weighted
    if density is None:
        shells = split(_shells(len(reference.names), 12, rng), reference.shapes)
        values = {
            each.name: Transform(each.support.lower, each.support.upper)(shells[each.name]).value
            for each in reference.problem.parameters
        }
        found.append(_on_simplex(reference, reference.join(values)))
    else:
        count = int(np.clip(_WORK // density.cost, 16, 400))
        real = [
            density.starting_points(count, rng),
            _shells(density.dimension, min(count // 4, 24), rng),
        ]
        if weighted:  # its proposal covers every mode that was found
            real.append(weighted.proposal.draw(count, rng))
        found.append(density.constrain(np.vstack(real)))
    points = np.vstack(found)
    return np.asarray(points[np.isfinite(points).all(axis=1)])


def _shells(size: int, count: int, rng: np.random.Generator) -> Array:
    """Normal points at each of many scales; half of them move only a coordinate or two."""
    scales = np.repeat(_SCALES, count)[:, None]
    few = rng.random((len(scales), size)).argsort(axis=1) < rng.integers(1, 3, (len(scales), 1))
    few[::2] = True
    return np.asarray(scales * rng.standard_normal(few.shape) * few)


def _in_simplex(reference: Reference) -> Array:
    parameters = reference.problem.parameters
    return np.repeat([p.support.simplex for p in parameters], [p.size for p in parameters])


def _on_simplex(reference: Reference, points: Array) -> Array:
    """The points, with each simplex scaled to a sum of 1."""
    for each, span in zip(
        reference.problem.parameters, columns(reference.shapes).values(), strict=True
    ):
        if each.support.simplex:
            part = points[:, span].reshape(len(points), *each.shape)
            points[:, span] = (part / part.sum(axis=-1, keepdims=True)).reshape(len(points), -1)
    return points


def _conditioning(reference: Reference, draws: Array) -> float:
    """The trace of the inverse correlation matrix, leaving out the sums that are fixed."""
    draws = draws[:, ~_in_simplex(reference)][:, : len(draws) // 4]
    if not draws.size:
        return 0.0
    standard = np.nan_to_num((draws - draws.mean(axis=0)) / draws.std(axis=0), posinf=0, neginf=0)
    lengths = np.linalg.svd(standard / math.sqrt(len(draws)), compute_uv=False)
    return float((lengths[lengths > 1e-11] ** -2.0).sum())
