"""The one rule for whether chains are fit to be used. An undefined diagnostic is never a pass."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from ..problems import Array
from . import diagnostics

MIN_ESS = 400
"""Below this an ESS is itself too noisy to give a standard error (Vehtari et al. 2021)."""
MAX_RHAT = 1.02
"""Four well-mixed chains with an ESS of 400 reach 1.01 by chance, and seldom this."""
MAX_DIVERGENT = 0.01
"""The share of transitions that may diverge."""
MAX_SEPARATE_CHAINS = 8
"""More chains than this may be an ensemble's walkers, which are short and move one another."""


@dataclass(frozen=True)
class Health:
    """The diagnostics of a run, by scalar.

    Examples
    --------
    >>> chains = np.random.default_rng(0).normal(size=(4, 1000))
    >>> print(Health.of({"mu": chains}).fault)
    None
    >>> Health.of({"mu": chains + [[0], [0], [0], [2]]}).fault
    'The chains of mu have not mixed: R-hat is 1.3..., over 1.02.'
    """

    draws: int
    """In all the chains together."""
    rhats: Mapping[str, float]
    sizes: Mapping[str, float]
    """The effective sample size for the mean or the variance, whichever is less."""
    divergences: int | None = None

    @classmethod
    def of(cls, variables: Mapping[str, Array], divergences: int | None = None) -> Self:
        """From the ranks of arrays shaped (chain, draw, ...), in which every scalar should move."""
        rhats, sizes, draws = {}, {}, 0
        for name, values in variables.items():
            draws = math.prod(values.shape[:2])
            for index in np.ndindex(values.shape[2:]):
                z, key = normal_ranks(values[:, :, *index]), f"{name}{list(index) or ''}"
                rhats[key], sizes[key] = rhat(z), float(np.min([ess(z), ess(z**2)]))
        return cls(draws, rhats, sizes, divergences)

    @property
    def rhat(self) -> float:
        """The largest R-hat."""
        return float(np.max([*self.rhats.values()] or math.nan))

    @property
    def ess(self) -> float:
        """The smallest effective sample size."""
        return float(np.min([*self.sizes.values()] or math.nan))

    @property
    def fault(self) -> str | None:
        """Why the chains cannot be relied on, in whole sentences; None if they can."""
        return " ".join(filter(None, [self.mixing_fault, self.divergence_fault])) or None

    @property
    def mixing_fault(self) -> str | None:
        """Why no standard error can be computed from the chains, if none can."""
        if not self.sizes:
            return None
        if self.draws < MIN_ESS:
            return f"There are only {self.draws:,} draws; a verdict needs {MIN_ESS} effective ones."
        if not self.rhat <= MAX_RHAT:
            name = [*self.rhats][np.argmax([*self.rhats.values()])]
            how = "they never move" if math.isnan(self.rhat) else f"R-hat is {self.rhat:.3f}"
            limit = "" if math.isnan(self.rhat) else f", over {MAX_RHAT}"
            return f"The chains of {name} have not mixed: {how}{limit}."
        if not self.ess >= MIN_ESS:
            name = [*self.sizes][np.argmin([*self.sizes.values()])]
            return (
                f"The draws of {name} are worth only {int(np.nan_to_num(self.ess))} independent "
                f"ones; a verdict needs {MIN_ESS}."
            )
        return None

    @property
    def divergence_fault(self) -> str | None:
        """A sentence on the divergences, if there are too many."""
        if not self.sizes or (self.divergences or 0) <= MAX_DIVERGENT * self.draws:
            return None
        return f"Of the {self.draws:,} transitions, {self.divergences:,} diverged."


def ess(series: Array) -> float:
    """The effective sample size for the mean of a (chain, draw) series; NaN if it is constant.

    Walkers are correlated with one another, which only the series of their average shows
    (Goodman and Weare 2010).
    """
    apart = float(diagnostics.ess(series))
    if len(series) <= MAX_SEPARATE_CHAINS or math.isnan(apart):
        return apart
    average = series.mean(axis=0, keepdims=True)
    together = diagnostics.ess(average) * series.var() / max(average.var(), 1e-300)
    return float(np.fmin(apart, together))


def rhat(series: Array) -> float:
    """The split R-hat of a (chain, draw) series that is near normal; NaN if it is constant.

    Many short chains have a high R-hat even when they are right, so they are pooled into four
    (Margossian et al. 2024). The pools keep the order of time, so that a drift still shows.
    """
    if len(series) > MAX_SEPARATE_CHAINS:
        pools = series[: len(series) // 4 * 4].reshape(4, -1, series.shape[1])
        series = pools.swapaxes(1, 2).reshape(4, -1)
    return float(diagnostics.rhat(series))


def normal_ranks(values: Array) -> Array:
    """Each value's rank among them all, as a standard normal quantile."""
    return np.asarray(ndtri((rankdata(values, axis=None) - 0.5) / values.size)).reshape(
        values.shape
    )
