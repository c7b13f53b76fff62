"""Someone's draws, matched to a problem's variables by name, by dims and by label."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...problems import Argument, Array, InputError, Parameter, Problem, Remedy
from ...problems.density import DensityProblem, split
from ...problems.validation import shown
from ...tables.draws import DrawFile, as_draws
from ..samples import Samples, as_stored, constrain
from .chains import interleaved_walkers, separated, with_chain_axis
from .labels import axis_labels, axis_order, is_shuffled_numbering, label_order

VarName = str | Mapping[str, str] | Sequence[str] | None


def match_samples(samples: Any, problem: Problem, var_name: VarName) -> Samples:
    """Find the draws of every parameter in `samples`, and of any Deterministics that it has.

    Raises
    ------
    InputError
        If one is missing, has the wrong shape or labels, or could be read in two ways.
    """
    parameters = problem.parameters
    derived = problem.derived if isinstance(problem, DensityProblem) else ()
    ours = [each.name for each in (*parameters, *derived)]
    theirs = var_name.values() if isinstance(var_name, Mapping) else _listed(var_name or [])
    file = as_draws(samples, [*ours, *theirs])
    if isinstance(problem, DensityProblem):
        _refuse_bambis_draws(problem, file)
    if [*file.variables] == [""] and len(parameters) > 1:
        file, var_name = _with_columns_split(file, parameters, var_name), None
    renamed = _their_names(parameters, derived, var_name)

    keys, found, logits = {}, {}, {}
    for each in parameters:
        if each.name not in renamed:
            file = _with_columns_stacked(file, each)
        keys[each.name] = key = _key(file, each, renamed.get(each.name), len(parameters) == 1)
        found[each.name] = _arranged(file, key, file.variables[key], each)
        if (stored := _unconstrained(file, key, each)) is not None:
            logits[each.name] = _arranged(file, key, stored, each)
    for each in derived:
        is_held = each.name in file.variables and each.name not in keys.values()
        if is_held or each.name in renamed:
            keys[each.name] = key = _key(file, each, renamed.get(each.name), alone=False)
            found[each.name] = _arranged(file, key, file.variables[key], each)
    if len({values.shape[:2] for values in found.values()}) > 1:
        raise InputError(f"{list(found)} have different numbers of chains or draws")

    walkers = interleaved_walkers(found[each.name] for each in parameters)
    found = {name: separated(values, walkers) for name, values in found.items()}
    logits = {name: separated(values, walkers) for name, values in logits.items()}
    variables = {
        each.name: as_stored(found.pop(each.name), logits.get(each.name), each.support)
        for each in parameters
    }
    others = [key for key in file.variables if key not in keys.values() and not key.endswith("__")]
    return Samples(variables, file.divergences, found, tuple(others))


def _refuse_bambis_draws(problem: DensityProblem, file: DrawFile) -> None:
    """Bambi's own PyMC model, known by its dim for the rows, has another "Intercept" than its fit.

    Nothing in the numbers shows which is meant, so the draws must say that they are not Bambi's.
    """
    is_bambis = any("__obs__" in each.dims for each in problem.derived)
    if is_bambis and file.library in ("bambi", None):
        whose = "are" if file.library else "may be"
        raise InputError(
            f"this is the PyMC model inside a Bambi model, and the draws {whose} from Bambi's fit, "
            "which reports other variables: it uncentres the intercept, and drops the offsets. "
            "Pass the bambi.Model itself, and not its backend.model; or, if the PyMC model was "
            "sampled directly, pass the ArviZ data that pm.sample returned"
        )


def _their_names(
    parameters: Sequence[Parameter], derived: Sequence[Parameter], var_name: VarName
) -> dict[str, str]:
    """The name in the draws of each variable that `var_name` renames."""
    ours = [each.name for each in parameters]
    argument = Argument("var_name")
    if var_name is None:
        return {}
    if isinstance(var_name, Mapping):
        known = [*ours, *(each.name for each in derived)]
        if unknown := [name for name in var_name if name not in known]:
            raise InputError(argument, f" maps {shown(unknown)}, but the variables are {known}")
        return dict(var_name)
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
    shapes = {each.name: each.shape for each in parameters}
    array = file.variables[""]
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


def _arranged(file: DrawFile, key: str, values: Array, parameter: Parameter) -> Array:
    """The `values` of the variable `key` as (chain, draw, ...), in our order of axes and labels."""
    what = key or "the array of draws"
    labels = file.axes.get(key) or [None] * len(parameter.shape)
    dims = file.dims.get(key, ())
    if len(labels) == len(parameter.shape) and len(dims) in (0, len(labels)):
        order = axis_order(parameter, dims, labels)
        labels = [labels[axis] for axis in order]
        if values.ndim > len(order):
            leading = values.ndim - len(order)
            values = values.transpose(*range(leading), *(leading + axis for axis in order))
    values = with_chain_axis(values, parameter.shape, file.labelled, what)
    for axis, (ours, theirs) in enumerate(zip(axis_labels(parameter), labels, strict=False)):
        if theirs is not None:
            positions = label_order(theirs, ours, f"the draws of {what} are")
            if positions != sorted(positions):
                values = values.take(positions, axis=2 + axis)
        elif file.labelled and is_shuffled_numbering(ours):
            raise InputError(
                "the draws' columns are numbered, which could mean the names or the positions of "
                f"{shown(ours)}: list those in order, or pass a plain array"
            )
    return values


def _unconstrained(file: DrawFile, key: str, parameter: Parameter) -> Array | None:
    """The logits or logarithms that are stored beside a variable, unless it has changed since."""
    values = file.variables[key]
    for link in ("logit", "log"):
        stored = file.variables.get(f"{link}_{key}")
        if stored is not None and stored.shape == values.shape:
            restored = constrain(stored, parameter.support)
            if np.allclose(restored, values, rtol=1e-15, atol=1e-300):
                return stored
    return None


def _with_columns_stacked(file: DrawFile, parameter: Parameter) -> DrawFile:
    """Take a column for each of a parameter's scalars, or for each face or group, as one array."""
    if parameter.name in file.variables:
        return file
    for names in (parameter.scalars, *axis_labels(parameter)[:1]):
        if len(names) == parameter.size and all(name in file.variables for name in names):
            stacked = np.stack([file.variables[name] for name in names], axis=-1)
            whole = stacked.reshape(*stacked.shape[:-1], *parameter.shape)
            rest = {key: values for key, values in file.variables.items() if key not in names}
            axes: dict[str, Any] = file.axes | {parameter.name: axis_labels(parameter)}
            return replace(file, variables=rest | {parameter.name: whole}, axes=axes)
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
        Remedy("var_name"),
    )
