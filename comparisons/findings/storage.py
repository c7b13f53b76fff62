"""Faults in how draws were run or stored, which R-hat and ESS do not show."""

import math
from collections.abc import Sequence

import numpy as np

from ...display import number
from ...models.health import MIN_ESS
from ...problems import Array
from ..samples import FEW_VALUES
from .scores import ScoredDraws

MAX_REPEATS = 50
"""Even a Metropolis sampler that accepts a quarter of its steps waits this long once in 1e6."""
_SCATTERED = 0.02
"""A share of scattered copies below which the standard errors are still about right."""
_UNHEARD_OF = -35.0
"""A log probability that right draws never reach."""
_TWIN_SIGMAS = 7
"""Chance gives independent chains a correlation this many standard errors from 0 once in 4e11."""
_MAX_COMPARED = 64
"""Chains that are compared with one another."""


def storage_fault(scalar: ScoredDraws) -> str | None:
    """A sentence on a stuck chain, or on rounding that hides the posterior."""
    name, draws = scalar.name, scalar.draws
    values = _finest_values(scalar)
    repeats = _longest_stall(scalar)
    if repeats >= MAX_REPEATS:
        return f"A chain is stuck: {name} keeps one value for {repeats:,} draws in a row."
    if values.size < 2 * FEW_VALUES or scalar.has_atoms:
        return None
    distinct = len(np.unique(values))
    # Right draws cannot keep to a few values that each hold under a thousandth of the mass.
    if distinct < FEW_VALUES and scalar.tie.max() < 1e-3:
        return f"The draws of {name} take only {distinct} values; store them with more digits."
    step = 2 * float(np.median(draws.slack))
    shortened = step > 4 * np.spacing(np.abs(draws.values).max())
    if shortened and scalar.marginal and step > scalar.marginal.std():
        return (
            f"The draws of {name} are rounded to steps of {step:.2g}, wider than the posterior's "
            f"sd of {number(scalar.marginal.std())}; store them with more digits."
        )
    return None


def twin_chains(scalar: ScoredDraws, ess: float) -> str | None:
    """A sentence on two chains that move together, as when they share a seed or one is a copy.

    Such chains agree with one another and multiply the ESS, though they add nothing. Between
    independent ones with n effective draws each, atanh of the correlation has variance 1 / (n − 3).
    """
    chains = scalar.scores[:_MAX_COMPARED]
    each = min(ess, scalar.scores.size) / len(scalar.scores)
    if len(chains) < 2 or not each > 3:
        return None
    with np.errstate(invalid="ignore", divide="ignore"):
        correlations = np.triu(np.nan_to_num(np.corrcoef(chains)), 1)
    strongest = correlations.flat[np.abs(correlations).argmax()]
    if abs(strongest) <= math.tanh(_TWIN_SIGMAS / math.sqrt(each - 3)):
        return None
    how = "are identical, or nearly" if strongest > 0.99 else "move together"
    return (
        f"Two chains of {scalar.name} {how}: their correlation is {strongest:.2f}. "
        "Give each its own seed."
    )


def copies_together(scalars: Sequence[ScoredDraws], rng: np.random.Generator) -> Array | None:
    """An order that puts copies of a draw side by side; None unless many lie apart.

    Resampling, as in SMC, scatters copies that then pass for independent draws. Side by side,
    their autocorrelation shows how few are distinct.
    """
    finest = min(scalars, key=lambda scalar: scalar.tie.mean())
    values = _finest_values(finest).ravel()
    distinct, which = np.unique(values, return_inverse=True)
    runs = 1 + np.count_nonzero(values[1:] != values[:-1])
    # Rounding alone makes about this many pairs of draws equal.
    by_chance = values.size * finest.tie.sum()
    if runs - len(distinct) < _SCATTERED * values.size + 10 * by_chance:
        return None
    if np.bincount(which).max() >= MAX_REPEATS:  # That is a false spike, for the tests to find.
        return None
    return np.argsort(rng.random(len(distinct))[which], kind="stable")


def _finest_values(scalar: ScoredDraws) -> Array:
    """Logits or logarithms, if they were stored, tell apart draws that tie at a bound."""
    draws = scalar.draws
    return draws.values if draws.unconstrained is None else draws.unconstrained


def _longest_stall(scalar: ScoredDraws) -> int:
    """The longest run of equal draws that the posterior cannot explain."""
    values = _finest_values(scalar)
    is_start = np.ones(values.shape, dtype=bool)
    is_start[:, 1:] = values[:, 1:] != values[:, :-1]
    starts = np.flatnonzero(is_start)
    lengths = np.diff(starts, append=values.size)

    chance_of_repeat = scalar.tie.ravel()[starts]
    if scalar.has_atoms:
        # A sampler may well linger on a value that has mass. One that draws afresh with a chance r
        # at each step has an ESS of n r / (2 − r), so this is the slowest that a verdict allows.
        renewal = min(2 * MIN_ESS / (values.size + MIN_ESS), 1)
        chance_of_repeat = 1 - renewal * (1 - chance_of_repeat)
    log_chances = lengths * np.log(np.maximum(chance_of_repeat, 1e-300))
    return int(lengths[log_chances < _UNHEARD_OF].max(initial=0))
