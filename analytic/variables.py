"""A model's variables by name, each with a distribution for each of its entries."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..display import Block, Result, plain
from ..problems import Array, InputError, Parameter
from ..problems.caching import cached_property
from ..problems.expression import Expression
from ..problems.labels import label
from ..problems.validation import shown
from .distributions import Distribution, equal_tails
from .integration import runs
from .marginals import Estimate, Marginals
from .summary import MAX_ROWS, estimates_table
from .weighted.figures import measured_table, rounded
from .weighted.marginal import Measured, marginal_of
from .weighted.replicates import Replicates

if TYPE_CHECKING:
    import pandas as pd

Builder = Callable[[Array], Sequence[Distribution | None]]
"""Takes the positions of some entries. An entry has None if it is not always a finite number."""
ExactMarginals = Callable[[Expression, Expression | None, Array], Mapping[int, Distribution]]
"""Takes a mean, any sd of normal noise, and some entries. Gives those of them that are exact."""

SAMPLED = "A figure with ± comes from draws, and that is its standard error."
_COLUMNS = ("mean", "sd", "eti_low", "eti_high", "mcse_mean", "mcse_sd", "method")
_MAX_WHOLE_VALUES = 1000
"""Draws that are whole numbers are point masses, unless they take more values than this."""


class Variable(Marginals, Result):
    """The entries of one variable, in row-major order. Each distribution is built when asked for.

    A free variable has `moments`, which gives its "mean" or "std" without building any.

    Examples
    --------
    >>> import obverse as ob, pymc as pm
    >>> with pm.Model():
    ...     beta = pm.Normal("beta", shape=2)
    ...     y = pm.Normal("y", beta, 1, observed=[1.0, 3.0])
    ...     print(ob.solve().marginal("beta").mean())
    [0.5 1.5]
    """

    def __init__(
        self,
        parameter: Parameter,
        build: Builder,
        moments: Callable[[str], Array] | None = None,
    ) -> None:
        self.parameter, self._build, self._moments = parameter, build, moments
        self._built: dict[int, Distribution | None] = {}

    @cached_property
    def names(self) -> Sequence[str]:
        return list(self.parameter.scalars)

    @property
    def marginals(self) -> list[Distribution]:
        return self._required(range(self.parameter.size))

    @property
    def is_finite(self) -> bool:
        """Whether every entry is always a number, as a free variable's is."""
        return self._moments is not None or None not in self.at(range(self.parameter.size))

    def marginal(self, name: Any = None) -> Distribution:
        """The distribution of one entry, by its label or its index: "theta[red]" or "theta[0]"."""
        position = 0 if name is None and self.parameter.size == 1 else self.position_of(name)
        if position is None:
            raise InputError(f"{shown(name)} is not among the names {shown(self.names)}")
        return self._required([position])[0]

    def position_of(self, name: Any) -> int | None:
        """Where the entry of this name lies, if there is one."""
        return self._positions.get(str(name).replace(" ", ""))

    def at(self, positions: Iterable[int]) -> list[Distribution | None]:
        """The distributions of these entries, with None for one that is not always a number."""
        positions = list(positions)
        missing = [each for each in positions if each not in self._built]
        if missing:
            with np.errstate(all="ignore"):
                self._built.update(zip(missing, self._build(np.array(missing)), strict=True))
        return [self._built[each] for each in positions]

    def summary(self, mass: float = 0.95) -> "pd.DataFrame":
        """A row for each entry, as in the posterior's `summary`."""
        return summary_frame([self], mass)

    def blocks(self, mass: float = 0.95) -> list[Block]:
        return summary_blocks([self], mass)

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        return summary_dict([self], mass)

    def _each(self, method: str) -> Estimate:
        if self._moments and method in ("mean", "std"):
            return self._moments(method)
        return super()._each(method)

    def _required(self, positions: Sequence[int]) -> list[Distribution]:
        found = self.at(positions)
        if None in found:
            name = self.names[positions[found.index(None)]]
            raise InputError(f"{name} is NaN or infinite at some likely values of the parameters")
        return [each for each in found if each]

    @cached_property
    def _positions(self) -> dict[str, int]:
        """A label comes before an index that is spelled like it."""
        numbered = replace(self.parameter, coords=()).scalars
        return {
            name.replace(" ", ""): position
            for names in (numbered, self.names)
            for position, name in enumerate(names)
        }


def look_up(variables: Mapping[str, Variable], name: Any) -> Distribution | Variable:
    """The variable of this name, or the distribution of the scalar that has it."""
    text = next(iter(variables)) if name is None and len(variables) == 1 else label(name)
    if text in variables:
        whole = variables[text]
        return whole.marginal() if whole.parameter.size == 1 else whole
    owners = [each for own, each in variables.items() if text.startswith(f"{own}[")]
    for each in owners:
        if each.position_of(text) is not None:
            return each.marginal(text)
    known = owners[0].names if owners else list(variables)
    raise InputError(f"{name!r} is not among the names {shown(known)}")


def chosen_variables(variables: Mapping[str, Variable], var_names: Any) -> list[Variable]:
    """The variables that a user's `var_names` lists."""
    names = [var_names] if isinstance(var_names, str) else list(var_names)
    for name in names:
        if name not in variables:
            raise InputError(f"var_names has {shown(name)}, not one of {shown(list(variables))}")
    return [variables[name] for name in names]


def columns_of(values: Callable[[Array], Array], points: Array, width: int, kept: Array) -> Array:
    """Some of the `width` columns of a function, without holding them all for every point."""
    return np.vstack([values(points[rows])[:, kept] for rows in runs(len(points), width)])


def measured(replicates: Replicates, values: Array) -> Measured | None:
    """The distribution that has these values at the draws; None unless they are all finite."""
    is_held = replicates.weights > 0
    if not np.isfinite(values[is_held]).all():
        return None
    values = np.where(is_held, values, values[is_held][0])
    is_discrete = not (values % 1).any() and len(np.unique(values)) <= _MAX_WHOLE_VALUES
    return marginal_of(replicates, values, -math.inf, math.inf, is_discrete)


def summary_frame(variables: Sequence[Variable], mass: float) -> "pd.DataFrame":
    """The summary of each entry, as a row of a data frame."""
    import pandas as pd  # it takes a while to load

    return pd.DataFrame.from_dict(summary_dict(variables, mass), orient="index")


def summary_dict(variables: Sequence[Variable], mass: float) -> dict[str, Any]:
    """The summary of each entry by its name. A sampled figure is rounded to its error."""
    levels = equal_tails(mass)
    return {
        name: dict(zip(_COLUMNS, plain(_figures(marginal, levels)), strict=True))
        for each in variables
        for name, marginal in zip(each.names, each.at(range(each.parameter.size)), strict=True)
    }


def summary_blocks(variables: Sequence[Variable], mass: float) -> list[Block]:
    """A table of the first entries that are exact, and one of those that come from draws."""
    exact: dict[str, Distribution | None] = {}
    sampled: dict[str, Measured] = {}
    for each in variables:
        count = min(each.parameter.size, MAX_ROWS - len(exact) - len(sampled))
        for name, marginal in zip(each.names, each.at(range(count)), strict=False):
            if isinstance(marginal, Measured):
                sampled[name] = marginal
            else:
                exact[name] = marginal
    tables = []
    if exact:
        tables.append(estimates_table([("", [*exact])], [*exact.values()], mass, hdi=False))
    if sampled:
        tables.append(measured_table([*sampled], [*sampled.values()], mass))
    if tables:
        omitted = sum(each.parameter.size for each in variables) - len(exact) - len(sampled)
        tables[-1] = replace(tables[-1], omitted=omitted)
    return [*tables, SAMPLED] if sampled else [*tables]


def _figures(marginal: Distribution | None, levels: Array) -> list[Any]:
    if marginal is None:
        return [*[math.nan] * (len(_COLUMNS) - 1), "none"]
    figures = [marginal.mean(), marginal.std(), *marginal.ppf(levels)]
    if not isinstance(marginal, Measured):
        return [*figures, 0.0, 0.0, "exact"]
    errors = [marginal.mean_error(), marginal.std_error(), *marginal.ppf_error(levels)]
    own_errors = [rounded(each, each) for each in errors[:2]]
    return [*map(rounded, figures, errors), *own_errors, "draws"]
