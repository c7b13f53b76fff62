"""Draws in a table, with a row for each draw and a column for each number."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...problems.validation import shown
from ..cells import fold, tidy
from .file import NUMERIC, DrawFile, unlabelled
from .weights import names_weights

CHAIN = ("chain", ".chain", "chain__", "chains", "chain_id")
DRAW = (".iteration", "iteration", "iter", "iter__", "draw", ".draw", "draw__")
_DIVERGENT = ("divergent__", "diverging", "divergent")
_ROW_NAMES = re.compile(r"|unnamed: \d+|index|rownames")
_ELEMENT = re.compile(r"(.+?)(?:\[(.+)\]|\.(\d+(?:\.\d+)*)\.?)")
_ARVIZ_ELEMENT = re.compile(r"^\('(\w+)\[\d+\]', '?(.*?)'?\)$")
"""How `InferenceData.to_dataframe` names theta[red]: ('theta[0]', 'red')."""

Index = tuple[str, ...]


def from_frame(frame: Any, unit: str = "row", expected: Collection[str] = ()) -> DrawFile:
    """The draws in a DataFrame or a Series. An error calls each entry of the index a `unit`.

    Columns such as theta[0], theta[a] or theta.1 make up one variable. Without a chain
    column, the rows are one chain. Columns named 0, 1, ... alone are an unlabelled grid.
    An `expected` column is a variable, even if it is named like one that numbers the rows.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"chain": [1, 2], "p[a]": [0.2, 0.3], "p[b]": [0.8, 0.7]})
    >>> draws = from_frame(frame)
    >>> draws.variables["p"].shape, draws.coords
    ((2, 1, 2), {'p': ['a', 'b']})
    """
    if frame.ndim == 1:
        frame = frame.to_frame()
    if not len(frame):
        raise ValueError("there are no draws")
    columns = _columns(frame)
    chain = _take(columns, CHAIN, expected)
    draw = _take(columns, DRAW, expected)
    divergent = _take(columns, _DIVERGENT, expected)
    row_names = _take_row_names(columns, expected)
    numbers = {}
    for name, column in columns.items():
        is_statistic = name.endswith("__") and not names_weights(name)
        values = None if is_statistic else _numbers(column, unit)
        if values is not None:
            numbers[name] = values
    if not numbers:
        raise ValueError(f"no column holds draws; the columns are {shown(list(frame.columns))}")

    chains = _chain_of_each_row(chain, len(frame), unit)
    if draw is None:
        rows = _in_first_order(chains, [*row_names, frame.index])
    else:
        rows = _in_order_of_draws(chains, draw, unit)

    if list(numbers) == list(map(str, range(len(numbers)))):
        grid = np.column_stack(list(numbers.values())) if len(numbers) > 1 else numbers["0"]
        if chain is None:
            return unlabelled(grid[rows[0]])
        numbers = {"": grid}
    variables, axes = stacked({name: values[rows] for name, values in numbers.items()})
    flags = None if divergent is None else _numbers(divergent, unit)
    return DrawFile(variables, True, axes, None if flags is None else int(np.sum(flags > 0)))


def stan_variables(titles: Iterable[str]) -> list[str]:
    """The columns of Stan's output that are the program's. Stan's own end in two underscores."""
    return [title for title in titles if not title.endswith("__")]


def stacked(
    arrays: dict[str, NDArray[Any]],
) -> tuple[dict[str, NDArray[Any]], dict[str, list[list[str] | None]]]:
    """Arrays named theta[0], theta[a] or theta.1 as one variable, and the labels of its axes."""
    variables, labels = {}, {}
    for name, elements in _variables(list(arrays)).items():
        axes = _axes(name, list(elements))
        parts = [arrays[elements[index]] for index in product(*axes)]
        if len({part.shape for part in parts}) > 1:
            raise ValueError(f"the elements of {name!r} have different numbers of draws")
        variables[name] = np.stack(parts, axis=-1).reshape(*parts[0].shape, *map(len, axes))
        if not all(map(_are_positions, axes)):
            labels[name] = [None if _are_positions(axis) else axis for axis in axes]
    return variables, labels


def _columns(frame: Any) -> dict[str, Any]:
    """Each column by name, and each level of the index that holds chains, draws or weights."""
    names = [_ARVIZ_ELEMENT.sub(r"\1[\2]", tidy(str(name))) for name in frame.columns]
    for name, times in Counter(names).items():
        if times > 1 and not _ROW_NAMES.fullmatch(fold(name)):
            raise ValueError(f"{times} columns are named {name!r}")
    columns = {}
    for level in frame.index.names:
        if fold(str(level)) in CHAIN + DRAW or names_weights(level):
            columns[level] = frame.index.get_level_values(level).to_series()
    for at, name in enumerate(names):
        column = frame.iloc[:, at]
        if hasattr(column.dtype, "pyarrow_dtype"):  # pandas cannot compute with these.
            column = type(column)(column.tolist(), column.index, name=column.name)
        columns[name] = column
    return columns


def _take(columns: dict[str, Any], names: Sequence[str], expected: Collection[str]) -> Any:
    """Remove the columns with any of these names, and return the one named first.

    A column with fractions counts nothing, so it is a variable that happens to have the name.
    """
    taken = []
    for name in names:
        for title, column in list(columns.items()):
            if fold(title) == name and title not in expected and not _has_fractions(column):
                taken.append(columns.pop(title))
    return taken[0] if taken else None


def _take_row_names(columns: dict[str, Any], expected: Collection[str]) -> list[Any]:
    """Remove and return the columns in which pandas or R saved a table's row names."""
    titles = [title for title in columns if _ROW_NAMES.fullmatch(fold(title))]
    return [columns.pop(title) for title in titles if title not in expected]


def _has_fractions(column: Any) -> bool:
    return column.dtype.kind == "f" and bool((column % 1 > 0).any())


def _numbers(column: Any, unit: str) -> NDArray[Any] | None:
    """A column's numbers, or None if it has none, as a column of remarks has not."""
    values: NDArray[Any] = column.to_numpy()
    if values.dtype.kind in NUMERIC:
        return values
    parsed = list(map(_number, values))
    if None not in parsed:
        return np.array(parsed)
    if all(number is None for number in parsed):
        return None
    at = parsed.index(None)
    fault = f"{shown(values[at])} is not a number" if str(values[at]).strip() else "it is blank"
    raise ValueError(f"{unit} {column.index[at]}, column {column.name!r}: {fault}")


def _number(value: Any) -> float | None:
    try:
        return float(str(value))
    except ValueError:
        return None


def _chain_of_each_row(chain: Any, length: int, unit: str) -> NDArray[np.intp]:
    """Numbers from 0, for chains that are equally long."""
    if chain is None:
        return np.zeros(length, dtype=np.intp)
    codes, names = chain.factorize(sort=True)
    blank = chain.index[(codes < 0) | (chain == "").to_numpy()]
    if len(blank):
        raise ValueError(f"{unit} {blank[0]} does not say which chain it belongs to")
    lengths = np.bincount(codes).tolist()
    if len(set(lengths)) > 1:
        found = dict(zip(names.tolist(), lengths, strict=True))
        raise ValueError(f"the chains' lengths differ: {shown(found)}")
    return np.asarray(codes)


def _in_order_of_draws(chains: NDArray[np.intp], draw: Any, unit: str) -> NDArray[np.intp]:
    """The row that holds each (chain, draw), by the column that numbers the draws."""
    steps = _numbers(draw, unit)
    if steps is None:
        return _in_first_order(chains, [])
    if not np.isfinite(steps).all():
        raise ValueError(f"column {draw.name!r} should number the draws, but has gaps")
    rows = _sorted_rows(chains, steps)
    repeats = rows[:, 1:][np.diff(steps[rows]) == 0]
    if len(repeats):
        raise ValueError(
            f"draw {steps[repeats[0]]} comes twice in one chain: give each draw one row, "
            "with a column for its chain and one for each number, such as theta[1]"
        )
    return rows


def _in_first_order(chains: NDArray[np.intp], row_names: Iterable[Any]) -> NDArray[np.intp]:
    """The row that holds each (chain, draw), where no column numbers the draws.

    A table that was shuffled or sorted keeps its old row numbers. They restore the order of
    sampling, without which the draws' autocorrelation could not be seen.
    """
    for names in row_names:
        if names.dtype.kind in "iu":
            steps = names.to_numpy()
            rows = _sorted_rows(chains, steps)
            if np.diff(steps[rows]).all():
                return rows
    return _sorted_rows(chains, np.arange(len(chains)))


def _sorted_rows(chains: NDArray[np.intp], steps: NDArray[Any]) -> NDArray[np.intp]:
    return np.lexsort((steps, chains)).reshape(chains.max() + 1, -1)


def _variables(titles: list[str]) -> dict[str, dict[Index, str]]:
    """For each variable, the column that holds each of its elements."""
    variables: dict[str, dict[Index, str]] = {}
    for title in titles:
        name = title
        index: list[str] = []
        if match := _ELEMENT.fullmatch(title):
            name, in_brackets, after_dots = match.groups()
            index = in_brackets.split(",") if in_brackets else after_dots.split(".")
        twin = variables.setdefault(name, {}).setdefault(tuple(map(str.strip, index)), title)
        if twin != title:
            raise ValueError(f"the columns {twin!r} and {title!r} name the same number")
    return variables


def _axes(name: str, indices: list[Index]) -> list[list[str]]:
    """The labels along each of a variable's axes."""
    axes = [list(dict.fromkeys(labels)) for labels in zip(*indices, strict=False)]
    if len(set(map(len, indices))) > 1 or math.prod(map(len, axes)) != len(indices):
        found = [f"{name}[{','.join(index)}]" if index else name for index in indices]
        raise ValueError(f"the columns of {name!r} do not fill an array: {shown(found)}")
    return [sorted(axis, key=int) if _are_positions(axis) else axis for axis in axes]


def _are_positions(labels: list[str]) -> bool:
    """Whether they count the entries, from 0 or from 1, in any order."""
    countings = (range(start, start + len(labels)) for start in (0, 1))
    return any(set(labels) == set(map(str, counting)) for counting in countings)
