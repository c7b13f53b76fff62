"""Other libraries' distributions as priors, against SciPy's and PyMC's own densities."""

import numpy as np
import pymc as pm
import pytest
from pytest import approx
from scipy import stats

import obverse as ob

THETA = np.array([0.03, 0.12, 0.21, 0.33, 0.47, 0.58, 0.71, 0.86, 0.97])

SCIPY = [
    stats.arcsine(),
    stats.beta(2, 3),
    stats.beta(a=2, b=0.5, loc=0.1, scale=0.7),
    stats.cauchy(0.4, 0.1),
    stats.chi2(3, scale=0.1),
    stats.expon(scale=0.2),
    stats.gamma(0.5, 0.1, 0.2),
    stats.gumbel_r(0.4, 0.1),
    stats.halfcauchy(0.1, 0.2),
    stats.halfnorm(scale=0.3),
    stats.invgamma(3, scale=0.5),
    stats.invgauss(0.7, scale=0.5),
    stats.laplace(0.4, 0.1),
    stats.logistic(0.4, 0.1),
    stats.lognorm(0.5, scale=0.3),
    stats.moyal(0.3, 0.1),
    stats.norm(0.4, 0.2),
    stats.pareto(2, scale=0.1),
    stats.powerlaw(2.5),
    stats.skewnorm(-3, 0.6, 0.2),
    stats.t(4, 0.4, 0.1),
    stats.triang(0.3, -0.2, 1.1),
    stats.truncnorm(-1, 2, 0.4, 0.2),
    stats.uniform(0.1, 0.5),
    stats.weibull_min(1.5, scale=0.3),
]

# PyMC and PreliZ share these names and parameters.
SHARED = [
    ("Beta", {"mu": 0.3, "sigma": 0.1}),
    ("Cauchy", {"alpha": 0.4, "beta": 0.1}),
    ("ChiSquared", {"nu": 3}),
    ("Exponential", {"lam": 3}),
    ("Gamma", {"alpha": 2, "beta": 7}),
    ("Gumbel", {"mu": 0.4, "beta": 0.1}),
    ("HalfCauchy", {"beta": 0.2}),
    ("HalfNormal", {"sigma": 0.3}),
    ("HalfStudentT", {"nu": 4, "sigma": 0.3}),
    ("InverseGamma", {"alpha": 3, "beta": 0.7}),
    ("Laplace", {"mu": 0.4, "b": 0.1}),
    ("LogNormal", {"mu": -1, "sigma": 0.6}),
    ("Logistic", {"mu": 0.4, "s": 0.1}),
    ("LogitNormal", {"mu": 0.4, "sigma": 1.2}),
    ("Moyal", {"mu": 0.3, "sigma": 0.1}),
    ("Normal", {"mu": 0.4, "tau": 30}),
    ("Pareto", {"alpha": 2, "m": 0.1}),
    ("SkewNormal", {"mu": 0.6, "sigma": 0.2, "alpha": -3}),
    ("StudentT", {"nu": 4, "mu": 0.4, "sigma": 0.1}),
    ("Triangular", {"lower": 0.1, "c": 0.3, "upper": 1.2}),
    ("TruncatedNormal", {"mu": 0.4, "sigma": 0.2, "lower": 0.1, "upper": 0.8}),
    ("Uniform", {"lower": -1, "upper": 0.6}),
    ("Wald", {"mu": 0.4, "lam": 0.7}),
    ("Weibull", {"alpha": 1.5, "beta": 0.3}),
]


def assert_same_shape(prior, log_density):
    ours = ob.solve(ob.Coin(prior=prior)).logpdf(THETA)
    assert ours - ours[4] == approx(log_density - log_density[4], rel=1e-6, abs=1e-6)


def pymc_log_density(distribution):
    return pm.logp(distribution, THETA).eval(mode=pm.pytensorf.pytensor.Mode("py", "fast_compile"))


@pytest.mark.parametrize("frozen", SCIPY, ids=lambda frozen: frozen.dist.name)
def test_scipy(frozen):
    post = ob.solve(ob.Coin(prior=frozen))
    start, end = frozen.cdf([0, 1])
    assert post.cdf(THETA) == approx((frozen.cdf(THETA) - start) / (end - start), abs=1e-9)
    assert post.pdf(THETA) == approx(frozen.pdf(THETA) / (end - start), rel=1e-9)


@pytest.mark.parametrize(("name", "parameters"), SHARED, ids=[name for name, _ in SHARED])
def test_pymc(name, parameters):
    distribution = getattr(pm, name).dist(**parameters)
    assert_same_shape(distribution, pymc_log_density(distribution))


@pytest.mark.parametrize(("name", "parameters"), SHARED, ids=[name for name, _ in SHARED])
def test_preliz(name, parameters):
    distribution = getattr(pytest.importorskip("preliz"), name)(**parameters)
    # PreliZ would spend a second compiling each of its own densities.
    assert_same_shape(distribution, pymc_log_density(getattr(pm, name).dist(**parameters)))


@pytest.mark.parametrize("ends", [{"lower": 0.25, "upper": 0.75}, {"lower": 0.25}, {"upper": 0.75}])
@pytest.mark.parametrize(
    ("name", "parameters", "spelling"),
    [
        ("Beta", (2, 3), "beta(2, 3"),
        ("Normal", (0.5, 0.25), "truncnormal(0.5, 0.25"),
        ("Gamma", (2, 4), "gamma(2, scale=0.25"),
        ("Weibull", (2, 0.5), "weibull_min(2, scale=0.5"),
    ],
)
def test_pymc_truncated(name, parameters, spelling, ends):
    prior = pm.Truncated.dist(getattr(pm, name).dist(*parameters), **ends)
    named = "".join(f", {end}={value}" for end, value in ends.items())
    assert str(ob.Coin(prior=prior).prior) == f"{spelling}{named})"


def test_preliz_truncation_and_mixtures():
    pz = pytest.importorskip("preliz")
    mixed = pz.Mixture([pz.Beta(2, 8), pz.Beta(8, 2)], [0.25, 0.75])
    assert str(ob.Coin(prior=mixed).prior) == "0.25*beta(2, 8) + 0.75*beta(8, 2)"
    assert ob.Coin(prior=pz.Truncated(pz.Beta(2, 3), 0.25, 0.75)).prior == ob.Beta(2, 3, 0.25, 0.75)
    triangle = ob.Coin(prior=pz.Truncated(pz.Triangular(0, 0.5, 1), 0.25, 2)).prior
    assert triangle == ob.Piecewise([0.25, 0.5, 1], [0.5, 1, 0])


def test_mixtures():
    expected = ob.Mixture([0.25, 0.75], [ob.Beta(2, 8), ob.Beta(8, 2)])
    listed = pm.Mixture.dist([0.25, 0.75], [pm.Beta.dist(2, 8), pm.Beta.dist(8, 2)])
    assert ob.Coin(prior=listed).prior == expected
    assert ob.Mixture([1, 3], [stats.beta(2, 8), pm.Beta.dist(8, 2)]) == expected


def test_a_mixture_is_cut_as_a_whole():
    halves = pm.Mixture.dist([0.5, 0.5], [pm.Normal.dist(0, 0.1), pm.Normal.dist(0.5, 0.1)])
    with pytest.raises(ValueError, match=r"Mixture.*beyond"):
        ob.Coin(prior=halves)


def test_dirichlets():
    for prior in (stats.dirichlet([1, 2, 3]), pm.Dirichlet.dist([1, 2, 3])):
        assert ob.Die([0, 0, 0], prior).prior == ob.Dirichlet([1, 2, 3])


def test_a_log_density_written_with_pymc():
    post = ob.solve(ob.Coin(7, 3, lambda theta: pm.math.log(theta) + 2 * pm.math.log(1 - theta)))
    assert post.mean() == approx(9 / 15, rel=1e-10)


class Sloped(stats.rv_continuous):
    def _pdf(self, x, a, b):
        return 2 * x


def named(name):
    return pm.CustomDist.dist(2, 3, dist=lambda a, b, size: pm.Gamma.dist(a, b), class_name=name)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Sloped(a=0, b=1, name="beta")(2, 3), "named 'beta', but is not SciPy's own"),
        (lambda: named("Beta"), "not PyMC's own"),
        (lambda: named("LogitNormal"), "not PyMC's own"),
        (lambda: stats.rice(1), "rice"),
        (lambda: stats.binom(3, 0.5), "binom"),
        (lambda: stats.beta, "not a frozen distribution"),
        (lambda: stats.beta([1, 2], 3), "must be a number"),
        (lambda: stats.uniform(2, 1), "no mass"),
        (lambda: pm.Poisson.dist(3), "Poisson"),
        (lambda: pm.Beta.dist([1, 2], 3), "several values"),
        (lambda: pm.Beta.dist(pm.Gamma.dist(2, 1), 3), "not random"),
        (lambda: pm.Beta.dist(2, 3) * 0.5, "not a distribution"),
        (lambda: 0.5, "0.5 is not a prior"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        ob.Coin(prior=make())
