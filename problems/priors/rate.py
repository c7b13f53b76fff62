"""Densities for a rate of events, which is any positive number."""

from dataclasses import dataclass

from .. import validation as valid
from .record import Prior, settle_numbers


@dataclass(frozen=True, repr=False)
class Gamma(Prior):
    """p(λ) ∝ λ^(alpha − 1) exp(−beta λ): worth `alpha` events in an exposure of `beta`.

    `beta` is a rate, as in PyMC, and not a scale, as in SciPy.

    Examples
    --------
    >>> print(Gamma(alpha=2, beta=1))
    gamma(2, 1)
    """

    spelling = "gamma"
    alpha: float
    beta: float

    def __post_init__(self) -> None:
        settle_numbers(self, valid.positive, alpha=valid.SHAPES, beta=valid.EXPOSURES)


@dataclass(frozen=True, repr=False)
class LogNormal(Prior):
    """log λ ~ Normal(mu, sigma).

    Examples
    --------
    >>> print(LogNormal(0, 2))
    lognormal(0, 2)
    """

    spelling = "lognormal"
    mu: float
    sigma: float

    def __post_init__(self) -> None:
        settle_numbers(self, valid.real, mu=(-100, 100))
        settle_numbers(self, valid.positive, sigma=(1e-9, 50))


@dataclass(frozen=True, repr=False)
class HalfNormal(Prior):
    """p(λ) ∝ exp(−λ² / 2 sigma²), for λ above 0.

    Examples
    --------
    >>> print(HalfNormal(0.1))
    halfnormal(0.1)
    """

    spelling = "halfnormal"
    sigma: float

    def __post_init__(self) -> None:
        settle_numbers(self, valid.positive, sigma=valid.EXPOSURES)


@dataclass(frozen=True, repr=False)
class Jeffreys(Prior):
    """p(λ) ∝ 1 / √λ, which is the same belief in any unit of exposure. It is improper."""

    spelling = "jeffreys"

    @property
    def proper(self) -> bool:
        """It has infinite mass."""
        return False
