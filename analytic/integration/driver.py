"""The one entry: find the mass, measure its tails, and choose the rule that integrates it."""

import math
from collections.abc import Sequence

import numpy as np

from ...problems import Array, NoExactAnswer
from ..distributions import MAX_ERROR
from ..numerics import Transform
from .frame import Frame
from .integrand import Integrand
from .lattice import Extent, NotSmooth
from .line import AdaptiveLine
from .on_lattice import OnLattice
from .plane import AdaptivePlane
from .quadrature import NothingFound, NothingRemains, Quadrature
from .refinement import Accuracy, Seen, resolve
from .rounding import MAX_WORK, Trusted, trusted_box
from .search import Mass, find_mass
from .tails import FiniteMoments, measure_tails

MAX_SCALARS = 4
MAX_NUMBERS = 50_000_000
"""Nodes × states × scalars, whose moments are all kept: 800 MB."""

_TOLERANCES = (4e-8, 4e-8, 4e-8, 4e-6, 4e-6)
"""The defaults, with no scalar up to four. A quantile may be off by 2.5 times as much, in sd."""
_TYPICAL_NODES = (1, 500, 5000, 30_000, 300_000)
"""At those tolerances, the search included."""
_PATIENCE = (1, 8000, 250_000, 2_000_000, 4_000_000)
"""A density that needs more nodes than these is taken not to be smooth."""
_PATIENCE_BEFORE_PLANE = 40_000
"""The same where adaptive quadrature of the plane can take over, which takes about this many:"""
_PLANE_NODES = 300_000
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
        The error that will do, in nats, in moments (in sd) and in probabilities. By default,
        quantiles too are good to 1e-7 sd with up to two scalars, and to 1e-5 with more.

    Raises
    ------
    Improper
        If the mass is infinite.
    NothingFound
        If the density was nowhere positive.
    NoExactAnswer
        If the work would be too great, or no rule converges.
    """
    accuracy = _accuracy(integrand, tolerance)
    if not affordable(integrand, tolerance):
        raise NoExactAnswer(
            f"Quadrature over {_listed(integrand.names)} is too much work: it takes about "
            f"{_typical_nodes(accuracy):,.0f} nodes, and {_max_nodes(integrand):,} can be afforded."
        )
    with np.errstate(all="ignore"):
        quadrature = _integrate(integrand, hints, accuracy)
    # The rule and the tails beyond it may each take up the tolerance.
    if not quadrature.error < max(MAX_ERROR, 2.5 * accuracy.tolerance):
        raise NoExactAnswer(f"Rounding blurs the log density by {quadrature.error:.1g} nats.")
    return quadrature


def affordable(integrand: Integrand, tolerance: float | None = None) -> bool:
    """Whether a typical number of nodes fits within the limits on time and memory."""
    return _max_nodes(integrand) >= _typical_nodes(_accuracy(integrand, tolerance))


def refuse_coarse_support(names: Sequence[str], bounds: Array, least: float) -> None:
    """Name a support that is so narrow, and so far from 0, that few doubles lie in it."""
    lower, upper = bounds
    doubles = (upper - lower) / np.spacing(np.abs(bounds).max(axis=0))
    for column in np.flatnonzero(doubles < least).tolist():
        raise NoExactAnswer(
            f"The support of {names[column]} holds only {doubles[column]:,.0f} doubles, "
            f"too few to integrate over: write the model in its distance from {lower[column]:.15g}."
        )


def _accuracy(integrand: Integrand, tolerance: float | None) -> Accuracy:
    size = len(integrand.names)
    return Accuracy(tolerance or _TOLERANCES[size], size)


def _typical_nodes(accuracy: Accuracy) -> float:
    """Along each axis, the nodes grow in proportion to the digits that are asked for."""
    digits = math.log(accuracy.tolerance) / math.log(_TOLERANCES[accuracy.size])
    return float(_TYPICAL_NODES[accuracy.size] * digits**accuracy.size)


def _max_nodes(integrand: Integrand) -> int:
    patience = (
        _PATIENCE_BEFORE_PLANE if _suits_plane(integrand) else _PATIENCE[len(integrand.names)]
    )
    return int(min(MAX_WORK / integrand.cost, MAX_NUMBERS / integrand.node_size, patience))


def _suits_plane(integrand: Integrand) -> bool:
    alone = len(integrand.names) == 2 and integrand.node_size == 1
    return alone and integrand.cost * _PLANE_NODES <= MAX_WORK


def _integrate(whole: Integrand, hints: Array, accuracy: Accuracy) -> Quadrature:
    if accuracy.size == 0:
        return NothingRemains(whole)
    if accuracy.size == 1 and whole.node_size == 1:
        return AdaptiveLine(Trusted(whole, whole.bounds, hints[0]), hints, FiniteMoments.all(1))
    integrand = Trusted(whole, trusted_box(whole, hints[0]), hints[0])
    mass = find_mass(integrand, hints)
    if mass is None:
        raise NothingFound
    top = float(mass.peaks.height[0])
    moments = measure_tails(integrand, mass.transforms, top)
    try:
        return _on_lattice(integrand, mass, moments, accuracy)
    except NotSmooth:
        pass
    # On an endless ridge the peak is anywhere, and may be too far out to measure from.
    if integrand.may_be_improper:
        measure_tails(integrand, [Transform(*ends) for ends in integrand.bounds.T.tolist()], top)
    if accuracy.size == 1:
        return AdaptiveLine(integrand, np.vstack([mass.s[:8], hints]), moments)
    if _suits_plane(integrand):
        refuse_coarse_support(integrand.names, integrand.bounds, _TOO_FEW_DOUBLES)
        return AdaptivePlane(integrand, mass, moments, accuracy.panels)
    raise NoExactAnswer(
        f"Quadrature over {_listed(integrand.names)} would not converge on "
        f"{_max_nodes(integrand):,} nodes: their density has a kink, an edge, a spike or a narrow "
        "curved ridge, or mass nearer to a bound than can be measured."
    )


def _on_lattice(
    integrand: Trusted, mass: Mass, moments: FiniteMoments, accuracy: Accuracy
) -> Quadrature:
    if any(len(each) for each in integrand.breaks):
        raise NotSmooth
    log_masses = mass.peaks.height + np.linalg.slogdet(mass.peaks.frame)[1]
    weighty = log_masses >= log_masses[0] + math.log(accuracy.tolerance)
    frame = Frame.around(mass.peaks[weighty], integrand.bounds, accuracy.first_spacing)
    adaptive = accuracy.size == 1 or _suits_plane(integrand)
    if adaptive and frame.graininess() > 10 * accuracy.tolerance:  # panels can go between doubles
        raise NotSmooth
    log_counts = frame.log_node_counts(mass.peaks[weighty])
    if np.exp(log_counts).sum() * accuracy.volume > _max_nodes(integrand):
        raise NotSmooth
    # A wide mode's mass is spread over more nodes, and the lattice must go deeper by as much.
    lightness = log_counts - log_counts[0] - (log_masses[0] - log_masses[weighty]).clip(0)
    extent = Extent(accuracy.depth + lightness.max(), moments.order, _max_nodes(integrand))
    resolved = resolve(integrand, frame, Seen(mass.s, mass.log_density), accuracy, extent)
    # On the line, adaptive quadrature can carry on the power with which the mass falls.
    lattice = resolved.lattice
    if accuracy.size == 1 and lattice.weights @ lattice.beside_unknown() > accuracy.tolerance:
        raise NotSmooth
    return OnLattice(integrand, mass, resolved, accuracy, moments)


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
