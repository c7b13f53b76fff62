"""How the Bayes factor and the interval move as the prior's strength varies."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...display import Block, Result, Table, from_log, interval, number, percent, plain
from ...display.progress import report
from ...problems import Array, Coin, Die, Point, Prior, Rate, Single
from ...problems import validation as valid
from ..posterior import posterior_of
from ..summary import MAX_ROWS, unit_of
from .strength import One, strength, with_strength
from .trajectory import estimate_columns

MAX_STRENGTHS = 1_000
"""A limit on work: each is a problem to solve."""
EVEN = 1e-9
"""A log Bayes factor nearer 0 than this is within the accuracy of an evidence."""


def sensitivity(
    problem: Coin | Die | Rate,
    strengths: Iterable[float] | None = None,
    *,
    against: Any = None,
    mass: float = 0.95,
) -> "Sensitivity":
    """Solve a problem again under weaker and stronger priors. See `ob.sensitivity`."""
    if not isinstance(problem, Single):
        wanted = "a Coin, a Die or a Rate, or else a model"
        raise ValueError(f"sensitivity needs {wanted}, not {valid.shown(problem)}")
    mass, own = valid.share("mass", mass), strength(problem)
    if strengths is None:
        problems = _default_problems(problem, own)
        strengths = list(problems)
    else:
        given = valid.listed("strengths", strengths, MAX_STRENGTHS)
        strengths = [valid.positive("each of strengths", value) for value in given]
        if not strengths:
            raise ValueError("there must be at least one strength, but strengths is empty")
        problems = {value: with_strength(problem, value) for value in strengths}
    rival = replace(problem, prior=_default_rival(problem) if against is None else against)
    if not rival.prior.proper:
        raise valid.refusal("against", f"is {rival.prior}, which is improper and has no evidence")
    posteriors = []
    for done, value in enumerate(strengths):
        report("solving at each strength", done / len(strengths))
        posteriors.append(posterior_of(problems[value]))
    log_evidence = np.array([post.log_evidence for post in posteriors])
    return Sensitivity(
        problem=problem,
        against=rival.prior,
        mass=mass,
        strength=own,
        strengths=np.array(strengths),
        priors=tuple(post.problem.prior for post in posteriors),
        mean=np.array([post.mean() for post in posteriors]),
        std=np.array([post.std() for post in posteriors]),
        eti=np.array([post.eti(mass) for post in posteriors]),
        log_evidence=log_evidence,
        log_bayes_factor=log_evidence - posterior_of(rival).log_evidence,
    )


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity(Result):
    """What `sensitivity` returns: a row for each strength, and for a die a column a face."""

    problem: Coin | Die | Rate
    against: Prior
    mass: float
    strength: float
    """That of the problem's own prior."""
    strengths: Array
    priors: tuple[Prior, ...]
    mean: Array
    std: Array
    eti: Array
    log_evidence: Array
    log_bayes_factor: Array
    """Of each of `priors` over `against`."""

    def columns(self) -> dict[str, Any]:
        """One row for each strength, unrounded."""
        return {
            "strength": self.strengths,
            "prior": list(map(str, self.priors)),
            **estimate_columns(self.problem, self.mean, self.std, self.eti),
            "log_evidence": self.log_evidence,
            "log_bayes_factor": self.log_bayes_factor,
        }

    def to_dict(self) -> dict[str, Any]:
        summary = {name: value for name, value in vars(self).items() if name != "problem"}
        summary |= {"against": str(self.against), "priors": list(map(str, self.priors))}
        return {**self.problem.to_dict(), **plain(summary)}

    def blocks(self) -> list[Block]:
        mean, std, ends = self.mean, self.std, self.eti
        unit = unit_of(self.problem)
        note = (
            f"Strength is the number of {self.problem.counted} that a prior is worth; "
            f"this one's is {number(self.strength)}. A Bayes factor above 1 favours it "
            f"over {self.against.describe()}."
        )
        if self.problem.faces:
            face = int(np.argmax(np.ptp(mean, axis=0)))
            mean, std, ends = mean[:, face], std[:, face], ends[:, face]
            note += f" Estimates are for the face that moves most, {self.problem.faces[face]!r}."
        rows = [
            (number(value), number(m, s, unit), interval(e, s, unit), from_log(factor))
            for value, m, s, e, factor in zip(
                self.strengths, mean, std, ends, self.log_bayes_factor, strict=True
            )
        ]
        header = ("strength", "mean", f"{percent(self.mass)} interval", "Bayes factor")
        table = Table(header, rows[:MAX_ROWS], labels=0, omitted=len(rows[MAX_ROWS:]))
        return [str(self.problem), note, table, self._conclusion()]

    def _conclusion(self) -> str:
        factors = self.log_bayes_factor
        low, high = (
            f"{from_log(factors[i])} (strength {number(self.strengths[i])})"
            for i in (np.argmin(factors), np.argmax(factors))
        )
        above, below = (factors > EVEN).any(), (factors < -EVEN).any()
        if above and below:
            reading = "which prior the data favour depends on the strength"
        elif above or below:
            reading = f"the data never favour {self.against.describe() if above else 'this prior'}"
        else:
            reading = "the data favour neither prior"
        return f"The Bayes factor runs from {low} to {high}: in this range, {reading}."


def _default_rival(problem: Single) -> Prior:
    """Where no value is fair, as for a rate, the prior's own best guess stands in."""
    if problem.fair:
        return problem.fair
    mean = posterior_of(problem.without_data()).mean()
    if mean == np.inf:
        raise valid.refusal("against", "is needed, because the prior's mean is past any double")
    return Point(float(f"{mean:.12g}"))


def _default_problems(problem: One, own: float) -> dict[float, One]:
    """The problem at each round strength that its kind of prior can take."""
    lowest, highest = min(1, own / 10), 10 * max(10, own, sum(problem.counts))
    powers = range(math.floor(math.log10(lowest)), math.ceil(math.log10(highest)) + 1)
    round_numbers = (float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5))
    problems = {own: problem}
    for value in round_numbers:
        if lowest <= value <= highest and not math.isclose(value, own):
            with suppress(ValueError):
                problems[value] = with_strength(problem, value)
    return dict(sorted(problems.items()))
