"""Which transform takes a variable to the real line, and which are part of the model."""

import math
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.transforms import Interval, Ordered, _default_transform
from pymc.logprob.transforms import CircularTransform, IntervalTransform
from pytensor.graph.traversal import ancestors

from .graph import NUMPY, is_random, shapes_of


def is_constraint(variable: Any, given: Any) -> bool:
    """Whether the transform that the user set is their way to order or bound the variable.

    Any other is only a way to sample. It stays out of the density, so that a wrong Jacobian or
    range shows as a difference between the draws and the exact answer.
    """
    parts = getattr(given, "transform_list", [given])
    if given is None or not all(type(part).__module__.startswith("pymc.") for part in parts):
        return False
    default = _default_transform(variable.owner.op, variable)
    if default is None:
        return not isinstance(given, CircularTransform)
    # A distribution's own bounds are an Interval too, which PyMC makes from a function in it.
    bounded = any(isinstance(part, IntervalTransform) and _is_by_hand(part) for part in parts)
    return bounded or any(isinstance(part, Ordered) for part in parts)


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
    op = variable.owner.op
    parameters = op.dist_params(variable.owner) if is_random(variable) else []
    match getattr(op, "name", None), parameters:
        case "bernoulli", _:
            return 0, 1
        case "categorical", [p]:
            return 0, shapes_of([p])[0][-1] - 1
        case "discrete_uniform", [lower, upper]:
            return _fixed(pt.min(lower), -math.inf), _fixed(pt.max(upper), math.inf)
        case "binomial" | "beta_binomial", [n, *_]:
            return 0, _fixed(pt.max(n), math.inf)
        case "poisson" | "geometric" | "negative_binomial" | "hypergeometric", _:
            return 0, math.inf
    return -math.inf, math.inf


def _fixed(graph: Any, otherwise: float) -> float:
    """The value of a graph, unless it depends on a random variable."""
    if any(map(is_random, ancestors([graph]))):
        return otherwise
    return float(np.asarray(graph.eval(mode=NUMPY)))


def _is_by_hand(interval: Any) -> bool:
    function = interval.args_fn
    return (
        not function.__module__.startswith("pymc.") or "Interval.__init__" in function.__qualname__
    )
