"""The three samplers of one density, each with the checks that decide whether to trust it."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from ...display.progress import report
from ...problems.caching import cached_property
from ..weighted.replicates import Replicates
from .budget import GOOD_PARETO_K, MAX_PARETO_K, NoReference
from .conditional import ConditionalSampler
from .coverage import MAX_MISSED, Coverage
from .hierarchy import Hierarchy
from .importance import ImportanceSampler
from .modes import MAX_MODES, LaplaceFit, ModeSearch, find_peaks
from .proposal import Proposal
from .real_density import RealDensity
from .tempering import temper

GOOD_ESS = 3000
"""Short of this, the other kind of importance sampling is tried too."""
MIN_ESS = 800
"""With less, a shift of 0.2 sd is under 5.6 standard errors, and could pass unseen."""
MIN_DEGREES_OF_FREEDOM = 10
"""With fewer, a few replicates hold most of the weight, and the error is itself unknown."""
_RETRY = 4
"""A second try has this many times the effort, which halves the errors."""
_FEW_SCALARS = 20
"""Up to this many, plain importance sampling is tried before a hierarchy is looked for."""
_SEARCHED_SCALARS = 100
"""Up to this many, every result is held to a search for modes."""
_MAX_PLAIN_SCALARS = 300
"""Past this, no one proposal fits, and a search for modes takes too long."""
_DRAWS_AT_A_MODE = 256
"""They measure its mass to about 10%, which is ample for setting it against `MAX_MISSED`."""
_LAPLACE_ERROR = 10
"""In nats. A fit by widths may have each sd too small by a third, which over 25 scalars is this."""


class Samplers:
    """The ways to sample one density. Each gives replicates that can be trusted, or raises."""

    def __init__(
        self,
        density: RealDensity,
        rng: np.random.Generator,
        effort: float = 1,
        precision: float = 1,
    ) -> None:
        self._density, self._rng = density, rng
        self._effort, self._precision = effort, precision
        self._least_integral = -math.inf
        """Even a sampler that cannot be trusted shows that there is at least this much mass."""

    def importance_sampled(self) -> Replicates:
        """The first kind that is good, or else the one with the lighter tail of weights."""
        order = [self.plain, self.conditional]
        if self._density.dimension > _FEW_SCALARS:
            order.reverse()
        passable = []
        for sampler in order:
            with suppress(NoReference):
                if _is_good(found := sampler()):
                    return found
                passable.append(found)
        if not passable:
            raise NoReference("no proposal fits the density")
        return min(passable, key=lambda found: found.pareto_k)

    def best(self) -> Replicates:
        """Importance sampling if it can be trusted, and otherwise tempering."""
        try:
            return self.importance_sampled()
        except NoReference:
            return self.by_importance_if_finer(self.tempered())

    def plain(self) -> Replicates:
        """Importance sampling from a proposal that starts at the modes."""
        if self._density.is_discrete.any():
            raise NoReference("Laplace's fit cannot take discrete variables")
        fits = self._peaks.fits
        if self._peaks.has_funnel or not 0 < len(fits) <= MAX_MODES:
            raise NoReference("the density has no peak, too many, or a funnel")
        sampler = ImportanceSampler.at_peaks(self._density, fits, self._rng)
        found = self._measured(sampler, self._precision)
        self._require_cover(found, self._peaks.others)
        return found

    def conditional(self) -> Replicates:
        """Importance sampling with latent variables proposed given the hyperparameters."""
        hierarchy = Hierarchy.of(self._density, self._rng)
        if hierarchy is None:
            raise NoReference("the model is no hierarchy")
        found = self._measured(ConditionalSampler(hierarchy, self._effort, self._rng))
        if self._density.dimension <= _SEARCHED_SCALARS:
            self._require_cover(found, [*self._peaks.fits, *self._peaks.others])
        return found

    def tempered(self) -> Replicates:
        """Sequential Monte Carlo."""
        found = self._measured(partial(temper, self._density, self._peaks.fits, rng=self._rng))
        self._require_cover(found, [*self._peaks.fits, *self._peaks.others])
        return found

    @cached_property
    def _peaks(self) -> ModeSearch:
        if self._density.dimension > _MAX_PLAIN_SCALARS:
            return ModeSearch([], [])
        report("searching for modes")
        return find_peaks(self._density, self._rng)

    def by_importance_if_finer(self, tempered: Replicates) -> Replicates:
        """A proposal fitted to the particles gives a far finer evidence, if it covers them."""
        density, rng = self._density, self._rng
        if density.dimension > _FEW_SCALARS:
            return tempered
        points = tempered.draw(4000, rng)
        with suppress(NoReference):
            found = self._measured(
                ImportanceSampler.at_draws(density, density.rows(points, rng), rng), self._precision
            )
            if _is_good(found) and not Coverage(density.problem, found).misses(points):
                return found
        return tempered

    def _measured(self, sampler: Callable[[float], Replicates], times: float = 1) -> Replicates:
        """Its replicates if they agree well enough, with a second try at more effort."""
        for effort in (self._effort, _RETRY * self._effort):
            found = sampler(times * effort)
            if not math.isfinite(found.log_integral):
                raise NoReference("no point was found at which the density is positive")
            shortfall = self._least_integral - found.log_integral
            self._least_integral = max(self._least_integral, found.least_log_integral)
            if shortfall > 4 * found.log_integral_se:
                raise NoReference(f"{found.method} missed mass that another sampler found")
            if found.pareto_k > MAX_PARETO_K:
                raise NoReference(f"the weights have a Pareto k of {found.pareto_k:.2f}")
            if found.ess >= MIN_ESS and found.degrees_of_freedom >= MIN_DEGREES_OF_FREEDOM:
                return found
            if found.ess < MIN_ESS / _RETRY**2:
                break
        raise NoReference(f"independent runs of {found.method} differ too much at this effort")

    def _require_cover(self, found: Replicates, fits: Sequence[LaplaceFit]) -> None:
        """Measure, by importance sampling around each fit, the mass that the replicates missed."""
        density, rng = self._density, self._rng
        least = found.log_integral + math.log(MAX_MISSED)
        heavy = [fit for fit in fits if fit.log_mass > least - _LAPLACE_ERROR]
        if not heavy:
            return
        coverage = Coverage(density.problem, found)
        for fit in heavy:
            z, log_proposal = Proposal.evenly([fit.shape]).draw(_DRAWS_AT_A_MODE, rng)
            log_weights = density.log_density(z) - log_proposal - math.log(len(z))
            possible = np.isfinite(log_weights)
            unseen = coverage.lies_outside(density.points(z[possible], rng))
            if np.logaddexp.reduce(log_weights[possible][unseen]) > least:
                raise NoReference(f"{found.method} missed a mode that a search found")


def _is_good(found: Replicates) -> bool:
    return found.ess >= GOOD_ESS and found.pareto_k <= GOOD_PARETO_K
