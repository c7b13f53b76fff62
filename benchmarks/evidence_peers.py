"""The evidence from `estimate`, against nautilus, dynesty and `pm.sample_smc` at their defaults.

The nested samplers get a likelihood in plain NumPy. Errors are root mean squares over the seeds,
from `estimate` at eight times the effort and another seed. Times are of the processor, and include
reading and compiling the model. A method gets no further seed once it has run for half a minute.
Nautilus is stopped at the limit, and its error is then that of what it has so far.

    python benchmarks/evidence_peers.py [--seeds 3] [--limit 150] [--peers nautilus,smc] [model ...]
"""

import argparse
import logging
import time
import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np
import pymc as pm
from common import stack, table
from scipy.special import expit, gammaln, logsumexp, ndtri

import obverse as ob


@dataclass
class Regression:
    """Normal(0, 2) coefficients and, if there are groups, intercepts with a half-normal sd."""

    family: str
    coefficients: int
    groups: int = 0

    def __post_init__(self):
        rng = np.random.default_rng(self.coefficients + self.groups)
        self.size = self.coefficients + (self.groups and 1 + self.groups)
        self.design = np.column_stack([np.ones(120), rng.normal(size=(120, self.coefficients - 1))])
        self.group = np.arange(120) % max(self.groups, 1)
        eta = self.predictor(rng.normal(0.3, 0.3, self.size))
        self.y = (
            rng.poisson(np.exp(eta)) if self.family == "poisson" else rng.binomial(1, expit(eta))
        )
        self.constant = -gammaln(self.y + 1).sum()

    def predictor(self, x):
        eta = x[..., : self.coefficients] @ self.design.T
        if not self.groups:
            return eta
        tau, z = x[..., [self.coefficients]], x[..., self.coefficients + 1 :]
        return eta + tau * z[..., self.group]

    def from_cube(self, u):
        x = ndtri(u)
        x[..., : self.coefficients] *= 2
        if self.groups:
            x[..., self.coefficients] = ndtri((1 + u[..., self.coefficients]) / 2)
        return x

    def log_likelihood(self, x):
        eta = self.predictor(x)
        cumulant = np.exp(eta) if self.family == "poisson" else np.logaddexp(0, eta)
        return eta @ self.y - cumulant.sum(axis=-1) + self.constant

    def model(self):
        with pm.Model() as model:
            eta = self.design @ pm.Normal("beta", 0, 2, shape=self.coefficients)
            if self.groups:
                eta += pm.HalfNormal("tau") * pm.Normal("z", shape=self.groups)[self.group]
            if self.family == "poisson":
                pm.Poisson("y", pm.math.exp(eta), observed=self.y)
            else:
                pm.Bernoulli("y", logit_p=eta, observed=self.y)
        return model


MODELS = {
    "logistic_3": Regression("logistic", 3),
    "poisson_6": Regression("poisson", 6),
    "logistic_12": Regression("logistic", 12),
    "poisson_groups_13": Regression("poisson", 4, groups=8),
    "logistic_groups_25": Regression("logistic", 4, groups=20),
}


def ours(case, seed, effort=1):
    return ob.estimate(
        case.model(), random_seed=seed, effort=effort, progressbar=False
    ).log_evidence


def by_nautilus(case, seed, limit):
    from nautilus import Sampler

    sampler = Sampler(case.from_cube, case.log_likelihood, case.size, vectorized=True, seed=seed)
    # Its own timeout is by the clock on the wall, so it is run a little at a time.
    deadline = time.process_time() + limit
    while not sampler.run(timeout=5) and time.process_time() < deadline:
        pass
    return sampler.log_z


def by_dynesty(case, seed):
    from dynesty import NestedSampler

    rng = np.random.default_rng(seed)
    sampler = NestedSampler(case.log_likelihood, case.from_cube, case.size, rstate=rng)
    sampler.run_nested(print_progress=False)
    return sampler.results.logz[-1]


def by_smc(case, seed):
    options = {"cores": 1, "progressbar": False, "compute_convergence_checks": False}
    idata = pm.sample_smc(model=case.model(), chains=4, random_seed=seed, **options)
    stages = idata.sample_stats["log_marginal_likelihood"].values
    last = [np.hstack(list(chain)).astype(float) for chain in stages.reshape(4, -1)]
    return logsumexp([chain[np.isfinite(chain)][-1] for chain in last]) - np.log(4)


PATIENCE = 30


def rows(names, methods, seeds):
    for name in names:
        case = MODELS[name]
        truth = ours(case, seeds, effort=8)
        for label, method in methods.items():
            start, errors = time.process_time(), []
            while len(errors) < seeds and time.process_time() < start + PATIENCE:
                errors.append(method(case, len(errors)) - truth)
            seconds = (time.process_time() - start) / len(errors)
            error = np.sqrt(np.mean(np.square(errors)))
            yield name, label, len(errors), f"{error:.1g}", f"{seconds:.1f}"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(MODELS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peers", default="nautilus,dynesty,smc")
    parser.add_argument("--limit", type=float, default=150, help="in seconds")
    given = parser.parse_args()
    logging.getLogger("pymc").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    print(stack(), end="\n\n")
    peers = {
        "nautilus": partial(by_nautilus, limit=given.limit),
        "dynesty": by_dynesty,
        "smc": by_smc,
    }
    methods = {"estimate": ours} | {name: peers[name] for name in given.peers.split(",") if name}
    table(["Model", "Method", "Seeds", "Error", "Seconds"], rows(given.names, methods, given.seeds))


if __name__ == "__main__":
    main()
