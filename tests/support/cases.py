"""One list of cases feeds every cross-check, so a prior with a row here inherits them all."""

import numpy as np
import pytest
from scipy import stats

import obverse as ob


def wavy(theta):
    """Three humps, with a gap cut out of the middle one."""
    return np.where(abs(theta - 0.62) < 0.03, -np.inf, np.log(1.1 + np.cos(20 * theta)))


ROLLS = [8, 12, 9, 11, 5, 15]
ARMS = {"heads": [8, 5, 2], "tails": [14, 9, 20], "names": ["a", "b", "c"]}

CASES = {
    "uniform": ob.Coin(7, 3),
    "beta": ob.Coin(7, 3, ob.Beta(10, 10)),
    "truncated normal": ob.Coin(7, 3, ob.TruncatedNormal(0.5, 0.1)),
    "bounded uniform": ob.Coin(7, 3, ob.Uniform(lower=0.5)),
    "bounded beta": ob.Coin(7, 3, ob.Beta(2, 3, upper=0.6)),
    "logit-normal": ob.Coin(7, 3, ob.LogitNormal(0, 1.5)),
    "piecewise": ob.Coin(7, 3, ob.Piecewise([0, 0.3, 0.5, 0.7, 1], [4, 0, 0, 1, 0.5])),
    "scipy gamma": ob.Coin(7, 3, stats.gamma(2, scale=0.1)),
    "log density": ob.Coin(7, 3, wavy),
    "point": ob.Coin(7, 3, ob.Point(0.3)),
    "discrete": ob.Coin(7, 3, ob.Discrete([0.6, 0.3, 0])),
    "spike and slab": ob.Coin(7, 3, "0.5*point(0.5) + 0.5*uniform"),
    "mixture": ob.Coin(15, 5, "0.95*beta(9.2, 13.8) + 0.05*beta(12, 3)"),
    "dirichlet": ob.Die(ROLLS),
    "stated die": ob.Die([3, 3, 0], ob.Point([2 / 3, 1 / 3, 0])),
    "die mixture": ob.Die(ROLLS, "0.5*fair + 0.3*dirichlet(1) + 0.2*dirichlet(20)"),
    "logistic normal": ob.Die([5, 2, 3], ob.LogisticNormal([0, 0, 1], 0.8)),
    "updated": ob.Coin(7, 3, "updated(truncnormal(0.5, 0.1), [4, 9])"),
    "updated die": ob.Die([5, 2, 3], "updated(logisticnormal(0, 1), [1, 4, 0])"),
    "jeffreys rate": ob.Rate(12, 400),
    "gamma rate": ob.Rate(9, 3, ob.Gamma(2, 1)),
    "log-normal rate": ob.Rate(3, 200_000, ob.LogNormal(-12, 1)),
    "half-normal rate": ob.Rate(196, 280, ob.HalfNormal(0.1)),
    "updated rate": ob.Rate(4, 2, "updated(lognormal(0, 1), [9, 3])"),
    "rate mixture": ob.Rate(9, 3, "0.3*point(2) + 0.4*gamma(20, 20) + 0.3*halfnormal(5)"),
    "unpooled rates": ob.Rates([12, 25], [400, 450]),
    "pooled rates": ob.Rates([12, 25], [400, 450], prior="gamma(1, 20)", pooling="complete"),
    "unpooled dice": ob.Dice([[12, 7, 3], [5, 9, 11]]),
    "pooled dice": ob.Dice([[12, 7, 3], [5, 9, 11]], pooling="complete"),
    "a prior for each arm": ob.Coins(
        **ARMS, prior=["beta(11, 32)", "uniform", "logitnormal(0, 1)"]
    ),
    "unpooled": ob.Coins(**ARMS),
    "unpooled spike and slab": ob.Coins(**ARMS, prior="0.5*point(0.3) + 0.5*uniform"),
    "pooled": ob.Coins(**ARMS, pooling="complete"),
    "partially pooled": ob.Coins(**ARMS, pooling="partial"),
}

# Where plain NUTS is wrong, or very slow.
HARD = {
    "all heads, tiny shapes": ob.Coin(20, 0, ob.Beta(0.01, 0.01)),
    "no heads, tinier shapes": ob.Coin(0, 20, ob.Beta(0.001, 0.001)),
    "no data, tinier shapes": ob.Coin(0, 0, ob.Beta(0.001, 0.001)),
    "integer shapes": ob.Coin(111, 11_507, ob.Beta(100, 100)),
    "a trillion flips": ob.Coin(3 * 10**11, 7 * 10**11),
    "3 of a trillion": ob.Coin(3, 10**12 - 3),
    "prior far outside": ob.Coin(0, 0, ob.TruncatedNormal(2, 0.001)),
    "prior a million sd outside": ob.Coin(3, 2, ob.TruncatedNormal(1.5, 5e-7)),
    "flat normal": ob.Coin(0, 0, ob.TruncatedNormal(0.5, 1e6)),
    "normal in conflict": ob.Coin(9 * 10**8, 10**8, ob.TruncatedNormal(0.1, 1e-5)),
    "pressed against a bound": ob.Coin(3 * 10**8, 7 * 10**8, ob.Uniform(lower=0.6)),
    "wide logit-normal": ob.Coin(9, 0, ob.LogitNormal(-0.1, 12)),
    "singular gamma": ob.Coin(0, 5, stats.gamma(0.005, scale=0.1)),
    "smallest shapes": ob.Coin(0, 0, ob.Beta(1e-9, 1e-9)),
    "a trillion against a narrow prior": ob.Coin(0, 10**12, ob.Uniform(0.5, 0.5000001)),
    "stretched U": ob.Coin(0, 0, stats.beta(0.01, 0.02, loc=0.2, scale=0.5)),
    "triangle": ob.Coin(0, 1, stats.triang(0.7937829233846944)),
    "separated modes": ob.Coin(1, 1, "0.3*beta(900, 100) + 0.7*beta(100, 900)"),
    "one mode ruled out": ob.Coin(900, 100, ob.Piecewise([0, 0.3, 0.5, 0.7, 1], [4, 0, 0, 1, 0.5])),
    "rates that rule out a component each": ob.Rates(
        [0, 900], [1000, 10], prior="0.5*gamma(200, 2) + 0.5*gamma(1, 1000)"
    ),
    "dice that rule out a component each": ob.Dice(
        [[900, 3], [500, 500]], prior="0.5*dirichlet(1000) + 0.5*dirichlet(1000, 1)"
    ),
    "logistic normal in a mixture": ob.Die([5, 2, 3], "0.5*fair + 0.5*logisticnormal(0, 1)"),
    "spike at a bound": ob.Coin(0, 5, "0.5*point(0) + 0.5*beta(0.01, 1)"),
    "no events": ob.Rate(0, 10),
    "no events, tiny shape": ob.Rate(0, 2, ob.Gamma(0.001, 0.001)),
    "a trillion events": ob.Rate(10**12, 10**6, ob.Gamma(2, 1e-6)),
    "a trillion events, log-normal": ob.Rate(10**12, 10**6, ob.LogNormal(0, 5)),
    "half-normal in conflict": ob.Rate(10**9, 10, ob.HalfNormal(0.01)),
    "sparse die": ob.Die([10, 0, 5, 0, 0, 1], ob.Dirichlet(0.01)),
    "sparse die, no data": ob.Die([0] * 4, ob.Dirichlet(0.001)),
    "billions beside empty faces": ob.Die([10**9, 0, 3 * 10**9, 0]),
    "many faces": ob.Die(np.random.default_rng(0).poisson(3, 150)),
    "pooling funnel": ob.Coins([10**8, 10**8 + 900], [10**8, 10**8], pooling="partial"),
    "pooled, all tails": ob.Coins([0] * 5, [20] * 5, pooling="partial"),
}

# Each of these compiles a density of its own, which takes from 3 to 40 s with empty caches.
COSTLY = {
    *("logit-normal", "scipy gamma", "log density", "stretched U", "singular gamma", "triangle"),
    *("piecewise", "bounded beta", "one mode ruled out", "updated rate", "pooled"),
    *("log-normal rate", "half-normal rate", "unpooled rates", "pooled rates"),
    *("logistic normal", "updated die", "logistic normal in a mixture", "many faces"),
    *("unpooled dice", "pooled dice", "a prior for each arm"),
    *("partially pooled", "pooling funnel", "pooled, all tails"),
}


def marked(names):
    """Names of cases as parameters of a test, with the costly ones left to the exhaustive run."""
    exhaustive = pytest.mark.exhaustive
    return [pytest.param(name, marks=exhaustive) if name in COSTLY else name for name in names]
