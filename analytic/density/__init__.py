"""The exact posterior of a plain log density, such as a user's PyMC model. Start at `solve`."""

from .collapsed import Collapsed
from .landmarks import find_landmarks
from .posterior import DensityPosterior
from .solve import TooCostly, eliminate, solve_density

__all__ = [
    "Collapsed",
    "DensityPosterior",
    "TooCostly",
    "eliminate",
    "find_landmarks",
    "solve_density",
]
