"""Quadrature, peaks, roots and special functions. Nothing here knows of Bayes' rule.

Every tool takes logarithms, so that nothing underflows, and serves many functions in one call.
"""

from .adaptive import integrate, ladder
from .integrals import LogMarginal, integrate_line, integrate_plane, integrate_slices
from .interpolant import Interpolant
from .panels import Panels
from .peaks import LogFunctions, Peak, find_peak
from .points import Points
from .roots import find_root
from .special import EPSILON, finite_or_impossible
from .transform import CentredPoints, Transform

__all__ = [
    "EPSILON",
    "CentredPoints",
    "Interpolant",
    "LogFunctions",
    "LogMarginal",
    "Panels",
    "Peak",
    "Points",
    "Transform",
    "find_peak",
    "find_root",
    "finite_or_impossible",
    "integrate",
    "integrate_line",
    "integrate_plane",
    "integrate_slices",
    "ladder",
]
