"""The exact rate against reference values, SciPy and plain quadrature."""

import math
import pickle

import numpy as np
import pytest
from figures import assert_matches, prior_of, rows
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import integrate, stats

import obverse as ob

MIXED = "0.3*point(2) + 0.4*gamma(20, 20) + 0.3*halfnormal(5)"


def solve(events, exposure, prior=None):
    return ob.solve(ob.Rate(events, exposure, prior))


@pytest.mark.parametrize("row", rows("rates"), ids=lambda row: f"{row['events']}-{row['prior']}")
def test_reference(row):
    assert_matches(solve(row["events"], row["exposure"], prior_of(row["prior"])), row)


def test_jeffreys_has_a_posterior_and_no_evidence():
    post = solve(12, 400)
    assert math.isnan(post.log_evidence)
    assert "the prior is improper" in repr(post)
    assert post.as_prior() == ob.Gamma(12.5, 400)
    total = integrate.quad(lambda x: stats.poisson.pmf(12, 400 * x) / math.sqrt(x), 0, 0.3)[0]
    assert post.log_normaliser == approx(math.log(total))
    with pytest.raises(ob.NoPosterior, match="improper"):
        solve(0, 0).mean()
    with pytest.raises(ValueError, match="improper"):
        ob.prior_predictive(post.problem)


def test_a_gamma_predicts_the_negative_binomial():
    ahead, theirs = solve(9, 3, "gamma(2, 1)").predictive(1.5), stats.nbinom(11, 4 / 5.5)
    counts, levels = [-1, 0, 2.5, 7, 200], [0.001, 0.5, 0.999, 1]
    for method in ("pmf", "cdf", "sf"):
        assert getattr(ahead, method)(counts) == approx(
            getattr(theirs, method)(counts), rel=1e-9, abs=0
        )
    assert ahead.ppf(levels).tolist() == theirs.ppf(levels).tolist()
    assert (ahead.mean(), ahead.std()) == approx((theirs.mean(), theirs.std()))
    assert ahead.rvs(4000, 1).mean() == approx(theirs.mean(), abs=4 * theirs.std() / 63)
    assert ahead.columns()["probability"].sum() == approx(1, abs=1e-9)


@pytest.mark.parametrize("prior", ["lognormal(0, 1)", MIXED])
def test_any_predictive_is_a_distribution_with_its_stated_moments(prior):
    ahead, counts = solve(9, 3, prior).predictive(0.5), np.arange(25)
    chances = ahead.pmf(counts)
    assert chances.sum() == approx(1, abs=1e-9)
    assert chances @ counts == approx(ahead.mean())
    assert chances @ (counts - ahead.mean()) ** 2 == approx(ahead.std() ** 2)
    assert ahead.cdf([0, 3]) == approx(chances.cumsum()[[0, 3]])
    assert ahead.sf(8) == approx(chances[9:].sum())


@pytest.mark.parametrize("prior", ["jeffreys", "lognormal(0, 5)"])
def test_a_trillion_events_predict_a_normal_count(prior):
    ahead = solve(10**12, 10**6, prior).predictive(10**6)
    normal = stats.norm(10**12, math.sqrt(2e12))
    assert ahead.eti() == approx(normal.interval(0.95), abs=5, rel=0)
    assert ahead.logpmf(10**12) == approx(normal.logpdf(10**12), abs=1e-6)


def test_a_prior_predicts_the_problems_own_exposure():
    rate = ob.Rate(9, 3, "halfnormal(2)")
    chance = integrate.quad(
        lambda x: stats.poisson.pmf(9, 3 * x) * stats.halfnorm.pdf(x, 0, 2), 0, 30
    )
    assert ob.prior_predictive(rate).pmf(9) == approx(chance[0])
    assert ob.prior_predictive(ob.Gamma(1, 1), exposure=3).pmf(0) == approx(1 / 4)


def test_a_rate_of_zero_is_ruled_out_by_one_event():
    assert solve(1, 2, "point(0)").log_evidence == -math.inf
    assert solve(0, 2, "0.5*point(0) + 0.5*gamma(1, 1)").weights == approx([3 / 4, 1 / 4])
    assert solve(0, 2, "point(0)").predictive(5).eti() == (0, 0)


@pytest.mark.slow
@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.integers(0, 50), st.floats(0.5, 20)), min_size=3, max_size=3),
    st.sampled_from(["jeffreys", "gamma(0.01, 2)", "lognormal(1, 2)", "discrete([1, 3])", MIXED]),
)
def test_each_posterior_is_the_next_prior(batches, prior):
    whole, spelling = solve(0, 0, prior), prior
    for batch in batches:
        whole, latest = whole.update(*batch), solve(*batch, spelling)
        spelling = str(latest.as_prior())
    assert (latest.mean(), latest.std()) == approx((whole.mean(), whole.std()), rel=1e-8, abs=1e-12)


@pytest.mark.parametrize("prior", ["jeffreys", "lognormal(0, 1)", MIXED])
def test_results_pickle(prior):
    post = solve(9, 3, prior)
    for result in (post, post.predictive(0.1), post.marginal()):
        assert repr(result) == repr(pickle.loads(pickle.dumps(result)))
