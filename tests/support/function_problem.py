"""A DensityProblem made of a NumPy function, so that quadrature is tested without compiling."""

from types import MappingProxyType

import numpy as np

from obverse.analytic.density import solve_density
from obverse.problems.density import DensityProblem


class FunctionProblem(DensityProblem):
    """The log density `log_f`(x, y, ...) of real scalars, with `hints` as its prior draws."""

    discrete = transformed = constraints = polynomial = ()
    unnormalised, cost = ("log_f",), 1
    deterministic_shapes = MappingProxyType({})

    def __init__(self, log_f, names="x", hints=()):
        self._log_f, self._hints = log_f, np.reshape(hints, (-1, len(names)))
        self.shapes = self.free_shapes = dict.fromkeys(names, ())
        self.observed, self.coords, self.dims = {}, {}, {}

    def log_joint(self, points):
        with np.errstate(all="ignore"):
            return self._log_f(*points.T)

    log_density = log_joint

    def constrain(self, z):
        return z

    unconstrain = constrain

    def start(self):
        return np.ones((1, self.size))

    def prior_draws(self, count, rng):
        return self._hints

    def constants(self):
        return []

    @property
    def bounds(self):
        return np.repeat([[-np.inf], [np.inf]], self.size, axis=1)


FunctionProblem.__abstractmethods__ = frozenset()  # quadrature needs none of the others


def solve_function(log_f, names="x", hints=()):
    """The posterior whose log density this is."""
    return solve_density(FunctionProblem(log_f, names, hints))
