"""What keeps a PyMC model's prior from integrating to 1.

NUTS needs a density only up to a constant, so PyMC lets a model leave constants out. The evidence
needs them all.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pymc.distributions.transforms import Ordered, _default_transform
from pymc.model.fgraph import fgraph_from_model, model_from_fgraph
from pytensor.graph import FunctionGraph
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RandomVariable
from scipy.special import betaln

from ...problems import InputError, Problem
from ...problems.density import DensityProblem
from ..backend.load import pm
from .copies import transformed
from .graph import NUMPY, drawn_from

# Distributions, by the start of their classes' names.
_FLAT = ("Flat", "HalfFlat", "ICAR")
_FREEHAND = ("CustomDist", "Censored", "DiracDelta")
"""Written by hand, or with a point mass that NUTS never visits."""
_UP_TO_A_CONSTANT = ("CAR", "LKJ", "_LKJ")
"""Proper, but not normalised by every version of PyMC."""
_CRITICAL = 4.0
"""Standard errors by which a prior's estimated mass may miss 1."""
_SINGLE_PRECISION = 1e-5
"""What a constant typed into a Potential may be off by."""


def log_prior_mass(
    problem: Any, integrate: Callable[[Problem], tuple[float, float]]
) -> tuple[float, float]:
    """The log integral of a model's prior, and its standard error.

    Raises
    ------
    InputError
        If the prior is improper or not normalised, with the cause as a clause.
    """
    model = problem.model
    flat, freehand, scaled = (drawn_from(model, x) for x in (_FLAT, _FREEHAND, _UP_TO_A_CONSTANT))
    reads = {each.name: {x.name for x in ancestors([each])} for each in model.potentials}
    shaped = set(problem.constraints).union(*reads.values())
    if unbounded := [name for name in flat if name not in shaped]:
        raise InputError(f"its prior is improper: it is flat in {', '.join(map(repr, unbounded))}")
    for name, own in reads.items():
        if not own.isdisjoint(problem.observed):
            raise InputError(f"the Potential {name!r} reads the data, and is no normalised prior")

    # A term that may not integrate to 1 has a formula, or is a plain number, or is integrated.
    names = [*dict.fromkeys([*flat, *freehand, *problem.constraints, *scaled, *reads])]
    known = {name: _omitted(problem, name) for name in {*names} - {*flat, *reads}}
    unknown = [name for name in names if known.get(name) is None]
    numbers = [name for name, own in reads.items() if own.isdisjoint(problem.shapes)]
    value, se = 0.0, 0.0
    cause = ", ".join(f"{'the Potential ' * (name in reads)}{name!r}" for name in unknown)
    if integrated := [name for name in unknown if name not in numbers]:
        part = type(problem)(transformed(model, partial(_cut_out, integrated)))
        known = {name: mass for name, mass in known.items() if name not in part.shapes}
        value, se = integrate(part)
    if not math.isfinite(value):
        how = "is improper" if value > 0 else "may be improper: it could not be integrated"
        raise InputError(f"its prior, given {cause}, {how}")
    value += sum(float(model[name].eval(mode=NUMPY).sum()) for name in numbers)
    omitted = sum(filter(None, known.values()))
    if not (reads or freehand):
        return value + omitted, se

    # What the user wrote may be a piece of likelihood, and so must not be divided out. It must be
    # normalised by itself, or supply the constant that an ordering omits.
    for expected in (omitted, 0.0):
        if abs(value + omitted - expected) <= _CRITICAL * se + _SINGLE_PRECISION:
            return expected, se
    raise InputError(
        f"its prior is improper, or not normalised: given {cause}, it integrates to "
        f"exp({value:.4g}), and not to 1. A likelihood belongs in an observed variable, and a "
        "bound in pm.Truncated"
    )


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
