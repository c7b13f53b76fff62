"""The posterior of the population's μ and ρ, as an integral over their logits."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ....problems import Array, NoExactAnswer
from ...distributions import Distribution, Kernel, Numerical
from ...distributions.layout import END
from ...integration import Integrand, Nodes, integrate
from ...numerics import Points, Transform
from ...ordering.batch import log_line_density
from .likelihood import LogLikelihood

LOGIT = Transform(0, 1)
TOLERANCE = 1e-8
"""Of each panel of a marginal or a slice: a hundredth of the accuracy that is promised."""

_JOINT_TOLERANCE = 2e-7
"""Of the integral over both. Its error may be 2.5 times this, which is half of what is promised."""
_MAX_BREAKS = 60
"""The most kinks of a prior at which panels end. Each adds a panel to every slice."""
_BULK_SCORES = np.array([0.0, -1, 1, -3, 3])
"""The normal scores at which a prior's components are looked at, the most typical first."""


class Hyperprior:
    """The prior of μ or of ρ, on the logit t of its own support, where it has no edges."""

    def __init__(self, prior: Distribution, name: str) -> None:
        self.prior, self.name = prior, name
        self.line = Transform(prior.lower, prior.upper)
        parts = [_numerical(part) for _, part in prior.densities()]
        bulk = [self.line.inverse(part.near_scores(_BULK_SCORES)) for part in parts]
        self.bulk = np.concatenate(bulk).clip(-END, END)
        """Values of t across each component's mass."""
        self.kinks = np.concatenate([_kinks(part) for part in parts])
        """Values at which the density may have a kink or a jump, its bounds included."""
        breaks = self.line.inverse(Points.of(self.kinks))
        if len(parts) > 1:
            # A narrow component must not fall between the nodes, so panels end at its ±3 sd.
            breaks = np.append(breaks, self.bulk.reshape(len(parts), -1)[:, -2:])
        self.breaks = np.unique(breaks[np.isfinite(breaks)])

    def logit(self, t: Array) -> Array:
        """The logit of μ or ρ itself."""
        return LOGIT.inverse(self.line(t))

    def posterior(self, log_density: Callable[[Array], Array], bulk: Array) -> Numerical:
        """The distribution of μ or ρ, from the log density of t and some t in its bulk."""
        ends = dict.fromkeys(self.line.bounds, 0)
        term = partial(_of_line, log_density, self.line)
        breaks = np.append(self.kinks, self.line(self.breaks).value)
        kernel = Kernel(*self.prior.support(), ends, (term,), breaks, self.line(bulk).value)
        return Numerical(kernel, self.name, TOLERANCE, costly=True)


class Population(Integrand):
    """p(ρ) p(μ) × the likelihood, integrated. The `quadrature`'s scalars are ρ's t, then μ's."""

    names = ("rho", "mu")
    bounds = np.array([[-np.inf, -np.inf], [np.inf, np.inf]])
    cost = 30

    def __init__(self, mu: Hyperprior, rho: Hyperprior, log_likelihood: LogLikelihood) -> None:
        self._priors = rho, mu
        self.log_likelihood = log_likelihood
        self.breaks = [rho.breaks, mu.breaks]
        count = max(len(rho.bulk), len(mu.bulk))
        hints = np.column_stack([np.resize(rho.bulk, count), np.resize(mu.bulk, count)])
        self.quadrature = integrate(self, hints, _JOINT_TOLERANCE)

    def __call__(self, s: Array) -> Nodes:
        first, second = s.T
        priors = self.log_factor(0, first) + self.log_factor(1, second)
        return Nodes.plain(s, priors + self.log_coupling(first, second))

    def log_factor(self, k: int, x: Array) -> Array:
        prior = self._priors[k]
        return log_line_density(prior.prior, prior.line(x), prior.line)

    def log_coupling(self, first: Array, second: Array) -> Array:
        rho, mu = self._priors
        return self.log_likelihood(mu.logit(second), rho.logit(first))

    def logits(self, s: Array) -> tuple[Array, Array]:
        """u = logit μ and v = logit ρ, at rows of the quadrature's scalars."""
        rho, mu = self._priors
        return mu.logit(s[:, 1]), rho.logit(s[:, 0])

    def mu_cdf(self, mu: Points, rho: Points) -> Array:
        """P(μ ≤ its value | ρ), for vectors of both."""
        pairs = zip(self._priors, (rho, mu), strict=True)
        s = np.column_stack([prior.line.inverse(x) for prior, x in pairs])
        return self.quadrature.levels(s.clip(-END, END))[:, 1]

    def marginal(self, k: int) -> Numerical:
        """The distribution of ρ (0) or of μ (1), which is accurate right up to its bounds."""
        bulk = self.quadrature.marginals[k].near_scores(_BULK_SCORES).value
        return self._priors[k].posterior(partial(self.quadrature.log_marginal, k), bulk)


def _of_line(log_density: Callable[[Array], Array], line: Transform, x: Points) -> Array:
    return log_density(line.inverse(x).clip(-2 * END, 2 * END))


def _numerical(d: Distribution) -> Numerical:
    return d if isinstance(d, Numerical) else d.numerical  # type: ignore[attr-defined]


def _kinks(part: Numerical) -> Array:
    """Values that keep a density in sight: its kinks, or if they are many, its peaks and dips."""
    breaks = part.breaks()
    if len(breaks) <= _MAX_BREAKS:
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
