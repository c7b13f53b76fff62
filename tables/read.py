"""Read a coin, a die or a rate from a table. The options name its shape; it is never guessed."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from ..problems import Coin, Coins, Dice, Die, Pooling, Rate, Rates
from ..problems.errors import Argument, InputError, Remedy
from .cells import fold
from .counts import labels, strays
from .counts.assemble import open_tally, reading_of
from .counts.columns import named_columns
from .counts.options import TableOptions, given_label
from .counts.tally import Tally, check_size
from .formats.sheet import Floats
from .reading import Reading

__all__ = ["Reading", "TableOptions", "read_coin", "read_die", "read_rate"]


def read_coin(
    source: Any,
    *,
    column: str | None = None,
    success: Any = None,
    count_column: str | None = None,
    heads_column: str | None = None,
    tails_column: str | None = None,
    trials_column: str | None = None,
    by: str | Sequence[str] | None = None,
    prior: Any = None,
    pooling: Pooling = "none",
    rho_prior: Any = None,
    **options: Unpack[TableOptions],
) -> Reading[Coin | Coins]:
    """Read a coin, or one for each group, from a table or a bare list of flips.

    Parameters
    ----------
    source
        A path, "-" for standard input, a file object, or a pandas, Polars or Arrow table.
        A list of them is read as one table.
    column, success
        The column of outcomes, and the one that is heads if it is not 1, true, yes or H.
    count_column
        In a frequency table, how often each row's outcome occurred.
    heads_column, tails_column, trials_column
        In a table with a row for each group: its heads, and its tails or its trials.
    by
        The column of groups, whose rows add up; or that and a column of segments.
    prior, pooling, rho_prior
        As for `Coins`.
    **options
        See `TableOptions`.

    Returns
    -------
    Reading
        Its `problem` is a `Coin`, or `Coins` if there are groups.

    Raises
    ------
    ValueError
        If the table is damaged or could be read in two ways. It names the line and the remedy.

    Examples
    --------
    >>> from io import StringIO
    >>> read_coin(StringIO("arm,won\\na,yes\\na,no\\nb,yes"), column="won", by="arm").problem.heads
    (1, 1)
    """
    if heads_column is None:
        _refuse("needs", "heads_column", tails_column=tails_column, trials_column=trials_column)
        _refuse_pooling_alone(pooling, by)
    else:
        clashing = {"column": column, "count_column": count_column, "success": success}
        _refuse("does not go with", "heads_column", **clashing)
        if (tails_column is None) == (trials_column is None):
            raise InputError(
                "give one of ", Remedy("tails_column"), " and ", Remedy("trials_column")
            )
    if pooling != "partial":
        _refuse("needs partial", "pooling", rho_prior=rho_prior)
    named = named_columns(
        options,
        column=column,
        count_column=count_column,
        heads_column=heads_column,
        tails_column=tails_column,
        trials_column=trials_column,
        by=by,
    )
    stated = [] if success is None else [given_label(success)]
    letters = [pair for pair in ("01", "ht", "tf", "yn") if set(map(fold, stated)) <= set(pair)]

    def build(counts: Floats, names: list[str] | None) -> Coin | Coins:
        heads, tails = counts.astype(np.int64).T.tolist()
        if names is None or (by is None and pooling == "none" and len(names) == 1):
            return Coin(heads[0], tails[0], prior)
        return Coins(heads, tails, names, prior, pooling, rho_prior)

    with open_tally(source, named, options, stated, letters, coin=True) as tally:
        counts = tally.counts
        batches = _in_order(tally)
        heads = None
        if heads_column is None:
            strays.check_first_value(tally)
            heads = labels.heads_label(tally, success)
            seen = tally.outcomes.names
            # Each label has a row here, which is (1, 0) for heads and (0, 1) for tails.
            sides = np.array([(name == heads, name != heads) for name in seen], dtype=np.int8)
            counts, batches = counts @ sides, sides[batches]
            if heads is None or "" in seen:
                tails = "A blank" if "" in seen else repr(seen[0])
                tally.sheet.notes.append(f"{tails} is a failure.")
        else:
            batches = batches.astype(np.int64)
        series = {"observations": batches, "kind": "batches"}
        return reading_of(tally, named, counts, build, series, success=heads)


def read_die(
    source: Any,
    *,
    column: str | None = None,
    count_column: str | None = None,
    count_columns: Sequence[str] | None = None,
    expected_column: str | None = None,
    faces: int | Iterable[Any] | None = None,
    by: str | Sequence[str] | None = None,
    prior: Any = None,
    pooling: Pooling | None = None,
    **options: Unpack[TableOptions],
) -> Reading[Die | Dice | dict[str, Die]]:
    """Read a die, or one for each group, from a table or a bare list of rolls.

    Parameters
    ----------
    source, column, count_column, by, **options
        As for `read_coin`.
    count_columns
        In a cross-tabulation, with a row for each group, the column of each face's count.
    expected_column
        In a frequency table, each face's expected count or share.
    faces
        Labels to add to those seen, which set the order if they include them all.
        A number n means exactly the faces 1 to n.
    prior, pooling
        As for `Dice`.

    Returns
    -------
    Reading
        Its `problem` is a `Die`. With groups it is `Dice` if `pooling` is given, and otherwise
        a `Die` for each group by name.

    Raises
    ------
    ValueError
        As for `read_coin`; or if the prior goes by position, and nothing orders the faces.

    Examples
    --------
    >>> from io import StringIO
    >>> read_die(StringIO("3 1 3 3"), faces=4).problem.counts
    (1, 0, 3, 0)
    """
    named = named_columns(
        options,
        column=column,
        count_column=count_column,
        count_columns=count_columns,
        expected_column=expected_column,
        by=by,
    )
    if "count_columns" in named:
        _refuse("does not go with", "count_columns", column=column, count_column=count_column)
    else:
        _refuse_pooling_alone(pooling, by)
    if count_column is None:
        _refuse("needs", "count_column", expected_column=expected_column)
    given = labels.given_faces(faces)
    letters = [fold("".join(given))] if given and max(map(len, given)) == 1 else []
    with open_tally(source, named, options, given, letters) as tally:
        names, places, order_stated = labels.faces_of(tally, given, faces)
        check_size(*tally.counts.shape[:3], len(names))
        counts = np.zeros((*tally.counts.shape[:3], len(names)))
        np.add.at(counts.T, places, tally.counts.T)  # Two spellings may be one face.

        def build(counts: Floats, groups: list[str] | None) -> Die | Dice | dict[str, Die]:
            rows = counts.astype(np.int64).tolist()
            if groups is None or (by is None and pooling is None and len(groups) == 1):
                return Die(rows[0], prior, names)
            if pooling is not None:
                return Dice(rows, names=groups, faces=names, prior=prior, pooling=pooling)
            return {name: Die(row, prior, names) for name, row in zip(groups, rows, strict=True)}

        rows = _in_order(tally)
        if rows.ndim == 1:
            series = {"observations": places[rows], "kind": "positions", "faces": names}
        else:
            batches = np.zeros((len(rows), len(names)), dtype=np.int64)
            np.add.at(batches.T, places, rows.T.astype(np.int64))
            series = {"observations": batches, "kind": "batches", "faces": names}
        fields: dict[str, Any] = {"order_stated": order_stated}
        if expected_column is not None:
            amounts = np.bincount(places, tally.amounts, len(names)).tolist()
            fields["expected"] = dict(zip(names, amounts, strict=True))
        reading = reading_of(tally, named, counts, build, series, **fields)
        if not order_stated:
            priors = reading.problem.by_prior() if isinstance(reading.problem, Dice) else [prior]
            for each in priors:
                Die([0] * len(names), each, names).require_stated_order()
    return reading


def read_rate(
    source: Any,
    *,
    events_column: str | None = None,
    exposure_column: str | None = None,
    by: str | Sequence[str] | None = None,
    prior: Any = None,
    pooling: Pooling = "none",
    **options: Unpack[TableOptions],
) -> Reading[Rate | Rates]:
    """Read a rate, or one for each group, from a table whose rows add up.

    Parameters
    ----------
    source, by, **options
        As for `read_coin`.
    events_column, exposure_column
        Each row's count of events, which must be named, and its exposure, by default 1.
    prior, pooling
        As for `Rates`.

    Returns
    -------
    Reading
        Its `problem` is a `Rate`, or `Rates` with `by`.

    Raises
    ------
    ValueError
        As for `read_coin`.

    Examples
    --------
    >>> from io import StringIO
    >>> table = StringIO("ward,falls,days\\nA,3,120.5\\nB,1,80")
    >>> print(read_rate(table, events_column="falls", exposure_column="days").problem)
    falls: 4 in 200.5 days. Prior: jeffreys.
    """
    _refuse_pooling_alone(pooling, by)
    if events_column is None:
        raise InputError("name the column of events with ", Remedy("events_column"))
    named = named_columns(
        options, events_column=events_column, exposure_column=exposure_column, by=by
    )

    def build(counts: Floats, names: list[str] | None) -> Rate | Rates:
        events = counts[:, 0].astype(np.int64).tolist()
        exposure = counts[:, 1].tolist()
        if names is None:
            return Rate(events[0], exposure[0], prior)
        return Rates(events, exposure, names, prior, pooling)

    with open_tally(source, named, options) as tally:
        series = {"observations": _in_order(tally), "kind": "events"}
        return reading_of(tally, named, tally.counts, build, series)


def _refuse(reason: str, other: str, **options: Any) -> None:
    """Refuse any of `options` that was given, for a reason that involves the option `other`."""
    for name, value in options.items():
        if value is not None:
            raise InputError(Argument(name), f" {reason} ", Remedy(other))


def _refuse_pooling_alone(pooling: Pooling | None, by: object) -> None:
    if pooling not in (None, "none") and not by:
        raise InputError(f"{pooling} pooling needs groups: name them with ", Remedy("by"))


def _in_order(tally: Tally) -> NDArray[Any]:
    """Each row's outcome or counts, if they were kept."""
    return np.concatenate([data for _, data in tally.sequence] or [np.zeros(0, dtype=np.int16)])
