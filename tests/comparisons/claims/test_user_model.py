"""A user's PyMC model: claims about its posterior."""

import math
from functools import cache

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import stats
from scipy.special import gammaln

import obverse as ob
from obverse.comparisons.reference import Reference
from obverse.models.user import as_problem

pytestmark = pytest.mark.slow

Y = np.array([1.2, -0.3, 2.5, 0.9, 1.7])
CALLS_EVIDENCE = gammaln(9) - 9 * math.log(4) - math.log(6 * 24)


compiled_once = cache(as_problem)


def judge(model, claim, log_evidence=None):
    return ob.check(compiled_once(model), claim=claim, log_evidence=log_evidence)


@cache
def calls():
    with pm.Model() as model:
        rate = pm.Gamma("rate", alpha=2.0, beta=1.0)
        pm.Poisson("calls", rate, observed=pm.Data("counts", [3, 0, 4]))
    return model


@cache
def regression(columns):
    """A normal-inverse-gamma regression, with its normalised log posterior and its evidence."""
    x = np.column_stack([np.ones(5), np.arange(5), np.arange(5) ** 2])[:, :columns]
    with pm.Model() as model:
        variance = pm.InverseGamma("variance", 3, 2)
        beta = pm.Normal("beta", 0, variance**0.5, shape=columns)
        pm.Normal("y", x @ beta, variance**0.5, observed=Y)
    cov = np.linalg.inv(x.T @ x + np.eye(columns))
    mean = cov @ x.T @ Y
    scale, precision = 2 + (Y @ Y - mean @ x.T @ Y) / 2, np.linalg.inv(cov)
    constant = 5.5 * math.log(scale) - gammaln(5.5) - np.linalg.slogdet(2 * np.pi * cov)[1] / 2

    def joint(variance, beta):
        squares = scale + (beta - mean) @ precision @ (beta - mean) / 2
        return constant - (6.5 + columns / 2) * math.log(variance) - squares / variance

    evidence = stats.multivariate_t(shape=2 / 3 * (np.eye(5) + x @ x.T), df=6).logpdf(Y)
    return model, joint, evidence


def test_a_right_claim_gives_the_evidence():
    result = judge(calls(), {"rate": stats.gamma(9, scale=1 / 4)}, CALLS_EVIDENCE)
    assert result.verdict == "agree"
    assert result.log_evidence == pytest.approx(CALLS_EVIDENCE, abs=1e-9)
    assert judge(calls(), pm.Gamma.dist(9, 4.0), -6.9).verdict == "disagree"


def test_a_wrong_claim_is_described():
    result = judge(calls(), {"rate": stats.gamma(9, scale=1 / 3)})
    assert (result.verdict, result.densities.log_evidence) == ("disagree", None)
    assert "shifted up by 1 sd" in result.reason
    assert "too wide: its sd is 1.33" in result.reason


def test_an_unnormalised_function_need_not_state_that_a_rate_is_positive():
    with pm.Model() as model:
        pm.Poisson("calls", pm.Exponential("rate", 1), observed=[0, 0])
    result = ob.check(model, claim=lambda point: -3 * point["rate"], log_evidence=-math.log(3))
    assert (result.verdict, result.densities.log_evidence) == ("agree", None)


def test_a_joint_density():
    model, joint, evidence = regression(3)
    result = judge(model, joint)
    assert result.verdict == "agree"
    assert result.log_evidence == pytest.approx(evidence, abs=1e-7)
    with_jacobian = judge(model, lambda p: joint(**p) + math.log(p["variance"]))
    assert with_jacobian.verdict == "disagree"
    assert "variance it is shifted up" in with_jacobian.reason


def test_an_evidence_is_not_taken_from_a_claims_own_constant():
    y = np.array([0.3, -1.2, 2.0])
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", shape=3), observed=y)
    evidence = stats.norm(0, 2**0.5).logpdf(y).sum()

    def claim(mu):
        return -((mu - y / 2) ** 2).sum() - 1.5 * math.log(math.pi) + 0.002

    assert judge(model, claim, evidence).verdict == "agree"
    assert judge(model, claim, evidence - 0.002).verdict == "disagree"


def test_with_no_reference_only_a_librarys_distribution_gives_an_evidence(monkeypatch):
    def no_reference(problem, *_, **__):
        return Reference("none", problem, density=problem, why_none="it was set aside")

    monkeypatch.setattr("obverse.comparisons.check.find_reference", no_reference)
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 2.0, 1.0, shape=400), observed=np.zeros(400))
    evidence, right = -800 * math.log(2), stats.gamma(2, scale=0.5)

    class Doubled(type(stats.gamma)):
        def _logpdf(self, x, a):
            return super()._logpdf(x, a) + math.log(2)

    result = judge(model, right, evidence)
    assert (result.verdict, result.reference) == ("agree", "none")
    for claim in (Doubled(a=0)(2, scale=0.5), lambda x: (np.log(8 * x) - 2 * x).sum()):
        result = judge(model, claim, evidence - 400 * math.log(2))
        assert (result.verdict, result.log_evidence) == ("inconclusive", None)


def test_the_textbook_posterior_of_a_gaussian_process():
    x = np.linspace(0, 1, 15)
    y, prior = np.sin(6 * x), np.exp(-((x[:, None] - x) ** 2) / 0.18) + 1e-6 * np.eye(15)
    with pm.Model() as model:
        pm.Normal("y", pm.MvNormal("f", np.zeros(15), cov=prior), 0.1, observed=y)

    def textbook(noise):
        gain = prior @ np.linalg.inv(prior + noise**2 * np.eye(15))
        cov = prior - gain @ prior
        root = stats.Covariance.from_cholesky(np.linalg.cholesky((cov + cov.T) / 2))
        return stats.multivariate_normal(gain @ y, root)

    assert judge(model, textbook(0.1)).verdict == "agree"
    assert judge(model, textbook(0.101)).verdict == "disagree"


def test_a_model_in_single_precision():
    with pytensor.config.change_flags(floatX="float32"), pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0.1, 1.3), 0.7, observed=Y)
    precision = 1 / 1.3**2 + 5 / 0.7**2
    mean = (0.1 / 1.3**2 + Y.sum() / 0.7**2) / precision
    assert judge(model, stats.norm(mean, precision**-0.5)).verdict == "agree"
    assert judge(model, stats.norm(mean + 0.001, precision**-0.5)).verdict == "disagree"


def test_independent_claims_miss_a_correlation():
    cov = [[1, 0.8, 0], [0.8, 1, 0], [0, 0, 1]]
    with pm.Model() as model:
        pm.MvNormal("x", np.zeros(3), cov=cov)
    assert judge(model, {"x": stats.multivariate_normal(cov=cov)}).verdict == "agree"
    result = judge(model, {"x": stats.norm()})
    assert (
        "x[0] and x[1] have a correlation of 0.0 in the claim, but 0.8 in the posterior"
        in result.reason
    )


@pytest.mark.exhaustive
def test_many_dimensions_and_a_simplex():
    y = np.random.default_rng(0).normal(size=400)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", shape=400), observed=y)
        pm.Multinomial("n", 9, pm.Dirichlet("p", np.ones(3)), observed=[4, 0, 5])
    claim = {"mu": stats.norm(y / 2, 0.5**0.5), "p": stats.dirichlet([5, 1, 6])}
    evidence = stats.norm(0, 2**0.5).logpdf(y).sum() - math.log(55)
    assert judge(model, claim).log_evidence == pytest.approx(evidence, abs=1e-8)
    claim["mu"] = stats.norm(y / 2 + 1e-5 * (np.arange(400) == 317), 0.5**0.5)
    assert judge(model, claim).verdict == "disagree"


def test_a_function_is_tried_only_where_a_sum_of_zero_holds():
    y = np.array([1.0, -2.0, 0.5])
    with pm.Model() as model:
        pm.Normal("y", pm.ZeroSumNormal("x", shape=3), observed=y)
    assert judge(model, lambda x: x @ y - x @ x).verdict == "agree"
    assert judge(model, lambda x: x @ y - 1.001 * x @ x).verdict == "disagree"


def test_a_bound_set_by_the_likelihood():
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("top", 2, 1), observed=[2.0, 7.3, 5.1])
    for bound, words in [(7.3, "proportional to"), (7.2999, "outside"), (7.3001, "misses")]:
        result = judge(model, stats.pareto(5, scale=bound))
        assert result.verdict == ("agree" if bound == 7.3 else "disagree")
        assert words in result.reason


def test_one_mode_of_two():
    with pm.Model() as model:
        x = pm.Flat("x", shape=5)
        modes = [pm.logp(pm.Normal.dist(centre, 0.1), x).sum() for centre in (-20, 30)]
        pm.Potential("modes", pm.math.logaddexp(*modes))
    assert judge(model, {"x": stats.norm(30, 0.1)}).verdict == "disagree"


def test_an_improper_posterior_never_agrees():
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=pm.Flat("x"), observed=1)
    assert judge(model, lambda x: -np.logaddexp(0, -x).sum()).verdict == "inconclusive"


def test_a_third_is_not_rounded_to_single_precision():
    with pm.Model() as model:
        pm.Gamma("rate", 2, 3)
    assert judge(model, stats.gamma(2, scale=1 / 3), 0).verdict == "agree"


def test_large_counts_and_round_numbers_keep_their_digits():
    with pm.Model() as model:
        pm.Binomial("y", 10**8, pm.Beta("p", 5000.0, 5000.0), observed=4 * 10**7)
    a, b = 5000 + 4 * 10**7, 5000 + 6 * 10**7
    result = judge(model, {"p": stats.beta(a, b)})
    evidence = stats.betabinom.logpmf(4 * 10**7, 10**8, 5000, 5000)
    assert result.log_evidence == pytest.approx(evidence, abs=1e-5)
    assert judge(model, {"p": stats.beta(a + 1, b)}).verdict == "disagree"


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"variance": stats.norm()}, "no distribution for beta"),
        ({"variance": stats.norm(), "beta": stats.norm(), "y": stats.norm()}, r"names \['y'\]"),
        ({"variance": stats.norm(), "beta": stats.norm([0, 0])}, r"beta: .* shape \(2,\)"),
        (lambda variance: 0, "all of variance, beta"),
        (stats.norm(), "one joint log density"),
    ],
)
def test_bad_claims_are_refused(claim, message):
    with pytest.raises(ValueError, match=message):
        judge(regression(3)[0], claim)


def test_a_claim_about_a_discrete_variable_is_refused():
    with pm.Model() as model:
        pm.Bernoulli("k", 0.3)
    with pytest.raises(ValueError, match=r"discrete free variables \(k\)"):
        judge(model, lambda k: 0.0)
