"""A comparison in words, with no figure printed more finely than it is known."""

import math

from ...display import from_log, number
from ...models.evidence.estimate import Estimate
from .entry import Entry

STRENGTHS = ((100, "extreme"), (30, "very strong"), (10, "strong"), (3, "moderate"))
"""Jeffreys' grades of a Bayes factor, in Lee and Wagenmakers' words."""
_RULED_OUT = math.log(STRENGTHS[0][0])
_EQUAL = 5e-4
"""A log Bayes factor that prints as 1."""
_MAX_NAMED = 4


def by_evidence(entries: list[Entry]) -> str:
    """Which model the data favour over which, and how strongly, given the best first."""
    first, second, *rest = entries
    factor = first.log_evidence.minus(second.log_evidence)
    if factor.value == math.inf:
        return f"Only {first.name!r} gives the data any probability."
    if factor.value < max(_EQUAL, 2 * factor.se):
        error = ", to within the error of the estimates" if 2 * factor.se > _EQUAL else ""
        text = f"The data favour {first.name!r} and {second.name!r} equally{error}."
    else:
        text = f"The data favour {first.name!r} over {_rival(entries)} by {_graded(factor)}."
    if rest and factor.value < _RULED_OUT:
        text += f" {_against_the_rest(first, rest)}"
    if unconfirmed := [entry for entry in entries if not entry.confirmed]:
        text += f" This rests on an unconfirmed evidence for {_named(unconfirmed)}."
    return text


def by_score(entries: list[Entry]) -> str:
    """Which model predicts left-out observations best, given the best first."""
    first = entries[0].name
    value, se = entries[0].loo_difference(entries[1])
    if value == math.inf:
        return f"Only {first!r} gives the data any probability."
    text = (
        f"Left-out observations are predicted better by {first!r} than by {_rival(entries)} by "
        f"{to_precision(Estimate(value, se / 10))} nats, with a standard error of {number_of(se)}."
    )
    return text if value > 2 * se else f"{text} That could be chance."


def ratio(log_ratio: Estimate) -> str:
    """exp of an estimate, to the last digit that its error leaves standing.

    >>> [ratio(Estimate(2.6274, se)) for se in (0, 0.003, 0.03, 1)]
    ['13.84', '13.8', '14', '2 to 100']
    """
    value, se = log_ratio
    if not (math.isfinite(value) and se > 0):
        return from_log(value)
    mantissa = 10 ** (value / math.log(10) % 1)
    digits = math.floor(1 - math.log10(se * mantissa))
    # Past an error of a fifth, not even the first digit stands, and a range is given.
    if digits >= 1 or se < 0.2:
        return _rounded(value, min(max(digits, 1), 4))
    return f"{_rounded(value - 2 * se, 1)} to {_rounded(value + 2 * se, 1)}"


def to_precision(estimate: Estimate, finest: float = 1e-2) -> str:
    """An estimate, to the decimal place of its error; one with none, to a hundredth of `finest`."""
    value, se = estimate
    if not (math.isfinite(value) and finest / 100 < se < math.inf):
        return number(value, finest)
    return f"{value + 0.0:.{max(-math.floor(math.log10(se)), 0)}f}"


def number_of(value: float) -> str:
    """An error or a diagnostic, to two digits."""
    return "none" if math.isnan(value) else f"{float(f'{value:.2g}'):g}"


def _rounded(log_value: float, digits: int) -> str:
    power, fraction = divmod(log_value / math.log(10), 1)
    return from_log(math.log(round(10**fraction, digits - 1)) + power * math.log(10))


def _rival(entries: list[Entry]) -> str:
    name = repr(entries[1].name)
    return f"the next best, {name}," if len(entries) > 2 else name


def _graded(factor: Estimate) -> str:
    word = next((word for least, word in STRENGTHS if factor.value >= math.log(least)), "weak")
    return f"a Bayes factor of {ratio(factor)}: {word} evidence"


def _against_the_rest(first: Entry, rest: list[Entry]) -> str:
    factors = [first.log_evidence.minus(entry.log_evidence) for entry in rest]
    out = [index for index, factor in enumerate(factors) if factor.value >= _RULED_OUT]
    if not out:
        return f"They favour it over the last, {rest[-1].name!r}, by {_graded(factors[-1])}."
    names, least = _named(rest[out[0] :]), factors[out[0]]
    if least.value == math.inf:
        return f"They rule out {names} altogether."
    at_least = "at least " if len(out) > 1 else ""
    return f"They rule out {names}, by {at_least}{_graded(least)}."


def _named(entries: list[Entry]) -> str:
    names = [repr(entry.name) for entry in entries[:_MAX_NAMED]]
    if len(entries) > _MAX_NAMED:
        names.append(f"{len(entries) - _MAX_NAMED:,} more")
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
