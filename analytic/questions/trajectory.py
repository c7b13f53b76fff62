"""What `sequence` returns: a posterior for each step."""

from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np

from ...display import Block, Result, Table, from_log, interval, number, percent, plain
from ...problems import Array, Counts, Prior, Single
from ...problems import validation as valid
from ..posterior import Posterior
from ..summary import unit_of
from .steps import RunningPosterior

MAX_PRINTED = 20
"""The most steps in a printed table."""


class Trajectory(Result):
    """Arrays with a row for each step, and then an axis for the arms and for the faces, if any.

    Where there is no posterior, means, sds and intervals are NaN.

    Attributes
    ----------
    problem, against
        The problem with all the data, and the rival prior, if there is one.
    counts
        The running totals of each outcome; for a rate, of events and exposure.
    trials
        The running number of trials; for a rate, the exposure.
    dates
        The date at which each step ends, if dates were given.
    log_evidence
        log P(the data so far); NaN under an improper prior.
    log_bayes_factor
        Of the problem's prior over its rival; NaN unless both have an evidence.
    """

    def __init__(
        self, arms: list[RunningPosterior], rival: Counts | None, counts: Array, dates: Array | None
    ) -> None:
        self._arms, self.counts, self.dates = arms, counts, dates
        self._empty: Single = arms[0].start.problem
        self.problem = self.posterior().problem
        self.against: Prior | None = rival.prior if rival else None
        pooled = reduce(np.add, (arm.totals for arm in arms))
        self.trials: Array = self._empty.size_of(pooled)
        self.log_evidence: Array = reduce(np.add, (arm.moments.log_evidence for arm in arms))
        log_rival = RunningPosterior(rival, pooled).moments.log_evidence if rival else np.nan
        with np.errstate(invalid="ignore"):
            self.log_bayes_factor: Array = self.log_evidence - log_rival

    def __len__(self) -> int:
        return len(self.counts)

    def posterior(self, step: int = -1) -> Posterior:
        """The full posterior after a step, which counts from 0, or back from the end."""
        return self._posterior(self.counts[valid.count("step", step, -len(self), len(self) - 1)])

    def mean(self) -> Array:
        """The posterior mean after each step."""
        return self._stack(arm.moments.mean for arm in self._arms)

    def std(self) -> Array:
        """The posterior standard deviation after each step."""
        return self._stack(arm.moments.std for arm in self._arms)

    def eti(self, mass: float = 0.95, steps: Any = slice(None)) -> Array:
        """The equal-tailed interval, along a last axis, after all steps or those indexed."""
        chosen, mass = np.arange(len(self))[steps], valid.share("mass", mass)
        ends = self._stack(arm.eti(arm.totals[np.atleast_1d(chosen)], mass) for arm in self._arms)
        return ends if chosen.ndim else ends[0]

    def spread(self, most: int) -> Array:
        """The indices of up to `most` steps, dense at the start, where most changes."""
        if len(self) <= most:
            return np.arange(len(self))
        early, even = np.geomspace(1, len(self), most // 2), np.linspace(1, len(self), most // 2)
        return np.asarray(np.union1d(early.round(), even.round()) - 1, dtype=int)

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        """One row for each step, unrounded."""
        return {
            **self._position(),
            **self._count_columns(),
            **estimate_columns(self.problem, self.mean(), self.std(), self.eti(mass)),
            "log_evidence": self.log_evidence,
            "log_bayes_factor": self.log_bayes_factor,
        }

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        summary = {
            **self.problem.to_dict(),
            "against": self.against and str(self.against),
            "mass": mass,
            "trials": self.trials,
            **({} if self.dates is None else {"dates": self._position()["date"]}),
            "mean": self.mean(),
            "std": self.std(),
            "eti": self.eti(mass),
            "log_evidence": self.log_evidence,
            "log_bayes_factor": self.log_bayes_factor,
        }
        return dict(plain(summary))

    def blocks(self, mass: float = 0.95) -> list[Block]:
        steps = self.spread(MAX_PRINTED)
        shown = f", {len(steps)} shown" if len(steps) < len(self) else ""
        cells = {
            title: list(map(_cell, values[steps])) for title, values in self._position().items()
        }
        estimates, note = self._estimate_cells(steps, mass)
        notes = [f"{valid.counted(len(self), 'step')}{shown}.", note]
        if not np.isnan(self.log_bayes_factor).all():
            estimates["Bayes factor"] = [from_log(value) for value in self.log_bayes_factor[steps]]
            notes.insert(1, f"A Bayes factor above 1 favours {self.describe_factor()}.")
        rows = list(zip(*cells.values(), *estimates.values(), strict=True))
        header = [*cells, *estimates]
        if self.problem.words.from_table:
            header[len(cells) - 1] = self.problem.words.size
        table = Table(header, rows, labels=len(cells) - 1)
        return [str(self.problem), " ".join(filter(None, notes)), table]

    def describe_factor(self) -> str:
        """What the Bayes factor sets against what."""
        return f"this prior over {self.against.describe() if self.against else 'no rival'}"

    def _posterior(self, counts: Array) -> Posterior:
        return self._arms[0].start.given(counts)

    def _stack(self, each: Iterable[Array]) -> Array:
        """The arms' estimates along a second axis, which a lone coin, die or rate does not have."""
        return np.stack([*each], axis=1) if self.counts.ndim > 2 else next(iter(each))

    def _position(self) -> dict[str, Array]:
        """The columns that say where each step ends."""
        dated = {} if self.dates is None else {"date": self.dates.astype(str)}
        return dated | {self._empty.design: self.trials}

    def _count_columns(self) -> dict[str, Array]:
        totals = ["count"] if self._empty.faces else self._empty.data()
        names = [total + index for index in _indices(self.problem) for total in totals]
        return dict(zip(names, self.counts.reshape(len(self), -1).T, strict=True))

    def _shown_face(self) -> tuple[int, str]:
        """The one face of a die that a table has room for: its index, and the reason in words."""
        face = int(np.argmax(sum(arm.totals[-1] for arm in self._arms)))
        return face, f"the most frequent face, {self._empty.faces[face]!r}"

    def _estimate_cells(self, steps: Array, mass: float) -> tuple[dict[str, list[str]], str]:
        mean, std, ends, note = self.mean()[steps], self.std()[steps], self.eti(mass, steps), ""
        if self._empty.faces:
            face, which = self._shown_face()
            mean, std, ends = mean[:, face], std[:, face], ends[:, face]
            note = f"Estimates are for {which}."
        unit = unit_of(self.problem)
        cells = {
            "mean": [number(m, s, unit) for m, s in zip(mean, std, strict=True)],
            "sd": [number(s, s, unit.of_difference) for s in std],
            f"{percent(mass)} interval": [
                interval(e, s, unit) for e, s in zip(ends, std, strict=True)
            ],
        }
        return cells, note


def estimate_columns(problem: Counts, mean: Array, std: Array, eti: Array) -> dict[str, Array]:
    """A series of posteriors as four columns for each scalar of the problem."""
    series = {"mean": mean, "std": std, "eti_low": eti[..., 0], "eti_high": eti[..., 1]}
    return {
        name + index: values.reshape(len(values), -1)[:, column]
        for column, index in enumerate(_indices(problem))
        for name, values in series.items()
    }


def _indices(problem: Counts) -> list[str]:
    """What follows a column's name for each scalar, such as "[new, red]". A coin needs none."""
    (parameter,) = problem.parameters
    return [scalar.removeprefix(parameter.name) for scalar in parameter.scalars]


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:,.14g}"
