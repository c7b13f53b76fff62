"""Problems and priors as frozen, validated records. No densities live here."""

from .arrays import Array
from .coin import Coin
from .coins import Coins
from .dice import Dice
from .die import Die
from .errors import Argument, InputError, NoExactAnswer, NoPosterior, Remedy
from .groups import Groups, Pooling
from .origin import RowCounts, Words
from .priors.coin import Beta, LogitNormal, Piecewise, TruncatedNormal, Uniform
from .priors.compound import ByGroup, Mixture, Updated, components
from .priors.die import Dirichlet, LogisticNormal
from .priors.family import Family
from .priors.function import LogDensity
from .priors.points import Discrete, Fair, Point
from .priors.rate import Gamma, HalfNormal, Jeffreys, LogNormal
from .priors.record import Prior, as_prior
from .priors.spelling import parse_prior
from .problem import POSITIVE, REAL, SIMPLEX, UNIT, Counts, Parameter, Problem, Single, Support
from .rate import Rate
from .rates import Rates

__all__ = [
    "POSITIVE",
    "REAL",
    "SIMPLEX",
    "UNIT",
    "Argument",
    "Array",
    "Beta",
    "ByGroup",
    "Coin",
    "Coins",
    "Counts",
    "Dice",
    "Die",
    "Dirichlet",
    "Discrete",
    "Fair",
    "Family",
    "Gamma",
    "Groups",
    "HalfNormal",
    "InputError",
    "Jeffreys",
    "LogDensity",
    "LogNormal",
    "LogisticNormal",
    "LogitNormal",
    "Mixture",
    "NoExactAnswer",
    "NoPosterior",
    "Parameter",
    "Piecewise",
    "Point",
    "Pooling",
    "Prior",
    "Problem",
    "Rate",
    "Rates",
    "Remedy",
    "RowCounts",
    "Single",
    "Support",
    "TruncatedNormal",
    "Uniform",
    "Updated",
    "Words",
    "as_prior",
    "components",
    "parse_prior",
]
