"""PyMC models of real data, with answers that were worked out apart from Obverse.

The data are from posteriordb (Magnusson et al., BSD 3-Clause licence). `ANSWERS[name]` holds the
`log_evidence`, in which a flat prior has density 1, and the `mean`, `std` and `quantiles` (at
`LEVELS`) of the scalars, in the order of the free variables of `build(name)`.
"""

import gzip
import json
from pathlib import Path

import numpy as np
import pymc as pm

ANSWERS = json.loads(gzip.decompress(Path(__file__).with_suffix(".json.gz").read_bytes()))
LEVELS = [0.025, 0.5, 0.975]
REGRESSIONS = [name for name, case in ANSWERS.items() if case["kind"] == "regression"]
SCHOOLS = [
    "Choate",
    "Deerfield",
    "Andover",
    "Exeter",
    "Hotchkiss",
    "Lawrenceville",
    "Paul",
    "Hermon",
]


def build(name):
    """The model whose answers are `ANSWERS[name]`."""
    builders = {"regression": regression, "hierarchy": hierarchy, "logistic": logistic}
    return builders[ANSWERS[name]["kind"]](name)


def regression(name="kidscore_momiq, proper priors"):
    """y ~ Normal(design β, σ)."""
    case = ANSWERS[name]
    design, (family, *parameters) = np.array(case["design"], dtype=float), case["beta_prior"]
    with pm.Model() as model:
        prior = pm.Flat if family == "flat" else pm.Normal
        beta = prior("beta", *map(np.float64, parameters), shape=design.shape[1])
        sigma = _scale("sigma", *case["sigma_prior"])
        pm.Normal("y", design @ beta, sigma, observed=np.array(case["y"], dtype=float))
    return model


def hierarchy(name="radon", centred=True):
    """θ ~ Normal(μ, τ) and y ~ Normal(θ[group], σ). Not centred, θ is a Deterministic of z."""
    case = ANSWERS[name]
    group = np.array(case["group"])
    labels = SCHOOLS if name == "eight schools" else range(group.max() + 1)
    with pm.Model(coords={"group": labels}) as model:
        mu = pm.Normal("mu", 0, case["mu_sd"])
        tau = _scale("tau", *case["tau_prior"])
        if centred:
            theta = pm.Normal("theta", mu, tau, dims="group")
        else:
            theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", dims="group"), dims="group")
        sigma = case.get("noise_sd") or _scale("sigma", *case["sigma_prior"])
        pm.Normal("y", theta[group], sigma, observed=np.array(case["y"], dtype=float))
    return model


def eight_schools(centred=False):
    """Rubin's coaching effects. The log evidence is −31.311347."""
    return hierarchy("eight schools", centred)


def one_effect():
    """Eight schools with one effect for all. The log evidence is −30.844238."""
    case = ANSWERS["eight schools"]
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 5)
        pm.Normal("y", mu, case["noise_sd"], observed=np.array(case["y"], dtype=float))
    return model


def logistic(name="wells", rows=None):
    """y ~ Bernoulli(expit(design β)). The answers are for all the rows."""
    case = ANSWERS[name]
    design = np.array(case["design"])[:rows]
    with pm.Model() as model:
        beta = pm.Normal("beta", 0, case["beta_sd"], shape=design.shape[1])
        pm.Bernoulli("y", logit_p=design @ beta, observed=case["y"][:rows])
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
