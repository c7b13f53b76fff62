"""Find the chains in an array of draws, however the sampler laid them out."""

from collections.abc import Iterable

import numpy as np
from scipy import fft

from ...problems import Array, InputError

_MAX_SERIES = 16
"""So many scalars are enough to show how the draws are interleaved."""
_MIN_LENGTH = 40
"""In a shorter chain, no autocorrelation could be five standard errors from 0 and below 0.8."""


def with_chain_axis(values: Array, shape: tuple[int, ...], labelled: bool, name: str) -> Array:
    """`values` as (chain, draw, *shape). Unless they are `labelled`, one chain may be implied."""
    given = values.shape
    axes = ", ".join(["chain", "draw", *map(str, shape)])
    leading = 2 if labelled else 1
    if not shape and values.ndim > leading and given[-1] == 1:  # A scalar may be a vector of one.
        values = values[..., 0]
    square = values.ndim == 2 and given[0] == given[1]
    if not labelled and values.ndim == 1 + len(shape) and not square:
        values = values[None]
    if values.ndim != 2 + len(shape) or values.shape[2:] != shape:
        raise InputError(f"{name} has shape {given}, but should be ({axes})")
    if not values.size:
        raise InputError(f"{name} is empty: its shape is {given}")
    first, second = values.shape[:2]
    if labelled or first < max(second, 2):
        return values
    # emcee gives (step, walker, parameter), and needs two walkers for each parameter.
    if len(given) == 3 and first > second >= 2 * given[2]:
        return values.swapaxes(0, 1)
    raise InputError(
        f"the shape {given} is ambiguous: read as ({axes}) it has {first:,} chains of {second:,} "
        "draws. Put the chains or walkers first, as .swapaxes(0, 1) does, or pass ArviZ data"
    )


def interleaved_walkers(variables: Iterable[Array]) -> int:
    """How many walkers take turns in each chain, as in emcee's `flat=True`; 1 if none do.

    Such draws seem independent of their neighbours, which would make the standard errors far too
    small. They are given away by an autocorrelation that jumps at one lag.
    """
    columns = [values.reshape(*values.shape[:2], -1)[..., :_MAX_SERIES] for values in variables]
    series = np.moveaxis(np.dstack(columns)[..., :_MAX_SERIES], 2, 0).astype(float)
    _, chains, length = series.shape
    if length < _MIN_LENGTH or not np.isfinite(series).all():
        return 1
    # The side of each quartile has no heavy tail, and shows memory of both level and spread.
    quartiles = np.quantile(series, [0.25, 0.5, 0.75], axis=-1, keepdims=True)
    sides = (series > quartiles).reshape(-1, length).astype(float)
    sides -= sides.mean(axis=-1, keepdims=True)
    size = fft.next_fast_len(2 * length, real=True)
    power = (np.abs(fft.rfft(sides, size)) ** 2).sum(axis=0)
    covariance = fft.irfft(power, size)[: length // 4 + 2]  # Each walker needs four turns.
    if not covariance[0] > 0:
        return 1
    # From lag 2 on, by how much the autocorrelation is over twice that at the lag before.
    correlation = covariance / covariance[0]
    jumps = correlation[2:] - 2 * np.abs(correlation[1:-1])
    standard_error = 1 / np.sqrt(length * chains)
    return int(jumps.argmax()) + 2 if jumps.max() > 5 * standard_error else 1


def separated(values: Array, walkers: int) -> Array:
    """Interleaved chains, with a chain for each walker. A last, incomplete turn is left out."""
    chains, length, *shape = values.shape
    turns = values[:, : length - length % walkers].reshape(chains, -1, walkers, *shape)
    return turns.swapaxes(1, 2).reshape(chains * walkers, -1, *shape)
