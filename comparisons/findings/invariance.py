"""A test that needs only the log density: right draws are unchanged by a step of MCMC.

From each whitened draw w, propose a step of ±1 along one coordinate, and accept it with Barker's
probability a± = p(w ± 1) / (p(w) + p(w ± 1)). That keeps the posterior, so for any bounded f

    a₊ (f(w + 1) − f(w)) + a₋ (f(w − 1) − f(w))

has mean 0. A mode that the draws never visit leaves no trace in this, so the test can condemn
draws but never clear them.
"""

import math
from operator import attrgetter

import numpy as np
from scipy.special import expit

from ...problems import Array
from ...problems.density import DensityProblem
from .statistics import Test, mean_is_zero, strongest

MAX_STEPS = 2_500_000
"""Evaluations of the density: enough for 125 parameters and 10,000 draws."""
MAX_WORK = 1e10
"""Evaluations times the numbers that each one handles, which is about half a minute's work."""
_MIN_DRAWS = 2000
_SCREENED = 6
_LOCATION_SD, _SPREAD_SD, _PAIR_SD = 0.12, 0.04, 0.05
"""Somewhat less than each series' sd under a normal posterior. A smaller one is not believed."""


def invariance_tests(density: DensityProblem, z: Array, names: list[str]) -> list[Test]:
    """Test unconstrained draws, shaped (chain, draw, coordinate). Each aspect is a clause."""
    affordable = min(MAX_STEPS, MAX_WORK / density.cost) / 2
    draws = max(affordable / len(names), _MIN_DRAWS)
    z = z[:, :: math.ceil(z[..., 0].size / draws)]
    count = int(np.clip(affordable / z[..., 0].size, 1, len(names)))
    tested = np.linspace(0, len(names) - 1, count).astype(int)

    # Each half is whitened by the other, so that no draw chooses its own steps.
    halves = np.array_split(z, 2, axis=1)
    steps = [_steps(density, own, other, tested) for own, other in (halves, halves[::-1])]
    w, up, down = np.concatenate(steps, axis=2)

    def change(f: Array, above: Array, below: Array) -> Array:
        return np.asarray(up * (above - f) + down * (below - f))

    level = np.arcsinh(w / 2)
    location = change(level, np.arcsinh((w + 1) / 2), np.arcsinh((w - 1) / 2))
    spread = change(*(np.log1p((w + step) ** 2 / 8) for step in (0, 1, -1)))
    tests = []
    for j, name in enumerate(np.array(names)[tested]):
        side = "low" if location[..., j].mean() > 0 else "high"
        width = "narrow" if spread[..., j].mean() > 0 else "wide"
        tests += [
            mean_is_zero(f"{name} is too {side}", location[..., j] / _LOCATION_SD),
            mean_is_zero(f"{name} is too {width}", spread[..., j] / _SPREAD_SD),
        ]

    # A step in one coordinate leaves another alone, so f may be a product of the two.
    other = np.tanh(level)
    means = np.tensordot(location, other, ((0, 1), (0, 1)))
    pairs = [
        mean_is_zero(
            f"the dependence between {names[tested[i]]} and {names[tested[j]]} is wrong",
            (location[..., i] * other[..., j] + location[..., j] * other[..., i]) / _PAIR_SD,
        )
        for i, j in strongest(np.triu(means + means.T, 1), _SCREENED)
    ]
    if pairs:
        tests.append(min(pairs, key=attrgetter("p_value")).among(math.comb(count, 2)))
    return tests


def _steps(density: DensityProblem, z: Array, other: Array, tested: Array) -> Array:
    """The whitened draws, and the chances of a step up and down: each (chain, draw, tested)."""
    rows = z.reshape(-1, z.shape[-1])
    centre, root, inverse = _whitening(other.reshape(-1, z.shape[-1]), tested)
    with np.errstate(all="ignore"):
        here = density.log_density(rows)
        up, down = (
            np.array([expit(density.log_density(rows + sign * step) - here) for step in root]).T
            for sign in (1, -1)
        )
    found = np.nan_to_num([(rows - centre)[:, tested] @ inverse, up, down])
    return np.asarray(found.reshape(3, *z.shape[:2], -1))


def _whitening(rows: Array, tested: Array) -> tuple[Array, Array, Array]:
    """A centre, a step for each tested coordinate, and the matrix that measures in those steps.

    Quantiles and clipping keep heavy tails from setting the scale. The symmetric root of the
    correlations keeps each step as close as can be to its own parameter.
    """
    low, centre, high = np.quantile(rows, [0.16, 0.5, 0.84], axis=0)
    scale = np.where(high > low, (high - low) / 2, 1)[tested]
    standard = ((rows - centre)[:, tested] / scale).clip(-4, 4)
    moments = standard.T @ standard / len(rows)
    enough = len(rows) > 10 * len(tested)
    variances, axes = np.linalg.eigh(moments if enough else np.eye(len(tested)))
    lengths = np.sqrt(variances.clip(1e-12))
    root = np.zeros((len(tested), rows.shape[1]))
    root[:, tested] = (axes * lengths) @ axes.T * scale
    return centre, root, (axes / lengths) @ axes.T / scale[:, None]
