"""What a comparison knows about one model."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...analytic import Posterior
from ...models.evidence.estimate import UNKNOWN, Estimate
from ...problems import Array, Problem
from ...problems.density import DensityProblem

if TYPE_CHECKING:
    from ...models.evidence.loo import Loo


@dataclass(frozen=True, eq=False)
class Entry:
    """One model. A figure that was not found is NaN.

    Attributes
    ----------
    posterior, exact_loo
        The exact answer, and its leave-one-out scores with how many observations share each.
    log_prior_mass
        The constant that an ordering or a bound leaves out of the prior. It has been taken off
        every log evidence here. Where it was not looked for, there is no evidence.
    exact, bridged, second
        The log evidence: exact, by bridge sampling, and by importance sampling where none is exact.
    sampled_loo
        The leave-one-out scores by PSIS.
    confirmed
        Whether the log evidence is exact, or two estimates of it agree.
    """

    name: str
    problem: Problem
    posterior: Posterior | None
    exact_loo: tuple[Array, Array] | None
    log_prior_mass: Estimate
    exact: Estimate
    bridged: Estimate = UNKNOWN
    second: Estimate = UNKNOWN
    sampled_loo: "Loo | None" = None
    confirmed: bool = True
    prior_probability: float = math.nan
    log_probability: float = math.nan

    @property
    def has_evidence(self) -> bool:
        """Whether its prior was found to be proper."""
        return not math.isnan(self.log_prior_mass.value)

    @property
    def log_evidence(self) -> Estimate:
        """The figure that ranks it: the exact one if there is one, with all its error."""
        value, se = self.bridged if math.isnan(self.exact.value) else self.exact
        return Estimate(value, math.hypot(se, self.log_prior_mass.se))

    @property
    def loo(self) -> tuple[Array, Array] | None:
        """The best leave-one-out scores that it has, and how many observations share each."""
        if self.exact_loo is None and self.sampled_loo and self.sampled_loo.is_usable:
            return self.sampled_loo.scores, self.sampled_loo.counts
        return self.exact_loo

    @property
    def elpd_loo(self) -> float:
        """The sum of those scores."""
        return -math.inf if self.exact.value == -math.inf else total(self.loo)

    @property
    def why_no_loo(self) -> str | None:
        """A clause, if it has no leave-one-out score."""
        if not math.isnan(self.elpd_loo):
            return None
        if isinstance(self.problem, DensityProblem) and self.problem.why_unscored:
            return self.problem.why_unscored
        if self.sampled_loo is None:
            if isinstance(self.problem, DensityProblem):
                return "none is exact, and PSIS needs draws and several observations"
            return "its data are not divided into observations that can be left out"
        if self.sampled_loo.is_usable:
            return "one of its draws rules an observation out"
        return (
            "none is exact, and PSIS cannot estimate it, with a Pareto k of up to "
            f"{self.sampled_loo.pareto_k:.2g}"
        )

    def figures(self) -> dict[str, float]:
        """Its row of the table."""
        loo = self.sampled_loo
        estimate = loo.total if loo and loo.is_usable else UNKNOWN
        return {
            "log_evidence": self.exact.value,
            "log_evidence_sampled": self.bridged.value,
            "log_evidence_se": math.hypot(self.bridged.se, self.log_prior_mass.se),
            "log_evidence_second": self.second.value,
            "log_evidence_second_se": math.hypot(self.second.se, self.log_prior_mass.se),
            "prior_probability": self.prior_probability,
            "probability": math.exp(self.log_probability),
            "log_probability": self.log_probability,
            "elpd_loo": self.elpd_loo if self.exact_loo or not loo else math.nan,
            "elpd_loo_sampled": estimate.value,
            "elpd_loo_se": estimate.se,
            "pareto_k": loo.pareto_k if loo else math.nan,
        }

    def loo_difference(self, other: "Entry") -> Estimate:
        """Its score less `other`'s, with the standard error of a sum over observations.

        There is none if the two divide the data into different observations.
        """
        difference = self.elpd_loo - other.elpd_loo
        if self.loo is None or other.loo is None:
            return Estimate(difference)
        (ours, counts), (theirs, other_counts) = self.loo, other.loo
        if not np.array_equal(counts, other_counts):
            return UNKNOWN
        size, seen = counts.sum(), counts > 0
        if size < 2 or not math.isfinite(difference):
            return Estimate(difference)
        squares = counts[seen] @ (ours[seen] - theirs[seen] - difference / size) ** 2
        return Estimate(difference, math.sqrt(squares * size / (size - 1)))


def total(pointwise: tuple[Array, Array] | None) -> float:
    """The sum of pointwise scores over the observations."""
    if pointwise is None:
        return math.nan
    scores, counts = pointwise
    return float(counts[counts > 0] @ scores[counts > 0])
