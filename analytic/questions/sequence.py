"""The posterior and the Bayes factor after every observation, batch or date."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...display.progress import progress
from ...problems import (
    Array,
    ByGroup,
    Coin,
    Coins,
    Dice,
    Die,
    Groups,
    Rate,
    Rates,
    RowCounts,
    Words,
)
from ...problems import validation as valid
from ...problems.die import levels
from .arms import ArmsTrajectory
from .observations import ObservationKind, arms_of, periods_of, read, running_totals
from .steps import RunningPosterior
from .trajectory import Trajectory

MAX_TESTED = 1_000_000
"""The most steps × arms that are tested for overdispersion, which then takes about a second."""


def sequence(
    observations: Any,
    prior: Any = None,
    *,
    against: Any = None,
    kind: ObservationKind = "flips",
    faces: Any = None,
    success: Any = None,
    every: int = 1,
    by: Any = None,
    dates: Any = None,
    words: Words | None = None,
    progressbar: bool = True,
) -> Trajectory:
    """p(θ | x₁, ..., x_i) and log(P(x₁, ..., x_i | prior) / P(x₁, ..., x_i | against)) for all i.

    Parameters
    ----------
    observations
        The data in order. Batches with labelled columns are matched by their labels.
    prior
        The prior that learns; by default the problem's own default.
    against
        The rival prior in the Bayes factor: by default fair for a coin or a die, and none for a
        rate. With `by`, the rival is one parameter shared by all arms, and this is its prior.
    kind
        "flips" as `Coin.from_flips` takes them; "rolls" as `Die.from_rolls` does; "positions" in
        `faces`, from 0; "batches", rows of (heads, tails) or of one count for each of `faces`; or
        "events", rows of (events, exposure).
    faces
        A die's faces, or their number.
    success
        The flip that counts as heads.
    every
        Make one step of this many observations, or dates. The last step takes what is left.
    by
        The arm of each observation. Each arm is then followed on its own.
    dates
        The date of each observation: dates, numbers or ISO text. Each date is one step.
    words
        What a table calls its data, as a reading's `series` has it.
    progressbar
        Whether to show progress, in a terminal or a notebook, once two seconds have passed. It
        holds for the result's own methods too.

    Returns
    -------
    Trajectory
        Arrays with a row for each step.

    Raises
    ------
    ValueError
        If there are no observations, one cannot be read, or there are too many steps.

    Examples
    --------
    >>> path = sequence("HHTH")
    >>> path.mean().round(3), np.exp(path.log_bayes_factor).round(3)
    (array([0.667, 0.75 , 0.6  , 0.667]), array([1.   , 1.333, 0.667, 0.8  ]))
    """
    valid.refuse_model("sequence", observations, "flips, rolls or counts, in order")
    every = valid.count("every", every, 1)
    with progress("Following the sequence", show=progressbar):
        rows, empty = read(observations, kind, faces, success)
        empty = replace(empty, words=words or empty.words)
        count = len(rows)
        if not count:
            raise ValueError("there are no observations")
        period = np.arange(count)
        if dates is not None:
            dates, period = periods_of(dates, observations, count)
            ends_of_full_steps = dates[every - 1 : -1 : every]
            dates = np.append(ends_of_full_steps, dates[-1:])
        names, arm = ((), 0) if by is None else arms_of(by, observations, count)
        width = len(empty.faces or empty.data())
        totals = running_totals(rows, width, period // every, arm, len(names) or 1)

        problem: Any = (
            _groups(empty, names, prior, totals) if names else replace(empty, prior=prior)
        )
        if against is None and not isinstance(problem.prior, ByGroup):
            against = problem.prior if names else problem.fair
        rival: Any = None if against is None else replace(empty, prior=against)
        if kind == "rolls" and faces is None and levels(observations) is None:
            # Nothing fixes the order of the faces, so no prior may go by position.
            dice = [*map(problem.group, range(len(names)))] if names else [problem]
            for die in filter(None, [*dice, rival]):
                die.require_stated_order()
        if names:
            return ArmsTrajectory(problem, rival, totals, dates)
        return Trajectory([RunningPosterior(problem, totals[:, 0])], rival, totals[:, 0], dates)


def _groups(empty: Coin | Die | Rate, names: Any, prior: Any, totals: Array) -> Groups:
    """Groups of problems like `empty`, from running totals. Each step is one of their rows."""
    if empty.faces:
        return Dice(totals[-1].tolist(), names, empty.faces, prior, words=empty.words)
    steps, arms, width = totals.shape
    rows = None
    if steps * arms <= MAX_TESTED:
        counts = np.diff(totals, axis=0, prepend=0).reshape(-1, width).astype(float)
        # Single flips cannot vary more than chance allows.
        if isinstance(empty, Rate) or counts.sum(axis=1).max() > 1:
            rows = RowCounts(counts, np.tile(np.arange(arms), steps))
    first, second = totals[-1].T.tolist()
    kind = Rates if isinstance(empty, Rate) else Coins
    return kind(first, second, names, prior, words=empty.words, rows=rows)
