"""What every kind of problem gives to the sampled side."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pymc as pm

from ...problems import Argument, Array, InputError, Problem
from ...problems.density import DensityProblem
from ..nuts.target import Chains, Parameters, Target, Values

Labelled = dict[str, tuple[tuple[str, ...], Array]]
"""Each variable's dimensions and values."""
DRAW = ("chain", "draw")


class Components(NamedTuple):
    """Some components of the groups' posteriors, and the target that draws them."""

    target: Target
    groups: Array
    """The group for each row of the counts that the target was given."""
    log_factors: Array
    """For each such row, the prior weight times the likelihood's constant, as a log."""

    @classmethod
    def single(cls, target: Target, log_factor: float = 0.0) -> Self:
        """One component of a problem that is one group."""
        return cls(target, np.zeros(1, int), np.array([log_factor]))


class Kind(ABC):
    """A problem whose posterior is a set of independent groups, each a mixture of components."""

    problem: Problem
    groups = 1
    has_group_axis = False
    """Whether the variables have an axis for those groups."""

    @abstractmethod
    def model(self) -> pm.Model:
        """The PyMC model."""

    @abstractmethod
    def density(self) -> DensityProblem:
        """That model as plain functions."""

    @abstractmethod
    def log_joint(self, values: Values) -> tuple[Array, Array]:
        """That model's log joint at each point, and how far rounding may move it.

        There is no Jacobian. At a point mass the prior's factor is that mass.
        """

    @abstractmethod
    def components(self) -> list[Components]:
        """Every component of every group."""

    @abstractmethod
    def counts(self) -> Array:
        """How often each distinct observation occurs, shaped (group, observation)."""

    @abstractmethod
    def log_likelihood(self, at: Parameters, groups: Array) -> Array:
        """The log probability of each of those, shaped (point, component, observation)."""

    @abstractmethod
    def posterior(
        self, draws: Parameters, sample: Callable[[list[Components]], Values]
    ) -> Labelled:
        """The draws, with the model's other variables. `sample` draws those that are latent."""

    @abstractmethod
    def observed(self) -> Labelled:
        """The data."""

    @abstractmethod
    def predictive(self, values: Values, rng: np.random.Generator) -> Labelled:
        """The data simulated once for each draw."""

    @abstractmethod
    def coords(self) -> Mapping[str, Any]:
        """The labels along each dimension that has any."""

    def adopt(self, values: Values) -> Chains:
        """Someone's draws, as those of the problem's one target."""
        fault = (
            " are for your own PyMC models. To judge draws of a coin, a die or a rate, use check"
        )
        raise InputError(Argument("samples"), fault)

    def log_constant(self) -> float:
        """The factor of the likelihood that has no parameter in it, which targets leave out."""
        return 0.0

    def rounding(self) -> float:
        """The error, in nats, that the log joint's constants bring to it."""
        return 0.0
