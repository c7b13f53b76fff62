"""One group's rate under partial pooling: Beta(μκ + h, (1 − μ)κ + t), averaged over μ and κ.

A sum over quadrature nodes is a mixture of Betas, which is right only while each Beta is wider
than the gap between the nodes. As ρ → 0 the Betas shrink to spikes. So panels of μ are halved
until they are fine enough, and where that would take too many, the integral over μ is taken
afresh for each θ, across the few values of μ that can reach it.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev, legendre
from scipy.special import expit

from ...problems import Array
from ..distributions import incomplete_beta
from ..distributions.place import Place
from ..distributions.probability import Probability
from ..numerics.nested_quadrature import around, cover
from ..numerics.quadrature import NODES, TO_SERIES, WEIGHTS
from ..numerics.special import log
from ..posterior import NoExactAnswer
from .partial_likelihood import shapes
from .partial_marginal import ACCURACY, REACH, Fitted
from .partial_surface import LANDMARKS, Slices

_SPIKY = 128
"""A panel as wide as this many of its Betas' standard deviations is integrated afresh."""
_WINDOW, _WINDOW_WEIGHTS = legendre.leggauss(24)
_BATCH = 200_000


@dataclass(frozen=True)
class _Pieces:
    """Parts of the panels of u = logit μ. `parent` is the panel that each was cut from."""

    parent: Array
    left: Array
    right: Array

    def __getitem__(self, index: Array) -> "_Pieces":
        return _Pieces(self.parent[index], self.left[index], self.right[index])

    def halves(self) -> "_Pieces":
        middle = (self.left + self.right) / 2
        lefts, rights = np.append(self.left, middle), np.append(middle, self.right)
        return _Pieces(np.tile(self.parent, 2), lefts, rights)


class Population:
    """The posterior of μ and κ, laid out for averaging Betas over it."""

    def __init__(self, v: Array, weights: Array, slices: Slices, mu: Fitted) -> None:
        self._panels, self._mu = slices.panels, mu
        self._v = v[self._panels.owner]
        share = weights[self._panels.owner, None]
        self._series = (share * np.exp(slices.log_density)) @ TO_SERIES
        smooth, self._spiky = self._cut((share * slices.weights).sum(axis=1))

        half = (smooth.right - smooth.left)[:, None] / 2
        u = smooth.left[:, None] + half * (1 + NODES)
        masses = self._density(smooth.parent, u) * half * WEIGHTS
        held = masses > 1e-13
        self._a, self._b = (shape[held] for shape in shapes(u, self._v[smooth.parent, None]))
        self._masses = masses[held]

    def rate(self, heads: float, tails: float, mean: float, std: float) -> Fitted:
        """The distribution of θ for a group with these counts, whose moments are known."""
        a, b = self._a + heads, self._b + tails
        far = Probability.from_logit(-REACH)
        beyond = [
            float(self._masses[p < 0.1] @ incomplete_beta.tails(p[p < 0.1], q[p < 0.1], far)[0])
            for p, q in ((a, b), (b, a))
        ]
        centre = Probability.of(np.clip(mean, 1e-300, 1 - 1e-16))
        anchor = float(centre.logit)
        mixture = _mixture(a, b, self._masses, anchor)

        def log_f(x: Array, _: Array) -> Array:
            flat = x.ravel()
            density = mixture(flat) + self._afresh(heads, tails, flat)
            return log(density).reshape(x.shape)

        scale = np.array([std / (centre.theta * centre.complement)])
        edges = np.append(around(np.array([anchor]), scale), LANDMARKS.clip(-REACH, REACH))
        # A narrow spike that the first edges miss sits where μ has its mass.
        for extra in (np.empty(0), self._mu.curve.edges.clip(-REACH, REACH)):
            panels = cover(log_f, np.append(edges, extra)[None], tolerance=5e-8, depth=25)
            rate = Fitted(panels, beyond=(beyond[0], beyond[1]))
            total = np.exp(rate.curve.log_integral)
            misses = [total + sum(beyond) - 1, total * rate.curve.error, rate.mean() - mean]
            if np.abs(misses).max() < ACCURACY:
                return rate
        raise NoExactAnswer(
            f"the rate of a group with {heads:.0f} heads and {tails:.0f} tails cannot be "
            f"integrated to {ACCURACY:g} (error {np.abs(misses).max():.1g})"
        )

    def _cut(self, masses: Array) -> tuple[_Pieces, _Pieces]:
        """Pieces whose nodes resolve their Betas, and pieces to integrate afresh."""
        kept = np.flatnonzero(masses > 1e-11)
        pieces = _Pieces(kept, self._panels.left[kept], self._panels.right[kept])
        allowed = 55 / np.sqrt(np.log(np.maximum(masses / 1e-9, 1.5)))
        smooth, spiky = [], []
        while pieces.parent.size:
            width = pieces.right - pieces.left
            a, b = shapes(np.clip(0, pieces.left, pieces.right), self._v[pieces.parent])
            precision = a / (a + b) * b
            span = width * np.sqrt(precision + 2 * (precision > 1e-7))
            fine, coarse = span <= allowed[pieces.parent], (span > _SPIKY) & (width <= 2)
            smooth.append(pieces[fine])
            spiky.append(pieces[coarse])
            pieces = pieces[~fine & ~coarse].halves()
        return _joined(smooth), _joined(spiky)

    def _density(self, parent: Array, u: Array) -> Array:
        """The density of u, times the weight of its slice. `u` has a row for each parent."""
        left, right = self._panels.left[parent, None], self._panels.right[parent, None]
        t = (2 * (u - left) / (right - left) - 1).clip(-1, 1)
        return np.asarray(chebyshev.chebval(t, self._series[parent].T[..., None], False).clip(0))

    def _afresh(self, heads: float, tails: float, x: Array) -> Array:
        """The spiky pieces' density at each logit x. y is the logit of a Beta's mean."""
        pieces, total = self._spiky, np.zeros(len(x))
        v = self._v[pieces.parent]
        a, b = shapes(np.stack([pieces.left, pieces.right]), v)
        ends = np.log((a + heads) / (b + tails))
        widest = np.sqrt(1 / (a + heads) + 1 / (b + tails)).max(axis=0)
        reached = (ends[0] - 7 * widest < x[:, None]) & (x[:, None] < ends[1] + 7 * widest)
        pairs = np.argwhere(reached)
        for chunk in np.array_split(pairs, 1 + len(pairs) // 1000) if len(pairs) else ():
            point, piece = chunk.T
            rate, kappa = Probability.from_logit(x[point, None]), np.exp(-v[piece, None])
            size = kappa + heads + tails
            reach = 6.5 / np.sqrt(size * rate.theta * rate.complement)
            low, high = (
                (ends[side, piece, None] - x[point, None]).clip(-reach, reach) for side in (0, 1)
            )
            y = x[point, None] + (low + (high - low) * (1 + _WINDOW) / 2)
            p, q = size * expit(y), size * expit(-y)
            a, b = np.maximum(p - heads, 1e-9), np.maximum(q - tails, 1e-9)
            values = self._density(pieces.parent[piece], np.log(a / b))
            values *= np.exp(incomplete_beta.log_logit_density(p, q, rate))
            values *= (p / a) * (q / b) * (kappa / size) * (high - low) / 2
            total += np.bincount(point, values @ _WINDOW_WEIGHTS, len(x))
        return total


def _mixture(a: Array, b: Array, masses: Array, anchor: float) -> Callable[[Array], Array]:
    """The density of logit θ under a mixture of Betas, whose logs are one matrix product.

    Where both shapes are large, a log θ + b log(1 − θ) would cancel against its constant, so
    it is measured from the anchor.
    """
    large = np.minimum(a, b) > 1e5
    mean = Probability.from_logit(np.log(a) - np.log(b))
    constant = incomplete_beta.log_peak(a, b) - a * mean.log_theta - b * mean.log_complement
    constant[large] = incomplete_beta.log_logit_density(
        a[large], b[large], Probability.from_logit(anchor)
    )
    terms = np.stack([a * ~large, b * ~large, a * large, b * large, constant + np.log(masses)])

    def density(x: Array) -> Array:
        rate, place = Probability.from_logit(x), Place(0, 1, anchor, x - anchor)
        ratios = place.log_theta_ratio, place.mirrored.log_theta_ratio
        logs = np.column_stack([rate.log_theta, rate.log_complement, *ratios, np.ones(len(x))])
        parts = []
        for rows in np.array_split(logs, min(len(x), 1 + len(x) * len(a) // _BATCH)):
            powers = rows @ terms
            np.maximum(powers, -600, out=powers)  # underflow makes exp slow
            parts.append(np.exp(powers, out=powers).sum(axis=1))
        return np.concatenate(parts)

    return density


def _joined(groups: list[_Pieces]) -> _Pieces:
    return _Pieces(*map(np.concatenate, zip(*(vars(g).values() for g in groups), strict=True)))
