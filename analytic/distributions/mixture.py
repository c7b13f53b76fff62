"""A mixture's posterior is the mixture of its components' posteriors, reweighted by evidence."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...problems import Array
from ..numerics.special import log_sum, normalise
from . import incomplete_beta
from .distribution import Interval
from .marginal import Marginal
from .probability import Probability


class MixedMarginal(Marginal):
    """Weighted components, each a continuous marginal or a number that holds a point mass."""

    def __init__(self, log_weights: Array, components: Sequence[Marginal | float]) -> None:
        self.log_weights, self.components = log_weights, components
        self._is_atom = np.array([not isinstance(part, Marginal) for part in components])
        self._values = np.array([part for part in components if not isinstance(part, Marginal)])
        self._parts = [
            (float(weight), part)
            for weight, part in zip(log_weights, components, strict=True)
            if isinstance(part, Marginal) and weight > -np.inf
        ]
        ends = [*self._live[0], *(e for _, part in self._parts for e in (part.lower, part.upper))]
        self.lower, self.upper = min(ends, default=0.0), max(ends, default=1.0)
        numeric = any(part.method == "quadrature" for _, part in self._parts)
        self.method = "quadrature" if numeric else "closed form"

    def observe(self, heads: Any, tails: Any) -> tuple[Any, "MixedMarginal"]:
        joint, components = self.log_weights.copy(), list(self.components)
        joint[self._is_atom] += Probability.of(self._values).log_binomial(heads, tails)
        for index, part in enumerate(components):
            if isinstance(part, Marginal):
                evidence, components[index] = part.observe(heads, tails)
                joint[index] += evidence
        return reweighted(joint, components)

    def log_predictive(self, heads: Any, tails: Any) -> Array:
        total = np.full(np.broadcast(heads, tails).shape, -np.inf)
        for value, weight in zip(*self._live, strict=True):
            total = np.logaddexp(total, weight + Probability.of(value).log_binomial(heads, tails))
        for weight, part in self._parts:
            total = np.logaddexp(total, weight + part.log_predictive(heads, tails))
        return np.asarray(total)

    def densities(self) -> list[tuple[float, Marginal]]:
        return [(weight, part) for w, part in self._parts if (weight := math.exp(w))]

    def log_atoms(self) -> tuple[Array, Array]:
        return self._live

    def mean(self) -> Any:
        values, masses = self.atoms()
        return float(masses @ values + sum(np.exp(w) * part.mean() for w, part in self._parts))

    def complement_mean(self) -> Any:
        values, masses = self.atoms()
        continuous = sum(np.exp(w) * part.complement_mean() for w, part in self._parts)
        return float(masses @ (1 - values) + continuous)

    def std(self) -> Any:
        (values, masses), mean = self.atoms(), self.mean()
        spread = sum(np.exp(w) * (p.var() + (p.mean() - mean) ** 2) for w, p in self._parts)
        return float(np.sqrt(masses @ (values - mean) ** 2 + spread))

    def log_density(self, rate: Probability) -> Array:
        terms = [weight + part.log_density(rate) for weight, part in self._parts]
        return log_sum([np.full(rate.theta.shape, -np.inf), *terms])

    def mass_at(self, rate: Probability) -> Array:
        masses = np.append(0, self.atoms()[1].cumsum())
        before = np.searchsorted(self._logits, rate.logit, side="left")
        return np.asarray(masses[self._count_up_to(rate)] - masses[before])

    def tails(self, rate: Probability) -> tuple[Array, Array]:
        count = self._count_up_to(rate)
        below, above = np.exp(self._atom_tails[0][count]), np.exp(self._atom_tails[1][count])
        for weight, part in self._parts:
            if weight > -745:
                low, high = part.tails(rate)
                below, above = below + np.exp(weight) * low, above + np.exp(weight) * high
        return np.asarray(below), np.asarray(above)

    def log_tail(self, x: Array, upper: bool) -> Array:
        atoms = self._atom_tails[upper][np.searchsorted(self._live[0], x, side="right")]
        terms = [weight + part.log_tail(x, upper) for weight, part in self._parts]
        return np.asarray(np.minimum(log_sum([atoms, *terms]), 0))

    def quantile(self, q: Array) -> Array:
        return self._with_far_quantiles(np.array(super().quantile(q)), q)

    def grid(self) -> Array:
        heaviest = max((weight for weight, _ in self._parts), default=0)
        grids = [_snapped(part.grid()) for weight, part in self._parts if weight > heaviest - 60]
        ends = Probability.of(
            [end for _, part in self._parts for end in (part.lower, part.upper)]
        ).logit
        return np.unique(np.concatenate([ends[np.isfinite(ends)], *grids]))

    def predictive_tail(self, heads: Array, flips: int, upper: bool) -> Array:
        values, masses = self.atoms()
        k = heads[..., None]
        tails = incomplete_beta.tails(k + 1, flips - k, Probability.of(values))[not upper]
        parts = (np.exp(w) * part.predictive_tail(heads, flips, upper) for w, part in self._parts)
        return np.asarray(np.minimum(tails @ masses + sum(parts), 1))

    def modes(self) -> tuple[float, ...]:
        """A point mass outranks any density."""
        values, log_masses = self._live
        if not values.size:
            return super().modes()
        return tuple(values[log_masses >= log_masses.max() - 1e-12].tolist())

    def region(self, mass: float = 0.95) -> list[Interval]:
        """Point masses enter first, the heaviest leading, each as an interval of no width."""
        values, masses = self.atoms()
        if not values.size:
            return super().region(mass)
        order = np.argsort(-masses, kind="stable")
        needed = 1 + np.searchsorted(masses[order].cumsum(), mass * (1 - 1e-12))
        # An atom too light to change any digit of the mass would only mislead.
        chosen = [float(values[index]) for index in order[:needed] if masses[index] > 1e-16]
        pieces = []
        if needed > len(values):
            log_share, slab = reweighted(*map(list, zip(*self._parts, strict=True)))
            pieces = slab.region((mass - masses.sum()) / np.exp(log_share))
        apart = [(x, x) for x in chosen if not any(low <= x <= high for low, high in pieces)]
        return sorted(pieces + apart)

    def rvs(self, size: Any = None, random_seed: Any = None) -> Any:
        rng = np.random.default_rng(random_seed)
        which = np.asarray(rng.choice(len(self.components), size, p=np.exp(self.log_weights)))
        draws = np.empty(which.shape)
        for index in np.unique(which):
            part, chosen = self.components[index], which == index
            draws[chosen] = part.rvs(chosen.sum(), rng) if isinstance(part, Marginal) else part
        return draws[()]

    @cached_property
    def _live(self) -> tuple[Array, Array]:
        """The distinct values that hold mass, and their log masses."""
        weights = self.log_weights[self._is_atom]
        values, index = np.unique(self._values[weights > -np.inf], return_inverse=True)
        merged = np.full(len(values), -np.inf)
        np.logaddexp.at(merged, index, weights[weights > -np.inf])
        return values, merged

    @cached_property
    def _logits(self) -> Array:
        return Probability.of(self._live[0]).logit

    @cached_property
    def _atom_tails(self) -> tuple[Array, Array]:
        """The log mass of the first k atoms, and of the rest, for each k."""
        masses = self._live[1]
        below = np.logaddexp.accumulate(np.append(-np.inf, masses))
        return below, np.logaddexp.accumulate(np.append(-np.inf, masses[::-1]))[::-1]

    def _count_up_to(self, rate: Probability) -> Array:
        """How many atoms are at or below each rate. Logits decide where θ has rounded."""
        by_value = np.searchsorted(self._live[0], rate.theta, side="right")
        return np.asarray(np.minimum(by_value, np.searchsorted(self._logits, rate.logit, "right")))


def _snapped(grid: Array) -> Array:
    """A grid as fine, on multiples of powers of two, so that overlapping ones share points."""
    if grid.size < 2:
        return grid
    gaps = np.diff(grid)
    unit = 2.0 ** np.floor(np.log2(np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))))
    return np.asarray(np.round(grid / unit) * unit)


def reweighted(joint: Any, components: Sequence[Any]) -> tuple[float, MixedMarginal]:
    """The log of the total of unnormalised log weights, and the mixture that they describe."""
    total, log_weights = normalise(np.asarray(joint, dtype=float))
    return total, MixedMarginal(log_weights, components)
