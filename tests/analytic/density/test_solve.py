"""Which models are solved, which are refused, and which moments exist."""

import math

import numpy as np
import pymc as pm
import pytest
from known_models import change_point, one_effect
from scipy import integrate, stats
from scipy.special import gammaln

import obverse as ob
from obverse.analytic import NoExactAnswer
from obverse.analytic.density import eliminate
from obverse.analytic.distributions import Improper, RoundedDraws
from obverse.models.user import as_problem

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
X = np.column_stack([np.ones(12), RNG.normal(size=(12, 2))])
Y = X @ [1, 2, 0.3] + RNG.normal(size=12)
# Some of Tarone's (1982) rat tumours.
TUMOURS = [0, 0, 0, 1, 1, 2, 2, 5, 4, 10, 6, 16, 15, 9]
RATS = [20, 20, 19, 20, 18, 25, 20, 49, 20, 48, 20, 52, 47, 24]


def solve(write):
    with pm.Model() as model:
        write()
    return ob.solve(model)


def test_a_purely_gaussian_model_needs_no_quadrature():
    post = ob.solve(one_effect())
    assert (post.method, round(post.log_evidence, 6)) == ("linear algebra", -29.560314)
    assert stats.kstest(post.rvs(1000, random_seed=1), post.cdf).pvalue > 0.01


def test_a_gaussian_process():
    x = np.linspace(0, 1, 15)
    cov, y = np.exp(-((x - x[:, None]) ** 2) / 0.18) + 1e-6 * np.eye(15), np.sin(6 * x)
    post = solve(lambda: pm.Normal("y", pm.MvNormal("f", np.zeros(15), cov), 0.1, observed=y))
    total = cov + 0.01 * np.eye(15)
    assert post.log_evidence == pytest.approx(stats.multivariate_normal.logpdf(y, cov=total))
    assert post.mean() == pytest.approx(cov @ np.linalg.solve(total, y), abs=1e-8)


def test_an_autoregression():
    def write():
        start = pm.Normal.dist(0, 10)
        pm.AR("y", pm.Normal("rho", shape=2), 2.0, init_dist=start, observed=Y)

    lags = np.column_stack([Y[1:-1], Y[:-2]])
    rest = stats.multivariate_normal.logpdf(Y[2:], cov=lags @ lags.T + 4 * np.eye(10))
    assert solve(write).log_evidence == pytest.approx(rest + stats.norm.logpdf(Y[:2], 0, 10).sum())


def test_effects_that_sum_to_zero():
    group = np.arange(12) % 3
    post = solve(lambda: pm.Normal("y", pm.ZeroSumNormal("a", shape=3)[group], observed=Y))
    prior = (np.eye(3) - 1 / 3)[:, group]
    total = prior[group] + np.eye(12)
    assert post.log_evidence == pytest.approx(stats.multivariate_normal.logpdf(Y, cov=total))
    assert post.std() ** 2 == pytest.approx(
        2 / 3 - np.diag(prior @ np.linalg.solve(total, prior.T))
    )
    a = post.rvs((1, 50), random_seed=1)
    assert post.broken_constraint({"a": RoundedDraws(a, 0 * a)}) is None
    assert "sum to zero" in post.broken_constraint({"a": RoundedDraws(a + 0.01, 0 * a)})


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.exhaustive
def test_any_scale_and_conditioning_gives_students_t(seed):
    rng = np.random.default_rng(seed)
    columns, nu, unit = 2 + seed, [3, 40, 5, 200][seed], 10 ** rng.uniform(-8, 8)
    design = (rng.normal(size=(columns + nu, columns)) + 2000) * 10 ** rng.uniform(-5, 5, columns)
    y = unit * (rng.normal(size=columns + nu) + 1000)

    def write():
        sigma = pm.math.exp(pm.Flat("log_sigma"))
        pm.Normal("y", design @ pm.Flat("beta", shape=columns), sigma, observed=y)

    q, r = np.linalg.qr(design)
    squares = np.sum((y - q @ (q.T @ y)) ** 2)
    errors = np.linalg.norm(np.linalg.inv(r), axis=1) * math.sqrt(squares / nu)
    exact, post = stats.t(nu, np.linalg.solve(r, q.T @ y), errors), solve(write)
    volume = gammaln(nu / 2) - nu / 2 * math.log(math.pi * squares) - math.log(2)
    assert post.log_evidence == pytest.approx(volume - np.linalg.slogdet(r)[1], abs=1e-7)
    assert post.std()[1:] == pytest.approx(exact.std(), rel=1e-6)
    assert exact.cdf(post.ppf(0.975)[1:]) == pytest.approx(0.975, abs=1e-7)


def test_an_outlier_is_left_out_exactly():
    y = np.append(Y, 80)
    post = solve(lambda: pm.Normal("y", pm.Flat("m"), pm.math.exp(pm.Flat("s")), observed=y))
    others = [np.delete(y, k) for k in range(13)]
    exact = [stats.t(11, z.mean(), z.std(ddof=1) * (13 / 12) ** 0.5) for z in others]
    expected = [each.logpdf(value) for each, value in zip(exact, y, strict=True)]
    assert post.pointwise_loo()[0] == pytest.approx(expected, abs=1e-6)


def test_a_noise_prior_with_an_edge():
    def write():
        sigma = pm.HalfNormal("sigma", 2)
        pm.Potential("cap", pm.math.switch(sigma < 1, 0, -np.inf))
        pm.Normal("y", X @ pm.Normal("beta", shape=3), sigma, observed=Y)

    def weight(sigma, slope=False):
        total = X @ X.T + sigma**2 * np.eye(12)
        density = stats.multivariate_normal.pdf(Y, cov=total) * stats.halfnorm.pdf(sigma, scale=2)
        return density * (X[:, 1] @ np.linalg.solve(total, Y) if slope else 1)

    post = solve(write)
    evidence, moment = (integrate.quad(weight, 0.05, 1, (k,), epsabs=0)[0] for k in (0, 1))
    assert post.log_evidence == pytest.approx(math.log(evidence), abs=1e-8)
    assert post.marginal("beta[1]").mean() == pytest.approx(moment / evidence, abs=1e-7)
    assert post.rvs(50, random_seed=1)[:, 0].max() < 1


def notched():
    beta = pm.Normal("beta", shape=3)
    pm.Potential("notch", -5 * (abs(beta[1] - 2) < 1e-3))
    return beta


NOT_GAUSSIAN = {
    "nearly normal noise": lambda: pm.StudentT(
        "y", 1e6, mu=X @ pm.Normal("b", shape=3), observed=Y
    ),
    "a Laplace prior": lambda: pm.Normal("y", X @ pm.Laplace("b", 0, 1, shape=3), observed=Y),
    "a distant bound": lambda: pm.TruncatedNormal("b", 0, 1, lower=-50, shape=3),
    "a bounding transform": lambda: pm.Normal(
        "b", shape=3, transform=pm.distributions.transforms.log
    ),
    "a narrow notch": lambda: pm.Normal("y", X @ notched(), observed=Y),
    "a slight quartic": lambda: pm.Potential("p", -1e-9 * pm.Normal("b", shape=3) ** 4),
    "a product": lambda: pm.Normal(
        "y", pm.Normal("a", shape=3) * pm.Normal("b", shape=3), observed=Y[:3]
    ),
}


@pytest.mark.parametrize("name", NOT_GAUSSIAN)
def test_what_is_not_gaussian_is_not_solved_as_if_it_were(name):
    with pm.Model() as model:
        NOT_GAUSSIAN[name]()
    # A product is Gaussian in either of its factors, but not in both.
    assert len(eliminate(as_problem(model)).variables) == (name == "a product")


def test_a_change_point_is_summed_out():
    post = ob.solve(change_point())
    assert post.method == "conjugacy and summation"
    assert post.log_evidence == pytest.approx(-37.794978, abs=1e-6)
    assert post.mean()[1:] == pytest.approx([2.812375, 0.636331], abs=1e-6)
    assert np.diff(post.marginal("k").cdf([9, 10])) == pytest.approx(0.571342, abs=1e-6)
    k = post.sample(500, random_seed=1).posterior["k"].values
    assert k.dtype.kind == "i"
    assert (k == 10).mean() == pytest.approx(0.571342, abs=0.04)


def test_serial_numbers():
    seen = [10, 256, 202, 97]
    post = solve(
        lambda: pm.DiscreteUniform("y", 1, pm.DiscreteUniform("N", 1, 10_000), observed=seen)
    )
    assert (post.log_evidence, post.mean()) == pytest.approx((-26.938644, 383.007692), abs=1e-6)
    assert post.median() == 322
    assert post.pointwise_loo() is None


def test_an_unbounded_count_is_followed_far_beyond_its_prior():
    post = solve(lambda: pm.Binomial("y", pm.Poisson("n", 30), 0.5, observed=400))
    assert post.log_evidence == pytest.approx(stats.poisson.logpmf(400, 15))
    assert (post.mean(), post.var()) == pytest.approx((415, 15))


def test_too_many_states_are_refused():
    with pytest.raises(NoExactAnswer, match="too many"):
        solve(lambda: pm.Normal("y", pm.Bernoulli("z", 0.5, shape=40).sum(), observed=3))


def rats(log_prior):
    alpha, beta = pm.HalfFlat("alpha"), pm.HalfFlat("beta")
    pm.Potential("prior", log_prior(alpha, beta))
    pm.BetaBinomial("y", n=RATS, alpha=alpha, beta=beta, observed=TUMOURS)


def counts():
    pm.Poisson("y", pm.math.exp(pm.Normal("log_rate")), observed=[3, 0, 4])


def funnel():
    tau = pm.math.exp(pm.Flat("log_tau"))
    pm.Normal("y", pm.Normal("theta", pm.Normal("mu"), tau, shape=12), 0.1, observed=Y)


IMPROPER = {
    "a ridge": (lambda: rats(lambda a, b: -pm.math.log(a * b)), "alpha goes to inf"),
    "unused, last": (lambda: (counts(), pm.HalfFlat("sigma")), "sigma goes to inf"),
    "unused, first": (lambda: (pm.HalfFlat("sigma"), counts()), "sigma goes to inf"),
    "a plateau far below the peak": (funnel, "log_tau goes to -inf"),
    "too few data": (
        lambda: pm.Normal("y", pm.Flat("mu"), pm.HalfFlat("sigma"), observed=Y[:2]),
        "sigma goes to inf",
    ),
    "collinear": (
        lambda: pm.Normal("y", X[:, [0, 1, 2, 1]] @ pm.Flat("b", shape=4), observed=Y),
        r"b\[1\], together with b\[3\]",
    ),
}


@pytest.mark.parametrize("name", IMPROPER)
def test_an_improper_posterior_is_refused_by_name(name):
    write, blame = IMPROPER[name]
    with pytest.raises(Improper, match=blame):
        solve(write)


def test_a_vague_prior_makes_a_collinear_design_proper():
    design = X[:, [0, 1, 2, 1]]
    post = solve(lambda: pm.Normal("y", design @ pm.Normal("b", 0, 1e7, shape=4), observed=Y))
    assert post.std()[1] == pytest.approx(1e7 / math.sqrt(2))


def test_moments_that_do_not_exist_are_not_finite():
    assert (
        solve(lambda: rats(lambda a, b: -2.5 * pm.math.log(a + b))).mean().tolist() == [np.inf] * 2
    )
    # With n observations and flat priors, mu has Student's t with n − 2 degrees of freedom.
    three, four = (
        solve(lambda n=n: pm.Normal("y", pm.Flat("mu"), pm.HalfFlat("sigma"), observed=Y[:n]))
        for n in (3, 4)
    )
    assert three.mean() == pytest.approx([np.nan, np.inf], nan_ok=True)
    assert (four.mean()[0], *four.std()) == pytest.approx((Y[:4].mean(), np.inf, np.inf))


def test_a_narrow_posterior_far_from_a_flat_prior():
    post = solve(lambda: pm.Normal("y", pm.Flat("mu"), 1e-9, observed=1e6))
    assert (post.mean(), post.std()) == pytest.approx((1e6, 1e-9), rel=1e-9, abs=0)


def test_a_narrow_support_among_the_data():
    def write():
        mu = pm.Flat("mu")
        pm.Uniform("y", mu - 0.5, mu + 0.5, observed=[1234.001, 1234.999, 1234.2])

    assert solve(write).log_evidence == pytest.approx(math.log(0.002), abs=1e-8)


def test_a_narrow_support_that_cannot_be_found_or_resolved_is_called_that():
    def hidden(initval=None):
        mu = pm.Flat("mu", initval=initval)
        pm.Uniform("y", 3 * mu - 0.5, 3 * mu + 0.5, observed=[1234.001, 1234.999])

    def coarse():
        offset = pm.Uniform("u", np.float64(1e9), np.float64(1e9 + 1e-3)) - 1e9
        pm.Normal("y", 1e3 * offset + pm.Normal("b", shape=3), observed=Y[:3])

    with pytest.raises(NoExactAnswer, match="give an initval"):
        solve(hidden)
    assert solve(lambda: hidden(411.5)).log_evidence == pytest.approx(math.log(0.002 / 3))
    with pytest.raises(NoExactAnswer, match="support of u holds only 8,389 doubles"):
        solve(coarse)


def test_a_mixture_and_a_logit():
    def write():
        x = pm.NormalMixture("x", [0.5, 0.5], [-100, 3], sigma=[1e-3, 1])
        pm.Bernoulli("y", logit_p=x - 3, observed=0)

    # The likelihood is 1 at the first mode, and by symmetry averages 1/2 over the second.
    assert solve(write).cdf(-50) == pytest.approx(2 / 3, abs=1e-9)
