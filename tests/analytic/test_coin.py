"""The exact coin against reference values, published figures and known hard inputs."""

import json
import math
import pickle

import numpy as np
import pytest
from figures import assert_matches, prior_of, rows
from pytest import approx
from scipy import stats

import obverse as ob
from obverse.analytic.counts import CoinPosterior
from obverse.problems import NoPosterior

ROWS = rows("coins")


def solve(heads, tails, prior=None):
    return ob.solve(ob.Coin(heads, tails, prior))


def row_id(row):
    return f"{row['heads']}-{row['tails']}-{prior_of(row['prior'])}"


@pytest.mark.parametrize("row", ROWS, ids=row_id)
def test_reference(row):
    assert_matches(solve(row["heads"], row["tails"], prior_of(row["prior"])), row)


@pytest.mark.parametrize("method", ["closed form", "quadrature"])
@pytest.mark.parametrize(
    "row",
    [r for r in ROWS if r["prior"][0] == "truncnormal" and r["heads"] + r["tails"] <= 2000],
    ids=row_id,
)
def test_truncated_normal_by_each_method(row, method):
    post = CoinPosterior(ob.Coin(row["heads"], row["tails"], prior_of(row["prior"])), method)
    assert post.method == method
    assert_matches(post, row)


@pytest.mark.slow
def test_the_two_methods_agree_up_to_the_limit():
    prior = ob.TruncatedNormal(0.5, 0.1)
    assert solve(900, 1100, prior).closed_form_gap() < 1e-10
    assert solve(900, 1101, prior).closed_form_gap() is None
    with pytest.raises(ValueError, match="2,000 flips"):
        CoinPosterior(ob.Coin(1, 1, prior), "closed form").update(899, 1100)


@pytest.mark.parametrize(("mu", "sigma", "variance"), [(2, 0.001, 9.99994e-13), (0.5, 1e6, 1 / 12)])
def test_extreme_truncated_normals(mu, sigma, variance):
    assert solve(0, 0, ob.TruncatedNormal(mu, sigma)).var() == approx(variance, rel=1e-6, abs=0)


def test_evidence_beyond_the_range_of_a_double():
    post = solve(2000, 0)
    summary = json.loads(json.dumps(post.to_dict(), allow_nan=False))
    assert summary["log_bayes_factor_against_fair"] == approx(1378.692959, abs=1e-6)
    assert summary["log_p_at_most_half"] == approx(-2001 * math.log(2), rel=1e-12)
    assert "5.738e+598" in repr(post)
    assert "4.355e-603" in repr(post)


def test_one_sided_bayes_factors_average_to_the_two_sided():
    low, high, both = (
        solve(900, 100, prior).log_bayes_factor_against_fair
        for prior in (ob.Uniform(upper=0.5), ob.Uniform(lower=0.5), ob.Uniform())
    )
    assert np.logaddexp(low, high) - math.log(2) == approx(both, rel=1e-12)


def test_highest_density_intervals():
    assert solve(3, 0).hdi() == approx((0.472871, 1), abs=1e-6)
    rare = solve(3, 10**9 - 3)
    assert rare.hdi() == approx((0.7125e-9, 7.948e-9), rel=1e-4, abs=0)
    assert "[7.125e-10, 7.948e-09]" in repr(rare)


def test_modes_at_the_ends():
    assert solve(0, 10, "jeffreys").map == 0
    empty = solve(0, 0, "jeffreys")
    assert (empty.modes, empty.map, empty.mle) == ((0, 1), None, None)
    assert "2 modes" in repr(empty)
    assert "there are no data" in repr(empty)
    assert solve(0, 0).modes == ()


def test_laplaces_rule():
    post = solve(0, 1)
    assert (post.mle, post.map, post.predictive(1).pmf(1)) == (0, 0, approx(1 / 3))


@pytest.mark.parametrize(
    ("prior", "figures", "error"),
    [
        ("uniform", [0.415, 0.446, 0.477], 5e-4),
        ("beta(97, 103)", [0.424, 0.453, 0.481], 5e-4),
        (
            "piecewise([0, .385, .485, .585, 1], [.5, .5, 5.5, .5, .5])",
            [0.419488, 0.449460, 0.479864],
            5e-7,
        ),
    ],
)
def test_placenta_previa_in_bayesian_data_analysis(prior, figures, error):
    assert solve(437, 543, prior).ppf([0.025, 0.5, 0.975]) == approx(figures, abs=error)


def test_published_bayes_factors():
    def against_fair(*problem):
        return math.exp(solve(*problem).log_bayes_factor_against_fair)

    def logistic_on_the_logit(theta):
        return stats.logistic.logpdf(np.log(theta / (1 - theta)), 0, 0.5) - np.log(theta - theta**2)

    assert against_fair(178_079, 172_678, "beta(5100, 4900)") == approx(1.72e17, rel=3e-3)
    assert against_fair(60, 40, logistic_on_the_logit) == approx(1.594878, abs=1e-6)
    mendel = solve(682, 243, "point(0.75)").log_evidence - solve(682, 243).log_evidence
    assert math.exp(mendel) == approx(18.6, abs=0.05)


def test_jasp_learn_bayes():
    assert solve(20, 40, "fair").log_evidence == approx(-5.616913585436, abs=1e-11)
    assert solve(20, 40).log_evidence == approx(-4.11087386417331, abs=1e-12)
    assert solve(20, 40, "0.5*fair + 0.5*uniform").weights[0] == approx(
        0.181526448024068, rel=1e-12
    )


def test_learnbayes_course_notes():
    mixed = solve(15, 5, "0.95*beta(9.2, 13.8) + 0.05*beta(12, 3)")
    assert mixed.weights == approx([0.6048, 0.3952], abs=5e-5)
    post = solve(0, 10, "beta(3, 27)")
    assert post.hdi() == approx((0.008645, 0.155751), abs=1e-6)
    assert post.predictive(20).sf(1) == approx(0.4177, abs=5e-5)


def test_data_that_the_prior_rules_out():
    post = solve(1, 1, "discrete([0, 1])")
    assert post.log_evidence == -math.inf
    assert "no posterior" in repr(post)
    with pytest.raises(NoPosterior, match="rules out the data"):
        post.mean()


def test_leave_one_out_under_the_uniform_prior():
    assert solve(7, 3).elpd_loo() == approx(7 * math.log(7 / 11) + 3 * math.log(3 / 11))


def test_update_leaves_the_earlier_posterior_alone():
    before = solve(7, 3)
    assert before.update(heads=3, tails=1).mean() == approx(11 / 16)
    assert before.mean() == approx(8 / 12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda post: post.ppf(1.5), "1.5"),
        (lambda post: post.cdf(math.nan), "nan"),
        (lambda post: post.cdf("half"), "half"),
        (lambda post: post.eti(95), "95"),
        (lambda post: post.hdi(0), "mass"),
        (lambda post: post.predictive(2.5), "2.5"),
        (lambda post: post.update(heads=-1), "-1"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(solve(7, 3))


def test_the_mode_is_not_a_point_mass_of_negligible_weight():
    assert solve(900, 100, "0.5*fair + 0.5*uniform").map == approx(0.9)
    assert solve(52, 48, "0.5*fair + 0.5*uniform").map == 0.5


def test_leave_one_out_outcome_by_outcome():
    uniform, fair = (solve(130, 262, prior).pointwise_loo() for prior in ("uniform", "fair"))
    gaps = np.repeat(uniform[0] - fair[0], uniform[1])
    assert gaps.sum() == approx(21.666065, abs=5e-7)
    assert math.sqrt(392 * gaps.var(ddof=1)) == approx(6.540851, abs=5e-7)


def test_the_posterior_is_shown_by_name():
    post = solve(7, 3, "beta(10, 10)")
    assert "Posterior: Beta(17, 13)." in repr(post)
    assert (post.as_prior(), post.to_dict()["posterior"]) == (ob.Beta(17, 13), "beta(17, 13)")
    assert repr(post.marginal()) == "Beta(17, 13)"
    assert "Beta(8, 4)" in repr(solve(7, 3, "0.5*fair + 0.5*uniform"))


@pytest.mark.parametrize(
    "prior", ["truncnormal(0.5, 0.1)", "0.5*fair + 0.5*logitnormal(0, 1)", "gamma(2, scale=0.1)"]
)
def test_results_pickle(prior):
    post = solve(7, 3, prior)
    for result in (post, post.predictive(3), post.marginal()):
        assert repr(result) == repr(pickle.loads(pickle.dumps(result)))


def test_a_posterior_past_the_limit_of_a_beta_prior_is_still_summarised():
    summary = solve(10**13, 0, "beta(5, 5)").to_dict()
    assert summary["posterior"] == "updated(beta(5, 5), [10000000000000, 0])"


@pytest.mark.slow
def test_a_function_prior_that_underflows_is_refused_when_the_data_reach_there():
    early = solve(0, 5, lambda x: np.log(stats.norm.pdf(x, 0.5, 0.01)))
    with pytest.raises(ValueError, match="underflows"):
        early.update(tails=4995)
    assert solve(0, 5000, stats.norm(0.5, 0.01).logpdf).mean() == approx(0.0065018, abs=5e-8)
