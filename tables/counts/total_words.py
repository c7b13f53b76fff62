"""The labels that tables give to rows that sum other rows. Patterns are for Arrow's engine."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..cells import tidy
from ..formats.delimited import matches
from .options import Rules

_TOTAL = (
    r"(?:grand |sub[- ]?|sous[- ])?(?:totals?|totale?|totali|totaux|totaal|totalt|totais)"
    r"|sum|summe|summa|suma|soma|somme|zwischensumme|(?:ins)?gesamt(?:ergebnis|summe)?"
    r"|итого|всего|razem|ogółem|celkem|toplam|yhteensä|i alt|összesen"
    r"|合計|合计|総計|总计|總計|小計|小计|합계|총계|소계"
)
_ALL = (
    r"all|any|both|overall|combined|pooled|everyone|everybody|aggregate|\*|alle|tous|toutes"
    r"|tout|ensemble|todos|todas|tutti|全体|全部|전체|все"
)
_SIZE = r"base|count|answered|responses|respondents|sample size|(?:un)?weighted base"
_EDGE = r"[\s\xa0:：.*()\[\]<>=_-]*"
TOTAL = rf"^{_EDGE}(?:{_TOTAL}){_EDGE}$"
TOTAL_PHRASE = rf"^{_EDGE}(?:{_TOTAL})[\s:(_]|[\s(_](?:{_TOTAL}|ergebnis){_EDGE}$"
_ALL_PHRASE = rf"^{_EDGE}(?:{_ALL})(?:{_EDGE}$|[\s_])|[\s(_](?:all|overall|combined){_EDGE}$"
AVERAGE = rf"^{_EDGE}(?:mean|average|avg|median|mittelwert|moyenne|promedio){_EDGE}$"
SUMMARY = rf"{TOTAL_PHRASE}|{AVERAGE}|^{_EDGE}(?:{_ALL}|{_SIZE}){_EDGE}$"
"""Any label under which a figure for the whole table might stand."""
_REMAINDER = r"\b(?:others?|else|remaining|above|at all)\b"
_BLANK = r"^(?:|-+|\.|na|n/a|nan|null|none|<na>|\\N|#n/a|[(<\[](?:null|blank)[)>\]])$"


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
