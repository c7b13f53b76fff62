"""The exact posterior of a plain log density, such as a user's PyMC model. Start at `solve`."""

from .posterior import DensityPosterior
from .solve import solve_density

__all__ = ["DensityPosterior", "solve_density"]
