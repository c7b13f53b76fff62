"""Groups as PyMC models: a parameter for each, one for all, or each drawn from a population."""

import pymc as pm
import pytensor.tensor as pt

from ..problems import Coins, Dice, Rates
from .building.likelihoods import BINOMIAL, MULTINOMIAL, POISSON
from .building.variables import variable


def coins_model(coins: Coins) -> pm.Model:
    """heads_j ~ Binomial(flips_j, θ_j), under each of the three poolings."""
    with pm.Model(coords={"group": coins.names}, model=None) as model:
        match coins.pooling:
            case "none":
                theta = variable("theta", coins.prior, BINOMIAL, dims=("group",))
            case "complete":
                theta = variable("theta", coins.prior, BINOMIAL)
            case "partial":
                mu = variable("mu", coins.prior, BINOMIAL)
                rho = variable("rho", coins.rho_prior, BINOMIAL)
                kappa = 1 / rho - 1
                theta = pm.Beta("theta", mu * kappa, (1 - mu) * kappa, dims="group")
        flips = pt.add(coins.heads, coins.tails)
        pm.Binomial("heads", n=flips, p=theta, observed=coins.heads, dims="group")
    return model


def dice_model(dice: Dice) -> pm.Model:
    """counts_j ~ Multinomial(rolls_j, θ_j)."""
    with pm.Model(coords={"group": dice.names, "face": dice.faces}, model=None) as model:
        dims = ("group", "face") if dice.pooling == "none" else ("face",)
        theta = variable("theta", dice.prior, MULTINOMIAL, dims)
        rolls = pt.sum(dice.counts, axis=1, dtype="int64")
        pm.Multinomial("counts", n=rolls, p=theta, observed=dice.counts, dims=("group", "face"))
    return model


def rates_model(rates: Rates) -> pm.Model:
    """events_j ~ Poisson(λ_j × exposure_j)."""
    with pm.Model(coords={"group": rates.names}, model=None) as model:
        dims = ("group",) if rates.pooling == "none" else ()
        rate = variable("rate", rates.prior, POISSON, dims)
        pm.Poisson("events", mu=rate * rates.exposure, observed=rates.events, dims="group")
    return model
