"""The first leg of a check: at every θ, log joint − log posterior = log evidence.

The log joint is PyMC's; the other two are the exact side's. No sampling is involved, so the only
tolerance is rounding. What NUTS samples in place of the model is held against it in the same way.
"""

import numpy as np

from ...analytic import Posterior
from ...display import number
from ...models.joint import log_joint
from ...models.nuts.run import Run
from ...models.nuts.target import Values
from ...problems import Array
from ..verdict import DensityLeg

BLIND = 5.0
"""In nats. If rounding may exceed this at every point, the comparison shows nothing."""
MAX_STAND_INS = 20


def judge_densities(posterior: Posterior, run: Run) -> DensityLeg:
    """Compare the PyMC model with the exact posterior, and with what `run` sampled."""
    probes, evidence = posterior.probes(), posterior.log_evidence
    joint, rounding = log_joint(posterior.problem, probes)
    rounding = rounding + 4 * posterior.evidence_error
    exact = posterior.log_density(probes) + evidence
    leg = _compare(joint, exact, rounding, probes, "the exact posterior times the evidence")
    if leg.verdict != "agree":
        return leg
    heaviest = np.argsort([-weights.max() for weights in run.log_weights[:-1]])
    for index in heaviest[:MAX_STAND_INS]:
        stand_in = run.parts[index].target.stand_in()
        joint, rounding = log_joint(stand_in.problem, stand_in.values)
        # Where θ has rounded onto a bound, the readable model has nothing to say.
        rounding = np.where(np.isfinite(joint), rounding + stand_in.error, np.inf)
        if np.isneginf(joint).all():
            rounding = np.zeros_like(joint)
        other = _compare(joint, stand_in.log_joint, rounding, stand_in.values, "what NUTS sampled")
        if other.verdict != "agree":
            return other
    return leg


def _compare(joint: Array, other: Array, rounding: Array, points: Values, name: str) -> DensityLeg:
    # Either side may overflow to -inf a little sooner than the other.
    joint, other = np.maximum(joint, -1e100), np.maximum(other, -1e100)
    alive = (joint > -1e100) & (other > -1e100)
    tolerance = 1e-8 + np.where(alive | np.isinf(rounding), rounding + 1e-13 * np.abs(other), 0)
    gaps = np.nan_to_num(joint - other, nan=np.inf)
    if not (usable := tolerance[alive] if alive.any() else rounding).min() < BLIND:
        return DensityLeg(
            "inconclusive",
            f"Rounding may move the PyMC model's log density by {number(usable.min())} nats, "
            "which is too much to check it.",
            len(gaps),
        )
    with np.errstate(invalid="ignore"):
        worst = int(np.argmax(np.nan_to_num(np.abs(gaps) / tolerance)))
    gap, allowed = float(abs(gaps[worst])), float(tolerance[worst])
    if gap <= allowed:
        reason = f"The PyMC model's density matches the exact one at all {len(gaps)} points tried."
        return DensityLeg("agree", reason, len(gaps), gap, allowed)
    if not alive[worst]:
        how = f"At {_place(points, worst)} only one of them is zero."
    elif alive.sum() > 1 and (np.abs(gaps - gaps[worst]) <= tolerance + allowed).all():
        how = f"They have one shape, but differ throughout by {gap:.3g} nats."
    else:
        how = (
            f"At {_place(points, worst)} they differ by {gap:.3g} nats, not {allowed:.1g} or less."
        )
    reason = f"The PyMC model's joint density is not {name}. {how}"
    return DensityLeg("disagree", reason, len(gaps), gap if alive[worst] else np.inf, allowed)


def _place(points: Values, index: int) -> str:
    def text(value: Array) -> str:
        shown = ", ".join(map(number, np.ravel(value)[:4].tolist()))
        return shown if np.ndim(value) == 0 else f"[{shown}{', ...' * (np.size(value) > 4)}]"

    return ", ".join(f"{name} = {text(values[index])}" for name, values in points.items())
