"""Whether the arms of an experiment got the shares of the traffic that they were meant to.

If they did not, something other than chance decided who is counted where, and no comparison of
the arms can be trusted. This is a test of the design, so it is a plain significance test.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...display import from_log
from ...problems import Array
from ...problems import validation as valid
from ...problems.matching import aligned
from .. import coin

LEVEL = 0.001
"""One sound experiment in a thousand is flagged: the check runs on every one, so it is strict."""


@dataclass(frozen=True)
class Mismatch:
    """A test for a sample-ratio mismatch.

    Each arm's size is tested exactly against its binomial, with Bonferroni's allowance for there
    being several. Unlike the chi-squared test, that holds however small an arm is.

    Examples
    --------
    >>> test = Mismatch.of(["a", "b"], np.array([10_000, 10_800]), [50, 50])
    >>> print(test.flagged, f"{test.p_value:.0e}")
    True 3e-08
    """

    p_value: float
    flagged: bool
    sentence: str
    intended: list[float]
    """Each arm's intended share."""

    @classmethod
    def of(cls, names: Sequence[str], sizes: Array, split: Any, exposure: bool = False) -> Self:
        """Test the arms' `sizes` against `split`, their intended shares on any scale.

        An `exposure` may not count the units that were assigned, and a warning then says so.
        """
        given = np.array([valid.positive("split", x) for x in aligned("split", split, names)])
        if len(names) < 2 or (sizes % 1).any():
            raise valid.refusal("split", "needs two or more groups, whose sizes are whole numbers")
        shares, total = given / given.sum(), sizes.sum()
        at_most = coin.log_tail(sizes, total, shares, upper=False)
        at_least = coin.log_tail(sizes - 1, total, shares, upper=True)
        log_tails = np.minimum(at_most, at_least)
        tests = 2 if len(names) == 2 else 2 * len(names)  # Of two arms, each decides the other.
        log_p = min(float(log_tails.min() + np.log(tests)), 0.0)
        flagged = bool(log_p < np.log(LEVEL))
        if flagged:
            j = int(log_tails.round(6).argmin())
            sentence = (
                f"Warning: sample-ratio mismatch. {names[j]} got {sizes[j]:,.0f} of {total:,.0f} "
                f"({100 * sizes[j] / total:.4g}%), where {100 * shares[j]:.4g}% was intended "
                f"(p = {from_log(log_p)}). Find the cause before trusting the result below."
            )
            if exposure:
                sentence += (
                    " This holds if the exposure counts units that were assigned one by one."
                )
        else:
            sentence = f"The groups' sizes fit the intended split (p = {np.exp(log_p):.2g})."
        return cls(float(np.exp(log_p)), flagged, sentence, shares.tolist())
