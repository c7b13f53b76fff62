"""Someone's draws, matched to the variables of an exact posterior. Nothing is guessed."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import expit

from ...analytic.distributions.scores import Observed
from ...analytic.posterior import Coordinate
from ...problems import Array
from ...problems.validation import shown
from ...tables.draw_file import DrawFile, unlabelled
from ...tables.draws import from_frame, from_idata, read_draws
from ..findings.rounding import binary_slack, slack, with_ends_merged

if TYPE_CHECKING:
    from ...models.nuts.run import Run

VarName = str | Mapping[str, str] | None


@dataclass(frozen=True)
class Samples:
    """Each variable's draws, shaped (chain, draw, ...)."""

    variables: dict[str, Observed]
    divergences: int | None = None

    @classmethod
    def from_run(cls, run: "Run") -> Self:
        """Our own NUTS draws."""
        variables = {
            name: Observed(values, binary_slack(values), run.logits[name])
            for name, values in run.values.items()
        }
        return cls(variables, int(run.statistics["diverging"].sum()))

    def of(self, coordinate: Coordinate) -> Observed:
        """The draws of one scalar."""
        return self.variables[coordinate.variable][:, :, *coordinate.index]


def match_samples(samples: Any, coordinates: Sequence[Coordinate], var_name: VarName) -> Samples:
    """Find the draws of every coordinate in `samples`."""
    file = _as_file(samples)
    wanted: dict[str, list[Coordinate]] = {}
    for coordinate in coordinates:
        wanted.setdefault(coordinate.variable, []).append(coordinate)
    if isinstance(var_name, str) and len(wanted) > 1:
        raise ValueError(f"var_name must map each of {list(wanted)} to its name in the draws")
    names = {next(iter(wanted)): var_name} if isinstance(var_name, str) else dict(var_name or {})
    if unknown := set(names) - set(wanted):
        raise ValueError(f"var_name maps {sorted(unknown)}, but the variables are {list(wanted)}")

    variables = {}
    for variable, scalars in wanted.items():
        shape = (len(scalars),) if scalars[0].index else ()
        labels = [scalar.label for scalar in scalars]
        if shape and not names and variable not in file.variables:
            file = _with_columns_stacked(file, variable, labels)
        # Our own θ may go by any name; a variable of the user's model has its own.
        renamed = len(wanted) == 1 and (scalars[0].predicts or "" in file.variables)
        key = _choose(file, variable, names.get(variable), shape, renamed)
        values = _shaped(file.variables[key], shape, file.labelled, key or "the array of draws")
        logits = file.variables.get(f"logit_{key}")
        logits = logits if logits is not None and logits.shape == values.shape else None
        order = _order(file.coords.get(key), labels, file.labelled) if shape else None
        stored, logits = (values.astype(float), slack(values)), _consistent(logits, values)
        merge = scalars[0].predicts and logits is None
        observed = Observed(*(with_ends_merged(*stored) if merge else stored), logits)
        variables[variable] = observed[..., order] if order else observed
    if len({observed.values.shape[:2] for observed in variables.values()}) > 1:
        raise ValueError(f"{list(variables)} have different numbers of chains or draws")
    return Samples(variables, file.divergences)


def _as_file(samples: Any) -> DrawFile:
    def is_path(item: Any) -> bool:
        return isinstance(item, str | os.PathLike)

    library = type(samples).__module__.partition(".")[0]
    if isinstance(samples, DrawFile):
        return samples
    if is_path(samples) or (isinstance(samples, list | tuple) and any(map(is_path, samples[:1]))):
        return read_draws(samples)
    if library in ("arviz", "xarray"):
        return from_idata(samples)
    if hasattr(samples, "columns"):
        return from_frame(samples)
    if isinstance(samples, Mapping):
        return DrawFile({key: _array(value) for key, value in samples.items()}, labelled=False)
    return unlabelled(_array(samples))


def _array(values: Any) -> Array:
    try:
        return unlabelled(np.asarray(values)).variables[""]
    except ValueError:
        raise ValueError(
            f"draws must be ArviZ data, a file or an array of numbers, not {shown(values)}"
        ) from None


def _with_columns_stacked(file: DrawFile, variable: str, labels: list[str]) -> DrawFile:
    """Take one column for each face or group, by name, as the one variable."""
    if not all(label in file.variables for label in labels):
        return file
    stacked = np.stack([file.variables[label] for label in labels], axis=-1)
    return replace(file, variables=file.variables | {variable: stacked}, coords={variable: labels})


def _choose(file: DrawFile, variable: str, name: str | None, shape: Any, renamed: bool) -> str:
    keys = list(file.variables)
    if (name or variable) in keys:
        return name or variable
    if name is None and renamed:
        fitting = [key for key in keys if len(keys) == 1 or file.variables[key].shape[2:] == shape]
        if len(fitting) == 1 and (file.labelled or len(keys) == 1):
            return fitting[0]
    found = "are one unnamed array" if keys == [""] else f"hold {shown(keys)}"
    advice = "name the right one with --var-name (var_name= in Python)"
    raise ValueError(f"there are no draws of {name or variable!r}: the draws {found}; {advice}")


def _shaped(values: Array, shape: tuple[int, ...], labelled: bool, name: str) -> Array:
    """`values` as (chain, draw, *shape)."""
    given, axes = values.shape, ["chain", "draw", *map(str, shape)]
    if not shape and values.ndim > (2 if labelled else 1) and given[-1] == 1:
        values = values[..., 0]
    square = values.ndim == 2 and given[0] == given[1]
    if not labelled and values.ndim == 1 + len(shape) and not square:
        values = values[None]
    if values.ndim != 2 + len(shape) or values.shape[2:] != shape:
        raise ValueError(f"{name} has shape {given}, but should be ({', '.join(axes)})")
    if not values.size:
        raise ValueError(f"{name} is empty: its shape is {given}")
    if not labelled and len(values) >= max(values.shape[1], 2):
        raise ValueError(
            f"the shape {given} is ambiguous: read as ({', '.join(axes)}) it has {len(values):,} "
            f"chains of {values.shape[1]:,} draws. Put the chains first, or pass ArviZ data"
        )
    return values


def _order(labels: list[str] | None, wanted: list[str], named_axes: bool) -> list[int] | None:
    """Where each wanted label lies, if the draws carry the same labels."""
    for start in (0, 1) if labels is None and named_axes else ():
        numbers = [str(start + index) for index in range(len(wanted))]
        if {*numbers} == {*wanted} and numbers != wanted:
            raise ValueError(
                f"the draws' columns are numbered, which could mean the names or the positions of "
                f"{shown(wanted)}: list those in order, or pass a plain array"
            )
    if labels is None or not set(labels) & set(wanted):
        return None
    if sorted(labels) != sorted(wanted):
        raise ValueError(f"the draws are labelled {shown(labels)}, not {shown(wanted)}")
    position = {label: index for index, label in enumerate(labels)}
    return [position[label] for label in wanted]


def _consistent(logits: Array | None, values: Array) -> Array | None:
    """The logits, unless θ has been changed since they were stored beside it."""
    same = logits is not None and np.allclose(expit(logits), values, rtol=1e-15, atol=1e-300)
    return logits if same else None
