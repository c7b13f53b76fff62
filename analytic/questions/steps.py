"""One prior, solved for each row of a table of running totals."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.special import expit

from ...display.progress import is_wanted, progress
from ...problems import Array, Counts, InputError, Remedy
from ...problems.caching import cached_property
from ..counts import CountsPosterior
from ..distributions import BetaDistribution, GammaDistribution
from ..posterior import posterior_of
from ..simplex import DirichletDistribution, PointMass

MAX_TERMS = 200_000_000
"""Steps × outcomes × components under a conjugate prior, which take about half a minute."""
MAX_SOLVED, MAX_SOLVED_DICE = 20_000, 2_000
"""The most steps where each needs quadrature or a search for quantiles."""
_CONJUGATE = float | BetaDistribution | GammaDistribution | DirichletDistribution | PointMass
"""The densities and points for which Bayes' rule takes many rows of data at once."""
_BLOCK = 2**15
"""Numbers worked on at a time, which bounds the memory of the temporaries."""


class StepMoments(NamedTuple):
    """Arrays with a row for each step."""

    log_evidence: Array
    mean: Array
    std: Array


class RunningPosterior:
    """Posteriors along running totals: all at once if the prior is conjugate, else one by one.

    Estimates are shaped (steps,) for a coin or a rate, and (steps, faces) for a die.
    """

    def __init__(self, empty: Counts, totals: Array) -> None:
        self.start, self.totals = cast(CountsPosterior, posterior_of(empty)), totals
        self._progressbar = is_wanted()
        self._shape = empty.parameters[0].shape
        self._most_solved = MAX_SOLVED_DICE if self._shape else MAX_SOLVED
        prior = self.start.prior
        weights = getattr(prior, "log_weights", [0.0])
        self._parts = list(zip(weights, getattr(prior, "components", [prior]), strict=True))
        self._conjugate = all(isinstance(part, _CONJUGATE) for _, part in self._parts)
        most_at_once = MAX_TERMS // (totals.shape[1] * len(self._parts))
        self._limit(len(totals), most_at_once if self._conjugate else self._most_solved)

    @cached_property
    def moments(self) -> StepMoments:
        """The log evidence, the mean and the sd after each step."""
        if self._conjugate:
            blocks = map(self._conjugate_moments, self._blocks(self.totals))
            return StepMoments(*map(np.concatenate, zip(*blocks, strict=True)))
        missing = np.full(self._shape, np.nan)
        rows = self._one_by_one(
            self.totals,
            lambda post: (post.log_evidence, post.mean(), post.std()),
            impossible=(-np.inf, missing, missing),
        )
        return StepMoments(*map(np.array, zip(*rows, strict=True)))

    def eti(self, totals: Array, mass: float) -> Array:
        """The equal-tailed intervals, along a last axis, given these rows of totals."""
        _, first = self._parts[0]
        if self._conjugate and len(self._parts) == 1 and hasattr(first, "eti"):
            with np.errstate(all="ignore"):
                blocks = self._blocks(totals)
                with progress("Finding intervals", len(blocks), show=self._progressbar) as advance:
                    found = []
                    for block in blocks:
                        _, posterior = self.start.bayes_rule(first, block)
                        found.append(posterior.eti(mass))
                        advance(1)
            ends = np.concatenate(found)
            return np.where(np.isfinite(ends), ends, np.nan)  # An improper prior has no interval.
        self._limit(len(totals), self._most_solved)
        missing = np.full((*self._shape, 2), np.nan)
        return np.array(self._one_by_one(totals, lambda post: post.eti(mass), missing))

    @np.errstate(all="ignore")
    def _conjugate_moments(self, totals: Array) -> StepMoments:
        """Take in one component at a time, by the laws of total expectation and variance."""
        column = (-1, *[1] * len(self._shape))  # A step has one weight for all its estimates.
        for index, (log_weight, part) in enumerate(self._parts):
            evidence, after = self.start.bayes_rule(part, totals)
            is_point = isinstance(after, float)
            own_mean = after if is_point else after.mean()
            own_variance = 0.0 if is_point else after.var()
            if index == 0:
                log_total, mean, variance = log_weight + evidence, own_mean, own_variance
                continue
            log_odds = np.nan_to_num(log_weight + evidence - log_total).reshape(column)
            new, old = expit(log_odds), expit(-log_odds)
            variance = old * variance + new * own_variance + old * new * (own_mean - mean) ** 2
            mean = old * mean + new * own_mean
            log_total = np.logaddexp(log_total, log_weight + evidence)
        possible = (log_total != -np.inf).reshape(column) & np.isfinite(mean)
        mean, variance = np.where(possible, mean, np.nan), np.where(possible, variance, np.nan)
        return StepMoments(log_total, mean, np.sqrt(variance))

    def _blocks(self, totals: Array) -> list[Array]:
        # With each outcome's totals side by side, sums over a few outcomes are far quicker.
        rows = max(_BLOCK // totals.shape[1], 1)
        starts = range(0, len(totals) or 1, rows)
        return [totals[start : start + rows].astype(float, order="F") for start in starts]

    def _one_by_one(self, rows: Array, read: Callable[[Any], Any], impossible: Any) -> list[Any]:
        values = []
        with progress("Solving each step", len(rows), show=self._progressbar) as advance:
            for totals in rows:
                post = self.start.given(totals)
                values.append(impossible if post.log_evidence == -np.inf else read(post))
                advance(1)
        return values

    def _limit(self, steps: int, most: int) -> None:
        if steps > most:
            raise InputError(
                f"{steps:,} steps are past the limit of {most:,} for the prior "
                f"{self.start.problem.prior.describe()}: keep fewer by setting ",
                Remedy("every"),
                f" to {math.ceil(steps / most)} or more",
            )
