"""Whether PyMC models give the probability of the same data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pymc as pm

from ...problems import Array, Problem
from ...problems import validation as valid
from ...problems.errors import InputError
from ..kinds import build_model
from ..user.graphs.editing import evaluated
from ..user.problem import ModelProblem
from ..user.structure.families import classes, family
from .measure import Measure, measures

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
    measures: Array
    trials: Array
    """The number of trials behind each count, or NaN."""


def require_same_observations(problems: Mapping[str, Problem]) -> None:
    """Refuse models whose evidences are probabilities of different things.

    Raises
    ------
    InputError
        Naming the two models and how their data differ.
    """
    observed = [_observed(name, problem) for name, problem in problems.items()]
    labelled = [(f"{n!r} ({each.names})", each) for n, each in zip(problems, observed, strict=True)]
    for first, second in combinations(labelled, 2):
        if cause := _difference(*first, *second):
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
        values = evaluated(model.rvs_to_values[variable]).astype(float)
        try:
            measure: Any = Measure.MASS  # The data of our own problems are counts.
            if isinstance(problem, ModelProblem):
                measure = measures(problem, variable.name)
        except InputError as cause:
            raise InputError(f"{name!r} cannot be compared, because {cause}") from None
        facts = np.broadcast_arrays(values, measure, _trials(variable))
        columns.append(np.reshape(facts, (3, -1)))
    return _Observed(", ".join(rv.name for rv in model.observed_RVs), *np.hstack(columns))


def _trials(variable: Any) -> Any:
    """The stated number of trials of a binomial count, which is part of its data."""
    if family(variable) not in classes(pm.Binomial, pm.BetaBinomial):
        return np.nan
    try:
        return evaluated(variable.owner.op.dist_params(variable.owner)[0])
    except InputError:  # It is a parameter.
        return np.nan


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
    is_open = (a.measures == Measure.EITHER) | (b.measures == Measure.EITHER)
    unlike = (a.measures != b.measures) & ~is_open
    if unlike.any():
        at = int(unlike.argmax())
        return (
            f"{first} gives observed value {at + 1:,} {Measure(a.measures[at])!s}, and {second} "
            f"gives it {Measure(b.measures[at])!s}"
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
