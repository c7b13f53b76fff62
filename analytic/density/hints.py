"""Points near which a model may have its mass."""

import numpy as np

from ...problems import Array
from ...problems.density import DensityProblem

_WORK = 2_000_000
"""Points × data that may be spent on the hints of a model with one or two parameters."""
_FEW = 24
"""A larger model has its scales scanned, and needs hints only for an unusual prior."""


def hints(problem: DensityProblem, rng: np.random.Generator) -> Array:
    """Rows of `points`: PyMC's start, draws from the prior, every scale, and the data's values."""
    count = int(np.clip(_WORK // problem.cost, _FEW, 400)) if problem.size <= 2 else 4 * _FEW
    start, prior = problem.start(), problem.prior_draws(count, rng)
    scales = np.resize([1, 1, 1, 3, 10, 100], (max(count // 4, _FEW), 1))
    scattered = problem.constrain(scales * rng.standard_normal((len(scales), problem.dimension)))
    whole = problem.columns(*problem.discrete)
    scattered[:, whole] = np.vstack([start, prior, scattered.round()])[0, whole]
    points = np.vstack([start, prior[:1], scattered[:3], prior[1:], scattered[3:]])
    points = points[np.isfinite(points).all(axis=1)]
    if problem.size > 2 or problem.discrete:
        return np.asarray(points)

    # A likelihood may allow only a narrow range, which then lies among the data.
    marks = [np.empty(0)]
    for numbers in problem.constants():
        if (finite := numbers[np.isfinite(numbers)].astype(float)).size:
            marks.append(np.quantile(finite, np.linspace(0, 1, 17)))
            marks.append(np.linspace(finite.min(), finite.max(), 33))
    values = np.unique(np.concatenate(marks))
    # Two of the numbers may be the ends of that range, and not in it themselves.
    between = (values[1:] + values[:-1]) / 2
    values = np.append(rng.permutation(values), rng.permutation(between))[:count, None]
    others = points[rng.integers(len(points), size=len(values))]
    placed = [np.where(axis, values, others) for axis in np.eye(problem.size, dtype=bool)]
    return np.vstack([points, *placed])
