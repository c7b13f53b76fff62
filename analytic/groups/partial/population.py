"""The posterior of u = logit μ and v = logit ρ, by one adaptive integral inside another."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from ....problems import Array, NoExactAnswer
from ...distributions import Distribution, Kernel, Mixture, Numerical
from ...distributions.survey import END
from ...numerics import (
    Interpolant,
    LogMarginal,
    Panels,
    Points,
    Transform,
    integrate_slices,
    ladder,
)
from ...numerics.panels import NODES
from ...ordering.batch import log_line_density
from .likelihood import LogLikelihood

LOGIT = Transform(0, 1)

_TOLERANCE = 1e-8
"""Of each panel: a hundredth of the accuracy that is promised."""
_SCAN = np.union1d(ladder(3, 48, 2), ladder(4.0**4, END, 4**6))
"""Logits at which to look for the likelihood's peak, and for the ends of a prior's tails."""
_BENDS = ladder(6, 48, 2)
"""Logits close enough together that anything that bends on a scale of 1 shows between them."""
_MAX_BREAKS = 60
"""The most kinks of a prior at which panels end. Each adds a panel to every slice."""
_NO_PANEL, _RULE_ERROR, _MAX_ORDER = 1e-11, 2e-9, 20
"""For `_gauss_rules`: a share too small to keep, the error of each rule, and its most points."""
_LOWEST_V = -np.log(1e18)
"""With κ above 1e18, θ is μ to nine places."""


class Axis:
    """The logit of μ or of ρ, with its prior."""

    def __init__(self, prior: Distribution, name: str) -> None:
        self.prior, self.name = prior, name
        self.parts = [(weight, _numerical(part)) for weight, part in prior.densities()]
        ends = LOGIT.inverse(Points.of(prior.support())).clip(-END, END)
        self.kinks = np.concatenate([_breaks(part) for _, part in self.parts])
        self.breaks = np.unique(np.append(LOGIT.inverse(Points.of(self.kinks)), _BENDS).clip(*ends))
        hills = [LOGIT.inverse(part.near_scores([-3, 0, 3])) for _, part in self.parts]
        inside = ends + 4e-15 * (1 + np.abs(ends)) * [1, -1]  # on a bound, the density may be 0
        self.scan = np.unique(np.concatenate([_SCAN, self.breaks, *hills]).clip(*inside))

    def with_prior(self, log_likelihood: LogLikelihood) -> LogLikelihood:
        """Prior × likelihood, where this is the likelihood's second variable."""
        return lambda x, y: log_line_density(self.prior, LOGIT(y), LOGIT) + log_likelihood(x, y)

    def slices(self, log_likelihood: LogLikelihood, x: Array) -> Panels:
        """Its posterior at each `x`, not normalised."""
        log_f = self.with_prior(log_likelihood)
        return integrate_slices(log_f, x, self.scan, self.breaks, tolerance=_TOLERANCE)


class Outer(NamedTuple):
    """One variable's marginal posterior, with the log evidence and that integral's error."""

    marginal: Distribution
    log_evidence: float
    error: float


def marginalise(outer: Axis, inner: Axis, log_likelihood: LogLikelihood) -> Outer:
    """Integrate `inner` out. `log_likelihood` takes the outer variable first."""
    log_f = LogMarginal(inner.with_prior(log_likelihood), inner.scan, inner.breaks, _TOLERANCE)

    def log_factor(x: Points) -> Array:
        return log_f(LOGIT.inverse(x).clip(-END, END))

    log_weights, parts = [], []
    for weight, prior in outer.parts:
        kernel = replace(prior.kernel, breaks=_breaks(prior)) * Kernel(terms=(log_factor,))
        part = Numerical(kernel, outer.name, _TOLERANCE, costly=True)
        # The evidence is likelihood × prior / posterior, at any one point.
        t = np.array([part.fit.nodes.flat[part.fit.weights.argmax()]])
        before = prior.log_unconstrained_density(x := part.transform(t), part.transform)
        log_weights.append(np.log(weight) + (log_factor(x) + before - part.log_weight(t))[0])
        parts.append(part)
    mixture = Mixture(log_weights, parts)
    errors = [
        part.error + log_f.error(LOGIT.inverse(part.transform(part.fit.nodes)), part.fit.weights)
        for part in parts
    ]
    error = float(np.exp(mixture.log_weights) @ errors)
    return Outer(parts[0] if len(parts) == 1 else mixture, mixture.log_total, error)


class Slices:
    """The posterior as a sum over values of v, with the distribution of u at each.

    With `thin`, there are as few values as will integrate a smooth function.
    """

    def __init__(
        self, rho: Distribution, mu: Axis, log_likelihood: LogLikelihood, thin: bool
    ) -> None:
        points, masses = [], []
        for weight, part in rho.densities():
            fit = _numerical(part).fit
            t, shares = _gauss_rules(fit.panels) if thin else (fit.nodes, fit.weights)
            points.append(LOGIT.inverse(part.transform(t[shares > 0])).clip(_LOWEST_V, END))
            masses.append(weight * shares[shares > 0])
        self.v, index = np.unique(np.concatenate(points), return_inverse=True)
        self.weights = np.bincount(index, np.concatenate(masses))
        self.weights = self.weights / self.weights.sum()
        self.panels = mu.slices(lambda v, u: log_likelihood(u, v), self.v)

    def at(self, index: int) -> Interpolant:
        """The distribution of u at one value of v."""
        panels = self.panels[self.panels.row == index]
        return Interpolant(replace(panels, row=panels.row - index))

    def each(self, rows: Array, method: Callable[[Interpolant, Array], Any], x: Array) -> Array:
        """Call a method of each point's own slice, which may answer along a first axis."""
        found = [(rows == row, method(self.at(row), x[rows == row])) for row in np.unique(rows)]
        result = np.empty((*np.shape(found[0][1])[:-1], *x.shape))
        for chosen, values in found:
            result[..., chosen] = values
        return result


def _numerical(d: Distribution) -> Numerical:
    return d if isinstance(d, Numerical) else d.numerical  # type: ignore[attr-defined]


def _breaks(part: Numerical) -> Array:
    """Values that keep a density in sight: its kinks, or if they are many, its peaks and dips."""
    if len(breaks := part.breaks()) <= _MAX_BREAKS:
        return breaks
    x = part.grid()
    steps = np.diff(part.log_density(x).clip(-1e6).round(9))  # noise on a plateau is no turn
    moves = np.flatnonzero(steps)
    turns = moves[1:][np.diff(np.sign(steps[moves])) != 0]
    if len(turns) > _MAX_BREAKS:
        raise NoExactAnswer(
            f"a prior with {len(turns):,} peaks and dips is past the limit of {_MAX_BREAKS} "
            "for partial pooling"
        )
    return np.append(x.value[turns], part.support())


def _gauss_rules(panels: Panels) -> tuple[Array, Array]:
    """The Gauss rule of each panel's own density, with as many points as its mass deserves.

    The rules come from the eigenvalues of multiplication by x (Golub and Welsch, 1969).
    """
    points, weights = [], []
    for left, right, masses in zip(panels.left, panels.right, panels.weights(), strict=True):
        if (share := masses.sum()) < _NO_PANEL:
            continue
        # Each point gains this many nats on a function that is analytic within π of the line.
        gain = min(2 * np.arcsinh(np.pi / min(right - left, 12)), 2)
        order = int(np.clip(np.ceil(np.log(share / _RULE_ERROR) / gain), 1, _MAX_ORDER))
        basis = np.linalg.qr(np.sqrt(masses)[:, None] * chebyshev.chebvander(NODES, order - 1))[0]
        nodes, vectors = np.linalg.eigh(basis.T @ (NODES[:, None] * basis))
        points.append(left + (right - left) * (1 + nodes) / 2)
        weights.append(share * vectors[0] ** 2)
    return np.concatenate(points), np.concatenate(weights)
