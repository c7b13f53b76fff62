"""Refuse a table that comes in sections, of which only one is the data."""

import numpy as np

from ...problems.errors import InputError, Option
from ...problems.validation import shown
from ..formats.delimited import matches
from ..formats.sheet import Integers
from .coincidences import LONG_ODDS
from .table import SMALL, Table, crossed, group_sums

_VALID = r"^(?:valid|gültig|valide|válidos?)$"
_MISSING = r"^(?:missing|fehlend|manquante?|perdidos?)$"


def refuse_repeated_breakdown(table: Table) -> None:
    """Refuse the same observations broken down twice, as by country and then by device.

    A column names the breakdown, or else each leaves other columns blank, as in GROUPING SETS.
    """
    unnamed = [at for at in table.dimensions if at not in table.columns.labels]
    blanks = table.partition([])
    for at in unnamed:
        blanks = crossed(blanks, (table.marks[at] > 0).astype(np.int64))
    for column, sections in [*((at, table.codes[at]) for at in unnamed), (None, blanks)]:
        if _log_odds_of_a_tie(table, sections) >= np.log(LONG_ODDS):
            row = int((sections != sections[0]).argmax())
            fault = "the start of a second breakdown of the same observations"
            table.refuse(row, column, fault, remove="all breakdowns but one")


def _log_odds_of_a_tie(table: Table, sections: Integers) -> float:
    """The log odds against each group having the same sums in every section; 0 if it has not."""
    groups = table.partition(table.columns.labels)
    whole, _ = group_sums(groups, table.counts)
    own, sizes = group_sums(crossed(groups, sections), table.counts)
    repeats = len(np.unique(sections))
    if not (own * repeats == whole).all():
        return 0.0
    # Sections that are copies of each other, as in a made-up table, are no breakdowns.
    _, alike = np.unique(np.column_stack([groups, table.counts]), axis=0, return_counts=True)
    if sizes.max() < 2 or not (alike % repeats).any():
        return 0.0
    sums = own[np.unique(groups, return_index=True)[1]]
    # A round number of trials may be equal by design.
    trials = sums[:, -1] if table.columns.trials else sums.sum(axis=1)
    sums[trials % 10 == 0, 1:] = 0
    if sums.sum(axis=0).max() <= SMALL:
        return 0.0
    # Two Poisson counts of mean m tie once in sqrt(4 pi m) times.
    return float((repeats - 1) * np.log1p(4 * np.pi * sums).sum() / 2)


def refuse_missing_section(table: Table) -> None:
    """Refuse the answers that a frequency table sets apart from the valid ones, as SPSS's does."""
    if (outcome := table.columns.outcome) is None:
        return
    for column, labels in table.labels.items():
        if column in table.columns.labels or not matches(labels, _VALID).any():
            continue
        # A section's heading stands only on its first row.
        headings = np.maximum.accumulate(np.where(table.labelled(column, "^$"), 0, table.numbers))
        missing = np.isin(headings, table.numbers[table.labelled(column, _MISSING)])
        for row in np.flatnonzero(missing).tolist():
            label = table.label(row, outcome)
            if not (table.rules.is_missing(label) or table.rules.keeps(label)):
                fault = f"{table.where(row)} ({shown(label)}) is not among the valid answers"
                remedies = Option("missing"), ", or in ", Option("keep"), " if it is data"
                raise InputError(f"{fault}: list it in ", *remedies)
