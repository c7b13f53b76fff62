"""PyMC models of simulated data, with answers that tests/reference/regenerate.py works out.

`ANSWERS[name]` holds the data, the priors, the `log_evidence`, in which a flat prior has density 1,
and the `mean`, `std` and `quantiles` (at `LEVELS`) of the scalars, in the order of the free
variables of `build(ANSWERS[name])`.
"""

import json
from pathlib import Path

import numpy as np
import pymc as pm

LEVELS = [0.025, 0.5, 0.975]


def read_cases(*paths):
    """The cases in these JSON files, by name."""
    cases = [case for path in paths for case in json.loads(path.read_text("utf-8"))]
    for case in filter(lambda case: "group" in case, cases):
        # A file lists μ, θ and then τ, but a model declares τ before θ.
        for figures in (case["mean"], case["std"], case["quantiles"]):
            figures.insert(1, figures.pop(max(case["group"]) + 2))
    return {case["name"]: case for case in cases}


ANSWERS = read_cases(Path(__file__).parents[1] / "reference" / "models.json")


def build(case):
    """The model that a case states."""
    if "group" in case:
        return hierarchy(case)
    return logistic(case) if "beta_sd" in case else regression(case)


def regression(case):
    """y ~ Normal(design β, σ)."""
    design, (family, *parameters) = np.array(case["design"], dtype=float), case["beta_prior"]
    with pm.Model() as model:
        prior = pm.Flat if family == "flat" else pm.Normal
        beta = prior("beta", *map(np.float64, parameters), shape=design.shape[1])
        sigma = _scale("sigma", *case["sigma_prior"])
        pm.Normal("y", design @ beta, sigma, observed=np.array(case["y"], dtype=float))
    return model


def hierarchy(case, centred=True):
    """θ ~ Normal(μ, τ) and y ~ Normal(θ[group], σ). Not centred, θ is a Deterministic of z."""
    group = np.array(case["group"])
    with pm.Model(coords={"group": [f"site {at + 1}" for at in range(group.max() + 1)]}) as model:
        mu = pm.Normal("mu", 0, case["mu_sd"])
        tau = _scale("tau", *case["tau_prior"])
        if centred:
            theta = pm.Normal("theta", mu, tau, dims="group")
        else:
            theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", dims="group"), dims="group")
        sigma = case.get("noise_sd") or _scale("sigma", *case["sigma_prior"])
        pm.Normal("y", theta[group], sigma, observed=np.array(case["y"], dtype=float))
    return model


def eight_groups(centred=False):
    """Eight noisy effects, whose posterior is a funnel. The log evidence is −30.111785."""
    return hierarchy(ANSWERS["eight groups"], centred)


def one_effect():
    """The eight groups with one effect for all. The log evidence is −29.560314."""
    case = ANSWERS["eight groups"]
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 5)
        pm.Normal("y", mu, case["noise_sd"], observed=np.array(case["y"], dtype=float))
    return model


def logistic(case):
    """y ~ Bernoulli(expit(design β))."""
    design = np.array(case["design"])
    with pm.Model() as model:
        beta = pm.Normal("beta", 0, case["beta_sd"], shape=design.shape[1])
        pm.Bernoulli("y", logit_p=design @ beta, observed=case["y"])
    return model


def change_point():
    """Two Poisson rates, the first for k counts. The log evidence is −37.794978."""
    counts = [4, 5, 4, 1, 0, 4, 3, 4, 0, 6, 1, 0, 1, 1, 0, 0, 2, 0, 1, 0]
    with pm.Model() as model:
        k = pm.DiscreteUniform("k", 1, 19)
        early, late = pm.Exponential("early", 1), pm.Exponential("late", 1)
        pm.Poisson("y", pm.math.switch(np.arange(20) < k, early, late), observed=counts)
    return model


def _scale(name, family, *parameters):
    priors = {"flat": pm.HalfFlat, "half_cauchy": pm.HalfCauchy, "half_normal": pm.HalfNormal}
    return priors[family](name, *parameters)
