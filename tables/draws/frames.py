"""Draws in a table, with a row for each draw and a column for each number."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...problems.validation import shown
from ..cells import fold, tidy
from .file import NUMERIC, DrawFile, unlabelled

CHAIN = ("chain", ".chain", "chain__", "chains", "chain_id")
DRAW = (".iteration", "iteration", "iter", "iter__", "draw", ".draw", "draw__")
_DIVERGENT = ("divergent__", "diverging", "divergent")
_ROW_NAMES = re.compile(r"|unnamed: \d+|index|rownames")
_ELEMENT = re.compile(r"(.+?)(?:\[(.+)\]|\.(\d+(?:\.\d+)*)\.?)")
_ARVIZ_ELEMENT = re.compile(r"^\('(\w+)\[\d+\]', '?(.*?)'?\)$")
"""How `InferenceData.to_dataframe` names theta[red]: ('theta[0]', 'red')."""

Index = tuple[str, ...]


def from_frame(frame: Any, unit: str = "row") -> DrawFile:
    """The draws in a DataFrame or a Series. An error calls each entry of the index a `unit`.

    Columns such as theta[0], theta[a] or theta.1 make up one variable. Without a chain
    column, the rows are one chain. Columns named 0, 1, ... alone are an unlabelled grid.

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
    chain, draw, divergent = (_take(columns, names) for names in (CHAIN, DRAW, _DIVERGENT))
    if ".log_weight" in columns:
        raise ValueError("the draws have weights, in '.log_weight': resample them first")
    # Beside each parameter, that file has its momentum and its gradient.
    if "lp__" in columns and any({f"p_{name}", f"g_{name}"} <= columns.keys() for name in columns):
        raise ValueError(
            "this is Stan's diagnostic file, whose values are on the unconstrained scale: "
            "give its output file instead"
        )
    numbers = {
        name: values
        for name, column in columns.items()
        if not name.endswith("__") and (values := _numbers(column, unit)) is not None
    }
    if not numbers:
        raise ValueError(f"no column holds draws; the columns are {shown(list(frame.columns))}")
    if list(numbers) == list(map(str, range(len(numbers)))):
        grid = np.column_stack(list(numbers.values())) if len(numbers) > 1 else numbers["0"]
        if chain is None:
            return unlabelled(grid)
        numbers = {"": grid}
    rows = _arrangement(len(frame), chain, draw, unit)
    variables, axes = stacked({name: values[rows] for name, values in numbers.items()})
    flags = None if divergent is None else _numbers(divergent, unit)
    return DrawFile(variables, True, axes, None if flags is None else int(np.sum(flags > 0)))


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
    """Each column by name, with the index if it holds the chain or the draw."""
    names = [_ARVIZ_ELEMENT.sub(r"\1[\2]", tidy(str(name))) for name in frame.columns]
    kept = [(at, name) for at, name in enumerate(names) if not _ROW_NAMES.fullmatch(fold(name))]
    for name, times in Counter(name for _, name in kept).items():
        if times > 1:
            raise ValueError(f"{times} columns are named {name!r}")
    levels = [level for level in frame.index.names if fold(str(level)) in CHAIN + DRAW]
    index = {level: frame.index.get_level_values(level).to_series() for level in levels}
    return index | {name: frame.iloc[:, at] for at, name in kept}


def _take(columns: dict[str, Any], names: Sequence[str]) -> Any:
    """Remove the columns with any of these names, and return the one named first."""
    found = [title for name in names for title in columns if fold(title) == name]
    taken = [columns.pop(title) for title in found]
    return taken[0] if taken else None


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


def _arrangement(length: int, chain: Any, draw: Any, unit: str) -> NDArray[np.intp]:
    """The row that holds each (chain, draw)."""
    codes = np.zeros(length, dtype=np.intp)
    if chain is not None:
        codes, names = chain.factorize(sort=True)
        if len(blank := chain.index[(codes < 0) | (chain == "").to_numpy()]):
            raise ValueError(f"{unit} {blank[0]} does not say which chain it belongs to")
        lengths = np.bincount(codes).tolist()
        if len(set(lengths)) > 1:
            found = dict(zip(names.tolist(), lengths, strict=True))
            raise ValueError(f"the chains' lengths differ: {shown(found)}")
    steps = None if draw is None else _numbers(draw, unit)
    if steps is None:
        steps = np.arange(length)
    elif np.any(steps != np.round(steps)):
        raise ValueError(f"column {draw.name!r} should number the draws, but has fractions")
    rows = np.lexsort((steps, codes)).reshape(codes.max() + 1, -1)
    if len(repeats := rows[:, 1:][np.diff(steps[rows]) == 0]):
        raise ValueError(
            f"draw {steps[repeats[0]]} comes twice in one chain: give each draw one row, "
            "with a column for its chain and one for each number, such as theta[1]"
        )
    return rows


def _variables(titles: list[str]) -> dict[str, dict[Index, str]]:
    """For each variable, the column that holds each of its elements."""
    variables: dict[str, dict[Index, str]] = {}
    for title in titles:
        name = title
        index: list[str] = []
        if match := _ELEMENT.fullmatch(title):
            name, index = match[1], match[2].split(",") if match[2] else match[3].split(".")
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
    return any(set(labels) == set(map(str, range(n, n + len(labels)))) for n in (0, 1))
