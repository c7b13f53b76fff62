"""Names of faces and groups, and the words people use for heads and tails."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from .errors import InputError, Remedy
from .validation import listed, refusal, shown

PAIRS = (
    ("1", "0"),
    ("true", "false"),
    ("yes", "no"),
    ("y", "n"),
    ("h", "t"),
    ("heads", "tails"),
    ("head", "tail"),
    ("t", "f"),
    # What a spreadsheet in another language writes for true and false:
    ("wahr", "falsch"),
    ("vrai", "faux"),
    ("verdadero", "falso"),
)
"""(heads, tails) spellings. A lone T is tails; it means true only beside an F."""

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "nat", "null", "(null)", "<na>", "\\n", "(blank)", "missing"}
    | {"#n/a", "#na", "#nv", "#null!", "#value!", "#ref!", "#div/0!", "#num!", "#name?"}
)
"""How programs write a missing value, in lower case. "None" is not one: people give that answer."""

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)")


def is_missing(value: Any) -> bool:
    """Whether `value` is a null, or text that stands for one."""
    return value.strip().casefold() in MISSING if isinstance(value, str) else _is_null(value)


def _is_null(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def is_number(text: str) -> bool:
    """Whether a label is a plain number."""
    return _NUMBER.fullmatch(text) is not None


def label(value: Any) -> str:
    """The text of a face, group or outcome. The number 3.0 is the face "3"."""
    if type(value) is str:
        return value
    if _is_null(value):
        raise ValueError(f"{shown(value)} is a missing value, not a label")
    if isinstance(value, tuple):  # This is an entry of a pandas MultiIndex.
        return ", ".join(map(label, value))
    if hasattr(value, "is_integer") and not isinstance(value, bool) and value.is_integer():
        return str(int(value))
    return str(value)


def outcomes(name: str, items: list[Any], stated: Iterable[Any] = ()) -> dict[Any, str]:
    """The label of each distinct item, in order of appearance.

    Text that stands for a missing value is refused, unless the user has `stated` it as an outcome.
    """
    try:
        distinct = dict.fromkeys(items)
    except TypeError:
        raise refusal(name, f"must be single outcomes, not {shown(items[:3])}") from None
    known = set(stated)
    for item in distinct:
        if is_missing(item) and item not in known:
            raise refusal(name, f"must be outcomes, but {shown(item)} is a missing value: drop it")
    return {item: label(item) for item in distinct}


def distinct_labels(name: str, values: Any, limit: int | None = None) -> tuple[str, ...]:
    """Labels, none of which is repeated."""
    labels = tuple(map(label, listed(name, values, limit)))
    if len(set(labels)) < len(labels):
        raise refusal(name, f"must differ, but {Counter(labels).most_common(1)[0][0]!r} repeats")
    return labels


def in_user_order(labels: Iterable[str]) -> list[str]:
    """The distinct labels in the order that they came in; or by size, if all are numbers."""
    distinct = list(dict.fromkeys(labels))
    return sorted(distinct, key=float) if all(map(is_number, distinct)) else distinct


def heads_among(labels: Iterable[str], success: Any = None) -> set[str]:
    """Which of the distinct outcomes in `labels` mean heads, ignoring case and spaces.

    Give the labels with the most frequent first, so that an error names the stray one.
    """
    folded = {text: text.strip().casefold() for text in labels}
    words = list(dict.fromkeys(folded.values()))
    if len(words) > 2:
        as_first_written = {word: text for text, word in reversed(folded.items())}
        first, second, third = (as_first_written[word] for word in words[:3])
        raise ValueError(f"a coin has two outcomes, but {third!r} joins {first!r} and {second!r}")
    if success is None:
        known = [heads for heads, tails in PAIRS if {heads, tails} >= set(words)]
        if not known:
            raise InputError(
                f"cannot tell which of {list(folded)} is heads: name it with ", Remedy("success")
            )
        word = known[0]
    else:
        word = label(success).strip().casefold()
        # A success that never occurs is believable only as the known opposite of what did.
        if words and word not in words and not any({word, *words} == set(p) for p in PAIRS):
            raise ValueError(f"the success {shown(success)} is not among the values {list(folded)}")
    return {text for text in folded if folded[text] == word}
