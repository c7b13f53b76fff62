"""Several dice with the same faces: the rows of a cross-tabulation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from . import matching
from . import validation as valid
from .arrays import Array
from .die import Die, face_names
from .groups import Groups, Pooling
from .origin import DIE_WORDS, Words
from .priors.die import Dirichlet
from .priors.for_faces import by_face, die_prior
from .priors.record import Prior, settle
from .problem import SIMPLEX, Problem


@dataclass(frozen=True)
class Dice(Groups):
    """counts_j ~ Multinomial(sum(counts_j), θ_j) for each group j.

    Parameters
    ----------
    counts
        A row for each group and a column for each face: lists, a DataFrame, an xarray, or a dict
        of rows.
    names, faces
        The groups and the faces, in order; by default the table's labels, or "1", "2", ...
    prior
        The prior of each θ_j, or of the shared θ. With no pooling, {name: prior} gives each group
        its own.
    pooling
        "none": the θ_j are independent. "complete": they are equal, so that rows and columns are
        not associated.

    Raises
    ------
    ValueError
        If a count is not a whole number, labels do not match, or a prior does not suit the die.

    Examples
    --------
    >>> print(Dice([[12, 7, 3], [5, 9, 11]], pooling="complete"))
    Dice: 47 rolls of 3 faces in 2 groups. Pooling: complete. Prior: dirichlet(1).
    """

    counts: Sequence[Sequence[int]]
    names: Sequence[str] = ()
    faces: Sequence[str] = ()
    prior: Prior = field(default_factory=lambda: Dirichlet(1))
    pooling: Pooling = "none"
    words: Words = field(default=DIE_WORDS, compare=False, repr=False, kw_only=True)

    prediction = Die.prediction
    per_group = ("counts",)

    def __post_init__(self) -> None:
        (rows,) = self._read_columns(counts=_rows(self.counts))
        settle(self, prior=self._read_prior(SIMPLEX, die_prior))
        faces = face_names(self.faces) or _faces_among(rows)
        counts = tuple(
            valid.counts(
                f"in group {name!r}, the count",
                matching.aligned(f"the row of group {name!r}", row, faces, default=0),
                "face",
                faces,
            )
            for name, row in zip(self.names, rows, strict=True)
        )
        settle(self, counts=counts, faces=faces)
        valid.count("the number of rolls", self.trials)
        matching.refuse_total(self.names, *zip(*counts, strict=True))
        matching.refuse_total(faces, *counts)
        for first, *_ in self.by_prior().values():
            self.group(first)  # This refuses a prior that does not suit the faces.

    @property
    def trials(self) -> int:
        """The number of rolls in all groups."""
        return sum(map(sum, self.counts))

    def with_counts(self, counts: Iterable[Sequence[int]]) -> Self:
        """The same priors, groups and faces with other rows."""
        return replace(self, counts=list(counts))

    def simulate(self, values: Mapping[str, Array], rng: np.random.Generator) -> Self:
        """As many rolls again in each group, at these probabilities."""
        theta = values["theta"] / np.sum(values["theta"], axis=-1, keepdims=True)
        return self.with_counts(rng.multinomial(np.sum(self.counts, axis=1), theta).tolist())

    def group(self, index: int) -> Die:
        """One group on its own, with its prior."""
        return Die(self.counts[index], self.prior_of(index), self.faces, words=self.words)

    def pooled(self) -> Die:
        """All the groups as one die."""
        return Die(np.sum(self.counts, axis=0).tolist(), self.prior, self.faces, words=self.words)

    def ordered_like(self, other: Problem) -> Self:
        """These dice with their groups and faces in `other`'s order, if it has the same ones."""
        dice = super().ordered_like(other)
        if not (isinstance(other, Dice) and matching.is_shuffle(other.faces, dice.faces)):
            return dice
        priors = [by_face(dice.prior_of(index), dice.faces) for index in range(len(dice.names))]
        rows = [dict(zip(dice.faces, row, strict=True)) for row in dice.counts]
        prior = priors if len(dice.by_prior()) > 1 else priors[0]
        return dice._with(counts=rows, faces=other.faces, prior=prior)

    def data(self) -> dict[str, Any]:
        """The data as read."""
        return {"names": [*self.names], "faces": [*self.faces], "counts": [*map(list, self.counts)]}

    def describe_data(self) -> str:
        """The data in words."""
        if self.words.from_table:
            return self._in_groups(self.words.values(self.trials, len(self.faces)))
        rolls, groups = valid.counted(self.trials, "roll"), valid.counted(len(self.names), "group")
        return f"Dice: {rolls} of {len(self.faces):,} faces in {groups}."


def _rows(table: Any) -> Any:
    """A table's rows, by name if they have names. Each keeps any labels of its faces."""
    if (by_name := matching.labelled_rows("counts", table)) is not None:
        return by_name
    if hasattr(table, "coords") and hasattr(table, "ndim"):
        table = table.to_pandas() if table.coords else table.to_numpy()
    if hasattr(table, "iterrows"):
        return [row for _, row in table.iterrows()]
    return table.tolist() if isinstance(table, np.ndarray) else table


def _faces_among(rows: list[Any]) -> tuple[str, ...]:
    """The labels that the rows have, in order of appearance; or else "1", "2", ..."""
    labels = [matching.labelled("a row of counts", row) or () for row in rows]
    faces = list(dict.fromkeys(face for each in labels for face in each))
    return face_names(faces or len(valid.listed("each row of counts", rows[0])))
