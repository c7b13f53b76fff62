"""Each group's mean rate μ, by partial pooling over its rows.

    coins   θ_i ~ Beta(μκ, (1 − μ)κ), with ρ = 1 / (1 + κ) uniform: the model of `partial`
    rates   λ_i ~ Gamma(κ, κ / μ), with the coefficient of variation 1 / √κ uniform

Each group has its own μ and κ, and μ has the group's prior. So the groups stay independent.
"""

from contextlib import suppress

import numpy as np
from scipy.special import ndtri, stdtrit

from ...problems import Array, Coins, Groups, NoExactAnswer, Point, Prior, RowCounts, components
from .. import rate
from ..distributions import Distribution, GammaDistribution
from ..integration import PlainIntegrand, integrate
from .arms import Arms
from .likelihoods import likelihood_of
from .partial import PartialPosterior
from .unpooled import UnpooledPosterior

MAX_GROUPS = 20
MAX_ROWS = 2_000
"""The most groups, and distinct rows in all, that are pooled. Each limit takes a few seconds."""
MIN_ROWS = 4
"""With ρ uniform, μ from n rows is about Student's t on n − 3 degrees of freedom. With fewer rows
than this, the prior would decide where it lies."""

_MEANING = "Each group's mean rate, by {}"


def mean_rates(problem: Groups, rows: RowCounts, design_effects: Array) -> Arms:
    """The mean rate of each group that has data; by quasi-likelihood where pooling cannot be."""
    has_data = np.flatnonzero(likelihood_of(problem).sizes > 0).tolist()
    groups, effects = problem.select(has_data), design_effects[has_data]
    row_counts = np.bincount(rows.groups)[has_data]
    if _can_pool(groups, rows, row_counts):
        pool = _beta_binomial if isinstance(problem, Coins) else _gamma_poisson
        with suppress(NoExactAnswer):
            means = [pool(rows.counts[rows.groups == j], problem.prior_of(j)) for j in has_data]
            arms = Arms(groups, means, _MEANING.format("partial pooling over its rows"))
            arms.p_best()  # If this is refused too, the approximation must serve.
            if _accounts_for_the_spread(arms, effects):
                return arms
    return _by_quasi_likelihood(groups, effects, row_counts)


def _can_pool(groups: Groups, rows: RowCounts, row_counts: Array) -> bool:
    parts = (part for prior in groups.by_prior() for _, part in components(prior))
    return bool(
        len(groups.names) <= MAX_GROUPS
        and row_counts.min() >= MIN_ROWS
        and len(np.unique(rows.counts, axis=0)) <= MAX_ROWS
        and not any(isinstance(part, Point) for part in parts)
    )


def _accounts_for_the_spread(arms: Arms, design_effects: Array) -> bool:
    """Whether each sd is at least half the sandwich estimate, which assumes no population.

    The two agree if the rows do come from a Beta or a Gamma. One wild row, such as a robot's among
    a thousand people's, has no place in either, and leaves the pooled sd ten times too small.
    """
    likelihood = arms.likelihood
    variances = likelihood.sampling_variance(likelihood.sizes, likelihood.counts / likelihood.sizes)
    sandwich = np.sqrt(np.nan_to_num(design_effects) * variances) / likelihood.sizes
    return bool((arms.std() >= sandwich / 2).all())


def _beta_binomial(rows: Array, prior: Prior) -> Distribution:
    heads, tails = rows.astype(int).T.tolist()
    return PartialPosterior(Coins(heads, tails, prior=prior, pooling="partial")).mu


def _gamma_poisson(rows: Array, prior: Prior) -> Distribution:
    """The marginal of μ in p(μ) Π_i NegativeBinomial(y_i | μ × exposure_i, κ)."""
    distinct, copies = np.unique(rows, axis=0, return_counts=True)
    proper_prior = rate.prior_distribution(prior) if prior.proper else None

    def log_density(points: Array) -> Array:
        mu, kappa = points[:, :1], points[:, 1:] ** -2.0
        log_evidences, _ = rate.observe(GammaDistribution(kappa, kappa / mu), *distinct.T)
        log_prior = proper_prior.logpdf(mu) if proper_prior else -np.log(mu) / 2
        return np.asarray(log_prior[:, 0] + log_evidences @ copies)

    # With n rows the likelihood falls as μ^(−nκ), so under Jeffreys' prior μ has a variance only
    # if nκ > 5/2. The bound κ ≥ 4/n keeps clear of that.
    widest = np.sqrt(len(rows) / 4)
    names = ("the mean rate", "the rows' coefficient of variation")
    cost = 50 * len(distinct)  # A negative binomial takes about half a microsecond.
    integrand = PlainIntegrand(log_density, names, np.array([[0, 0], [np.inf, widest]]), cost)
    events, exposure = rows.sum(axis=0)
    hints = [[(events + 0.5) / exposure, share * widest] for share in (0.3, 0.01)]
    return integrate(integrand, np.array(hints)).marginals[0]


def _by_quasi_likelihood(groups: Groups, design_effects: Array, rows: Array) -> Arms:
    """The posterior from each group's totals divided by its design effect.

    This is the normal limit for many rows. With few, the design effect is itself uncertain, so it
    is widened until a 95% interval is Student's. A group whose rows cannot show their spread is
    taken to have the largest of any.
    """
    widening = (stdtrit(np.maximum(rows - 1, 1), 0.975) / ndtri(0.975)) ** 2
    effects = design_effects * widening
    effects = np.nan_to_num(effects, nan=np.nanmax(effects)).clip(1)
    means = UnpooledPosterior(groups).tempered(1 / effects)
    return Arms(groups, means, _MEANING.format("dividing its totals by its design effect"))
