"""Read a coin or a die from a table. The options name the table's shape; it is never guessed."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from ..problems import Coin, Coins, Die, Pooling
from ..problems import validation as valid
from ..problems.coin import counted
from ..problems.labels import natural_order
from . import outcomes
from .cells import as_text, fold, option
from .chunks import Sheet
from .layout import unnamed
from .opening import open_sheet
from .reading import Reading
from .tally import Tally, check_size

__all__ = ["Reading", "read_coin", "read_die"]

P = TypeVar("P", bound=Coin | Coins | Die | dict[str, Die])


def read_coin(
    source: Any,
    *,
    column: str | None = None,
    success: Any = None,
    count_column: str | None = None,
    heads_column: str | None = None,
    tails_column: str | None = None,
    trials_column: str | None = None,
    by: str | None = None,
    sheet: str | None = None,
    prior: Any = None,
    pooling: Pooling = "none",
    rho_prior: Any = None,
    ordered: bool = False,
) -> Reading[Coin | Coins]:
    """Read a coin, or one for each group, from a table or a bare list of flips.

    Parameters
    ----------
    source
        A path, "-" for standard input, a file object, a DataFrame or a Series.
    column, success
        The column of outcomes, and the one that is heads if it is not 1, true, yes or H.
    count_column
        In a frequency table, how often each row's outcome occurred.
    heads_column, tails_column, trials_column
        In a table with a row for each group: its heads, and its tails or its trials.
    by
        The column of group names. Rows with the same name add up.
    sheet
        The name of a workbook's sheet, if several have the named columns.
    prior, pooling, rho_prior
        As for `Coins`.
    ordered
        Also keep each row's (heads, tails) in `batches`.

    Examples
    --------
    >>> from io import StringIO
    >>> read_coin(StringIO("arm,won\\na,yes\\na,no\\nb,yes"), column="won", by="arm").problem.heads
    (1, 1)
    """
    if heads_column is None:
        lack = "needs " + option("heads_column")
        _refuse(lack, tails_column=tails_column, trials_column=trials_column)
        if by is None and pooling != "none":
            raise ValueError(f"{pooling} pooling needs groups: name them with {option('by')}")
    else:
        clash = "does not go with " + option("heads_column")
        _refuse(clash, column=column, count_column=count_column, success=success)
        if (tails_column is None) == (trials_column is None):
            raise ValueError(f"give one of {option('tails_column')} and {option('trials_column')}")
    if pooling != "partial":
        _refuse("needs partial pooling", rho_prior=rho_prior)
    if ordered:
        _refuse("loses the order of the flips", count_column=count_column, by=by)
    counts = {
        "count_column": count_column,
        "heads_column": heads_column,
        "tails_column": tails_column,
        "trials_column": trials_column,
    }
    named = _given(column=column, **counts, by=by)
    known = [] if success is None else [fold(outcomes.given_label(success))]
    with open_sheet(source, list(named.values()), known, sheet) as table:
        at = _positions(table, named, needs_column=heads_column is None)
        tally = Tally(
            table,
            at.get("column"),
            [at[key] for key in counts if key in at],
            at.get("by"),
            coin=True,
            trials=trials_column is not None,
            ordered=ordered,
        )
        pairs, heads = tally.counts, None
        batches = np.concatenate(tally.sequence) if ordered else None
        if heads_column is None:
            outcomes.check_first_value(tally, known)
            heads = outcomes.heads_label(tally.outcomes.names, success)
            sides = np.array([(n == heads, n != heads) for n in tally.outcomes.names], np.int8)
            pairs = pairs @ sides
            batches = None if batches is None else sides[batches]
            if heads is None:
                table.notes.append(f"{tally.outcomes.names[0]!r} counts as tails.")
    problem: Coin | Coins
    if by is None and pooling == "none" and len(pairs) == 1:
        problem = Coin(int(pairs[0, 0]), int(pairs[0, 1]), prior)
    else:
        order = outcomes.group_order(tally)
        names = [tally.groups.names[group] for group in order]
        each = pairs[np.asarray(order)].T.tolist()
        problem = Coins(each[0], each[1], names, prior, pooling, rho_prior)
    return _reading(problem, tally, at, heads, batches)


def read_die(
    source: Any,
    *,
    column: str | None = None,
    count_column: str | None = None,
    count_columns: Sequence[str] | None = None,
    faces: int | Iterable[Any] | None = None,
    by: str | None = None,
    sheet: str | None = None,
    prior: Any = None,
    ordered: bool = False,
) -> Reading[Die | dict[str, Die]]:
    """Read a die, or one for each group, from a table or a bare list of rolls.

    Parameters
    ----------
    source, column, count_column, by, sheet
        As for `read_coin`.
    count_columns
        In a table with a row for each group, the column of each face's count.
    faces
        Labels to add to those seen, which set the order if they include them all.
        A number n means exactly the faces 1 to n.
    prior
        As for `Die`.
    ordered
        Also keep the position of each roll's face in `batches`.

    Examples
    --------
    >>> from io import StringIO
    >>> read_die(StringIO("3 1 3 3"), faces=4).problem.counts
    (1, 0, 3, 0)
    """
    wide = [] if count_columns is None else valid.listed("count_columns", count_columns)
    if wide:
        clash = "does not go with " + option("count_columns")
        _refuse(clash, column=column, count_column=count_column)
    if ordered:
        loss = "loses the order of the rolls"
        _refuse(loss, count_column=count_column, count_columns=count_columns, by=by)
    each_face = {f"count_columns[{place}]": as_text(name) for place, name in enumerate(wide)}
    named = each_face | _given(column=column, count_column=count_column, by=by)
    given = outcomes.given_faces(faces)
    known = set(map(fold, given))
    with open_sheet(source, list(named.values()), known, sheet) as table:
        at = _positions(table, named, needs_column=not wide)
        counts = [at[key] for key in at if key.startswith("count_column")]
        tally = Tally(table, at.get("column"), counts, at.get("by"), coin=False, ordered=ordered)
        outcomes.check_first_value(tally, known)
        outcomes.check_last_values(tally, known)
        labels = [(table.header or [])[place] for place in counts] if wide else tally.outcomes.names
        seen = outcomes.match_faces(labels, [*given, *labels] if wide and not given else given)
        names = given
        if strays := [place for place, face in enumerate(seen) if fold(face) not in known]:
            if given and not isinstance(faces, Iterable):
                where = "" if wide else f" on {table.unit} {tally.outcomes.first[strays[0]]}"
                raise ValueError(f"{seen[strays[0]]!r}{where} is not a face from 1 to {faces}")
            names = list(dict.fromkeys([*seen, *given]))
            names = names if wide else natural_order(names)
        if len(names) < 2:
            raise ValueError(f"{names[0]!r} is the only face: add the rest with {option('faces')}")
        check_size(len(tally.counts), len(names))
    position = {face: place for place, face in enumerate(names)}
    places = np.array([position[face] for face in seen], dtype=np.int16)
    totals = np.zeros((len(tally.counts), len(names)), dtype=np.int64)
    np.add.at(totals.T, places, tally.counts.T)
    first = Die(totals[0].tolist(), prior, names)
    problem: Die | dict[str, Die] = first
    if by is not None or len(totals) > 1:
        order = outcomes.group_order(tally)
        problem = {tally.groups.names[group]: first.with_counts(totals[group]) for group in order}
    batches = places[np.concatenate(tally.sequence)] if ordered else None
    return _reading(problem, tally, at, None, batches)


def _given(**columns: Any) -> dict[str, str]:
    return {key: as_text(name) for key, name in columns.items() if name is not None}


def _refuse(reason: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise ValueError(f"{option(name)} {reason}")


def _positions(table: Sheet, named: dict[str, str], *, needs_column: bool) -> dict[str, int]:
    at = {key: table.position(name) for key, name in named.items()}
    if needs_column and "column" not in at:
        if named or len(table.header or ()) > 1:
            raise unnamed(table.header or [])
        at["column"] = 0
    first: dict[int, str] = {}
    for key, place in at.items():
        if first.setdefault(place, key) != key:
            raise ValueError(f"{table.title(place)} cannot be both {first[place]} and {key}")
    return at


def _reading(
    problem: P, tally: Tally, at: dict[str, int], success: str | None, batches: Any
) -> Reading[P]:
    table = tally.sheet
    titles = {key: table.header[place] for key, place in at.items()} if table.header else {}
    wide = [titles.pop(key) for key in at if key.startswith("count_columns")]
    columns: dict[str, str | list[str]] = {"count_columns": wide, **titles} if wide else {**titles}
    if tally.blank_cells:
        table.notes.append(f"Read {counted(tally.blank_cells, 'blank count')} as 0.")
    rows, blanks, skipped = tally.rows, tally.blank_rows, dict(table.skipped)
    return Reading(
        problem, table.name, columns, rows, blanks, skipped, success, tuple(table.notes), batches
    )
