"""Pictures of results. Each function takes `ax=None` and returns the matplotlib axes.

Those functions are in `pictures/`. They draw with the tools in `canvas/`, and `subjects.py` tells
them what to draw of each kind of posterior. `panels.py` chooses the default pictures of a result,
which `files.py` saves as one image and `report.py` as one HTML page.
"""

from .files import save_plot
from .pictures.calibration import calibration
from .pictures.contrasts import against, difference, lift, odds_ratio, ratio
from .pictures.draws import draws, ecdf
from .pictures.forest import forest
from .pictures.posterior import posterior
from .pictures.power import power
from .pictures.predictive import predictive
from .pictures.ranking import probabilities, scores
from .pictures.series import sensitivity, sequence
from .pictures.teaching import priors, updates
from .pictures.triangle import triangle
from .report import write_report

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
