"""The one entry: find the mass, measure its tails, and choose the rule that integrates it.

1. `rounding` finds how far out the density can be trusted.
2. `search` finds its modes, with their Hessians.
3. `tails` finds whether its mass and its moments are finite.
4. `lattice.refinement` lays ever finer lattices, until the trapezoid rule has converged.
5. If the density is not smooth enough for that, the adaptive quadrature of `rules.line` or
   `rules.plane` takes over. One scalar with nothing eliminated goes there at once.
"""

import math
from collections.abc import Sequence

import numpy as np

from ...problems import Array, NoExactAnswer
from ..distributions import MAX_ERROR
from ..numerics import Transform
from .integrand import Integrand
from .lattice.flood_fill import Extent, NotSmooth
from .lattice.frame import Frame
from .lattice.refinement import Accuracy, KnownPoints, resolve
from .limits import accuracy_for, affordable, max_nodes, suits_plane, typical_nodes
from .rounding import Trusted, noise_free_box, representable_box
from .rules.base import NothingFound, NothingRemains, Quadrature
from .rules.line import AdaptiveLine
from .rules.on_lattice import OnLattice
from .rules.plane import AdaptivePlane
from .search import SearchResult, search_for_modes
from .tails import FiniteMoments, measure_tails

_TOO_FEW_DOUBLES = 1000
"""With fewer, adaptive quadrature of the plane would chase the steps between them for minutes."""
_MAX_PEAKS_ON_LINE = 8
"""Rows of `SearchResult.s`, whose peaks come first, that become hints. As many as one round of
climbs can find over one scalar."""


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
    accuracy = accuracy_for(integrand, tolerance)
    if not affordable(integrand, tolerance):
        raise NoExactAnswer(
            f"Quadrature over {_listed(integrand.names)} is too much work: it takes about "
            f"{typical_nodes(accuracy):,.0f} nodes, and {max_nodes(integrand):,} can be afforded."
        )
    with np.errstate(all="ignore"):
        quadrature = _integrate(integrand, hints, accuracy)
    # The rule and the tails beyond it may each take up the tolerance, and rounding half of it.
    if not quadrature.error < max(MAX_ERROR, 2.5 * accuracy.tolerance):
        raise NoExactAnswer(f"Rounding blurs the log density by {quadrature.error:.1g} nats.")
    return quadrature


def refuse_coarse_support(names: Sequence[str], bounds: Array, least: float) -> None:
    """Name a support that is so narrow, and so far from 0, that few doubles lie in it."""
    lower, upper = bounds
    doubles = (upper - lower) / np.spacing(np.abs(bounds).max(axis=0))
    for column in np.flatnonzero(doubles < least).tolist():
        raise NoExactAnswer(
            f"The support of {names[column]} holds only {doubles[column]:,.0f} doubles, "
            f"too few to integrate over: write the model in its distance from {lower[column]:.15g}."
        )


def _integrate(whole: Integrand, hints: Array, accuracy: Accuracy) -> Quadrature:
    if accuracy.size == 0:
        return NothingRemains(whole)
    box = noise_free_box(whole, hints[0])
    if accuracy.size == 1 and whole.node_size == 1:
        hints = np.vstack([hints, whole.landmarks(hints[0])])
        return AdaptiveLine(Trusted(whole, box, hints[0]), hints, FiniteMoments.all(1))
    integrand = Trusted(whole, box.clip(*representable_box(whole.bounds)), hints[0])
    mass = search_for_modes(integrand, hints)
    if mass is None:
        raise NothingFound
    top = float(mass.peaks.logp[0])
    moments = measure_tails(integrand, mass.transforms, top)
    try:
        return _on_lattice(integrand, mass, moments, accuracy)
    except NotSmooth:
        pass
    # On an endless ridge the peak is anywhere, and may be too far out to measure from.
    if integrand.may_be_improper:
        measure_tails(integrand, [Transform(*ends) for ends in integrand.bounds.T.tolist()], top)
    if accuracy.size == 1:
        return AdaptiveLine(integrand, np.vstack([mass.s[:_MAX_PEAKS_ON_LINE], hints]), moments)
    if suits_plane(integrand):
        refuse_coarse_support(integrand.names, integrand.bounds, _TOO_FEW_DOUBLES)
        return AdaptivePlane(integrand, mass, moments, accuracy.panels)
    raise NoExactAnswer(
        f"Quadrature over {_listed(integrand.names)} would not converge on "
        f"{max_nodes(integrand):,} nodes: their density has a kink, an edge, a spike or a narrow "
        "curved ridge, or mass nearer to a bound than can be measured."
    )


def _on_lattice(
    integrand: Trusted, mass: SearchResult, moments: FiniteMoments, accuracy: Accuracy
) -> Quadrature:
    if any(len(each) for each in integrand.breaks):
        raise NotSmooth
    # Laplace's approximation tells which modes matter.
    log_masses = mass.peaks.logp + np.linalg.slogdet(mass.peaks.frame)[1]
    matters = log_masses >= log_masses[0] + math.log(accuracy.tolerance)
    frame = Frame.around(mass.peaks[matters], integrand.bounds, accuracy.first_spacing)
    adaptive = accuracy.size == 1 or suits_plane(integrand)
    # Rounding the nodes to doubles costs a tenth of their graininess. Adaptive quadrature avoids
    # that, since it interpolates between doubles.
    if adaptive and frame.graininess() > 10 * accuracy.tolerance:
        raise NotSmooth
    log_counts = frame.log_node_counts(mass.peaks[matters])
    if np.exp(log_counts).sum() * accuracy.volume > max_nodes(integrand):
        raise NotSmooth
    # A wide mode's mass is spread over more nodes, and the lattice must go deeper by as much.
    extra_depth = log_counts - log_counts[0] - (log_masses[0] - log_masses[matters]).clip(0)
    extent = Extent(accuracy.depth + extra_depth.max(), moments.order, max_nodes(integrand))
    resolved = resolve(integrand, frame, KnownPoints(mass.s, mass.log_density), accuracy, extent)
    # If mass lies where the density cannot be evaluated, `AdaptiveLine` can extrapolate its tail.
    lattice = resolved.lattice
    if accuracy.size == 1 and lattice.weights @ lattice.beside_unknown() > accuracy.tolerance:
        raise NotSmooth
    return OnLattice(integrand, mass, resolved, accuracy, moments)


def _listed(names: Sequence[str]) -> str:
    if len(names) <= 2:
        return " and ".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"
