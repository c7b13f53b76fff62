"""Pictures of results. Each function takes `ax=None` and returns the matplotlib axes."""

from .contrasts import difference, lift
from .counts import predictive
from .files import save_plot
from .intervals import forest
from .paths import sensitivity, sequence
from .ranked import probabilities
from .rates import posterior
from .report import write_report
from .sampled import draws, ecdf
from .uniformity import calibration

__all__ = [
    "calibration",
    "difference",
    "draws",
    "ecdf",
    "forest",
    "lift",
    "posterior",
    "predictive",
    "probabilities",
    "save_plot",
    "sensitivity",
    "sequence",
    "write_report",
]
