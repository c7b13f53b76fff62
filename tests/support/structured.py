"""Six models on simulated data, whose answers were found on fine grids without Obverse."""

import json
from pathlib import Path

import numpy as np
import pymc as pm

ANSWERS = json.loads((Path(__file__).parents[1] / "reference/structured.json").read_text("utf-8"))


def beta_binomial(n, k):
    mu, kappa = pm.Uniform("mu"), pm.LogNormal("kappa", 3, 1.5)
    theta = pm.Beta("theta", mu * kappa, (1 - mu) * kappa, shape=len(n))
    pm.Binomial("k", n, theta, observed=k)


def gamma_poisson(t, y):
    rate = pm.Gamma("rate", pm.Exponential("alpha", 1), pm.Gamma("beta", 2, 1), shape=len(y))
    pm.Poisson("y", rate * t, observed=y)


def logistic_groups(group, x, y):
    mu, b, tau = pm.Normal("mu", 0, 2), pm.Normal("b", 0, 2), pm.HalfNormal("tau", 1)
    a = pm.Normal("a", mu, tau, shape=len(set(group)))
    pm.Bernoulli("y", logit_p=a[group] + b * x, observed=y)


def varying_slopes(group, x, y):
    a = pm.Normal("a", pm.Normal("mu_a", 0, 5), pm.HalfNormal("tau_a"), shape=len(set(group)))
    b = pm.Normal("b", pm.Normal("mu_b", 0, 5), pm.HalfNormal("tau_b"), shape=len(set(group)))
    pm.Normal("y", a[group] + b[group] * x, pm.HalfNormal("sigma"), observed=y)


def gaussian_process(x, y):
    ell, eta, sigma = pm.Gamma("ell", 4, 2), pm.HalfNormal("eta"), pm.LogNormal("sigma", -1, 0.5)
    kernel = eta**2 * pm.math.exp(-((x - x[:, None]) ** 2) / (2 * ell**2))
    pm.MvNormal("y", np.zeros(len(x)), kernel + sigma**2 * np.eye(len(x)), observed=y)


def robust_regression(x, y):
    mu = pm.Normal("a", 0, 5) + pm.Normal("b", 0, 5) * x
    pm.StudentT("y", pm.Gamma("nu", 2, 0.1), mu=mu, sigma=pm.HalfNormal("sigma", 2), observed=y)


def build(name):
    with pm.Model() as model:
        globals()[name](**{key: np.array(each) for key, each in ANSWERS[name]["data"].items()})
    return model
