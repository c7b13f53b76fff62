"""Random PyMC models, each with its textbook posterior and log evidence."""

import numpy as np
import pymc as pm
from random_problems import log_uniform
from scipy import stats
from scipy.special import gammaln


def binomial(rng):
    a, b = log_uniform(rng, 0.05, 1e4, 2)
    trials = int(log_uniform(rng, 1, 1e7))
    heads = rng.binomial(trials, rng.random())
    pm.Binomial("y", trials, pm.Beta("x", a, b), observed=heads)
    return stats.beta(a + heads, b + trials - heads), stats.betabinom.logpmf(heads, trials, a, b)


def poisson(rng):
    a, b = log_uniform(rng, 0.05, 1e3, 2)
    y = rng.poisson(log_uniform(rng, 0.01, 1e5), rng.integers(1, 200))
    pm.Poisson("y", pm.Gamma("x", a, b), observed=y)
    shape, rate = a + y.sum(), b + len(y)
    evidence = a * np.log(b) - shape * np.log(rate) + gammaln(shape) - gammaln(a)
    return stats.gamma(shape, scale=1 / rate), evidence - gammaln(y + 1).sum()


def multinomial(rng):
    shapes = log_uniform(rng, 0.3, 100, rng.integers(3, 12))
    trials = int(log_uniform(rng, 1, 1e5))
    y = rng.multinomial(trials, rng.dirichlet(np.ones(len(shapes))))
    pm.Multinomial("y", trials, pm.Dirichlet("x", shapes), observed=y)
    return stats.dirichlet(shapes + y), stats.dirichlet_multinomial.logpmf(y, shapes, trials)


def linear(rng, design, covariance, noise):
    """x ~ Normal(0, covariance) and y ~ Normal(design x, noise)."""
    spread = design @ covariance @ design.T + noise**2 * np.eye(len(design))
    y = np.linalg.cholesky(spread) @ rng.standard_normal(len(design))
    x = pm.MvNormal("x", np.zeros(len(covariance)), covariance)
    pm.Normal("y", design @ x, np.float64(noise), observed=y)
    # Working in the prior's own units keeps the formula accurate where it is ill-conditioned.
    root = np.linalg.cholesky(covariance)
    white = design @ root / noise
    precision = np.eye(len(root)) + white.T @ white
    mean = np.linalg.solve(precision, white.T @ y / noise)
    squares = ((y / noise - white @ mean) ** 2).sum() + mean @ mean
    evidence = -(squares + np.linalg.slogdet(precision)[1] + len(y) * np.log(2 * np.pi * noise**2))
    factor = np.linalg.cholesky(root @ np.linalg.solve(precision, root.T))
    return stats.multivariate_normal(
        root @ mean, stats.Covariance.from_cholesky(factor)
    ), evidence / 2


def regression(rng):
    size = rng.integers(2, 10)
    design = rng.normal(rng.normal(0, 3, size), 1, (rng.integers(3, 200), size))
    design *= log_uniform(rng, 0.1, 10, size)
    return linear(rng, design, np.diag(log_uniform(rng, 0.1, 10, size)), log_uniform(rng, 0.1, 10))


def gaussian_process(rng):
    at = np.linspace(0, 1, rng.integers(5, 25))
    kernel = np.exp(-(((at[:, None] - at) / rng.uniform(0.1, 0.5)) ** 2) / 2)
    jitter = log_uniform(rng, 1e-7, 1e-3) * np.eye(len(at))
    return linear(rng, np.eye(len(at)), kernel + jitter, log_uniform(rng, 0.03, 1))


FAMILIES = [binomial, poisson, multinomial, regression, gaussian_process]


def random_model(index, seed=0):
    """The kind of model number `index`, the model, the posterior of its x and its log evidence."""
    family = FAMILIES[index % len(FAMILIES)]
    with pm.Model() as model:
        posterior, log_evidence = family(np.random.default_rng([seed, index]))
    return family.__name__.replace("_", " "), model, posterior, float(log_evidence)
