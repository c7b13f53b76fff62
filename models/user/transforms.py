"""Which transform takes a variable to the real line, and which are part of the model."""

import math
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions import transforms
from pymc.distributions.transforms import Interval, Ordered, _default_transform
from pymc.logprob.transforms import CircularTransform, IntervalTransform
from pytensor.graph.traversal import ancestors

from ..backend.load import pm
from .families import classes, family, untruncated
from .graph import evaluated, is_random, shapes_of

_OF_PYMC = {
    transforms.ChainedTransform, transforms.CholeskyCovPacked, transforms.CircularTransform,
    transforms.Interval, transforms.IntervalTransform, transforms.LogExpM1,
    transforms.LogOddsTransform, transforms.LogTransform, transforms.Ordered,
    transforms.SimplexTransform, transforms.SumTo1, transforms.ZeroSumTransform,
}  # fmt: skip
"""The transforms that PyMC offers, whose ranges and Jacobians are known to be right."""
_COUNTS = classes(
    pm.DiscreteWeibull, pm.Geometric, pm.HyperGeometric, pm.NegativeBinomial, pm.Poisson
)


def is_constraint(variable: Any, given: Any) -> bool:
    """Whether the transform that the user set is their way to order or bound the variable.

    Any other is only a way to sample. It stays out of the density, so that a wrong Jacobian or
    range shows as a difference between the draws and the exact answer.
    """
    steps = getattr(given, "transform_list", [given])
    if not all(type(step) in _OF_PYMC for step in steps):
        return False
    default = _default_transform(variable.owner.op, variable)
    if default is None:
        return not isinstance(given, CircularTransform)
    return any(isinstance(step, Ordered) or _is_other_interval(step, default) for step in steps)


def transform_of(variable: Any, given: Any) -> Any:
    """A one-to-one map from the variable's support to the real line, if it needs one."""
    if not variable.dtype.startswith("float"):
        return None
    if is_constraint(variable, given):
        return given
    default = _default_transform(variable.owner.op, variable)
    # PyMC's circular transform repeats the density for ever, which has infinite mass.
    return Interval(-math.pi, math.pi) if isinstance(default, CircularTransform) else default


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


def _is_other_interval(step: Any, default: Any) -> bool:
    """A distribution's own bounds are an interval too, which PyMC makes anew from one function."""
    if not isinstance(step, IntervalTransform):
        return False
    if not isinstance(default, IntervalTransform):
        return True
    return getattr(step.args_fn, "__code__", None) is not default.args_fn.__code__
