"""Where the posterior's mass lies, and so at which points to try a claim."""

import math
from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from ...analytic.numerics import finite_or_impossible
from ...problems import Array
from ...problems.caching import cached_property
from ...problems.density import DensityProblem, split
from ..reference import Reference
from .claim import Atoms, Claim, atoms_of, strata

_BULK = 64
"""How many typical points are kept."""
_SCALES = (0.3, 1, 2, 4, 10, 30, 1e2, 1e3, 1e5)
"""The distances from 0, on the real line, at which a model's density is tried."""
_NEGLIGIBLE = 30
"""In nats: exp(−30) is 1e-13, the least mass that a sum of doubles still shows."""
_WORK = 10**7
"""Points × the numbers that a model handles for each, spent on each kind of probe."""


@dataclass(frozen=True)
class ClaimSurvey:
    """A claim, and what was seen of the posterior's density."""

    reference: Reference
    claim: Claim
    atoms: Atoms
    """The posterior's point masses."""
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
        posterior, size = reference.posterior, len(reference.names)
        seen = _across_support(reference, rng)
        draws = _typical_points(reference, claim, rng)

        # A normalised density on a finite volume holds no mass where it is under exp(−30) / volume.
        log_volume = np.log(np.ptp(reference.bounds, axis=0)).sum() if posterior else np.inf
        if log_volume < np.inf:
            ceiling, negligible = -log_volume, _NEGLIGIBLE
        else:  # Each further axis may be exp(5) = 150 times as wide out there as in the bulk.
            ceiling, negligible = np.inf, _NEGLIGIBLE + 5 * (size - 1)
        bulk = draws[:_BULK]
        heights = reference.log_joint(bulk)
        possible = np.isfinite(heights)
        if possible.any():
            bulk, typical = bulk[possible], min(heights[possible].min(), ceiling)
        else:
            heights = finite_or_impossible(reference.log_joint(seen))
            typical = min(heights.max(), ceiling)
            highest = np.argsort(-heights)[: _BULK // 4]
            bulk = seen[highest[heights[highest] > typical - negligible]]
        if not len(bulk):
            return None
        atoms = atoms_of([each.marginal for each in posterior.coordinates()]) if posterior else {}
        claim = claim.on_atoms(atoms)
        conditioning = _conditioning(reference, draws)
        return cls(reference, claim, atoms, seen, bulk, typical, negligible, conditioning)

    def log_ratio(self, rows: Array) -> Array:
        """The claimed log density less the true one. It is finite where both are."""
        return np.asarray(self.claim.log_density(rows) - self.reference.log_joint(rows))

    def moved_towards(self, rows: Array, targets: Array, share: Array | float) -> Array:
        """Move along straight lines, which stay on a simplex. A point mass stays where it is."""
        moved = rows + share * (targets - rows)
        for column, masses in self.atoms.items():
            on_atom = np.isin(rows[:, column], list(masses))
            moved[on_atom, column] = rows[on_atom, column]
        return np.asarray(moved)

    @cached_property
    def domain(self) -> Array:
        """The lowest and highest value of each column at which a function is called.

        A formula takes for granted that a scale is positive, that a probability is at most 1, and
        that an angle lies within one turn. Any other bound it must state.
        """
        lower, upper = self.reference.bounds
        has_density = np.isfinite(self.reference.log_joint(self.seen))
        possible = np.vstack([self.bulk, self.seen[has_density]])
        is_positive = (lower >= 0) | (possible.min(axis=0) >= 0)
        lowest = np.where(is_positive, 0, -np.inf)
        lowest[np.isclose(lower, -np.pi)] = -np.pi
        highest, reached = np.full(len(upper), np.inf), possible.max(axis=0)
        for end in (1, np.pi, 2 * np.pi):
            stops_there = (end - 1e-3 <= reached) & (reached <= end)
            highest[np.isclose(upper, end) | stops_there] = end
        return np.array([lowest, highest])

    def probes(self, rng: np.random.Generator) -> Array:
        """The points seen, the claim's tails, rays out of the bulk, and both sides of each edge."""
        bulk, claim = self.bulk, self.claim
        rows = [self.seen, *(claim.draw(24, rng, reach) for reach in (1, 2, 3.5) if claim.draw)]
        # Points on lines through others keep a constraint, such as a sum of 0.
        stretch = np.repeat([2, 4, 8, 30, 1000], 16)[:, None]
        starts, ends = bulk[rng.integers(len(bulk), size=(2, len(stretch)))]
        rows.append(_on_simplex(self.reference, starts + stretch * (ends - starts)))
        if bulk.shape[1] == 1:
            rows.append(self._grid(rng))
        points = self._in_domain(_finite(np.vstack([*rows, *self._past_bounds()])))
        for column, masses in self.atoms.items():
            too_light_to_miss = [*masses.keys() - claim.atoms.get(column, {})]
            points = points[~np.isin(points[:, column], too_light_to_miss)]
        return _finite(np.vstack([points, self._edges(points, rng)]))

    def _in_domain(self, points: Array) -> Array:
        if self.claim.is_distribution and not self.claim.periodic:
            return points
        lowest, highest = self.domain
        inside = (lowest <= points) & (points <= highest)
        return np.asarray(points[inside.all(axis=1)])

    def _grid(self, rng: np.random.Generator) -> Array:
        """Evenly spaced points across one parameter's bounds, or else across its posterior."""
        (lower,), (upper,) = self.reference.bounds
        levels, posterior = strata(1000, 1, rng), self.reference.posterior
        if upper - lower < np.inf:
            return np.asarray(lower + (upper - lower) * levels)
        return np.asarray(posterior.marginals[0].ppf(levels[:400])) if posterior else levels[:0]

    def _past_bounds(self) -> list[Array]:
        """A point of the bulk, with each of some columns in turn moved outside its bounds."""
        bounds = self.reference.bounds
        free = ~_in_simplex(self.reference)
        steps, found = np.array([1e-6, 1e-3, 0.5]), []
        every = 1 + len(free) // 20  # About 20 columns are enough.
        for side, column in np.argwhere(np.isfinite(bounds) & free)[::every]:
            rows = np.tile(self.bulk[0], (len(steps), 1))
            rows[:, column] = bounds[side, column] + (steps if side == 1 else -steps)
            found.append(rows)
        return found

    def _edges(self, rows: Array, rng: np.random.Generator) -> Array:
        """Points just past where either density ends. If both end there, both are zero at these."""
        outside = rows[~np.isfinite(self.log_ratio(rows))]
        inside = self.bulk[np.isfinite(self.log_ratio(self.bulk))]
        if not len(outside) or not len(inside) or self.atoms:
            return rows[:0]
        distance = np.nan_to_num(np.abs(outside - inside.mean(axis=0)) / inside.std(axis=0))
        nearest = np.argsort(distance.sum(axis=1))
        # Lines are drawn to the 8 nearest points outside, and to 12 others at random.
        outside = outside[np.union1d(nearest[:8], rng.choice(nearest, 12))]
        starts = inside[rng.integers(len(inside), size=len(outside))]
        # Bisect the log of the share of the way from a point inside to one outside.
        low, high = np.full((len(outside), 1), -40.0), np.zeros((len(outside), 1))
        for _ in range(32):
            middle = (low + high) / 2
            points = starts + np.exp(middle) * (outside - starts)
            within = np.isfinite(self.log_ratio(points))[:, None]
            low, high = np.where(within, middle, low), np.where(within, high, middle)
        shares = [np.exp(low), *(np.exp(high + past) for past in (1e-7, 1e-5, 1e-3, 0.1))]
        return self._in_domain(np.vstack([starts + share * (outside - starts) for share in shares]))


def _finite(points: Array) -> Array:
    return np.asarray(points[np.isfinite(points).all(axis=1)])


def _typical_points(reference: Reference, claim: Claim, rng: np.random.Generator) -> Array:
    """Draws of the posterior, or else of the claim. A formula's probes cover its bulk already."""
    size, draws = len(reference.names), None
    if not reference.is_formula:
        count = _BULK + min(4 * size, 1000)  # `_conditioning` needs four draws for each column.
        draws = reference.draw(count, rng)
        if draws is None and claim.draw:
            draws = claim.draw(count, rng, 1)
    return np.empty((0, size)) if draws is None else _finite(draws)


def _across_support(reference: Reference, rng: np.random.Generator) -> Array:
    """Points that the reference offers, and for a log density others at every scale."""
    found = [reference.join(reference.posterior.probes())] if reference.posterior else []
    if reference.is_formula:
        return found[0]
    # Points made on the real line keep every constraint, such as an order or a sum of 0.
    density = reference.density or cast(DensityProblem, reference.problem)
    count = int(np.clip(_WORK // density.cost, 16, 400))
    real = [_shells(density.dimension, min(count // 4, 24), rng)]
    if not reference.posterior:
        real.append(density.starting_points(count, rng))
    if reference.replicates:  # Whatever their weights, its points cover every mode that was found.
        found.append(rng.choice(reference.replicates.points, count))
    return _finite(np.vstack([*found, density.constrain(np.vstack(real))]))


def _shells(size: int, count: int, rng: np.random.Generator) -> Array:
    """Normal points at each of many scales; half of them move only a coordinate or two."""
    scales = np.repeat(_SCALES, count)[:, None]
    random_order = rng.random((len(scales), size)).argsort(axis=1)
    moves = random_order < rng.integers(1, 3, (len(scales), 1))
    moves[::2] = True
    return np.where(moves, scales * rng.standard_normal(moves.shape), 0)


def _in_simplex(reference: Reference) -> Array:
    parameters = reference.problem.parameters
    return np.repeat([p.support.simplex for p in parameters], [p.size for p in parameters])


def _on_simplex(reference: Reference, points: Array) -> Array:
    """The points, with each simplex scaled to a sum of 1."""
    values = split(points, reference.shapes)
    for name in (each.name for each in reference.problem.parameters if each.support.simplex):
        values[name] = values[name] / values[name].sum(axis=-1, keepdims=True)
    return reference.join(values)


def _conditioning(reference: Reference, draws: Array) -> float:
    """The trace of the inverse correlation matrix, leaving out the sums that are fixed."""
    # A correlation matrix from fewer than four draws a column would be singular by chance.
    draws = draws[:, ~_in_simplex(reference)][:, : len(draws) // 4]
    if not draws.size:
        return 0.0
    standard = np.nan_to_num((draws - draws.mean(axis=0)) / draws.std(axis=0), posinf=0, neginf=0)
    lengths = np.linalg.svd(standard / math.sqrt(len(draws)), compute_uv=False)
    return float((lengths[lengths > 1e-11] ** -2.0).sum())
