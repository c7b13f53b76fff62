"""Someone's draws, matched to a problem's parameters by name and by label."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...problems import Argument, Array, InputError, Option, Parameter, Problem
from ...problems.density import split
from ...problems.validation import shown
from ...tables.draws import DrawFile, as_draws
from ..samples import Samples, as_stored, constrain
from .chains import interleaved_walkers, separated, with_chain_axis
from .labels import axis_labels, is_numbering, label_order

VarName = str | Mapping[str, str] | Sequence[str] | None


def match_samples(samples: Any, problem: Problem, var_name: VarName) -> Samples:
    """Find the draws of every parameter in `samples`.

    Raises
    ------
    InputError
        If one is missing, has the wrong shape or labels, or could be read in two ways.
    """
    file, parameters = as_draws(samples), problem.parameters
    if [*file.variables] == [""] and len(parameters) > 1:
        file, var_name = _with_columns_split(file, parameters, var_name), None
    names = _their_names(parameters, var_name)
    found = {
        each.name: _find(file, each, names.get(each.name), len(parameters)) for each in parameters
    }
    if len({values.shape[:2] for values, _ in found.values()}) > 1:
        raise InputError(f"{list(found)} have different numbers of chains or draws")

    walkers = interleaved_walkers(values for values, _ in found.values())
    variables = {}
    for each, (values, real) in zip(parameters, found.values(), strict=True):
        real = None if real is None else separated(real, walkers)
        variables[each.name] = as_stored(separated(values, walkers), real, each.support)
    return Samples(variables, file.divergences)


def _their_names(parameters: Sequence[Parameter], var_name: VarName) -> dict[str, str]:
    ours, argument = [each.name for each in parameters], Argument("var_name")
    if var_name is None or isinstance(var_name, Mapping):
        if unknown := [name for name in var_name or () if name not in ours]:
            raise InputError(argument, f" maps {shown(unknown)}, but the variables are {ours}")
        return dict(var_name or {})
    theirs = _listed(var_name)
    if sorted(theirs) == sorted(ours):
        return {}
    if len(theirs) != len(ours) or {*theirs} & {*ours}:
        raise InputError(argument, f" must map each of {ours} to its name in the draws")
    return dict(zip(ours, theirs, strict=True))


def _listed(var_name: Any) -> list[str]:
    names = [*var_name] if isinstance(var_name, list | tuple) else [var_name]
    if not all(isinstance(name, str) for name in names):
        raise InputError(Argument("var_name"), f" must be names, not {shown(var_name)}")
    return names


def _with_columns_split(
    file: DrawFile, parameters: Sequence[Parameter], order: VarName
) -> DrawFile:
    """Cut the last axis of one unnamed array into the variables, in `order` or the model's."""
    shapes, array = {each.name: each.shape for each in parameters}, file.variables[""]
    names = [*shapes] if order is None else _listed(order)
    if sorted(names) != sorted(shapes):
        raise InputError(
            "the draws have no names, so ", Argument("var_name"),
            f" must list all of {[*shapes]} in the order of the columns, not {shown(order)}",
        )  # fmt: skip
    width = sum(each.size for each in parameters)
    array = with_chain_axis(
        array, (width,), file.labelled, f"the array of draws of {', '.join(names)}"
    )
    parts = split(array.reshape(-1, width), {name: shapes[name] for name in names})
    variables = {name: v.reshape(*array.shape[:2], *shapes[name]) for name, v in parts.items()}
    return DrawFile(variables, divergences=file.divergences)


def _find(
    file: DrawFile, parameter: Parameter, name: str | None, parameters: int
) -> tuple[Array, Array | None]:
    """One parameter's draws in our order, and the same unconstrained if they are stored too."""
    if name is None and parameter.name not in file.variables:
        file = _with_columns_stacked(file, parameter)
    key = _key(file, parameter, name, alone=parameters == 1)
    arrays = [file.variables[key]]
    for stored in (file.variables.get(f"{link}_{key}") for link in ("logit", "log")):
        # They are ignored if the draws have been changed since the two were stored together.
        if stored is not None and stored.shape == arrays[0].shape:
            restored = constrain(stored, parameter.support)
            arrays += [stored] * np.allclose(restored, arrays[0], rtol=1e-15, atol=1e-300)
    what = key or "the array of draws"
    arrays = [with_chain_axis(array, parameter.shape, file.labelled, what) for array in arrays]
    axes = file.axes.get(key) or [None] * len(parameter.shape)
    for axis, (ours, theirs) in enumerate(zip(axis_labels(parameter), axes, strict=False)):
        if theirs is not None:
            order = label_order(theirs, ours, f"the draws of {what} are")
            arrays = [array.take(order, axis=2 + axis) for array in arrays]
        elif file.labelled and not is_numbering(ours) and is_numbering(sorted(ours, key=_by_size)):
            raise InputError(
                "the draws' columns are numbered, which could mean the names or the positions of "
                f"{shown(ours)}: list those in order, or pass a plain array"
            )
    return arrays[0], arrays[1] if arrays[1:] else None


def _by_size(label: str) -> tuple[int, str]:
    return len(label), label


def _with_columns_stacked(file: DrawFile, parameter: Parameter) -> DrawFile:
    """Take a column for each of a parameter's scalars, or for each face or group, as one array."""
    for names in (parameter.scalars, *axis_labels(parameter)[:1]):
        if len(names) == parameter.size and all(name in file.variables for name in names):
            stacked = np.stack([file.variables[name] for name in names], axis=-1)
            whole = stacked.reshape(*stacked.shape[:-1], *parameter.shape)
            axes: dict[str, Any] = {parameter.name: axis_labels(parameter)}
            return replace(file, variables={parameter.name: whole}, axes=axes)
    return file


def _key(file: DrawFile, parameter: Parameter, name: str | None, alone: bool) -> str:
    """The variable that holds a parameter. Our own θ may go by any name; a user's has its own."""
    keys, wanted = list(file.variables), name or parameter.name
    if wanted in keys:
        return wanted
    if transformed := [key for key in keys if key.startswith(f"{wanted}_") and key.endswith("__")]:
        raise InputError(
            f"the draws hold {transformed[0]!r}, which is unconstrained, and not {wanted!r}: "
            "transform them back"
        )
    if name is None and alone and (keys == [""] or not parameter.named_by_user):
        fitting = [
            k for k in keys if len(keys) == 1 or file.variables[k].shape[2:] == parameter.shape
        ]
        if len(fitting) == 1 and (file.labelled or len(keys) == 1):
            return fitting[0]
    found = "are one unnamed array" if keys == [""] else f"hold {shown(keys)}"
    raise InputError(
        f"there are no draws of {wanted!r}: the draws {found}; name the right one with ",
        Option("var_name"),
    )
