"""The posterior of one coin, die or rate as a result: its methods, its summary and its updates.

The mathematics is in `analytic.coin`, `analytic.die` and `analytic.rate`.
"""

from .base import CountsPosterior, ScalarPosterior, probes_of
from .coin import CoinPosterior
from .die import DiePosterior
from .rate import RatePosterior

__all__ = [
    "CoinPosterior",
    "CountsPosterior",
    "DiePosterior",
    "RatePosterior",
    "ScalarPosterior",
    "probes_of",
]
