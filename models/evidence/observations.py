"""Whether PyMC models give the probability of the same data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Constant

from ...problems import Array, Problem
from ...problems import validation as valid
from ...problems.errors import InputError
from ..kinds import build_model

_TRANSFORMS: dict[str, Callable[[Array], Array]] = {
    "logarithm": np.log,
    "log1p": np.log1p,
    "square root": np.sqrt,
    "reciprocal": np.reciprocal,
    "logit": lambda y: np.log(y / (1 - y)),
    "shifted or rescaled copy": lambda y: y,
}
_SINGLE_PRECISION = 1e-6
"""One model may hold as float32 the data that another holds as doubles."""


@dataclass(frozen=True)
class _Observed:
    """Every observed value of a model, flattened."""

    names: str
    values: Array
    discrete: Array
    trials: Array
    """The number of trials behind each count, or NaN."""


def require_same_observations(problems: Mapping[str, Problem]) -> None:
    """Refuse models whose evidences are probabilities of different things.

    Raises
    ------
    InputError
        Naming the two models and how their data differ.
    """
    (first, reference), *others = ((n, _observed(n, p)) for n, p in problems.items())
    for name, observed in others:
        ours, theirs = f"{first!r} ({reference.names})", f"{name!r} ({observed.names})"
        if cause := _difference(ours, reference, theirs, observed):
            raise InputError(f"models of different data cannot be compared: {cause}")


def _observed(name: str, problem: Problem) -> _Observed:
    model = build_model(problem)
    if not model.observed_RVs:
        raise InputError(
            f"{name!r} has no observed data to be compared on. Write a likelihood as an observed "
            "variable, such as a pm.CustomDist, and not as a Potential"
        )
    columns = []
    for variable in model.observed_RVs:
        values = np.asarray(model.rvs_to_values[variable].eval(mode="FAST_COMPILE"), float)
        facts = values, not variable.dtype.startswith("float"), _trials(variable)
        columns.append(np.reshape(np.broadcast_arrays(*facts), (3, -1)))
    return _Observed(", ".join(rv.name for rv in model.observed_RVs), *np.hstack(columns))


def _trials(variable: Any) -> Any:
    """The stated number of trials of a binomial count, which is part of its data."""
    if not isinstance(variable.owner.op, pm.Binomial | pm.BetaBinomial):
        return np.nan
    trials = variable.owner.op.dist_params(variable.owner)[0]
    source = trials
    while source.owner and len(source.owner.inputs) == 1:
        source = source.owner.inputs[0]
    known = isinstance(source, Constant | SharedVariable)
    return trials.eval(mode="FAST_COMPILE") if known else np.nan


def _difference(first: str, a: _Observed, second: str, b: _Observed) -> str | None:
    if a.values.size != b.values.size:
        return f"{first} observes {a.values.size:,} values and {second} {b.values.size:,}"
    if not (alike := _alike(a.values, b.values)).all():
        if _alike(np.sort(a.values), np.sort(b.values)).all():
            return f"{first} and {second} observe the same values in different orders"
        at = int(alike.argmin())
        return (
            _transformed(first, a.values, second, b.values)
            or _transformed(second, b.values, first, a.values)
            or f"observed value {at + 1:,} is {valid.shown(a.values[at])} in {first} and "
            f"{valid.shown(b.values[at])} in {second}"
        )
    if (unlike := np.abs(a.trials - b.trials) > 0).any():
        here, there = a.trials[unlike][0], b.trials[unlike][0]
        return f"a count is out of {here:,.0f} trials in {first} and {there:,.0f} in {second}"
    if (unlike := a.discrete != b.discrete).any():
        mass, density = (first, second) if a.discrete[unlike][0] else (second, first)
        return (
            f"{mass} gives its outcome a probability, as discrete, and {density} a density, as "
            "continuous, which depends on its units"
        )
    return None


def _alike(a: Array, b: Array) -> Array:
    """Equal, or equal once a double is rounded to single precision."""
    return np.asarray((a == b) | (a.astype("float32") == b) | (a == b.astype("float32")))


def _transformed(source: str, y: Array, image: str, z: Array) -> str | None:
    """A sentence, if `z` is a familiar function of `y`."""
    if len(np.unique(y)) < 4 or not np.ptp(z):
        return None
    for word, function in _TRANSFORMS.items():
        with np.errstate(all="ignore"):
            if 1 - abs(np.corrcoef(function(y), z)[0, 1]) < _SINGLE_PRECISION**2:
                return (
                    f"the outcome of {image} is transformed: it is the {word} of that of {source}. "
                    "Their evidences differ by a Jacobian. Give both the same outcome, and put the "
                    "transform in the likelihood, as pm.LogNormal does"
                )
    return None
