"""Groups of any problem, such as the arms of a test, and how much they have in common."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, Self

from . import matching
from . import validation as valid
from .caching import cached_property
from .labels import label
from .priors.compound import ByGroup
from .priors.record import Prior, settle
from .problem import Counts, Parameter, Problem

Pooling = Literal["none", "partial", "complete"]


class Groups(Counts):
    """Several problems of one kind.

    With no pooling each group has its own parameter, and may have its own prior. With complete
    pooling they share one. With partial pooling theirs come from one population.
    """

    names: Sequence[str]
    pooling: Pooling
    poolings: ClassVar[tuple[Pooling, ...]] = ("none", "complete")
    """Those that this kind of problem has."""

    @abstractmethod
    def group(self, index: int) -> Counts:
        """One group on its own, with its prior."""

    @abstractmethod
    def pooled(self) -> Counts:
        """All the groups as one, under the prior that they share."""

    @abstractmethod
    def select(self, indices: Sequence[int]) -> Self:
        """These groups, in this order."""

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """A group's parameter: once if pooling is complete, or else with an axis for the group."""
        (one,) = self.group(0).parameters
        if self.pooling == "complete":
            return (one,)
        coords = dict(zip(one.dims, one.coords, strict=True))
        return (Parameter.labelled(one.name, one.support, group=self.names, **coords),)

    def prior_of(self, index: int) -> Prior:
        """The prior of one group."""
        if isinstance(self.prior, ByGroup):
            return self.prior.priors[self.names[index]]
        return self.prior

    def by_prior(self) -> dict[Prior, list[int]]:
        """Each distinct prior, with the indices of the groups that have it."""
        if not isinstance(self.prior, ByGroup):
            return {self.prior: list(range(len(self.names)))}
        indices: dict[Prior, list[int]] = {}
        for index in range(len(self.names)):
            indices.setdefault(self.prior_of(index), []).append(index)
        return indices

    def index(self, name: Any) -> int:
        """Where the group with this name stands."""
        if label(name) not in self._indices:
            raise ValueError(f"{name!r} is not among the groups {valid.shown(list(self.names))}")
        return self._indices[label(name)]

    def ordered_like(self, other: Problem) -> Self:
        """These groups in `other`'s order, if it has the same ones."""
        if isinstance(other, Groups) and matching.is_shuffle(other.names, self.names):
            return self.select([self.index(name) for name in other.names])
        return self

    def averaged(self, rivals: Sequence[Counts], weights: Sequence[float]) -> Self:
        """Refused: under a mixture each group would choose a model for itself."""
        raise ValueError("for groups only the next trial is averaged: use `prediction`")

    def describe_model(self) -> str:
        """The prior and the pooling."""
        return f"{self.prior.describe()}, pooling {self.pooling}"

    def to_dict(self) -> dict[str, Any]:
        """The data, the pooling and the prior."""
        return {**self.data(), "pooling": self.pooling, "prior": str(self.prior)}

    def __str__(self) -> str:
        return f"{self.describe_data()} Pooling: {self.pooling}. Prior: {self.prior.describe()}."

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def _settle(self, names: tuple[str, ...], suited: Callable[[Any], Prior]) -> None:
        """Check the pooling, and store the names and the prior, each part of it `suited`."""
        if not names:
            raise ValueError("there must be at least one group, but the counts are empty")
        if self.pooling not in self.poolings:
            choices = f"{', '.join(self.poolings[:-1])} or {self.poolings[-1]}"
            raise valid.refusal("pooling", f"must be {choices}, not {self.pooling!r}")
        given: Any = self.prior.priors if isinstance(self.prior, ByGroup) else self.prior
        if not (isinstance(given, list | tuple) or hasattr(given, "keys")):
            settle(self, names=names, prior=suited(given))
            return
        if self.pooling != "none":
            raise ValueError(f"under {self.pooling} pooling the groups share one prior: give one")
        priors = map(suited, matching.aligned("prior", given, names))
        settle(self, names=names, prior=ByGroup(dict(zip(names, priors, strict=True))))

    def _selected(self, indices: Sequence[int]) -> dict[str, Any]:
        """The names and the prior of these groups."""
        names = [self.names[index] for index in indices]
        own = isinstance(self.prior, ByGroup)
        return {"names": names, "prior": [*map(self.prior_of, indices)] if own else self.prior}
