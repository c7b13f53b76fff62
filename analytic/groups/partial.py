"""Partial pooling: the groups' rates are drawn from one Beta, whose mean and spread are learnt."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from ...problems import Array, Coins, components
from ..distributions.beta import BetaMarginal
from ..distributions.marginal import Marginal
from ..distributions.probability import Probability
from ..distributions.scores import Observed
from ..posterior import NoExactAnswer, Values
from ..rules import distribution
from .dependence import bounded
from .partial_checks import conditional_series, joint_probes
from .partial_likelihood import log_likelihood, shapes
from .partial_marginal import ACCURACY, Fitted
from .partial_population import Population
from .partial_surface import Axis, Slices, marginalise, thinned
from .posterior import CoinsPosterior, Kinds

MAX_KINDS = 20_000
"""The most groups with distinct counts. Groups with equal counts cost no more than one."""
MAX_COMPONENTS = 20
"""The most components in a mixture prior for μ or ρ."""

_LOWEST_V = -np.log(1e18)
"""With κ above 1e18, θ is μ to nine places."""


class PartialPosterior(CoinsPosterior):
    """θ_j ~ Beta(μκ, (1 − μ)κ), with κ = 1/ρ − 1.

    Each θ_j integrates out, leaving p(μ, ρ | data) ∝ p(μ) p(ρ) Π_j BetaBinomial(h_j | n_j, μ, κ).
    That is integrated twice, with each variable on the outside, and the two must agree to 1e-6.

    Attributes
    ----------
    mu, rho
        The distributions of the groups' mean rate, and of the correlation within a group.
    evidence_error
        An estimate of the error in `log_evidence`.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Coins([1, 5, 9], [9, 5, 1], pooling="partial"))
    >>> print(post.mean().round(3), f"{post.mu.mean():.3f}")
    [0.17 0.5  0.83] 0.500
    """

    def __init__(self, coins: Coins) -> None:
        super().__init__(coins)
        _check_limits(coins, self._kinds)
        self._u, self._v = Axis(distribution(coins.prior)), Axis(distribution(coins.rho_prior))
        self._likelihood = likelihood = log_likelihood(self._kinds)
        by_rho, rho_error = marginalise(self._v, self._u, likelihood)
        by_mu, mu_error = marginalise(self._u, self._v, lambda v, u: likelihood(u, v))
        self.log_evidence = float(by_rho.log_integrals()[0])
        gap = abs(self.log_evidence - by_mu.log_integrals()[0])
        self.evidence_error = float(np.max([gap, rho_error, mu_error]))
        if not self.evidence_error < ACCURACY:
            raise NoExactAnswer(
                f"{coins} Quadrature over mu and rho cannot reach {ACCURACY:g} (error "
                f"{self.evidence_error:.1g}): a prior is too rough or too narrow, or too far "
                "from the data. Sampling may still work."
            )
        self.mu = Fitted(by_mu, (self._u.prior.lower, self._u.prior.upper))
        self.rho = Fitted(by_rho, (self._v.prior.lower, self._v.prior.upper))
        self._rates: dict[int, Fitted] = {}

    @property
    def method(self) -> str:
        return "quadrature"

    def hyperparameters(self) -> dict[str, Marginal]:
        return {"mu": self.mu, "rho": self.rho}

    def mean(self) -> Any:
        """E[(μκ + h) / (κ + n)]: each group's rate, shrunk towards the others."""
        return self._moments[0][self._kinds.of_group]

    def var(self) -> Any:
        return self._moments[1][self._kinds.of_group]

    def std(self) -> Any:
        return np.sqrt(self.var())

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        rng, shape = np.random.default_rng(random_seed), self._shape(size)
        v, weights, slices = self._rows
        row = np.asarray(rng.choice(len(v), shape[:-1], p=weights))
        u = np.empty(row.shape)
        for index in np.unique(row):
            u[row == index] = slices.curve(index).quantile(rng.random((row == index).sum()))
        a, b = shapes(u[..., None], v[row][..., None])
        return np.asarray(rng.beta(a + self._heads, b + self._tails, shape))

    def elpd_loo(self) -> float:
        """Σ log P(flip | all other flips), where P(head | the others) = 1 / E[1 / θ_j]."""
        a, b, weights = self._nodes
        rare, total = weights < 1e-13, 0.0
        for kind, counts in enumerate(self._kinds.counts()):
            for side, (own, other) in enumerate(((a, b), (b, a))):
                if counts[side]:
                    odds = weights * (other + counts[1 - side]) / (own + (counts[side] - 1))
                    # Without this flip the posterior may move to where it now has no nodes.
                    moved = counts[side] < 4 and odds[rare].sum() > 1e-7 * odds.sum()
                    score = self._refit(kind, side) if moved else -np.log1p(odds.sum())
                    total += self._kinds.copies[kind] * counts[side] * score
        return float(total)

    def probes(self) -> Values:
        return joint_probes(self.mu, self.rho, self._heads, self._tails)

    def log_density(self, values: Values) -> Array:
        u, v = Probability.of(values["mu"]).logit, Probability.of(values["rho"]).logit
        priors = self._u.prior.logpdf(values["mu"]) + self._v.prior.logpdf(values["rho"])
        a, b = shapes(u[:, None], v[:, None])
        rates = BetaMarginal(a + self._heads, b + self._tails).logpdf(values["theta"])
        return np.asarray(priors + self._likelihood(u, v) - self.log_evidence + rates.sum(axis=-1))

    def dependence(
        self, draws: Mapping[str, Observed], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        mu, rho = bounded(scores[-2]), bounded(scores[-1])
        v, weights, slices = self._every_row
        of_mu = np.sqrt(3) * (2 * self.mu.curve.tails(slices.panels.nodes)[0] - 1)
        of_rho = np.sqrt(3) * (2 * self.rho.curve.tails(v)[0] - 1)
        mean, square = (weights @ (of_rho**k * slices.expect(of_mu**k)) for k in (1, 2))
        return {
            "dependence between mu and rho": (mu * rho - mean) / np.sqrt(square - mean**2),
            **conditional_series(draws, self._heads, self._tails, {"mu": mu, "rho": rho}, rng),
        }

    def _rate(self, kind: int) -> Fitted:
        if kind not in self._rates:
            heads, tails = self._kinds.heads[kind], self._kinds.tails[kind]
            mean, variance = (moment[kind] for moment in self._moments)
            self._rates[kind] = self._population.rate(heads, tails, mean, np.sqrt(variance))
        return self._rates[kind]

    def _slices(self, v: Array, weights: Array) -> tuple[Array, Array, Slices]:
        v, index = np.unique(np.maximum(v, _LOWEST_V), return_inverse=True)
        weights = np.bincount(index, weights)
        return v, weights / weights.sum(), Slices(self._u, self._likelihood, v)

    @cached_property
    def _every_row(self) -> tuple[Array, Array, Slices]:
        """Values of logit ρ, their weights, and the distribution of logit μ at each."""
        curve = self.rho.curve
        held = curve.weights > 0
        return self._slices(curve.nodes[held], curve.weights[held])

    @cached_property
    def _rows(self) -> tuple[Array, Array, Slices]:
        """The same, with as few values as will do."""
        return self._slices(*thinned(self.rho.panels))

    @cached_property
    def _population(self) -> Population:
        return Population(*self._rows, self.mu)

    @cached_property
    def _nodes(self) -> tuple[Array, Array, Array]:
        """μκ, (1 − μ)κ and the weight, at every node of the double integral."""
        v, weights, slices = self._every_row
        row = slices.panels.owner[:, None]
        a, b = shapes(slices.panels.nodes, v[row])
        return a.ravel(), b.ravel(), (weights[row] * slices.weights).ravel()

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        """Each kind's mean and variance. Given κ they need only the mean and variance of μ."""
        v, weights, slices = self._every_row
        mu, rest = expit(slices.panels.nodes), expit(-slices.panels.nodes)
        centre, complement, both = map(slices.expect, (mu, rest, mu * rest))
        row = slices.panels.owner[:, None]
        gap = np.where(centre[row] < 0.5, mu - centre[row], rest - complement[row])
        kappa, spread = np.exp(-v.clip(max=250)), slices.expect(gap**2)
        counts, parts = np.column_stack([self._kinds.heads, self._kinds.tails]), []
        for chunk in np.array_split(counts, 1 + len(counts) // 1000):
            h, t = chunk[:, :1], chunk[:, 1:]
            size = kappa + h + t
            pull, h, t = kappa / size, h / size, t / size
            means, others = pull * centre + h, pull * complement + t
            within = (pull**2 * both + pull * (centre * t + complement * h) + h * t) / (size + 1)
            nearer = np.where((means @ weights < 0.5)[:, None], means, others)
            between = (nearer - (nearer @ weights)[:, None]) ** 2
            parts.append([means @ weights, (within + pull**2 * spread + between) @ weights])
        mean, variance = np.hstack(parts)
        return mean, variance

    def _refit(self, kind: int, side: int) -> float:
        """log P(one head, or tail, of this kind | the other flips), as a ratio of evidences."""
        counts = np.array([self._heads, self._tails])
        group = int(np.argmax(self._kinds.of_group == kind))
        orderings = counts[:, group].sum() / counts[side, group]
        counts[side, group] -= 1
        panels, error = marginalise(self._v, self._u, log_likelihood(Kinds.of(*counts)))
        if not error < ACCURACY:
            raise NoExactAnswer(f"leaving out one flip, quadrature cannot reach {ACCURACY:g}")
        return float(self.log_evidence - panels.log_integrals()[0] - np.log(orderings))


def _check_limits(coins: Coins, kinds: Kinds) -> None:
    parts = max(len(components(prior)) for prior in (coins.prior, coins.rho_prior))
    for size, what, limit in (
        (len(kinds.copies), "groups with distinct counts", MAX_KINDS),
        (parts, "components in a prior", MAX_COMPONENTS),
    ):
        if size > limit:
            raise NoExactAnswer(
                f"{size:,} {what} are past the limit of {limit:,} for exact partial pooling"
            )
