"""Refuse values that are probably no outcome: a header, a footnote, a sum, a missing code."""

import re

import numpy as np
import pyarrow as pa

from ...problems.errors import InputError, Option
from ...problems.labels import is_number
from ...problems.validation import shown
from ..cells import COIN_WORDS, NUMBER, fold
from .options import not_data
from .tally import Tally
from .total_words import Marker, markers

_STATISTIC = re.compile(
    r"(total|sum|count|mean|average|n|rows?)\b\W*\d.*|\d+ (rows?|records?)\b.*|\(\d+ \D+\)"
)
_PLACEHOLDER = re.compile(r"[-–—]+|undefined")
_CODE = re.compile(r"-?(9+[789]|77+|88+)")
"""How questionnaires record "refused" and "don't know"."""
_SHORT_SCALE = 20
"""Among numbers up to this, 99 is a code and not a value."""
_STATISTICS = 3
"""The most lines under a list that hold its sum, its count or its mean."""
_COMMON_DIE = 6
"""A last roll up to this is believed, though it be the sum or the number of the others."""


def check_first_value(tally: Tally) -> None:
    """Refuse a bare list that starts with a word found nowhere else, as a header would."""
    word = tally.outcomes.names[0]
    if tally.sheet.header is None and word and tally.counts[..., 0].sum() == 1:
        flip = tally.coin and fold(word) in COIN_WORDS
        if not (flip or NUMBER.fullmatch(word) or tally.rules.keeps(word)):
            raise InputError(
                f"{shown(word)} comes first and never again. If it is a header, name it with ",
                Option("column"),
                "; if it is data, list it in ",
                Option("keep" if tally.coin else "faces"),
            )


def check_faces(tally: Tally) -> None:
    """Refuse a die whose faces include one that is probably something else."""
    names = tally.outcomes.names
    doubtful = [name for name in names if not tally.rules.keeps(name)]
    numbers = [float(name) for name in names if is_number(name) and not _CODE.fullmatch(name)]
    small = bool(numbers) and max(map(abs, numbers)) <= _SHORT_SCALE
    # A scale that went below 1 would pass through 0, or mirror its positive half.
    negative, positive = sum(x < 0 for x in numbers), sum(x > 0 for x in numbers)
    from_one = positive > negative + 1 and not any(-1 < x < 1 or x % 1 for x in numbers)
    for name in doubtful:
        off_scale = _CODE.fullmatch(name) or (from_one and name[:1] == "-" and is_number(name))
        if (_PLACEHOLDER.fullmatch(name) and "+" not in names) or (off_scale and small):
            raise InputError(
                f"{name!r} on {_where(tally, name)} looks like a code for a missing value: "
                "list it in ",
                Option("missing"),
                " if it is one, or in ",
                Option("faces"),
            )
        if name.startswith("#") and len(numbers) > len(names) / 2:
            raise not_data(_where(tally, name), name, "a comment, but for a space after the #")
    if not tally.columns.counts:
        often = dict(zip(names, tally.counts.sum(axis=(0, 1, 2)).tolist(), strict=True))
        once = [name for name in doubtful if often[name] == 1]
        _check_run_together(tally, once)
        _check_statistics(tally, often, once)
        _check_footnote(tally, once)


def check_total_column(tally: Tally, titles: list[str]) -> None:
    """Refuse a cross-tabulation's margin among its faces."""
    counts = tally.counts.reshape(-1, len(titles))
    halves = (2 * counts == counts.sum(axis=1, keepdims=True)).all(axis=0)
    for at in np.flatnonzero(halves & (markers(pa.array(titles), tally.rules) > Marker.BLANK)):
        raise not_data("a column", titles[at], "a total")


def _where(tally: Tally, name: str) -> str:
    return tally.sheet.where(tally.outcomes.first[tally.outcomes.names.index(name)])


def _check_run_together(tally: Tally, once: list[str]) -> None:
    names = tally.outcomes.names
    long = len(names[0]) > 2 and all(map(str.isdigit, names))
    if tally.sheet.width == 1 and long and len(once) == len(names):
        raise InputError(
            f"{shown(names[0])} on {_where(tally, names[0])} could be one roll or several, and no "
            "value repeats: say what the faces are with ",
            Option("faces"),
        )


def _check_statistics(tally: Tally, often: dict[str, float], once: list[str]) -> None:
    """A sum, a count or a mean stands at an end of the list, and outside the range of the rest."""
    first = dict(zip(tally.outcomes.names, tally.outcomes.first, strict=True))
    at_the_end = [name for name in once if first[name] >= tally.last_run.stop - _STATISTICS]
    for name in [*at_the_end, *({tally.outcomes.names[0]} & set(once))]:
        if _STATISTIC.fullmatch(fold(name)):
            raise not_data(_where(tally, name), name, "a total")
        if not NUMBER.fullmatch(name):
            continue
        value = float(name.replace(",", "."))
        # What comes after a statistic at the end is another, and no part of the data.
        end = first[name] if name in at_the_end else np.inf
        rest = [other for other in often if other != name and first[other] <= end]
        weights = np.array([often[other] for other in rest])
        is_count = value == weights.sum() > len(rest)
        if rest and all(map(is_number, rest)):
            values = np.array(rest, dtype=float)
            outside = value > max(values.max(), _COMMON_DIE) and weights.sum() > 2
            mean = values @ weights / weights.sum()
            # A mean is written to one decimal or more.
            is_mean = value % 1 and not (values % 1).any() and abs(value - mean) <= 0.05
            suspect = is_mean or (outside and (is_count or value == values @ weights))
        else:
            suspect = is_count and not any(map(is_number, rest))
        if suspect:
            raise not_data(_where(tally, name), name, "the sum, count or mean of the others")


def _check_footnote(tally: Tally, once: list[str]) -> None:
    """A footnote ends the rolls, and follows an empty row or a column of numbers."""
    names, first, run = tally.outcomes.names, tally.outcomes.first, tally.last_run
    if len(names) < 3:
        return
    after_gap = len(run) < len(names) and first[-len(run)] == run.start
    at = -len(run) if after_gap else -1
    phrase = ": " in names[at] or names[at].count(" ") > 1
    ends_a_list = tally.sheet.width == 1 and first[at] == run[-1]
    out_of_place = ": " in names[at] or (phrase and all(map(is_number, names[:at])))
    suspect = (phrase and after_gap) or (ends_a_list and out_of_place)
    if suspect and names[at] in once:
        raise not_data(_where(tally, names[at]), names[at], "a footnote")
