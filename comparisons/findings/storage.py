"""Faults in how draws were run or stored, which R-hat and ESS do not show."""

from collections.abc import Sequence

import numpy as np

from ...display import number
from ...problems import Array
from ..samples import FEW_VALUES
from .scores import ScoredDraws

MAX_REPEATS = 50
"""Even a Metropolis sampler that accepts a quarter of its steps waits this long once in 1e6."""
_SCATTERED = 0.02
"""A share of scattered copies below which the standard errors are still about right."""
_UNHEARD_OF = -35.0
"""A log probability that right draws never reach."""


def storage_fault(scalar: ScoredDraws) -> str | None:
    """A sentence on a stuck chain, a copied one, or rounding that hides the posterior."""
    name, draws, tie = scalar.name, scalar.draws, scalar.tie
    values = draws.values if draws.unconstrained is None else draws.unconstrained
    # Repeats are no fault where the posterior itself gives one number real probability.
    surprise = np.log(np.maximum(tie, 1e-300))
    if (repeats := _longest_stall(values, surprise)) >= MAX_REPEATS:
        return f"A chain is stuck: {name} keeps one value for {repeats:,} draws in a row."
    unlikely = [chain.tobytes() for chain in values[surprise.sum(axis=1) < _UNHEARD_OF]]
    if len(set(unlikely)) < len(unlikely) and values.shape[1] > 3:
        return f"Two chains of {name} are identical; give each its own seed."
    if values.size < 2 * FEW_VALUES:
        return None
    if tie.max() < 1e-3 and (distinct := len(np.unique(values))) < FEW_VALUES:
        return f"The draws of {name} take only {distinct} values; store them with more digits."
    step = 2 * float(np.median(draws.slack))
    shortened = step > 4 * np.spacing(np.abs(draws.values).max())
    if shortened and scalar.marginal and not scalar.has_atoms and step > scalar.marginal.std():
        return (
            f"The draws of {name} are rounded to steps of {step:.2g}, wider than the posterior's "
            f"sd of {number(scalar.marginal.std())}; store them with more digits."
        )
    return None


def copies_together(scalars: Sequence[ScoredDraws], rng: np.random.Generator) -> Array | None:
    """An order that puts copies of a draw side by side; None unless many lie apart.

    Resampling, as in SMC, scatters copies that then pass for independent draws. Side by side,
    their autocorrelation shows how few are distinct.
    """
    finest = min(scalars, key=lambda scalar: scalar.tie.mean())
    real = finest.draws.unconstrained
    values = (finest.values if real is None else real).ravel()
    scattered = 1 + np.count_nonzero(values[1:] != values[:-1]) - len(np.unique(values))
    by_chance = values.size * finest.tie.sum()
    if scattered < _SCATTERED * values.size + 10 * by_chance:
        return None
    distinct, which = np.unique(values, return_inverse=True)
    if np.bincount(which).max() >= MAX_REPEATS:  # that is a false spike, for the tests to find
        return None
    return np.argsort(rng.random(len(distinct))[which], kind="stable")


def _longest_stall(values: Array, surprise: Array) -> int:
    """The longest run of equal draws that the posterior cannot explain."""
    starts = np.flatnonzero(
        np.pad(values[:, 1:] != values[:, :-1], ((0, 0), (1, 0)), constant_values=True)
    )
    lengths = np.diff(starts, append=values.size)
    return int(lengths[lengths * surprise.ravel()[starts] < _UNHEARD_OF].max(initial=0))
