"""Each group's mean rate μ, by partial pooling over its rows.

    coins   θ_i ~ Beta(μκ, (1 − μ)κ), with ρ = 1 / (1 + κ) uniform: the model of `partial`
    rates   λ_i ~ Gamma(κ, κ / μ), with the coefficient of variation 1 / √κ uniform

Each group has its own μ and κ, and μ has the group's prior. So the groups stay independent.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...problems import Array, Coins, Groups, NoExactAnswer, Point, Prior, components
from .. import rate
from ..distributions import Distribution, Gamma
from ..integration import Integrand, Nodes, integrate
from .arms import Arms
from .likelihoods import likelihood_of
from .partial import PartialPosterior
from .unpooled import UnpooledPosterior

MAX_GROUPS = 20
MAX_ROWS = 2_000
"""The most groups, and distinct rows in all, that are pooled. Each limit takes a few seconds."""

_MEANING = "Each group's mean rate, by {}"


def mean_rates(problem: Groups, design_effects: Array) -> Arms:
    """The mean rate of each group that has data; by quasi-likelihood where pooling cannot be."""
    assert problem.rows is not None
    has_data = np.flatnonzero(likelihood_of(problem).sizes > 0).tolist()
    groups, rows = problem.select(has_data), problem.rows
    parts = (part for prior in groups.by_prior() for _, part in components(prior))
    if (
        len(has_data) <= MAX_GROUPS
        and len(np.unique(rows.counts @ [1, 1j])) <= MAX_ROWS
        and not any(isinstance(part, Point) for part in parts)
    ):
        pool = _beta_binomial if isinstance(problem, Coins) else _gamma_poisson
        with suppress(NoExactAnswer):
            means = [pool(rows.counts[rows.groups == j], problem.prior_of(j)) for j in has_data]
            arms = Arms(groups, means, _MEANING.format("partial pooling over its rows"))
            arms.p_best()  # If this is refused too, the approximation must serve.
            return arms
    return _by_quasi_likelihood(groups, design_effects[has_data])


def _beta_binomial(rows: Array, prior: Prior) -> Distribution:
    heads, tails = rows.astype(int).T.tolist()
    return PartialPosterior(Coins(heads, tails, prior=prior, pooling="partial")).mu


def _gamma_poisson(rows: Array, prior: Prior) -> Distribution:
    integrand = _GammaPoisson(rows[rows[:, 1] > 0], prior)
    events, exposure = rows.sum(axis=0)
    hints = [[(events + 0.5) / exposure, share * integrand.bounds[1, 1]] for share in (0.3, 0.01)]
    return integrate(integrand, np.array(hints)).marginals[0]


class _GammaPoisson(Integrand):
    """p(μ) Π_i NegativeBinomial(y_i | μ × exposure_i, κ), over μ and 1 / √κ."""

    names = ("the mean rate", "the rows' coefficient of variation")

    def __init__(self, rows: Array, prior: Prior) -> None:
        self._rows, self._copies = np.unique(rows, axis=0, return_counts=True)
        self._prior = rate.prior_distribution(prior) if prior.proper else None
        # With n rows the likelihood falls as μ^(−nκ), so under Jeffreys' prior μ has a variance
        # only if nκ > 5/2. The bound κ ≥ 4/n keeps clear of that.
        self.bounds = np.array([[0, 0], [np.inf, np.sqrt(len(rows) / 4)]])

    @property
    def cost(self) -> int:
        return 50 * len(self._rows)  # A negative binomial takes about half a microsecond.

    def __call__(self, s: Array) -> Nodes:
        mu, kappa = s[:, :1], s[:, 1:] ** -2.0
        log_likelihood = rate.observe(Gamma(kappa, kappa / mu), *self._rows.T)[0] @ self._copies
        log_prior = self._prior.logpdf(s[:, 0]) if self._prior else -np.log(s[:, 0]) / 2
        nothing = np.empty((len(s), 1, 0))
        return Nodes(s, (log_prior + log_likelihood)[:, None], nothing, nothing, np.zeros(len(s)))


def _by_quasi_likelihood(groups: Groups, design_effects: Array) -> Arms:
    """The posterior from each group's totals divided by its design effect.

    This is the normal limit for many rows. A group whose rows cannot show their spread is taken
    to have the largest design effect of any.
    """
    effects = np.nan_to_num(design_effects, nan=np.nanmax(design_effects)).clip(1)
    likelihood = likelihood_of(groups)
    effective = likelihood.data / effects[:, None]
    if isinstance(groups, Coins):
        effective = effective.round()
    else:
        effective[:, 0] = effective[:, 0].round()
    # With their names, a group called "all" that equalled the others' sum would be refused.
    unnamed = replace(groups, names=(), prior=list(map(groups.prior_of, range(len(effects)))))  # type: ignore[type-var]
    means = UnpooledPosterior(likelihood_of(unnamed).with_data(effective)).distributions
    return Arms(groups, means, _MEANING.format("dividing its totals by its design effect"))
