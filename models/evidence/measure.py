"""Whether a model gives each observation a probability or a density.

The two cannot be set against each other, since a density depends on the units. PyMC's own
distributions are told apart by class. A density that someone else wrote is summed or integrated
over each outcome, and must come to 1.
"""

import math
from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import Any

import numpy as np
from pymc.variational.minibatch_rv import MinibatchRandomVariable

from ...problems import Array, InputError
from ..backend.load import pm
from ..backend.quiet import quiet
from ..user.graphs.editing import evaluated
from ..user.problem import ModelProblem
from ..user.structure.families import classes, family, is_continuous, is_known, parts, point_masses

LogDensity = Callable[[Array], Array]
"""From rows with a value for each observation to the log density of each."""

_TIED = classes(pm.Dirichlet, pm.StickBreakingWeights, pm.ZeroSumNormal)
_SUPPORTS = (-math.inf, math.inf), (0.0, math.inf), (0.0, 1.0)
"""A density is often written without its bounds, and then holds on one of these."""
_STEP = 0.05
_OFFSETS = np.outer([-1, 1], np.exp(np.arange(-25, 25, _STEP))).ravel()
"""From the peak: the nodes of the trapezoid rule in the log distance, which suits any scale."""
_TOLERANCE = 0.1
"""That rule misses up to half a step at each edge. A constant such as √(2π) is far more."""
_SUM_TOLERANCE = 0.01
"""A sum is exact near the peak, and has no edge to miss there."""
_ZOOMS = 12
"""Each takes every fifth node, and finds the peak 8 times more closely than the last."""


class Measure(IntEnum):
    """What kind of number a model gives an observation."""

    MASS = 0
    DENSITY = 1
    TIED = 2
    """A density of values whose sum is fixed, as on a simplex."""
    EITHER = 3
    """Written by hand for whole numbers, it both sums and integrates to 1."""

    def __str__(self) -> str:
        return {
            Measure.MASS: "a probability, as a discrete or censored value or a point mass",
            Measure.DENSITY: "a density, which depends on its units",
            Measure.TIED: "a density among values with a fixed sum",
            Measure.EITHER: "a probability or a density",
        }[self]


def measures(problem: ModelProblem, name: str) -> Array:
    """The `Measure` of each value of an observed variable.

    Raises
    ------
    InputError
        With a clause, if its term is not known to be the probability or the density of its values.
    """
    variable, values = problem.model[name], problem.observed[name]
    if family(variable) is MinibatchRandomVariable:
        raise InputError(
            f"total_size scales the likelihood of {name!r}, which is then no probability of the "
            "data. Observe all the data, without total_size"
        )
    made_of = list(parts(variable, problem.model.basic_RVs))
    known = all(map(is_known, made_of))
    if known and not is_continuous(variable):
        return np.full(values.shape, Measure.MASS)
    atoms = [point_masses(part) for part in made_of]
    if not known or None in atoms:
        return _by_integration(problem, name)
    if any(family(part) in _TIED for part in made_of):
        return np.full(values.shape, Measure.TIED)
    is_atom = np.zeros(values.shape, dtype=bool)
    for location in (each for found in atoms for each in found or ()):
        is_atom |= _lies_at(name, values, location)
    return np.where(is_atom, Measure.MASS, Measure.DENSITY)


def _lies_at(name: str, values: Array, location: Any) -> Array:
    try:
        where = evaluated(location)
    except InputError:
        raise InputError(f"the point masses of {name!r} move with a parameter") from None
    try:
        return np.asarray(values == np.broadcast_to(where, values.shape))
    except ValueError:  # They lie along a mixture's last axis, or some values are missing.
        return np.isin(values, where)


def _by_integration(problem: ModelProblem, name: str) -> Array:
    shape, values = problem.observed[name].shape, problem.observed[name].astype(float).ravel()
    is_count = not is_continuous(problem.model[name])
    is_density, is_mass = np.zeros((2, len(values)), dtype=bool)
    with quiet():
        log_density = problem.outcome_density(name)
        if log_density is None or _are_coupled(log_density, values):
            return np.full(shape, Measure.MASS if is_count else Measure.DENSITY)
        may_be_density = not is_count and not _has_atom(log_density, values)
        for lower, upper in _SUPPORTS:
            cut = _cut(log_density, lower, upper)
            peak = _peak(cut, values)
            if may_be_density:
                is_density |= abs(_integral(cut, peak) - 1) < _TOLERANCE
            if (values == values.round()).all():
                is_mass |= _sums_to_one(cut, peak.round())
    if is_mass.all():
        return np.full(shape, Measure.EITHER if is_density.all() else Measure.MASS)
    if is_density.all():
        return np.full(shape, Measure.DENSITY)
    raise InputError(
        f"the likelihood of {name!r} is none of PyMC's own, and neither integrates nor sums to 1 "
        "over each value. Give it every constant and its bounds, and write censoring or a point "
        "mass with pm.Censored or a Hurdle distribution"
    )


def _are_coupled(log_density: LogDensity, values: Array) -> bool:
    """Whether one value's term depends on another value, so that each cannot be moved alone."""
    is_moved = np.arange(len(values)) % 2 == 0
    before, after = log_density(np.array([values, values + is_moved]))
    return not np.allclose(before[~is_moved], after[~is_moved], rtol=1e-12, equal_nan=True)


def _has_atom(log_density: LogDensity, values: Array) -> bool:
    """Whether the height at some value is unlike that on either side of it."""
    # Over so short a step, no density changes by a hundredth of a nat.
    step = 1e-9 * np.maximum(abs(values), 1e-3)
    left, height, right = log_density(np.array([values - step, values, values + step]))
    is_continuous_there = (abs(left - height) < 0.01) | (abs(right - height) < 0.01)
    return not is_continuous_there.all()


def _cut(log_density: LogDensity, lower: float, upper: float) -> LogDensity:
    def cut(rows: Array) -> Array:
        heights = log_density(rows)
        return np.where((lower <= rows) & (rows <= upper) & (heights < np.inf), heights, -np.inf)

    return cut


def _around(
    log_density: LogDensity, centre: Array, offsets: Array
) -> Iterator[tuple[Array, Array]]:
    """A few of the offsets at a time, with a row of heights for each."""
    for some in np.array_split(offsets, min(1 + len(centre) // 500, len(offsets))):
        yield some, log_density(centre + some[:, None])


def _peak(log_density: LogDensity, values: Array) -> Array:
    """The highest point of each density, by a grid around the best so far."""
    best, top = values, log_density(values[None])[0]
    for _ in range(_ZOOMS):
        centre = best
        for offsets, heights in _around(log_density, centre, _OFFSETS[::5]):
            highest = heights.max(axis=0)
            best = np.where(highest > top, centre + offsets[heights.argmax(axis=0)], best)
            top = np.maximum(highest, top)
    return best


def _integral(log_density: LogDensity, peak: Array) -> Array:
    runs = _around(log_density, peak, _OFFSETS)
    return np.asarray(sum(_STEP * abs(offsets) @ np.exp(heights) for offsets, heights in runs))


def _sums_to_one(log_density: LogDensity, peak: Array) -> Array:
    """Near the peak each whole number is counted. Further out, it stands for a run of them."""
    numbers = np.unique(np.append(_OFFSETS.round(), np.arange(-200, 201)))
    widths = np.gradient(numbers)
    total = np.zeros(len(peak))
    for offsets, heights in _around(log_density, peak, numbers):
        total += widths[np.searchsorted(numbers, offsets)] @ np.exp(heights)
    return np.asarray(abs(total - 1) < _SUM_TOLERANCE)
