"""Is someone's log evidence right? It is judged only as finely as it and the truth are known."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.special import gammaln, ndtri, stdtrit

from ...analytic.numerics import EPSILON
from ...display import number
from ...problems import Argument, Array, InputError
from ...problems import validation as valid
from ..reference import Reference
from ..verdict import Finding

TOO_COARSE = 0.1
"""In nats. A reference that is known less well than this cannot confirm a figure."""
LOG_2PI = math.log(2 * math.pi)
_TRUSTED_DECIMALS = 4
"""A figure with fewer decimals is more likely a guess than a rounded result."""


@dataclass(frozen=True)
class ClaimedEvidence:
    """Someone's log evidence, and its standard error if it is an estimate."""

    value: float
    se: float = 0.0

    @classmethod
    def of(cls, value: float, se: float | None) -> Self:
        """From the arguments of `check`."""
        se = 0.0 if se is None else valid.real("log_evidence_se", se)
        if se < 0:
            raise InputError(Argument("log_evidence_se"), f" must not be negative, but is {se}")
        return cls(valid.real("log_evidence", value), se)

    @property
    def rounding(self) -> float:
        """A figure copied from a page, or kept in single precision, is as right as its digits."""
        decimals = len(np.format_float_positional(self.value).partition(".")[2])
        if decimals > 8 and abs(self.value) < 1e38 and float(np.float32(self.value)) == self.value:
            return 4 * float(np.spacing(np.float32(abs(self.value))))
        return 0.5 * 10.0**-decimals if decimals >= _TRUSTED_DECIMALS else 0.0


@dataclass(frozen=True)
class EvidenceFinding(Finding):
    """A claimed log evidence beside the reference's."""

    claimed: float
    claimed_se: float
    gap: float = math.nan
    """The claimed one less the reference's."""
    tolerance: float = math.nan
    """The largest gap that the two errors and rounding can explain."""


def judge_evidence(reference: Reference, claim: ClaimedEvidence, alpha: float) -> EvidenceFinding:
    """Test the claim, with a chance of at most `alpha` that an honest estimate disagrees."""
    true = reference.evidence
    finding = partial(EvidenceFinding, claimed=claim.value, claimed_se=claim.se)
    if math.isnan(true.value):
        why = reference.why_none or "an improper prior has no evidence"
        return finding("inconclusive", f"The log evidence cannot be judged: {why}.")

    gap = claim.value - true.value
    # The reference's error comes from a few replicates, and the claim's is taken as stated.
    of_reference = -stdtrit(true.degrees_of_freedom, alpha / 2) * true.se
    of_claim = -ndtri(alpha / 2) * claim.se
    slack = true.slack + reference.constant_error + 100 * EPSILON * abs(true.value)
    tolerance = slack + claim.rounding + math.hypot(of_reference, of_claim)
    finding = partial(finding, gap=gap, tolerance=tolerance)
    if abs(gap) > tolerance:
        error = f" ± {true.se:.2g}" if true.se else ""
        reason = (
            f"The claimed log evidence is {number(claim.value, abs(gap))}, but the true one is "
            f"{number(true.value, abs(gap))}{error}"
        )
        if claim.se:
            reason += f": {abs(gap) / claim.se:.3g} times its stated standard error away"
        reason += f". {_explanation(reference, claim, gap, tolerance)}"
        return finding("disagree", reason.strip())
    coarseness = slack + of_reference
    if coarseness > max(TOO_COARSE, of_claim):
        reason = (
            f"The true log evidence is known only to {coarseness:.2g} nats, which is too coarse "
            f"to judge the claimed one, {abs(gap):.2g} away."
        )
        return finding("inconclusive", reason)
    reason = f"The claimed log evidence is right to within {tolerance:.2g} nats"
    if claim.se:
        reason += f": it is {abs(gap):.2g} off, with a stated standard error of {claim.se:.2g}"
    elif true.se:
        reason += f", which is as finely as {true.method} knows it"
    return finding("agree", f"{reason}.")


def _explanation(reference: Reference, claim: ClaimedEvidence, gap: float, tolerance: float) -> str:
    """A familiar slip that accounts for the gap, if there is one."""
    true = reference.evidence.value
    sequence = reference.posterior.log_sequence_evidence if reference.posterior else math.nan
    omitted = reference.evidence.log_omitted_mass
    slips = [
        (abs(gap - omitted), "The claimed one is the integral of PyMC's own density, whose prior "
         f"integrates to exp({omitted:.6g}) and not to 1: PyMC leaves out the constant of an "
         "ordering, a bounding transform, CAR or LKJ. Subtract that exponent."),
        (abs(claim.value - sequence), "The claimed one is that of one particular sequence, not of "
         "the counts: it leaves out the binomial or multinomial coefficient, or its like."),
        (abs(claim.value + true), "The claimed one has the wrong sign."),
        (abs(claim.value + 2 * true), "The claimed one is a deviance, −2 times the true one."),
        (abs(claim.value - true / math.log(10)), "The claimed one is a logarithm to base 10."),
        (abs(claim.value - true / math.log(2)), "The claimed one is a logarithm to base 2."),
    ]  # fmt: skip
    for constant, words in _constants(reference):
        said = f"The gap matches {words}, {abs(constant):.4g}, which may have been left out."
        slips.append((abs(abs(gap) - abs(constant)), said))
    # With a wide tolerance, some constant would match by chance.
    fitting = [words for miss, words in slips if miss <= tolerance < abs(gap) / 3]
    if fitting or claim.se:
        return next(iter(fitting), "")
    return "If it is an estimate, give its standard error too." if abs(gap) < 1 else ""


def _constants(reference: Reference) -> Iterator[tuple[float, str]]:
    """The normalising constants that a log likelihood or a log prior is often written without."""
    data = [np.asarray(each) for each in reference.problem.data().values()]
    data = [each.astype(float) for each in data if each.dtype.kind in "biuf"]
    trials: list[Array] = reference.problem.constants()
    for counts in (each for each in data if _are_counts(each)):
        factorials = gammaln(counts + 1).sum()
        yield factorials, "the Poisson likelihood's Σ log y!"
        for n in trials:
            if np.shape(n) in ((), (1,), counts.shape) and _are_counts(n - counts):
                ways = gammaln(n + 1.0) - gammaln(counts + 1) - gammaln(n - counts + 1)
                yield ways.sum(), "the log of the binomial coefficient"
        totals = np.atleast_1d(counts).sum(axis=-1)
        yield gammaln(totals + 1).sum() - factorials, "the log of the multinomial coefficient"

    observations = sum(each.size for each in data)
    sizes = [each.size for each in reference.problem.parameters]
    terms = {each.size: f"{each.size:,} observations" for each in data}
    terms |= {size: f"{size:,} parameters" for size in (*sizes, sum(sizes))}
    terms |= {
        observations + size: "the observations and the parameters" for size in (*sizes, sum(sizes))
    }
    terms |= {observations: f"{observations:,} observations"}
    yield LOG_2PI / 2, "½ log 2π, a normal density's constant"
    for count, whose in terms.items():
        yield count * LOG_2PI / 2, f"½ log 2π for each of {whose}"
    yield LOG_2PI, "log 2π"
    yield math.log(2), "log 2, the constant of a half-normal or half-Cauchy prior"
    for size in sizes:
        yield math.lgamma(size + 1), f"log {size}!, the number of orders of {size} values"


def _are_counts(values: Array) -> bool:
    return bool(((values >= 0) & (values == np.rint(values))).all())
