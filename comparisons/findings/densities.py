"""Did NUTS sample the right density? At every θ, log joint − log posterior = log evidence.

The log joint is PyMC's; the other two are the exact side's. No sampling is involved, so the only
tolerance is rounding. What NUTS samples in place of the model is held against it in the same way.
"""

from dataclasses import replace

import numpy as np

from ...analytic import Posterior
from ...analytic.posterior import Values
from ...display import number
from ...models.run import Run
from ...problems import Array
from ..verdict import DensityFinding, Finding

BLIND = 5.0
"""In nats. If rounding may exceed this at every point, the comparison shows nothing."""
BLURRED = 0.1
"""In nats. If rounding may exceed this at most points, the finding says so."""
CLOSED_FORM_GAP = 1e-6
"""How far apart two exact methods may be. Each is good to 1e-9 or better."""
_FLOOR, _RELATIVE = 1e-8, 1e-13
"""The nats, and the share of a log density, by which two ways to compute it may always differ."""
_LOG_ZERO = -1e100
"""Anything lower counts as log 0, since one side may overflow a little sooner than the other."""


def judge_model(posterior: Posterior | None, run: Run) -> list[Finding]:
    """Compare the PyMC model with the exact posterior, and with what `run` sampled.

    Nothing is found where all three are one density, as for a user's own model.
    """
    findings: list[Finding] = []
    if posterior and not posterior.from_log_density:
        findings.append(_against_exact(posterior, run))
    for each in run.density_checks():
        found = _compare(each.model, each.target, each.rounding, each.values, "what NUTS sampled")
        if found.verdict != "agree":
            findings.append(found)
            break
    return findings


def _against_exact(posterior: Posterior, run: Run) -> DensityFinding:
    gap = posterior.closed_form_gap()
    if gap is not None and not gap <= CLOSED_FORM_GAP:
        reason = f"The closed form and quadrature differ by {gap:.2g}."
        return DensityFinding("disagree", reason, closed_form_gap=gap)
    probes = posterior.probes()
    joint, rounding = run.kind.log_joint(probes)
    exact = posterior.log_density(probes) + posterior.log_normaliser
    rounding = rounding + 4 * posterior.evidence_error
    found = _compare(joint, exact, rounding, probes, "the exact posterior times the evidence")
    return replace(found, closed_form_gap=gap)


def _compare(
    joint: Array, other: Array, rounding: Array, points: Values, name: str
) -> DensityFinding:
    joint, other = np.maximum(joint, _LOG_ZERO), np.maximum(other, _LOG_ZERO)
    nonzero = (joint > _LOG_ZERO) & (other > _LOG_ZERO)
    # Rounding does not excuse a zero on one side only, unless nothing is known at that point.
    is_excused = nonzero | np.isinf(rounding)
    tolerance = _FLOOR + np.where(is_excused, rounding + _RELATIVE * np.abs(other), 0)
    gaps = np.nan_to_num(joint - other, nan=np.inf)
    usable = tolerance[nonzero] if nonzero.any() else rounding
    if not usable.min() < BLIND:
        return DensityFinding(
            "inconclusive",
            f"Rounding may move the PyMC model's log density by {number(usable.min())} nats, "
            "which is too much to check it.",
            len(gaps),
        )
    with np.errstate(invalid="ignore"):
        worst = int(np.argmax(np.nan_to_num(np.abs(gaps) / tolerance)))
    gap, allowed = float(abs(gaps[worst])), float(tolerance[worst])
    if gap <= allowed:
        reason = f"The PyMC model's density matches the exact one at all {len(gaps)} points tried"
        typical = np.median(usable)
        if typical > BLURRED:
            reason += f", though rounding could hide a gap of {typical:.2g} nats at half of them"
        return DensityFinding("agree", f"{reason}.", len(gaps), gap, allowed)
    if not nonzero[worst]:
        how = f"At {_point(points, worst)} only one of them is zero."
    elif nonzero.sum() > 1 and (np.abs(gaps - gaps[worst]) <= tolerance + allowed).all():
        how = f"They have one shape, but differ throughout by {gap:.3g} nats."
    else:
        how = (
            f"At {_point(points, worst)} they differ by {gap:.3g} nats, not {allowed:.1g} or less."
        )
    reason = f"The PyMC model's joint density is not {name}. {how}"
    return DensityFinding("disagree", reason, len(gaps), gap if nonzero[worst] else np.inf, allowed)


def _point(points: Values, index: int) -> str:
    def text(value: Array) -> str:
        shown = ", ".join(map(number, np.ravel(value)[:4].tolist()))
        if np.size(value) > 4:
            shown += ", ..."
        return shown if np.ndim(value) == 0 else f"[{shown}]"

    return ", ".join(f"{name} = {text(values[index])}" for name, values in points.items())
