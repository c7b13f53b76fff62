"""Random problems from the whole supported range."""

from dataclasses import replace

import numpy as np
from scipy import stats

import obverse as ob


def log_uniform(rng, low, high, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def trials(rng):
    return int(
        rng.choice([0, log_uniform(rng, 1, 1e3), log_uniform(rng, 1, 1e12)], p=[0.1, 0.4, 0.5])
    )


def flips(rng):
    """Counts chosen without regard to the prior, so that the two often conflict."""
    n = trials(rng)
    rate = rng.choice([0, 1, rng.random(), log_uniform(rng, 1e-9, 1)], p=[0.1, 0.1, 0.6, 0.2])
    heads = int(rng.binomial(n, rate))
    return heads, n - heads


def bounds(rng):
    lower, upper = np.sort(rng.random(2))
    return [(0, 1), (0, 1), (lower, 1), (0, upper), (lower, upper)][rng.integers(5)]


def shape(rng, size=None):
    return log_uniform(rng, 1e-3, rng.choice([1, 1e2, 1e9]), size)


def scipy_prior(rng):
    loc, scale = rng.random(), log_uniform(rng, 1e-3, 3)
    return [
        stats.gamma(log_uniform(rng, 1e-2, 50), scale=scale),
        stats.lognorm(log_uniform(rng, 0.05, 3), scale=scale),
        stats.logistic(loc, scale),
        stats.cauchy(loc, scale),
        stats.laplace(loc, scale),
        stats.expon(scale=scale),
        stats.triang(loc),
    ][rng.integers(7)]


def drawn_curve(rng):
    heights = rng.random(8) * (rng.random(8) < 0.7)
    heights[rng.integers(8)] = 1
    return ob.Piecewise([0, *np.sort(rng.random(6)), 1], heights)


def spike_and_slab(rng):
    weight = rng.uniform(0.05, 0.95)
    return ob.Mixture([weight, 1 - weight], [ob.Point(rng.random()), ob.Beta(*shape(rng, 2))])


def separated_modes(rng):
    parts = [
        ob.Beta.from_mean(rng.uniform(0.02, 0.98), log_uniform(rng, 10, 1e5)) for _ in range(3)
    ]
    return ob.Mixture(rng.dirichlet([2] * 3), parts)


COIN_PRIORS = {
    "uniform": lambda rng: ob.Uniform(*bounds(rng)),
    "Beta": lambda rng: ob.Beta(*shape(rng, 2)),
    "bounded Beta": lambda rng: ob.Beta(*shape(rng, 2), *bounds(rng)),
    "truncated normal": lambda rng: ob.TruncatedNormal(
        rng.uniform(-1, 2), log_uniform(rng, 1e-5, 1e6), *bounds(rng)
    ),
    "logit-normal": lambda rng: ob.LogitNormal(rng.normal(0, 5), log_uniform(rng, 1e-4, 1e3)),
    "drawn curve": drawn_curve,
    "SciPy family": scipy_prior,
    "discrete": lambda rng: ob.Discrete(rng.random(5), rng.random(5)),
    "spike and slab": spike_and_slab,
    "separated modes": separated_modes,
}


def die(rng, faces, prior):
    chances = rng.dirichlet([rng.choice([0.1, 1, 100])] * faces)
    return ob.Die(rng.multinomial(trials(rng), chances), prior)


def dirichlet_die(rng):
    faces = int(log_uniform(rng, 2, 40))
    return die(rng, faces, ob.Dirichlet(shape(rng, faces if rng.random() < 0.5 else None)))


def mixed_die(rng):
    faces = int(rng.integers(2, 8))
    parts = [ob.Fair(), ob.Dirichlet(shape(rng)), ob.Dirichlet(log_uniform(rng, 1, 100, faces))]
    return die(rng, faces, ob.Mixture(rng.dirichlet([2] * 3), parts))


def logistic_die(rng):
    faces = int(rng.integers(2, 4))
    return die(rng, faces, ob.LogisticNormal(rng.normal(0, 2, faces), log_uniform(rng, 0.01, 10)))


def groups(rng):
    heads, tails = np.transpose([flips(rng) for _ in range(rng.integers(2, 6))])
    prior = COIN_PRIORS[rng.choice(["Beta", "truncated normal", "spike and slab"])](rng)
    return ob.Coins(heads, tails, prior=prior, pooling=pooling(rng))


def pooled_groups(rng):
    count, mean, strength = (
        int(log_uniform(rng, 2, 30)),
        rng.uniform(0.01, 0.99),
        log_uniform(rng, 1, 1e5),
    )
    sizes = (log_uniform(rng, 3, 1e6) * rng.uniform(0.3, 3, count)).astype(int)
    heads = rng.binomial(sizes, rng.beta(mean * strength, (1 - mean) * strength, count))
    return ob.Coins(heads, sizes - heads, pooling="partial")


def gamma(rng):
    return ob.Gamma(shape(rng), log_uniform(rng, 1e-6, 1e6))


RATE_PRIORS = {
    "Gamma": gamma,
    "log-normal": lambda rng: ob.LogNormal(rng.normal(0, 10), log_uniform(rng, 1e-3, 30)),
    "half-normal": lambda rng: ob.HalfNormal(log_uniform(rng, 1e-6, 1e6)),
    "mixture": lambda rng: ob.Mixture(
        rng.dirichlet([2] * 3), [ob.Point(log_uniform(rng, 1e-3, 1e3)), gamma(rng), gamma(rng)]
    ),
}


def rate(rng, prior):
    return ob.Rate(trials(rng), log_uniform(rng, 1e-3, 1e9), prior)


def pooling(rng):
    return str(rng.choice(["none", "complete"]))


def rates(rng):
    count = rng.integers(2, 6)
    events, exposure = [trials(rng) for _ in range(count)], log_uniform(rng, 1e-3, 1e9, count)
    return ob.Rates(events, exposure, prior=gamma(rng), pooling=pooling(rng))


def dice(rng):
    faces = int(rng.integers(2, 7))
    rows = [die(rng, faces, "uniform").counts for _ in range(rng.integers(2, 5))]
    return ob.Dice(rows, prior=ob.Dirichlet(shape(rng)), pooling=pooling(rng))


KINDS = {
    **{
        f"coin, {name}": lambda rng, prior=prior: ob.Coin(*flips(rng), prior(rng))
        for name, prior in COIN_PRIORS.items()
    },
    "die, Dirichlet": dirichlet_die,
    "die, mixture": mixed_die,
    "die, logistic normal": logistic_die,
    "groups, unpooled or pooled": groups,
    "groups, partially pooled": pooled_groups,
    **{
        f"rate, {name}": lambda rng, prior=prior: rate(rng, prior(rng))
        for name, prior in RATE_PRIORS.items()
    },
    "rates": rates,
    "dice": dice,
}


def random_problem(index, seed=0):
    """The kind of problem number `index`, and the problem."""
    kind = list(KINDS)[index % len(KINDS)]
    return kind, KINDS[kind](np.random.default_rng([seed, index]))


def random_rivals(index, seed=0):
    """The kind of problem number `index`, and its data under its own prior and a vague one."""
    kind, problem = random_problem(index, seed)
    rng = np.random.default_rng([seed, index, 1])
    if kind.startswith("rate"):
        rival = gamma(rng)
    else:
        rival = ob.Dirichlet(shape(rng)) if kind.startswith("di") else ob.Beta(*shape(rng, 2))
    if kind.endswith("partially pooled"):
        return kind, {"own": problem, "rival": replace(problem, pooling="none")}
    return kind, {"own": problem, "rival": replace(problem, prior=rival)}
