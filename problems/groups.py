"""Groups of any problem, such as the arms of a test, and how much they have in common."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np

from . import matching
from . import validation as valid
from .caching import cached_property
from .labels import label
from .origin import RowCounts
from .priors.compound import ByGroup
from .priors.record import Prior, settle
from .problem import Counts, Parameter, Problem, Single, Support

Pooling = Literal["none", "partial", "complete"]


class Groups(Counts):
    """Several problems of one kind.

    With no pooling each group has its own parameter, and may have its own prior. With complete
    pooling they share one. With partial pooling theirs come from one population.
    """

    names: Sequence[str]
    pooling: Pooling
    rows: RowCounts | None = None
    """The rows of a table that were added up into these groups, for coins and rates."""
    poolings: ClassVar[tuple[Pooling, ...]] = ("none", "complete")
    """Those that this kind of problem has."""
    per_group: ClassVar[tuple[str, ...]]
    """The fields that hold the data, with an entry for each group."""

    @abstractmethod
    def group(self, index: int) -> Single:
        """One group on its own, with its prior."""

    @abstractmethod
    def pooled(self) -> Single:
        """All the groups as one, under the prior that they share."""

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """A group's parameter: once if pooling is complete, or else with an axis for the group."""
        (one,) = self.group(0).parameters
        if self.pooling == "complete":
            return (one,)
        return (Parameter.labelled(one.name, one.support, **self.axes),)

    @property
    def axes(self) -> dict[str, Sequence[str]]:
        """The groups, and then a group's own axes."""
        return {"group": self.names, **self.group(0).axes}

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

    def select(self, indices: Sequence[int]) -> Self:
        """These groups, in this order."""
        fields = ("names", *self.per_group)
        chosen = {name: [getattr(self, name)[index] for index in indices] for name in fields}
        if isinstance(self.prior, ByGroup):
            chosen["prior"] = [self.prior_of(index) for index in indices]
        return self._with(**chosen)

    def without_data(self) -> Self:
        """The same priors and labels before any data."""
        zeros = {name: np.zeros_like(getattr(self, name)).tolist() for name in self.per_group}
        return self._with(**zeros)

    def data(self) -> dict[str, Any]:
        """The data as read."""
        return {name: list(getattr(self, name)) for name in ("names", *self.per_group)}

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

    def _in_groups(self, totals: str) -> str:
        """A sentence from a phrase for the totals."""
        by = "" if self.words.group == "group" else f" by {self.words.group}"
        return f"{totals}, in {valid.counted(len(self.names), 'group')}{by}."

    def _forget_stale_rows(self) -> None:
        """A copy with other counts, such as simulated ones, no longer comes from the rows."""
        if self.rows and not self.rows.add_up_to(*(getattr(self, key) for key in self.per_group)):
            settle(self, rows=None)

    def _read_columns(self, **columns: Any) -> list[list[Any]]:
        """Store the groups' names, check the pooling, and return the columns in that order."""
        names, lists = matching.named_columns("names", self.names, valid.MAX_GROUPS, **columns)
        if not names:
            raise ValueError("there must be at least one group, but the counts are empty")
        if self.pooling not in self.poolings:
            choices = f"{', '.join(self.poolings[:-1])} or {self.poolings[-1]}"
            raise valid.refusal("pooling", f"must be {choices}, not {self.pooling!r}")
        settle(self, names=names)
        return lists

    def _read_prior(self, support: Support, suited: Callable[[Any], Prior]) -> Prior:
        """The one prior, or each group's own, as `suited` makes it for one group."""
        given: Any = support.parse(self.prior) if isinstance(self.prior, str) else self.prior
        given = given.priors if isinstance(given, ByGroup) else given
        if not (isinstance(given, list | tuple) or hasattr(given, "keys")):
            return suited(given)
        if self.pooling != "none":
            raise ValueError(f"under {self.pooling} pooling the groups share one prior: give one")
        priors = map(suited, matching.aligned("prior", given, self.names))
        return ByGroup(dict(zip(self.names, priors, strict=True)))
