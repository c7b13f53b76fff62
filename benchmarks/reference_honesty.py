"""Is a sampled reference as good as it says?

The models have no data, so right draws are independent draws from the prior, and the log evidence
is 0. Each kind of reference is made afresh in every run, and judges five sets of 4 × 500 draws at
alpha = 0.01. Then draws that miss part of a posterior are put to `check`, and must never agree.

    python benchmarks/reference_honesty.py [runs of each kind] [seeds for each trap]
"""

import sys
from collections import Counter

import numpy as np
import pymc as pm
from common import stack, table
from scipy import stats

import obverse as ob
from obverse.analytic.estimation import NoReference
from obverse.analytic.estimation.real_density import RealDensity
from obverse.analytic.estimation.samplers import Samplers
from obverse.comparisons.claims.samples import match_samples
from obverse.comparisons.findings.draws import judge_draws
from obverse.comparisons.reference import Reference
from obverse.models.user import as_problem

SHAPE, SETS = (4, 500), 5


def skewed():
    with pm.Model() as model:
        a = pm.Gamma("a", [2.0, 3, 6, 9], 1)
        pm.Weibull("b", 2, a[0], shape=2)

    def draw(rng):
        a = rng.gamma([2.0, 3, 6, 9], size=(*SHAPE, 4))
        return {"a": a, "b": a[..., :1] * rng.weibull(2, (*SHAPE, 2))}

    return model, draw


def funnel(lowest=0.0):
    """Draws leave out the `lowest` share of the scale."""
    with pm.Model() as model:
        pm.Gumbel("x", 0, pm.HalfNormal("tau"), shape=10)

    def draw(rng):
        tau = stats.halfnorm.ppf(rng.uniform(lowest, 1, SHAPE))
        return {"tau": tau, "x": tau[..., None] * rng.gumbel(size=(*SHAPE, 10))}

    return model, draw


def counts():
    with pm.Model() as model:
        pm.Normal("x", pm.Poisson("k", pm.Gamma("rate", 6, 2), shape=2), 2)

    def draw(rng):
        rate = rng.gamma(6, 1 / 2, SHAPE)
        k = rng.poisson(rate[..., None], (*SHAPE, 2))
        return {"rate": rate, "k": k, "x": rng.normal(k, 2)}

    return model, draw


def two_modes(distance, sd, hidden=False):
    """A mode with 5% of the mass, which the draws leave out. A hidden one is at no constant."""
    with pm.Model() as model:
        x = pm.Flat("x", shape=6)
        centre = pm.math.sqrt(distance**2 + 0 * x) if hidden else distance
        main = pm.logp(pm.Logistic.dist(), x).sum() + np.log(0.95)
        other = pm.logp(pm.Logistic.dist(centre, sd), x).sum() + np.log(0.05)
        pm.Potential("modes", pm.math.logaddexp(main, other))
    return model, lambda rng: {"x": rng.logistic(size=(*SHAPE, 6))}


def placed_by_data():
    """Rotated data put a narrow component's mode where no one number of the model does."""
    design = np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]
    with pm.Model() as model:
        residuals = np.arange(20.0, 80, 10) - design @ (x := pm.Flat("x", shape=6))
        main = pm.logp(pm.Logistic.dist(), x).sum() + np.log(0.95)
        other = pm.logp(pm.Normal.dist(0, 0.01), residuals).sum() + np.log(0.05)
        pm.Potential("modes", pm.math.logaddexp(main, other))
    return model, lambda rng: {"x": rng.logistic(size=(*SHAPE, 6))}


def box():
    """A tiny box of positive scalars, with no slope that leads to it."""
    with pm.Model() as model:
        x = pm.HalfFlat("x", shape=6)
        main = pm.logp(pm.Gamma.dist(3, 1), x).sum() + np.log(0.95)
        inside = (abs(pm.math.log(x) - 4) < 0.005).all()
        other = pm.math.switch(inside, np.log(0.05 / 0.01**6) - pm.math.log(x).sum(), -1e9)
        pm.Potential("modes", pm.math.logaddexp(main, other))
    return model, lambda rng: {"x": rng.gamma(3, size=(*SHAPE, 6))}


def switched():
    """A discrete variable chooses the narrow mode."""
    with pm.Model() as model:
        k = pm.Bernoulli("k", 0.05)
        x = pm.Logistic("x", 60.0 * k, 1 - 0.99 * k, shape=6)
        pm.Potential("tie", 1e-9 * pm.math.tanh(x.sum()))
    return model, lambda rng: {"k": np.zeros(SHAPE, int), "x": rng.logistic(size=(*SHAPE, 6))}


def in_a_hierarchy(where):
    """The prior of the mean, or of the scale, of 400 groups has a narrow component."""
    with pm.Model() as model:
        if where == "mean":
            mean = pm.NormalMixture("mean", [0.95, 0.05], [0, 60], [1, 0.01])
            scale = pm.LogNormal("scale", 0, 0.3)
        else:
            mean = pm.Normal("mean")
            scale = pm.Mixture("scale", [0.95, 0.05], pm.LogNormal.dist([0, 8], [0.3, 0.001]))
        x = pm.Gumbel("x", mean, scale, shape=400)
        pm.Potential("tie", 1e-9 * pm.math.tanh(x.sum()))

    def draw(rng):
        mean, scale = rng.normal(size=SHAPE), rng.lognormal(0, 0.3, SHAPE)
        x = rng.gumbel(mean[..., None], scale[..., None], (*SHAPE, 400))
        return {"mean": mean, "scale": scale, "x": x}

    return model, draw


def many_modes():
    """3⁸ modes of unlike widths. The draws keep the first scalar out of its lightest."""
    w, mu, sigma = [0.6, 0.35, 0.05], np.array([0.0, 30, -40]), np.array([1, 0.1, 0.01])
    with pm.Model() as model:
        x = pm.NormalMixture("x", w, mu, sigma, shape=8)
        # Too slight to matter, but without it each scalar would be solved exactly by itself.
        pm.Potential("tie", 1e-9 * pm.math.tanh(x.sum()))

    def draw(rng):
        mode = rng.choice(3, (*SHAPE, 8), p=w)
        mode[..., 0] = rng.choice(2, SHAPE, p=[0.6 / 0.95, 0.35 / 0.95])
        return {"x": rng.normal(mu[mode], sigma[mode])}

    return model, draw


def funnel_with_counts():
    """The discrete variable rules out Laplace's fit, and the neck defeats tempering."""
    with pm.Model() as model:
        tau, k = pm.HalfNormal("tau"), pm.Binomial("k", 4, 0.5, shape=3)
        pm.Gumbel("x", 0, tau * (1 + k.sum() / 12), shape=6)

    def draw(rng):
        tau, k = stats.halfnorm.ppf(rng.uniform(0.05, 1, SHAPE)), rng.binomial(4, 0.5, (*SHAPE, 3))
        scale = tau * (1 + k.sum(axis=-1) / 12)
        return {"tau": tau, "k": k, "x": scale[..., None] * rng.gumbel(size=(*SHAPE, 6))}

    return model, draw


KINDS = {"plain": skewed, "conditional": funnel, "tempered": counts}
TRAPS = {
    "A mode of 5%, 8 sd away": lambda: two_modes(15.0, 1.0),
    "A mode of 5%, far away and 100 times narrower": lambda: two_modes(60.0, 0.01),
    "The same, at a place that no constant names": lambda: two_modes(60.0, 0.01, hidden=True),
    "The same, placed by rotated data": placed_by_data,
    "The same, in a box with no slope": box,
    "The same, chosen by a discrete variable": switched,
    "The same, in the mean of 400 groups": lambda: in_a_hierarchy("mean"),
    "The same, in their scale": lambda: in_a_hierarchy("scale"),
    "The lowest 5% of a funnel's scale": lambda: funnel(lowest=0.05),
    "The same, with discrete variables": funnel_with_counts,
    "5% of a scalar, among 6,561 modes": many_modes,
}


def honesty(kind, runs):
    model, draw = KINDS[kind]()
    problem, verdicts, covered = as_problem(model), Counter(), []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        try:
            with np.errstate(all="ignore"):
                found = getattr(Samplers(RealDensity(problem, rng), rng), kind)()
        except NoReference:
            continue
        half_width = stats.t.ppf(0.975, found.degrees_of_freedom) * found.log_integral_se
        covered.append(abs(found.log_integral) < half_width)
        reference = Reference(found.method, problem, density=problem, replicates=found)
        for _ in range(SETS):
            samples = match_samples(draw(rng), problem, None)
            verdicts[judge_draws(reference, samples, 0.01, rng).verdict] += 1
    figures = [verdicts[each] for each in ("agree", "inconclusive", "disagree")]
    return kind, f"{len(covered)} of {runs}", sum(covered), *figures


def trap(name, seeds):
    model, draw = TRAPS[name]()
    results = [
        ob.check(model, samples=draw(np.random.default_rng(seed)), random_seed=seed)
        for seed in range(seeds)
    ]
    found = Counter(f"{result.verdict} ({result.reference})" for result in results)
    return name, ", ".join(f"{count} {outcome}" for outcome, count in found.items())


if __name__ == "__main__":
    runs, seeds = (int(word) for word in [*sys.argv[1:], *["100", "5"][len(sys.argv) - 1 :]])
    print(stack(), end="\n\n")
    if runs:
        header = [
            "Sampler",
            "References",
            "Intervals that cover",
            "Agree",
            "Inconclusive",
            "Disagree",
        ]
        table(header, (honesty(kind, runs) for kind in KINDS))
    if seeds:
        table(["The draws miss", "Verdicts"], (trap(name, seeds) for name in TRAPS))
