"""Starting points for the search for modes.

These must include a point of positive density. `landmarks` cannot stand in for them, since it
runs only for models that may hide a mode, and mostly starts from one that is already known.
"""

import numpy as np

from ...problems import Array
from ...problems.density import DensityProblem

_WORK = 2_000_000
"""Points × data that may be spent on the hints of a model with one or two parameters."""
_FEW = 24
"""A larger model has its scales scanned, and needs hints only for an unusual prior."""
_MOST = 400
"""As many points as the search's own scan has."""
_SCALES = (1, 1, 1, 3, 10, 100)
"""The sds of scattered points on the real line: half for a standardised model, and half wider."""


def hints(problem: DensityProblem, rng: np.random.Generator) -> Array:
    """Rows of `points`: PyMC's start, draws from the prior, every scale, and the data's values."""
    is_small = problem.size <= 2
    count = int(np.clip(_WORK // problem.cost, _FEW, _MOST)) if is_small else 4 * _FEW
    start = problem.start()
    prior = problem.prior_draws(count, rng)
    scales = np.resize(_SCALES, (max(count // 4, _FEW), 1))
    scattered = problem.constrain(scales * rng.standard_normal((len(scales), problem.dimension)))
    # A discrete scalar keeps one valid value: the start's, or failing that the next best.
    discrete = problem.columns(*problem.discrete)
    scattered[:, discrete] = np.vstack([start, prior, scattered.round()])[0, discrete]
    # The first few hints are also test points, so they include one of each kind.
    points = np.vstack([start, prior[:1], scattered[:3], prior[1:], scattered[3:]])
    points = points[np.isfinite(points).all(axis=1)]
    if not is_small or problem.discrete:
        return np.asarray(points)
    return np.vstack([points, *_among_the_data(problem, points, count, rng)])


def _among_the_data(
    problem: DensityProblem, points: Array, count: int, rng: np.random.Generator
) -> list[Array]:
    """For each scalar, some of the points with that scalar moved to values among the data.

    A likelihood such as Uniform(μ − ½, μ + ½) is positive only on a narrow range of μ there.
    """
    marks = [np.empty(0)]
    for numbers in problem.constants():
        finite = numbers[np.isfinite(numbers)].astype(float)
        if finite.size:
            # Every sixteenth quantile follows the data, and an even grid covers the gaps in them.
            marks.append(np.quantile(finite, np.linspace(0, 1, 17)))
            marks.append(np.linspace(finite.min(), finite.max(), 33))
    values = np.unique(np.concatenate(marks))
    # Two of the numbers may be the ends of that range, and not in it themselves.
    between = (values[1:] + values[:-1]) / 2
    values = np.append(rng.permutation(values), rng.permutation(between))[:count, None]
    others = points[rng.integers(len(points), size=len(values))]
    return [np.where(axis, values, others) for axis in np.eye(problem.size, dtype=bool)]
