"""A weighted mixture of distributions and point masses: F(x) = Σ w_j F_j(x).

Nested mixtures are flattened, and all the point masses are gathered into one part.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array
from ...problems.caching import cached_property
from ..numerics import Points, Transform
from ..numerics.special import log_probability, log_sum, normalise
from .base import FAR_TAIL, ROUNDING, Distribution, Interval, Seed, Size, Values
from .point_masses import PointMasses

MIN_MODAL_MASS = 0.05
"""Point masses outrank any density as the mode, unless together they hold less than this."""
_NEGLIGIBLE = 1e-3
"""A region leaves out point masses that hold less than this share of the mass outside it."""
_SHOWN = 3
"""A mixture of more parts than this prints as its mean and sd."""

_Part = tuple[float, Distribution]
"""A component with its log weight."""


class MixtureDistribution(Distribution):
    """Components with weights ∝ exp(`log_weights`). A number stands for a point mass there.

    Examples
    --------
    >>> from obverse.analytic.distributions import BetaDistribution
    >>> fair_or_not = MixtureDistribution(np.log([1, 3]), [0.5, BetaDistribution(8, 4)])
    >>> print(fair_or_not, f"{fair_or_not.mean():.3f}")
    0.25*PointMasses({0.5: 1}) + 0.75*Beta(8, 4) 0.625
    """

    def __init__(self, log_weights: ArrayLike, components: Sequence[Distribution | float]) -> None:
        self.log_total, self.log_weights = normalise(np.asarray(log_weights, float))
        self.components = list(components)
        self._discrete, self._continuous = _flattened(self.log_weights.tolist(), components)
        self._parts = self._discrete + self._continuous
        self.lower = min((part.lower for _, part in self._parts), default=math.nan)
        self.upper = max((part.upper for _, part in self._parts), default=math.nan)
        self.resolution = max([self.resolution, *(part.resolution for _, part in self._parts)])
        if any(part.method == "quadrature" for _, part in self._parts):
            self.method = "quadrature"

    def mean(self) -> Values:
        return self._average([part.mean() for _, part in self._parts])

    def mean_distance(self, c: float) -> Values:
        if self.lower < c < self.upper:
            return super().mean_distance(c)
        return self._average([part.mean_distance(c) for _, part in self._parts])

    def std(self) -> Values:
        mean = self.mean()
        if not math.isfinite(mean):
            return abs(mean)
        return math.sqrt(self._average([p.var() + (p.mean() - mean) ** 2 for _, p in self._parts]))

    def log_density(self, x: Points) -> Array:
        return log_sum([weight + part.log_density(x) for weight, part in self._parts])

    def log_unconstrained_density(self, x: Points, transform: Transform) -> Array:
        terms = [w + part.log_unconstrained_density(x, transform) for w, part in self._continuous]
        return log_sum([np.full(x.shape, -np.inf), *terms])

    def supports(self, x: Points) -> Array:
        return np.asarray(np.any([part.supports(x) for _, part in self._parts], axis=0))

    def tails(self, x: Points) -> tuple[Array, Array]:
        total = np.zeros((2, *x.shape))
        for weight, part in self._parts:
            share = math.exp(weight)
            if share > 0:
                total += share * np.array(part.tails(x))
        below, above = np.minimum(total, 1)
        return below, above

    def log_tail(self, x: Points, upper: bool) -> Array:
        result = log_sum([weight + part.log_tail(x, upper) for weight, part in self._parts])
        near_one = result > -1e-3  # Such a tail keeps its digits only as its complement.
        if near_one.any():
            below, above = self.tails(x[near_one])
            rest = below if upper else above
            result[near_one] = log_probability(1 - rest, rest)
        return result

    def quantile(self, tail: Array, upper: Array) -> Points:
        if len(self._parts) == 1:
            return self._parts[0][1].quantile(tail, upper)
        if not self._discrete:
            return super().quantile(tail, upper)
        # A level that falls within a jump of the CDF gives that point mass, and needs no search.
        values, masses = self.atoms()
        below, above = self.tails(Points.of(values))
        from_below = np.searchsorted(below, tail * (1 - ROUNDING))
        from_above = np.searchsorted(-above, -tail * (1 + ROUNDING))
        first = np.where(upper, from_above, from_below)
        atom = np.minimum(first, len(values) - 1)
        overshoot = np.where(upper, tail - above[atom], below[atom] - tail)
        is_searched = (first == len(values)) | (overshoot > masses[atom] * (1 + ROUNDING))

        found = super().quantile(tail[is_searched], upper[is_searched])
        base, offset = np.array(values[atom]), np.zeros(tail.shape)
        log_offset = np.full(tail.shape, -np.inf)
        base[is_searched], offset[is_searched] = found.base, found.offset
        log_offset[is_searched] = found.log_offset
        return Points(base, offset, log_offset)

    def modes(self) -> tuple[float, ...]:
        """The heaviest point masses, unless they are negligible; else the highest points."""
        if self._atom_mass >= MIN_MODAL_MASS:
            return self._discrete[0][1].modes()
        return self._slab.modes() if self._slab is not self else super().modes()

    def region(self, mass: float = 0.95) -> list[Interval]:
        """Point masses enter first, the heaviest leading, each as an interval of no width."""
        if not self._discrete:
            return self._slab.region(mass) if self._slab is not self else super().region(mass)
        atom_mass = self._atom_mass
        if atom_mass >= mass * (1 - 10 * ROUNDING):
            return self._discrete[0][1].region(min(mass / atom_mass, 1))
        values, masses = self.atoms()
        kept = masses > _NEGLIGIBLE * (1 - mass) / len(values)
        pieces = self._slab.region((mass - masses[kept].sum()) / (1 - atom_mass))
        apart = [x for x in values[kept].tolist() if not any(a <= x <= b for a, b in pieces)]
        return sorted(pieces + [(x, x) for x in apart])

    def rvs(self, size: Size = None, random_seed: Seed = None) -> Values:
        rng = np.random.default_rng(random_seed)
        which = np.asarray(rng.choice(len(self.components), size, p=np.exp(self.log_weights)))
        draws = np.empty(which.shape)
        for index in np.unique(which):
            part, chosen = self.components[index], which == index
            draws[chosen] = part.rvs(chosen.sum(), rng) if isinstance(part, Distribution) else part
        return draws[()]

    def grid(self) -> Points:
        if not self._continuous:
            return Points.of(np.empty(0))
        least = max(weight for weight, _ in self._continuous) + 2 * math.log(FAR_TAIL)
        parts = [part for weight, part in self._continuous if weight > least]
        grids = [_snapped(self.transform.inverse(part.grid())) for part in parts]
        ends = Points.of([end for part in parts for end in part.support()])
        t = np.unique(np.concatenate([self.transform.inverse(ends), *grids]))
        return self.transform(t[np.isfinite(t)])

    def breaks(self) -> Array:
        return np.unique(np.concatenate([[], *(part.breaks() for _, part in self._continuous)]))

    def densities(self) -> list[tuple[float, Distribution]]:
        shares = [(math.exp(weight), part) for weight, part in self._continuous]
        return [(share, part) for share, part in shares if share > 0]

    def log_atoms(self) -> tuple[Array, Array]:
        if not self._discrete:
            return super().log_atoms()
        ((log_weight, part),) = self._discrete
        values, log_masses = part.log_atoms()
        return values, log_weight + log_masses

    def __repr__(self) -> str:
        if not self._parts:
            return "Mixture()"
        if len(self._parts) > _SHOWN:
            return super().__repr__()
        return " + ".join(f"{math.exp(weight):.4g}*{part!r}" for weight, part in self._parts)

    @property
    def _atom_mass(self) -> float:
        return float(self.atoms()[1].sum())

    @cached_property
    def _slab(self) -> Distribution:
        """The distribution given that X is on no point mass."""
        if len(self._continuous) == 1:
            return self._continuous[0][1]
        if not (self._discrete and self._continuous):
            return self
        weights, parts = zip(*self._continuous, strict=True)
        return MixtureDistribution(weights, parts)

    def _average(self, values: list[float]) -> float:
        """The weighted mean. An infinite value prevails, however light its weight."""
        infinite = [float(value) for value in values if not math.isfinite(value)]
        weights = np.exp([weight for weight, _ in self._parts])
        return float(sum(infinite) if infinite else weights @ values)


def _flattened(
    log_weights: list[float], components: Sequence[Distribution | float]
) -> tuple[list[_Part], list[_Part]]:
    """All the point masses as one part, if there are any; and the densities, each on its own."""
    atoms: list[ArrayLike] = []
    log_masses: list[ArrayLike] = []
    densities: list[_Part] = []
    for log_weight, component in zip(log_weights, components, strict=True):
        if log_weight == -np.inf:
            continue
        if not isinstance(component, Distribution):
            atoms.append([component])
            log_masses.append([log_weight])
        elif isinstance(component, MixtureDistribution | PointMasses):
            own_atoms, own_log_masses = component.log_atoms()
            atoms.append(own_atoms)
            log_masses.append(log_weight + own_log_masses)
            if isinstance(component, MixtureDistribution):
                densities += [(log_weight + inner, part) for inner, part in component._continuous]
        else:
            densities.append((log_weight, component))
    logs = np.concatenate([[], *log_masses])
    if not logs.size:
        return [], densities
    return [(float(log_sum(logs)), PointMasses(np.concatenate(atoms), logs))], densities


def _snapped(grid: Array) -> Array:
    """A grid as fine, on multiples of powers of two, so that overlapping ones share points."""
    grid = np.unique(grid[np.isfinite(grid)])
    if grid.size < 2:
        return grid
    gaps = np.diff(grid)
    unit = 2.0 ** np.floor(np.log2(np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))))
    return np.asarray(np.round(grid / unit) * unit)
