"""Read the text of an option. A number is read rightly or refused, never guessed at."""

import csv
import glob
import os
import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from ..problems import ByGroup, Prior
from ..problems.labels import PAIRS, distinct_labels
from ..problems.validation import EXPOSURES, positive, share, shown
from ..tables.cells import as_count, as_label, tidy

THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
"""Text that is both one number and a list of several."""


def count(text: str) -> int:
    """One whole number, such as 1000, 1,000 or 1e3."""
    if len(text.split()) > 1:
        raise ValueError(f"{shown(text)} is not a count: put commas between counts")
    if "," in text and not THOUSANDS.fullmatch(text):
        raise ValueError(f"{shown(text)} is not a count")
    return as_count(text.strip())


def counts(text: str) -> list[int]:
    """Whole numbers with commas between them."""
    _refuse_thousands(text)
    return [count(item) for item in items(text)]


def one_or_several(text: str) -> str:
    """What to say of text that `THOUSANDS` matches, where nothing else settles it."""
    text = text.strip()
    return (
        f"{text} could be one count or several: write {text.replace(',', '')} for one, "
        f"or '{text.replace(',', ', ')}' for several"
    )


def face_counts(text: str) -> list[int] | dict[str, int]:
    """A count for each face: 3,4 or a=3,b=4."""
    if "=" not in text:
        return counts(text)
    return {face: count(number) for face, number in pairs(text).items()}


def seed(text: str) -> int:
    """A seed, which may be larger than any count."""
    if not text.strip().isdecimal():
        raise ValueError(f"{shown(text)} is not a whole number from 0 up")
    return int(text)


def number(text: str) -> float:
    """One real number."""
    try:
        return float(text)
    except ValueError:
        raise ValueError(f"{shown(text)} is not a number") from None


def exposure(text: str) -> float:
    """A further exposure, checked here so that an error does not blame --exposure."""
    return positive("the exposure", number(text), *EXPOSURES)


def mass(text: str) -> float:
    """The probability in an interval, checked before the work that it would be needed after."""
    return share("the probability", number(text))


def numbers(text: str) -> list[float]:
    """Real numbers with commas between them."""
    _refuse_thousands(text)
    return [number(item) for item in items(text)]


def weights(text: str) -> list[float] | dict[str, float]:
    """A weight for each model or group: 9,1 or 9:1 or fair=9,biased=1."""
    if "=" in text:
        return {name: number(weight) for name, weight in pairs(text).items()}
    if ":" in text:
        return [number(weight) for weight in text.split(":")]
    return numbers(text)


def items(text: str) -> list[str]:
    """A list with commas. An item that holds a comma goes in double quotes, as in CSV."""
    try:
        found = [tidy(item) for item in next(csv.reader([tidy(text)], skipinitialspace=True))]
    except csv.Error as error:
        raise ValueError(f"cannot read {shown(text)} as a list: {error}") from None
    if not found or not all(found):
        raise ValueError(f"{shown(text)} has an empty item")
    return found


def pairs(text: str) -> dict[str, str]:
    """A list of name=value."""
    found = []
    for item in items(text):
        name, _, value = map(str.strip, item.rpartition("="))
        if not (name and value):
            raise ValueError(f"{shown(item)} in {shown(text)} is not written as name=value")
        found.append((name, value))
    name, times = Counter(name for name, _ in found).most_common(1)[0]
    if times > 1:
        raise ValueError(f"{shown(name)} is named twice")
    return dict(found)


def faces(text: str) -> int | list[str]:
    """The faces' labels, or their number."""
    return int(text) if text.strip().isdecimal() else items(text)


def rolls(text: str) -> list[str]:
    """Outcomes with commas between them, or else spaces."""
    return [as_label(roll) for roll in items(text if "," in text else ",".join(text.split()))]


def flips(text: str) -> list[str]:
    """As `rolls`, or letters run together: HHTH."""
    words = rolls(text)
    letters = "".join(words)
    known = {word for pair in PAIRS for word in pair} >= {word.casefold() for word in words}
    run_together = "," not in text and (len(words) == 1 or len(set(letters.casefold())) <= 2)
    return list(letters) if run_together and not known else words


def choice(*words: str) -> Callable[[str], str]:
    """A reader of one of these words."""

    def read(text: str) -> str:
        if text.lower() not in words:
            raise ValueError(f"{text!r} is not one of {', '.join(words)}")
        return text.lower()

    return read


def var_name(text: str) -> str | dict[str, str]:
    """A variable's name, or ours=theirs for each of several."""
    return pairs(text) if "=" in text else text


class NamedPrior(NamedTuple):
    """A prior, and either the name given as name=prior or its own spelling."""

    name: str
    prior: Prior
    named: bool


def named_prior(parse: Callable[[str], Prior], text: str) -> NamedPrior:
    """A prior, with any name that is given as name=prior."""
    if named := re.fullmatch(r"([^=(]*[^=(\s])\s*=(.*)", text.strip(), re.DOTALL):
        return NamedPrior(named[1], parse(named[2]), named=True)
    return NamedPrior(tidy(text), parse(text), named=False)


def one_prior(given: list[NamedPrior]) -> Prior:
    """One prior, or one for each group by name."""
    names = [each.name for each in given]
    if all(each.named for each in given):
        distinct_labels("the groups' names", names)
        return ByGroup({each.name: each.prior for each in given})
    if len(given) > 1:
        raise ValueError(
            f"give one, or NAME=PRIOR for each group, not {names[0]!r} and {names[1]!r}"
        )
    return given[0].prior


def by(columns: list[str]) -> str | list[str]:
    """The column of groups, and perhaps that of segments."""
    if len(columns) > 2:
        raise ValueError(f"give it once for groups and once for segments, not for {columns}")
    return columns if len(columns) == 2 else columns[0]


def condition(text: str) -> tuple[str, str]:
    """COLUMN=VALUE. The value may be empty, or hold commas and further equals signs."""
    column, equals, value = text.partition("=")
    if not (equals and column.strip()):
        raise ValueError(f"{shown(text)} is not of the form COLUMN=VALUE")
    return tidy(column), value


def conditions(given: list[tuple[str, str]]) -> dict[str, list[str]]:
    """The values that each column may have."""
    allowed: dict[str, list[str]] = {}
    for column, value in given:
        allowed.setdefault(column, []).append(value)
    return allowed


def path(text: str) -> str:
    """A file's name."""
    if not text:
        raise ValueError("'' is not the name of a file")
    if text.startswith("--"):
        raise ValueError(f"a file's name is missing before {text}; or write ./{text} for that file")
    return os.path.expanduser(text)


def paths(text: str) -> list[str]:
    """A file, or those that match a pattern which the shell has left alone."""
    name = path(text)
    return [name] if os.path.exists(name) else sorted(glob.glob(name)) or [name]


def _refuse_thousands(text: str) -> None:
    """No list holds 067, and none mixes its commas as "3,246, 3,449" does."""
    spaced = re.split(r",\s+", text.strip())
    mixed = len(spaced) > 1 and any(map(THOUSANDS.fullmatch, spaced))
    if mixed or re.search(r"\d,0\d\d(?!\d)", text):
        raise ValueError(
            f"{shown(text)} seems to have a thousands separator, but here commas separate "
            "the items of a list: write each number as plain digits"
        )
