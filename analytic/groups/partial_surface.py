"""The posterior of u = logit μ and v = logit ρ, by one adaptive integral inside another.

The inner integral follows its own peak for each value of the outer variable, so a funnel, in
which μ is pinned down ever more tightly as ρ falls, costs no more than a bell.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import ndtr

from ...problems import Array
from ..distributions.continuous import Continuous
from ..distributions.marginal import Marginal
from ..distributions.probability import Probability
from ..numerics.curve import Curve
from ..numerics.nested_quadrature import cover, peak_edges
from ..numerics.quadrature import NODES, WEIGHTS, LogIntegrand, Panels
from ..numerics.special import log
from ..posterior import NoExactAnswer

_TOLERANCE = 1e-8
_STEPS = np.array([6.0, 12, 19, 27, 36, 48, 64, *(128 * 4.0 ** np.arange(18))])
LANDMARKS = np.concatenate([-_STEPS[::-1], [0], _STEPS])
"""Logits close enough together that anything that bends on a scale of 1 shows between them."""
_MAX_BREAKS = 60


@dataclass(frozen=True)
class Axis:
    """The logit of a parameter, with its prior."""

    prior: Marginal

    def log_prior(self, x: Array) -> Array:
        """The log prior density of the logit."""
        return self.prior.log_logit_density(Probability.from_logit(x))

    def integrate(self, log_likelihood: LogIntegrand, functions: int, depth: float) -> Panels:
        """∫ prior × likelihood, for several likelihoods at once."""
        edges = [np.broadcast_to(self._edges, (functions, len(self._edges)))]
        # Each component of a mixture may raise a peak of its own.
        for part, start in self._starts:
            edges.append(peak_edges(_times(part, log_likelihood), functions, start))
        within = np.hstack(edges).clip(self._edges[0], self._edges[-1])
        return cover(_times(self.prior, log_likelihood), within, _TOLERANCE, depth)

    def missed_mass(self) -> float:
        """How far the prior alone is from integrating to 1. A feature left unseen shows here."""
        panels = self.integrate(lambda x, _: np.zeros(x.shape), 1, depth=24)
        return abs(float(panels.log_integrals()[0]))

    @cached_property
    def _starts(self) -> list[tuple[Marginal, Array]]:
        """For each component, points across its support, just inside any bounds."""
        starts = []
        for _, part in self.prior.densities():
            reach = max(128, 4 * np.abs(part.grid()).max())
            low, high = Probability.of([part.lower, part.upper]).logit.clip(-reach, reach)
            inset = 4e-15 * (1 + np.abs([low, high]))
            middle = Probability.of(part.ppf(ndtr([-3, 0, 3]))).logit
            points = np.concatenate([LANDMARKS, middle, _breaks(part), [low, high]])
            starts.append((part, np.unique(points.clip(low + inset[0], high - inset[1]))))
        return starts

    @cached_property
    def _edges(self) -> Array:
        ends = np.concatenate([start[[0, -1]] for _, start in self._starts])
        parts = [part for part, _ in self._starts]
        bounds = Probability.of([end for part in parts for end in (part.lower, part.upper)]).logit
        low, high = ends.min(), ends.max()
        loose = np.concatenate([ends[np.abs(ends) >= 127], bounds, *map(_breaks, parts)])
        loose = np.append(
            loose[np.isfinite(loose)], LANDMARKS[(low < LANDMARKS) & (high > LANDMARKS)]
        )
        return np.unique(loose)


class Slices:
    """The posterior of the inner variable, at each of some values of the outer one."""

    def __init__(self, inner: Axis, log_likelihood: Callable[[Array, Array], Array], at: Array):
        self.panels = inner.integrate(lambda x, row: log_likelihood(x, at[row]), len(at), depth=24)
        self.log_integrals = self.panels.log_integrals()

    @cached_property
    def log_density(self) -> Array:
        """The normalised log density at the panels' nodes."""
        return np.asarray(self.panels.log_values - self.log_integrals[self.panels.owner, None])

    @cached_property
    def weights(self) -> Array:
        """Quadrature weights at the panels' nodes. They sum to 1 in each slice."""
        half = (self.panels.right - self.panels.left) / 2
        return np.asarray(np.exp(self.log_density) * WEIGHTS * half[:, None])

    def curve(self, index: int) -> Curve:
        """The distribution in one slice."""
        panels = self.panels[self.panels.owner == index]
        return Curve(replace(panels, owner=panels.owner - index))

    def expect(self, values: Array) -> Array:
        """Each slice's expectation of values given at the nodes."""
        return np.bincount(self.panels.owner, (self.weights * values).sum(axis=1))


def marginalise(
    outer: Axis, inner: Axis, log_likelihood: Callable[[Array, Array], Array]
) -> tuple[Panels, float]:
    """The outer variable's unnormalised posterior, and its integral's relative error.

    `log_likelihood` takes the inner variable first.
    """
    seen: list[tuple[Array, Array]] = []

    def log_marginal(x: Array, _: Array) -> Array:
        slices = Slices(inner, log_likelihood, x.ravel())
        seen.append((slices.log_integrals + outer.log_prior(x.ravel()), slices.panels.errors()))
        return slices.log_integrals.reshape(x.shape)

    panels = outer.integrate(log_marginal, 1, depth=45)
    heights, errors = map(np.concatenate, zip(*seen, strict=True))
    inner_error = np.exp((heights + log(errors)).max() - heights.max())
    return panels, float(panels.errors()[0] + inner_error + outer.missed_mass())


def thinned(panels: Panels) -> tuple[Array, Array]:
    """Few points and weights that integrate smooth functions as all the panels' nodes do.

    Each panel gets the Gauss rule of its own density, with as many points as its mass deserves.
    """
    points, weights = [], []
    log_shares = panels.log_mass - panels.log_integrals()[0]
    for left, right, values, share in zip(
        panels.left, panels.right, panels.log_values, log_shares, strict=True
    ):
        if share < -25:
            continue
        gain = min(2 * np.arcsinh(np.pi / min(right - left, 12)), 2)
        order = int(np.clip(np.ceil((share + 20) / gain), 1, 20))
        root = np.sqrt(WEIGHTS * np.exp(values - values.max()))
        basis = np.linalg.qr(root[:, None] * chebyshev.chebvander(NODES, order - 1))[0]
        nodes, vectors = np.linalg.eigh(basis.T @ (NODES[:, None] * basis))
        points.append(left + (right - left) * (1 + nodes) / 2)
        weights.append(np.exp(share) * vectors[0] ** 2)
    return np.concatenate(points), np.concatenate(weights)


def _times(prior: Marginal, log_likelihood: LogIntegrand) -> LogIntegrand:
    def log_f(x: Array, row: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(
                prior.log_logit_density(Probability.from_logit(x)) + log_likelihood(x, row)
            )

    return log_f


def _breaks(part: Marginal) -> Array:
    """Logits that keep a density in sight: its kinks, or if they are many, its peaks and dips."""
    if not isinstance(part, Continuous):
        return np.empty(0)
    breaks = part.kernel.breaks
    if breaks.size > _MAX_BREAKS:
        x = part.grid()
        heights = part.log_logit_density(Probability.from_logit(x)).clip(-1e6).round(9)
        moves = np.flatnonzero(np.diff(heights))
        turns = moves[1:][np.diff(np.sign(np.diff(heights)[moves])) != 0]
        if len(turns) > _MAX_BREAKS:
            raise NoExactAnswer(
                f"a prior with {len(turns):,} peaks and dips is past the limit of {_MAX_BREAKS} "
                "for partial pooling"
            )
        return np.append(x[turns], Probability.of(part.median()).logit)
    # On a bound itself, rounding may give a density of 0.
    if part.lower > 0 or part.upper < 1:
        breaks = np.append(breaks, part.median())
    return Probability.of(breaks[(part.lower < breaks) & (breaks < part.upper)]).logit
