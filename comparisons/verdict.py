"""The three verdicts, and what a comparison of densities found."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Verdict = Literal["agree", "disagree", "inconclusive"]


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    """One disagreement settles it; short of that, every part must agree."""
    found = set(verdicts)
    if "disagree" in found:
        return "disagree"
    return "agree" if found == {"agree"} else "inconclusive"


@dataclass(frozen=True)
class DensityLeg:
    """Two log densities set against each other, point by point, with no sampling."""

    verdict: Verdict
    reason: str
    """One or more whole sentences."""
    points: int = 0
    gap: float = math.nan
    """The difference, in nats, that comes nearest to its tolerance or goes furthest past it."""
    tolerance: float = math.nan
    """What rounding can explain at that point."""
    log_evidence: float | None = None
    """The log evidence that follows, if a normalised claim agrees."""
