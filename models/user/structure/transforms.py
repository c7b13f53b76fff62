"""Which transform takes a variable to the real line, and which are part of the model."""

import math
from typing import Any

from pymc.distributions import transforms
from pymc.distributions.transforms import Interval, Ordered, _default_transform
from pymc.logprob.transforms import CircularTransform, IntervalTransform

_OF_PYMC = {
    transforms.ChainedTransform, transforms.CholeskyCovPacked, transforms.CircularTransform,
    transforms.Interval, transforms.IntervalTransform, transforms.LogExpM1,
    transforms.LogOddsTransform, transforms.LogTransform, transforms.Ordered,
    transforms.SimplexTransform, transforms.SumTo1, transforms.ZeroSumTransform,
}  # fmt: skip
"""The transforms that PyMC offers, whose ranges and Jacobians are known to be right."""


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


def _is_other_interval(step: Any, default: Any) -> bool:
    """A distribution's own bounds are an interval too, which PyMC makes anew from one function."""
    if not isinstance(step, IntervalTransform):
        return False
    if not isinstance(default, IntervalTransform):
        return True
    return getattr(step.args_fn, "__code__", None) is not default.args_fn.__code__
