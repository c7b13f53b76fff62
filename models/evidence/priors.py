"""What keeps a PyMC model's prior from integrating to 1.

NUTS needs a density only up to a constant, so PyMC lets a model leave constants out. The evidence
needs them all.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
from pymc.distributions.transforms import Ordered, _default_transform
from pymc.model.fgraph import fgraph_from_model, model_from_fgraph
from pytensor.graph import FunctionGraph
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RandomVariable
from scipy.special import betaln

from ...problems.density import DensityProblem
from ..backend.load import pm
from ..user import as_problem
from ..user.copies import transformed
from ..user.graph import NUMPY

# Distributions, by the start of their classes' names.
_FLAT = ("Flat", "HalfFlat", "ICAR")
_FREEHAND = ("CustomDist", "Censored", "DiracDelta")
"""Written by hand, or with a point mass that NUTS never visits."""
_UP_TO_A_CONSTANT = ("CAR", "LKJ", "_LKJ")
"""Proper, but not normalised by every version of PyMC."""


@dataclass(frozen=True)
class PriorMass:
    """The log integral of a prior, as far as it can be read from the model.

    Attributes
    ----------
    fault
        Why the prior is improper, as a clause, if that needs no integral.
    omitted
        The part that is due to constants which PyMC is known to leave out.
    constant, rest
        The other part: the Potentials that are plain numbers, and the log evidence of a model with
        no data, if anything is left to integrate.
    freehand
        Whether the user wrote some of that other part. It may then be a piece of likelihood, and so
        must not be divided out.
    cause
        The variables and Potentials of that part, in words.
    """

    fault: str | None = None
    omitted: float = 0.0
    constant: float = 0.0
    rest: DensityProblem | None = None
    freehand: bool = False
    cause: str = ""


def prior_mass(problem: DensityProblem) -> PriorMass:
    """Sort the terms of a model's prior by what is known of their integrals."""
    model = problem.model
    kinds = {variable.name: _kinds(variable, model) for variable in model.free_RVs}
    flat, freehand, scaled = (
        [name for name, own in kinds.items() if any(kind.startswith(starts) for kind in own)]
        for starts in (_FLAT, _FREEHAND, _UP_TO_A_CONSTANT)
    )
    reads = {each.name: {x.name for x in ancestors([each])} for each in model.potentials}
    read = set().union(*reads.values())
    if unbounded := [name for name in flat if name not in {*read, *problem.constraints}]:
        return PriorMass(f"its prior is improper: it is flat in {', '.join(map(repr, unbounded))}")
    for name, own in reads.items():
        if not own.isdisjoint(problem.observed):
            return PriorMass(f"the Potential {name!r} reads the data, and is no normalised prior")

    names = [*dict.fromkeys([*flat, *freehand, *problem.constraints, *scaled, *reads])]
    known = {name: _omitted(problem, name) for name in {*names} - {*flat, *reads}}
    unknown = [name for name in names if known.get(name) is None]
    numbers = [name for name, own in reads.items() if own.isdisjoint(kinds)]
    rest = None
    if integrated := [name for name in unknown if name not in numbers]:
        rest = cast(DensityProblem, as_problem(transformed(model, partial(_cut_out, integrated))))
    return PriorMass(
        omitted=sum(x for name, x in known.items() if x and not (rest and name in rest.shapes)),
        constant=sum(float(model[name].eval(mode=NUMPY).sum()) for name in numbers),
        rest=rest,
        freehand=bool(reads or freehand),
        cause=", ".join(f"{'the Potential ' * (name in reads)}{name!r}" for name in unknown),
    )


def _kinds(variable: Any, model: Any) -> set[str]:
    """A variable's distribution and the unnamed ones in it, such as a random walk's first value."""
    others = [other for other in model.basic_RVs if other is not variable]
    parts = (part for part in ancestors([variable], blockers=others) if part not in others)
    return {type(part.owner.op).__name__ for part in parts if part.owner}


def _cut_out(names: list[str], model: Any) -> Any:
    """These variables and Potentials, with all that they depend on."""
    whole: Any
    whole, copies = fgraph_from_model(model)
    part: Any = FunctionGraph(outputs=[copies[model[name]] for name in names], clone=False)
    part._coords, part._dim_lengths = whole._coords, whole._dim_lengths
    return model_from_fgraph(part)


def _omitted(problem: DensityProblem, name: str) -> float | None:
    """The log integral of one variable's density, where a formula gives it."""
    variable, shape = problem.model[name], problem.shapes[name]
    op, transform = variable.owner.op, problem.model.rvs_to_transforms[variable]
    if type(op).__name__.startswith("_LKJCholeskyCov"):
        size, eta = (x.eval(mode=NUMPY).item() for x in op.dist_params(variable.owner)[:2])
        return _lkj_log_mass(size, eta)
    if not (isinstance(op, RandomVariable) and op.ndim_supp == 0):
        return None
    default = type(_default_transform(op, variable))
    added = [t for t in getattr(transform, "transform_list", [transform]) if type(t) is not default]
    alike = all(x.type.shape[-1:] in ((), (1,)) for x in op.dist_params(variable.owner))
    if alike and [type(t) for t in added] == [Ordered] and not added[0].positive:
        # Identically distributed values are as likely to fall in any one order.
        return -math.lgamma(shape[-1] + 1) * math.prod(shape[:-1])
    return None


def _lkj_log_mass(size: int, eta: float) -> float:
    """PyMC's density at the identity over the true one (Lewandowski et al. 2009, equation 16)."""
    k = np.arange(1, size)
    shapes = eta + (k - 1) / 2
    log_volume = k @ ((2 * eta - 2 + k) * np.log(2) + betaln(shapes, shapes))
    scales = pm.Exponential.dist(np.float64(1), shape=size)
    packed = pm.LKJCholeskyCov.dist(np.float64(eta), size, scales, compute_corr=False)
    at_identity = pm.logp(packed, np.eye(size)[np.tril_indices(size)]).eval(mode=NUMPY)
    return float(at_identity + size + log_volume)
