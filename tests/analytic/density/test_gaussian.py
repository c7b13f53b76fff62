"""The integral of a quadratic, and the refusal of anything else."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from obverse.analytic.density.eliminations.normal_mixture import NormalMixture
from obverse.analytic.density.eliminations.quadratic import Normals, fit


def least_squares(design, y, quartic=0.0):
    def f(x, _):
        residuals = y - x @ design.T
        values = -(residuals**2 / 2 + quartic * residuals**4).sum(axis=-1)
        return values, (residuals + 4 * quartic * residuals**3) @ design

    return f


@pytest.mark.slow
@settings(max_examples=25)
@example(699, 2, 0, 5.0)
@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([0, 5]), st.floats(0, 5))
def test_any_least_squares_problem(seed, dense, independent, log_offset):
    rng = np.random.default_rng(seed)
    groups = np.eye(5)[np.arange(30) % 5, :independent]
    design = np.hstack([rng.normal(10**log_offset, 1, (30, dense)), groups])
    design, y = design * 10 ** rng.uniform(-6, 6, design.shape[1]), rng.normal(size=30)
    start = Normals.standard(design.shape[1], independent)
    found, log_integral, _ = fit(least_squares(design, y), start)

    q, r = np.linalg.qr(design)
    peak = -np.sum((y - q @ (q.T @ y)) ** 2) / 2
    volume = len(r) * np.log(2 * np.pi) / 2 - np.linalg.slogdet(r)[1]
    assert log_integral[0] == pytest.approx(peak + volume, abs=1e-7)
    white = rng.normal(size=(1, len(r)))
    x = found.mean + found.colour(white)
    assert np.sum((x @ r.T - y @ q) ** 2) == pytest.approx(np.sum(white**2), abs=1e-6)
    assert found.whiten(x) == pytest.approx(white, abs=1e-6)


@pytest.mark.parametrize(
    "f",
    [
        least_squares(np.eye(2), np.ones(2), quartic=0.05),
        least_squares(np.ones((3, 2)), np.arange(3)),
        lambda x, _: ((x**2).sum(axis=-1), 2 * x),
    ],
    ids=["quartic", "singular", "convex"],
)
def test_anything_else_has_no_integral(f):
    with np.errstate(all="ignore"):
        assert np.isnan(fit(f, Normals.standard(2, 0))[1]).all()


@pytest.mark.parametrize("gap", [0.5, 40])
def test_a_mixture_is_as_accurate_for_many_points_as_for_few(gap):
    weights, parts = np.array([0.7, 0.3]), stats.norm([1, 1 + gap], [1, 1.3])
    mixture = NormalMixture(weights, parts.mean(), parts.std(), np.nan, np.nan)
    x = np.linspace(-15, 50, 2000)
    assert mixture.cdf(x) == pytest.approx(parts.cdf(x[:, None]) @ weights, abs=1e-8)
    assert mixture.logcdf(-100) == pytest.approx(
        np.logaddexp.reduce(parts.logcdf(-100) + np.log(weights))
    )
