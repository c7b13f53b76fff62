"""How independent quantities compare: which is best, in what order they lie, and by how much.

Everything here takes distributions, and knows nothing of the data behind them.
"""

from .batch import Batch
from .best import best_of, p_best
from .contrast import Contrast, ContrastEstimates, UndefinedContrast, contrast_estimates
from .measures import DIFFERENCE, LIFT, ODDS_RATIO, RATIO, GapMeasure
from .order import log_p_order

__all__ = [
    "DIFFERENCE",
    "LIFT",
    "ODDS_RATIO",
    "RATIO",
    "Batch",
    "Contrast",
    "ContrastEstimates",
    "GapMeasure",
    "UndefinedContrast",
    "best_of",
    "contrast_estimates",
    "log_p_order",
    "p_best",
]
