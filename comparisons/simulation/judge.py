"""The verdict of a calibration: Student's t of each statistic's mean across the simulations.

The simulations are independent however the chains behave, so no effective sample size is needed.
"""

import math

import numpy as np
from scipy.special import stdtr

from ...problems import Array
from ..verdict import Finding
from .study import LOG_LIKELIHOOD
from .totals import DRAW_FAULTS, FaultPhrases, Totals

MIN_SIMULATIONS = 20
"""Fewer may show a fault, but cannot show that there is none."""
MAX_AUTOCORRELATION = 0.1
"""Of thinned draws. Past it, a right sampler's ranks pile up at both ends."""

FAMILIES = {
    "draws": "exact CDF at the draws",
    "ranks": "ranks of the true value",
    "truth": "exact CDF at the true value",
    "dependence": "dependence",
    "refits": "repeated fits of one data set",
}
# A rank is low where the draws are high, so the words for its mean and its spread are reversed.
_RANK_FAULTS = [
    FaultPhrases("are too high", "are too low"),
    FaultPhrases("are too wide", "are too narrow"),
    *DRAW_FAULTS[2:4],
]
_FIT_FAULTS = FaultPhrases("fit the data too closely", "fit the data too loosely, or ignore them")


def judge(totals: Totals, names: list[str], alpha: float) -> tuple[Finding, dict[str, float]]:
    """The verdict, and each family's smallest p-value times the number of tests in all."""
    t = {} if totals.fault else _t_statistics(totals)
    tests = sum(values.size for values in t.values())
    # Any solved simulation of a PyMC model might be fitted again, and each counts as one test.
    tests += totals.solved if LOG_LIKELIHOOD in names else 0
    least = {
        family: 2 * stdtr(_count(totals, family) - 1, -np.abs(values).max())
        for family, values in t.items()
    }
    if totals.refit and not totals.fault:
        least["refits"] = totals.refit.p_value
    p_values = {family: min(float(tests * p), 1) for family, p in least.items()}
    failing = [family for family in p_values if p_values[family] < alpha]

    found = _conclusion(totals, names, t, failing, tests)
    said = [found.reason]
    if totals.first_failure:
        first = f"The first was {totals.first_failure.rstrip('.')}."
        said.append(f"Of {totals.simulations:,} fits, {totals.failed:,} failed. {first}")
    if totals.diverged:
        said.append(f"In {totals.diverged:,} of the fits, over 1% of the transitions diverged.")
    return Finding(found.verdict, " ".join(said).strip()), p_values


def _count(totals: Totals, family: str) -> int:
    """The number of simulations behind a family of tests."""
    return totals.fitted if family == "ranks" else totals.solved


def _t_statistics(totals: Totals) -> dict[str, Array]:
    """For each family, a (scalar, statistic) array that is near 0 if the sampler is right."""
    found = {}
    for family in FAMILIES:
        count = _count(totals, family)
        if count > 1 and family in totals.sums and totals.squares[family].any():
            mean = totals.sums[family] / count
            variance = (totals.squares[family] - count * mean**2) / (count - 1)
            # For a right sampler, these two families are known to have a variance of 1.
            least = 1 if family in ("ranks", "truth") else 1e-9
            found[family] = mean / np.sqrt(np.maximum(variance, least) / count)
    return found


def _conclusion(
    totals: Totals, names: list[str], t: dict[str, Array], failing: list[str], tests: int
) -> Finding:
    if totals.fault:
        return Finding("disagree", totals.fault)
    slow = _slow_chains(totals, names)
    of_ranks = _rank_fault(names, t["ranks"]) if "ranks" in failing and not slow else ""
    if exact := _exact_fault(totals, names, t, failing):
        # Only a PyMC model's ranks add anything, by their log likelihood and their number.
        more = of_ranks if LOG_LIKELIHOOD in names else ""
        return Finding("disagree", f"{exact} {more}".strip())
    if slow:
        return Finding("inconclusive", slow)
    if of_ranks:
        return Finding("disagree", of_ranks)
    if totals.failed:  # Those may be just the data sets that would have shown a fault.
        return Finding("inconclusive", "")
    if totals.fitted < MIN_SIMULATIONS:
        reason = f"No test failed, but a verdict needs {MIN_SIMULATIONS} simulations."
        return Finding("inconclusive", reason)
    if LOG_LIKELIHOOD not in names:
        return Finding("agree", f"Ranks and exact CDF values are uniform in all {tests:,} tests.")
    reason = f"Ranks, the log likelihood's too, are uniform in all {tests:,} tests."
    if totals.solved:
        reason = (
            f"Ranks are uniform, and so are exact CDF values in the {totals.solved:,} simulations "
            f"that were solved: all {tests:,} tests pass."
        )
    return Finding("agree", reason)


def _exact_fault(totals: Totals, names: list[str], t: dict[str, Array], failing: list[str]) -> str:
    """The most telling of the failed tests that use the exact posterior, in words."""
    blind = "" if "ranks" in failing else " Ranks alone would have passed them."
    if "truth" in failing:
        scalar, _ = _worst(t["truth"])
        return f"The exact posterior of {names[scalar]} is itself miscalibrated."
    if "draws" in failing:
        scalar, statistic = _worst(t["draws"])
        how = DRAW_FAULTS[statistic].of(t["draws"][scalar, statistic])
        return f"The draws of {names[scalar]} {how}.{blind}"
    if totals.refit and "refits" in failing:
        return f"{totals.refit.reason}{blind}"
    if "dependence" in failing:
        return "Each marginal looks right, but the draws have the wrong dependence."
    return ""


def _slow_chains(totals: Totals, names: list[str]) -> str:
    if not totals.fitted:
        return ""
    lagged = totals.sums["autocorrelation"] / totals.fitted
    if lagged.max() <= MAX_AUTOCORRELATION + 1 / math.sqrt(totals.fitted):
        return ""
    return f"The chains of {names[lagged.argmax()]} move too slowly for ranks: take more draws."


def _rank_fault(names: list[str], t: Array) -> str:
    scalar, statistic = _worst(t)
    if names[scalar] == LOG_LIKELIHOOD:  # Only its mean rank has a plain meaning.
        how = _FIT_FAULTS.of(t[scalar, 0])
    else:
        how = _RANK_FAULTS[statistic].of(t[scalar, statistic])
    return f"The ranks of the true {names[scalar]} are not uniform: the draws {how}."


def _worst(t: Array) -> tuple[int, int]:
    """The scalar and the statistic whose t is largest in size."""
    scalar, statistic = np.unravel_index(np.abs(t).argmax(), t.shape)
    return int(scalar), int(statistic)
