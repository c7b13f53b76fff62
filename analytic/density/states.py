"""Integrate one part of a model, summing over every joint value of its discrete scalars."""

import math
from itertools import product

import numpy as np

from ...problems import Array, NoExactAnswer
from ..integration import NothingFound, affordable, integrate
from .collapsed import Collapsed
from .integrated import IntegratedPart
from .part import Part

MAX_STATES = 1_000_000
"""Every state is evaluated and kept at every node, so a million already fill the limit on memory
with 50 nodes."""

_FIRST_MARGIN = 16
"""How far beyond the values seen an unbounded variable is first followed."""
_NEGLIGIBLE = 1e-13
"""The mass that the outermost values of an unbounded discrete variable may hold. It is far below
the tolerance, since a long tail beyond them may hold many times as much."""


def integrate_part(
    collapsed: Collapsed, columns: Array, held: Array, hints: Array, tolerance: float | None
) -> IntegratedPart:
    """Integrate on ever wider ranges of the unbounded discrete scalars, until they hold the mass.

    `held` has values for the other parts, and `hints` are points near which the mass may lie.
    """
    problem = collapsed.problem
    summed = set(problem.columns(*problem.discrete)) - set(collapsed.scalars)
    discrete = [column for column in columns.tolist() if column in summed]
    bounds = problem.bounds[:, discrete]
    seen = hints[:, discrete]
    margin = _FIRST_MARGIN + np.ptp(seen, axis=0)
    while True:
        # The range goes two margins beyond the values seen, and the second must prove empty.
        ends = np.array([seen.min(axis=0) - 2 * margin, seen.max(axis=0) + 2 * margin])
        ends = np.where(np.isinf(bounds), np.round(ends), bounds)
        states = _states([problem.names[column] for column in discrete], ends)
        part = Part(collapsed, columns, states, held)
        if not affordable(part, tolerance):
            raise too_large(collapsed, len(states))
        try:
            starts = part.coordinates(hints)
            starts = starts[np.isfinite(starts).all(axis=1)]
            integrated = IntegratedPart(part, integrate(part, starts, tolerance))
        except NothingFound:
            if np.isfinite(bounds).all():
                raise NoExactAnswer(
                    "No point was found at which the density is positive and can be integrated: "
                    "the data may be impossible, or the posterior improper or hidden by rounding. "
                    "If the support is only narrow, give an initval that lies in it."
                ) from None
        else:
            is_near_an_end = np.abs(states[:, None] - ends) < margin
            is_outer = (np.isinf(bounds) & is_near_an_end).any(axis=(1, 2))
            if not is_outer.any() or integrated.state_weights[is_outer].sum() < _NEGLIGIBLE:
                return integrated
        margin *= 4  # so the ranges that fell short cost a third of the last one, in all


def too_large(collapsed: Collapsed, states: int = 1) -> NoExactAnswer:
    """The refusal of work that could not be finished."""
    problem = collapsed.problem
    summed = f", {states:,} discrete states" if states > 1 else ""
    return NoExactAnswer(
        f"The model is too large for an exact answer: it has {problem.size:,} parameters{summed} "
        f"and about {problem.cost:,} terms."
    )


def _states(names: list[str], ends: Array) -> Array:
    """Every combination of whole numbers between the two rows of `ends`."""
    if math.prod(high + 1 - low for low, high in ends.T.tolist()) > MAX_STATES:
        variables = dict.fromkeys(name.partition("[")[0] for name in names)
        raise NoExactAnswer(
            f"The discrete variables ({', '.join(variables)}) take more than "
            f"{MAX_STATES:,} values together, which are too many to sum over."
        )
    ranges = [range(int(low), int(high) + 1) for low, high in ends.T]
    return np.array(list(product(*ranges)), dtype=float)
