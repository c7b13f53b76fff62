"""The reference's figures beside their estimates from draws."""

import math
from dataclasses import dataclass

import numpy as np

from ...display import percent
from ...models.health import standard_error
from .scores import ScoredDraws

LEVELS = (0.025, 0.5, 0.975)


@dataclass(frozen=True)
class SummaryRow:
    """One figure, both ways. `mcse` is the Monte Carlo standard error of `sampled`."""

    parameter: str
    statistic: str
    exact: float
    sampled: float
    mcse: float


def estimates(scalar: ScoredDraws, prediction: str | None) -> list[SummaryRow]:
    """The mean, sd and quantiles of one scalar, and its mean again as a `prediction`."""
    marginal, draws = scalar.marginal, scalar.values
    if marginal is None:
        return []
    sd = float(draws.std())
    squares = (draws - draws.mean()) ** 2
    mean = marginal.mean(), draws.mean(), standard_error(draws)
    rows = {
        "mean": mean,
        "sd": (marginal.std(), sd, standard_error(squares) / (2 * sd) if sd else math.nan),
    }
    ordered = np.sort(draws, axis=None)
    for level, exact in zip(LEVELS, marginal.ppf(np.array(LEVELS)), strict=True):
        sampled = np.quantile(ordered, level, method="inverted_cdf")
        # The error in the share of draws below it, carried through the quantile function.
        reach = np.nan_to_num(standard_error((draws <= sampled).astype(float)))
        low, high = np.quantile(ordered, np.clip([level - reach, level + reach], 0, 1))
        rows[percent(level)] = exact, sampled, (high - low) / 2 if reach else math.nan
    if prediction and scalar.predicts:
        rows[prediction] = mean
    return [SummaryRow(scalar.name, name, *map(float, row)) for name, row in rows.items()]
