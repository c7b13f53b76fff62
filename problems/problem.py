"""A problem: data and a prior, with the names and the support of its parameters."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np

from .arrays import Array
from .errors import InputError
from .origin import Words
from .priors.compound import Mixture, components
from .priors.points import Fair
from .priors.record import Prior
from .priors.spelling import parse_prior, parse_rate_prior

LogMass = tuple[float, float]
"""The logarithm of an integral, and its standard error."""


@dataclass(frozen=True)
class Support:
    """The values that a parameter can take. On a simplex, its last axis sums to 1."""

    lower: float = -math.inf
    upper: float = math.inf
    simplex: bool = False
    discrete: bool = False

    def parse(self, text: str) -> Prior:
        """The distribution on this support that `text` spells, as a prior is spelled."""
        return parse_rate_prior(text) if self == POSITIVE else parse_prior(text)


REAL = Support()
POSITIVE = Support(0.0)
UNIT = Support(0.0, 1.0)
SIMPLEX = Support(0.0, 1.0, simplex=True)


@dataclass(frozen=True)
class Parameter:
    """An unknown of a problem. `dims` names its axes, and `coords` labels the entries of each.

    Examples
    --------
    >>> Parameter.labelled("theta", SIMPLEX, face=["red", "blue"]).scalars
    ('theta[red]', 'theta[blue]')
    """

    name: str
    support: Support = REAL
    shape: tuple[int, ...] = ()
    dims: tuple[str, ...] = ()
    coords: tuple[Sequence[str], ...] = ()
    named_by_user: bool = False
    """Whether draws must use this name. Our own names, such as "theta", are not the user's."""

    @classmethod
    def labelled(cls, name: str, support: Support, **coords: Sequence[str]) -> Self:
        """A parameter with an axis for each of `coords`."""
        labels = tuple(coords.values())
        return cls(name, support, tuple(map(len, labels)), tuple(coords), labels)

    @property
    def size(self) -> int:
        """The number of its scalars."""
        return math.prod(self.shape)

    @property
    def scalars(self) -> tuple[str, ...]:
        """The name of each of its scalars, as ArviZ writes them, in row-major order."""
        if not self.shape:
            return (self.name,)
        axes = self.coords or [[str(i) for i in range(length)] for length in self.shape]
        return tuple(f"{self.name}[{', '.join(labels)}]" for labels in product(*axes))


class Problem(ABC):
    """A Bayesian question. It is all that the exact side and the sampled side share."""

    prediction: ClassVar[str | None] = None
    """What the posterior mean says of the next observation, where it says anything."""
    data_hold_design: ClassVar[bool] = False
    """Whether `data` also holds the design, such as the number of trials."""

    @property
    @abstractmethod
    def parameters(self) -> tuple[Parameter, ...]:
        """The unknowns."""

    @abstractmethod
    def data(self) -> dict[str, Any]:
        """The data as plain values. Two problems are about the same data if these are equal."""

    @abstractmethod
    def describe_data(self) -> str:
        """The data in words."""

    def to_dict(self) -> dict[str, Any]:
        """The problem as plain values."""
        return self.data()

    def describe_model(self) -> str:
        """In a few words, what sets this model apart from others of the same data."""
        return ", ".join(parameter.name for parameter in self.parameters)

    def ordered_like(self, other: "Problem") -> Self:
        """This problem with its faces and groups in `other`'s order, where their labels match."""
        return self

    def constants(self) -> list[Array]:
        """The numbers that a user's model fixes, such as its data and numbers of trials."""
        return []

    def simulator(self) -> Any:
        """What draws parameters and data from the prior, if the exact side cannot."""
        return None

    def log_omitted_mass(self, integrate: Callable[["Problem"], LogMass]) -> LogMass:
        """What to take off the log integral of the density, for the evidence of a normalised prior.

        `integrate` gives the log integral of a problem with no data, or inf if that is improper.
        """
        return 0.0, 0.0

    def require_proper_prior(self, integrate: Callable[["Problem"], LogMass]) -> None:  # noqa: B027
        """Raise `InputError`, with the cause as a clause, if the evidence has no meaning."""

    def __str__(self) -> str:
        return self.describe_data()


class Counts(Problem):
    """A problem whose data are counts, and whose prior is one of our records."""

    prior: Prior
    words: Words
    data_hold_design = True

    @property
    def axes(self) -> dict[str, Sequence[str]]:
        """The labels along each axis of the counts: the groups, then the faces."""
        return {}

    @abstractmethod
    def simulate(self, values: Mapping[str, Array], rng: np.random.Generator) -> Self:
        """The same design and prior, with new counts drawn at these values of the parameters."""

    @abstractmethod
    def without_data(self) -> Self:
        """The same prior and labels before any data."""

    def averaged(self, rivals: Sequence["Counts"], weights: Sequence[float]) -> Self:
        """These data under the mixture of the rivals' priors: the average of the models."""
        return self._with(prior=Mixture(weights, [each.prior for each in rivals]))

    def require_proper_prior(self, integrate: Callable[[Problem], LogMass]) -> None:
        """Our proper priors are normalised."""
        if not self.prior.proper:
            raise InputError(f"its prior, {self.prior.describe()}, is improper")

    def describe_model(self) -> str:
        """The prior."""
        return self.prior.describe()

    def to_dict(self) -> dict[str, Any]:
        """The data and the prior."""
        return {**self.data(), "prior": str(self.prior)}

    def __str__(self) -> str:
        return f"{self.describe_data()} Prior: {self.describe_model()}."

    def _with(self, **changes: Any) -> Self:
        """A copy with these changes. Every subclass is a dataclass."""
        return replace(self, **changes)  # type: ignore[type-var]


class Single(Counts):
    """One coin, die or rate, and not groups. Its data are a row of totals, which add up."""

    faces: Sequence[str] = ()
    """The outcomes, if each has a scalar of the parameter to itself."""
    counted: ClassVar[str] = "trials"
    """What the strength of a prior is measured in."""
    design: ClassVar[str] = "trials"
    """The name for how much data there are."""
    fair: ClassVar[Prior | None] = Fair()
    """The natural rival to any prior, if there is one."""

    @property
    def axes(self) -> dict[str, Sequence[str]]:
        """The faces, if there are any."""
        return {"face": self.faces} if self.faces else {}

    @staticmethod
    def size_of(totals: Array) -> Array:
        """How much data each row of totals stands for."""
        return np.asarray(totals.sum(axis=-1))

    def components(self) -> list[tuple[float, Prior]]:
        """The prior's weighted components."""
        return components(self.prior)
