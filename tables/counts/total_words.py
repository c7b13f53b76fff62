"""The labels that tables give to rows that sum other rows. Patterns are for Arrow's engine."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...problems.matching import TOTAL_WORDS
from ..cells import MISSING_CODE, tidy
from ..formats.delimited import matches
from .options import Rules

_ALL = (
    r"all|any|both|overall|combined|pooled|everyone|everybody|aggregate|\*|alle|tous|toutes"
    r"|tout|ensemble|todos|todas|tutti|全体|全部|전체|все"
)
_SIZE = r"base|count|answered|responses|respondents|sample size|(?:un)?weighted base"
_EDGE = r"[\s\xa0:：.*()\[\]<>=_-]*"
TOTAL = rf"^{_EDGE}(?:{TOTAL_WORDS}){_EDGE}$"
_NET = r"^nett?\s?[:-]|\(nett?\)|^(?:top|bottom)[ -]?\d[ -]?box"
"""What market research calls the sum of some answers."""
TOTAL_PHRASE = rf"^{_EDGE}(?:{TOTAL_WORDS})[\s:(_]|[\s(_](?:{TOTAL_WORDS}|ergebnis){_EDGE}$|{_NET}"
_ALL_PHRASE = rf"^{_EDGE}(?:{_ALL})(?:{_EDGE}$|[\s_])|[\s(_](?:all|overall|combined){_EDGE}$"
AVERAGE = rf"^{_EDGE}(?:mean|average|avg|median|mittelwert|moyenne|promedio){_EDGE}$"
SUMMARY = rf"{TOTAL_PHRASE}|{AVERAGE}|^{_EDGE}(?:{_ALL}|{_SIZE}){_EDGE}$"
"""Any label under which a figure for the whole table might stand."""
_REMAINDER = r"\b(?:others?|else|remaining|above|at all)\b"
_BLANK = rf"^(?:-+|none|{MISSING_CODE})$"


class Marker(IntEnum):
    """How strongly a label says that its row is a sum."""

    NONE = 0
    BLANK = 1
    """As SQL's ROLLUP leaves, and so does a value that nobody recorded."""
    PERHAPS = 2
    """ "All devices", "North total": also the name of a school or a film."""
    TOTAL = 3


def markers(labels: Any, rules: Rules) -> NDArray[np.int8]:
    """The `Marker` of each label in an Arrow array."""
    found = np.zeros(len(labels), dtype=np.int8)
    found[matches(labels, _BLANK)] = Marker.BLANK
    phrases = matches(labels, f"{TOTAL_PHRASE}|{_ALL_PHRASE}|^{_EDGE}(?:{_SIZE}){_EDGE}$")
    found[phrases & ~matches(labels, _REMAINDER)] = Marker.PERHAPS
    found[matches(labels, TOTAL)] = Marker.TOTAL
    for at in np.flatnonzero(found).tolist() if rules.keep else ():
        if rules.keeps(tidy(labels[at].as_py())):
            found[at] = Marker.NONE
    return found
