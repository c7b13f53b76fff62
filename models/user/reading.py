"""Read a user's model as a problem, or say in the user's terms why it cannot be read."""

from typing import Any
from weakref import WeakKeyDictionary

import pytensor.tensor as pt
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pytensor.compile import SharedVariable
from pytensor.graph.traversal import ancestors

from ...problems.errors import InputError
from ..backend.quiet import quiet
from .graphs.copies import PrivateCopy
from .graphs.editing import first_line
from .problem import ModelProblem
from .structure.families import is_continuous, is_known, parts, point_masses
from .verification import find_mismatch

_READ: "WeakKeyDictionary[Any, tuple[PrivateCopy, ModelProblem]]" = WeakKeyDictionary()
"""A model that has not changed is read, and its functions are compiled, only once."""


def read_model(model: Any) -> ModelProblem:
    """The problem that a model states now."""
    if not model.free_RVs:
        raise InputError("the model has no free variable, and so no posterior")
    if not all(isinstance(rv.type, pt.TensorType) for rv in model.basic_RVs):
        raise InputError("variables from pymc.dims are not supported: use pm.Normal and its kin")
    for potential in set(model.potentials).intersection(model.basic_RVs):
        raise InputError(
            f"the Potential {potential.name!r} is itself a variable of the model, for which PyMC "
            "has no log density: give pm.Potential a copy of it, such as 1 * x"
        )
    with quiet():
        if model in _READ and _READ[model][0].is_like(model):
            return _READ[model][1]
        copy = PrivateCopy(model)
        if _calls_own_functions(model):
            # A function may read anything, so nothing shows whether such a model has changed.
            copy.remember_data()
            return _verified(copy.model)
        _READ[model] = copy, _verified(copy.model)
        return _READ[model][1]


def _calls_own_functions(model: Any) -> bool:
    """Whether someone's Python function is called each time that the density is derived."""
    variables = set(model.basic_RVs)
    return not all(is_known(part) for rv in variables for part in parts(rv, variables))


def _verified(model: Any) -> ModelProblem:
    _refuse_point_masses(model)
    try:
        problem = ModelProblem(model)
        _refuse_stand_ins(problem)
        mismatch = find_mismatch(problem)
        if mismatch:
            problem.avoid_batching()
            mismatch = find_mismatch(problem)
    except InputError:
        raise
    except Exception as error:  # a model may hold anyone's code
        raise InputError(_explanation(model, error)) from error
    if mismatch:
        raise InputError(
            f"Obverse cannot evaluate this model's log density as PyMC does: {mismatch}. The fault "
            "is Obverse's, and says nothing of the model or the data"
        )
    return problem


def _refuse_point_masses(model: Any) -> None:
    """Quadrature, importance sampling and NUTS would all leave a point mass out, and agree."""
    for variable in filter(is_continuous, model.free_RVs):
        if any(point_masses(part) != [] for part in parts(variable, model.basic_RVs)):
            raise InputError(
                f"the prior of {variable.name!r} ({_printed(variable)}) may have a point mass, "
                "which neither a density nor NUTS can represent. Draw a continuous variable and "
                "clip it in a pm.Deterministic, or choose between the cases with a pm.Bernoulli"
            )


def _refuse_stand_ins(problem: ModelProblem) -> None:
    """A distribution with a sampler of its own, such as BART, may give 0 as its log density."""
    for variable in problem.model.free_RVs:
        is_by_hand = isinstance(variable.owner.op, CustomDistRV | CustomSymbolicDistRV)
        if not (is_known(variable) or is_by_hand or problem.has_own_density(variable.name)):
            raise InputError(
                f"the log density of {variable.name!r} ({_printed(variable)}) is the same at every "
                "value, so it does not state the prior, which only that distribution's own sampler "
                "knows. If the prior is meant to be flat, use pm.Flat"
            )


def _explanation(model: Any, error: Exception) -> str:
    """PyTensor's first line and, since they are the usual cause, the shapes of the data."""
    cause = first_line(error) or type(error).__name__
    message = f"the model's log density cannot be evaluated ({cause})"
    values = {rv.name: model.rvs_to_values[rv] for rv in model.observed_RVs}
    used = set(ancestors([*model.basic_RVs, *model.potentials, *values.values()]))
    data = [each for each in model.data_vars if isinstance(each, SharedVariable) and each in used]
    shapes = {f"pm.Data {each.name!r}": each.get_value(borrow=True).shape for each in data}
    shapes |= {f"the observed {n!r}": v.data.shape for n, v in values.items() if hasattr(v, "data")}
    if not data or len(set(shapes.values())) < 2 or isinstance(error, NotImplementedError):
        return message
    listed = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
    return (
        f"the model's data may not fit together: {listed}. If pm.set_data changed a length for a "
        f"prediction, set it back to the data that were fitted. As it is, {message}"
    )


def _printed(variable: Any) -> str:
    """The name under which PyMC prints a variable's distribution."""
    op = variable.owner.op
    return str(getattr(op, "_print_name", [op])[0])
