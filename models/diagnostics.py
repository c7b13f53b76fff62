"""Diagnostics of chains, and the only calls to ArviZ.

`ess` and `rhat` are ArviZ's estimators (Vehtari et al. 2021), written for many scalars at once.
Called for one scalar at a time, ArviZ's own took longer than NUTS, and over a second to load.
"""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy import fft

from ..problems import Array
from .backend.quiet import loading

if TYPE_CHECKING:
    import arviz
    import xarray

InferenceData: TypeAlias = "arviz.InferenceData | xarray.DataTree"

_MIN_DRAWS = 4
"""Each half of a chain needs two draws to have a variance."""


def ess(series: Array) -> Any:
    """The effective sample size for the mean of each scalar of a (chain, draw, ...) array.

    It is NaN for a scalar that never moves.
    """
    if series.shape[1] < _MIN_DRAWS:
        return np.full(series.shape[2:], np.nan)[()]
    halves = _split(series)
    chains, draws = halves.shape[-2:]
    means = halves.mean(axis=-1, keepdims=True)
    length = fft.next_fast_len(2 * draws, real=True)
    spectrum = fft.rfft(halves - means, length)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=-2)
    covariance = fft.irfft(power, length)[..., :draws] / draws
    within = covariance[..., :1] * draws / (draws - 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = 1 - (within - covariance) / (covariance[..., :1] + means.var(-2, ddof=1))
    correlation[..., 0] = 1

    # Geyer's rule: add pairs of lags while they are positive, and let no pair exceed the last.
    count = max((draws - 1) // 2, 1)
    even = correlation[..., 0 : 2 * count : 2]
    pairs = even + correlation[..., 1 : 2 * count : 2]
    counted = np.logical_and.accumulate(pairs > 0, axis=-1)
    counted[..., -1] = False
    next_lag = np.take_along_axis(even, counted.sum(axis=-1, keepdims=True), axis=-1)[..., 0]
    time = 2 * (np.minimum.accumulate(pairs, axis=-1) * counted).sum(-1) - 1 + next_lag.clip(0)
    return (chains * draws / np.maximum(time, 1 / np.log10(chains * draws)))[()]


def standard_error(series: Array) -> Any:
    """The Monte Carlo error of the mean of each scalar; NaN for one that never moves."""
    return series.std(axis=(0, 1)) / np.sqrt(ess(series))


def rhat(series: Array) -> Any:
    """The split R-hat of each scalar or of its size, whichever is larger; NaN if it never moves.

    Give it series that are near normal, such as normal scores or ranks.
    """
    if series.shape[1] < _MIN_DRAWS:
        return np.full(series.shape[2:], np.nan)[()]

    def ratio(halves: Array) -> Array:
        draws, within = halves.shape[-1], halves.var(axis=-1, ddof=1).mean(axis=-1)
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.asarray(1 - 1 / draws + halves.mean(axis=-1).var(axis=-1, ddof=1) / within)

    halves = _split(series)
    sizes = np.abs(halves - halves.mean(axis=(-2, -1), keepdims=True))
    return np.sqrt(np.fmax(ratio(halves), ratio(sizes)))[()]


def _split(series: Array) -> Array:
    """(..., half chain, draw), scaled to a range of 1 so that no square underflows."""
    half = series.shape[1] // 2
    halves = np.moveaxis(np.concatenate([series[:, :half], series[:, -half:]]), (0, 1), (-2, -1))
    halves = np.ascontiguousarray(halves, dtype=float)
    lowest = halves.min(axis=(-2, -1), keepdims=True)
    with np.errstate(invalid="ignore"):
        return np.asarray((halves - lowest) / (halves.max(axis=(-2, -1), keepdims=True) - lowest))


def psis_loo(log_likelihood: Array) -> tuple[Array, Array]:
    """Each observation's leave-one-out log score and Pareto k, from (chain, draw, observation)."""
    from scipy.special import logsumexp

    columns, az = log_likelihood.reshape(-1, log_likelihood.shape[-1]).T, _arviz()
    # `az.loo` would warn of a high k, which the callers report in their own words.
    with np.errstate(all="ignore"):
        if hasattr(az, "from_datatree"):
            log_weights, pareto_k = az.psislw(-columns, reff=1.0)
        else:
            on_arrays = import_module("arviz_stats.base").array_stats  # a part of ArviZ 1
            log_weights, pareto_k = on_arrays.psislw(columns, r_eff=1.0, axis=-1)
    return logsumexp(log_weights + columns, axis=-1), np.ravel(pareto_k)


def inference_data(
    groups: Mapping[str, Mapping[str, tuple[tuple[str, ...], Array]]],
    labels: Mapping[str, Any],
    attributes: Mapping[str, Any] | None = None,
) -> InferenceData:
    """What `pm.sample` returns on this stack, from {group: {variable: (dims, values)}}."""
    import xarray as xr

    datasets, az = {}, _arviz()
    for group, variables in groups.items():
        dataset = xr.Dataset(variables, attrs=attributes)
        sizes = dataset.sizes.items()
        datasets[group] = dataset.assign_coords({d: labels.get(d, np.arange(n)) for d, n in sizes})
    if hasattr(az, "from_datatree"):
        return az.InferenceData(**datasets)
    return xr.DataTree.from_dict(datasets)


@cache
def _arviz() -> Any:
    with loading():
        import arviz

    return arviz
