"""What `sequence` returns: a posterior for each step."""

from typing import Any

import numpy as np

from ...display import Block, Result, Table, from_log, interval, number, percent, plain
from ...problems import Array, Die, Prior, Rate
from ...problems import validation as valid
from ..posterior import Posterior, posterior_of
from .steps import Steps

MAX_PRINTED = 20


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

    def __init__(self, empty: Any, rival: Any, counts: Array, dates: Array | None) -> None:
        self.counts, self.dates = counts, dates
        self.trials: Array = counts[:, 1] if isinstance(empty, Rate) else counts.sum(axis=1)
        self._steps, self._rival = steps_of(empty, counts), rival
        self.against: Prior | None = rival and rival.prior
        self.problem = self.posterior().problem
        self.log_evidence: Array = self._steps.moments[0]
        self.log_bayes_factor: Array = log_ratio(self.log_evidence, rival, counts)

    def __len__(self) -> int:
        return len(self.counts)

    def posterior(self, step: int = -1) -> Posterior:
        """The full posterior after a step, which counts from 0, or back from the end."""
        return self._posterior(self.counts[valid.count("step", step, -len(self), len(self) - 1)])

    def mean(self) -> Array:
        """The posterior mean after each step."""
        return self._moment(1)

    def std(self) -> Array:
        """The posterior standard deviation after each step."""
        return self._moment(2)

    def eti(self, mass: float = 0.95, steps: Any = slice(None)) -> Array:
        """The equal-tailed interval, along a last axis, after all steps or those indexed."""
        chosen = np.arange(len(self))[steps]
        ends = self._eti(self.counts[np.atleast_1d(chosen)], valid.share("mass", mass))
        return ends if chosen.ndim else ends[0]

    def spread(self, most: int) -> Array:
        """The indices of up to `most` steps, dense at the start, where most changes."""
        if len(self) <= most:
            return np.arange(len(self))
        early, even = np.geomspace(1, len(self), most // 2), np.linspace(1, len(self), most // 2)
        return np.asarray(np.union1d(early.round(), even.round()) - 1, dtype=int)

    def stated_problems(self) -> list[Any]:
        """A single problem under each prior that was given."""
        return [self.problem, *filter(None, [self._rival])]

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        """One row for each step, unrounded."""
        return {
            **self._progress(),
            **self._count_columns(),
            **estimate_columns(self._labels(), self.mean(), self.std(), self.eti(mass)),
            "log_evidence": self.log_evidence,
            "log_bayes_factor": self.log_bayes_factor,
        }

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        summary = {
            **self.problem.to_dict(),
            "against": self.against and str(self.against),
            "mass": mass,
            "trials": self.trials,
            **({} if self.dates is None else {"dates": self._progress()["date"]}),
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
            title: [
                value if isinstance(value, str) else f"{value:,.14g}" for value in values[steps]
            ]
            for title, values in self._progress().items()
        }
        estimates, note = self._estimate_cells(steps, mass)
        notes = [f"{valid.counted(len(self), 'step')}{shown}.", note]
        if not np.isnan(self.log_bayes_factor).all():
            estimates["Bayes factor"] = [from_log(value) for value in self.log_bayes_factor[steps]]
            notes.insert(1, f"A Bayes factor above 1 favours {self.describe_factor()}.")
        rows = list(zip(*cells.values(), *estimates.values(), strict=True))
        table = Table([*cells, *estimates], rows, labels=len(cells) - 1)
        return [str(self.problem), " ".join(filter(None, notes)), table]

    def describe_factor(self) -> str:
        """What the Bayes factor sets against what."""
        return f"this prior over {self.against.describe() if self.against else 'no rival'}"

    def _posterior(self, counts: Array) -> Posterior:
        return self._steps.start.given(counts)

    def _moment(self, which: int) -> Array:
        return self._steps.moments[which]

    def _eti(self, counts: Array, mass: float) -> Array:
        return self._steps.eti(counts, mass)

    def _progress(self) -> dict[str, Array]:
        dated = {} if self.dates is None else {"date": self.dates.astype(str)}
        return dated | {"exposure" if "exposure" in self.problem.data() else "trials": self.trials}

    def _labels(self) -> list[str]:
        """What the estimates of one step are about, if there are several."""
        return list(getattr(self.problem, "faces", ()))

    def _count_columns(self) -> dict[str, Array]:
        names = [f"count[{face}]" for face in self._labels()] or list(self.problem.data())
        return dict(zip(names, self.counts.T, strict=True))

    def _estimate_cells(self, steps: Array, mass: float) -> tuple[dict[str, list[str]], str]:
        mean, std, ends, note = self.mean()[steps], self.std()[steps], self.eti(mass, steps), ""
        if isinstance(self.problem, Die):
            face = int(np.argmax(self.problem.counts))
            mean, std, ends = mean[:, face], std[:, face], ends[:, face]
            note = f"Estimates are for the most frequent face, {self.problem.faces[face]!r}."
        cells = {
            "mean": list(map(number, mean, std)),
            "sd": list(map(number, std, std)),
            f"{percent(mass)} interval": list(map(interval, ends, std)),
        }
        return cells, note


def steps_of(empty: Any, totals: Array) -> Steps:
    """The posteriors of a problem's prior along these totals."""
    return Steps(posterior_of(empty), totals)  # type: ignore[arg-type]


def log_ratio(log_evidence: Array, rival: Any, totals: Array) -> Array:
    """`log_evidence`, less that of the same totals under a rival problem's prior."""
    if rival is None:
        return np.full(len(totals), np.nan)
    with np.errstate(invalid="ignore"):
        return np.asarray(log_evidence - steps_of(rival, totals).moments[0])


def estimate_columns(labels: Any, mean: Array, std: Array, eti: Array) -> dict[str, Array]:
    """A series of posteriors as four columns, or as four for each of some labels."""
    series = {"mean": mean, "std": std, "eti_low": eti[..., 0], "eti_high": eti[..., 1]}
    if not labels:
        return series
    return {
        f"{name}[{label}]": values.reshape(len(values), -1)[:, index]
        for index, label in enumerate(labels)
        for name, values in series.items()
    }
