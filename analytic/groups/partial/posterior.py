"""Partial pooling: the coins' θ come from one Beta, whose mean μ and correlation ρ are learnt.

    population   θ_j ~ Beta(μκ, (1 − μ)κ), with κ = 1/ρ − 1
    posterior    θ_j | μ, ρ ~ Beta(μκ + h_j, (1 − μ)κ + t_j)
                 p(μ, ρ | data) = p(μ) p(ρ) Π_j BetaBinomial(h_j | n_j, μκ, (1 − μ)κ) / Z

Z is integrated twice, with each of μ and ρ on the outside, and the two must agree.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from ....problems import Array, Coins, NoExactAnswer, components
from ....problems.caching import cached_property
from ... import coin
from ...distributions import Beta, Distribution, RoundedDraws
from ...numerics import Interpolant, Points
from ...posterior import Coordinate, Posterior, Values
from ..likelihoods import likelihood_of
from . import checks
from .likelihood import log_likelihood, precision, shapes
from .population import LOGIT, Axis, Outer, Slices, marginalise
from .shrunk import ACCURACY, Shrinkage, Shrunk

MAX_KINDS = 20_000
"""The most groups with distinct counts. Groups with equal counts cost no more than one."""
MAX_COMPONENTS = 20
"""The most components in a mixture prior for μ or ρ."""

_CORRECTIONS = 3
"""Metropolis steps from a neighbouring slice's μ. Each leaves about a fiftieth of the error."""


class PartialPosterior(Posterior):
    """Each group's θ is shrunk towards the others'. Probabilities are good to 1e-6, absolutely.

    Attributes
    ----------
    mu, rho
        The distributions of the groups' mean rate, and of the correlation within a group.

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
        _, first, self._kind = np.unique(data @ [1, 1j], return_index=True, return_inverse=True)
        self._data, self._copies = data[first], np.bincount(self._kind)
        _check_limits(coins, len(first))
        self._u = Axis(coin.prior_distribution(coins.prior, -1), "mu")
        self._v = Axis(coin.prior_distribution(coins.rho_prior, -1), "rho")
        self._log_likelihood = log_likelihood(self._data, self._copies)
        by_rho = self._rho_outside(self._data, self._copies)
        by_mu = marginalise(self._u, self._v, self._log_likelihood)
        self.mu, self.rho, self.log_evidence = by_mu.marginal, by_rho.marginal, by_rho.log_evidence
        gap = abs(by_mu.log_evidence - by_rho.log_evidence)
        self.evidence_error = self._vouched(np.max([gap, by_mu.error, by_rho.error]))

    def hyperparameters(self) -> dict[str, Distribution]:
        """The distributions of the population's parameters."""
        return {"mu": self.mu, "rho": self.rho}

    def mean(self) -> Any:
        """E[(μκ + h) / (κ + n)]: each group's rate, shrunk towards the others'."""
        return self._moments[0][self._kind]

    def var(self) -> Any:
        return self._moments[1][self._kind]

    def std(self) -> Any:
        return np.sqrt(self.var())

    def draw(self, size: int, rng: np.random.Generator) -> Values:
        """ρ from its marginal, μ given ρ, and each θ given both."""
        slices, log_f = self._slices, self._log_likelihood
        rho = self.rho.quantile(rng.random(size) / 2, rng.random(size) < 0.5)
        v = LOGIT.inverse(rho)
        row = np.interp(v, slices.v, np.arange(len(slices.v))).round().astype(int)
        rows, levels = np.tile(row, (1 + _CORRECTIONS, 1)), rng.random((1 + _CORRECTIONS, size))
        tried = slices.each(rows, _quantile, levels) if size else levels
        log_ratios = log_f(tried, v) - log_f(tried, slices.v[row])
        u, log_ratio = tried[0], log_ratios[0]
        for other, own in zip(tried[1:], log_ratios[1:], strict=True):
            accepted = own - log_ratio > -rng.exponential(size=size)
            u, log_ratio = np.where(accepted, other, u), np.where(accepted, own, log_ratio)
        theta = self._given(u, v).rvs(random_seed=rng)
        return {"mu": expit(u), "rho": rho.value, "theta": theta}

    def pointwise_loo(self) -> tuple[Array, Array]:
        """P(head | all other flips) = 1 / E[1 / θ_j], and likewise with 1 − θ_j for a tail."""
        slices, row = self._slices, self._slices.panels.row[:, None]
        both = [shape.ravel() for shape in shapes(slices.panels.nodes, slices.v[row])]
        weights = (slices.weights[row] * slices.panels.weights()).ravel()
        scores, rare = np.zeros(self._data.shape), weights < 1e-13
        for kind, side in np.argwhere(self._data):
            own, other = self._data[kind, [side, 1 - side]]
            odds = weights * (both[1 - side] + other) / (both[side] + (own - 1))
            # Without one of only a few flips, the posterior may move to where it now has no
            # nodes. The sign of that is that the lightest nodes carry some of the answer.
            moved = own < 4 and odds[rare].sum() > 1e-7 * odds.sum()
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
        priors = self._u.prior.logpdf(values["mu"]) + self._v.prior.logpdf(values["rho"])
        groups = self._given(u, v).logpdf(values["theta"]).sum(axis=-1)
        return np.asarray(priors + self._log_likelihood(u, v) - self.log_evidence + groups)

    def independent_scores(
        self, draws: Mapping[str, RoundedDraws], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        groups = dict(zip(self.names, self.likelihood.data, strict=True))
        return {"rho": scores[1], **checks.conditional_scores(draws, self._slices, groups, rng)}

    def _mean_complement(self) -> Array:
        return self._moments[2][self._kind]

    def _given(self, u: Array, v: Array) -> Beta:
        """Every group's θ, along a last axis, at these logits of μ and ρ."""
        (a, b), (heads, tails) = shapes(u[:, None], v[:, None]), self.likelihood.data.T
        return Beta(a + heads, b + tails)

    @cached_property
    def marginals(self) -> list[Distribution]:
        shrinkage = Shrinkage(self._few_slices, self._u.kinks)
        rows = zip(self._data, *self._moments[:2], strict=True)
        kinds = [Shrunk(shrinkage, *row) for row in rows]
        return [kinds[index] for index in self._kind]

    @cached_property
    def _slices(self) -> Slices:
        return Slices(self.rho, self._u, self._log_likelihood, thin=False)

    @cached_property
    def _few_slices(self) -> Slices:
        return Slices(self.rho, self._u, self._log_likelihood, thin=True)

    @cached_property
    def _moments(self) -> tuple[Array, Array, Array]:
        """Each kind's E[θ], Var θ and E[1 − θ]. Given κ, they need only two moments of μ."""
        slices = self._few_slices
        panels, weights, row = slices.panels, slices.weights, slices.panels.row[:, None]
        mu, rest = expit(panels.nodes), expit(-panels.nodes)
        centre, complement, both = map(panels.expect, (mu, rest, mu * rest))
        # Deviations are measured from the nearer of 0 and 1, where they keep their digits.
        deviations = np.where(centre[row] < 0.5, mu - centre[row], rest - complement[row])
        kappa, (h, t) = precision(slices.v), self._data.T[..., None]
        size = kappa + h + t
        pull, h, t = kappa / size, h / size, t / size
        means, others = pull * centre + h, pull * complement + t
        # The variance has three parts: given μ and κ, from μ given κ, and from κ.
        within = (pull**2 * both + pull * (centre * t + complement * h) + h * t) / (size + 1)
        from_mu = pull**2 * panels.expect(deviations**2)
        nearer = np.where((means @ weights < 0.5)[:, None], means, others)
        from_kappa = (nearer - (nearer @ weights)[:, None]) ** 2
        return means @ weights, (within + from_mu + from_kappa) @ weights, others @ weights

    def _rho_outside(self, data: Array, copies: Array) -> Outer:
        log_f = log_likelihood(data, copies)
        return marginalise(self._v, self._u, lambda v, u: log_f(u, v))

    def _refit(self, kind: int, side: int) -> float:
        """log P(one head, or tail, of this kind | the other flips), as a ratio of evidences."""
        counts, copies = self._data[kind], self._copies - (np.arange(len(self._data)) == kind)
        fewer = self._rho_outside(
            np.vstack([self._data, counts - np.eye(2)[side]]), np.append(copies, 1)
        )
        self._vouched(fewer.error)
        return float(self.log_evidence - fewer.log_evidence - np.log(counts.sum() / counts[side]))

    def _vouched(self, error: float) -> float:
        if not error < ACCURACY:
            raise NoExactAnswer(
                f"{self.problem} Quadrature over mu and rho cannot reach {ACCURACY:g} (error "
                f"{error:.1g}): a prior is too rough or too narrow, or too far from the data. "
                "Sampling may still work."
            )
        return float(error)


def _quantile(fit: Interpolant, levels: Array) -> Array:
    return fit.quantile(np.minimum(levels, 1 - levels), levels > 0.5)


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
