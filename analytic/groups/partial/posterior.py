"""Partial pooling: the coins' θ come from one Beta, whose mean μ and correlation ρ are learnt.

population   θ_j ~ Beta(μκ, (1 − μ)κ), with κ = 1/ρ − 1
posterior    θ_j | μ, ρ ~ Beta(μκ + h_j, (1 − μ)κ + t_j)
             p(μ, ρ | data) = p(μ) p(ρ) Π_j BetaBinomial(h_j | n_j, μκ, (1 − μ)κ) / Z
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ....problems import Array, Coins, NoExactAnswer, components
from ....problems.caching import cached_property
from ... import coin
from ...distributions import BetaDistribution, Distribution, Numerical, RoundedDraws
from ...integration import NothingFound
from ...numerics import Points
from ...posterior import Coordinate, Posterior, Values
from ..likelihoods import likelihood_of
from . import checks
from .layers import Layers
from .likelihood import log_likelihood, precision, shapes
from .population import LOGIT, Hyperprior, Population
from .shrunk import ACCURACY, Shrinkage, Shrunk

MAX_KINDS = 20_000
"""The most groups with distinct counts. Groups with equal counts cost no more than one."""
MAX_COMPONENTS = 20
"""The most components in a mixture prior for μ or ρ."""

_LIGHT = 1e-10
"""Nodes this much lighter than the heaviest are near the edge of the quadrature."""
_MAX_LIGHT_SHARE = 1e-7
"""Of a leave-one-out score, on those nodes: a tenth of the accuracy that is promised."""
_FEW_FLIPS = 4
"""Leaving out one of k heads multiplies a tail that goes as θ^k by 1 / θ. With this many or more,
the new tail still falls quickly enough for the same nodes."""


class _KindMoments(NamedTuple):
    """E[θ], Var θ and E[1 − θ], for each kind of group."""

    mean: Array
    variance: Array
    complement: Array


class PartialPosterior(Posterior):
    """Each group's θ is shrunk towards the others'. Probabilities are good to 1e-6, absolutely.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Coins([1, 5, 9], [9, 5, 1], pooling="partial"))
    >>> print(post.mean().round(3), f"{post.mu.mean():.3f}")
    [0.17 0.5  0.83] 0.500
    """

    method = "quadrature"

    def __init__(self, coins: Coins) -> None:
        self.problem, self.likelihood = coins, likelihood_of(coins)
        # Groups with the same counts are of one kind, and are worked out once.
        data = self.likelihood.data
        # As complex numbers, the pairs of counts can be sorted as one vector.
        _, first, self._kind = np.unique(data @ [1, 1j], return_index=True, return_inverse=True)
        self._data = data[first]
        self._copies = np.bincount(self._kind)
        _check_limits(coins, len(first))
        self._mu_prior = Hyperprior(coin.prior_distribution(coins.prior, -1), "mu")
        self._rho_prior = Hyperprior(coin.prior_distribution(coins.rho_prior, -1), "rho")
        self._population = self._integrate(self._data, self._copies)
        self.log_evidence = self._population.quadrature.log_integral
        self.evidence_error = self._population.quadrature.error

    @cached_property
    def mu(self) -> Numerical:
        """The distribution of the groups' mean rate."""
        return self._population.marginal(1)

    @cached_property
    def rho(self) -> Numerical:
        """The distribution of the correlation within a group."""
        return self._population.marginal(0)

    def hyperparameters(self) -> dict[str, Distribution]:
        """The distributions of the population's parameters."""
        return {"mu": self.mu, "rho": self.rho}

    def mean(self) -> Any:
        """E[(μκ + h) / (κ + n)]: each group's rate, shrunk towards the others'."""
        return self._moments.mean[self._kind]

    def var(self) -> Any:
        return self._moments.variance[self._kind]

    def std(self) -> Any:
        return np.sqrt(self.var())

    def draw(self, size: int, rng: np.random.Generator) -> Values:
        """ρ from its marginal, μ given ρ, and each θ given both."""
        u, v = self._population.logits(self._population.quadrature.draw(size, rng))
        return {"mu": expit(u), "rho": expit(v), "theta": self._given(u, v).rvs(random_seed=rng)}

    def pointwise_loo(self) -> tuple[Array, Array]:
        """P(head | all other flips) = 1 / E[1 / θ_j], and likewise with 1 − θ_j for a tail."""
        quadrature = self._population.quadrature
        both = shapes(*self._population.logits(quadrature.nodes.s))
        weights = quadrature.weights
        light = weights < _LIGHT * weights.max()
        scores = np.zeros(self._data.shape)
        for kind, side in np.argwhere(self._data):
            own, other = self._data[kind, [side, 1 - side]]
            odds = weights * (both[1 - side] + other) / (both[side] + (own - 1))
            # Without one of only a few flips, the posterior may move to where it now has no
            # nodes. The sign of that is that the lightest nodes carry some of the answer.
            moved = own < _FEW_FLIPS and odds[light].sum() > _MAX_LIGHT_SHARE * odds.sum()
            scores[kind, side] = self._refit(kind, side) if moved else -np.log1p(odds.sum())
        return scores[self._kind].ravel(), self.likelihood.data.ravel()

    def coordinates(self) -> list[Coordinate]:
        groups = enumerate(zip(self.names, self.marginals, strict=True))
        return [
            *(Coordinate(name, name, (), d, False) for name, d in self.hyperparameters().items()),
            *(Coordinate(name, "theta", (j,), d, False) for j, (name, d) in groups),
        ]

    def probes(self) -> Values:
        return checks.probes(self.mu, self.rho, self.likelihood.data)

    def log_density(self, values: Values) -> Array:
        u, v = (LOGIT.inverse(Points.of(values[name])) for name in ("mu", "rho"))
        of_mu = self._mu_prior.prior.logpdf(values["mu"])
        priors = of_mu + self._rho_prior.prior.logpdf(values["rho"])
        groups = self._given(u, v).logpdf(values["theta"]).sum(axis=-1)
        return np.asarray(
            priors + self._population.log_likelihood(u, v) - self.log_evidence + groups
        )

    def independent_scores(
        self, draws: Mapping[str, RoundedDraws], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        groups = dict(zip(self.names, self.likelihood.data, strict=True))
        return {"rho": scores[1], **checks.conditional_scores(draws, self._population, groups, rng)}

    def _mean_complement(self) -> Array:
        return self._moments.complement[self._kind]

    def _given(self, u: Array, v: Array) -> BetaDistribution:
        """Every group's θ, along a last axis, at these logits of μ and ρ."""
        a, b = shapes(u[:, None], v[:, None])
        heads, tails = self.likelihood.data.T
        return BetaDistribution(a + heads, b + tails)

    @cached_property
    def marginals(self) -> list[Distribution]:
        layers = Layers.of(self.rho, self._mu_prior, self._population.log_likelihood)
        shrinkage = Shrinkage(layers, self._mu_prior.kinks)
        rows = zip(self._data, self._moments.mean, self._moments.variance, strict=True)
        kinds = [Shrunk(shrinkage, *row) for row in rows]
        return [kinds[index] for index in self._kind]

    @cached_property
    def _moments(self) -> _KindMoments:
        """By the laws of total mean and variance. Given κ, they need only two moments of μ."""
        quadrature = self._population.quadrature
        u, v = self._population.logits(quadrature.nodes.s)
        v, row = np.unique(v, return_inverse=True)
        weights = np.bincount(row, quadrature.weights)

        def given_kappa(values: Array) -> Array:
            return np.asarray(np.bincount(row, quadrature.weights / weights[row] * values))

        mu, rest = expit(u), expit(-u)
        centre, complement = given_kappa(mu), given_kappa(rest)
        both = given_kappa(mu * rest)
        # Deviations are measured from the nearer of 0 and 1, where they keep their digits.
        deviations = np.where(centre[row] < 0.5, mu - centre[row], rest - complement[row])
        kappa = precision(v)
        heads, tails = self._data.T[..., None]
        size = kappa + heads + tails
        shrinkage = kappa / size
        h, t = heads / size, tails / size
        means, others = shrinkage * centre + h, shrinkage * complement + t
        # The variance has three parts: given μ and κ, from μ given κ, and from κ.
        within = (shrinkage**2 * both + shrinkage * (centre * t + complement * h) + h * t) / (
            size + 1
        )
        from_mu = shrinkage**2 * given_kappa(deviations**2)
        nearer = np.where((means @ weights < 0.5)[:, None], means, others)
        from_kappa = (nearer - (nearer @ weights)[:, None]) ** 2
        variance = (within + from_mu + from_kappa) @ weights
        return _KindMoments(means @ weights, variance, others @ weights)

    def _refit(self, kind: int, side: int) -> float:
        """log P(one head, or tail, of this kind | the other flips), as a ratio of evidences."""
        counts = self._data[kind]
        copies = self._copies.copy()
        copies[kind] -= 1
        data = np.vstack([self._data, counts - np.eye(2)[side]])
        fewer = self._integrate(data, np.append(copies, 1)).quadrature.log_integral
        return float(self.log_evidence - fewer - np.log(counts.sum() / counts[side]))

    def _integrate(self, data: Array, copies: Array) -> Population:
        try:
            population = Population(self._mu_prior, self._rho_prior, log_likelihood(data, copies))
            if population.quadrature.error < ACCURACY:
                return population
        except (NoExactAnswer, NothingFound):
            pass
        raise NoExactAnswer(
            f"{self.problem} Quadrature over mu and rho cannot reach {ACCURACY:g}: a prior is too "
            "rough or too narrow, or too far from the data. Sampling may still work."
        )


def _check_limits(coins: Coins, kinds: int) -> None:
    parts = max(len(components(prior)) for prior in (coins.prior, coins.rho_prior))
    for size, what, limit in (
        (kinds, "groups with distinct counts", MAX_KINDS),
        (parts, "components in a prior", MAX_COMPONENTS),
    ):
        if size > limit:
            raise NoExactAnswer(
                f"{size:,} {what} are past the limit of {limit:,} for exact partial pooling"
            )
