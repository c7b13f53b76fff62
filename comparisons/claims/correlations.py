"""The plainest sign of a wrong dependence: one correlation that is visibly off."""

from collections.abc import Sequence

import numpy as np

from ...problems import Array

MAX_CORRELATED = 200
"""Correlations are compared among at most this many scalars."""
_VISIBLE = 0.15
"""Correlations that are this far apart always differ in their first decimal."""


def wrong_correlation(
    names: Sequence[str],
    true: Array,
    other: Array,
    whose: str,
    noise: float = 0,
    weights: Array | None = None,
) -> str | None:
    """A clause on the pair of columns whose correlation differs most, if it visibly does.

    `true` holds rows from the posterior, and `other` rows from `whose`, such as "the draws".
    """
    if not 2 <= len(names) <= MAX_CORRELATED:
        return None
    with np.errstate(all="ignore"):
        right, cov = np.corrcoef(true.T), np.cov(other.T, aweights=weights)
        wrong = cov / np.sqrt(np.outer(cov.diagonal(), cov.diagonal()))
    gaps = np.nan_to_num(np.abs(wrong - right))
    a, b = np.unravel_index(np.triu(gaps).argmax(), gaps.shape)
    if not gaps[a, b] > max(noise, _VISIBLE):
        return None
    return (
        f"{names[a]} and {names[b]} have a correlation of {wrong[a, b]:z.1f} in {whose}, "
        f"but {right[a, b]:z.1f} in the posterior"
    )
