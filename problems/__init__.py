"""Priors and data as frozen, validated records. No densities live here."""

from .arrays import Array
from .coin import Coin
from .coins import Coins, Pooling
from .custom import Family, LogDensity
from .die import Die
from .die_priors import Dirichlet, LogisticNormal
from .foreign import as_prior
from .priors import (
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
from .record import Prior
from .spelling import parse_prior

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
