"""A log evidence that owes nothing to anyone's draws, to confirm bridge sampling by.

Plain importance sampling gives it where a proposal fits. Elsewhere the proposal's draws are led to
the posterior by annealed importance sampling (Neal 2001), with Hamiltonian moves. That is what
confirms the evidence of several hundred parameters, whose slight mismatches add up.
"""

import numpy as np

from ...problems import Array
from ...problems.density import DensityProblem
from .estimate import Estimate
from .loo import MAX_PARETO_K
from .proposal import Proposal
from .weighted import MAX_MODES, Weighted

PARTICLES = 800
MIN_ESS = 100
"""Enough for one mean, to a tenth of a nat."""
ENOUGH_ESS = 10_000
"""For plain importance sampling: it gives a log evidence to 0.01 nats or better."""
_TEMPERATURES = 25
_LEAPFROG_STEPS = 3
_ACCEPTANCE = 0.7


def independent_evidence(
    problem: DensityProblem, found: Weighted, rng: np.random.Generator
) -> tuple[Estimate, str | None]:
    """The log integral of the problem's density, and any reason to doubt it, as a clause."""
    doubt = found.doubt
    if doubt and 0 < found.modes <= MAX_MODES and not problem.discrete:
        z, ratios = anneal(problem, found.proposal, rng)
        found = Weighted.of(z, ratios, found.modes, problem.log_density, found.proposal)
        if found.ess >= MIN_ESS and found.pareto_k <= MAX_PARETO_K:
            doubt = None
    return Estimate(found.log_evidence, found.log_evidence_se), doubt


@np.errstate(all="ignore")
def anneal(
    problem: DensityProblem, proposal: Proposal, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Independent particles, and log weights whose exponentials average to the integral.

    At each temperature t the particles keep proposal^(1 − t) × density^t invariant.
    """
    factor = proposal.parts[int(proposal.shares.argmax())].factor

    def state(z: Array) -> tuple[Array, Array]:
        """The log proposal and the log of density over it, and their whitened gradients."""
        base, base_slope = proposal.log_density(z), proposal.gradient(z)
        height, slope = problem.gradient(z)
        ratio = np.where(np.isfinite(height - base), height - base, -np.inf)
        whitened = base_slope @ factor, (slope - base_slope) @ factor
        return np.stack([base, ratio], axis=-1), np.stack(whitened, axis=-1)

    z = proposal.draw(PARTICLES, rng)
    log_weights, step = np.zeros(PARTICLES), z.shape[1] ** -0.25
    # The ratios are wildest under the proposal, so the first steps are the shortest.
    temperatures = np.linspace(0, 1, _TEMPERATURES + 1) ** 2
    heights, slopes = state(z)
    for rise, temperature in zip(np.diff(temperatures), temperatures[1:], strict=True):
        log_weights += rise * heights[:, 1]
        blend = np.array([1, temperature])
        # Steps of many lengths let particles move in the neck of a funnel and in its mouth.
        steps = step * np.exp(rng.uniform(-1.5, 0.5, (PARTICLES, 1)))
        momentum = rng.standard_normal(z.shape)
        energy = (momentum**2).sum(axis=1) / 2 - heights @ blend
        new, new_slopes = z, slopes
        for _ in range(_LEAPFROG_STEPS):
            momentum = momentum + steps / 2 * (new_slopes @ blend)
            new = np.nan_to_num(new + (steps * momentum) @ factor.T)
            new_heights, new_slopes = state(new)
            momentum = momentum + steps / 2 * (new_slopes @ blend)
        gain = energy - (momentum**2).sum(axis=1) / 2 + new_heights @ blend
        moved = -rng.exponential(size=PARTICLES) < gain
        for old, proposed in ((z, new), (heights, new_heights), (slopes, new_slopes)):
            old[moved] = proposed[moved]
        step *= np.exp(moved.mean() - _ACCEPTANCE)
    return z, log_weights
