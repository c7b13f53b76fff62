"""Importance sampling by randomised quasi-Monte Carlo.

With points z from a proposal q, the weights p(z) / q(z) average to the integral of p. The points
are scrambled Sobol points, so a smooth integrand converges faster than 1/√n. The proposal is a
mixture of Student's t, refitted to its own weighted draws (population Monte Carlo) before the
replicates are drawn.
"""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from scipy.special import softmax

from ...display.progress import report
from ...problems import Array
from ..weighted.replicates import REPLICATES, Replicates, effective_size, resample
from .budget import GOOD_PARETO_K, MAX_NUMBERS, power_of_two
from .modes import LaplaceFit
from .proposal import Proposal
from .real_density import RealDensity
from .skewed import unskewed
from .student import StudentT

MAX_COMPONENTS = 6
"""Every draw is weighed under each component, so more would cost more than a small model does."""
_WANTED_ESS, _LEAST_ESS = 25_000, 6000
"""Six times, and one and a half times, the ESS of 4,000 independent draws."""
_WORK = 2e7
"""Densities × the numbers in each: about a second."""
_ROUNDS = 12
"""The most rounds of adaptation. It ends sooner once two rounds have gained nothing."""
_GOOD_SHARE = 0.8
"""An ESS of this share of the draws leaves little for another round to gain."""
_EM_STEPS = 3
"""Enough to part new components from the old. The next round of draws refits them all again."""
_PATCHES, _PATCH_POINTS = 3, 300
"""How often components are added where the weights are largest, and to how many points they are
fitted. Those give an ESS of 100, or ten points for each scalar."""
_MAX_PATCHED_SCALARS = 10
"""The heaviest points are too few to fit more."""
_DEFENSIVE_SHARE = 1 / 8
"""The share of the draws that is spent on wide components, which bounds what they can cost."""


class ImportanceSampler:
    """A proposal that was adapted to a density, with `wide` components to bound its weights."""

    def __init__(
        self,
        density: RealDensity,
        start: Proposal,
        wide: Sequence[StudentT],
        rng: np.random.Generator,
    ) -> None:
        self._density, self._rng = density, rng
        report("fitting a proposal")
        count = power_of_two(_WORK / density.cost / 16, max(512, 8 * density.dimension), 4096)
        proposal, self._share = adapt(start, density.log_density, count, rng)
        self._proposal = defensive(proposal, [density.wide, *wide])

    @classmethod
    def at_peaks(
        cls, density: RealDensity, fits: Sequence[LaplaceFit], rng: np.random.Generator
    ) -> Self:
        """Laplace's masses are rough, so every peak gets draws enough to correct its own."""
        shares = 0.7 * softmax([fit.log_mass for fit in fits]) + 0.3 / len(fits)
        start = Proposal([fit.shape for fit in fits], shares)
        return cls(density, start, [fit.shape.widened(1.5) for fit in fits], rng)

    @classmethod
    def at_draws(cls, density: RealDensity, z: Array, rng: np.random.Generator) -> Self:
        """Starting from a fit to rough draws."""
        equal = np.ones(len(z))
        start = refined(Proposal.evenly([StudentT.fitted(z, equal)]), z, equal, rng)
        return cls(density, start, [], rng)

    def __call__(self, effort: float) -> Replicates:
        """Replicates whose cost is in proportion to `effort`."""
        density = self._density
        # A cheap density gets all that is wanted, and a costly one enough for a verdict.
        wanted = np.clip(_WORK / density.cost, _LEAST_ESS, _WANTED_ESS) / max(self._share, 0.2)
        most = MAX_NUMBERS / density.dimension / REPLICATES
        count = power_of_two(effort * wanted / REPLICATES, 128, most)
        found = self._draw(count)
        if found.pareto_k > GOOD_PARETO_K and density.dimension <= _MAX_PATCHED_SCALARS:
            for _ in range(_PATCHES):
                self._patch(found)
                found = self._draw(max(count // 4, 128))
                if found.pareto_k <= GOOD_PARETO_K:
                    break
            found = self._draw(count)
        return density.replicates(found.method, found.points, found.log_weights, self._rng)

    def _draw(self, count: int) -> Replicates:
        """Replicates of rows of z."""
        points, log_weights = [], []
        for done in range(REPLICATES):
            report("importance sampling", done / REPLICATES)
            z, log_proposal = self._proposal.draw(count, self._rng)
            points.append(z)
            log_weights.append(self._density.log_density(z) - log_proposal)
        return Replicates("importance sampling", np.vstack(points), np.concatenate(log_weights))

    def _patch(self, found: Replicates) -> None:
        """Add heavy-tailed components where the weights were largest.

        A fit to the bulk passes over a wide, low shelf, as where a mixture's component is empty.
        """
        heaviest = np.argsort(found.log_weights)[-_PATCH_POINTS:]
        z = found.points[heaviest]
        weights = _tempered(found.log_weights[heaviest], _PATCH_POINTS / 3)
        if not np.isfinite(weights).all():
            return
        patch = _split(Proposal.evenly([StudentT.fitted(z, weights)]), 2, z, weights, self._rng)
        components = [unskewed(component).widened(1) for component in patch.components]
        self._proposal = self._proposal.mixed_with(Proposal(components, patch.shares), 1 / 4)


def adapt(
    proposal: Proposal, log_density: Callable[[Array], Array], count: int, rng: np.random.Generator
) -> tuple[Proposal, float]:
    """The best proposal of a few rounds of `count` draws, and its ESS as a share of its draws."""
    best, best_share, stalled = proposal, 0.0, 0
    for done in range(_ROUNDS):
        z, log_proposal = proposal.draw(count, rng)
        log_weights = log_density(z) - log_proposal
        if not np.isfinite(log_weights).any():
            break
        share = effective_size(softmax(log_weights)) / count
        # While a wide proposal closes in, one draw has all the weight, and the ESS shows no gain.
        is_closing_in = share * count < 5
        stalled = 0 if is_closing_in or share > 1.15 * best_share else stalled + 1
        # An ESS is itself noisy, and a later proposal has seen more, so it wins a near tie.
        if share > 0.8 * best_share:
            best, best_share = proposal, max(share, best_share)
        if stalled == 2 or (done and share > _GOOD_SHARE):
            break
        proposal = refined(proposal, z, _tempered(log_weights, count / 10), rng)
    return best, best_share


def refined(proposal: Proposal, z: Array, weights: Array, rng: np.random.Generator) -> Proposal:
    """Refitted to weighted points, with more components if there are points enough to fit them."""
    size = z.shape[1]
    # A component has about size² / 2 parameters, and each takes about ten points to fit.
    affordable = min(int(effective_size(weights) / (50 + 5 * size**2)), MAX_COMPONENTS)
    extra = affordable - len(proposal.components)
    if extra <= 0:
        return proposal.refitted(z, weights)
    return _split(proposal, extra, z, weights, rng)


def _split(
    proposal: Proposal, extra: int, z: Array, weights: Array, rng: np.random.Generator
) -> Proposal:
    """With `extra` more components, which start at some of the points, and refitted."""
    seeds = z[resample(weights / weights.sum(), extra, rng)]
    owners = [unskewed(proposal.components[k]) for k in proposal.memberships(seeds).argmax(axis=0)]
    new = [
        StudentT.around((seed + owner.centre) / 2, owner.factor)
        for seed, owner in zip(seeds, owners, strict=True)
    ]
    proposal = proposal.mixed_with(Proposal.evenly(new), extra / (extra + len(proposal.components)))
    for _ in range(_EM_STEPS):
        proposal = proposal.refitted(z, weights)
    return proposal


def defensive(proposal: Proposal, others: Sequence[StudentT]) -> Proposal:
    """A defensive mixture: wide components bound the weights where a fit has too thin a tail."""
    wide = Proposal([component.widened(1.5) for component in proposal.components], proposal.shares)
    if others:
        wide = wide.mixed_with(Proposal.evenly(others), 1 / 2)
    return proposal.mixed_with(wide, _DEFENSIVE_SHARE)


def _tempered(log_weights: Array, wanted: float) -> Array:
    """The weights, raised to a power small enough that a few of them cannot decide a fit."""
    for power in 0.7 ** np.arange(100):
        weights = softmax(power * log_weights)
        if effective_size(weights) >= wanted:
            break
    return np.asarray(weights)
