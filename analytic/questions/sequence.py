"""The posterior and the Bayes factor after every observation or batch."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...display import Block, Result, Table, from_log, interval, number, percent, plain
from ...problems import Array, Coin, Die, Fair
from ...problems import validation as valid
from ...problems.coin import counted
from ...problems.ordered import Kind, running_counts
from ..coin import CoinPosterior
from ..die import DiePosterior
from ..summary import estimate_columns
from .sequence_steps import Steps


def sequence(
    observations: Any,
    prior: Any = None,
    *,
    against: Any = Fair(),  # noqa: B008 (priors are immutable)
    kind: Kind = "flips",
    faces: Any = None,
    success: Any = None,
    every: int = 1,
) -> "Trajectory":
    """p(θ | x₁, ..., x_i) and log(P(x₁, ..., x_i | prior) / P(x₁, ..., x_i | against)) for all i.

    Parameters
    ----------
    observations
        The data in order.
    prior, against
        The prior that learns (uniform by default), and its rival in the Bayes factor.
    kind
        "flips" as `Coin.from_flips` takes them; "rolls" as `Die.from_rolls` does; "positions" in
        `faces`, from 0; or "batches", rows of (heads, tails) or of one count for each of `faces`.
    faces
        A die's faces, or their number.
    success
        The flip that counts as heads.
    every
        Make one step of this many observations. The last step takes what is left.

    Examples
    --------
    >>> path = sequence("HHTH")
    >>> path.mean().round(3), np.exp(path.log_bayes_factor).round(3)
    (array([0.667, 0.75 , 0.6  , 0.667]), array([1.   , 1.333, 0.667, 0.8  ]))
    """
    problem, counts = running_counts(observations, kind, prior, faces, success, every)
    return Trajectory(problem, replace(problem, prior=against), counts)


class Trajectory(Result):
    """What `sequence` returns: arrays with a row for each step, and for a die a column a face.

    Where the prior gives the data no probability, means, sds and intervals are NaN.

    Attributes
    ----------
    problem, against
        The coin or die with all the data, and the rival prior.
    counts, trials
        The running totals of each outcome, and of all.
    log_evidence
        log P(the counts so far).
    log_bayes_factor
        Of the problem's prior over `against`.
    """

    def __init__(self, problem: Coin | Die, rival: Coin | Die, counts: Array) -> None:
        self.problem, self.against, self.counts = problem, rival.prior, counts
        self.trials: Array = counts.sum(axis=1)
        self._steps, rivals = Steps(problem, counts), Steps(rival, counts)
        self.log_evidence = self._steps.log_evidence()
        with np.errstate(invalid="ignore"):
            self.log_bayes_factor: Array = self.log_evidence - rivals.log_evidence()

    def __len__(self) -> int:
        return len(self.counts)

    def posterior(self, step: int = -1) -> CoinPosterior | DiePosterior:
        """The full posterior after a step, which counts from 0, or back from the end."""
        step = valid.count("step", step, -len(self), len(self) - 1)
        return self._steps.solve(self.counts[step])

    def mean(self) -> Array:
        """The posterior mean after each step."""
        return self._squeezed(self._steps.moments[..., 0])

    def std(self) -> Array:
        """The posterior standard deviation after each step."""
        return self._squeezed(self._steps.moments[..., 1])

    def eti(self, mass: float = 0.95, steps: Any = slice(None)) -> Array:
        """The equal-tailed interval, along a last axis, after all steps or those indexed."""
        counts = self.counts[steps]
        ends = self._steps.intervals(np.atleast_2d(counts), valid.share("mass", mass))
        return np.asarray(self._squeezed(ends)[0 if counts.ndim == 1 else ...])

    def spread(self, most: int) -> Array:
        """The indices of up to `most` steps, dense at the start, where most changes."""
        if len(self) <= most:
            return np.arange(len(self))
        early, even = np.geomspace(1, len(self), most // 2), np.linspace(1, len(self), most // 2)
        return np.asarray(np.union1d(early.round(), even.round()) - 1, dtype=int)

    def columns(self, mass: float = 0.95) -> dict[str, Any]:
        """One row for each step, unrounded."""
        faces = self.problem.faces if isinstance(self.problem, Die) else None
        names = ("heads", "tails") if faces is None else [f"count[{face}]" for face in faces]
        return {
            "trials": self.trials,
            **dict(zip(names, self.counts.T, strict=True)),
            **estimate_columns(self.problem, self.mean(), self.std(), self.eti(mass)),
            "log_evidence": self.log_evidence,
            "log_bayes_factor": self.log_bayes_factor,
        }

    def to_dict(self, mass: float = 0.95) -> dict[str, Any]:
        summary = {
            **self.problem.to_dict(),
            "against": str(self.against),
            "mass": mass,
            "trials": self.trials,
            "mean": self.mean(),
            "std": self.std(),
            "eti": self.eti(mass),
            "log_evidence": self.log_evidence,
            "log_bayes_factor": self.log_bayes_factor,
        }
        return dict(plain(summary))

    def blocks(self, mass: float = 0.95) -> list[Block]:
        steps = self.spread(20)
        mean, std, ends = self.mean()[steps], self.std()[steps], self.eti(mass, steps)
        note = (
            f"{counted(len(self), 'step')}{f', {len(steps)} shown' * (len(steps) < len(self))}. "
            f"A Bayes factor above 1 favours this prior over {self.against}."
        )
        if isinstance(self.problem, Die):
            face = int(np.argmax(self.problem.counts))
            mean, std, ends = mean[:, face], std[:, face], ends[:, face]
            note += f" Estimates are for the most frequent face, {self.problem.faces[face]!r}."
        rows = [
            (f"{self.trials[i]:,}", number(m, s), number(s, s), interval(e, s), from_log(factor))
            for i, m, s, e, factor in zip(
                steps, mean, std, ends, self.log_bayes_factor[steps], strict=True
            )
        ]
        header = ("trials", "mean", "sd", f"{percent(mass)} interval", "Bayes factor")
        return [str(self.problem), note, Table(header, rows, labels=0)]

    def _squeezed(self, values: Array) -> Array:
        return values[:, 0] if isinstance(self.problem, Coin) else values
