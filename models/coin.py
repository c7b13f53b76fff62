"""A coin as a PyMC model: θ ~ prior, heads ~ Binomial(flips, θ)."""

import pymc as pm

from ..problems import Beta, Coin, TruncatedNormal, Uniform
from .building.likelihoods import BINOMIAL
from .building.variables import variable


def coin_model(coin: Coin) -> pm.Model:
    """The chance of heads under its prior, and the count that was seen."""
    with pm.Model(model=None) as model:
        match coin.prior:
            case Uniform(lower, upper):
                theta = pm.Uniform("theta", lower, upper)
            case Beta(alpha, beta, lower=0, upper=1):
                theta = pm.Beta("theta", alpha, beta)
            case TruncatedNormal(mu, sigma, lower, upper):
                theta = pm.TruncatedNormal("theta", mu, sigma, lower=lower, upper=upper)
            case other:
                theta = variable("theta", other, BINOMIAL)
        pm.Binomial("heads", n=coin.heads + coin.tails, p=theta, observed=coin.heads)
    return model
