"""A test that needs only the log density: right draws are unchanged by a step of MCMC.

From each whitened draw w, propose a step of ±1 along one coordinate, and accept it with Barker's
probability a± = p(w ± 1) / (p(w) + p(w ± 1)). That keeps the posterior, so for any bounded f

    a₊ (f(w + 1) − f(w)) + a₋ (f(w − 1) − f(w))

has mean 0. A mode that the draws never visit leaves no trace in this, so the test can condemn
draws but never clear them. Nor can it blame one parameter: the chance of a step in one depends on
all the others, so a right parameter fails beside a wrong one. Discrete variables take no steps.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Self

import numpy as np
from scipy.special import expit

from ...problems import Array
from ...problems.density import DensityProblem
from .statistics import Test, largest, mean_test

MAX_AXES = 400
"""Past this, the axes that are looked at are spread evenly over the parameters."""
MAX_STEPPED = 12
"""A step costs a pass over the draws, so it is tried only on the axes that look worst."""
MAX_WORK = 1e9
"""Evaluations of the density times the numbers that each one handles: about ten seconds."""
_FEWEST_DRAWS, _FEWEST_THINNED = 40, 2000
"""Fewer draws than the first cannot be whitened. Thinning to save work leaves the second."""
_SCREENED = 6
"""An ESS is costly, so only this many pairs of axes, those that look worst, get a test."""
_LOCATION_SD, _SPREAD_SD, _PAIR_SD = 0.12, 0.04, 0.05
"""Somewhat less than each series' sd under a normal posterior. A smaller one is not believed."""


@dataclass(frozen=True)
class _BarkerSteps:
    """Whitened draws, and the chances of a step up and down. Each is (chain, draw, axis)."""

    whitened: Array
    up: Array
    down: Array

    def expected_change(self, f: Callable[[Array], Array]) -> Array:
        w = self.whitened
        return np.asarray(self.up * (f(w + 1) - f(w)) + self.down * (f(w - 1) - f(w)))


@dataclass(frozen=True)
class _RobustWhitening:
    """Quantiles and clipping keep heavy tails from setting the scale.

    The symmetric root of the correlations keeps each step as close as can be to its own parameter.
    """

    axes: Array
    centre: Array
    steps: Array
    """A row for each of `axes`: the step of one sd along it, in all the coordinates."""
    inverse: Array

    @classmethod
    def of(cls, rows: Array, axes: Array) -> Self:
        low, centre, high = np.quantile(rows, [0.16, 0.5, 0.84], axis=0)
        scale = np.where(high > low, (high - low) / 2, 1)[axes]
        standard = ((rows - centre)[:, axes] / scale).clip(-4, 4)
        enough = len(rows) > 10 * len(axes)
        moments = standard.T @ standard / len(rows) if enough else np.eye(len(axes))
        variances, directions = np.linalg.eigh(moments)
        lengths = np.sqrt(variances.clip(1e-12))
        steps = np.zeros((len(axes), rows.shape[1]))
        steps[:, axes] = (directions * lengths) @ directions.T * scale
        return cls(axes, centre, steps, (directions / lengths) @ directions.T / scale[:, None])

    def __call__(self, rows: Array) -> Array:
        return np.asarray((rows - self.centre)[:, self.axes] @ self.inverse)


def invariance_tests(density: DensityProblem, z: Array) -> list[Test]:
    """Test unconstrained draws, shaped (chain, draw, coordinate). The tests share one alpha."""
    count = z[..., 0].size
    continuous = np.setdiff1d(np.arange(z.shape[-1]), density.free_columns(*density.discrete))
    if count < _FEWEST_DRAWS or z.shape[1] < 2 or not continuous.size:
        return []
    affordable = MAX_WORK / density.cost / (2 * min(len(continuous), MAX_STEPPED))
    z = z[:, :: math.ceil(count / max(affordable, _FEWEST_THINNED))]
    axes = continuous[np.unique(np.linspace(0, len(continuous) - 1, MAX_AXES).astype(int))]
    chosen = _suspects(density, z.reshape(-1, z.shape[-1]), continuous, axes)
    steps = _try_steps(density, z, axes, chosen)

    location = steps.expected_change(_level)
    spread = steps.expected_change(lambda w: np.log1p(w**2 / 8))
    tests = []
    for axis in range(len(chosen)):
        tests.append(mean_test("location", location[..., axis] / _LOCATION_SD))
        tests.append(mean_test("spread", spread[..., axis] / _SPREAD_SD))
    # The axes were chosen for looking worst, so every axis that could have been chosen counts.
    tests = [test.among(len(axes) / len(chosen)) for test in tests]

    # A step in one coordinate leaves another alone, so f may be a product of the two.
    other = np.tanh(_level(steps.whitened))
    sums = np.tensordot(location, other, ((0, 1), (0, 1)))
    pairs = []
    for i, j in largest(np.triu(sums + sums.T, 1), _SCREENED):
        series = location[..., i] * other[..., j] + location[..., j] * other[..., i]
        pairs.append(mean_test("dependence", series / _PAIR_SD))
    if pairs:
        tests.append(min(pairs, key=attrgetter("p_value")).among(math.comb(len(axes), 2)))
    return [test.among(len(tests)) for test in tests]


def describe_invariance(failed: Sequence[Test]) -> str:
    """Sentences on the `failed` tests, if there are any."""
    if not failed:
        return ""
    aspects = " and ".join(dict.fromkeys(test.aspect for test in failed))
    return (
        f"The draws do not follow the model's density: a step of MCMC would change their "
        f"{aspects}. No one parameter can be blamed, since with no reference each test "
        "involves them all."
    )


def _level(w: Array) -> Array:
    """A measure of location that grows slowly in the tails."""
    return np.asarray(np.arcsinh(w / 2))


def _suspects(density: DensityProblem, rows: Array, continuous: Array, axes: Array) -> Array:
    """Which of the axes to step along: those that most break Stein's identity, E[w ∇log p] = −I.

    That needs only one gradient for each draw. It fails at a hard bound, so it decides nothing.
    """
    if len(axes) <= MAX_STEPPED:
        return np.arange(len(axes))
    whitening = _RobustWhitening.of(rows, axes)
    gradient = np.nan_to_num(density.gradient(rows)[1]).clip(-1e100, 1e100)
    # Clipping keeps a few wild draws from making the choice.
    slopes = (gradient @ whitening.steps[:, continuous].T).clip(-30, 30)
    products = whitening(rows).clip(-30, 30).T @ slopes / len(rows) + np.eye(len(axes))
    by_location = _ranks_from_largest(np.abs(slopes.mean(axis=0)))
    by_covariance = _ranks_from_largest(np.abs(products + products.T).max(axis=0))
    worst_first = np.argsort(np.minimum(by_location, by_covariance), kind="stable")
    return np.sort(worst_first[:MAX_STEPPED])


def _ranks_from_largest(values: Array) -> Array:
    return np.argsort(np.argsort(-values))


def _try_steps(density: DensityProblem, z: Array, axes: Array, chosen: Array) -> _BarkerSteps:
    """Each half of the draws is whitened by the other, so that no draw chooses its own steps."""
    first, second = np.array_split(z, 2, axis=1)
    whitened, up, down = [], [], []
    for own, other in ((first, second), (second, first)):
        rows = own.reshape(-1, z.shape[-1])
        shape = *own.shape[:2], len(chosen)
        whitening = _RobustWhitening.of(other.reshape(-1, z.shape[-1]), axes)
        with np.errstate(all="ignore"):
            here = density.log_density(rows)[:, None]
            above = [density.log_density(rows + step) for step in whitening.steps[chosen]]
            below = [density.log_density(rows - step) for step in whitening.steps[chosen]]
            whitened.append(whitening(rows)[:, chosen].reshape(shape))
            up.append(expit(np.column_stack(above) - here).reshape(shape))
            down.append(expit(np.column_stack(below) - here).reshape(shape))
    return _BarkerSteps(
        *(np.nan_to_num(np.concatenate(each, axis=1)) for each in (whitened, up, down))
    )
