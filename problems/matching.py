"""Match collections by their labels. Position counts only where there are no labels to go by."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from . import validation as valid
from .errors import Argument, InputError
from .labels import distinct_labels, is_number

TOTAL_WORDS = (
    r"(?:grand |sub[- ]?|sous[- ])?(?:totals?|totale?|totali|totaux|totaal|totalt|totais)"
    r"|sum|summe|summa|suma|soma|somme|zwischensumme|(?:ins)?gesamt(?:ergebnis|summe)?"
    r"|итого|всего|razem|ogółem|celkem|toplam|yhteensä|i alt|összesen"
    r"|合計|合计|総計|总计|總計|小計|小计|합계|총계|소계|σύνολο|σ|∑"
)
"""A pattern for what programs call a sum."""
_MARGIN = re.compile(rf"\W*(?:{TOTAL_WORDS}|all|overall)\W*", re.IGNORECASE)


def labelled(argument: str, values: Any) -> dict[str, Any] | None:
    """A dict, Series, one-column DataFrame or xarray as {label: value}; otherwise None.

    A Series that still has pandas' own numbering from 0 has no labels.
    """
    values = _as_series(values)
    if not hasattr(values, "keys") or getattr(values, "ndim", 1) != 1 or _is_numbered(values):
        return None
    labels = distinct_labels(f"the labels of {argument}", list(values.keys()))
    items = values.values() if isinstance(values, Mapping) else values.tolist()
    return dict(zip(labels, items, strict=True))


def labelled_rows(argument: str, table: Any) -> dict[str, Any] | None:
    """A DataFrame, a two-dimensional xarray or a dict of rows as {label: row}; otherwise None."""
    if hasattr(table, "coords") and getattr(table, "ndim", None) == 2 and table.coords:
        table = table.to_pandas()
    if not (hasattr(table, "iloc") and table.ndim == 2):
        return labelled(argument, table)
    if _is_numbered(table):
        return None
    labels = distinct_labels(f"the rows of {argument}", list(table.index))
    return dict(zip(labels, (row for _, row in table.iterrows()), strict=True))


def aligned(argument: str, values: Any, names: Sequence[str], default: Any = None) -> list[Any]:
    """One of `values` for each of `names`: by label if they have labels, or else by position.

    With a `default`, labelled values may leave some names out.

    Examples
    --------
    >>> aligned("heads", {"b": 9, "a": 1}, ["a", "b"])
    [1, 9]
    """
    values = _as_series(values)
    by_label = labelled(argument, values)
    if by_label is None:
        items = valid.listed(argument, values)
        if len(items) != len(names):
            found = f" has {len(items):,} entries, for the {len(names):,} of {_few(names)}"
            raise InputError("the lengths differ: ", Argument(argument), found)
        # pandas' numbering is a set of labels after all if the names are those very numbers.
        if not (_is_numbered(values) and {*names} == {*map(str, range(len(names)))}):
            return items
        return [items[int(name)] for name in names]
    known = set(names)
    if strays := [name for name in by_label if name not in known]:
        raise valid.refusal(argument, f"has {strays[0]!r}, which is not among {_few(names)}")
    if default is None and (absent := [name for name in names if name not in by_label]):
        raise valid.refusal(argument, f"has nothing for {absent[0]!r}, one of {_few(names)}")
    return [by_label.get(name, default) for name in names]


def side_by_side(**columns: Any) -> tuple[tuple[str, ...] | None, list[list[Any]]]:
    """Several collections, matched entry to entry: their labels, if any has some, and the lists.

    Examples
    --------
    >>> side_by_side(heads={"a": 80, "b": 50}, tails={"b": 950, "a": 1420})
    (('a', 'b'), [[80, 50], [1420, 950]])
    """
    found = {name: labelled(name, values) for name, values in columns.items()}
    orders = [tuple(by_label) for by_label in found.values() if by_label is not None]
    if not orders:
        lists = {name: valid.listed(name, _as_series(values)) for name, values in columns.items()}
        valid.same_length(**lists)
        return None, list(lists.values())
    matched = [aligned(name, values, orders[0]) for name, values in columns.items()]
    _refuse_doubtful_order(orders, {name: columns[name] for name in found if found[name] is None})
    return orders[0], matched


def named_columns(
    argument: str, names: Any, limit: int, default: Any = None, **columns: Any
) -> tuple[tuple[str, ...], list[list[Any]]]:
    """The names of some faces or groups, and each column's values in that order.

    The names are those given as `argument`, or else the columns' labels, or else "1", "2", ...
    """
    if hasattr(names, "iloc"):
        # A column of the same table is tied to the others by their index, unless they are
        # labelled by the very names that it holds.
        found = [labelled(name, values) for name, values in columns.items()]
        if not any(each and {*each} <= {*distinct_labels(argument, names)} for each in found):
            _, (*lists, column) = side_by_side(**columns, **{argument: names})
            return distinct_labels(argument, column, limit), lists
    labels, lists = side_by_side(**columns)
    first = next(iter(columns))
    given = distinct_labels(argument, () if names is None else names, limit)
    valid.listed(first, lists[0], limit)  # This refuses too long a column.
    if not given:
        return labels or tuple(map(str, range(1, len(lists[0]) + 1))), lists
    if labels is None or _are_row_numbers(labels, given):
        valid.same_length(**{first: lists[0], argument: given})
        if labels is None:  # Even so, pandas' own numbering may be the names.
            lists = [aligned(name, values, given) for name, values in columns.items()]
        return given, lists
    matched = [aligned(name, values, given, default) for name, values in columns.items()]
    plain = {name: values for name, values in columns.items() if labelled(name, values) is None}
    _refuse_doubtful_order([labels, given], plain)
    return given, matched


def is_shuffle(labels: Sequence[str], others: Sequence[str]) -> bool:
    """Whether these are the same labels in another order."""
    return tuple(labels) != tuple(others) and set(labels) == set(others)


def refuse_total(names: Sequence[str], *columns: Sequence[float]) -> None:
    """Refuse an entry that is called a total and is one, as in a cross-tabulation with margins."""
    halves = [sum(column) / 2 for column in columns]
    equal_by_chance = len(names) + len(columns) < 4  # Two single counts often are.
    if equal_by_chance or not any(halves) or halves[0] not in columns[0]:
        return
    for name, *own in zip(names, *columns, strict=True):
        if own == halves and _MARGIN.fullmatch(name):
            raise ValueError(
                f"{name!r} is the total of the others, which would count twice: leave it out"
            )


def _as_series(values: Any) -> Any:
    """An xarray, or a table of one row or column, as a Series; a named tuple as a dict."""
    if hasattr(values, "_asdict"):
        return values._asdict()
    if hasattr(values, "to_pandas") and hasattr(values, "schema"):  # Polars or Arrow
        values = values.to_pandas()
    if hasattr(values, "coords") and getattr(values, "ndim", None) == 1:
        return values.to_series() if values.dims[0] in values.coords else values.to_numpy()
    if hasattr(values, "iloc") and values.ndim == 2 and 1 in values.shape:
        return values.iloc[:, 0] if values.shape[1] == 1 else values.iloc[0]
    return values


def _is_numbered(values: Any) -> bool:
    """Whether it has the index 0, 1, 2, ... that pandas gives by default."""
    index: Any = getattr(values, "index", None)
    is_range = type(index).__name__ == "RangeIndex"
    return is_range and (index.start, index.step, index.name) == (0, 1, None)


def _are_row_numbers(labels: Sequence[str], names: Sequence[str]) -> bool:
    """Whether `labels` are what sorting or filtering a table leaves in its index."""
    return all(map(str.isdecimal, labels)) and not any(map(is_number, names))


def _refuse_doubtful_order(orders: list[tuple[str, ...]], unlabelled: dict[str, Any]) -> None:
    """Refuse a column with no labels, where the labelled ones come in different orders."""
    for name, values in unlabelled.items():
        by_row_number = _is_numbered(values) and all(map(str.isdecimal, orders[0]))
        if len(set(orders)) > 1 and not by_row_number:
            raise InputError(
                Argument(name),
                f" has no labels, and could follow either of the orders {_few(orders[0])} and "
                f"{_few(next(order for order in orders if order != orders[0]))}: label it too",
            )


def _few(names: Sequence[str]) -> str:
    return valid.shown(list(names[:30]))
