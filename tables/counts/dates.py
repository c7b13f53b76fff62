"""Read a column of dates. `datetime.strptime` parses them, in a format that leaves no doubt."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from ...problems.errors import InputError, Remedy
from ...problems.validation import shown

TIME_OF_DAY = r"(?i)([T ,]+\d{1,2}:\d\d.*|T\d{4,6}(Z|[-+]\d+)?)$"
_REWRITES = (
    (r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3"),  # 20240903
    (r"^(\d{4})-(\d{3})$", r"\1 day \2"),  # 2024-057
    (r"^(\d{4})[- ]?W(\d\d?)$", r"\1-W\2-1"),  # 2024-W09 starts on its Monday.
    (r"^(\d{4})-?W(\d\d)-?(\d)$", r"\1 W\2 \3"),  # 2024W091
    (r"^Q([1-4])[-/ ]?(\d{4})$", r"\2Q\1"),  # Q2 2024
    (r"^(\d\d?)\.(\d\d?)\.(\d{4})$", r"\3-\2-\1"),  # In 03.09.2024, the day always comes first.
    (r"\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", ""),  # Tuesday the 3rd
    (r"\b([a-z]{3})[a-z]+", r"\1"),  # September, Sept
    (r"\W+", " "),
)
"""Patterns and their replacements, which leave a date's parts with a space between them."""
_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%b %d %Y", "%Y %b %d"),
    *("%Y %m", "%m %Y", "%b %Y", "%Y %b", "%G W%V %u", "%Y day %j"),
)
_PERIOD = re.compile(r"(\D*?)(-?\d{1,3}|[12]\d{3})")
"""A year, or a period's number such as "3" or "week 3"."""
_COUNTED_FROM = {
    "excel": (datetime(1899, 12, 30), timedelta(days=1)),
    "unix": (datetime(1970, 1, 1), timedelta(seconds=1)),
}


def day_of(text: str, date_format: str | None) -> str:
    """A cell without its time of day, and as an ISO date if the user has given its format."""
    day = re.sub(TIME_OF_DAY, "", text)
    if date_format is None:
        return day
    for candidate in (text, day):
        with suppress(ValueError, OverflowError, re.error):
            if date_format in _COUNTED_FROM:
                origin, unit = _COUNTED_FROM[date_format]
                return (origin + unit * float(candidate.replace(",", "."))).date().isoformat()
            # strptime ignores the number of a week unless it is given a day of that week.
            if re.search("%[UWV]", date_format) and not re.search("%[aAuw]", date_format):
                candidate, date_format = f"{candidate} 1", f"{date_format} %u"
            return datetime.strptime(candidate, date_format).date().isoformat()
    raise ValueError(f"{shown(text)} is not a date in the format {date_format!r}")


def as_dates(labels: Sequence[str]) -> list[str] | list[int]:
    """Each label as an ISO date, on which a week or a quarter starts; or as a period's number."""
    periods = list(filter(None, map(_PERIOD.fullmatch, labels)))
    if len(periods) == len(labels) and len({period[1] for period in periods}) == 1:
        return [int(period[2]) for period in periods]
    parts = list(map(_parts, labels))
    attempts = [_parsed(parts, form) for form in _FORMATS]
    readings = {tuple(dates) for dates in attempts if len(dates) == len(labels)}
    if len(readings) == 1:
        return list(readings.pop())
    if readings:
        doubtful = next(
            label for label, *days in zip(labels, *readings, strict=True) if len(set(days)) > 1
        )
        fault = f"{shown(doubtful)} could have the day or the month first"
    else:
        fault = f"cannot read {shown(labels[max(map(len, attempts))])} as a date"
    raise InputError(
        f"{fault}: give its format with ",
        Remedy("date_format"),
        ", such as '%d/%m/%Y', '%y/%m/%d', or 'excel' for a spreadsheet's numbers",
    )


def _parts(label: str) -> str:
    for pattern, replacement in _REWRITES:
        label = re.sub(pattern, replacement, label, flags=re.IGNORECASE)
    quarter = re.fullmatch(r"(\d{4}) ?[Qq]([1-4])", label)
    return f"{quarter[1]} {3 * int(quarter[2]) - 2} 1" if quarter else label.strip()


def _parsed(parts: Sequence[str], form: str) -> list[str]:
    """The ISO dates of as many of the first `parts` as are in this format."""
    dates = []
    with suppress(ValueError):
        for part in parts:
            dates.append(datetime.strptime(part, form).date().isoformat())
    return dates
