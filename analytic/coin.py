"""The exact posterior of a coin."""

from copy import copy
from typing import Any, Literal, get_args

import numpy as np
from scipy.special import ndtr

from ..display import Block
from ..problems import Array, Coin, TruncatedNormal, components
from ..problems import validation as valid
from . import coin_summary
from .distributions.distribution import Distribution
from .distributions.marginal import Marginal
from .distributions.mixture import MixedMarginal
from .distributions.probability import Probability
from .numerics.special import log_orderings, pair
from .posterior import Coordinate, Posterior, Values, posterior_of
from .questions.predictive import Predictive
from .rules import distribution
from .summary import written_weights
from .truncated_normal import DEFAULT_FLIPS, MAX_FLIPS

Method = Literal["auto", "closed form", "quadrature"]


@posterior_of.register(Coin)
class CoinPosterior(Posterior):
    """p(θ | h, t) = C(h + t, h) θ^h (1 − θ)^t p(θ) / evidence.

    Examples
    --------
    >>> import obverse as ob
    >>> post = ob.solve(ob.Coin(heads=7, tails=3))
    >>> print(f"{post.mean():.4f} {post.map} {post.sf(0.5):.4f}")
    0.6667 0.7 0.8867
    """

    problem: Coin
    names = ("theta",)

    def __init__(self, coin: Coin, method: Method = "auto") -> None:
        if method not in get_args(Method):
            raise ValueError(f"method must be one of {get_args(Method)}, not {method!r}")
        self._choice = method
        flips = {"auto": DEFAULT_FLIPS, "closed form": MAX_FLIPS, "quadrature": -1}[method]
        self.prior: Marginal = distribution(coin.prior, flips)
        """The prior, as a distribution with the same methods."""
        self._observe(coin)

    def _observe(self, coin: Coin) -> None:
        evidence, self._rate = self.prior.observe(coin.heads, coin.tails)
        self.problem, self.log_evidence = coin, float(evidence)
        if self._choice == "closed form" and self.method != "closed form":
            raise ValueError(
                f"{coin} This has no closed form. A truncated normal has one up to "
                f"{MAX_FLIPS:,} flips; quadrature serves any prior and count."
            )

    @property
    def rate(self) -> Marginal:
        """The distribution of θ."""
        self.require()
        return self._rate

    @property
    def method(self) -> str:
        return self._rate.method

    @property
    def marginals(self) -> list[Marginal]:
        return [self.rate]

    @property
    def _single(self) -> Distribution:
        return self.rate

    @property
    def log_sequence_evidence(self) -> float:
        """log P(one particular order of these flips)."""
        return self.log_evidence - float(log_orderings(pair(*self.problem.counts)))

    @property
    def log_bayes_factor_against_fair(self) -> float:
        """The log of this prior's evidence over a fair coin's."""
        return self.log_evidence - float(Probability.of(0.5).log_binomial(*self.problem.counts))

    @property
    def mle(self) -> float | None:
        """heads / flips, whatever the prior; None with no data."""
        return self.problem.heads / self.problem.trials if self.problem.trials else None

    @property
    def modes(self) -> tuple[float, ...]:
        """Every θ of highest posterior density; none if the top is flat."""
        return self.rate.modes()

    @property
    def map(self) -> float | None:
        """The mode, or None unless there is exactly one."""
        return modes[0] if len(modes := self.modes) == 1 else None

    @property
    def log_weights(self) -> Array:
        """The logarithms of `weights`, which do not underflow."""
        flat = self.rate.log_weights if isinstance(self.rate, MixedMarginal) else np.zeros(1)
        return written_weights(self.problem.prior, flat)

    @property
    def weights(self) -> Array:
        """The posterior probability of each component of a mixture, or each discrete value."""
        return np.exp(self.log_weights)

    def rvs(self, size: Any = None, random_seed: Any = None) -> Any:
        """Independent random draws of θ."""
        return self.rate.rvs(size, random_seed)

    def predictive(self, trials: int = 1) -> Predictive:
        """The distribution of the number of heads in the next `trials` flips."""
        return Predictive(self.rate, valid.count("trials", trials))

    def update(self, heads: int = 0, tails: int = 0) -> "CoinPosterior":
        """The posterior after one more batch. Its evidence is that of all the counts so far."""
        totals = np.add(self.problem.counts, Coin(heads, tails).counts)
        after = copy(self)  # shares the prior, which may have taken quadrature to normalise
        after._observe(self.problem.with_counts(totals))
        return after

    def pointwise_loo(self) -> tuple[Array, Array]:
        counts, scores = np.array(self.problem.counts), np.zeros(2)
        for side in np.flatnonzero(counts):
            rest = (counts - np.eye(2, dtype=int)[side]).tolist()
            scores[side] = self.prior.observe(*rest)[1].log_next()[side]
        return scores, counts

    def _arguments(self) -> tuple[Any, ...]:
        return self.problem, self._choice

    def closed_form_gap(self) -> float | None:
        """The largest gap between the truncated normal's closed form and its quadrature.

        It covers the log evidence, the CDF, and the mean (beyond its last bits) and sd in sd.
        """
        normal = any(isinstance(p, TruncatedNormal) for _, p in components(self.problem.prior))
        if not normal or self.problem.trials > MAX_FLIPS:
            return None
        (first, one), (second, other) = (
            distribution(self.problem.prior, flips).observe(*self.problem.counts)
            for flips in (MAX_FLIPS, -1)
        )
        x = other.ppf([0.025, 0.5, 0.975])
        apart = max(abs(one.mean() - other.mean()) - 4 * np.spacing(one.mean()), 0)
        moments = np.array([apart, one.std() - other.std()]) / (one.std() or 1)
        evidence = (first - second) / max(1, abs(first))
        return float(np.abs([evidence, *moments, *(one.cdf(x) - other.cdf(x))]).max())

    def coordinates(self) -> list[Coordinate]:
        return [Coordinate("theta", "theta", (), self.rate)]

    def draw(self, size: int, rng: np.random.Generator) -> Values:
        return {"theta": self.rvs(size, rng)}

    def probes(self) -> Values:
        return {"theta": rate_probes(self.rate)}

    def log_density(self, values: Values) -> Array:
        return rate_log_density(self.rate, values["theta"])

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        return coin_summary.columns(self, mass)

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        return coin_summary.to_dict(self, mass)

    def blocks(self, mass: float = 0.95) -> list[Block]:
        return coin_summary.blocks(self, mass)


def rate_probes(rate: Marginal) -> Array:
    """Quantiles out to 6 sd, every point mass, and a grid over all of (0, 1)."""
    everywhere = np.append(np.linspace(0, 1, 38)[1:-1], [1e-12, 1e-6, 1 - 1e-6, 1 - 1e-12])
    # Just beyond each bound is where ignored truncation shows.
    beyond = [rate.lower * (1 - 1e-6), rate.upper + (1 - rate.upper) * 1e-6]
    theta = np.concatenate([rate.ppf(ndtr(np.linspace(-6, 6, 49))), everywhere, beyond])
    inside = (theta > 1e-100) & (theta < 1) & (theta != rate.lower) & (theta != rate.upper)
    return np.union1d(theta[inside], rate.atoms()[0])


def rate_log_density(rate: Marginal, theta: Array) -> Array:
    """The log density, or at a point mass the log of that mass."""
    values, log_masses = rate.log_atoms()
    at = dict(zip(values.tolist(), log_masses.tolist(), strict=True))
    density = rate.logpdf(theta)
    return np.array([at.get(*entry) for entry in zip(theta.tolist(), density, strict=True)])
