"""What a problem remembers of the table that it was read from. Neither part changes its answer."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .priors.record import settle


@dataclass(frozen=True)
class Words:
    """What a summary calls a problem's data: the table's own titles, or else the textbook's.

    Examples
    --------
    >>> Words("converted", "trials", from_table=True).share(447, 8000)
    '447 of 8,000 converted'
    >>> Words("orders", "visitors", from_table=True).share(447, 8000)
    'orders: 447 of 8,000 visitors'
    """

    count: str
    """What is counted, such as "heads" or "orders"."""
    size: str
    """What it is counted among, such as "flips" or "visitors"."""
    group: str = "group"
    face: str = "face"
    from_table: bool = False

    @property
    def ratio(self) -> str:
        """A name for the parameter, such as "orders / visitors"."""
        return f"{self.count} / {self.size}"

    def share(self, count: int, size: int) -> str:
        """So many successes in so many trials."""
        if self.count.lower().endswith("ed"):  # A participle can end the phrase.
            return f"{count:,} of {size:,} {self.count}"
        return f"{self.count}: {count:,} of {size:,} {self.size}"

    def rate(self, events: int, exposure: float) -> str:
        """So many events in so much exposure."""
        return f"{self.count}: {events:,} in {exposure:,.12g} {self.size}"

    def values(self, observations: int, faces: int) -> str:
        """So many observations, each of which has one of so many values."""
        return f"{self.face}: {observations:,} {self.size} of {faces:,} values"


COIN_WORDS = Words("heads", "flips")
DIE_WORDS = Words("count", "rolls")
RATE_WORDS = Words("events", "exposure")


@dataclass(frozen=True, eq=False)
class RowCounts:
    """The rows that were added up into groups, which show how much a group's counts vary.

    Attributes
    ----------
    counts
        For each row, its heads and tails, or its events and exposure.
    groups, segments
        The position of each row's group among the problem's groups, and a number for its segment.
        By default there is one segment.
    """

    counts: Array
    groups: Array
    segments: Array = field(default_factory=lambda: np.zeros(1, int))

    def __post_init__(self) -> None:
        settle(self, segments=np.broadcast_to(self.segments, self.groups.shape))

    def where(self, keep: Array) -> "RowCounts":
        """The rows for which `keep` is true."""
        return RowCounts(self.counts[keep], self.groups[keep], self.segments[keep])

    def with_batch(self, batch: Array) -> "RowCounts":
        """These rows, and one more for each group."""
        groups = np.append(self.groups, np.arange(len(batch)))
        # A batch that cuts across the segments is like none of them.
        segment = self.segments.max() + 1 if np.ptp(self.segments) else self.segments[0]
        segments = np.append(self.segments, np.full(len(batch), segment))
        return RowCounts(np.vstack([self.counts, batch]), groups, segments)

    def add_up_to(self, *totals: ArrayLike) -> bool:
        """Whether each column adds up to the groups' `totals` of it."""
        for column, expected in zip(self.counts.T, np.array(totals, float), strict=True):
            sums = np.bincount(self.groups, column, len(expected))
            # A sum of a million exposures may be off by a million roundings.
            if sums.shape != expected.shape or not np.allclose(sums, expected, 1e-9, 0):
                return False
        return True
