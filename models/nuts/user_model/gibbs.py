"""Gibbs sampling by enumeration, for a whole number with few possible values.

    P(k | the rest, data) ∝ p(k, the rest, data)

PyMC moves such a variable by random-walk Metropolis, which may keep a likely value, such as a
change point, for dozens of draws. Drawing it from its full conditional forgets the last value.
"""

import numpy as np
from scipy.special import softmax

from ....problems import Array
from ....problems.density import DensityProblem

_MAX_WORK = 100_000
"""Values × the numbers in one density: about a millisecond, as a draw of PyMC's NUTS takes."""


def enumerable_columns(problem: DensityProblem) -> list[int]:
    """The columns of the discrete scalars whose values are few enough to try them all."""
    scalars = [name for name in problem.discrete if problem.shapes[name] == ()]
    counts = np.ptp(problem.bounds, axis=0) + 1
    return [j for j in problem.columns(*scalars) if counts[j] * problem.cost <= _MAX_WORK]


def gibbs_sweep(
    problem: DensityProblem, columns: list[int], point: Array, rng: np.random.Generator
) -> Array:
    """One row of the variables, with each of these columns drawn afresh given the others."""
    for column in columns:
        lower, upper = problem.bounds[:, column]
        values = np.arange(lower, upper + 1)
        candidates = np.repeat(point, len(values), axis=0)
        candidates[:, column] = values
        log_joints = problem.log_joint(candidates)
        chances = softmax(np.where(np.isnan(log_joints), -np.inf, log_joints))
        point = candidates[[rng.choice(len(values), p=chances)]]
    return point
