"""The one rule for whether chains are fit to be used. An undefined diagnostic is never a pass.

`ess` and `rhat` are ArviZ's estimators (Vehtari et al. 2021): ESS = n / (1 + 2 Σ ρₜ), with the
autocorrelations ρₜ cut off by Geyer's initial monotone sequence, and the split R-hat. ArviZ's own
are as quick to run, but loading it would add 1 s (ArviZ 1) or 2 s (ArviZ 0.23) to the 1.7 s that
a new process takes to judge a coin's draws. benchmarks/diagnostics.py measures that.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import fft
from scipy.special import ndtri
from scipy.stats import rankdata

from ..problems import Array

MIN_ESS = 400
"""Below this an ESS is itself too noisy to give a standard error (Vehtari et al. 2021)."""
MAX_RHAT = 1.02
"""Four well-mixed chains with an ESS of 400 reach 1.01 by chance, and seldom this."""
MAX_DIVERGENT = 0.01
"""The share of transitions that may diverge."""
MAX_SEPARATE_CHAINS = 8
"""More chains than this may be an ensemble's walkers, which are short and move one another."""
_MIN_DRAWS = 4
"""Each half of a chain needs two draws to have a variance."""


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
                scalar = f"{name}{list(index)}" if index else name
                z = normal_ranks(values[:, :, *index])
                rhats[scalar] = rhat(z)
                sizes[scalar] = ess(np.dstack([z, z**2])).min()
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
            name = list(self.rhats)[np.argmax(list(self.rhats.values()))]  # A NaN comes first.
            how = f"R-hat is {self.rhat:.3f}, over {MAX_RHAT}"
            if math.isnan(self.rhat):
                how = "they never move"
            return f"The chains of {name} have not mixed: {how}."
        if not self.ess >= MIN_ESS:
            name = list(self.sizes)[np.argmin(list(self.sizes.values()))]
            return (
                f"The draws of {name} have an effective sample size of only "
                f"{int(np.nan_to_num(self.ess))}; a verdict needs {MIN_ESS}."
            )
        return None

    @property
    def divergence_fault(self) -> str | None:
        """A sentence on the divergences, if there are too many."""
        if not self.sizes or (self.divergences or 0) <= MAX_DIVERGENT * self.draws:
            return None
        return f"Of the {self.draws:,} transitions, {self.divergences:,} diverged."


def ess(series: Array) -> Any:
    """The effective sample size for the mean of each scalar of a (chain, draw, ...) array.

    It is NaN for a scalar that never moves. Walkers are correlated with one another, which only
    the series of their average shows (Goodman and Weare 2010).
    """
    if series.shape[1] < _MIN_DRAWS:
        return np.full(series.shape[2:], np.nan)[()]
    apart = _geyer_ess(_split(series))
    if len(series) <= MAX_SEPARATE_CHAINS:
        return apart[()]
    average = series.mean(axis=0, keepdims=True)
    gain = series.var(axis=(0, 1)) / np.maximum(average.var(axis=(0, 1)), 1e-300)
    together = _geyer_ess(_split(average)) * gain
    return np.where(together < apart, together, apart)[()]


def standard_error(series: Array) -> Any:
    """The Monte Carlo error of the mean of each scalar; NaN for one that never moves."""
    return series.std(axis=(0, 1)) / np.sqrt(ess(series))


def rhat(series: Array) -> float:
    """The split R-hat of a near-normal (chain, draw) series or of its size, whichever is larger."""
    return float(np.fmax(split_rhat(series), split_rhat(np.abs(series - series.mean()))))


def split_rhat(series: Array) -> float:
    """√(the variance of a (chain, draw) series over that within its half chains).

    It is NaN if the series never moves. Many short chains have a high R-hat even when they are
    right, so they are pooled into four (Margossian et al. 2024). The pools keep the order of time,
    so that a drift still shows.
    """
    if len(series) > MAX_SEPARATE_CHAINS:
        pools = series[: len(series) // 4 * 4].reshape(4, -1, series.shape[1])
        series = pools.swapaxes(1, 2).reshape(4, -1)
    if series.shape[1] < _MIN_DRAWS:
        return math.nan
    halves = _split(series)
    within = halves.var(axis=-1, ddof=1).mean()
    between = halves.mean(axis=-1).var(ddof=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        return float(np.sqrt(1 - 1 / halves.shape[-1] + between / within))


def normal_ranks(values: Array) -> Array:
    """Each value's rank among them all, as a standard normal quantile."""
    ranks = rankdata(values, axis=None).reshape(values.shape)
    return np.asarray(ndtri((ranks - 0.5) / values.size))


def _geyer_ess(halves: Array) -> Array:
    """The ESS of each scalar of a (..., half chain, draw) array."""
    chains, draws = halves.shape[-2:]
    correlation = _autocorrelation(halves)

    # Geyer's rule: add pairs of lags while they are positive, and let no pair exceed the last.
    count = max((draws - 1) // 2, 1)
    even = correlation[..., 0 : 2 * count : 2]
    pairs = even + correlation[..., 1 : 2 * count : 2]
    counted = np.logical_and.accumulate(pairs > 0, axis=-1)
    counted[..., -1] = False
    summed = np.where(counted, np.minimum.accumulate(pairs, axis=-1), 0).sum(axis=-1)
    # As in ArviZ, the next even lag counts too, and the ESS of n draws is at most n log₁₀ n.
    next_lag = np.take_along_axis(even, counted.sum(axis=-1, keepdims=True), axis=-1)[..., 0]
    autocorrelation_time = 2 * summed - 1 + next_lag.clip(0)
    least_time = 1 / np.log10(chains * draws)
    sizes = chains * draws / np.maximum(autocorrelation_time, least_time)
    return np.where(np.isnan(pairs[..., 0]), np.nan, sizes)  # A constant has no autocorrelation.


def _autocorrelation(halves: Array) -> Array:
    """At each lag, over all the half chains. Where their means differ, it never dies away."""
    draws, means = halves.shape[-1], halves.mean(axis=-1, keepdims=True)
    length = fft.next_fast_len(2 * draws, real=True)
    spectrum = fft.rfft(halves - means, length)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=-2)
    covariance = fft.irfft(power, length)[..., :draws] / draws
    within = covariance[..., :1] * draws / (draws - 1)
    overall = covariance[..., :1] + means.var(axis=-2, ddof=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = 1 - (within - covariance) / overall
    correlation[..., 0] = 1
    return np.asarray(correlation)


def _split(series: Array) -> Array:
    """(..., half chain, draw), scaled to a range of 1 so that no square underflows."""
    half = series.shape[1] // 2
    series = np.moveaxis(series, (0, 1), (-2, -1))
    halves = np.concatenate([series[..., :half], series[..., -half:]], axis=-2, dtype=float)
    halves -= halves.min(axis=(-2, -1), keepdims=True)
    with np.errstate(invalid="ignore"):
        return np.ascontiguousarray(halves / halves.max(axis=(-2, -1), keepdims=True))
