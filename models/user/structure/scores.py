"""The log density of each observation given all the others, on which leave-one-out scores rest.

For independent observations that is PyMC's own term. For a normal vector y with mean μ and
precision Q, write g = Q (y − μ). Then yᵢ given the rest is normal, with precision Qᵢᵢ and residual
gᵢ / Qᵢᵢ, so that log p(yᵢ | y₋ᵢ) = ½ log(Qᵢᵢ / 2π) − gᵢ² / (2 Qᵢᵢ).
"""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.distributions.distribution import PartialObservedRV
from pymc.variational.minibatch_rv import MinibatchRandomVariable
from pytensor.graph.replace import vectorize_graph

from ...backend.load import pm
from ..graphs.editing import shapes_of
from .families import classes, family, parts

_NORMAL = classes(
    pm.CAR, pm.Flat, pm.KroneckerNormal, pm.MatrixNormal, pm.MvNormal, pm.Normal, pm.RandomWalk
) | {PartialObservedRV}
"""A vector that is made of these alone is normal. Its precision is no polynomial in a parameter,
as that of `pm.AR` is, so each score is quadratic in whatever the joint density is."""
_MAX_PROBED = 1000
"""Entries whose precision is found one by one. Their square is the work for each draw."""


def is_normal_vector(variable: Any, size: int, others: Collection[Any]) -> bool:
    """Whether an observed variable of this size is scored entry by entry."""
    if not getattr(variable.owner.op, "ndim_supp", 0):
        return False
    if mean_and_covariance(variable):
        return True
    return size <= _MAX_PROBED and all(family(part) in _NORMAL for part in parts(variable, others))


def mean_and_covariance(variable: Any) -> list[Any]:
    """The parameters of a `pm.MvNormal` that is observed whole; otherwise none."""
    if family(variable) not in classes(pm.MvNormal):
        return []
    return list(variable.owner.op.dist_params(variable.owner))


def from_covariance(value: Any, mean: Any, covariance: Any) -> Any:
    """Each entry's score, along the last axis."""
    precision = pt.linalg.inv(covariance)
    g = (precision * (value - mean)[..., None, :]).sum(axis=-1)
    return _conditional(g, pt.diagonal(precision, axis1=-2, axis2=-1))


def from_density(term: Any, blank: Any, values: Any) -> Any:
    """Each entry's score, from a log density that is quadratic in `blank`, at these values.

    Its gradient is −g, which changes by a column of −Q when one entry moves by 1.
    """
    g = -pytensor.grad(term.sum(), blank).ravel()
    moved = values + np.eye(values.size).reshape(-1, *values.shape)
    columns = vectorize_graph(g, {blank: pt.constant(moved)}) - g
    return _conditional(g, pt.diagonal(columns))


def count_terms(variable: Any, shape: tuple[int, ...], term: Any) -> int:
    """The number of entries in PyMC's term for a variable that observes values of this shape."""
    if _is_part_of_vectors(variable):  # one for each vector, its missing entries included
        whole = shapes_of([variable.owner.inputs[0]])[0]
        return math.prod(whole[: -variable.owner.op.ndim_supp])
    return math.prod(shape[: term.ndim])


def why_unscored(name: str, variable: Any, shape: tuple[int, ...], term: Any) -> str | None:
    """A clause, if the entries of PyMC's term are not the densities of single observations."""
    if family(variable) is MinibatchRandomVariable:
        return f"total_size scales the density of {name!r}, which is then that of no observation"
    if _is_part_of_vectors(variable):
        return f"the density of {name!r} cannot be parted from that of its missing entries"
    if math.prod(shape) > 1 and count_terms(variable, shape, term) == 1:
        return (
            f"the {math.prod(shape):,} values of {name!r} have one joint density, from which no "
            "single value can be left out"
        )
    return None


def _is_part_of_vectors(variable: Any) -> bool:
    return family(variable) is PartialObservedRV and variable.owner.op.ndim_supp > 0


def _conditional(g: Any, precision: Any) -> Any:
    return (pt.log(precision / (2 * np.pi)) - g**2 / precision) / 2
