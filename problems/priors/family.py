"""A family of distributions that SciPy and PyMC share, as a prior for a coin."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from .. import validation as valid
from .record import CoinDensity, settle, spell

FAMILIES: dict[str, tuple[int, float, float]] = {
    # SciPy's name: the number of shape parameters, and the support before shifting and scaling
    "beta": (2, 0, 1),
    "cauchy": (0, -math.inf, math.inf),
    "expon": (0, 0, math.inf),
    "gamma": (1, 0, math.inf),
    "gumbel_r": (0, -math.inf, math.inf),
    "invgamma": (1, 0, math.inf),
    "invgauss": (1, 0, math.inf),
    "laplace": (0, -math.inf, math.inf),
    "logistic": (0, -math.inf, math.inf),
    "lognorm": (1, 0, math.inf),
    "moyal": (0, -math.inf, math.inf),
    "pareto": (1, 1, math.inf),
    "skewnorm": (1, -math.inf, math.inf),
    "t": (1, -math.inf, math.inf),
    "weibull_min": (1, 0, math.inf),
}


@dataclass(frozen=True, repr=False)
class Family(CoinDensity):
    """A distribution by its SciPy name and parameters, cut to [`lower`, `upper`].

    A frozen SciPy, PreliZ or PyMC distribution given as a prior becomes one of these.

    Examples
    --------
    >>> print(Family("gamma", [2], scale=0.1))
    gamma(2, scale=0.1)
    """

    name: str
    shapes: Sequence[float] = ()
    loc: float = 0.0
    scale: float = 1.0
    lower: float = 0.0
    upper: float = 1.0

    def __post_init__(self) -> None:
        if self.name not in FAMILIES:
            raise ValueError(f"the {self.name} distribution is not supported as a prior")
        check = valid.real if self.name == "skewnorm" else valid.positive
        shapes = tuple(check(f"{self.name}'s shape", shape) for shape in self.shapes)
        if len(shapes) != FAMILIES[self.name][0]:
            raise ValueError(f"{self.name} takes {FAMILIES[self.name][0]} shapes, not {shapes}")
        lower, upper = valid.bounds(self.lower, self.upper)
        loc, scale = valid.real("loc", self.loc), valid.positive("scale", self.scale)
        settle(self, shapes=shapes, loc=loc, scale=scale, lower=lower, upper=upper)
        if self.support[0] >= self.support[1]:
            raise ValueError(f"{self} has no mass between {lower:g} and {upper:g}")

    @property
    def support(self) -> tuple[float, float]:
        """Where the density is positive."""
        start, end = (self.loc + self.scale * edge for edge in FAMILIES[self.name][1:])
        return max(self.lower, start), min(self.upper, end)

    def __str__(self) -> str:
        defaults = {"loc": 0, "scale": 1, "lower": 0, "upper": 1}
        named = [
            f"{name}={spell(getattr(self, name))}"
            for name, default in defaults.items()
            if getattr(self, name) != default
        ]
        return f"{self.name}({', '.join([*map(spell, self.shapes), *named])})"
