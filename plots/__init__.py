"""Pictures of results. Each function takes `ax=None` and returns the matplotlib axes."""

from .contrasts import against, difference, lift, odds_ratio, ratio
from .counts import predictive
from .densities import posterior
from .files import save_plot
from .intervals import forest
from .paths import sensitivity, sequence
from .plans import power
from .ranked import probabilities, scores
from .report import write_report
from .sampled import draws, ecdf
from .simplex import triangle
from .teaching import priors, updates
from .uniformity import calibration

__all__ = [
    "against",
    "calibration",
    "difference",
    "draws",
    "ecdf",
    "forest",
    "lift",
    "odds_ratio",
    "posterior",
    "power",
    "predictive",
    "priors",
    "probabilities",
    "ratio",
    "save_plot",
    "scores",
    "sensitivity",
    "sequence",
    "triangle",
    "updates",
    "write_report",
]
