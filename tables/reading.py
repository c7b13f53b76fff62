"""A problem read from a table, with an account of what was read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from ..display import Block, Result
from ..problems import Counts, Dice, Die
from ..problems.validation import counted

P = TypeVar("P", bound=Counts | dict[str, Die], covariant=True)


@dataclass(frozen=True, repr=False, eq=False)
class Reading(Result, Generic[P]):
    """What `read_coin`, `read_die` and `read_rate` return.

    Attributes
    ----------
    problem
        A coin, a die or a rate, or groups of them. Segments are taken together.
    source, columns
        Where the data came from, and the column that each option chose.
    rows, blanks
        How many rows were used, and how many were left out for a missing value.
    skipped
        How many lines of each kind were not data: titles, comments, totals and so on.
    success
        The value that counted as heads, if it occurred.
    notes
        Anything else that a reader should know, in sentences.
    series
        With `ordered` or `date_column`, the keywords that give `sequence` the data in order.
    segments
        With two columns in `by`, the problem within each label of the second.
    expected
        With `expected_column`, the expected count or share of each face.
    order_stated
        Whether the user chose the order of the faces, so that a prior may go by position.
    blank_observations
        In a table of counts, the observations in the rows that were left out for a missing value.

    Examples
    --------
    >>> from obverse import Coin
    >>> Reading(Coin(7, 3), "a.csv", {"column": "won"}, 10, 1, {}, "yes").summary
    "Read 10 rows from a.csv: column 'won'. 'yes' is a success. Left out 1 row with a blank."
    """

    problem: P
    source: str
    columns: Mapping[str, str | list[str]]
    rows: int
    blanks: int
    skipped: Mapping[str, int]
    success: str | None = None
    notes: Sequence[str] = ()
    series: Mapping[str, Any] = field(default_factory=dict)
    segments: Mapping[str, P] = field(default_factory=dict)
    expected: Mapping[str, float] | None = None
    order_stated: bool = True
    blank_observations: int = 0

    @property
    def batches(self) -> NDArray[Any] | None:
        """The data in order: a row of counts for each batch, or the index of each roll's face."""
        return self.series.get("observations")

    @property
    def summary(self) -> str:
        """What was read, in a few sentences."""
        titles = {key: repr(each).strip("[]") for key, each in self.columns.items()}
        used = ", ".join(f"{key.replace('_', ' ')} {title}" for key, title in titles.items())
        parts = [f"Read {counted(self.rows, 'row')} from {self.source}: {used or 'no header'}."]
        if self.success is not None:
            parts.append(f"{self.success!r} is a success.")
        if self.blanks:
            held = f", holding {counted(self.blank_observations, 'observation')}"
            held = held if self.blank_observations else ""
            parts.append(f"Left out {counted(self.blanks, 'row')} with a blank{held}.")
        if self.skipped:
            parts.append(f"Skipped {', '.join(counted(n, k) for k, n in self.skipped.items())}.")
        return " ".join([*parts, *self.notes])

    def blocks(self) -> list[Block]:
        """The summary, then the data in words."""
        return [self.summary, self._whole().describe_data()]

    def to_dict(self) -> dict[str, Any]:
        """The account of what was read, and the data, as plain Python values."""
        return {
            "source": self.source,
            "columns": dict(self.columns),
            "rows": self.rows,
            "blanks": self.blanks,
            "blank_observations": self.blank_observations,
            "skipped": dict(self.skipped),
            "success": self.success,
            "summary": self.summary,
            **self._whole().data(),
        }

    def _whole(self) -> Counts:
        problem: Counts | dict[str, Die] = self.problem
        if not isinstance(problem, dict):
            return problem
        first = next(iter(problem.values()))
        counts = [die.counts for die in problem.values()]
        return Dice(counts, names=list(problem), faces=first.faces, words=first.words)
