"""Five of posteriordb's models in PyMC, with Stan's reference draws of them.

The folder holds posteriordb's files as data-NAME.json.zip and draws-NAME.json.zip. They are by
Magnusson and others, under the BSD 3-Clause licence, and are no part of this project.
"""

import json
import zipfile
from functools import partial

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from gallery import forward_algorithm

STEPS_PER_YEAR = 4
"""Of Runge and Kutta's method. The populations are then right to a small part of their noise."""


def covariance(data, jitter):
    rho, alpha = pm.Gamma("rho", 25, 4), pm.HalfNormal("alpha", 2)
    squares = np.subtract.outer(data["x"], data["x"]) ** 2
    return alpha**2 * pt.exp(-squares / (2 * rho**2)) + jitter * np.eye(len(squares))


def gp_regr(data):
    cov = covariance(data, pm.HalfNormal("sigma", 1))
    pm.MvNormal("y", np.zeros(len(data["y"])), cov, observed=data["y"])


def gp_pois_regr(data):
    f = pm.MvNormal("f", np.zeros(len(data["k"])), covariance(data, 1e-10))
    pm.Poisson("k", pt.exp(f), observed=data["k"])


def garch11(data):
    mu, alpha0, alpha1 = pm.Flat("mu"), pm.HalfFlat("alpha0"), pm.Uniform("alpha1")
    beta1 = pm.Uniform("beta1", 0, 1 - alpha1)
    pm.Potential("flat", pt.log(1 - alpha1))
    first = pt.constant(float(data["sigma1"]) ** 2, dtype="float64")
    later, _ = pytensor.scan(
        lambda shock, before, beta1: shock + beta1 * before,
        sequences=[alpha0 + alpha1 * (data["y"][:-1] - mu) ** 2],
        outputs_info=[first],
        non_sequences=[beta1],
    )
    pm.Normal("y", mu, pt.sqrt(pt.concatenate([first[None], later])), observed=data["y"])


def hmm_example(data):
    moves = pt.stack([pm.Dirichlet(name, np.ones(2)) for name in ("theta1", "theta2")])
    transforms = pm.distributions.transforms
    positive_ordered = transforms.Chain([transforms.log, transforms.ordered])
    mu = pm.Normal("mu", [3, 10], 1, transform=positive_ordered, initval=np.array([3.0, 10]))
    pm.Potential("y", forward_algorithm(pm.logp(pm.Normal.dist(mu), data["y"][:, None]), moves))


def lotka_volterra(data):
    theta = pm.TruncatedNormal("theta", [1, 0.05, 1, 0.05], [0.5, 0.05, 0.5, 0.05], lower=0)
    start = pm.LogNormal("z_init", np.log(10), 1, shape=2)

    def step(u, v, a, b, c, d):
        """In the logs of the populations, which cannot become negative."""

        def rates(du, dv):
            return (a - b * pt.exp(v + dv)) / STEPS_PER_YEAR, (
                d * pt.exp(u + du) - c
            ) / STEPS_PER_YEAR

        k1 = rates(0, 0)
        k2 = rates(k1[0] / 2, k1[1] / 2)
        k3 = rates(k2[0] / 2, k2[1] / 2)
        k4 = rates(*k3)
        return [x + (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]) / 6 for i, x in enumerate((u, v))]

    paths, _ = pytensor.scan(
        step,
        outputs_info=[pt.log(start[0]), pt.log(start[1])],
        non_sequences=[theta[i] for i in range(4)],
        n_steps=STEPS_PER_YEAR * len(data["y"]),
    )
    yearly = pt.stack(paths, axis=1)[STEPS_PER_YEAR - 1 :: STEPS_PER_YEAR]
    sigma = pm.LogNormal("sigma", -1, 1, shape=2)
    pm.LogNormal("y_init", pt.log(start), sigma, observed=data["y_init"])
    pm.LogNormal("y", yearly, sigma, observed=data["y"])


DATA = {
    gp_regr: "gp_pois_regr",
    gp_pois_regr: "gp_pois_regr",
    garch11: "garch",
    hmm_example: "hmm_example",
    lotka_volterra: "hudson_lynx_hare",
}


def stan_cases(folder):
    """For each name, a function that builds the model, and the draws of each variable."""
    cases = {}
    for write, data_name in DATA.items():
        data = {key: np.array(x) for key, x in _read(folder, f"data-{data_name}").items()}
        chains, entries = _read(folder, f"draws-{write.__name__}"), {}
        for scalar in chains[0]:
            entries.setdefault(scalar.partition("[")[0], []).append([c[scalar] for c in chains])
        draws = {name: np.stack(each, axis=-1).squeeze() for name, each in entries.items()}
        cases[write.__name__] = partial(_built, write, data), draws
    return cases


def _built(write, data):
    with pm.Model() as model:
        write(data)
    return model


def _read(folder, name):
    with zipfile.ZipFile(folder / f"{name}.json.zip") as archive:
        return json.loads(archive.read(archive.namelist()[0]))
