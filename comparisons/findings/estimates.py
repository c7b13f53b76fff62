"""The reference's figures beside their estimates from draws."""

import math
from dataclasses import dataclass, replace
from typing import Any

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

    def row(statistic: str, exact: Any, sampled: Any, mcse: Any) -> SummaryRow:
        return SummaryRow(scalar.name, statistic, float(exact), float(sampled), float(mcse))

    mean = row("mean", marginal.mean(), draws.mean(), standard_error(draws))
    # By the delta method, an sd's error is that of the variance over twice the sd.
    sd = float(draws.std())
    sd_error = standard_error((draws - draws.mean()) ** 2) / (2 * sd) if sd else math.nan
    rows = [mean, row("sd", marginal.std(), sd, sd_error)]

    ordered = np.sort(draws, axis=None)
    for level, exact in zip(LEVELS, marginal.ppf(np.array(LEVELS)), strict=True):
        sampled = np.quantile(ordered, level, method="inverted_cdf")
        # The error in the share of draws below it, carried through the quantile function.
        error = np.nan_to_num(standard_error((draws <= sampled).astype(float)))
        low, high = np.quantile(ordered, np.clip([level - error, level + error], 0, 1))
        rows.append(row(percent(level), exact, sampled, (high - low) / 2 if error else math.nan))
    if prediction and scalar.predicts:
        rows.append(replace(mean, statistic=prediction))
    return rows
