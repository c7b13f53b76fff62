"""Priors and data as frozen, validated records. No densities live here."""

from .arrays import Array
from .coin import Coin
from .coins import Coins, Pooling
from .die import Die
from .priors.custom import Family, LogDensity
from .priors.die import Dirichlet, LogisticNormal
from .priors.foreign import as_prior
from .priors.probability import (
    Beta,
    Discrete,
    Fair,
    LogitNormal,
    Mixture,
    Piecewise,
    Point,
    TruncatedNormal,
    Uniform,
    components,
)
from .priors.record import Prior
from .priors.spelling import parse_prior

Problem = Coin | Die | Coins

__all__ = [
    "Array",
    "Beta",
    "Coin",
    "Coins",
    "Die",
    "Dirichlet",
    "Discrete",
    "Fair",
    "Family",
    "LogDensity",
    "LogisticNormal",
    "LogitNormal",
    "Mixture",
    "Piecewise",
    "Point",
    "Pooling",
    "Prior",
    "Problem",
    "TruncatedNormal",
    "Uniform",
    "as_prior",
    "components",
    "parse_prior",
]
