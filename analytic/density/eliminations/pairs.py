"""The conjugate pairs, read from PyMC's families and answered by the coin, the die and the rate.

A *unit* is one coin, die or rate. The prior's shapes and the data's sufficient statistics both lie
along a last axis, and so do a unit's values: one for a coin or a rate, and one a face for a die.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ....problems import Array
from ....problems.factors import Family
from ... import coin, die, rate
from ...distributions import BetaDistribution, GammaDistribution
from ...numerics import Points
from ...numerics.special import log_multinomial, sum_of_others
from ...simplex import DirichletDistribution

Arguments = Mapping[str, Array]
"""A factor's value and arguments, each shaped (point, entry, 1) or (point, entry, face)."""


class Pair(ABC):
    """A family of priors, and the likelihoods that keep a posterior in it."""

    priors: tuple[Family, ...]
    likelihoods: tuple[Family, ...]
    support: tuple[float, float] = (0.0, 1.0)
    takes_exposure: bool = False
    """Whether a likelihood may multiply the unit by a known number."""

    @abstractmethod
    def shapes(self, family: Family, arguments: Arguments) -> Array:
        """The prior's parameters; NaN where it is not of the conjugate family after all."""

    @abstractmethod
    def statistics(self, family: Family, arguments: Arguments, exposure: Array) -> Array:
        """Each entry's sufficient statistics."""

    @abstractmethod
    def log_evidence(self, shapes: Array, statistics: Array) -> Array:
        """log P(statistics), under the prior with these shapes."""

    @abstractmethod
    def log_likelihood(self, value: Array, statistics: Array) -> Array:
        """log P(statistics), given the unit's value."""

    @abstractmethod
    def marginals(self, shapes: Array) -> BetaDistribution | GammaDistribution:
        """The distribution of each of a unit's values."""

    def parameter(self, family: Family, arguments: Arguments) -> Array:
        """The likelihood's probability or rate."""
        return arguments["p"]

    def log_jacobian(self, family: Family, arguments: Arguments) -> Array | float:
        """What each entry's log density has beyond the log probability of its statistics."""
        return 0.0

    def draw(self, shapes: Array, rng: np.random.Generator) -> Array:
        """A value for each unit."""
        return np.asarray(self.marginals(shapes).rvs(random_seed=rng))

    def log_density(self, shapes: Array, values: Array) -> Array:
        """The log density of each unit."""
        return self.marginals(shapes).log_density(Points.of(values))[..., 0]

    def independent_factors(
        self, shapes: Array, values: Array, slack: Array
    ) -> tuple[BetaDistribution | GammaDistribution, Points, Points]:
        """Independent parts of each unit: their distributions, and their least and greatest values.

        `slack` is how far rounding may have moved each of the unit's values.
        """
        return self.marginals(shapes), Points.of(values, -slack), Points.of(values, slack)


class _ScalarPair(Pair):
    """A unit with one value, two shapes and two statistics: a coin or a rate."""

    distribution: type[BetaDistribution | GammaDistribution]
    observe: Callable[..., Any]
    """The textbook update. It takes a prior or a point, and gives the log evidence first."""

    def log_evidence(self, shapes: Array, statistics: Array) -> Array:
        prior = self.distribution(shapes[..., 0], shapes[..., 1])
        return np.asarray(self.observe(prior, statistics[..., 0], statistics[..., 1])[0])

    def log_likelihood(self, value: Array, statistics: Array) -> Array:
        return np.asarray(self.observe(value[..., 0], statistics[..., 0], statistics[..., 1])[0])

    def marginals(self, shapes: Array) -> BetaDistribution | GammaDistribution:
        return self.distribution(shapes[..., :1], shapes[..., 1:])


class BetaBinomial(_ScalarPair):
    """The statistics are heads and tails."""

    distribution = BetaDistribution
    observe = staticmethod(coin.observe)
    priors = ("Beta", "Uniform")
    likelihoods = ("Bernoulli", "Binomial")

    def shapes(self, family: Family, arguments: Arguments) -> Array:
        if family == "Beta":
            return np.concatenate([arguments["alpha"], arguments["beta"]], axis=-1)
        is_standard = (arguments["lower"] == 0) & (arguments["upper"] == 1)
        return np.where(is_standard, np.ones(2), np.nan)

    def statistics(self, family: Family, arguments: Arguments, exposure: Array) -> Array:
        heads, flips = arguments["value"], arguments.get("n", 1)
        return np.concatenate([heads, flips - heads], axis=-1)


class DirichletMultinomial(Pair):
    """The statistics are the faces' counts."""

    priors = ("Dirichlet",)
    likelihoods = ("Categorical", "Multinomial")

    def shapes(self, family: Family, arguments: Arguments) -> Array:
        return arguments["a"]

    def statistics(self, family: Family, arguments: Arguments, exposure: Array) -> Array:
        if family == "Multinomial":
            return arguments["value"]
        faces = np.arange(arguments["p"].shape[-1])
        return np.asarray(arguments["value"] == faces, dtype=float)

    def log_evidence(self, shapes: Array, statistics: Array) -> Array:
        return np.asarray(die.observe(DirichletDistribution(shapes), statistics)[0])

    def log_likelihood(self, value: Array, statistics: Array) -> Array:
        return log_multinomial(statistics, value)

    def marginals(self, shapes: Array) -> BetaDistribution:
        return BetaDistribution(shapes, sum_of_others(shapes))

    def draw(self, shapes: Array, rng: np.random.Generator) -> Array:
        dice = shapes.reshape(-1, shapes.shape[-1])
        return np.exp(DirichletDistribution(dice).log_draws(len(dice), rng))

    def log_density(self, shapes: Array, values: Array) -> Array:
        return DirichletDistribution(shapes).log_density(np.log(values))

    def independent_factors(
        self, shapes: Array, values: Array, slack: Array
    ) -> tuple[BetaDistribution | GammaDistribution, Points, Points]:
        """Stick breaking: each face's share of what the earlier faces left is a Beta."""
        least, most = (values - slack).clip(0), values + slack
        low = np.log(least[..., :-1]) - np.log(_sum_of_later(most))
        high = np.log(most[..., :-1]) - np.log(_sum_of_later(least))
        return (
            BetaDistribution(shapes[..., :-1], _sum_of_later(shapes)),
            BetaDistribution.transform(low),
            BetaDistribution.transform(high),
        )


class GammaPoisson(_ScalarPair):
    """The statistics are events and exposure. A waiting time is one event in that exposure."""

    distribution = GammaDistribution
    observe = staticmethod(rate.observe)
    priors = ("Exponential", "Gamma")
    likelihoods = ("Exponential", "Poisson")
    support = (0.0, np.inf)
    takes_exposure = True

    def shapes(self, family: Family, arguments: Arguments) -> Array:
        scale = arguments["scale"]
        return np.concatenate([arguments.get("alpha", np.ones_like(scale)), 1 / scale], axis=-1)

    def parameter(self, family: Family, arguments: Arguments) -> Array:
        return arguments["mu"] if family == "Poisson" else 1 / arguments["scale"]

    def statistics(self, family: Family, arguments: Arguments, exposure: Array) -> Array:
        value = arguments["value"]
        if family == "Poisson":
            return np.concatenate([value, exposure], axis=-1)
        return np.concatenate([np.ones_like(value), value * exposure], axis=-1)

    def log_jacobian(self, family: Family, arguments: Arguments) -> Array | float:
        """The density of a wait t is λ exp(−λt), and the chance of one event is λt exp(−λt)."""
        return -np.log(arguments["value"][..., 0]) if family == "Exponential" else 0.0


def _sum_of_later(faces: Array) -> Array:
    """For each face but the last, the sum over those after it."""
    return np.asarray(np.flip(np.flip(faces[..., 1:], -1).cumsum(axis=-1), -1))


PAIRS = (BetaBinomial(), DirichletMultinomial(), GammaPoisson())
