"""One group's θ under partial pooling: Beta(μκ + h, (1 − μ)κ + t), averaged over μ and κ.

A sum over quadrature nodes is a mixture of Betas, which is right only while each Beta is wider
than the gap between the nodes. As ρ → 0 the Betas shrink to spikes. So panels of u = logit μ are
halved until they are fine enough, and where that would take too many, the integral over u is
taken afresh for each θ, across the few values of u that can reach it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from numpy.polynomial import chebyshev, legendre
from scipy.special import expit

from ....problems import Array, NoExactAnswer
from ....problems.caching import cached_property
from ...distributions import BetaDistribution, Kernel, Numerical
from ...integration import Rows
from ...numerics import Interpolant, Points, Transform
from ...numerics.panels import NODES, TO_SERIES, WEIGHTS, onto_intervals
from ...numerics.special import log
from .layers import NEGLIGIBLE_PANEL, Layers
from .likelihood import shapes
from .population import LOGIT

ACCURACY = 1e-6
"""Nothing is reported unless its integrals are this close, absolutely."""

_SPIKY = 128
"""A panel as wide as this many of its Betas' standard deviations is integrated afresh."""
_WINDOW, _WINDOW_WEIGHTS = legendre.leggauss(24)
"""The Gauss-Legendre rule across that window of u. It resolves one normal peak, as a panel does."""
_REACH = 6.5
"""Half the window's width, in standard deviations. A normal has 8e-11 of its mass beyond."""
_FARTHEST = 1e11
"""Under tiny shapes, mass lies at any logit. Quadrature sees what is past this one as a lump."""
_KNOTS = 100
"""Such far tails matter only for placing draws, so they are interpolated between this many."""
_LARGE = 1e5
"""With both shapes above this, a log θ + b log(1 − θ) would cancel against its constant."""
_PAIRS = 1000
"""Pairs of a point and a spiky piece that are integrated at a time, to bound the memory."""
_BATCH = 50_000
"""Betas × points at a time: few enough that BLAS starts no threads, which would only wait."""
_NEGLIGIBLE_NODE = 1e-13
"""Lighter nodes are left out. A million of them weigh a tenth of `ACCURACY`."""


@dataclass(frozen=True)
class _Pieces(Rows):
    """Intervals of u."""

    parent: Array
    """The panel that each was cut from."""
    left: Array
    right: Array


class Shrinkage:
    """The posterior of μ and κ, laid out for averaging Betas over it."""

    def __init__(self, layers: Layers, kinks: Array) -> None:
        self.kinks = kinks
        """Where the prior of μ has kinks and peaks, as θ has when ρ is small."""
        self._panels = panels = layers.panels
        self._v = layers.v[panels.row]
        weights = panels.weights() * layers.weights[panels.row, None]
        half = (panels.right - panels.left)[:, None] / 2
        self._series = (weights / (WEIGHTS * half)) @ TO_SERIES
        smooth, self._spiky = self._cut(weights.sum(axis=1))

        parent = smooth.parent
        u = onto_intervals(smooth.left, smooth.right, NODES)
        masses = self._density(parent, u) * WEIGHTS * (smooth.right - smooth.left)[:, None] / 2
        held = masses > _NEGLIGIBLE_NODE
        self._a, self._b = (shape[held] for shape in shapes(u, self._v[parent, None]))
        self._masses = masses[held]

    def log_density(self, counts: Array, mean: float) -> Callable[[Points], Array]:
        """The log density of logit θ, for a group with these counts and this posterior mean."""
        heads, tails = counts
        betas = BetaDistribution(self._a + heads, self._b + tails)
        centre = LOGIT.inverse(Points.of(np.clip(mean, 1e-300, 1 - 1e-16)))
        smooth = _mixture(betas, self._masses, centre)
        beyond = self.far_tails(counts, np.array([-_FARTHEST, _FARTHEST]))

        def log_f(points: Points) -> Array:
            x = LOGIT.inverse(points).ravel()
            far = beyond[(x > 0).astype(int)] * np.exp(1 - np.abs(x) / _FARTHEST) / _FARTHEST
            near = x.clip(-_FARTHEST, _FARTHEST)
            density = np.where(
                x == near, smooth(near) + self._spiky_density(heads, tails, near), far
            )
            return log(density).reshape(points.shape)

        return log_f

    def far_tails(self, counts: Array, x: Array) -> Array:
        """The mass beyond each of some logits that only Betas with a tiny shape reach."""
        a, b = self._a + counts[0], self._b + counts[1]
        tiny = np.minimum(a, b) < 100 / _FARTHEST  # the others have fallen by 100 nats there
        a, b, masses = a[tiny], b[tiny], self._masses[tiny]
        # So far out, a Beta's tail is its share of the mass at that end, falling as θ^shape.
        ends = [(a, b, -logit) if logit < 0 else (b, a, logit) for logit in x]
        return np.array([masses @ (q / (p + q) * np.exp(-p * far)) for p, q, far in ends])

    def _cut(self, masses: Array) -> tuple[_Pieces, _Pieces]:
        """Pieces whose nodes resolve their Betas, and pieces to integrate afresh."""
        kept = np.flatnonzero(masses > NEGLIGIBLE_PANEL)
        pieces = _Pieces(kept, self._panels.left[kept], self._panels.right[kept])
        # 25 nodes resolve a normal across 13 sd to 1e-9, and a lighter panel needs fewer digits.
        allowed = 55 / np.sqrt(np.log(np.maximum(masses / 1e-9, 1.5)))
        smooth, spiky = [], []
        while pieces.parent.size:
            parent, left, right = pieces.parent, pieces.left, pieces.right
            a, b = shapes(np.clip(0, left, right), self._v[parent])
            precision = a / (a + b) * b
            # In sd of logit θ. Even a wide Beta bends on a scale of 1, unless it is two spikes.
            span = (right - left) * np.sqrt(np.where(precision > 1e-7, precision + 2, precision))
            is_smooth = span <= allowed[parent]
            # A spiky piece must be short too, so that its Betas are all about as wide.
            is_spiky = (span > _SPIKY) & (right - left <= 2)
            smooth.append(pieces[is_smooth])
            spiky.append(pieces[is_spiky])
            rest = pieces[~is_smooth & ~is_spiky]
            middle = (rest.left + rest.right) / 2
            pieces = _Pieces.joined([replace(rest, right=middle), replace(rest, left=middle)])
        return _Pieces.joined(smooth), _Pieces.joined(spiky)

    def _density(self, parent: Array, u: Array) -> Array:
        """The density of u, times the weight of its layer. `u` has a row for each parent."""
        left, right = self._panels.left[parent, None], self._panels.right[parent, None]
        t = (2 * (u - left) / (right - left) - 1).clip(-1, 1)
        return np.asarray(chebyshev.chebval(t, self._series[parent].T[..., None], False).clip(0))

    def _spiky_density(self, heads: float, tails: float, x: Array) -> Array:
        """The spiky pieces' density at each logit x. y is the logit of a Beta's mean."""
        parent = self._spiky.parent
        total = np.zeros(len(x))
        a, b = shapes(np.array([self._spiky.left, self._spiky.right]), self._v[parent])
        ends = np.log((a + heads) / (b + tails))
        # A piece reaches 7 sd beyond the means of the Betas at its ends.
        margin = 7 * np.sqrt(1 / (a + heads) + 1 / (b + tails)).max(axis=0)
        pairs = np.argwhere((ends[0] - margin < x[:, None]) & (x[:, None] < ends[1] + margin))
        for first in range(0, len(pairs), _PAIRS):
            point, piece = pairs[first : first + _PAIRS].T
            here = x[point, None]
            kappa = np.exp(-self._v[parent[piece], None])
            size = kappa + heads + tails
            reach = _REACH / np.sqrt(size * expit(here) * expit(-here))
            low, high = (ends[:, piece, None] - here).clip(-reach, reach)
            y = here + (low + (high - low) * (1 + _WINDOW) / 2)
            p, q = size * expit(y), size * expit(-y)
            # The population's shapes are what the counts leave, which rounding must not take to 0.
            a, b = np.maximum(p - heads, 1e-9), np.maximum(q - tails, 1e-9)
            values = self._density(parent[piece], np.log(a / b))
            values *= np.exp(BetaDistribution(p, q).log_unconstrained_density(LOGIT(here), LOGIT))
            values *= (p / a) * (q / b) * (kappa / size) * (high - low) / 2  # du, from dy
            total += np.bincount(point, values @ _WINDOW_WEIGHTS, len(x))
        return total


class Shrunk(Numerical):
    """One group's θ. Its moments come from their own formula, and the fit must reproduce them."""

    def __init__(self, shrinkage: Shrinkage, counts: Array, mean: float, variance: float) -> None:
        self._far_tails = partial(shrinkage.far_tails, counts)
        self._mean = float(mean)
        self._std = float(variance**0.5)
        density = cache(lambda: shrinkage.log_density(counts, mean))  # not until it is needed
        near = (mean + self._std * np.array([-3, 0, 3])).clip(0, 1)
        kernel = Kernel(0, 1, {0: 0, 1: 0}, (lambda x: density()(x),), shrinkage.kinks, near)
        # The tolerance is each panel's, and the errors of many panels add up.
        super().__init__(kernel, "theta", tolerance=ACCURACY / 20, costly=True)

    def mean(self) -> float:
        return self._mean

    def std(self) -> float:
        return self._std

    def tails(self, x: Points) -> tuple[Array, Array]:
        below, above = map(np.array, super().tails(x))
        logits = LOGIT.inverse(x)
        for side, near, rest in ((-1, below, above), (1, above, below)):
            far = np.isfinite(logits) & (side * logits > _FARTHEST)
            if far.any():
                sizes = np.log(side * logits[far])
                knots = np.linspace(sizes.min(), sizes.max(), min(2 * int(far.sum()), _KNOTS))
                near[far] = np.interp(sizes, knots, self._far_tails(side * np.exp(knots)))
                rest[far] = 1 - near[far]
        return below, above

    def supports(self, x: Points) -> Array:
        return np.asarray((x.side(0) >= 0) & (x.side(1) <= 0))

    @cached_property
    def fit(self) -> Interpolant:
        fit = super().fit
        mean = np.vdot(fit.weights, self.transform(fit.nodes).value)
        error = max(abs(fit.log_integral), abs(mean - self._mean))
        if not error < ACCURACY:
            raise NoExactAnswer(
                f"a group's rate cannot be integrated to {ACCURACY:g} (error {error:.1g})"
            )
        return fit


def _mixture(betas: BetaDistribution, masses: Array, centre: Array) -> Callable[[Array], Array]:
    """The density of logit θ under a mixture of Betas, whose logs are one matrix product.

    Where both shapes are `_LARGE`, the logs are measured from the `centre`.
    """
    a, b = betas.alpha, betas.beta
    line = Transform(0, 1, float(centre))
    large = np.minimum(a, b) > _LARGE
    at = LOGIT(np.where(large, centre, np.log(a) - np.log(b)))
    constant = betas.log_unconstrained_density(at, LOGIT) + np.log(masses)
    constant -= np.where(large, 0, a * at.log_distance(0) + b * at.log_distance(1))
    # The rows multiply log θ and log(1 − θ), then those less their values at the centre, then 1.
    terms = np.vstack([np.where(large, 0, [a, b]), np.where(large, [a, b], 0), constant])

    def density(x: Array) -> Array:
        theta = line(x - centre)
        logs = [f(end) for f in (theta.log_distance, theta.log_ratio) for end in (0, 1)]
        table = np.column_stack([*logs, np.ones(len(x))])
        parts = []
        for rows in np.array_split(table, 1 + len(x) * len(a) // _BATCH):
            powers = rows @ terms
            np.maximum(powers, -600, out=powers)  # underflow makes exp slow
            parts.append(np.exp(powers, out=powers).sum(axis=1))
        total = np.concatenate(parts)
        return np.where(total > 1e-250, total, 0)  # less may be only the floors, of 3e-261 each

    return density
