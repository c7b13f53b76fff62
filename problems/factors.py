"""A log density as a sum of factors, each with the scalars that its entries touch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick

from .arrays import Array
from .caching import cached_property

Family = Literal[
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Dirichlet",
    "Exponential",
    "Gamma",
    "Multinomial",
    "Poisson",
    "Uniform",
]
"""The distributions that have a part in a conjugate pair."""

_VECTORS = {"Categorical": ("p",), "Dirichlet": ("value", "a"), "Multinomial": ("value", "p")}
"""The arguments that are a vector for each entry, in the families that have any."""


@dataclass(frozen=True)
class Dependence:
    """The scalars that each entry of an array may depend on.

    Entries that depend on the same scalars can share one set, so a million rows of a regression
    take no more room than one.
    """

    sets: scipy.sparse.csr_array
    """A boolean row for each set, with a column for each scalar of the problem."""
    index: Array
    """The row of `sets` for each entry, in the array's shape."""

    @classmethod
    def on_columns(cls, columns: Array, scalars: int) -> Self:
        """An array whose entries are these scalars themselves."""
        sets = scipy.sparse.eye_array(scalars, dtype=bool, format="csr")[columns.ravel()]
        return cls(sets, np.arange(columns.size).reshape(columns.shape))

    @classmethod
    def alike(cls, touched: Array, shape: tuple[int, ...]) -> Self:
        """An array whose every entry depends on the scalars of this boolean mask."""
        return cls(scipy.sparse.csr_array(touched[None]), np.broadcast_to(0, shape))

    def used_sets(self) -> scipy.sparse.csr_array:
        """The sets that some entry has."""
        counts = np.bincount(self.index.ravel(), minlength=self.sets.shape[0])
        return self.sets[np.flatnonzero(counts)]

    def of_entries(self, entries: Array) -> scipy.sparse.csr_array:
        """The set of each of these entries, by its position in the flattened array."""
        return self.sets[self.index.ravel()[entries]]

    def scalars(self) -> Array:
        """A boolean mask of the scalars that any entry depends on."""
        return np.asarray(self.used_sets().sum(axis=0) > 0)


@dataclass(frozen=True)
class Factor:
    """One term of the log density: that of a free variable, an observed one or a Potential."""

    name: str
    touches: Dependence
    """The scalars in each of its entries. A vector outcome, such as a die's counts, is one."""
    may_hide_a_mode: bool = True
    """False only for a known distribution that is no mixture, and so unimodal in each argument."""
    family: Family | None = None
    arguments: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """If it has a family: the shape of its value, and of each argument by the name it has there."""
    components: int = 1
    """More than one for a prior that mixes members of the family. It then has "weights" in place
    of a value, and its arguments have an axis over the components."""
    multipliers: frozenset[str] = frozenset()
    """The variables that reach a likelihood's probability or rate only by being picked out,
    multiplied or divided, and that reach no other argument."""

    @classmethod
    def of_everything(cls, scalars: int) -> Self:
        """A whole log density, about which nothing is known."""
        return cls("log density", Dependence.alike(np.ones(scalars, dtype=bool), ()))

    @cached_property
    def scalars(self) -> Array:
        """A boolean mask of the scalars that it depends on."""
        return self.touches.scalars()

    @property
    def size(self) -> int:
        """The number of its entries."""
        return int(self.touches.index.size)

    def by_entry(self, argument: str, values: Array) -> Array:
        """An argument's values at many points, broadcast to the shape (point, entry, face).

        The last axis has a length of 1 unless the argument is a vector for each entry. Each
        component of a mixture counts as an entry.
        """
        if argument not in _VECTORS.get(self.family or "", ()):
            values = values[..., None]
        points, *own, faces = values.shape
        shape = self.touches.index.shape
        if self.components > 1:
            shape = (*shape, self.components)
        padded = values.reshape(points, *[1] * (len(shape) - len(own)), *own, faces)
        return np.broadcast_to(padded, (points, *shape, faces)).reshape(points, -1, faces)

    def owners(self, columns: Array) -> Array | None:
        """The position in `columns` of the one scalar among them that each entry touches.

        It is −1 for an entry that touches none. The result is None if an entry touches several.
        """
        sets = self.touches.sets[:, columns]
        index = self.touches.index.ravel()
        if (sets.sum(axis=1)[index] > 1).any():
            return None
        # A set with one member picks that member's number, counted from 1. An empty one gives 0.
        return np.asarray(sets @ np.arange(1, len(columns) + 1) - 1)[index]
