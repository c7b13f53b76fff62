"""A user's PyMC model: claims about it, its posterior by quadrature, and NUTS on it."""

import math
import re

import numpy as np
import pymc as pm
import pytest
from scipy import stats
from scipy.special import gammaln

from obverse.analytic import NoExactAnswer
from obverse.comparisons.claims.user_model import judge_model_claim, solve_model
from obverse.models.user.sampling import sample_model

Y = np.array([1.2, -0.3, 2.5, 0.9, 1.7])
CALLS_EVIDENCE = gammaln(9) - 9 * math.log(4) - math.log(6 * 24)


def calls(**options):
    with pm.Model() as model:
        rate = pm.Gamma("rate", alpha=2.0, beta=1.0, **options)
        pm.Poisson("calls", rate, observed=pm.Data("counts", [3, 0, 4]))
    return model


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
    leg = judge_model_claim(calls(), {"rate": stats.gamma(9, scale=1 / 4)}, CALLS_EVIDENCE)
    assert leg.verdict == "agree"
    assert leg.log_evidence == pytest.approx(CALLS_EVIDENCE, abs=1e-12)
    assert judge_model_claim(calls(), pm.Gamma.dist(9, 4.0), -6.9).verdict == "disagree"


def test_a_wrong_claim_is_described():
    leg = judge_model_claim(calls(), {"rate": stats.gamma(9, scale=1 / 3)})
    assert (leg.verdict, leg.log_evidence) == ("disagree", None)
    assert "shifted up by 1 sd" in leg.reason
    assert "too wide: its sd is 1.33" in leg.reason


def test_an_unnormalised_function_need_not_state_that_a_rate_is_positive():
    with pm.Model() as model:
        pm.Poisson("calls", pm.Exponential("rate", 1), observed=[0, 0])
    leg = judge_model_claim(model, lambda point: -3 * point["rate"], -math.log(3))
    assert (leg.verdict, leg.log_evidence) == ("agree", None)


@pytest.mark.parametrize("columns", [1, 3])
def test_a_joint_density(columns):
    model, joint, evidence = regression(columns)
    leg = judge_model_claim(model, joint)
    assert leg.verdict == "agree"
    assert leg.log_evidence == pytest.approx(evidence, abs=1e-10)
    with_jacobian = judge_model_claim(model, lambda p: joint(**p) + math.log(p["variance"]))
    assert with_jacobian.verdict == "disagree"
    assert "variance it is shifted up" in with_jacobian.reason


def test_no_evidence_follows_from_an_unnormalised_function_of_many_variables():
    model, joint, evidence = regression(3)
    leg = judge_model_claim(model, lambda p: joint(**p) + 0.1, evidence - 0.1)
    assert (leg.verdict, leg.log_evidence) == ("inconclusive", None)


def test_independent_claims_miss_a_correlation():
    cov = [[1, 0.8, 0], [0.8, 1, 0], [0, 0, 1]]
    with pm.Model() as model:
        pm.MvNormal("x", np.zeros(3), cov=cov)
    assert judge_model_claim(model, {"x": stats.multivariate_normal(cov=cov)}).verdict == "agree"
    leg = judge_model_claim(model, {"x": stats.norm()})
    assert "x[0] and x[1] have a correlation near 0.8, not 0.0" in leg.reason


def test_a_thousand_dimensions_and_a_simplex():
    y = np.random.default_rng(0).normal(size=1000)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", shape=1000), observed=y)
        pm.Multinomial("n", 9, pm.Dirichlet("p", np.ones(3)), observed=[4, 0, 5])
    claim = {"mu": stats.norm(y / 2, 0.5**0.5), "p": stats.dirichlet([5, 1, 6])}
    evidence = stats.norm(0, 2**0.5).logpdf(y).sum() - math.log(55)
    assert judge_model_claim(model, claim).log_evidence == pytest.approx(evidence, abs=1e-8)
    claim["mu"] = stats.norm(y / 2 + 1e-5 * (np.arange(1000) == 617), 0.5**0.5)
    assert judge_model_claim(model, claim).verdict == "disagree"


@pytest.mark.parametrize("others", [0, 3])
@pytest.mark.parametrize(
    ("bound", "words"), [(7.3, "proportional to"), (7.2999, "outside"), (7.3001, "misses")]
)
def test_a_bound_set_by_the_likelihood(others, bound, words):
    claim = {"top": stats.pareto(5, scale=bound)}
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("top", 2, 1), observed=[2.0, 7.3, 5.1])
        if others:
            claim[pm.Normal("z", shape=others).name] = stats.norm()
    leg = judge_model_claim(model, claim)
    assert leg.verdict == ("agree" if bound == 7.3 else "disagree")
    assert words in leg.reason


def test_one_mode_of_two():
    with pm.Model() as model:
        x = pm.Flat("x", shape=4)
        modes = [pm.logp(pm.Normal.dist(centre, 0.1), x).sum() for centre in (-20, 30)]
        pm.Potential("modes", pm.math.logaddexp(*modes))
    assert judge_model_claim(model, {"x": stats.norm(30, 0.1)}).verdict == "disagree"


@pytest.mark.parametrize("shape", [(), (3,)])
def test_an_improper_posterior_never_agrees(shape):
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=pm.Flat("x", shape=shape), observed=np.ones(shape))
    assert judge_model_claim(model, lambda x: -np.logaddexp(0, -x).sum()).verdict == "inconclusive"


def test_a_third_is_not_rounded_to_single_precision():
    with pm.Model() as model:
        pm.Gamma("rate", 2, 3)
    assert judge_model_claim(model, stats.gamma(2, scale=1 / 3), 0).verdict == "agree"


def test_large_counts_and_round_numbers_keep_their_digits():
    with pm.Model() as model:
        pm.Binomial("y", 10**8, pm.Beta("p", 5000.0, 5000.0), observed=4 * 10**7)
    a, b = 5000 + 4 * 10**7, 5000 + 6 * 10**7
    leg = judge_model_claim(model, {"p": stats.beta(a, b)})
    evidence = stats.betabinom.logpmf(4 * 10**7, 10**8, 5000, 5000)
    assert leg.log_evidence == pytest.approx(evidence, abs=1e-5)
    assert judge_model_claim(model, {"p": stats.beta(a + 1, b)}).verdict == "disagree"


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
        judge_model_claim(regression(3)[0], claim)


def test_unsupported_models_are_refused():
    with pm.Model() as discrete:
        pm.Poisson("k", 3)
    with pm.Model() as tied:
        pm.Dirichlet("p", [1, 1])
    for model, message in [
        (discrete, r"discrete free variables \(k\)"),
        (tied, "tied by a constraint"),
        (regression(2)[0], "3 scalar parameters"),
        (pm.Model(), "no free variable"),
    ]:
        with pytest.raises(ValueError, match=message) as caught:
            solve_model(model)
        assert not isinstance(caught.value, NoExactAnswer)


def test_one_parameter():
    posterior, exact = solve_model(calls(initval=3.0)), stats.gamma(9, scale=1 / 4)
    assert posterior.log_evidence == pytest.approx(CALLS_EVIDENCE, abs=1e-11)
    assert posterior.evidence_error < 1e-10
    assert posterior.marginal("rate").ppf([0.01, 0.6]) == pytest.approx(exact.ppf([0.01, 0.6]))
    assert re.search(r"rate +2.25 ", repr(posterior))


def test_two_parameters():
    model, _, evidence = regression(1)
    posterior = solve_model(model)
    assert posterior.log_evidence == pytest.approx(evidence, abs=1e-8)
    assert posterior.marginal("beta").mean() == pytest.approx(Y.sum() / 6)
    assert [(c.variable, c.index) for c in posterior.coordinates()] == [
        ("variance", ()),
        ("beta", (0,)),
    ]


def test_a_narrow_posterior_far_from_a_flat_prior():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu"), 1e-9, observed=1e6)
    posterior = solve_model(model)
    assert (posterior.mean(), posterior.std()) == pytest.approx((1e6, 1e-9), rel=1e-9, abs=0)


def test_a_narrow_support_among_the_data():
    with pm.Model() as model:
        mu = pm.Flat("mu")
        pm.Uniform("y", mu - 0.5, mu + 0.5, observed=[1234.001, 1234.999, 1234.2])
    assert solve_model(model).log_evidence == pytest.approx(math.log(0.002), abs=1e-8)


def test_a_mixture_and_a_logit():
    with pm.Model() as model:
        x = pm.NormalMixture("x", [0.5, 0.5], [-100, 3], sigma=[1e-3, 1])
        pm.Bernoulli("y", logit_p=x - 3, observed=0)
    # The likelihood is 1 at the first mode, and by symmetry averages 1/2 over the second.
    assert solve_model(model).cdf(-50) == pytest.approx(2 / 3, abs=1e-9)


def test_an_ordering_is_a_constraint():
    with pm.Model() as model:
        pm.Normal("x", shape=2, transform=pm.distributions.transforms.ordered, initval=[-1, 1])
    assert solve_model(model).mean() == pytest.approx(np.array([-1, 1]) / math.sqrt(math.pi))


def test_an_unidentified_model_is_improper():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("a") + pm.Flat("b"), 1, observed=Y)
    with pytest.raises(NoExactAnswer, match="improper"):
        solve_model(model)


def test_the_model_is_left_unchanged():
    model = calls()

    def state():
        generator = model["rate"].owner.inputs[0].get_value()
        return generator.bit_generator.state, dict(model.rvs_to_transforms), [*model.named_vars]

    before, posterior = state(), solve_model(model)
    judge_model_claim(model, {"rate": stats.gamma(9, scale=1 / 4)})
    assert state() == before
    model.set_data("counts", [9, 9, 9])
    assert posterior.logpdf(2.0) == pytest.approx(stats.gamma.logpdf(2, 9, scale=1 / 4))


class NoJacobian(pm.distributions.transforms.LogTransform):
    def log_jac_det(self, value, *inputs):
        return 0 * value


@pytest.mark.parametrize("nuts_sampler", ["nutpie", "pymc"])
def test_nuts_keeps_a_wrong_transform_and_says_nothing(nuts_sampler, capfd, recwarn):
    model = calls(default_transform=NoJacobian())
    idata = sample_model(
        model, draws=1000, tune=200, chains=2, random_seed=1, nuts_sampler=nuts_sampler
    )
    # Without the Jacobian, NUTS samples Gamma(8, 4) in place of Gamma(9, 4).
    assert float(idata.posterior["rate"].mean()) == pytest.approx(2, abs=0.1)
    assert solve_model(model).mean() == pytest.approx(2.25)
    assert (*capfd.readouterr(), recwarn.list) == ("", "", [])
