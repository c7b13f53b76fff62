"""The error of `compare`'s bridge sampling, and how honest its standard error is.

python benchmarks/bridge.py [counts|models] [runs for each problem] [--data FOLDER]
"""

import numpy as np
import pymc as pm
from common import stack, table
from known_cases import build, cases_and_arguments, hierarchy
from scipy import stats
from scipy.special import gammaln

import obverse as ob
from obverse.models.evidence.bridge_sampling import log_evidence
from obverse.models.run import run_nuts
from obverse.models.settings import Settings
from obverse.models.user import as_problem

CASES, ARGUMENTS = cases_and_arguments()
COUNTS = {
    "7 of 10, uniform": ob.Coin(7, 3),
    "178,079 of 350,757, Beta(5100, 4900)": ob.Coin(178_079, 172_678, ob.Beta(5100, 4900)),
    "7 of 10, truncated normal": ob.Coin(7, 3, ob.TruncatedNormal(0.5, 0.1)),
    "skewed: 0 of 50, Jeffreys": ob.Coin(0, 50, "jeffreys"),
    "skewed: 1 of 1e9, uniform": ob.Coin(1, 10**9 - 1),
    "skewed: 20 of 20, Beta(0.01, 0.01)": ob.Coin(20, 0, ob.Beta(0.01, 0.01)),
    "skewed: no events, Gamma(0.1, 1)": ob.Rate(0, 3, ob.Gamma(0.1, 1)),
    "six faces, Dirichlet(1)": ob.Die([8, 12, 9, 11, 5, 15]),
    "skewed: six faces, three empty, Dirichlet(0.1)": ob.Die(
        [9, 0, 1, 0, 30, 0], ob.Dirichlet(0.1)
    ),
}


def counts():
    for name, problem in COUNTS.items():
        yield name, problem, ob.solve(problem).log_evidence


def models():
    for name, case in CASES.items():
        if "flat" not in str([case.get("beta_prior"), case.get("sigma_prior")]):
            model = hierarchy(case, centred=False) if "noise_sd" in case else build(case)
            yield name, as_problem(model), case["log_evidence"]
    rolls, shapes = np.array([9, 0, 1, 0, 30, 0]), np.full(6, 0.3)
    with pm.Model() as model:
        pm.Multinomial("y", 40, pm.Dirichlet("p", shapes), observed=rolls)
    yield (
        "skewed: a sparse die",
        as_problem(model),
        stats.dirichlet_multinomial.logpmf(rolls, shapes, 40),
    )
    y = np.random.default_rng(0).poisson(4, 300)
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 3, 1, shape=300), observed=y)
    exact = gammaln(3 + y) - gammaln(3) - gammaln(y + 1) - (3 + y) * np.log(2)
    yield "skewed: 300 Poisson rates", as_problem(model), exact.sum()


def study(problem, exact, seeds):
    """The error and the standard error of each run, at `compare`'s default settings."""
    runs = ((run_nuts(problem, Settings(draws=2500), seed), seed) for seed in seeds)
    return np.array([log_evidence(run, np.random.default_rng([s, 1])) for run, s in runs]) - [
        exact,
        0,
    ]


def row(name, found):
    error, se = found.T
    sizes = [f"{value:.4f}" for value in (np.sqrt(np.mean(error**2)), np.abs(error).max())]
    return name, len(found), *sizes, f"{np.mean(np.abs(error) <= 1.96 * se):.1%}"


def rows(cases, each):
    found = []
    for index, (name, problem, exact) in enumerate(cases):
        found.append(study(problem, exact, range(index * each, (index + 1) * each)))
        yield row(name, found[-1])
    yield row("all", np.vstack(found))


if __name__ == "__main__":
    words = [word for word in ARGUMENTS if not word.isdecimal()]
    numbers = [int(word) for word in ARGUMENTS if word.isdecimal()]
    print(stack(), "\n")
    header = ("Problem", "Runs", "RMS error", "Largest error", "95% interval covers")
    for cases, each in ((counts, 100), (models, 5)):
        if cases.__name__ in words or not words:
            table(header, rows(cases(), numbers[0] if numbers else each))
