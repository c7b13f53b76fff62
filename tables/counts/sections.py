"""Refuse a table that comes in sections, of which only one is the data."""

import numpy as np

from ...problems.errors import InputError, Option
from ...problems.validation import shown
from ..formats.delimited import matches
from ..formats.sheet import Integers
from .coincidences import LONG_ODDS
from .options import Rules, not_data
from .table import Table, crossed, group_sums
from .total_words import markers
from .totals import SMALL

_VALID = r"^(?:valid|gültig|valide|válidos?)$"
_MISSING = r"^(?:missing|fehlend|manquante?|perdidos?)$"


def refuse_repeated_breakdown(table: Table, rules: Rules) -> None:
    """Refuse the same observations broken down twice, as by country and then by device.

    A column names the breakdown, or else each leaves other columns blank, as in GROUPING SETS.
    """
    unnamed = [at for at in table.dimensions if at not in table.columns.labels]
    blanks = table.partition([])
    for at in unnamed:
        blanks = crossed(blanks, (markers(table.labels[at], rules) > 0)[table.codes[at]] * 1)
    for column, sections in [*((at, table.codes[at]) for at in unnamed), (None, blanks)]:
        if _log_odds_of_a_tie(table, sections) < np.log(LONG_ODDS):
            continue
        row = int((sections != sections[0]).argmax())
        label = "" if column is None else table.label(row, column)
        if not rules.keeps(label):
            fault = "the start of a second breakdown of the same observations"
            raise not_data(table.where(row), label, fault, remove="all breakdowns but one")


def _log_odds_of_a_tie(table: Table, sections: Integers) -> float:
    """The log odds against each group having the same sums in every section; 0 if it has not."""
    groups, everything = table.partition(table.columns.labels), np.ones(len(sections), dtype=bool)
    whole, _ = group_sums(groups, table.counts, everything)
    own, sizes = group_sums(crossed(groups, sections), table.counts, everything)
    repeats = len(np.unique(sections))
    if not (own * repeats == whole).all():
        return 0.0
    # Sections that are copies of each other, as in a made-up table, are no breakdowns.
    _, alike = np.unique(np.column_stack([groups, table.counts]), axis=0, return_counts=True)
    if sizes.max() < 2 or not (alike % repeats).any():
        return 0.0
    sums = own[np.unique(groups, return_index=True)[1]]
    # A round number of trials may be equal by design.
    sums[sums[:, -1] % 10 == 0 if table.columns.trials else sums.sum(axis=1) % 10 == 0, 1:] = 0
    if sums.sum(axis=0).max() <= SMALL:
        return 0.0
    # Two Poisson counts of mean m tie once in sqrt(4 pi m) times.
    return float((repeats - 1) * np.log1p(4 * np.pi * sums).sum() / 2)


def refuse_missing_section(table: Table, rules: Rules) -> None:
    """Refuse the answers that a frequency table sets apart from the valid ones, as SPSS's does."""
    if (outcome := table.columns.outcome) is None:
        return
    for column, labels in table.labels.items():
        if column not in table.columns.labels and matches(labels, _VALID).any():
            heading = np.where(matches(labels, "^$")[table.codes[column]], 0, table.numbers)
            missing = table.numbers[matches(labels, _MISSING)[table.codes[column]]]
            for row in np.flatnonzero(np.isin(np.maximum.accumulate(heading), missing)).tolist():
                if not (rules.is_missing(label := table.label(row, outcome)) or rules.keeps(label)):
                    raise InputError(
                        f"{table.where(row)} ({shown(label)}) is not among the valid answers: "
                        "list it in ",
                        Option("missing"),
                        ", or in ",
                        Option("keep"),
                        " if it is data",
                    )
