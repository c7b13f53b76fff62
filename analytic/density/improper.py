"""Name the flat variable, or the flat direction, that leaves a posterior with infinite mass."""

import math

import numpy as np

from ...problems import Array
from ...problems.density import DensityProblem
from ..distributions import Improper
from .eliminations.gaussian_block import GaussianBlock

_RAY = np.array([2.0, 5, 9, 14, 30, 70, 200])
"""The logs of the sizes at which a flat variable is tried."""
_MAX_RAYS = 200
"""A limit on work, since every model is tested. Later scalars are left to the other checks."""
_MAX_FALL = 1e-9
"""In nats. A log density that falls by less along a ray is level but for rounding."""
_MAX_LOGP = 1e12
"""A larger log density is rounded by 1e-4 nats or more, and may seem level when it is not."""
_LONG_STEP = 1e6
"""The gradient is linear, so any step gives the Hessian. A long one loses least to rounding."""
_MAX_DIAGNOSIS = 1e8
"""The numbers that may be handled to find a flat direction: about a second."""


def refuse_free_variables(problem: DensityProblem, block: GaussianBlock, z: Array) -> None:
    """Raise `Improper` if a flat variable can go to a bound, and the mass there does not fall.

    The mass is the density of the log of its size. It is followed from the first two rows of `z`.
    """
    flat = [name for name in problem.unnormalised if name in problem.shapes]
    flat = [name for name in flat if problem.shapes[name] == problem.free_shapes[name]]
    rays = list(zip(problem.columns(*flat), problem.free_columns(*flat), strict=True))
    logarithms = set(problem.columns(*problem.transformed))
    for column, free in rays[:_MAX_RAYS]:
        is_log = column in logarithms
        for sign in (1, -1):
            points = np.repeat(z[:2, None], len(_RAY), axis=1)
            points[..., free] = sign * (_RAY if is_log else np.exp(_RAY))
            logp = problem.gradient(points.reshape(-1, problem.dimension), block.variables)[0]
            log_jacobian = 0 if is_log else _RAY
            logp = logp.reshape(len(points), -1) + log_jacobian
            logp = logp[np.isfinite(logp[:, 0])]
            never_falls = (np.diff(logp) > -_MAX_FALL).all()
            if len(logp) and never_falls and np.abs(logp).max() < _MAX_LOGP:
                lower, upper = problem.bounds[:, column]
                raise Improper(problem.names[column], upper if sign > 0 else lower)


def refuse_flat_direction(problem: DensityProblem, block: GaussianBlock, z: Array) -> None:
    """Raise `Improper` if the Gaussian part has no curvature along some direction, at this `z`."""

    def at(x: Array) -> tuple[Array, Array]:
        rows = np.tile(z, (len(x), 1))
        rows[:, np.sort(block.columns)] = x
        return problem.gradient(rows, block.variables)

    size = len(block.columns)
    if not problem.unnormalised or size * (size + problem.cost) > _MAX_DIAGNOSIS:
        return
    gradients = at(np.vstack([np.zeros(size), _LONG_STEP * np.eye(size)]))[1]
    precision = (gradients[0] - gradients[1:]) / _LONG_STEP
    if not np.isfinite(precision).all():
        return
    scales = np.sqrt(np.abs(np.where(precision.diagonal() == 0, 1, precision.diagonal())))
    flattest = np.linalg.eigh(precision / scales / scales[:, None])[1][:, 0]
    # The eigenvalue cannot tell flat from ill-conditioned, but a step of 1e12 sd can.
    logp = at(np.outer([-1e12, 0, 1e12], flattest / scales))[0]
    if np.diff(logp, 2)[0] > -1:
        # Name the scalars that move along it by more than 1% of the most that any does.
        loads = np.abs(block.to_scalars @ flattest[block.ranks])
        blamed = np.sort(block.scalars[loads > loads.max() / 100])
        first, *others = (problem.names[column] for column in blamed)
        listed = ", ".join(others[:3]) + (" and others" if others[3:] else "")
        raise Improper(f"{first}, together with {listed}," if others else first, math.inf)
