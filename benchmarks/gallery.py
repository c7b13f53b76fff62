"""Everyday models, written as PyMC's gallery and the textbooks write them, on simulated data.

`GALLERY[name]()` builds a fresh `pm.Model`, with the same data every time. `LARGE` has hierarchies
with about 1,000 latent variables.
"""

import warnings
import zlib
from functools import partial

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from scipy.interpolate import BSpline
from scipy.special import expit

GALLERY = {}


def everyday(write):
    """Register a function that writes a model's variables, given a seeded generator."""

    def build(**sizes):
        rng = np.random.default_rng(zlib.crc32(write.__name__.encode()))
        with warnings.catch_warnings(action="ignore"), pm.Model() as model:
            write(rng, **sizes)
        return model

    GALLERY[write.__name__] = build
    return build


def linear_predictor(rng, rows, coefficients):
    """The true predictor on a random design, and the model's."""
    design = rng.normal(size=(rows, len(coefficients)))
    beta = pm.Normal("beta", 0, 2.5, shape=len(coefficients))
    return design @ coefficients, pm.Normal("alpha", 0, 2.5) + design @ beta


def squared_exponential(x, length):
    return np.exp(-(np.subtract.outer(x, x) ** 2) / (2 * length**2))


# Counts.


@everyday
def coin(rng):
    pm.Binomial("heads", 40, pm.Beta("theta", 2, 2), observed=rng.binomial(40, 0.6))


@everyday
def two_arms(rng):
    rate = pm.Beta("rate", 1, 1, shape=2)
    pm.Deterministic("lift", rate[1] / rate[0] - 1)
    pm.Binomial("y", [900, 950], rate, observed=rng.binomial([900, 950], [0.05, 0.06]))


@everyday
def four_arms(rng):
    trials = [1500, 1000, 1200, 900]
    pm.Binomial("y", trials, pm.Beta("rate", 2, 30, shape=4), observed=rng.binomial(trials, 0.05))


@everyday
def die(rng):
    p = pm.Dirichlet("p", np.ones(6))
    pm.Multinomial("y", 60, p, observed=rng.multinomial(60, np.full(6, 1 / 6)))


@everyday
def pumps(rng):
    hours = rng.lognormal(2.5, 1.3, 10)
    rate = pm.Gamma("rate", pm.Exponential("alpha", 1), pm.Gamma("beta", 0.1, 1), shape=10)
    pm.Poisson("y", rate * hours, observed=rng.poisson(rng.gamma(0.7, 1, 10) * hours))


@everyday
def rat_tumours(rng):
    rats = rng.integers(10, 50, 71)
    mean, concentration = pm.Uniform("mean"), pm.Pareto("concentration", 1.5, 1)
    theta = pm.Beta("theta", mean * concentration, (1 - mean) * concentration, shape=71)
    pm.Binomial("y", rats, theta, observed=rng.binomial(rats, rng.beta(2.4, 14, 71)))


# Regressions.


@everyday
def linear_regression(rng):
    truth, mu = linear_predictor(rng, 100, [1, -0.5, 0.2])
    pm.Normal("y", mu, pm.HalfNormal("sigma", 2), observed=rng.normal(truth))


@everyday
def splines(rng):
    x = np.sort(rng.random(120))
    basis = BSpline.design_matrix(x, np.r_[0, 0, 0, np.linspace(0, 1, 10), 1, 1, 1], 3).toarray()
    mu = pm.Normal("alpha", 0, 5) + basis @ pm.Normal("w", 0, 3, shape=basis.shape[1])
    pm.Normal("y", mu, pm.Exponential("sigma", 1), observed=rng.normal(np.sin(7 * x), 0.3))


@everyday
def imputed_predictor(rng):
    x = rng.normal(size=50)
    y = rng.normal(1 + 0.8 * x, 0.5)
    x[::9] = np.nan
    x = pm.Normal("x", 0, 1, observed=x)
    mu = pm.Normal("alpha", 0, 2) + pm.Normal("beta", 0, 2) * x
    pm.Normal("y", mu, pm.HalfNormal("sigma"), observed=y)


@everyday
def bioassay(rng):
    dose = np.array([-0.9, -0.3, 0, 0.7])
    logit = pm.Normal("alpha", 0, 5) + pm.Normal("beta", 0, 10) * dose
    pm.Binomial("y", 5, logit_p=logit, observed=rng.binomial(5, expit(0.8 + 6 * dose)))


@everyday
def censored_weibull(rng):
    lifetime = pm.Weibull.dist(pm.Gamma("shape", 2, 1), pm.LogNormal("scale", 2, 1))
    pm.Censored("y", lifetime, None, 12, observed=np.minimum(10 * rng.weibull(1.5, 60), 12))


@everyday
def robust_regression(rng):
    truth, mu = linear_predictor(rng, 80, [1, -0.5])
    nu, sigma = pm.Gamma("nu", 2, 0.1), pm.HalfNormal("sigma", 2)
    pm.StudentT("y", nu, mu=mu, sigma=sigma, observed=truth + rng.standard_t(3, 80))


@everyday
def logistic_regression(rng, predictors=5):
    truth, logit = linear_predictor(rng, 200, np.resize([1, -1, 0.5, 0, 0.2], predictors))
    pm.Bernoulli("y", logit_p=logit, observed=rng.binomial(1, expit(truth)))


@everyday
def ordered_regression(rng):
    x = rng.normal(size=(150, 2))
    y = np.digitize(x @ [1, -0.5] + rng.logistic(size=150), [-1, 0.3, 1.5])
    ordered = pm.distributions.transforms.ordered
    cuts = pm.Normal("cuts", [-1, 0, 1], 2, transform=ordered, initval=np.array([-1.0, 0, 1]))
    eta = x @ pm.Normal("beta", 0, 2, shape=2)
    pm.OrderedLogistic("y", eta, cuts, compute_p=False, observed=y)


@everyday
def negative_binomial_regression(rng):
    truth, log_mean = linear_predictor(rng, 120, [0.5, -0.3])
    y = rng.poisson(np.exp(1 + truth) * rng.gamma(3, 1 / 3, 120))
    pm.NegativeBinomial("y", pt.exp(log_mean), pm.Exponential("dispersion", 0.5), observed=y)


@everyday
def zero_inflated_regression(rng):
    truth, log_mean = linear_predictor(rng, 150, [0.5, -0.3])
    y = rng.poisson(np.exp(1 + truth)) * rng.binomial(1, 0.7, 150)
    pm.ZeroInflatedPoisson("y", pm.Beta("psi", 1, 1), pt.exp(log_mean), observed=y)


@everyday
def two_student_groups(rng):
    group = np.repeat([0, 1], [47, 42])
    y = 100 + 1.5 * group + (1 + group) * rng.standard_t(2.5, 89)
    mean, sd = pm.Normal("mean", y.mean(), 2 * y.std(), shape=2), pm.Uniform("sd", 0.1, 10, shape=2)
    nu = 1 + pm.Exponential("nu_minus_one", 1 / 29)
    pm.StudentT("y", nu, mu=mean[group], sigma=sd[group], observed=y)


@everyday
def horseshoe(rng):
    design = rng.normal(size=(60, 10))
    y = rng.normal(design[:, :2] @ [2, -1])
    tau, local = pm.HalfStudentT("tau", 2, 0.1), pm.HalfStudentT("local", 5, shape=10)
    beta = pm.Deterministic("beta", pm.Normal("z", shape=10) * tau * local)
    pm.Normal("y", design @ beta, pm.HalfNormal("sigma", 2.5), observed=y)


@everyday
def adstock_and_saturation(rng):
    spend = rng.gamma(1, 1, (104 + 7, 2)) * (rng.random((104 + 7, 2)) < 0.6)
    lagged = np.stack([spend[7 - lag : len(spend) - lag] for lag in range(8)])

    def response(decay, steepness, xp):
        weights = decay ** np.arange(8)[:, None]
        stock = (weights[:, None] * lagged).sum(axis=0) / weights.sum(axis=0)
        return xp.tanh(steepness * stock / 2)

    y = rng.normal(1 + response(np.array([0.4, 0.2]), np.array([3, 2]), np) @ [1, 0.7], 0.15)
    effect = response(pm.Beta("decay", 1, 3, shape=2), pm.Gamma("steepness", 3, 1, shape=2), pt)
    mu = pm.Normal("alpha", 0, 2) + effect @ pm.HalfNormal("beta", 2, shape=2)
    pm.Normal("y", mu, pm.HalfNormal("sigma"), observed=y)


# Hierarchies.


@everyday
def eight_schools(rng):
    noise = rng.uniform(9, 18, 8)
    theta = pm.Normal("mu", 0, 5) + pm.HalfCauchy("tau", 5) * pm.Normal("z", shape=8)
    pm.Normal("y", pm.Deterministic("theta", theta), noise, observed=rng.normal(8, noise))


@everyday
def varying_intercepts(rng):
    group, x = rng.integers(20, size=200), rng.normal(size=200)
    y = rng.normal(rng.normal(1, 0.8, 20)[group] - 0.6 * x, 0.7)
    alpha = pm.Normal("alpha", pm.Normal("mu", 0, 10), pm.Exponential("tau", 1), shape=20)
    mu = alpha[group] + pm.Normal("beta", 0, 10) * x
    pm.Normal("y", mu, pm.Exponential("sigma", 1), observed=y)


@everyday
def varying_slopes(rng):
    group, x = rng.integers(15, size=200), rng.normal(size=200)
    y = rng.normal(rng.normal(1, 0.8, 15)[group] + rng.normal(-0.6, 0.3, 15)[group] * x, 0.7)
    mu, tau = pm.Normal("mu", 0, 5, shape=2), pm.Exponential("tau", 1, shape=2)
    effects = (mu + tau * pm.Normal("z", shape=(15, 2)))[group]
    pm.Normal("y", effects[:, 0] + effects[:, 1] * x, pm.Exponential("sigma", 1), observed=y)


@everyday
def correlated_slopes(rng):
    group, x = rng.integers(15, size=200), rng.normal(size=200)
    truth = rng.multivariate_normal([1, -0.6], [[0.6, -0.2], [-0.2, 0.25]], 15)[group]
    y = rng.normal(truth[:, 0] + truth[:, 1] * x, 0.7)
    root, _, _ = pm.LKJCholeskyCov("root", n=2, eta=2, sd_dist=pm.Exponential.dist(1, shape=2))
    effects = (pm.Normal("mu", 0, 5, shape=2) + pm.Normal("z", shape=(15, 2)) @ root.T)[group]
    pm.Normal("y", effects[:, 0] + effects[:, 1] * x, pm.Exponential("sigma", 1), observed=y)


@everyday
def binomial_varying_intercepts(rng, groups=30):
    trials = rng.integers(10, 35, groups)
    y = rng.binomial(trials, expit(rng.normal(1, 1.3, groups)))
    alpha = pm.Normal("alpha", pm.Normal("mu", 0, 1.5), pm.Exponential("tau", 1), shape=groups)
    pm.Binomial("y", trials, logit_p=alpha, observed=y)


@everyday
def poisson_varying_intercepts(rng, groups=25):
    group, x = np.repeat(np.arange(groups), 4), rng.normal(size=4 * groups)
    y = rng.poisson(np.exp(rng.normal(0.5, 0.5, groups)[group] + 0.3 * x))
    alpha = pm.Normal("mu", 0, 2) + pm.HalfNormal("tau") * pm.Normal("z", shape=groups)
    pm.Poisson("y", pt.exp(alpha[group] + pm.Normal("beta") * x), observed=y)


@everyday
def item_response(rng):
    y = rng.binomial(1, expit(rng.normal(0, 1.2, (40, 1)) - rng.normal(size=10)))
    ability = pm.HalfNormal("spread", 2) * pm.Normal("z", shape=40)
    logit = ability[:, None] - pm.Normal("difficulty", 0, 2, shape=10)
    pm.Bernoulli("y", logit_p=logit, observed=y)


# Gaussian processes.


def kernel():
    amplitude, length = pm.HalfNormal("amplitude", 2), pm.InverseGamma("length", 5, 5)
    return amplitude**2 * pm.gp.cov.ExpQuad(1, length)


@everyday
def marginal_gaussian_process(rng):
    x = np.sort(rng.uniform(0, 10, 30))
    process = pm.gp.Marginal(cov_func=kernel())
    process.marginal_likelihood("y", x[:, None], rng.normal(np.sin(x), 0.3), pm.HalfNormal("sigma"))


@everyday
def hilbert_space_process(rng):
    x = np.sort(rng.uniform(0, 10, 80))
    f = pm.gp.HSGP(m=[20], c=1.5, cov_func=kernel()).prior("f", x[:, None])
    pm.Normal("y", f, pm.HalfNormal("sigma"), observed=rng.normal(np.sin(x), 0.3))


@everyday
def poisson_gaussian_process(rng):
    x = np.linspace(0, 10, 15)
    truth = rng.multivariate_normal(np.full(15, 1.5), squared_exponential(x, 1.5))
    f = pm.gp.Latent(cov_func=kernel()).prior("f", x[:, None])
    pm.Poisson("y", pt.exp(1.5 + f), observed=rng.poisson(np.exp(truth)))


# Mixtures and discrete variables.


def two_clusters(rng, size):
    ordered = pm.distributions.transforms.ordered
    means = pm.Normal("means", 0, 5, shape=2, transform=ordered, initval=np.array([-1.0, 1]))
    y = rng.normal(rng.choice([-2, 1.5], size, p=[0.35, 0.65]))
    return pm.Dirichlet("w", np.ones(2)), means, y


@everyday
def two_part_mixture(rng):
    w, means, y = two_clusters(rng, 150)
    pm.NormalMixture("y", w, means, pm.HalfNormal("sigma", 2, shape=2), observed=y)


@everyday
def mixture_with_labels(rng):
    w, means, y = two_clusters(rng, 40)
    label = pm.Categorical("label", w, shape=40)
    pm.Normal("y", means[label], pm.HalfNormal("sigma", 2), observed=y)


def switching_counts(rng, missing):
    year = np.arange(80)
    y = rng.poisson(np.where(year <= 35, 3, 1)).astype(float)
    y[missing] = np.nan
    before = year <= pm.DiscreteUniform("switch", 0, 79)
    rate = pt.switch(before, pm.Exponential("early", 1), pm.Exponential("late", 1))
    pm.Poisson("y", rate, observed=y)


@everyday
def change_point(rng):
    switching_counts(rng, [])


@everyday
def change_point_with_missing_counts(rng):
    switching_counts(rng, [33, 60])


# Time series.


def autoregressive(rng, length, rho, theta=0.0):
    y, noise = np.zeros(length), rng.normal(size=length)
    for t in range(1, length):
        y[t] = rho * y[t - 1] + noise[t] + theta * noise[t - 1]
    return y


@everyday
def autoregression(rng):
    rho, sigma = pm.Normal("rho", 0, 1, shape=3), pm.HalfNormal("sigma", 3)
    first = pm.Normal.dist(0, 10)
    pm.AR("y", rho, sigma, constant=True, init_dist=first, observed=autoregressive(rng, 150, 0.7))


@everyday
def stochastic_volatility(rng, days=100):
    y = rng.normal(0, np.exp(0.15 * rng.normal(size=days).cumsum()))
    step, first = pm.Exponential("step", 10), pm.Normal.dist(0, 2)
    volatility = pm.GaussianRandomWalk("volatility", sigma=step, init_dist=first, steps=days - 1)
    pm.Normal("y", 0, pt.exp(volatility), observed=y)


@everyday
def arma(rng):
    y = autoregressive(rng, 120, 0.6, 0.3)
    mu, phi, theta = pm.Normal("mu", 0, 5), pm.Uniform("phi", -1, 1), pm.Uniform("theta", -1, 1)
    errors, _ = pytensor.scan(
        lambda now, before, error, mu, phi, theta: now - mu - phi * before - theta * error,
        sequences=[pt.constant(y[1:]), pt.constant(y[:-1])],
        outputs_info=[pt.zeros((), "float64")],
        non_sequences=[mu, phi, theta],
    )
    pm.Potential("y", pm.logp(pm.Normal.dist(0, pm.HalfNormal("sigma", 2.5)), errors).sum())


@everyday
def garch(rng):
    y, variance = np.zeros(200), 1.0
    for t in range(200):
        y[t] = rng.normal(0, np.sqrt(variance))
        variance = 0.2 + 0.3 * y[t] ** 2 + 0.5 * variance
    alpha = pm.Uniform("alpha")
    beta = pm.Deterministic("beta", (1 - alpha) * pm.Uniform("share"))
    pm.GARCH11("y", pm.HalfNormal("omega"), alpha, beta, initial_vol=np.float64(1), observed=y)


def forward_algorithm(log_emissions, transitions):
    """The log likelihood of a hidden Markov model whose states are equally likely at first."""
    log_forward, _ = pytensor.scan(
        lambda emitted, before, log_moves: emitted + pt.logsumexp(before[:, None] + log_moves, 0),
        sequences=[log_emissions[1:]],
        outputs_info=[log_emissions[0] + np.log(0.5)],
        non_sequences=[pt.log(transitions)],
    )
    return pt.logsumexp(log_forward[-1])


@everyday
def hidden_markov(rng):
    y = rng.normal(3.0 * (np.cumsum(rng.random(100) < 0.15) % 2))
    ordered = pm.distributions.transforms.ordered
    means = pm.Normal("means", [0, 3], 2, transform=ordered, initval=np.array([0.0, 3]))
    log_emissions = pm.logp(pm.Normal.dist(means, pm.HalfNormal("sigma", 2)), y[:, None])
    pm.Potential("y", forward_algorithm(log_emissions, pm.Dirichlet("moves", np.ones((2, 2)))))


LARGE = {
    "binomial_1000_groups": partial(binomial_varying_intercepts, groups=1000),
    "poisson_1000_groups": partial(poisson_varying_intercepts, groups=1000),
    "volatility_1000_days": partial(stochastic_volatility, days=1000),
}
