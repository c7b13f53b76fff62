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

MAX_AXES = 400
"""Past this, the axes that are looked at are spread evenly over the parameters."""
MAX_STEPPED = 12
"""A step costs a pass over the draws, so it is tried only on the axes that look worst."""
MAX_WORK = 1e9
"""Evaluations of the density times the numbers that each one handles."""
_MIN_DRAWS = 2000
_SCREENED = 6
_LOCATION_SD, _SPREAD_SD, _PAIR_SD = 0.12, 0.04, 0.05
"""Somewhat less than each series' sd under a normal posterior. A smaller one is not believed."""


def invariance_tests(density: DensityProblem, z: Array, names: list[str]) -> list[Test]:
    """Test unconstrained draws, shaped (chain, draw, coordinate). Each aspect is a clause."""
    draws = max(MAX_WORK / density.cost / (2 * min(len(names), MAX_STEPPED)), _MIN_DRAWS)
    z = z[:, :: math.ceil(z[..., 0].size / draws)]
    axes = np.unique(np.linspace(0, len(names) - 1, MAX_AXES).astype(int))
    chosen = _suspects(density, z.reshape(-1, len(names)), axes)
    tested, count = axes[chosen], len(axes)

    # Each half is whitened by the other, so that no draw chooses its own steps.
    halves = np.array_split(z, 2, axis=1)
    steps = [_steps(density, own, other, axes, chosen) for own, other in (halves, halves[::-1])]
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

    tests = [test.among(count / len(tested)) for test in tests]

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


def _suspects(density: DensityProblem, rows: Array, axes: Array) -> Array:
    """Which of the axes to step along: those that most break Stein's identity, E[w ∇log p] = −I.

    That needs only one gradient for each draw. It fails at a hard bound, so it decides nothing.
    """
    if len(axes) <= MAX_STEPPED:
        return np.arange(len(axes))
    centre, root, inverse = _whitening(rows, axes)
    w = (rows - centre)[:, axes] @ inverse
    slope = (np.nan_to_num(density.gradient(rows)[1]).clip(-1e100, 1e100) @ root.T).clip(-30, 30)
    products = w.clip(-30, 30).T @ slope / len(rows) + np.eye(len(axes))
    misfits = np.abs(slope.mean(axis=0)), np.abs(products + products.T).max(axis=0)
    ranks = np.minimum(*(np.argsort(np.argsort(-each)) for each in misfits))
    return np.sort(np.argsort(ranks, kind="stable")[:MAX_STEPPED])


def _steps(density: DensityProblem, z: Array, other: Array, axes: Array, chosen: Array) -> Array:
    """The whitened draws, and the chances of a step up and down: each (chain, draw, chosen)."""
    rows = z.reshape(-1, z.shape[-1])
    centre, root, inverse = _whitening(other.reshape(-1, z.shape[-1]), axes)
    root, inverse = root[chosen], inverse[:, chosen]
    with np.errstate(all="ignore"):
        here = density.log_density(rows)
        up, down = (
            np.array([expit(density.log_density(rows + sign * step) - here) for step in root]).T
            for sign in (1, -1)
        )
    found = np.nan_to_num([(rows - centre)[:, axes] @ inverse, up, down])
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
