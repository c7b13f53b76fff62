"""Say in plain words how draws that failed a test are wrong."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from ...analytic.distributions.distribution import Distribution
from ...analytic.posterior import Coordinate
from ...display import number
from ...problems import Array
from .statistics import TAIL, Test, percentile_counts


def name_of(coordinate: Coordinate) -> str:
    """A coordinate as ArviZ would name it, such as theta[heads]."""
    indexed = coordinate.index and not coordinate.label.startswith(f"{coordinate.variable}[")
    return f"{coordinate.variable}[{coordinate.label}]" if indexed else coordinate.label


def describe(
    coordinate: Coordinate, values: Array, z: Array, tests: list[Test], level: float
) -> str:
    """A sentence that names each fault.

    One fault trips several tests, as a shift empties a tail. So each is named only if it stands
    once those before it are allowed for.
    """
    marginal, failed = coordinate.marginal, {test.aspect for test in tests if test.p_value < level}
    mean, sd = marginal.mean(), marginal.std()
    if not 0 < sd < math.inf:  # without moments, the scores stand in
        values, mean, sd = z, 0.0, 1.0
    shift, ratio = (values.mean() - mean) / sd, values.std() / sd
    shifted = abs(shift) > 3 * max(ratio, 1) / math.sqrt(tests[0].ess)
    kurtosis = np.mean(((values - values.mean()) / (values.std() or 1)) ** 4)
    scaled = abs(ratio - 1) > 1.5 * ratio * math.sqrt(max(kurtosis - 1, 1) / tests[1].ess)

    faults = []
    if shifted:
        faults.append(f"are shifted {'up' if shift > 0 else 'down'} by {abs(shift):.3g} sd")
    if scaled:
        word = "narrow" if ratio < 1 else "wide"
        faults.append(f"are too {word} (their sd is {ratio:.3g} times the exact one)")
    if empty := _missing_tails(z, failed, tests[1].ess):
        faults.append(empty)
    if "evenness" in failed and (uneven := _gap_or_lump(marginal, z, alone=not faults)):
        faults.append(uneven)
    if "outlier" in failed and not faults:
        farthest = number(values.flat[np.abs(z).argmax()], sd)
        faults.append(f"reach too far into a tail, to {farthest}")
    text = " and ".join(faults or ["have the wrong shape, though their mean and sd look right"])
    return f"The draws of {name_of(coordinate)} {text}."


def _gap_or_lump(marginal: Distribution, z: Array, alone: bool) -> str | None:
    """A place with too few draws or too many, unless other faults account for it."""
    shares = percentile_counts(z) / z.size
    below = shares.cumsum()
    surrounded = np.flatnonzero((below > 2 * TAIL) & (below < 1 - 2 * TAIL))
    emptiest, fullest = min(surrounded, key=shares.__getitem__, default=0), shares.argmax()
    if surrounded.size and shares[emptiest] == 0 and shares[surrounded].max() > TAIL:
        place, words = emptiest, "leave out the mass"
    elif alone:
        lump = shares[fullest] * shares[emptiest] > TAIL**2
        place, words = (fullest, "pile up") if lump else (emptiest, "are too few")
        words = f"have the wrong shape: they {words}"
    else:
        return None
    return f"{words} near {number(marginal.ppf((place + 0.5) * TAIL), marginal.std())}"


def _missing_tails(z: Array, failed: set[str], effective: float) -> str | None:
    """Tails that are emptier than the draws' own centre and width explain."""
    low, centre, high = np.quantile(z, ndtr([-1, 0, 1]))
    shares = {}
    for side, sign in (("lower", -1), ("upper", 1)):
        expected = ndtr((sign * centre + ndtri(TAIL)) / max((high - low) / 2, 1e-9))
        share = np.mean(sign * z > -ndtri(TAIL))
        if f"{side} tail" in failed and share < expected / 3 and expected * effective > 5:
            shares[side] = share
    if not shares:
        return None
    which = "both tails" if len(shares) > 1 else f"the {next(iter(shares))} tail"
    return f"have {which} missing ({max(shares.values()):.2%} of them in the outer {TAIL:.0%})"
