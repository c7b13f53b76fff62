"""A table's own words for what it counts."""

from collections.abc import Mapping
from dataclasses import replace

from ...problems import Words
from ...problems.labels import PAIRS, is_number

_SIDES = {"h", "heads", "head", "tails", "tail"}
_AFFIRMATIVE = {heads for heads, _ in PAIRS}
_NEGATIVE = {tails for _, tails in PAIRS}


def words_of(
    textbook: Words, columns: Mapping[str, str | list[str]], outcome: str | None, is_die: bool
) -> Words:
    """The words that the titles of the chosen `columns` give. `outcome` is a coin's success."""
    titles = {key: title for key, title in columns.items() if isinstance(title, str)}
    by = columns.get("by", textbook.group)
    words = replace(textbook, group=by if isinstance(by, str) else by[0])
    if "events_column" in titles:
        count = titles["events_column"]
        size = titles.get("exposure_column", "rows")
    elif "heads_column" in titles:
        count = titles["heads_column"]
        size = titles.get("trials_column", "trials")
    elif is_die and columns:
        words = replace(words, face=titles.get("column", "outcome"))
        count, size = "count", "observations"
    elif "column" in titles and outcome is not None and outcome.lower() not in _SIDES:
        count = _success(titles["column"], outcome)
        size = "trials"
    else:
        return words
    return replace(words, count=count, size=size, from_table=True)


def _success(column: str, value: str) -> str:
    """A word for the rows that have this value. "yes" or "0" would say nothing alone."""
    if value.lower() in _AFFIRMATIVE:
        return column
    if value.lower() in _NEGATIVE or is_number(value):
        return f"{column} = {value}"
    return value
