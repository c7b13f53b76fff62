"""Several rates, such as the incidents in two hospitals."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from . import matching
from . import validation as valid
from .arrays import Array
from .groups import Groups, Pooling
from .origin import RATE_WORDS, RowCounts, Words
from .priors.rate import Jeffreys
from .priors.record import Prior, settle
from .problem import POSITIVE
from .rate import Rate, checked_exposure, poisson, rate_prior


@dataclass(frozen=True)
class Rates(Groups):
    """events_j ~ Poisson(λ_j × exposure_j) for each group j.

    Parameters
    ----------
    events, exposure
        One for each group: lists, or anything labelled by group. One exposure can serve them all.
    names
        The groups, in order; by default the labels of `events`, or "1", "2", ...
    prior
        The prior of each λ_j, or of the shared λ. With no pooling, {name: prior} gives each group
        its own.
    pooling
        "none": the λ_j are independent. "complete": they are equal.

    Raises
    ------
    ValueError
        If a count is not a whole number, labels do not match, or a prior does not suit a rate.

    Examples
    --------
    >>> print(Rates(events=[12, 25], exposure=[400, 450], names=["a", "b"]).group(1))
    Rate: 25 events in an exposure of 450. Prior: jeffreys.
    """

    events: Sequence[int]
    exposure: Sequence[float] = 1.0  # type: ignore[assignment]
    names: Sequence[str] = ()
    prior: Prior = field(default_factory=Jeffreys)
    pooling: Pooling = "none"
    words: Words = field(default=RATE_WORDS, compare=False, repr=False, kw_only=True)
    rows: RowCounts | None = field(default=None, compare=False, repr=False, kw_only=True)

    prediction = Rate.prediction
    per_group = ("events", "exposure")

    def __post_init__(self) -> None:
        given: Any = self.exposure
        if isinstance(given, Real):
            (events,) = self._read_columns(events=self.events)
            exposures = [given] * len(events)
        else:
            events, exposures = self._read_columns(events=self.events, exposure=given)
        settle(self, events=valid.counts("events", events, "group", self.names))
        exposure = tuple(
            checked_exposure(f"exposure of group {name!r}", size, count)
            for name, size, count in zip(self.names, exposures, self.events, strict=True)
        )
        settle(self, exposure=exposure, prior=self._read_prior(POSITIVE, rate_prior))
        valid.count("the number of events", sum(self.events))
        matching.refuse_total(self.names, self.events)
        self._forget_stale_rows()

    @property
    def counts(self) -> Sequence[int]:
        """Each group's events."""
        return self.events

    def with_counts(self, counts: Iterable[int]) -> Self:
        """The same priors and exposures with other counts."""
        return replace(self, events=list(counts))

    def simulate(self, values: Mapping[str, Array], rng: np.random.Generator) -> Self:
        """The same exposures again, at these rates."""
        return self.with_counts(poisson(values["rate"] * np.array(self.exposure), rng).tolist())

    def group(self, index: int) -> Rate:
        """One group on its own, with its prior."""
        return Rate(
            self.events[index], self.exposure[index], self.prior_of(index), words=self.words
        )

    def pooled(self) -> Rate:
        """All the groups as one rate."""
        return Rate(sum(self.events), math.fsum(self.exposure), self.prior, words=self.words)

    def describe_data(self) -> str:
        """The data in words."""
        if self.words.from_table:
            return self._in_groups(self.words.rate(sum(self.events), math.fsum(self.exposure)))
        events, groups = valid.counted(sum(self.events), "event"), len(self.names)
        exposure = f"an exposure of {math.fsum(self.exposure):,.12g}"
        return f"Rates: {events} in {exposure}, in {valid.counted(groups, 'group')}."
