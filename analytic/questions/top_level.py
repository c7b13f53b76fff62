"""Which of a model's distributions are priors, and which are a level of its hierarchy.

Raising a thousand groups' distribution to a power only rescales their spread, which says nothing
of anyone's beliefs. So only the top level is scaled. Both tests here look at the density alone.
"""

import numpy as np

from ...problems import Array
from ...problems.density import DensityProblem

_ROUNDING = 1e-9
"""In nats. Halving and doubling are exact, so only the order of a sum can differ."""


def top_level(problem: DensityProblem, first: Array, second: Array) -> list[str]:
    """The free variables but for groups' effects, found from two likely points."""
    found = [
        name
        for name, shape in problem.shapes.items()
        if not shape
        or not (_is_centred(problem, name, first, second) or _is_non_centred(problem, name, first))
    ]
    return found or list(problem.shapes)


def _is_centred(problem: DensityProblem, name: str, first: Array, second: Array) -> bool:
    """Whether the variable's own density changes with the other variables."""
    points, own = np.array([first, second]), problem.columns(name)
    points[1, own] = first[own]
    before, after = problem.log_terms(points)[name]
    return not abs(after - before) < _ROUNDING


def _is_non_centred(problem: DensityProblem, name: str, point: Array) -> bool:
    """Whether doubling some other variable makes up for halving this one, as in tau * z."""
    own = problem.columns(name)
    if np.isfinite(problem.bounds[:, own]).any():
        return False
    others = [other for other in problem.shapes if other != name]
    points = np.tile(point, (2 + len(others), 1))
    points[1:, own] /= 2
    for row, other in zip(points[2:], others, strict=True):
        row[problem.columns(other)] *= 2
    terms = problem.log_terms(points)
    likelihood = np.sum([terms[each] for each in terms if each not in problem.shapes], axis=0)
    is_unchanged = np.abs(likelihood[1:] - likelihood[0]) < _ROUNDING
    return bool(not is_unchanged[0] and is_unchanged[1:].any())
