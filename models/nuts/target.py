"""What NUTS samples: a log density on the real line, and the way back to the parameters."""

from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from ...problems import Array, Problem
from ..settings import Settings
from .bridge import bridge
from .compiled import Density
from .integrals import log_integrals
from .sampler import nuts

Values = dict[str, Array]


class Parameters(NamedTuple):
    """The model's variables at some points."""

    values: Values
    unconstrained: Values
    """Logits of probabilities and logs of rates, which stay distinct where the values round."""

    @classmethod
    def from_logits(cls, **logits: Array) -> Self:
        """Probabilities, given as logits."""
        return cls({name: expit(x) for name, x in logits.items()}, logits)


class Chains(NamedTuple):
    """The draws of one target."""

    z: Array
    """Shaped (chain, draw, size)."""
    parameters: Parameters
    """Shaped (chain × draw, component, ...)."""
    statistics: Values


class Normaliser(NamedTuple):
    """The integral of a prior's kernel."""

    log_integral: float
    error: float = 0.0
    """In nats."""
    centre: Array | float = np.nan
    """A value in the midst of the mass, where a sampler may start."""


class Probe(NamedTuple):
    """The log joint that a target implies at some points, to set against a PyMC model's."""

    problem: Problem
    """The problem whose posterior is just this target."""
    values: Values
    log_joint: Array
    """Without the data's own constant, such as the binomial coefficient."""
    error: Array
    """In nats, from the Jacobian and the prior's normaliser."""


class Target(ABC):
    """A smooth density with one peak, of an unconstrained vector z.

    A posterior is a set of independent groups, each a mixture of components. A target holds one
    or more of those components side by side, so that one run of NUTS draws them all.
    """

    density: Density
    size: int
    """The length of z."""
    rows: Array
    """For each component, the row that it is for, among the counts that the target was given."""
    tune = 200
    """NUTS has only a step size and a scale for each entry of z to learn."""

    @abstractmethod
    def constrain(self, z: Array) -> Parameters:
        """The variables at each row of `z`, shaped (point, component, ...)."""

    def probe(self) -> Probe | None:
        """The implied log joint, with the Jacobian found by another route than the density's."""
        return None

    def normaliser(self) -> Normaliser:
        """What each component's density must be divided by, for its prior to integrate to 1."""
        return Normaliser(0.0)

    def log_density(self, z: Array) -> Array:
        """The log of each independent factor of the density, shaped (point, factor)."""
        return self.density(z)

    def draw(self, settings: Settings, seed: int) -> Chains:
        """Run NUTS, and take its draws back to the parameters."""
        z, statistics = self.run_nuts(settings, seed)
        return Chains(z, self.constrain(z.reshape(-1, self.size)), statistics)

    def run_nuts(self, settings: Settings, seed: int) -> tuple[Array, Values]:
        """Draws of `density`, shaped (chain, draw, size), and the sampler's statistics."""

        def start(seed: int) -> Array:
            """As in Stan, each entry starts between −2 and 2."""
            return np.random.default_rng(seed).uniform(-2, 2, self.size)

        return nuts(self.density, start, settings.tuned(self.tune), seed)

    def log_integrals(self) -> Array | None:
        """The log integral of each factor, if that needs no draws."""
        return log_integrals(self.density, self.size)[0] if self.density.elementwise else None

    def bridge(self, z: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """The log integral of each factor and its variance, from draws (chain, draw, size)."""
        return bridge(self.log_density, z, rng)

    def only(self, kept: Array) -> Self:
        """The target without the components that `kept` marks False."""
        return self

    def by_component(self, factors: Array) -> Array:
        """Add up the factors that belong to the same component."""
        return np.asarray(factors.reshape(len(self.rows), -1).sum(axis=1))
