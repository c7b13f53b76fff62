"""Observations in order, read as running totals: a row for each step, and an entry for each arm."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal, get_args

import numpy as np

from ...problems import Argument, Array, Coin, Die, InputError, Rate, Remedy
from ...problems import validation as valid
from ...problems.coin import read_flips
from ...problems.die import face_names, levels, read_rolls
from ...problems.labels import PAIRS, distinct_labels, in_user_order, is_number, label, outcomes
from ...problems.matching import aligned, labelled
from ..marginals import labelled_columns

ObservationKind = Literal["flips", "rolls", "positions", "batches", "events"]

MAX_CELLS = 50_000_000
"""Steps × arms × outcomes: 400 MB of totals."""


def read(
    observations: Any, kind: ObservationKind, faces: Any, success: Any
) -> tuple[Array, Coin | Die | Rate]:
    """Observations in any form that `sequence` takes, and their problem before any data.

    Each row is the index of one outcome, or a batch of totals.
    """
    if kind not in get_args(ObservationKind):
        raise valid.refusal(
            "kind", f"must be one of {get_args(ObservationKind)}, not {valid.shown(kind)}"
        )
    columns = None
    if kind in ("batches", "events"):
        is_mapping = isinstance(observations, Mapping)
        columns = labelled(kind, observations) if is_mapping else labelled_columns(observations)
    if success is not None and kind != "flips":
        raise valid.refusal("success", f"applies to flips, not to {kind}")
    if faces is not None and kind in ("flips", "events"):
        raise ValueError(f"{kind} have no faces: for a die, give kind='rolls' or kind='batches'")
    if faces is None and kind == "positions":
        raise ValueError("positions need the faces that they point to")

    if kind == "flips":
        is_heads = read_flips(observations, success)
        return np.where(is_heads, 0, 1), Coin()  # Heads are a coin's first outcome.
    if kind == "events":
        return _events(_table(observations, columns, ("events", "exposure"))), Rate(0, 0)
    if kind == "batches" and faces is None:
        table = _table(observations, columns, _heads_first(columns))
        return _whole_numbers(kind, table, (2,), valid.MAX_TRIALS), Coin()
    if kind == "rolls":
        names, indices = read_rolls(observations, faces)
        rows = np.array(indices, int)
    elif kind == "positions":
        names = face_names(faces)
        rows = _whole_numbers(kind, observations, (), len(names) - 1)
    else:
        names = face_names(faces)
        table = _table(observations, columns, names, optional=True)
        rows = _whole_numbers(kind, table, (len(names),), valid.MAX_TRIALS)
    return rows, Die([0] * len(names), faces=names)


def arms_of(by: Any, observations: Any, count: int) -> tuple[tuple[str, ...], Array]:
    """The arms' names, and the index among them of each observation."""
    items = valid.listed("by", _beside("by", by, observations, count))
    labels = outcomes("by", items)
    stated = levels(by)
    names = distinct_labels("by", in_user_order(labels.values()) if stated is None else stated)
    position = {name: index for index, name in enumerate(names)}
    return names, np.array([position[labels[item]] for item in items], dtype=int)


def periods_of(dates: Any, observations: Any, count: int) -> tuple[Array, Array]:
    """The distinct dates in order, and the index among them of each observation."""
    values = np.asarray(_beside("dates", dates, observations, count))
    if values.dtype.kind not in "iufM":
        texts, inverse = np.unique([label(date) for date in values.tolist()], return_inverse=True)
        try:
            values = _times(texts.tolist())[inverse]
        except ValueError as error:
            raise valid.refusal("dates", f"must be dates, numbers or ISO text ({error})") from None
    missing = np.flatnonzero(values != values)  # NaN and NaT differ from themselves.
    if missing.size:
        raise valid.refusal("dates", f"has no date for observation {missing[0] + 1:,}")
    distinct, inverse = np.unique(values, return_inverse=True)
    if values.dtype.kind == "M":  # Dates are written no more finely than they need to be.
        coarse = (distinct.astype(f"M8[{unit}]") for unit in "Dms")
        distinct = next((each for each in coarse if (each == distinct).all()), distinct)
    return distinct, inverse


def running_totals(rows: Array, width: int, step: Array, arm: Any, arms: int) -> Array:
    """The (steps, arms, width) totals so far, given the step and the arm of each row."""
    shape = (int(step.max()) + 1, arms, width)
    if np.prod(shape) > MAX_CELLS:
        raise InputError(
            f"{shape[0]:,} steps of {arms * width:,} outcomes are past the limit of "
            f"{MAX_CELLS:,} counts: keep fewer steps with ",
            Remedy("every"),
        )
    cell = step * arms + arm
    if rows.ndim == 1:
        batches = np.bincount(cell * width + rows, minlength=np.prod(shape))
    else:
        counted = rows[:, 0] if rows.dtype.kind == "f" else rows  # An exposure is no count.
        valid.count("the number of trials", counted.sum(dtype=float))
        batches = np.zeros((shape[0] * arms, width), rows.dtype)
        np.add.at(batches, cell, rows)
    batches = batches.reshape(shape)
    return np.asarray(np.cumsum(batches, axis=0, out=batches))


def _times(texts: list[str]) -> Array:
    """Texts as numbers if they all are, and otherwise as dates."""
    if not all(map(is_number, texts)):
        return np.array([*map(_moment, texts)])
    return np.array([int(x) if x.lstrip("+-").isdecimal() else float(x) for x in texts])


def _moment(text: str) -> np.datetime64:
    """ISO text as a date or a time. Times that name their zone are put in UTC."""
    if re.search(r":\d\d.*(Z|[-+]\d\d:?\d\d)$", text):
        return np.datetime64(datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None))
    return np.datetime64(text)


def _heads_first(columns: dict[str, Any] | None) -> list[str]:
    """The labels of a coin's two columns. Others are refused, since one may be the trials."""
    if columns is None:
        return []
    by_word = {name.strip().casefold(): name for name in columns}
    for pair in PAIRS:
        if len(columns) == 2 and {*pair} == {*by_word}:
            return [by_word[word] for word in pair]
    raise InputError(
        f"the columns {valid.shown(list(columns))} are not a coin's: call them heads and tails, "
        "or for a die give its ",
        Argument("faces"),
    )


def _table(table: Any, columns: dict[str, Any] | None, names: Any, optional: bool = False) -> Any:
    """Rows whose entries are in the order of `names`. An `optional` column left out is all 0."""
    if columns is None:
        return table.to_numpy() if hasattr(table, "to_numpy") else table
    length = np.size(next(iter(columns.values()), ()))
    absent = np.zeros(length, int) if optional else None
    ordered = aligned("the table of batches", columns, names, absent)
    if all(hasattr(column, "iloc") for column in ordered):
        ordered = [_beside("each column", column, ordered[0], length) for column in ordered]
    valid.same_length(**dict(zip(names, map(np.atleast_1d, ordered), strict=True)))
    return np.column_stack(ordered)


def _beside(argument: str, values: Any, observations: Any, count: int) -> Any:
    """One of `values` for each observation. Two pandas objects are matched by their index."""
    if isinstance(values, str) or not hasattr(values, "__len__") or len(values) != count:
        raise valid.refusal(argument, f"must have an entry for each of the {count:,} observations")
    if not (hasattr(values, "iloc") and hasattr(observations, "iloc")):
        return values
    if values.index.equals(observations.index):
        return values
    if not (observations.index.is_unique and observations.index.isin(values.index).all()):
        raise valid.refusal(argument, "has an index that is not that of the observations")
    return values.loc[observations.index]


def _events(table: Any) -> Array:
    rows = np.array(table, dtype=getattr(table, "dtype", object))
    if rows.size and rows.shape[1:] != (2,):
        raise ValueError(f"events must be rows of (events, exposure), not {valid.shown(table)}")
    rows = rows.reshape(-1, 2)
    least, most = valid.EXPOSURES
    events = _whole_numbers("events", rows[:, 0], (), valid.MAX_TRIALS)
    for count, exposure in rows.tolist():
        if not (isinstance(exposure, int | float) and least < exposure < most):
            Rate(count, exposure)  # This refuses it, unless it is no events in no exposure.
    return np.column_stack([events, rows[:, 1].astype(float)])


def _whole_numbers(name: str, values: Any, row: tuple[int, ...], high: int) -> Array:
    array = np.asarray(values) if hasattr(values, "dtype") else np.array(values, dtype=object)
    if array.size and (array.ndim == 0 or array.shape[1:] != row):
        wanted = f"rows of {row[0]} counts" if row else "a list"
        hint = " (heads and tails; for a die, give its faces)" if row == (2,) else ""
        raise ValueError(f"{name} must be {wanted}{hint}, not {valid.shown(values)}")
    if array.dtype == object and set(map(type, array.flat)) <= {int, float}:
        array = np.array(array.tolist())
    suspects = array
    if array.dtype.kind in "iuf":
        suspects = array[~((array >= 0) & (array <= high) & (array == np.round(array)))]
    for value in suspects.flat:
        valid.count(f"each number in {name}", value, high=high)
    return array.astype(np.int64)
