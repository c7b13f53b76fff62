"""The plainest sign of a wrong dependence: one correlation that is visibly off."""

from collections.abc import Sequence

import numpy as np

from ...problems import Array

MAX_CORRELATED = 200
"""Correlations are compared among at most this many scalars."""
_VISIBLE = 0.15


def wrong_correlation(
    names: Sequence[str], true: Array, other: Array, noise: float = 0, weights: Array | None = None
) -> str | None:
    """A clause on the pair of columns whose correlation differs most, if it visibly does."""
    if len(names) < 2:
        return None
    with np.errstate(all="ignore"):
        right, cov = np.corrcoef(true.T), np.cov(other.T, aweights=weights)
        wrong = cov / np.sqrt(np.outer(cov.diagonal(), cov.diagonal()))
    gaps = np.nan_to_num(np.abs(wrong - right))
    a, b = np.unravel_index(np.triu(gaps).argmax(), gaps.shape)
    if not gaps[a, b] > max(noise, _VISIBLE):
        return None
    return (
        f"{names[a]} and {names[b]} have a correlation near "
        f"{round(float(right[a, b]), 1) + 0:.1f}, not {round(float(wrong[a, b]), 1) + 0:.1f}"
    )
