"""A coin's predictive, against SciPy's Beta-binomial."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import obverse as ob


def solve(heads, tails, prior=None):
    return ob.solve(ob.Coin(heads, tails, prior))


@pytest.mark.parametrize(
    "prior", ["beta(2, 3)", lambda theta: np.log(theta) + 2 * np.log1p(-theta), "beta(2, 3, 1e-30)"]
)
def test_predictive_is_the_beta_binomial(prior):
    ours, theirs = solve(7, 3, prior).predictive(12), stats.betabinom(12, 9, 6)
    k, q = np.array([-1, 0, 3, 3.5, 11, 12, 13]), [0.001, 0.025, 0.5, 0.975, 1]
    for name in ("pmf", "cdf", "sf"):
        assert getattr(ours, name)(k) == approx(getattr(theirs, name)(k), rel=1e-8)
    assert (ours.mean(), ours.std()) == approx((theirs.mean(), theirs.std()))
    assert ours.ppf(q).tolist() == theirs.ppf(q).tolist()
    assert ours.rvs(4000, 1).mean() == approx(theirs.mean(), abs=4 * theirs.std() / 63)


def test_predictive_at_extremes():
    sure = solve(0, 0, ob.Beta(1e12, 1e12))
    assert sure.predictive(10).pmf(range(11)) == approx(stats.binom.pmf(range(11), 10, 0.5))
    assert sure.predictive(10).pmf(range(11)).sum() == approx(1, abs=1e-13)
    assert (sure.predictive(0).pmf(0), sure.predictive(0).eti()) == (1, (0, 0))
    many = solve(0, 0).predictive(10**9 - 1)
    assert many.cdf([0, 10**8 - 1]) == approx([1e-9, 0.1], rel=1e-7, abs=0)
    assert many.pmf(12345) == approx(1e-9, rel=1e-9, abs=0)
