"""Quadrature, peaks, roots and special functions. Nothing here knows of Bayes' rule.

Every tool takes logarithms, so that nothing underflows, and serves many functions in one call.
"""

from .integrals import integrate_line
from .interpolant import Interpolant
from .panels import Panels
from .peaks import Peak, find_peak
from .points import COARSE_SPACING, Points, between_doubles
from .quadrature import geometric_grid, integrate
from .roots import find_root
from .special import EPSILON, finite_or_impossible
from .transform import CentredPoints, Transform

__all__ = [
    "COARSE_SPACING",
    "EPSILON",
    "CentredPoints",
    "Interpolant",
    "Panels",
    "Peak",
    "Points",
    "Transform",
    "between_doubles",
    "find_peak",
    "find_root",
    "finite_or_impossible",
    "geometric_grid",
    "integrate",
    "integrate_line",
]
