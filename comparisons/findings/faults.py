"""Say in plain words how draws that failed a test are wrong."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from ...display import number
from ...problems import Array
from ..claims.correlations import MAX_CORRELATED, wrong_correlation
from ..reference import Reference
from .marginal import BINS, TAIL, bin_of
from .scores import ScoredDraws
from .statistics import Test

MAX_NAMED = 3
_TRUE_DRAWS = 4000
"""They give a correlation to 0.016, and the reason quotes it to one decimal."""
_GROSS_SHIFT, _GROSS_RATIO = 1.0, 2.0
"""Errors that deserve a mention even where the chains allow no test of them."""
_FEWEST_FOR_SD = 20
"""So many normal draws give an sd that is half the true one less than once in 2,000."""


def describe_marginals(
    scalars: Sequence[ScoredDraws],
    tests: Mapping[str, list[Test]],
    alpha: float,
    chains_are_fit: bool,
) -> tuple[tuple[str, ...], str]:
    """The names of the scalars at fault, and sentences on the first few.

    Where the chains are not fit, a failed test proves nothing, and only gross faults are told.
    """
    faults = {}
    for scalar in scalars:
        own = tests[scalar.name]
        failed = [test for test in own if test.p_value < alpha]
        if not chains_are_fit:
            if gross := _gross_faults(scalar, {test.aspect for test in failed}):
                faults[scalar.name] = gross
        elif aspects := {test.aspect for test in failed if test.is_sound}:
            vague = "have the wrong shape, though their mean and sd look right"
            faults[scalar.name] = _faults(scalar, own, aspects) or [vague]
    said = [f"The draws of {name} {' and '.join(own)}." for name, own in faults.items()]
    if len(said) > MAX_NAMED:
        said[MAX_NAMED:] = [f"{len(said) - MAX_NAMED:,} more of the {len(scalars):,} fail too."]
    return tuple(faults), " ".join(said)


def describe_dependence(
    reference: Reference,
    scalars: Sequence[ScoredDraws],
    test: Test,
    marginals_failed: bool,
    rng: np.random.Generator,
) -> str:
    """A sentence on a failed test of dependence, by a wrong correlation if there is one."""
    wrong = None
    true = reference.draw(_TRUE_DRAWS, rng) if len(scalars) <= MAX_CORRELATED else None
    if true is not None:
        by_name = {scalar.name: scalar.values.ravel() for scalar in scalars}
        drawn = np.column_stack([by_name[name] for name in reference.names])
        # A correlation's standard error is at most 1 / √n, and this allows five of them.
        noise = 5 / math.sqrt(min(test.ess, _TRUE_DRAWS))
        wrong = wrong_correlation(reference.names, true, drawn, "the draws", noise)
    if marginals_failed:  # A wrong marginal fails the joint tests too.
        return f"Their dependence is wrong too: {wrong}." if wrong else ""
    what = wrong or f"{test.aspect} is off"
    return f"Each marginal looks right, but the draws have the wrong dependence: {what}."


def _faults(scalar: ScoredDraws, tests: list[Test], failed: set[str]) -> list[str]:
    """A clause for each fault.

    One fault trips several tests, as a shift empties a tail. So each is named only if it stands,
    by three standard errors, once those before it are allowed for.
    """
    location, spread, *_ = tests
    shift, ratio, kurtosis = _moments(scalar)
    shift_error = max(ratio, 1) / math.sqrt(location.ess)
    ratio_error = ratio / 2 * math.sqrt(max(kurtosis - 1, 1) / spread.ess)
    faults = []
    if abs(shift) > min(3 * shift_error, _GROSS_SHIFT):
        faults.append(_shifted(shift))
    if abs(ratio - 1) > 3 * ratio_error:
        faults.append(_scaled(ratio))
    if empty := _missing_tails(scalar.scores, failed, spread.ess) or _unreached_tail(scalar):
        faults.append(empty)
    if "evenness" in failed and (uneven := _gap_or_lump(scalar, alone=not faults)):
        faults.append(uneven)
    if "outlier" in failed and not faults:
        farthest = scalar.values.flat[np.abs(scalar.scores).argmax()]
        faults.append(f"reach too far into a tail, to {number(farthest, scalar.values.std())}")
    return faults


def _gross_faults(scalar: ScoredDraws, failed: set[str]) -> list[str]:
    """Clauses for errors so large that poor mixing alone would hardly cause them."""
    shift, ratio, _ = _moments(scalar)
    count = scalar.values.size
    faults = []
    if "location" in failed or abs(shift) > max(_GROSS_SHIFT, 4 / math.sqrt(count)):
        faults.append(_shifted(shift))
    # The sd of a few draws from a skewed posterior is unreliable, so the scores must concur.
    ratios = [ratio or 1, scalar.scores.std() or 1]
    if count >= _FEWEST_FOR_SD and np.abs(np.log(ratios)).min() > math.log(_GROSS_RATIO):
        faults.append(_scaled(ratio))
    if empty := _unreached_tail(scalar):
        faults.append(empty)
    return faults


def _moments(scalar: ScoredDraws) -> tuple[float, float, float]:
    """The draws' shift in sd, their sd over the right one, and their kurtosis."""
    assert scalar.marginal
    values, mean, sd = scalar.values, scalar.marginal.mean(), scalar.marginal.std()
    if not 0 < sd < math.inf:  # Without moments, the scores stand in.
        values, mean, sd = scalar.scores, 0.0, 1.0
    standard = (values - values.mean()) / (values.std() or 1)
    return (values.mean() - mean) / sd, values.std() / sd, np.mean(standard**4)


def _shifted(shift: float) -> str:
    return f"are shifted {'up' if shift > 0 else 'down'} by {abs(shift):.3g} sd"


def _scaled(ratio: float) -> str:
    width = "narrow" if ratio < 1 else "wide"
    return f"are too {width} (their sd is {ratio:.3g} times the true one)"


def _share_expected_beyond(z: Array, edge: float) -> float:
    """The share above `edge` of a normal with the same median and central 68% as the scores."""
    low, centre, high = np.quantile(z, ndtr([-1, 0, 1]))
    return float(ndtr((centre - edge) / ((high - low) / 2))) if high > low else 0.0


def _unreached_tail(scalar: ScoredDraws) -> str | None:
    """A tail that the draws stop short of, more abruptly than their own width explains."""
    for sign, side, word in ((-1, "lower", "below"), (1, "upper", "above")):
        outward = sign * scalar.scores
        unreached = float(ndtr(-outward.max()))
        expected = outward.size * _share_expected_beyond(outward, outward.max())
        # No draw where 15 are expected has a chance of 3e-7. With most of the mass unreached, the
        # fault is a shift.
        if expected > 15 and TAIL < unreached < 0.6:
            edge = number(sign * (sign * scalar.values).max(), scalar.values.std())
            return (
                f"have the {side} tail missing (none is {word} {edge}, where the posterior has "
                f"{unreached:.0%} of its mass)"
            )
    return None


def _missing_tails(z: Array, failed: set[str], ess: float) -> str | None:
    """Tails that hold under a third of what the draws' own centre and width would put there."""
    edge, shares = -ndtri(TAIL), {}
    for side, sign in (("lower", -1), ("upper", 1)):
        share, expected = np.mean(sign * z > edge), _share_expected_beyond(sign * z, edge)
        enough_to_tell = expected * ess > 5
        if f"{side} tail" in failed and share < expected / 3 and enough_to_tell:
            shares[side] = share
    if not shares:
        return None
    which = "both tails" if len(shares) > 1 else f"the {next(iter(shares))} tail"
    return f"have {which} missing ({max(shares.values()):.2%} of them in the outer {TAIL:.0%})"


def _gap_or_lump(scalar: ScoredDraws, alone: bool) -> str | None:
    """A value with too few draws or too many, unless other faults account for it."""
    assert scalar.marginal
    shares = np.bincount(bin_of(ndtr(scalar.scores)).ravel(), minlength=BINS) / scalar.scores.size
    # An empty bin is a gap only if draws lie on both sides of it.
    below = shares.cumsum()
    surrounded = np.flatnonzero((below > 2 * TAIL) & (below < 1 - 2 * TAIL))
    emptiest, fullest = min(surrounded, key=shares.__getitem__, default=0), shares.argmax()
    if surrounded.size and shares[emptiest] == 0 and shares[surrounded].max() > TAIL:
        where, words = emptiest, "leave out the mass"
    elif not alone:
        return None
    elif shares[fullest] * shares[emptiest] > TAIL**2:  # The fullest is off by the larger factor.
        where, words = fullest, "have the wrong shape: they pile up"
    else:
        where, words = emptiest, "have the wrong shape: they are too few"
    value = float(scalar.marginal.ppf((where + 0.5) * TAIL))
    return f"{words} near {number(value, scalar.marginal.std())}"
