"""Leave out the rows that are labelled as totals and add up. Refuse those that are and do not.

    arm,device,n,k
    a,All,300,40
    a,phone,100,10
    a,desk,200,30

Three kinds of label mark a row. From the surest down they are `TOTAL`, `ALL` and `_BLANK`, and the
less sure a label is, the more the counts must show.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ...problems.matching import TOTAL_WORDS
from ..cells import MISSING_CODE
from ..formats.sheet import Integers, Mask
from .sums import dropped_by_user
from .table import CountTable, crossed, part_sums

_ALL_WORDS = (
    r"all|any|both|overall|combined|pooled|everyone|everybody|aggregate|\*|alle|tous|toutes"
    r"|tout|ensemble|todos|todas|tutti|全体|全部|전체|все"
)
_EDGE = r"[\s\xa0:：.*()\[\]<>=_-]*"
_NET = r"^nett?\s?[:-]|\(nett?\)|^(?:top|bottom)[ -]?\d[ -]?box"
TOTAL = rf"^{_EDGE}(?:{TOTAL_WORDS}){_EDGE}$|{_NET}"
"""A label that can only mean a sum. In market research, a NET is the sum of some answers."""
_TOTAL_PHRASE = rf"^{_EDGE}(?:{TOTAL_WORDS})[\s:(_]|[\s(_](?:{TOTAL_WORDS}|ergebnis){_EDGE}$"
ALL = rf"{_TOTAL_PHRASE}|^{_EDGE}(?:{_ALL_WORDS})(?:{_EDGE}$|[\s_])|[\s(_](?:all|overall){_EDGE}$"
"""A label such as "All devices" or "North total", which could also name a school or a film."""
_BLANK = rf"^(?:-+|none|{MISSING_CODE})$"
"""What SQL's ROLLUP writes on a total, and also what stands where nobody recorded a value."""
_UNEQUAL = 1.1
"""Two arms of 1,000 that were split at random differ by less than this ratio 97 times in 100."""


def labelled_totals(table: CountTable) -> Mask:
    """Which rows to leave out, since their labels call them totals and their counts agree."""
    marks: dict[tuple[int, str], Mask] = {}
    for kind, column in product((TOTAL, ALL, _BLANK), table.labels):
        if (marked := _marked(table, column, kind)).any():
            marks[column, kind] = marked
    totals = np.zeros(len(table.counts), dtype=bool)
    confirmed = set()
    # A grand total adds up only once the subtotals have gone, so passes repeat until none helps.
    found_more = True
    while found_more:
        found_more = False
        for (column, kind), marked in marks.items():
            # A total may take in the answers "Both" and "NA", or only the valid ones.
            any_mark = np.any([rows for (at, _), rows in marks.items() if at == column], axis=0)
            for addends in (~totals & ~marked, ~totals & ~any_mark):
                found = _adding_up(table, column, kind, marked & ~totals, addends)
                if found.any():
                    totals |= found
                    confirmed.add((column, kind))
                    found_more = True
    for (column, kind), marked in marks.items():
        rest = marked & ~totals & table.counts.any(axis=1)
        if not rest.any() or (kind is _BLANK and column in table.columns.labels):
            continue  # A row that lacks a label which it needs is left out in any case.
        is_sure = kind is TOTAL or (column, kind) in confirmed
        if is_sure or _could_be_totals(table, column, kind, rest, ~totals & ~marked):
            looks_like = "a total, but is not exactly the sum of the other rows"
            totals |= dropped_by_user(table, rest, looks_like, [column])
    return totals | _set_apart_as_missing(table, totals)


def _set_apart_as_missing(table: CountTable, totals: Mask) -> Mask:
    """Ask about the answers that SPSS lists under "Missing", beneath the "Valid" ones."""
    outcome = table.columns.outcome
    for column in table.labels:
        if outcome is None or outcome == column or outcome not in table.labels:
            continue
        if table.labelled(column, "^(valid|gültig|valide|válidos?)$")[0]:
            beneath = table.labelled(column, "^(missing|fehlend|manquante?|perdidos?)$").cumsum()
            answers = (beneath > 0) & ~totals & ~table.labelled(outcome, _BLANK)
            looks_like = "a missing value, as it is not among the valid"
            return dropped_by_user(table, answers, looks_like, [outcome])
    return np.zeros_like(totals)


def _marked(table: CountTable, column: int, kind: str) -> Mask:
    """The rows whose label in a column is of this kind, but for those that the user keeps."""
    marked = table.labelled(column, kind)
    if kind is not TOTAL and marked.any():
        # "All others" and "All of the above" are answers.
        marked &= ~table.labelled(column, rf"{TOTAL}|\b(?:others?|else|remaining|above|at all)\b")
        # A row with a name of its own is a group that merely lacks a note.
        for other, codes in table.codes.items():
            if other != column:
                unique = table.has_words[other] & (np.bincount(codes)[codes] == 1)
                marked &= ~unique | table.labelled(other, f"{TOTAL}|{ALL}|{_BLANK}")
    if table.rules.keep:
        marked[marked] = [
            not table.rules.keeps(table.label(row, column))
            for row in np.flatnonzero(marked).tolist()
        ]
    return marked


def _adding_up(table: CountTable, column: int, kind: str, marked: Mask, addends: Mask) -> Mask:
    """The marked rows that are sums of some of the `addends`."""
    found = np.zeros_like(marked)
    if not marked.any():
        return found
    most_addends = 0.0
    blank_counts = table.is_blank[:, : len(table.columns.counts)]
    for partition in _partitions(table, column, marked):
        sums = part_sums(partition, table.counts * addends[:, None])
        lengths = part_sums(partition, addends)
        is_equal = ((sums == table.counts) | blank_counts).all(axis=1)
        adds_up = marked & is_equal & (lengths > 0) & table.counts.any(axis=1)
        # Unless the label is sure, the odd row that adds up among many that do not is chance.
        if kind is TOTAL or 2 * adds_up.sum() >= marked.sum():
            found |= adds_up
            most_addends = max(most_addends, lengths[adds_up].max(initial=0))
    # A blank, or the answer "Both", may match one other row or one figure by chance.
    doubtful = kind is _BLANK or (kind is ALL and column == table.columns.outcome)
    if doubtful and (most_addends < 2 or table.values[found].size < 2):
        return np.zeros_like(marked)
    return found


def _partitions(table: CountTable, column: int, marked: Mask) -> Iterator[Integers]:
    """The sets of rows that a marked row could sum: those like it, those above, those below."""
    yield from map(table.partition, table.divisions(not_by=[column]))
    # The marked rows cut the table into runs: of all its rows, and then of each face's rows.
    outcome = None if table.columns.outcome == column else table.columns.outcome
    for faces in (table.partition([]), table.partition([outcome])):
        order = np.argsort(faces, kind="stable")
        marks_so_far = np.cumsum(marked[order], dtype=np.int64)[np.argsort(order)]
        yield crossed(marks_so_far - marked, faces)
        yield crossed(marks_so_far, faces)


def _could_be_totals(table: CountTable, column: int, kind: str, marked: Mask, others: Mask) -> bool:
    """Whether each part has one marked row, its largest, as totals of overlapping rows would."""
    if column == table.columns.outcome:
        # "All" is often the commonest answer, but "Total agree" may sum two smaller ones.
        phrases = marked & table.labelled(column, _TOTAL_PHRASE)
        return bool((table.sizes[others] < table.sizes[phrases].max(initial=0)).sum() > 1)
    # Beside one other row, a blank is as likely as not to be on the larger.
    if others.sum() < marked.sum() * (2 if kind is _BLANK else 1):
        return False
    # An arm called "both" is the largest of several equal arms by chance.
    margin = _UNEQUAL if column == table.columns.group else 1
    for partition in map(table.partition, table.divisions(table.columns.labels, [column])):
        largest = np.zeros(partition.max() + 1)
        np.maximum.at(largest, partition[others], table.sizes[others])
        one_each = (part_sums(partition, marked)[others] == 1).all()
        if one_each and (table.sizes > margin * largest[partition])[marked].all():
            return True
    return False
