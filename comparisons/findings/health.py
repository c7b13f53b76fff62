"""Whether chains are fit to be judged. An undefined diagnostic is never a pass."""

import numpy as np

from ...analytic.distributions.distribution import Distribution
from ...analytic.distributions.marginal import Marginal
from ...analytic.distributions.scores import Observed, Score
from ...display import number
from ...problems import Array
from .rounding import FEW_VALUES

MIN_ESS = 400
MAX_RHAT = 1.02
MAX_REPEATS = 50
MAX_DIVERGENT = 0.01
_UNHEARD_OF = -35.0
"""A log probability that right draws never reach."""


def ailment(
    name: str, marginal: Distribution, draws: Observed, score: Score, ess: float, rhat: float
) -> str | None:
    """Why these draws of one scalar can neither agree nor disagree; None if they are sound."""
    values = draws.values if draws.logits is None else draws.logits
    # Repeats are no fault where the exact answer itself gives one number real probability.
    surprise = np.log(np.maximum(score.tie, 1e-300))
    if (repeats := _longest_stall(values, surprise)) >= MAX_REPEATS:
        return f"A chain is stuck: {name} keeps one value for {repeats:,} draws in a row."
    unlikely = [chain.tobytes() for chain in values[surprise.sum(axis=1) < _UNHEARD_OF]]
    if len(set(unlikely)) < len(unlikely) and values.shape[1] > 3:
        return f"Two chains of {name} are identical; give each its own seed."
    if values.size < MIN_ESS:
        return f"There are only {values.size:,} draws; a verdict needs {MIN_ESS} effective ones."
    if not rhat <= MAX_RHAT:
        return f"The chains of {name} have not mixed: R-hat is {rhat:.3f}, over {MAX_RHAT}."
    if not ess >= MIN_ESS:
        return (
            f"The draws of {name} are worth only {int(np.nan_to_num(ess))} independent ones; "
            f"a verdict needs {MIN_ESS}."
        )
    if score.tie.max() < 1e-3 and (distinct := len(np.unique(values))) < FEW_VALUES:
        return f"The draws of {name} take only {distinct} values; store them with more digits."
    step = 2 * float(np.median(draws.slack))
    has_atoms = isinstance(marginal, Marginal) and marginal.atoms()[0].size
    shortened = step > 4 * np.spacing(np.abs(draws.values).max())
    if shortened and not has_atoms and step > marginal.std():
        return (
            f"The draws of {name} are rounded to steps of {step:.2g}, wider than the posterior's "
            f"sd of {number(marginal.std())}; store them with more digits."
        )
    return None


def _longest_stall(values: Array, surprise: Array) -> int:
    """The longest run of equal draws that the exact distribution cannot explain."""
    starts = np.flatnonzero(
        np.pad(values[:, 1:] != values[:, :-1], ((0, 0), (1, 0)), constant_values=True)
    )
    lengths = np.diff(starts, append=values.size)
    return int(lengths[lengths * surprise.ravel()[starts] < _UNHEARD_OF].max(initial=0))
