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
_MAX_DIAGNOSIS = 1e8
"""The work that is spent on finding the variable to blame, in rays and in numbers."""


def refuse_free_variables(problem: DensityProblem, block: GaussianBlock, z: Array) -> None:
    """Raise `Improper` if a flat variable can run off alone, from every row of `z`, at no loss."""
    flat = [name for name in problem.unnormalised if name in problem.shapes]
    flat = [name for name in flat if problem.shapes[name] == problem.free_shapes[name]]
    rays = list(zip(problem.columns(*flat), problem.free_columns(*flat), strict=True))
    logarithms = set(problem.columns(*problem.transformed))
    for column, free in rays[:_MAX_RAYS]:
        is_log = column in logarithms
        for sign in (1, -1):
            points = np.repeat(z[:2, None], len(_RAY), axis=1)
            points[..., free] = sign * (_RAY if is_log else np.exp(_RAY))
            heights = problem.gradient(points.reshape(-1, problem.dimension), block.variables)[0]
            heights = heights.reshape(len(points), -1) + (0 if is_log else _RAY)
            heights = heights[np.isfinite(heights[:, 0])]
            if len(heights) and (np.diff(heights) > -1e-9).all() and np.abs(heights).max() < 1e12:
                raise Improper(problem.names[column], problem.bounds[int(sign > 0), column])


def refuse_flat_direction(problem: DensityProblem, block: GaussianBlock, z: Array) -> None:
    """Raise `Improper` if the Gaussian part has no curvature along some direction, at this `z`."""

    def at(x: Array) -> tuple[Array, Array]:
        rows = np.tile(z, (len(x), 1))
        rows[:, np.sort(block.columns)] = x
        return problem.gradient(rows, block.variables)

    size = len(block.columns)
    if not problem.unnormalised or size * (size + problem.cost) > _MAX_DIAGNOSIS:
        return
    gradients = at(1e6 * np.eye(size + 1, size, -1))[1]
    if not np.isfinite(precision := (gradients[0] - gradients[1:]) / 1e6).all():
        return
    scales = np.sqrt(np.abs(np.where(precision.diagonal() == 0, 1, precision.diagonal())))
    flattest = np.linalg.eigh(precision / scales / scales[:, None])[1][:, 0]
    # The eigenvalue cannot tell flat from ill-conditioned, but a step of 1e12 sd can.
    if np.diff(at(np.outer([-1e12, 0, 1e12], flattest / scales))[0], 2)[0] > -1:
        loads = np.abs(block.to_scalars @ flattest[block.columns.argsort().argsort()])
        blamed = np.sort(block.scalars[loads > loads.max() / 100])
        first, *others = (problem.names[column] for column in blamed)
        listed = ", ".join(others[:3]) + (" and others" if others[3:] else "")
        raise Improper(f"{first}, together with {listed}," if others else first, math.inf)
