"""Put the labels of a column of dates in order of time."""

import re
from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

import numpy as np

from ...problems.validation import shown

TIME_OF_DAY = r"(?i)[T ,]+\d{1,2}:\d\d.*$"
_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%Y%m%d"),
    *("%d %b %Y", "%b %d %Y", "%d %b %y", "%a %d %b %Y", "%a %b %d %Y"),
    *("%Y %m", "%m %Y", "%b %Y", "%Y %b"),
)
_YEARLESS = ("%b", "%b %d", "%d %b")
_NUMBERED = re.compile(r"(\D*?)(-?\d{1,15})(\D*)")


def as_dates(labels: Sequence[str]) -> list[str] | list[int]:
    """Each label as an ISO date, or as a number for the likes of "week 3" and "March".

    The labels are in the order of the file, which settles whether days or months come first.
    """
    # Any punctuation divides the parts, and three letters name a month or a weekday.
    parts = [" ".join(re.findall(r"\d+|\b[^\W\d]{3}", label)) for label in labels]
    numbered = [_NUMBERED.fullmatch(label) for label in labels]
    if all(numbered) and len({(each[1], each[3]) for each in numbered if each}) == 1:
        compact = _parsed(parts, "%Y%m%d") if all(len(part) == 8 for part in parts) else None
        return compact or [int(each[2]) for each in numbered if each]
    readings = {tuple(dates) for form in _FORMATS if (dates := _parsed(parts, form))}
    if readings:
        return _settled(readings, labels) if len(readings) > 1 else list(readings.pop())
    for form in _YEARLESS:
        dates = _parsed([f"2000 {part}" for part in parts], f"%Y {form}")
        if dates and all(a <= b for a, b in pairwise(dates)):
            return list(range(1, len(dates) + 1))
    odd = next((part for part in parts if not any(_parsed([part], f) for f in _FORMATS)), parts[-1])
    raise ValueError(
        f"cannot read {shown(labels[parts.index(odd)])} as a date: write dates as 2024-01-31"
    )


def _settled(readings: set[tuple[str, ...]], labels: Sequence[str]) -> list[str] | list[int]:
    """The likeliest reading of dates that could have the day or the month first."""
    # Read the wrong way, consecutive days are scattered over the year.
    best = list(min(sorted(readings), key=_span))
    monthly = any(all(date.endswith("-01") for date in dates) for dates in readings)
    if len(labels) > 2 and not monthly and best in (sorted(best), sorted(best, reverse=True)):
        return best
    if len({tuple(np.argsort(dates, kind="stable")) for dates in readings}) == 1:
        # The order is sure though the dates are not.
        return [sorted(best).index(date) + 1 for date in best]
    raise ValueError(
        f"{shown(labels[-1])} could have the day or the month first: write dates as 2024-01-31"
    )


def _parsed(parts: Sequence[str], form: str) -> list[str] | None:
    try:
        return [datetime.strptime(part, form).date().isoformat() for part in parts]
    except ValueError:
        return None


def _span(dates: Sequence[str]) -> int:
    return (datetime.fromisoformat(max(dates)) - datetime.fromisoformat(min(dates))).days
