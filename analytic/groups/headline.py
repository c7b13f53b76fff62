"""An experiment's result in words: which arm, how sure, by how much, and what choosing it risks."""

import math
from typing import Any

import numpy as np

from ...display import percent
from ...problems import NoExactAnswer
from ...problems.labels import is_number
from ..ordering import UndefinedContrast

CLEAR = 0.95
"""A leader is called clear once it is this likely to be the best."""
LOSS_ACCURACY = 1e-10
"""An expected loss is good to this share of the parameter's scale."""
_LEVEL = 1e-6
"""Two groups are called level if their chances of being best are this close."""


def headline(post: Any, baseline: str, lowest: bool, mass: float) -> str:
    """The leader against the baseline, or against the runner-up if the baseline leads."""
    chances, losses = post.p_best(lowest), post.expected_loss(lowest)
    # The expected loss orders arms whose chances have all rounded to 0.
    first, second = np.lexsort((losses, -chances.round(8)))[:2]
    base = post.problem.index(baseline)
    rival = base if base != first and post.has_data[base] else second
    pair, best = (post.names[first], post.names[rival]), "lowest" if lowest else "highest"
    leader, other = map(_called, pair)
    sure, subject = _chance(chances[first]), "Its rate"
    if chances[first] >= CLEAR:
        opening = leader if leader == pair[0] else leader.capitalize()
        verdict = f"{opening} has the {best} rate, with probability {sure}."
    elif chances[first] - chances[second] < _LEVEL:
        level = f"{leader} and {_called(post.names[second])} are level"
        verdict = f"No group is clearly the {best}: {level}, each with probability {sure}."
        subject = f"The rate of {leader}"
    else:
        verdict = f"No group is clearly the {best}: {leader} leads, with probability {sure}."

    words = post.likelihood.in_words
    means = [post.marginal(name).mean() for name in pair]
    digits = _digits_apart(*means)
    against = f"the baseline {other}" if rival == base else other
    size = f"is {words(means[0], digits)} against {words(means[1], digits)} for {against}"
    least = LOSS_ACCURACY * max(means)
    own, others = (
        words(losses[j], 2, gap=True) if losses[j] > least else "next to nothing"
        for j in (first, rival)
    )
    risk = f"Choosing {leader} risks an expected loss of {own}; choosing {other}, {others}."
    return f"{verdict} {subject} {size}{_lift(post, *pair, mass)}. {risk}"


def _called(name: str) -> str:
    """A bare number would be taken for one of the figures."""
    return f"group {name}" if is_number(name) else name


def _lift(post: Any, leader: str, baseline: str, mass: float) -> str:
    try:
        lift = post.lift(baseline, leader)
        low, median, high = map(_change, lift.ppf([(1 - mass) / 2, 0.5, (1 + mass) / 2]))
    except (UndefinedContrast, NoExactAnswer):
        return ""
    return f", a lift of {median} ({percent(mass)} interval {low} to {high})"


def _change(lift: float) -> str:
    if abs(lift) < 1e-9:  # within the accuracy of a quantile
        return "0%"
    if -1 < lift < -0.99:  # enough digits to tell it from −100%
        return f"{100 * lift:.{min(2 - math.floor(math.log10(1 + lift)), 12)}g}%"
    return f"{lift:+,.0%}" if 1 <= abs(lift) < 1e6 else f"{100 * lift:+.3g}%"


def _chance(p: float) -> str:
    return "over 99.9%" if p > 0.999 else f"{100 * p:.3g}%"


def _digits_apart(a: float, b: float) -> int:
    """Significant digits that tell two positive numbers apart."""
    gap = abs(a - b) / max(a, b, 1e-300)
    return min(max(3, 2 - math.floor(math.log10(gap))), 12) if gap > 1e-12 else 3
