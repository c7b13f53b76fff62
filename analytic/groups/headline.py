"""An experiment's result in words: which arm, how sure, by how much, and what choosing it risks."""

import math
from collections.abc import Sequence

import numpy as np

from ...display import percent
from ...problems import Array, NoExactAnswer
from ...problems.labels import is_number
from ..ordering import UndefinedContrast
from .compared import Compared

CLEAR = 0.95
"""A leader is called clear once it is this likely to be the best."""
LOSS_ACCURACY = 1e-10
"""An expected loss is good to this share of the parameter's scale."""
SUBSTANTIAL = 3
"""Odds from which a probability or a Bayes factor is taken to point one way."""
_LEVEL = 1e-6
"""Two groups are called level if their chances of being best are this close."""


def headline(arms: Compared, baseline: str, lowest: bool, mass: float, observed: bool) -> str:
    """The leader against the baseline, or against the runner-up if the baseline leads.

    With `observed`, the rates that it quotes are those of the data, and not posterior means.
    """
    names = arms.problem.names
    chances, losses = arms.p_best(lowest), arms.expected_loss(lowest)
    # The expected loss orders arms whose chances have all rounded to 0.
    first, second = np.lexsort((losses, -chances.round(8)))[:2]
    base = names.index(baseline) if baseline in names else first
    rival = base if base != first and arms.has_data[base] else second
    leader, other = _called(names[first]), _called(names[rival])

    best = "lowest" if lowest else "highest"
    sure = _chance(chances[first])
    rate = "observed rate" if observed else "rate"
    subject = f"Its {rate}"
    if chances[first] >= CLEAR:
        opening = leader.capitalize() if is_number(names[first]) else leader
        verdict = f"{opening} has the {best} rate, with probability {sure}."
    elif chances[first] - chances[second] < _LEVEL:
        level = f"{leader} and {_called(names[second])} are level"
        verdict = f"No group is clearly the {best}: {level}, each with probability {sure}."
        subject = f"The {rate} of {leader}"
    else:
        verdict = f"No group is clearly the {best}: {leader} leads, with probability {sure}."

    likelihood, pair = arms.likelihood, [first, rival]
    rates = [each.mean() for each in arms.members(pair)]
    if observed:
        rates = (likelihood.counts[pair] / likelihood.sizes[pair]).tolist()
    own, rivals = (likelihood.in_words(each, _digits_apart(*rates)) for each in rates)
    against = f"the baseline {other}" if rival == base else other
    size = f"{subject} is {own} against {rivals} for {against}"
    if lift := _lift(arms, names[first], names[rival], mass):
        size += f"; the estimated lift is {lift}" if observed else f", a lift of {lift}"

    least = LOSS_ACCURACY * max(rates)
    own, rivals = (
        likelihood.in_words(loss, 2, gap=True) if loss > least else "next to nothing"
        for loss in losses[pair]
    )
    risk = f"Choosing {leader} risks an expected loss of {own}; choosing {other}, {rivals}."
    return f"{verdict} {size}. {risk}"


def why_at_odds(names: Sequence[str], chances: Array, log_factor: float) -> str | None:
    """Why P(highest) and the Bayes factor for a difference point different ways, if they do."""
    if np.isfinite(chances).sum() < 2:
        return None
    leader = _called(names[int(np.nanargmax(chances))])
    has_leader = np.nanmax(chances) > SUBSTANTIAL / (1 + SUBSTANTIAL)
    if has_leader and log_factor < 0:
        return (
            f"P(highest) favours {leader}, and the Bayes factor favours no difference, because the "
            "first takes the groups to differ and asks which is ahead, while the second finds the "
            "gap nearer to none than to the gaps that the prior expects."
        )
    if not has_leader and log_factor > math.log(SUBSTANTIAL):
        return (
            "The Bayes factor favours a difference, and P(highest) names no clear leader, because "
            "the first asks whether any groups differ, and the second whether one is ahead of all "
            "the others."
        )
    return None


def _called(name: str) -> str:
    """A bare number would be taken for one of the figures."""
    return f"group {name}" if is_number(name) else name


def _lift(arms: Compared, leader: str, baseline: str, mass: float) -> str:
    try:
        lift = arms.lift(baseline, leader)
        low, median, high = map(_change, lift.ppf([(1 - mass) / 2, 0.5, (1 + mass) / 2]))
    except (UndefinedContrast, NoExactAnswer):
        return ""
    return f"{median} ({percent(mass)} interval {low} to {high})"


def _change(lift: float) -> str:
    if abs(lift) < 1e-9:  # That is within the accuracy of a quantile.
        return "0%"
    if -1 < lift < -0.99:  # This needs enough digits to be told from −100%.
        digits = min(2 - math.floor(math.log10(1 + lift)), 12)
        return f"{100 * lift:.{digits}g}%"
    return f"{lift:+,.0%}" if 1 <= abs(lift) < 1e6 else f"{100 * lift:+.3g}%"


def _chance(p: float) -> str:
    return "over 99.9%" if p > 0.999 else f"{100 * p:.3g}%"


def _digits_apart(a: float, b: float) -> int:
    """Significant digits that tell two positive numbers apart."""
    gap = abs(a - b) / max(a, b, 1e-300)
    return min(max(3, 2 - math.floor(math.log10(gap))), 12) if gap > 1e-12 else 3
