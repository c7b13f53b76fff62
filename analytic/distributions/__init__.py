"""The distribution of one scalar, on any support, under SciPy's names.

`BetaDistribution`, `GammaDistribution` and `PointMasses` are closed forms, `Numerical` normalises
any other density, and `MixtureDistribution` combines them. None of them knows of data: Bayes' rule
lives with each likelihood. `ob.Beta` and its kin are not these, but records that state a prior.
"""

from .base import (
    FAR_TAIL,
    MAX_SCORE,
    Distribution,
    Interval,
    Seed,
    Size,
    Values,
    equal_tails,
    levels,
    numbers,
)
from .beta import BetaDistribution
from .draws import RoundedDraws, normal_scores, randomised_scores
from .function_of import function_of
from .gamma import GammaDistribution
from .kernel import Kernel
from .layout import END, Improper
from .log_concave import LogConcave
from .mixture import MIN_MODAL_MASS, MixtureDistribution
from .numerical import MAX_ERROR, Numerical
from .point_masses import PointMasses

__all__ = [
    "END",
    "FAR_TAIL",
    "MAX_ERROR",
    "MAX_SCORE",
    "MIN_MODAL_MASS",
    "BetaDistribution",
    "Distribution",
    "GammaDistribution",
    "Improper",
    "Interval",
    "Kernel",
    "LogConcave",
    "MixtureDistribution",
    "Numerical",
    "PointMasses",
    "RoundedDraws",
    "Seed",
    "Size",
    "Values",
    "equal_tails",
    "function_of",
    "levels",
    "normal_scores",
    "numbers",
    "randomised_scores",
]
