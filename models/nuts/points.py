"""Point masses, as a target that needs no sampling."""

import numpy as np

from ...problems import Array
from ..settings import Settings
from .target import Chains, Parameters, Target


class PointTarget(Target):
    """Each component is one value of one group's parameter. z has no entries."""

    size = 0

    def __init__(self, at: Parameters, log_likelihoods: Array) -> None:
        self._at, self._log_likelihoods = at, log_likelihoods
        self.rows = np.arange(len(log_likelihoods))

    def constrain(self, z: Array) -> Parameters:
        """The variables, in a single row that stands for every row of `z`."""
        return self._at

    def draw(self, settings: Settings, seed: int) -> Chains:
        return Chains(np.empty((settings.chains, settings.draws, 0)), self._at, {})

    def log_density(self, z: Array) -> Array:
        return np.tile(self._log_likelihoods, (len(z), 1))

    def log_integrals(self) -> Array:
        return self._log_likelihoods
