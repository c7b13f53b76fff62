"""A rate as a PyMC model: λ ~ prior, events ~ Poisson(λ × exposure)."""

import pymc as pm

from ..problems import Gamma, HalfNormal, Jeffreys, LogNormal, Rate
from .building.likelihoods import POISSON
from .building.variables import variable


def rate_model(problem: Rate) -> pm.Model:
    """The events in each unit of exposure under their prior, and the count that was seen."""
    with pm.Model(model=None) as model:
        match problem.prior:
            case Gamma(alpha, beta):
                rate = pm.Gamma("rate", alpha, beta)
            case LogNormal(mu, sigma):
                rate = pm.LogNormal("rate", mu, sigma)
            case HalfNormal(sigma):
                rate = pm.HalfNormal("rate", sigma)
            case Jeffreys():
                rate = pm.HalfFlat("rate")
                pm.Potential("jeffreys", -pm.math.log(rate) / 2)
            case other:
                rate = variable("rate", other, POISSON)
        pm.Poisson("events", mu=rate * problem.exposure, observed=problem.events)
    return model
