"""The one entry: find the mass, measure its tails, and choose the rule that integrates it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...problems import Array, NoExactAnswer
from ..distributions import MAX_ERROR
from .integrand import Integrand, Trusted
from .lattice import Lattice, NotSmooth
from .line import AdaptiveLine
from .plane import AdaptivePlane
from .quadrature import NothingFound, NothingRemains, OnLattice, Quadrature
from .search import find_mass, plain_transforms, trusted_range
from .tails import FiniteMoments, measure_tails

MAX_SCALARS = 2
MAX_WORK = 3e10
"""Nodes × the numbers handled at each: several minutes."""
MAX_NUMBERS = 50_000_000
"""Nodes × states × scalars, whose moments are all kept."""

_TYPICAL_NODES = (1, 500, 5000)
"""With no, one and two scalars."""
_ADAPTIVE_PLANE_NODES = 300_000
_TOO_FEW_DOUBLES = 1000
"""With fewer, adaptive quadrature of the plane would chase the steps between them for minutes."""


def integrate(integrand: Integrand, hints: Array, tolerance: float | None = None) -> Quadrature:
    """The integral of a density, and the distribution of its scalars.

    Parameters
    ----------
    integrand
        A density of at most `MAX_SCALARS` scalars.
    hints
        Rows of s near which the mass may lie, the most typical first.
    tolerance
        The error that will do, in nats and in sd. By default it is that of an exact answer.

    Raises
    ------
    Improper
        If the mass is infinite.
    NothingFound
        If the density was nowhere positive.
    NoExactAnswer
        If no rule converges.
    """
    with np.errstate(all="ignore"):
        quadrature = _integrate(integrand, hints)
    if not quadrature.error < max(MAX_ERROR, tolerance or 0):
        raise NoExactAnswer(f"Rounding blurs the log density by {quadrature.error:.1g} nats.")
    return quadrature


def affordable(integrand: Integrand, tolerance: float | None = None) -> bool:
    """Whether a typical number of nodes fits within the limits on time and memory."""
    return _max_nodes(integrand) >= _TYPICAL_NODES[len(integrand.names)]


def refuse_coarse_support(names: Sequence[str], bounds: Array, least: float) -> None:
    """Name a support that is so narrow, and so far from 0, that few doubles lie in it."""
    lower, upper = bounds
    doubles = (upper - lower) / np.spacing(np.abs(bounds).max(axis=0))
    for column in np.flatnonzero(doubles < least).tolist():
        raise NoExactAnswer(
            f"The support of {names[column]} holds only {doubles[column]:,.0f} doubles, "
            f"too few to integrate over: write the model in its distance from {lower[column]:.15g}."
        )


def _max_nodes(integrand: Integrand) -> int:
    # On the plane adaptive quadrature is slow, and it cannot take over beside other variables.
    plane = 40_000 if integrand.node_size == 1 else 250_000
    patience = plane if len(integrand.names) == 2 else 8000
    return int(min(MAX_WORK / integrand.cost, MAX_NUMBERS / integrand.node_size, patience))


def _integrate(whole: Integrand, hints: Array) -> Quadrature:
    names, alone = whole.names, whole.node_size == 1
    if not names:
        return NothingRemains(whole)
    if len(names) == 1 and alone:
        return AdaptiveLine(Trusted(whole, whole.bounds), hints, FiniteMoments.all(1))
    integrand = Trusted(whole, trusted_range(whole, hints[0]))
    if (mass := find_mass(integrand, hints)) is None:
        raise NothingFound
    moments = measure_tails(integrand, mass)
    try:
        lattice = Lattice(integrand, mass, moments.order, _max_nodes(integrand))
        return OnLattice(integrand, lattice, moments)
    except NotSmooth:
        # On an endless ridge the peak is anywhere, and may be too far out to measure from.
        if integrand.may_be_improper:
            measure_tails(integrand, replace(mass, transforms=plain_transforms(integrand)))
        if len(names) == 1:
            return AdaptiveLine(integrand, np.vstack([mass.s[:8], hints]), moments)
        if alone and integrand.cost * _ADAPTIVE_PLANE_NODES <= MAX_WORK:
            refuse_coarse_support(names, integrand.bounds, _TOO_FEW_DOUBLES)
            return AdaptivePlane(integrand, mass, moments)
    raise NoExactAnswer(
        f"Quadrature over {' and '.join(names)} did not converge: their density has a "
        "kink, an edge or a spike, or mass nearer to a bound than can be measured."
    )
