"""Are the Deterministics that came with the draws what the model makes of those draws?

Each is computed again from the free variables, d = f(x), and compared draw by draw. Nothing is
random here, so the test spends none of alpha. It allows only for rounding: of d when it was stored,
of x when it was stored, and in the sampler's own arithmetic.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...display import number
from ...problems import Array
from ...problems.density import DensityProblem
from ..samples import SINGLE_PRECISION, Samples, rounding_slack
from ..verdict import Finding

_IN_SD = 1e-3
"""Programs solve an ODE, or factorise a nearly singular matrix, a little differently. This many
posterior sd allows for that, and is a fiftieth of the shift that 10,000 draws could show."""
_TRIALS, _REACH = 8, 16
"""Rounding's effect on f is found by moving x in 8 random directions, by 16 times its rounding.
All 8 then move f by less than the true rounding did with a chance under 1e-9."""
_BLOCK = 2_000_000
"""Numbers that are recomputed at once, so that fitted values need no second copy in memory."""
_MAX_NAMED = 3


@dataclass(frozen=True)
class DeterministicsFinding(Finding):
    """`at_fault` names the Deterministics that differ from their recomputed values."""

    at_fault: tuple[str, ...] = ()


def judge_deterministics(problem: DensityProblem, samples: Samples) -> DeterministicsFinding:
    """Compare every Deterministic in `samples`, and say which other variables were not judged."""
    found = {name: _compare(problem, samples, name) for name in samples.deterministics}
    wrong = {name: each.reason for name, each in found.items() if each.verdict == "disagree"}
    if wrong:
        said = [*wrong.values()][:_MAX_NAMED]
        if len(wrong) > _MAX_NAMED:
            said.append(f"{len(wrong) - _MAX_NAMED:,} more Deterministics are wrong too.")
        return DeterministicsFinding("disagree", " ".join(said), tuple(wrong))
    for each in found.values():
        if each.verdict == "inconclusive":
            return DeterministicsFinding("inconclusive", each.reason)

    said = []
    if found:
        said.append(f"Recomputing {_listed([*found])} gives the stored values.")
    if samples.others:
        said.append(
            f"The free variables do not determine {_listed([*samples.others])} in this model, so "
            "nothing was checked there."
        )
    return DeterministicsFinding("agree", " ".join(said))


def _compare(problem: DensityProblem, samples: Samples, name: str) -> Finding:
    count = math.prod(samples.shape)
    stored = samples.deterministics[name].reshape(count, -1)
    points, slack = _points_and_slack(problem, samples)
    # Blocks take every so many draws, so that each has the spread of them all.
    blocks = max(math.ceil(stored.size / _BLOCK), 1)
    wrong_draws, unknown_draws, example = 0, 0, ""
    for start in range(min(blocks, count)):
        rows = slice(start, None, blocks)
        right = _recomputed(problem, name, points[rows])
        wrong = _beyond_rounding(problem, name, stored[rows], right, points[rows], slack[rows])
        unknown = np.isnan(right) & ~np.isnan(stored[rows])
        wrong_draws += int(wrong.any(axis=1).sum())
        unknown_draws += int(unknown.any(axis=1).sum())
        if wrong.any() and not example:
            example = _example(problem, name, stored[rows], right, wrong)
    if wrong_draws:
        reason = (
            f"The Deterministic {name} does not follow from the free variables in "
            f"{wrong_draws:,} of the {count:,} draws: {example}."
        )
        return Finding("disagree", reason)
    if unknown_draws:
        reason = f"The Deterministic {name} could not be recomputed in {unknown_draws:,} draws."
        return Finding("inconclusive", reason)
    return Finding("agree", "")


def _points_and_slack(problem: DensityProblem, samples: Samples) -> tuple[Array, Array]:
    """The draws in rows, and how far rounding may have moved each. Whole numbers are exact."""
    points, slack = samples.rows(), samples.rows("slack")
    slack[:, problem.columns(*problem.discrete)] = 0
    return points, slack


def _recomputed(problem: DensityProblem, name: str, points: Array) -> Array:
    return problem.deterministics(points, [name])[name].reshape(len(points), -1)


def _beyond_rounding(
    problem: DensityProblem, name: str, stored: Array, right: Array, points: Array, slack: Array
) -> Array:
    """Whether each stored value is further from the `right` one than rounding can explain."""
    with np.errstate(invalid="ignore", over="ignore"):
        gap = np.where((stored == right) | np.isnan(right), 0, np.abs(stored - right))
        finite = np.where(np.isfinite(right), right, 0)
        # Half the central 68% is the sd of a normal, and a heavy tail cannot inflate it.
        low, high = np.quantile(finite, [0.16, 0.84], axis=0)
        allowed = SINGLE_PRECISION * np.abs(finite) + _IN_SD * (high - low) / 2
        suspect = ~(gap <= allowed).all(axis=1)
        if not suspect.any():
            return np.zeros(stored.shape, dtype=bool)

        # Two distinct short numbers may be rounded ones. A lone one, such as 0, is taken as it is.
        allowed += rounding_slack(np.nan_to_num(stored, posinf=0, neginf=0), few=2)
        rng, effect = np.random.default_rng(0), np.zeros_like(right[suspect])
        for _ in range(_TRIALS):
            step = _REACH * slack[suspect] * rng.standard_normal(slack[suspect].shape)
            # A step function of the draws may jump on one side only.
            for moved in (points[suspect] + step, points[suspect] - step):
                effect = np.fmax(effect, np.abs(_recomputed(problem, name, moved) - right[suspect]))
        allowed[suspect] += effect
        return np.asarray(~(gap <= allowed))


def _example(problem: DensityProblem, name: str, stored: Array, right: Array, wrong: Array) -> str:
    row, column = np.argwhere(wrong)[0]
    (scalars,) = (each.scalars for each in problem.derived if each.name == name)
    theirs, ours = float(stored[row, column]), float(right[row, column])
    scale = abs(theirs - ours) if math.isfinite(theirs - ours) else 1
    return (
        f"one has {scalars[column]} = {number(theirs, scale)}, "
        f"where the model gives {number(ours, scale)}"
    )


def _listed(names: list[str]) -> str:
    listed = ", ".join(names[:_MAX_NAMED])
    more = len(names) - _MAX_NAMED
    return f"{listed} and {more:,} more" if more > 0 else listed
