"""What a test found, and the verdict that follows from several findings."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Verdict = Literal["agree", "disagree", "inconclusive"]


@dataclass(frozen=True)
class Finding:
    """What one test found. A test that has figures to report adds them in a subclass.

    "agree" rests on something that was established, and "disagree" on a fault that chance or
    rounding cannot explain. All else is "inconclusive".
    """

    verdict: Verdict
    reason: str
    """One or more whole sentences."""


def conclude(findings: Iterable[Finding]) -> Finding:
    """One disagreement settles it. Short of that, every finding must agree, and there must be one.

    The reasons given are those of the findings that decide the verdict.

    Examples
    --------
    >>> conclude([Finding("agree", "The mean is right."), Finding("disagree", "The sd is not.")])
    Finding(verdict='disagree', reason='The sd is not.')
    """
    findings = list(findings)
    found = {finding.verdict for finding in findings}
    verdict: Verdict = "agree" if found == {"agree"} else "inconclusive"
    verdict = "disagree" if "disagree" in found else verdict
    reasons = dict.fromkeys(finding.reason for finding in findings if finding.verdict == verdict)
    return Finding(verdict, " ".join(reasons) or "Nothing was tested.")


@dataclass(frozen=True)
class DensityFinding(Finding):
    """Two log densities set against each other, point by point, with no sampling."""

    points: int = 0
    gap: float = math.nan
    """The difference, in nats, that comes nearest to its tolerance or goes furthest past it."""
    tolerance: float = math.nan
    """What rounding can explain at that point."""
    log_evidence: float | None = None
    """The log evidence that follows, if a normalised claim agrees."""
    closed_form_gap: float | None = None
    """How far a closed form and quadrature are apart, where both apply."""
