"""Student's t across simulations, which are independent however the chains behave."""

import math

import numpy as np
from scipy.special import stdtr

from ...problems import Array
from ..verdict import Finding
from .study import LOG_LIKELIHOOD
from .totals import Totals

MIN_SIMULATIONS = 20
"""Fewer may show a fault, but cannot show that there is none."""
MAX_AUTOCORRELATION = 0.1
"""Of thinned draws. Past it, a right sampler's ranks pile up at both ends."""

FAMILIES = {
    "draws": "exact CDF at the draws",
    "ranks": "ranks of the true value",
    "truth": "exact CDF at the true value",
    "dependence": "dependence",
}
# What each statistic of the draws means when it is too low, and too high.
_FAULTS = [
    ("are shifted down", "are shifted up"),
    ("are too narrow", "are too wide, or do not follow the data"),
    ("are wrongly skewed",) * 2,
    ("have the wrong tails",) * 2,
    ("follow the data too little, as under a stronger prior", "follow the data too closely"),
]
# The same for the ranks, which are low where the draws are high.
_RANK_FAULTS = [("are too high", "are too low"), ("are too wide", "are too narrow"), *_FAULTS[2:4]]
_FIT_FAULTS = ("fit the data too closely", "fit the data too loosely, or ignore them")


def judge(totals: Totals, names: list[str], alpha: float) -> tuple[Finding, dict[str, float]]:
    """The verdict, and each family's smallest p-value times the number of tests in all."""
    t = _t_statistics(totals) if totals.fitted > 1 and not totals.fault else {}
    tests = sum(values.size for values in t.values())
    tails = {key: stdtr(totals.fitted - 1, -np.abs(values).max()) for key, values in t.items()}
    p_values = {key: min(float(2 * tests * tail), 1) for key, tail in tails.items()}
    failing = {key: t[key] for key in t if p_values[key] < alpha}
    found = Finding("disagree", totals.fault) if totals.fault else _fault(totals, names, failing)
    if not found and totals.failed:  # perhaps on just the data sets that would have shown a fault
        found = Finding("inconclusive", "")
    elif not found and totals.fitted < MIN_SIMULATIONS:
        reason = f"No test failed, but a verdict needs {MIN_SIMULATIONS} simulations."
        found = Finding("inconclusive", reason)
    elif not found:
        what = "Ranks and exact CDF values" if "truth" in t else "Ranks, the log likelihood's too,"
        found = Finding("agree", f"{what} are uniform in all {tests:,} tests.")

    said = [found.reason]
    if totals.first_failure:
        first = f"The first was {totals.first_failure.rstrip('.')}."
        said.append(f"Of {totals.simulations:,} fits, {totals.failed:,} failed. {first}")
    if totals.diverged:
        said.append(f"In {totals.diverged:,} of the fits, over 1% of the transitions diverged.")
    return Finding(found.verdict, " ".join(said).strip()), p_values


def _t_statistics(totals: Totals) -> dict[str, Array]:
    """For each family, a (scalar, statistic) array that is near 0 if the sampler is right."""
    count, found = totals.fitted, {}
    for key in FAMILIES:
        if key in totals.sums and totals.squares[key].any():
            mean = totals.sums[key] / count
            variance = (totals.squares[key] - count * mean**2) / (count - 1)
            least = 1 if key in ("ranks", "truth") else 1e-9  # these two are known to be 1
            found[key] = mean / np.sqrt(np.maximum(variance, least) / count)
    return found


def _fault(totals: Totals, names: list[str], failing: dict[str, Array]) -> Finding | None:
    """The most telling of the failed tests, in words."""

    def worst(key: str) -> tuple[str, int, bool]:
        row, column = np.unravel_index(np.abs(failing[key]).argmax(), failing[key].shape)
        return names[row], int(column), bool(failing[key][row, column] > 0)

    if "truth" in failing:
        name = worst("truth")[0]
        return Finding("disagree", f"The exact posterior of {name} is itself miscalibrated.")
    if "draws" in failing:
        name, statistic, high = worst("draws")
        blind = " Ranks alone would have passed them." * ("ranks" not in failing)
        return Finding("disagree", f"The draws of {name} {_FAULTS[statistic][high]}.{blind}")
    if "dependence" in failing:
        reason = "Each marginal looks right, but the draws have the wrong dependence."
        return Finding("disagree", reason)
    if totals.fitted:
        lagged = totals.sums["autocorrelation"] / totals.fitted
        if lagged.max() > MAX_AUTOCORRELATION + 1 / math.sqrt(totals.fitted):
            reason = f"The chains of {names[lagged.argmax()]} move too slowly for ranks"
            return Finding("inconclusive", f"{reason}: take more draws.")
    if "ranks" in failing:
        name, statistic, high = worst("ranks")
        how = _RANK_FAULTS[statistic][high]
        if name == LOG_LIKELIHOOD:
            how = _FIT_FAULTS[bool(failing["ranks"][-1, 0] > 0)]
        return Finding(
            "disagree", f"The ranks of the true {name} are not uniform: the draws {how}."
        )
    return None
