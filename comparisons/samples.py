"""Draws of a problem's parameters, and how far storage may have moved each of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from scipy.special import expit

from ..analytic.distributions import RoundedDraws
from ..analytic.posterior import Coordinate
from ..problems import Array, Parameter, Support

if TYPE_CHECKING:
    from ..models.run import Run

FEW_VALUES = 20
"""So few distinct values may be short by nature, as 0.3 and 0.5 are, and not by rounding."""
SINGLE_PRECISION = 1e-6
"""A sampler may compute in single precision, whatever it stores. That has a last bit of 1.2e-7."""
_MAX_PLACES = 13
"""With more digits than this, a decimal grid cannot be told from the doubles' own."""
_END = 2.0**-47
"""A sampler that takes one probability as 1 minus the others knows it only to about 1e-16. So all
values this near to 0 count as one, and likewise for 1."""


@dataclass(frozen=True)
class Samples:
    """Draws shaped (chain, draw, ...).

    Attributes
    ----------
    variables
        Each parameter's.
    divergences
        How many transitions diverged, if that was recorded.
    deterministics
        Those that came with the draws, as they were stored.
    others
        The names of any further variables that came with them.
    is_our_run
        Whether they are from our own NUTS, and so are known to be in the order of sampling.
    """

    variables: dict[str, RoundedDraws]
    divergences: int | None = None
    deterministics: dict[str, Array] = field(default_factory=dict)
    others: tuple[str, ...] = ()
    is_our_run: bool = False

    @classmethod
    def from_run(cls, run: "Run") -> Self:
        """Our own NUTS draws."""
        diverged = int(run.statistics["diverging"].sum())
        samples = cls.from_values(run.values, run.problem.parameters, diverged, run.unconstrained)
        return replace(samples, is_our_run=True)

    @classmethod
    def from_values(
        cls,
        values: Mapping[str, Array],
        parameters: Sequence[Parameter],
        divergences: int | None = None,
        unconstrained: Mapping[str, Array] | None = None,
    ) -> Self:
        """Draws that are already in the parameters' shape and order, and were never shortened."""
        variables = {}
        for each in parameters:
            own = np.asarray(values[each.name])
            real = unconstrained.get(each.name) if unconstrained else None
            variables[each.name] = _rounded(own, _binary_slack(own), real, each.support)
        return cls(variables, divergences)

    @property
    def values(self) -> dict[str, Array]:
        """The draws as plain arrays."""
        return {name: draws.values for name, draws in self.variables.items()}

    @property
    def shape(self) -> tuple[int, int]:
        """The number of chains, and of draws in each."""
        chains, draws, *_ = next(iter(self.variables.values())).values.shape
        return chains, draws

    def rows(self, part: Literal["values", "slack"] = "values") -> Array:
        """A row for each draw, which holds every parameter, flattened."""
        count = math.prod(self.shape)
        arrays = (getattr(draws, part) for draws in self.variables.values())
        return np.hstack([array.reshape(count, -1) for array in arrays])

    def of(self, coordinate: Coordinate) -> RoundedDraws:
        """The draws of one scalar."""
        return self.variables[coordinate.variable][:, :, *coordinate.index]

    def reordered(self, order: Array) -> Self:
        """The same draws, with all the chains taken together in this order."""
        where = np.unravel_index(order.reshape(self.shape), self.shape)
        variables = {name: each[where] for name, each in self.variables.items()}
        deterministics = {name: each[where] for name, each in self.deterministics.items()}
        return replace(self, variables=variables, deterministics=deterministics)

    def constrained(self, parameters: Sequence[Parameter]) -> Self | None:
        """What the draws would stand for as logits and logarithms; None if they cannot be those."""
        variables = dict(self.variables)
        for each in parameters:
            draws, support = variables[each.name], each.support
            bounded = np.isfinite(draws.support).any() and not (support.simplex or support.discrete)
            if bounded and draws.unconstrained is None:
                values = constrain(draws.values, support)
                variables[each.name] = as_stored(values, None, support)
        changed = any(variables[name] is not draws for name, draws in self.variables.items())
        return replace(self, variables=variables) if changed else None


def as_stored(values: Array, real: Array | None, support: Support) -> RoundedDraws:
    """Draws that may have been shortened, with the same unconstrained if they were stored too."""
    return _rounded(values, rounding_slack(values), real, support)


def constrain(real: Array, support: Support) -> Array:
    """The inverse of the logit or the logarithm that Stan and PyMC take of a bounded variable."""
    lower, upper = support.lower, support.upper
    with np.errstate(over="ignore"):
        if np.isfinite([lower, upper]).all():
            return np.asarray(lower + (upper - lower) * expit(real))
        return np.asarray(lower + np.exp(real) if lower > -np.inf else upper - np.exp(real))


def _rounded(values: Array, slack: Array, real: Array | None, support: Support) -> RoundedDraws:
    values, ends = values.astype(float), (support.lower, support.upper)
    if real is None and ends == (0, 1) and not support.discrete:
        end = np.rint(values.clip(0, 1))
        merged = np.abs(values - end) < _END
        values, slack = np.where(merged, end, values), np.where(merged, slack.clip(_END), slack)
    return RoundedDraws(values, slack, real, ends)


def _binary_slack(values: Array) -> Array:
    """Half the distance to the next number of this floating-point type."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.maximum(np.spacing(np.abs(values)).astype(float) / 2, 5e-324))


def rounding_slack(values: Array, few: int = FEW_VALUES) -> Array:
    """Half the step of the coarsest grid, binary or decimal, on which all the values lie.

    Under `few` distinct values with up to three digits are taken as exact, and not as rounded.
    """
    doubles = values.astype(float)
    if not np.isfinite(doubles).all():
        return np.zeros_like(doubles)
    with np.errstate(over="ignore"):
        singles = values.astype(np.float32)
    were_singles = values.itemsize > 4 and (singles == doubles).all()
    stored = singles if were_singles or values.dtype.kind != "f" else values
    # Two ways to compute one number, such as 7 / 10 and 7 × 0.1, differ in the last bits.
    slack = np.maximum(_binary_slack(stored), 4 * _binary_slack(doubles))

    # The place value of each first digit. For 1 it is 0.1, since 1 is what 0.9999996 rounds to.
    with np.errstate(divide="ignore"):
        first_digit = 10 ** (np.ceil(np.log10(np.abs(doubles))) - 1)
    has_many_values = len(np.unique(doubles)) >= few
    for unit in (first_digit, np.ones_like(doubles)):  # significant digits, then decimal places
        places = next((p for p in range(_MAX_PLACES) if _on_grid(doubles, unit / 10**p)), None)
        if places is not None and (has_many_values or places >= 4):
            slack = np.maximum(slack, unit / 10**places / 2)
    return np.asarray(slack)


def _on_grid(values: Array, step: Array) -> bool:
    for count in (50, None):  # The first few nearly always settle it.
        some, steps = values.ravel()[:count], step.ravel()[:count]
        usable = (steps > 1e-300) & (np.abs(some) < 1e290)
        multiples = some[usable] / steps[usable]
        if (np.abs(multiples - np.rint(multiples)) > 2e-15 * np.abs(multiples)).any():
            return False
    return True
