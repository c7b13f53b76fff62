"""Observations in order, read as the running counts of a coin or a die."""

from typing import Any, Literal, get_args

import numpy as np

from . import validation as valid
from .arrays import Array
from .coin import Coin, read_flips
from .die import Die, face_names, read_rolls

Kind = Literal["flips", "rolls", "positions", "batches"]

MAX_CELLS = 50_000_000
"""Steps times outcomes."""


def running_counts(
    observations: Any, kind: Kind, prior: Any, faces: Any, success: Any, every: int
) -> tuple[Coin | Die, Array]:
    """The problem with all the data, and the (steps, outcomes) totals on the way to it."""
    if kind not in get_args(Kind):
        raise ValueError(f"kind must be one of {get_args(Kind)}, not {valid.shown(kind)}")
    if success is not None and kind != "flips":
        raise ValueError(f"success={valid.shown(success)} applies to flips, not to {kind}")
    if faces is not None and kind == "flips":
        raise ValueError("flips have no faces: for a die, give kind='rolls' or kind='batches'")
    if faces is None and kind == "positions":
        raise ValueError("positions need the faces that they point to")
    every = valid.count("every", every, 1)

    names = None if faces is None else face_names(faces)
    if kind == "flips":
        data = 1 - np.array(read_flips(observations, success), dtype=int)
    elif kind == "rolls":
        names, positions = read_rolls(observations, faces)
        data = np.array(positions, dtype=int)
    elif kind == "positions":
        data = _whole_numbers(kind, observations, (), len(names or ()) - 1)
    else:
        data = _whole_numbers(kind, observations, (len(names or "ht"),), valid.MAX_TRIALS)
    problem = Coin(prior=prior) if names is None else Die([0] * len(names), prior, names)
    totals = _accumulate(data, len(problem.counts), every)
    return problem.with_counts(totals[-1].tolist()), totals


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


def _accumulate(data: Array, outcomes: int, every: int) -> Array:
    """Running totals of positions or batches, after each `every` of them and after the last."""
    if not len(data):
        raise ValueError("there are no observations")
    steps = -(-len(data) // every)
    if steps * outcomes > MAX_CELLS:
        raise ValueError(
            f"{steps:,} steps of {outcomes:,} outcomes are past the limit of {MAX_CELLS:,} "
            "counts: keep fewer steps with `every`"
        )
    if data.ndim == 2:
        valid.count("the number of trials", data.sum(dtype=float))
        batches = np.add.reduceat(data, np.arange(0, len(data), every))
    else:
        cells = np.arange(len(data)) // every * outcomes + data
        batches = np.bincount(cells, minlength=steps * outcomes).reshape(steps, outcomes)
    return np.asarray(np.cumsum(batches, axis=0, out=batches))
