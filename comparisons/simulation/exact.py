"""One fit set against the exact posterior of its simulated data.

Right draws have a uniform exact CDF for every data set, and not only on average over the prior.
That sees far smaller faults than ranks do, and ones that leave the ranks uniform.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, stdtr

from ...analytic import Posterior
from ...problems import Array
from ..findings.dependence import pooled_series, with_noise_for_missing
from ..findings.scores import ScoredDraws, exact_scalars
from ..findings.statistics import legendre, mean_test
from ..samples import Samples
from .totals import DEGREES, DRAW_FAULTS, FaultPhrases, Refit

REFITS = 10
"""With 9 degrees of freedom, these confirm any gap that a single fit makes suspect."""
SUSPECT = 0.001
"""The p-value under which a fit is repeated, and so how seldom a right sampler pays for that."""

Statistics = dict[FaultPhrases, Array]
"""Series with mean 0 and variance 1, keyed by what a wrong mean would show."""


class Fault(Exception):
    """Draws that no right sampler could give."""


@dataclass(frozen=True)
class ScoredFit:
    """Draws as normal scores in the exact posterior: of each scalar, and given earlier ones."""

    scalars: list[ScoredDraws]
    dependence: dict[str, Array]

    @classmethod
    def of(cls, posterior: Posterior, samples: Samples, rng: np.random.Generator) -> Self:
        """Score these draws, or raise a `Fault` if the posterior rules any of them out."""
        scalars = exact_scalars(posterior, samples, rng)
        data = f"({posterior.problem.describe_data().removesuffix('.')})"
        if strays := [scalar.name for scalar in scalars if scalar.impossible.any()]:
            raise Fault(f"{data} draws of {strays[0]} lie outside the support.")
        if broken := posterior.broken_constraint(samples.variables):
            raise Fault(f"{data}: {broken}")
        marginal = [scalar.scores for scalar in scalars]
        independent = posterior.independent_scores(samples.variables, marginal, rng)
        return cls(scalars, pooled_series(with_noise_for_missing(independent, rng)))

    @property
    def scores(self) -> Array:
        """Shaped (draw, scalar)."""
        return np.column_stack([scalar.scores.ravel() for scalar in self.scalars])

    def marginal_statistics(self) -> Statistics:
        """Each scalar's location, spread, skew and tails."""
        found = {}
        for scalar in self.scalars:
            for degree, (low, high) in zip(DEGREES, DRAW_FAULTS, strict=False):
                whose = f"the draws of {scalar.name}"
                words = FaultPhrases(f"{whose} {low}", f"{whose} {high}")
                found[words] = legendre(degree, ndtr(scalar.scores))
        return found

    def joint_statistics(self) -> Statistics:
        """Sums over all the scalars, each given those before it."""
        wrong = "the draws have the wrong joint distribution"
        return {
            FaultPhrases(f"{wrong}: {aspect} is too low", f"{wrong}: {aspect} is too high"): series
            for aspect, series in self.dependence.items()
        }


@dataclass(frozen=True)
class Suspect:
    """The statistic of a fit that is furthest from its exact value, and a way to fit again."""

    simulation: int
    words: FaultPhrases
    p_value: float
    fit_again: Callable[[], ScoredFit]

    @classmethod
    def of(cls, simulation: int, fit: ScoredFit, fit_again: Callable[[], ScoredFit]) -> Self | None:
        """None if nothing looks wrong, by the draws' own ESS. A marginal is the plainer fault."""
        for statistics in (fit.marginal_statistics(), fit.joint_statistics()):
            if statistics:
                words, series = max(statistics.items(), key=lambda item: abs(item[1].mean()))
                p_value = mean_test("", series).among(2 * len(statistics)).p_value
                if p_value < SUSPECT:
                    return cls(simulation, words, p_value, fit_again)
        return None

    def refitted(self) -> Refit:
        """Student's t of that statistic, across new fits of the same data.

        One fit proves nothing, since a sampler may hide its autocorrelation, as SMC does. Fits from
        new seeds are independent of one another, and of the choice of the statistic.
        """
        fits = (self.fit_again() for _ in range(REFITS))
        series = [(fit.marginal_statistics() | fit.joint_statistics())[self.words] for fit in fits]
        means = np.array([each.mean() for each in series])
        # A sampler that ignores its seed shows no spread, so independent draws set a floor.
        variance = max(means.var(ddof=1), 1 / series[0].size)
        t = means.mean() / math.sqrt(variance / REFITS)
        reason = (
            f"In simulation {self.simulation:,}, and in {REFITS} more fits of its data, "
            f"{self.words.of(t)}."
        )
        return Refit(float(2 * stdtr(REFITS - 1, -abs(t))), reason)


def true_scores(
    posterior: Posterior, truth: Mapping[str, Array], rng: np.random.Generator
) -> Array:
    """The normal score of each scalar's true value in the posterior."""
    scalars = exact_scalars(posterior, _as_draw(truth, posterior), rng)
    return np.array([scalar.scores.item() for scalar in scalars])


def true_levels(prior: Posterior, truth: Mapping[str, Array]) -> Array:
    """The prior's CDF at each true value; at a point mass, the middle of its step."""
    true = _as_draw(truth, prior)
    pairs = ((each.marginal, true.of(each).values.item()) for each in prior.coordinates())
    return np.array([np.mean(own.cdf([np.nextafter(x, -np.inf), x])) for own, x in pairs])


def _as_draw(truth: Mapping[str, Array], posterior: Posterior) -> Samples:
    """The true values as one chain of one draw."""
    values = {name: np.asarray(value)[None, None] for name, value in truth.items()}
    return Samples.from_values(values, posterior.problem.parameters)
