"""Deterministics, summaries and covariances, against formulas and independent sums."""

import pickle

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import obverse as ob
from obverse.analytic.distributions import (
    BetaDistribution,
    GammaDistribution,
    PointMasses,
    function_of,
)

LEVELS = np.array([0.001, 0.025, 0.3, 0.5, 0.9, 0.999])
Y, SD = np.array([3.0, 7, 4, -9, -14, 15, -2, -5]), np.array([10.0, 9, 16, 13, 16, 13, 12, 10])
X = np.column_stack([np.ones(12), np.linspace(0, 2, 12), np.arange(12) % 2])
OUTCOME = X @ [1, 0.5, -1] + np.random.default_rng(1).normal(0, 0.5, 12)


def assert_follows(marginal, truth, tolerance=1e-6):
    x = truth.ppf(LEVELS)
    assert not hasattr(marginal, "mean_error")
    assert marginal.cdf(x) == pytest.approx(LEVELS, abs=tolerance)
    assert marginal.ppf(LEVELS[1:-1]) == pytest.approx(x[1:-1], rel=100 * tolerance)
    assert marginal.pdf(x[1:-1]) == pytest.approx(truth.pdf(x[1:-1]), rel=100 * tolerance)
    moments = [truth.mean(), truth.std()]
    assert [marginal.mean(), marginal.std()] == pytest.approx(moments, rel=10 * tolerance)


def least_squares(weights, extra=0):
    """Under the reference prior, a contrast of the coefficients follows Student's t."""
    fit, (squares,), *_ = np.linalg.lstsq(X, OUTCOME)
    scale = np.sqrt(squares / 9 * (weights @ np.linalg.inv(X.T @ X) @ weights + extra))
    return stats.t(9, weights @ fit, scale)


@pytest.fixture(scope="module")
def regression():
    with pm.Model(coords={"term": ["one", "dose", "odd"]}):
        beta, log_sigma = pm.Flat("beta", dims="term"), pm.Flat("log_sigma")
        sigma = pm.Deterministic("sigma", pt.exp(log_sigma))
        fitted = pm.Deterministic("fitted", X @ beta)
        pm.Normal("y", fitted, sigma, observed=OUTCOME)
        pm.Deterministic("contrast", beta[1] - 2 * beta[2])
        pm.Deterministic("variance", sigma**2)
        pm.Deterministic("effect_size", beta[1] / sigma)
        pm.Deterministic("mixed", pt.stack([beta[0] + beta[1], beta[0] * beta[1], beta[2] ** 3]))
        pm.Deterministic("narrow", sigma + beta[1] / 1000)
        pm.Deterministic("stepped", beta[1] + (sigma > 0.4))
        pm.Deterministic("rises", beta[1] > 0.5)
        pm.Deterministic("broken", pt.log(beta[1] - 0.5))
        return ob.solve()


@pytest.fixture(scope="module")
def hierarchy():
    with pm.Model():
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 5)
        theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=8))
        pm.Deterministic("gap", theta[5] - theta[4])
        pm.Normal("y", theta, SD, observed=Y)
        return ob.solve()


def hierarchy_cdf(weights, x):
    """P(weights·θ ≤ x), from the normal distribution of θ given τ."""

    def terms(tau):
        prior = 25 + tau**2 * np.eye(8)
        gain = prior @ np.linalg.inv(prior + np.diag(SD**2))
        sd = np.sqrt(weights @ (prior - gain @ prior) @ weights)
        density = stats.multivariate_normal(cov=prior + np.diag(SD**2)).pdf(Y)
        below = stats.norm.cdf(x, weights @ gain @ Y, sd)
        return 1e13 * density * stats.halfnorm.pdf(tau, scale=5) * np.append(below, 1)

    total = integrate.quad_vec(terms, 1e-5, 50, epsrel=1e-8)[0]
    return total[:-1] / total[-1]


@pytest.mark.slow
class TestExact:
    def test_a_contrast_is_students_t(self, regression):
        assert_follows(regression.marginal("contrast"), least_squares(np.array([0, 1, -2])))
        assert_follows(regression.marginal("fitted[3]"), least_squares(X[3]))

    def test_a_function_of_one_scalar(self, regression):
        (squares,) = np.linalg.lstsq(X, OUTCOME)[1]
        assert_follows(
            regression.marginal("variance"), stats.invgamma(4.5, scale=squares / 2), 1e-4
        )
        above = least_squares(np.eye(3)[1]).sf(0.5)
        assert regression.marginal("rises").mean() == pytest.approx(above, abs=1e-6)

    def test_a_coefficient_may_depend_smoothly_on_the_other_scalars(self, regression):
        fit, (squares,), *_ = np.linalg.lstsq(X, OUTCOME)
        found = regression.marginal("effect_size")
        assert not hasattr(found, "mean_error")
        assert found.mean() == pytest.approx(fit[1] * stats.chi(9).mean() / np.sqrt(squares))

    def test_narrow_normals_leave_no_staircase(self, regression):
        fit, (squares,), *_ = np.linalg.lstsq(X, OUTCOME)
        found, spread = regression.marginal("narrow"), np.sqrt(np.linalg.inv(X.T @ X)[1, 1]) / 1000
        x, variance = np.linspace(0.2, 0.6, 9), stats.invgamma(4.5, scale=squares / 2)
        z, weights = np.polynomial.hermite_e.hermegauss(5)
        below = variance.cdf(((x[:, None] - fit[1] / 1000) / (1 + spread * z)) ** 2)
        assert not hasattr(found, "mean_error")
        assert found.cdf(x) == pytest.approx(below @ weights / weights.sum(), abs=1e-5)

    def test_each_entry_is_exact_or_sampled_by_itself(self, regression):
        methods = regression.summary(["mixed", "stepped"])["method"]
        assert methods.tolist() == ["exact", "draws", "exact", "draws"]
        product, mean = regression.marginal("mixed[1]"), regression.mean()
        truth = regression.cov().iloc[0, 1] + mean[0] * mean[1]
        assert abs(product.mean() - truth) < 4 * product.mean_error() < 0.01

    def test_a_non_centred_hierarchy_shows_its_effects(self, hierarchy):
        x, first = np.array([-8.0, -1.0, 0.5, 6.0]), np.eye(8)[0]
        assert hierarchy.marginal("theta[0]").cdf(x) == pytest.approx(hierarchy_cdf(first, x), 1e-5)
        gap = hierarchy_cdf(np.eye(8)[5] - np.eye(8)[4], x)
        assert hierarchy.marginal("gap").cdf(x) == pytest.approx(gap, abs=1e-5)
        assert "theta[7]" in repr(hierarchy)
        assert set(hierarchy.summary()["method"]) == {"exact"}

    def test_a_difference_between_independent_parts(self):
        samples = {"a": OUTCOME[:6], "b": OUTCOME[6:]}
        with pm.Model():
            means = [pm.Flat(f"mu_{name}") for name in samples]
            for mu, (name, y) in zip(means, samples.items(), strict=True):
                pm.Normal(name, mu, pt.exp(pm.Flat(f"log_sd_{name}")), observed=y)
            pm.Deterministic("difference", means[0] - means[1])
            found = ob.solve().marginal("difference")
        a, b = (stats.t(5, y.mean(), stats.sem(y)) for y in samples.values())
        assert not hasattr(found, "mean_error")
        assert found.cdf(0.1) == pytest.approx(b.expect(lambda x: a.cdf(x + 0.1)), abs=1e-6)

    def test_an_effect_that_is_switched_off_has_a_point_mass(self):
        with pm.Model():
            effect = pm.Deterministic("effect", pm.Bernoulli("on", 0.5) * pm.Normal("size"))
            pm.Normal("y", effect, 1, observed=1.0)
            found = ob.solve().marginal("effect")
        off, on = stats.norm.pdf(1, 0, [1, np.sqrt(2)])
        assert np.ravel(found.atoms()) == pytest.approx([0, off / (off + on)])
        assert found.mean() == pytest.approx(on / (off + on) / 2)


@pytest.mark.slow
class TestHabits:
    def test_a_whole_vector(self, regression):
        beta = regression.marginal("beta")
        assert beta.names == ["beta[one]", "beta[dose]", "beta[odd]"]
        assert beta.mean() == pytest.approx(np.linalg.lstsq(X, OUTCOME)[0])
        assert beta.eti()[1] == pytest.approx(least_squares(np.eye(3)[1]).interval(0.95))
        assert regression.marginal("beta[1]") is regression.marginal("beta[dose]")

    def test_no_marginal_is_built_unasked(self):
        with pm.Model():
            pm.Normal("y", pm.Normal("x", shape=5), 1, observed=Y[:5])
            post = ob.solve()
        post.marginal("x").mean(), post.marginal("x[3]"), post.rvs(2)
        assert list(post._built) == [3]

    def test_the_summary_leaves_out_fitted_values_and_rounds_draws(self, regression):
        summary = regression.summary()
        assert "fitted[0]" not in summary.index
        assert summary.loc["contrast", "sd"] == regression.marginal("contrast").std()
        assert summary.loc["stepped", "mean"] == round(summary.loc["stepped", "mean"], 4)
        assert summary.loc["broken", "method"] == "none"
        assert regression.to_dict()["deterministics"]["contrast"]["method"] == "exact"

    def test_the_covariance_of_a_regression(self, regression):
        (squares,) = np.linalg.lstsq(X, OUTCOME)[1]
        found = regression.cov()
        assert found.attrs == {"method": "exact"}
        assert found.iloc[:3, :3].to_numpy() == pytest.approx(squares / 7 * np.linalg.inv(X.T @ X))
        assert found.loc["log_sigma", "beta[dose]"] == pytest.approx(0, abs=1e-9)

    def test_the_covariance_of_a_hierarchy_is_that_of_its_draws(self, hierarchy):
        scale = np.outer(hierarchy.std(), hierarchy.std())
        drawn = np.cov(hierarchy.rvs(100_000, random_seed=1).T)
        assert np.abs((hierarchy.cov().to_numpy() - drawn) / scale).max() < 0.015

    def test_conjugate_variables(self):
        with pm.Model():
            p = pm.Dirichlet("p", np.ones(3))
            pm.Multinomial("counts", 10, p, observed=[5, 3, 2])
            pm.Deterministic("lift", p[1:] / p[0] - 1)
            post = ob.solve()
        assert post.cov().to_numpy() == pytest.approx(stats.dirichlet([6, 4, 3]).cov())
        lift = post.marginal("lift[1]")
        assert abs(lift.mean() - (3 / 5 - 1)) < 4 * lift.mean_error()
        assert "±" in repr(post)

    @pytest.mark.exhaustive
    def test_an_estimated_posterior(self):
        with pm.Model():
            x = pm.StudentT("x", nu=1e6, shape=5)
            pm.Normal("y", pm.Deterministic("walk", x.cumsum()), 1, observed=OUTCOME[:5])
            post = ob.estimate(random_seed=1)
        sums = np.tril(np.ones((5, 5)))
        cov = np.linalg.inv(np.eye(5) + sums.T @ sums)
        last, found = post.marginal("walk[4]"), post.cov()
        assert abs(last.mean() - (cov @ sums.T @ OUTCOME[:5]).sum()) < 5 * last.mean_error()
        assert found.attrs["method"] == "draws"
        assert (np.abs(found.to_numpy() - cov) < 6 * np.array(found.attrs["mcse"])).all()
        assert "walk[4]" in repr(post)
        future = post.predictive().marginal("y[4]")
        assert abs(future.std() - np.sqrt(1 + cov.sum())) < 5 * future.std_error()

    def test_a_posterior_can_be_pickled_after_use(self, hierarchy):
        before = hierarchy.marginal("gap").mean()
        assert pickle.loads(pickle.dumps(hierarchy)).marginal("gap").mean() == pytest.approx(before)

    @pytest.mark.parametrize(
        ("name", "message"),
        [
            ("gamma", r"'gamma' is not among the names \['beta', 'log_sigma'"),
            ("beta[3]", r"'beta\[3\]' is not among the names \['beta\[one\]'"),
            ("broken", "broken is NaN or infinite"),
        ],
    )
    def test_a_bad_name(self, regression, name, message):
        with pytest.raises(ValueError, match=message):
            regression.marginal(name)


class TestFunctionOf:
    @settings(max_examples=5, deadline=None)
    @given(st.floats(2, 50), st.floats(6, 50))
    def test_odds(self, alpha, beta):
        odds = function_of(BetaDistribution(alpha, beta), lambda p: p / (1 - p))
        assert_follows(odds, stats.betaprime(alpha, beta))

    def test_a_falling_function(self):
        assert_follows(
            function_of(GammaDistribution(6, 2), lambda x: 1 / x), stats.invgamma(6, scale=2)
        )

    def test_a_function_that_turns(self):
        found, p = function_of(BetaDistribution(3, 4), lambda p: (p - 0.5) ** 2), stats.beta(3, 4)
        assert found.cdf(0.04) == pytest.approx(p.cdf(0.7) - p.cdf(0.3), abs=1e-6)
        assert found.mean() == pytest.approx(p.var() + (p.mean() - 0.5) ** 2, abs=1e-6)
        assert found.cdf(found.ppf(0.9)) == pytest.approx(0.9)

    def test_a_flat_stretch_is_a_point_mass(self):
        found = function_of(BetaDistribution(3, 4), lambda p: np.maximum(p, 0.3))
        assert np.ravel(found.atoms()) == pytest.approx([0.3, stats.beta.cdf(0.3, 3, 4)], abs=1e-6)
        assert found.median() == pytest.approx(stats.beta.median(3, 4), abs=1e-6)

    def test_moments_that_do_not_exist_are_not_given(self):
        odds = function_of(BetaDistribution(3, 2), lambda p: p / (1 - p))
        assert odds.mean() == pytest.approx(3, rel=1e-4)
        assert np.isnan(odds.std())
        assert np.isnan(function_of(BetaDistribution(3, 4), lambda p: 1 / (p - 0.4)).mean())

    def test_a_discrete_scalar(self):
        assert function_of(PointMasses([-1, 1, 2]), np.square).cdf(1) == pytest.approx(2 / 3)
