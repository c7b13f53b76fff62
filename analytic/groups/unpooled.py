"""No pooling: each group is a coin of its own, as in an A/B test."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import expit, ndtr

from ...problems import Array, Coins
from ..coin import rate_log_density, rate_probes
from ..distributions.beta import BetaMarginal
from ..distributions.beta_quantiles import many_logit_quantiles
from ..distributions.distribution import equal_tails
from ..distributions.marginal import Marginal
from ..distributions.scores import Observed
from ..posterior import NoExactAnswer, Values
from ..rules import distribution
from .contrast import Contrast, Difference, Lift
from .dependence import bounded, pooled_products
from .posterior import CoinsPosterior
from .race_rates import race_betas, race_marginals

MAX_RANKED = 100_000
"""The most groups with distinct counts that `p_best` takes."""

_LEVELS = ndtr(np.linspace(-5.5, 5.5, 23))


class SeparatePosterior(CoinsPosterior):
    """p(θ | data) = Π_j p(θ_j | h_j, t_j), with the same prior for every group.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Coins(heads=[0, 1], tails=[1, 0], names=["a", "b"]))
    >>> print(post.p_best().round(4), post.expected_loss().round(4))
    [0.1667 0.8333] [0.3667 0.0333]
    """

    def __init__(self, coins: Coins) -> None:
        super().__init__(coins)
        self.prior = distribution(coins.prior)
        """The prior of each rate, as a distribution."""
        self._races: dict[bool, tuple[Array, float]] = {}

    @cached_property
    def log_evidence(self) -> float:  # type: ignore[override]
        """log P(counts): the sum of the groups' own."""
        kinds = self._kinds
        if self._betas:
            return float(kinds.copies @ self.prior.log_predictive(kinds.heads, kinds.tails))
        return float(kinds.copies @ [evidence for evidence, _ in self._observed])

    def require(self) -> None:
        if not isinstance(self.prior, BetaMarginal):  # a Beta allows any data
            super().require()

    @property
    def method(self) -> str:
        methods = set() if self._betas else {rate.method for _, rate in self._observed}
        return "quadrature" if "quadrature" in methods else "closed form"

    @property
    def map(self) -> Array:
        """The mode of each group's marginal; NaN unless it has exactly one."""
        if not self._single:
            return super().map
        a, b = self._single.alpha - 1, self._single.beta - 1
        at_zero, at_one = (a < 0) | ((a == 0) & (b > 0)), (b < 0) | ((b == 0) & (a > 0))
        with np.errstate(all="ignore"):
            return np.select([at_zero & at_one, at_zero, at_one], [np.nan, 0, 1], a / (a + b))

    def eti(self, mass: float = 0.95) -> Any:
        if self._betas is None:
            return super().eti(mass)
        a, b, tail = self._betas.alpha, self._betas.beta, equal_tails(mass)[0]
        low, high = many_logit_quantiles(a, b, tail), -many_logit_quantiles(b, a, tail)
        return expit(np.column_stack([low, high]))[self._kinds.of_group]

    def hdi(self, mass: float = 0.95) -> Any:
        betas = self._betas
        if betas is None:
            return super().hdi(mass)
        # Only a group with no data can be U-shaped, and it sorts first.
        first = self._rate(0).hdi(mass)
        rest = BetaMarginal(betas.alpha[1:], betas.beta[1:]).shortest_intervals(mass)
        if np.ndim(first) == 1:
            return np.vstack([first, rest])[self._kinds.of_group]
        regions = [first, *map(tuple, rest.tolist())]
        return [regions[kind] for kind in self._kinds.of_group]

    def rvs(self, size: Any = None, random_seed: Any = None) -> Array:
        rng, shape = np.random.default_rng(random_seed), self._shape(size)
        if self._single:
            return np.asarray(self._single.rvs(shape, rng))
        return np.stack([rate.rvs(size, rng) for rate in self.marginals], axis=-1)

    def elpd_loo(self) -> float:
        if self.log_evidence == -np.inf:
            return -np.inf
        kinds, one = self._kinds, self.prior.elpd_loo
        each = one(kinds.heads, kinds.tails) if self._betas else [one(*c) for c in kinds.counts()]
        return float(kinds.copies @ each)

    def p_best(self, lowest: bool = False) -> Array:
        """P(θ_j is the highest) = ∫ f_j Π_(k≠j) F_k, to 1e-8. Ties are shared equally."""
        return np.asarray(self._race(lowest)[0][self._kinds.of_group].clip(0, 1))

    def expected_loss(self, lowest: bool = False) -> Array:
        """E[max θ − θ_j], or E[θ_j − min θ] with `lowest`: the cost of choosing j, to 1e-10."""
        gap = self._race(lowest)[1] - self.mean()
        return np.asarray(np.maximum(-gap if lowest else gap, 0))

    def difference(self, a: Any, b: Any) -> Contrast:
        return Difference(*self._pair(a, b))

    def lift(self, a: Any, b: Any) -> Contrast:
        return Lift(*self._pair(a, b))

    def probes(self) -> Values:
        """The groups move across their posteriors out of step; then one at a time goes anywhere."""
        groups = np.arange(len(self._heads))
        turns = (np.arange(len(_LEVELS))[:, None] + 7 * groups) % len(_LEVELS)
        # On a bound a density may be infinite, or 0 by one side's convention only.
        theta = self.ppf(_LEVELS[turns])
        bounds = [(part.lower, part.upper) for _, part in self.prior.densities()]
        atom = np.isin(theta, self.prior.atoms()[0])
        for low, high in bounds:
            theta[~atom & (theta == low)] += (high - low) * 1e-12 * (low > 0)
            theta[~atom & (theta == high)] -= max((high - low) * 1e-12, 4e-16)
        theta = np.where(atom, theta, np.maximum(theta, 1e-99))

        rows = [theta]
        for j in {0, len(groups) - 1}:
            rate = self.marginal_at(j)
            anywhere = rate_probes(rate)
            beyond = [*anywhere[anywhere < rate.lower][-1:], *anywhere[anywhere > rate.upper][:1]]
            spread = anywhere[np.linspace(0, len(anywhere) - 1, 12).astype(int)]
            chosen = np.unique([*spread, *beyond, *rate.atoms()[0][:12]])
            rows.append(np.where(groups == j, chosen[:, None], theta[len(theta) // 2]))
        return {"theta": np.vstack(rows)}

    def log_density(self, values: Values) -> Array:
        theta = values["theta"]
        if self._single:
            return np.asarray(self._single.logpdf(theta).sum(axis=-1))
        each = [rate_log_density(rate, theta[:, j]) for j, rate in enumerate(self.marginals)]
        return np.asarray(np.sum(each, axis=0))

    def dependence(
        self, draws: Mapping[str, Observed], scores: Sequence[Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        names, ranks = self.problem.names, [bounded(z) for z in scores]
        if len(names) > 4:
            return pooled_products(ranks)
        return {
            f"independence of {names[i]} and {names[j]}": ranks[i] * ranks[j]
            for i, j in combinations(range(len(names)), 2)
        }

    @cached_property
    def _single(self) -> BetaMarginal | None:
        return self._conjugate(self._heads, self._tails)

    @cached_property
    def _betas(self) -> BetaMarginal | None:
        """The posteriors of all kinds at once, if the prior is conjugate."""
        return self._conjugate(self._kinds.heads, self._kinds.tails)

    def _conjugate(self, heads: Array, tails: Array) -> BetaMarginal | None:
        if not isinstance(self.prior, BetaMarginal):
            return None
        return BetaMarginal(self.prior.alpha + heads, self.prior.beta + tails)

    @cached_property
    def _observed(self) -> list[tuple[float, Marginal]]:
        return [self.prior.observe(*counts) for counts in self._kinds.counts()]

    def _rate(self, kind: int) -> Marginal:
        if self._betas:
            return BetaMarginal(self._betas.alpha[kind], self._betas.beta[kind])
        return self._observed[kind][1]

    def _race(self, lowest: bool) -> tuple[Array, float]:
        self.require()
        copies = self._kinds.copies
        if len(copies) > MAX_RANKED:
            raise NoExactAnswer(
                f"{len(copies):,} groups with distinct counts are past the limit of "
                f"{MAX_RANKED:,} for ranking"
            )
        if lowest not in self._races:
            self._races[lowest] = (
                race_betas(self._betas, copies, lowest)
                if self._betas
                else race_marginals([rate for _, rate in self._observed], copies, lowest)
            )
        return self._races[lowest]

    def _pair(self, a: Any, b: Any) -> tuple[str, str, Marginal, Marginal]:
        i, j = self.problem.position(a), self.problem.position(b)
        if i == j:
            raise ValueError(f"give two different groups, not {a!r} twice")
        names = self.problem.names
        return names[i], names[j], self.marginal_at(i), self.marginal_at(j)
