"""The least and the greatest value that each scalar of a model can take."""

import math
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import SimplexTransform
from pytensor.graph.traversal import ancestors

from ...problems import Array
from ...problems.density import DensityProblem
from ..backend.graphs import in_doubles
from ..backend.load import pm
from .graphs.editing import evaluated, is_random, shapes_of
from .structure.families import classes, family, untruncated
from .terms import Terms

_REACHES = 600.0, 1e250
"""How far out on the real line points are tried. exp(±600) is still a double, so a bound that
depends on it can be computed. A variable with no transform needs 1e250 to pass `_ENDLESS`."""
_CORNERS = 16
"""At each reach. Between them they combine the extremes of a bound and of what it bounds."""
_MAX_MOVED = 500
"""Coordinates that are moved one by one: those of a 32 × 32 correlation matrix."""
_ENDLESS = 1e200
"""An end beyond this, or nearer to 0 than its reciprocal, is only where the search stopped."""
_COUNTS = classes(
    pm.DiscreteWeibull, pm.Geometric, pm.HyperGeometric, pm.NegativeBinomial, pm.Poisson
)


def find_bounds(problem: DensityProblem, terms: Terms) -> Array:
    """Two rows, from where the transforms take points that lie far out on the real line."""
    images = problem.constrain(np.vstack([_corners(problem), _axes(problem)]))
    ends = np.array([np.fmin.reduce(images), np.fmax.reduce(images)])
    ends[np.abs(ends) < 1 / _ENDLESS] = 0
    ends = np.where(np.abs(ends) < _ENDLESS, ends, [[-np.inf], [np.inf]])
    for name, transform in terms.transforms.items():
        if isinstance(transform, SimplexTransform):
            ends[:, problem.columns(name)] = [[0], [1]]
    for name in problem.discrete:
        with in_doubles():
            lower, upper = whole_number_range(terms.free[name])
        ends[:, problem.columns(name)] = [[lower], [upper]]
    return ends


def _corners(problem: DensityProblem) -> Array:
    """At each reach: the lowest corner, the highest, and others at random."""
    signs = np.random.default_rng(0).choice([-1, 1], (len(_REACHES), _CORNERS, problem.dimension))
    signs[:, 0] = -1
    signs[:, 1] = 1
    return np.vstack([reach * each for reach, each in zip(_REACHES, signs, strict=True)])


def _axes(problem: DensityProblem) -> Array:
    """A tied entry, as in a correlation's factor, reaches its bound only if it moves alone."""
    tied = [name for name, shape in problem.shapes.items() if shape != problem.free_shapes[name]]
    moved = problem.free_columns(*tied)[:_MAX_MOVED]
    axes = np.zeros((len(moved), problem.dimension))
    axes[np.arange(len(moved)), moved] = math.sqrt(_ENDLESS)  # its square must not overflow
    return np.vstack([axes, -axes])


def whole_number_range(variable: Any) -> tuple[float, float]:
    """The least and greatest value of a discrete variable; infinite where that is not evident."""
    node, kind = variable.owner, family(variable)
    if kind in classes(pm.Truncated, pm.Censored):
        lower = _fixed(pt.min(node.inputs[-2]), -math.inf)
        upper = _fixed(pt.max(node.inputs[-1]), math.inf)
        if kind in classes(pm.Truncated):
            least, greatest = whole_number_range(untruncated(variable))
            lower, upper = max(lower, least), min(upper, greatest)
        return float(np.floor(lower)), float(np.ceil(upper))
    if kind in classes(pm.Bernoulli):
        return 0, 1
    if kind in classes(pm.Categorical):
        return 0, shapes_of([node.op.dist_params(node)[0]])[0][-1] - 1
    if kind in classes(pm.DiscreteUniform):
        lower, upper = node.op.dist_params(node)
        return _fixed(pt.min(lower), -math.inf), _fixed(pt.max(upper), math.inf)
    if kind in classes(pm.Binomial, pm.BetaBinomial, pm.Multinomial, pm.DirichletMultinomial):
        return 0, _fixed(pt.max(node.op.dist_params(node)[0]), math.inf)
    if kind in _COUNTS:
        return 0, math.inf
    return -math.inf, math.inf


def _fixed(graph: Any, otherwise: float) -> float:
    """The value of a graph, unless it depends on a random variable."""
    if any(map(is_random, ancestors([graph]))):
        return otherwise
    return float(evaluated(graph))
