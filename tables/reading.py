"""A problem read from a table, with an account of what was read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..display import Block, Result
from ..problems import Coin, Coins, Die
from ..problems.coin import counted

P = TypeVar("P", bound=Coin | Coins | Die | dict[str, Die], covariant=True)


@dataclass(frozen=True, repr=False, eq=False)
class Reading(Result, Generic[P]):
    """What `read_coin` and `read_die` return.

    Attributes
    ----------
    problem
        A `Coin`, `Coins`, a `Die`, or a `Die` for each group by name.
    source, columns
        Where the data came from, and the column that each option chose.
    rows, blanks
        How many rows were used, and how many were left out for a blank cell.
    skipped
        How many lines of each kind were not data: titles, comments, totals and so on.
    success
        The value that counted as heads, if it occurred.
    notes
        Anything else that a reader should know, in sentences.
    batches
        With ``ordered=True``, each row's (heads, tails), or the position of each roll's face.

    Examples
    --------
    >>> Reading(Coin(7, 3), "a.csv", {"column": "won"}, 10, 1, {}, "yes").summary
    "Read 10 rows from a.csv: column 'won'. 'yes' counts as heads. Left out 1 row with a blank."
    """

    problem: P
    source: str
    columns: Mapping[str, str | list[str]]
    rows: int
    blanks: int
    skipped: Mapping[str, int]
    success: str | None = None
    notes: Sequence[str] = ()
    batches: NDArray[np.signedinteger[Any]] | None = None

    @property
    def summary(self) -> str:
        """What was read, in a few sentences."""
        used = ", ".join(f"{key.replace('_', ' ')} {name!r}" for key, name in self.columns.items())
        parts = [f"Read {counted(self.rows, 'row')} from {self.source}: {used or 'no header'}."]
        if self.success is not None:
            parts.append(f"{self.success!r} counts as heads.")
        if self.blanks:
            parts.append(f"Left out {counted(self.blanks, 'row')} with a blank.")
        if self.skipped:
            parts.append(f"Skipped {', '.join(counted(n, k) for k, n in self.skipped.items())}.")
        return " ".join([*parts, *self.notes])

    def blocks(self) -> list[Block]:
        """The summary, then the data in words."""
        problem: Coin | Coins | Die | dict[str, Die] = self.problem
        if not isinstance(problem, dict):
            return [self.summary, problem.describe_data()]
        rolls = counted(sum(die.trials for die in problem.values()), "roll")
        return [self.summary, f"Dice: {rolls} in {counted(len(problem), 'group')}."]

    def to_dict(self) -> dict[str, Any]:
        """The account of what was read, and the data, as plain Python values."""
        problem: Coin | Coins | Die | dict[str, Die] = self.problem
        if isinstance(problem, dict):
            faces = list(next(iter(problem.values())).faces)
            counts = [list(die.counts) for die in problem.values()]
            data = {"names": list(problem), "faces": faces, "counts": counts}
        else:
            data = problem.data()
        return {
            "source": self.source,
            "columns": dict(self.columns),
            "rows": self.rows,
            "blanks": self.blanks,
            "skipped": dict(self.skipped),
            "success": self.success,
            "summary": self.summary,
            **data,
        }
