"""A die as a PyMC model: θ ~ prior, counts ~ Multinomial(rolls, θ)."""

import pymc as pm

from ..problems import Die, Dirichlet
from .building.likelihoods import MULTINOMIAL
from .building.variables import variable


def die_model(die: Die) -> pm.Model:
    """The faces' chances under their prior, which lists its numbers in the faces' order."""
    with pm.Model(coords={"face": die.faces}, model=None) as model:
        match die.prior:
            case Dirichlet(alpha):
                theta = pm.Dirichlet("theta", a=alpha, dims="face")
            case other:
                theta = variable("theta", other, MULTINOMIAL, dims=("face",))
        rolls = pm.math.sum(die.counts, dtype="int64")
        pm.Multinomial("counts", n=rolls, p=theta, observed=die.counts, dims="face")
    return model
