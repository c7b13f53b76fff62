"""The distribution of a difference, a lift, a ratio or an odds ratio.

Each of the two rates may be on a point mass or within a density, so a tail is a sum of three parts:
both on point masses (a sum over pairs), one on a point mass (the other's CDF, shifted), and neither
(a convolution, which `gap` integrates).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from ...display import Block, Field, Result, Unit, interval, number, percent, table_of, values_of
from ...problems import Array, NoExactAnswer
from ...problems.caching import cached_property
from ..distributions import Distribution, Interval, MixtureDistribution, PointMasses, equal_tails
from ..distributions.base import ROUNDING, Seed, Size, Values
from ..distributions.log_concave import LogConcave
from ..numerics import Points
from ..numerics.special import log, normal_score, sums_from_right
from .batch import Batch, distinct, members
from .gap import Gap, approximate, quantile_gaps
from .measures import GapMeasure
from .shortest import shortest_interval

MAX_PAIRS = 4_000_000
"""The most pairs of point masses."""

_LOG_FAR = -25
"""A smaller tail is found again, to the same relative accuracy as a large one."""
_NO_MASS = 1e-30
"""A point mass lighter than this is left out of the pairs: all of them add under 1e-23."""
_HEAVIEST = 200
"""Of point masses beside a density, only this many are looked at one by one."""


class _HeavyAtoms(NamedTuple):
    values: Array
    mass_below: Array
    masses: Array


class _BesideAtoms(NamedTuple):
    """One rate's point masses, against one of the densities of the other rate."""

    masses: Array
    """The probability of each point mass, times the density's weight."""
    density: Distribution
    points: Points
    """Where the other rate must be, with a row for each gap and a column for each point mass."""
    is_baseline: bool
    """Whether the density is A's, so that the gap is high where it is low."""


class UndefinedContrast(ValueError):
    """A ratio whose denominator may be exactly 0."""


class Contrast(Result, Distribution):
    """How one group compares with the baseline, with SciPy's methods. The CDF is good to 1e-8.

    The mean of a ratio, E[B] E[1 / A], is infinite if A has enough mass near 0, as it has with no
    heads under a uniform prior. The median and the intervals always exist. `hdi` is the shortest
    single interval, even where there are several modes.

    Attributes
    ----------
    baseline, other
        The two groups' names.
    name, formula
        Which contrast this is, such as "odds_ratio", and how it is worked out.
    null
        Its value where the groups are equal. `sf(null)` is the probability that `other` is higher.

    Examples
    --------
    >>> import obverse as ob
    >>> lift = ob.solve(ob.Coins([10, 20], [90, 80], names=["a", "b"])).lift("a", "b")
    >>> print(f"{lift.mean():.4f} {lift.median():.4f} {lift.sf(0):.4f}")
    1.0794 0.9349 0.9752
    """

    method = "quadrature"
    resolution = 1e-8

    def __init__(
        self,
        measure: GapMeasure,
        baseline: str,
        other: str,
        a: Distribution,
        b: Distribution,
        unit: Unit = Unit.PLAIN,
    ) -> None:
        self.name, self.formula, self.null = measure.name, measure.formula, measure.null
        self.baseline, self.other, self.unit = baseline, other, measure.unit(unit)
        self._measure, self._a, self._b = measure, a, b
        _refuse_infinite_scale(measure, baseline, a, allow_zero=False)
        _refuse_infinite_scale(measure, other, b, allow_zero=True)
        ends = measure.between(np.array([a.upper, a.lower]), np.array(b.support(), float))
        self.lower, self.upper = ends.tolist()

    def mean(self) -> Values:
        return float(self._measure.moments(self._a, self._b)[0])

    def std(self) -> Values:
        return float(self._measure.moments(self._a, self._b)[1])

    def tails(self, x: Points) -> tuple[Array, Array]:
        return self._tail(x.value, upper=False), self._tail(x.value, upper=True)

    def log_tail(self, x: Points, upper: bool) -> Array:
        result = log(self._tail(x.value, upper))
        far = (result < _LOG_FAR) & (self.lower < x.value) & (x.value < self.upper)
        if self._gap and far.any():
            weight, gap = self._gap
            u = self._measure.gap(x.value[far])
            sides = np.full(len(u), upper)
            rest = self._tail_beside_atoms(u, sides) + self._atom_tails(x.value[far], sides)
            result[far] = np.logaddexp(log(rest), log(weight) + gap.log_far_tail(u, upper))
        return result

    def log_density(self, x: Points) -> Array:
        u, density = self._measure.gap(x.value), np.zeros(x.shape)
        inside = (self.lower < x.value) & (x.value < self.upper)
        for case in self._beside_atoms(u[inside]):
            log_densities = self._measure.log_density(case.density, case.points)
            density[inside] += np.exp(log_densities) @ case.masses
        if self._gap:
            weight, gap = self._gap
            density[inside] += weight * gap.density(u[inside])
        # A ratio is exp(u), whose Jacobian divides the density of the gap.
        return log(density) - np.where(inside & self._measure.relative, u, 0)

    def quantile(self, tail: Array, upper: Array) -> Points:
        values, masses = self.atoms()
        if not self.densities():
            return PointMasses(values, log(masses)).quantile(tail, upper)
        z = normal_score(tail, upper).ravel()
        result, levels = np.full(z.shape, np.nan), np.where(upper, 1 - tail, tail).ravel()
        for value, below, mass in zip(*self._heavy_atoms, strict=True):
            result[(below < levels) & (levels <= (below + mass) * (1 + ROUNDING))] = value
        rest, bounds = np.isnan(result), self._measure.gap(np.array(self.support()))
        guess = partial(approximate, self._measure, self._a, self._b)
        u = quantile_gaps(self._tail_of_gap, guess, z[rest], bounds)
        result[rest] = self._measure.of_gap(u)
        return Points.of(result.reshape(tail.shape))

    def region(self, mass: float = 0.95) -> list[Interval]:
        """The shortest interval that holds `mass`, in a list."""
        atoms = self._heavy_atoms
        return [shortest_interval(self, mass, atoms.values, atoms.mass_below)]

    def rvs(self, size: Size = None, random_seed: Seed = None) -> Values:
        rng = np.random.default_rng(random_seed)
        return self._measure.between(self._a.rvs(size, rng), self._b.rvs(size, rng))[()]

    def densities(self) -> list[tuple[float, Distribution]]:
        return super().densities() if self._a.densities() or self._b.densities() else []

    def log_atoms(self) -> tuple[Array, Array]:
        return self._atoms[0], log(self._atoms[1])

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        """The estimates as plain values. `p_positive` is the probability that `other` is higher."""
        return values_of(self._fields(mass))

    def blocks(self, mass: float = 0.95) -> list[Block]:
        """The estimates for reading."""
        title = f"{self.other} against the baseline {self.baseline}:"
        return [title, table_of(self.formula, self._fields(mass))]

    def _fields(self, mass: float) -> list[Field]:
        mean, median, eti = self.mean(), self.median(), self.eti(mass)
        mean_text, median_text, eti_text = contrast_cells(mean, median, *eti, unit=self.unit)

        def std_text(std: float) -> str:
            return "infinite" if math.isinf(std) else number(std, std, self.unit)

        def hdi_text(ends: Interval) -> str:
            return interval(ends, (ends[1] - ends[0]) / 4, self.unit)

        chance = partial(number, unit=Unit.PROPORTION)
        share = percent(mass)
        fields = [
            Field("baseline", lambda: self.baseline),
            Field("other", lambda: self.other),
            Field("mean", lambda: mean, "mean", lambda _: mean_text),
            Field("std", self.std, "sd", std_text),
            Field("median", lambda: median, "median", lambda _: median_text),
            Field("mass", lambda: mass),
            Field("eti", lambda: eti, f"{share} equal-tailed interval", lambda _: eti_text),
            Field("hdi", partial(self.hdi, mass), f"{share} shortest interval", hdi_text),
            Field("p_positive", partial(self.sf, self.null), f"P(above {self.null})", chance),
        ]
        return [replace(field, technical=False) for field in fields]

    def _tail(self, x: Array, upper: bool) -> Array:
        total = np.array(x < self.upper if upper else x >= self.upper, float)
        inside = (self.lower <= x) & (x < self.upper)
        if inside.any():
            u = self._measure.gap(x[inside]).clip(-1e300, 1e300)
            sides = np.full(len(u), upper)
            total[inside] = self._continuous_tail(u, sides) + self._atom_tails(x[inside], sides)
        return np.asarray(total.clip(0, 1))

    def _tail_of_gap(self, u: Array, upper: Array, _: Array) -> Array:
        return self._continuous_tail(u, upper) + self._atom_tails(self._measure.of_gap(u), upper)

    def _continuous_tail(self, u: Array, upper: Array) -> Array:
        """The part of each tail that lies on none of the contrast's own point masses."""
        total = self._tail_beside_atoms(u, upper)
        if self._gap:
            weight, gap = self._gap
            total += weight * gap.tail(u, upper, np.zeros(len(u), int))
        return total

    def _tail_beside_atoms(self, u: Array, upper: Array) -> Array:
        total = np.zeros(len(u))
        for case in self._beside_atoms(u):
            below, above = case.density.tails(case.points)
            wants_above = ~upper if case.is_baseline else upper
            total += np.where(wants_above[:, None], above, below) @ case.masses
        return total

    def _beside_atoms(self, u: Array) -> Iterator[_BesideAtoms]:
        """The cases in which just one of the two rates is on a point mass, at the gaps u."""
        for fixed, free, is_baseline in ((self._a, self._b, False), (self._b, self._a, True)):
            values, masses = _held_atoms(fixed)
            kept = np.isfinite(self._measure.scale(Points.of(values)))
            if kept.any():
                steps = -u if is_baseline else u
                points = self._measure.shift(Points.of(values[kept]), steps[:, None])
                for weight, part in free.densities():
                    yield _BesideAtoms(weight * masses[kept], part, points, is_baseline)

    def _atom_tails(self, x: Array, upper: Array) -> Array:
        values, masses = self._atoms
        below = np.append(0, masses.cumsum())
        above = np.append(sums_from_right(masses), 0)
        passed = np.searchsorted(values, x, side="right")
        return np.where(upper, above[passed], below[passed])

    @cached_property
    def _gap(self) -> tuple[float, Gap] | None:
        """The probability that neither is on a point mass, and their gap in that case."""
        if not (self._a.densities() and self._b.densities()):
            return None
        weight_a, a = _continuous(self._a)
        weight_b, b = _continuous(self._b)
        return weight_a * weight_b, Gap(self._measure, a, b)

    @cached_property
    def _atoms(self) -> tuple[Array, Array]:
        """The contrast's own point masses: their values in order, and their masses."""
        a, masses_a = _held_atoms(self._a)
        b, masses_b = _held_atoms(self._b)
        if a.size * b.size > MAX_PAIRS:
            raise NoExactAnswer(
                f"{a.size * b.size:,} pairs of point masses are past the limit of {MAX_PAIRS:,}"
            )
        values = self._measure.between(a[:, None], b).ravel()
        masses = np.outer(masses_a, masses_b).ravel()
        if self._measure.relative and 0 in b:  # A ratio of 0 is a point mass, whatever A is.
            continuous_a = sum(weight for weight, _ in self._a.densities())
            values = np.append(values, self.null - 1)
            masses = np.append(masses, masses_b[0] * continuous_a)
        values, index = np.unique(values, return_inverse=True)
        return values, np.bincount(index, masses).astype(float)

    @cached_property
    def _heavy_atoms(self) -> _HeavyAtoms:
        """The heaviest point masses: their values, the mass below each, and its own."""
        values, masses = self._atoms
        heavy = np.argsort(-masses)[: _HEAVIEST if self.densities() else None]
        values, masses = values[heavy], masses[heavy]
        return _HeavyAtoms(values, self._tail(values, upper=False) - masses, masses)


def _refuse_infinite_scale(
    measure: GapMeasure, name: str, d: Distribution, allow_zero: bool
) -> None:
    """Refuse a point mass where a ratio has no value. A numerator of 0 does no harm."""
    values = d.atoms()[0]
    scales = measure.scale(Points.of(values))
    undefined = scales == np.inf if allow_zero else np.isinf(scales)
    if undefined.any():
        raise UndefinedContrast(f"the rate of {name!r} may be exactly {values[undefined][0]:g}")


def _held_atoms(d: Distribution) -> tuple[Array, Array]:
    values, masses = d.atoms()
    return values[masses > _NO_MASS], masses[masses > _NO_MASS]


def _continuous(d: Distribution) -> tuple[float, Distribution]:
    """The probability of being on no point mass, and the distribution in that case."""
    weights, parts = zip(*d.densities(), strict=True)
    return sum(weights), parts[0] if len(parts) == 1 else MixtureDistribution(log(weights), parts)


class ContrastEstimates(NamedTuple):
    """Estimates of several groups' contrasts with one baseline: an entry for each in each array."""

    mean: Array
    median: Array
    low: Array
    high: Array
    """The ends of the equal-tailed interval."""
    p_higher: Array
    """P(B > A), which is the same by every measure."""


def contrast_estimates(
    measure: GapMeasure,
    baseline: str,
    names: Sequence[str],
    a: Distribution,
    batch: Batch,
    mass: float,
) -> ContrastEstimates:
    """Each of `batch` against the baseline `a`. Betas or Gammas are integrated all at once."""
    others, indices, inverse = distinct(batch)
    levels = np.append(0.5, equal_tails(mass))
    if isinstance(others, LogConcave) and not a.atoms()[0].size:
        gap, count = Gap(measure, a, others), len(indices)
        guess = partial(approximate, measure, a, others)
        u = quantile_gaps(gap.tail, guess, ndtri(levels), np.array([-np.inf, np.inf]))
        mean, _ = measure.moments(a, others)
        p_higher = gap.tail(np.zeros(count), np.ones(count, bool), np.arange(count)).clip(0, 1)
        rows = np.vstack([mean, measure.of_gap(u), p_higher])
    else:
        pairs = zip(indices, members(others), strict=True)
        each = [Contrast(measure, baseline, names[j], a, b) for j, b in pairs]
        rows = np.transpose([[c.mean(), *c.ppf(levels), c.sf(c.null)] for c in each])
    return ContrastEstimates(*rows[:, inverse])


def contrast_cells(mean: float, median: float, low: float, high: float, *, unit: Unit) -> list[str]:
    """A contrast's mean, median and interval, for reading."""
    scale = (high - low) / 4 if high < math.inf else median
    shown = "infinite" if math.isinf(mean) else number(mean, scale, unit)
    return [shown, number(median, scale, unit), interval((low, high), scale, unit)]
