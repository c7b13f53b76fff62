"""Priors that users bring: a family that SciPy and PyMC share, or a log density."""

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from .. import validation as valid
from ..arrays import Array
from .record import Prior, settle, spell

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


_GRAPH_LOCK = threading.Lock()


@dataclass(frozen=True)
class Family(Prior):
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


@dataclass(frozen=True)
class LogDensity(Prior):
    """p(θ) ∝ exp(function(θ)), from `lower` to `upper`.

    Write `function` once, with `math`, NumPy, SciPy or `pm.math`. It need not be normalised,
    and returns -inf where the density is zero. A spike narrower than a millionth of the interval
    (1/50,000 if the function takes one number at a time) can go unseen: give it bounds of its
    own, as one component of a `Mixture`.

    Examples
    --------
    >>> def wavy(theta):
    ...     return np.log(1.1 + np.cos(20 * theta))
    >>> print(LogDensity(wavy))
    logdensity(wavy)
    """

    function: Callable[[Any], Any]
    lower: float = 0.0
    upper: float = 1.0
    _witness: tuple[tuple[float, ...], ...] = field(default=(), init=False, repr=False)
    """Some θ, and the function's values there. It may read variables that later change."""

    def __post_init__(self) -> None:
        lower, upper = valid.bounds(self.lower, self.upper)
        settle(self, lower=lower, upper=upper)
        if not callable(self.function):
            raise ValueError(f"a log density must be a function, not {valid.shown(self.function)}")
        scan = self.scan()
        alive = scan[::100][self.unchecked(scan[::100]) > -np.inf]
        if not (alive := alive if alive.size else scan[self.unchecked(scan) > -np.inf]).size:
            raise ValueError(
                f"{self} is -inf at all {len(scan):,} points tried from {lower:g} to {upper:g}: "
                "if it is narrow, give its lower and upper bounds"
            )
        theta = alive[(np.linspace(0.07, 0.96, 7) * len(alive)).astype(int)]
        settle(self, _witness=(tuple(theta.tolist()), tuple(self.unchecked(theta).tolist())))

    def scan(self) -> Array:
        """Evenly spaced values of θ, as many as the function can be quickly asked about."""
        points = 2**15 if isinstance(self._on_vectors, np.vectorize) else 2**19
        return np.linspace(self.lower, self.upper, points + 1)[1:-1]

    def __call__(self, theta: Array) -> Array:
        """The user's function at each θ."""
        values = self.unchecked(np.append(self._witness[0], theta))
        now, values = np.split(values, [len(self._witness[0])])
        if not np.allclose(now, self._witness[1], rtol=1e-12, atol=1e-12):
            raise ValueError(
                f"{self} no longer gives the values that it did when it became a prior: "
                "a variable that it reads has changed"
            )
        return np.asarray(values.reshape(theta.shape))

    def unchecked(self, theta: Array) -> Array:
        """The same, without making sure that the function is still the same."""
        with np.errstate(all="ignore"):
            values = np.asarray(self._on_vectors(theta.ravel()), dtype=float).reshape(theta.shape)
        if not (values < np.inf).all():
            bad = ~(values < np.inf)
            raise ValueError(f"{self} is {values[bad][0]} at θ = {theta[bad][0]:.6g}")
        return values

    @cached_property
    def _on_vectors(self) -> Callable[[Array], Any]:
        trial = np.linspace(self.lower, self.upper, 5)[1:-1]
        try:
            with np.errstate(all="ignore"):
                output = self.function(trial)
        except (TypeError, ValueError):  # written for one number, with `math` or `if`
            output = None
        if hasattr(output, "owner"):
            return _traced(self.function, output)
        if np.shape(output) == trial.shape:
            return self.function
        return np.vectorize(self._at, otypes=[float])

    def _at(self, theta: float) -> float:
        try:
            return float(self.function(theta))
        except (ArithmeticError, TypeError, ValueError) as error:
            raise ValueError(f"{self} gives no number at θ = {theta:.6g}: {error}") from error

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __str__(self) -> str:
        ends = "" if (self.lower, self.upper) == (0, 1) else f", {self.lower:g}, {self.upper:g}"
        return f"logdensity({getattr(self.function, '__name__', 'function')}{ends})"


def _traced(function: Callable[[Any], Any], sample: Any) -> Callable[[Array], Any]:
    """Evaluate a function written with `pm.math`, which returns graphs and not numbers."""
    theta = type(sample.type)("float64", shape=(None,))()
    graph = function(theta)

    def evaluate(values: Array) -> Any:
        with _GRAPH_LOCK:
            return graph.eval({theta: values}, mode="FAST_COMPILE")

    return evaluate
