"""A posterior and its evidence by importance sampling, from the log density alone.

No one's draws go into it, so it can judge them. The proposal starts at every mode that a search
finds, and is refitted to its own weighted draws (population Monte Carlo; Cappé et al. 2008).
"""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from ...problems import Array, InputError
from ...problems.density import DensityProblem, columns
from ..health import Health
from ..run import run_nuts
from ..settings import Settings
from .modes import Mode, find_modes
from .proposal import Batched, Proposal, StudentT, effective_size, evenly, fitted_to
from .weighted import MAX_MODES, Weighted, log_ratios

MAX_VALUES = 20_000_000
"""Draws × parameters held at once."""
STARTS = 100
_WORK = 300_000_000
"""Draws × observations: some seconds."""
_BATCHES = 10
_ROUNDS = 6
_GOOD_SHARE = 0.75
"""An ESS of this share of the draws leaves little for another round to gain."""
_POOR_SHARE = 0.1
"""Below this, the mass is not where the modes are, as in a hierarchical model."""
_GUARD_SHARE = 0.15
_PILOT = Settings(draws=1500, chains=4)


def weigh(problem: DensityProblem, rng: np.random.Generator, ess: int = 50_000) -> Weighted:
    """Weighted draws from the posterior, worth `ess` independent ones if that can be afforded.

    Look at their `doubt` before using them.
    """
    log_density, gradient, spread = on_the_real_line(problem, rng)
    starts = problem.starting_points(STARTS, rng)
    modes = find_modes(problem, starts, rng) if gradient else []
    found, modes = len(modes), modes[: 2 * MAX_MODES]
    proposal, share = _at_modes(modes, starts), 0.0
    if modes and gradient:
        proposal, share = _adapted(proposal, log_density, gradient, rng)
    if share < _POOR_SHARE and (z := _pilot(problem, rng)) is not None:
        proposal, found = fitted_to(spread(z), gradient, rng), max(found, 1)
    # A fit can starve a light mode or trim a tail. Wide parts bound the weights there.
    guards = [*proposal.parts, *(mode.shape for mode in modes if found > 1)]
    wide = [replace(part, factor=1.5 * part.factor, freedom=3) for part in guards]
    proposal = proposal.mixed_with(evenly(wide), _GUARD_SHARE)

    affordable = int(np.clip(_WORK / problem.cost, 20_000, 4 * ess))
    batch = min(affordable, MAX_VALUES // problem.dimension) // _BATCHES
    points, ratios = [], np.empty(0)
    for _ in range(_BATCHES):
        points.append(proposal.draw(batch, rng))
        ratios = np.append(ratios, log_ratios(log_density, proposal, points[-1]))
        if effective_size(_weights(ratios)) >= ess:
            break
    return Weighted.of(np.vstack(points), ratios, found, log_density, proposal)


def on_the_real_line(
    problem: DensityProblem, rng: np.random.Generator
) -> tuple[Batched, Batched | None, Batched]:
    """The log density, its gradient if it has one, and a function from its draws to the reals.

    A whole number k stands for the interval k ± 1/2, which turns a sum into an integral.
    """
    if not problem.discrete:
        return problem.log_density, lambda z: problem.gradient(z)[1], np.asarray
    whole = np.zeros(problem.dimension, dtype=bool)
    for name in problem.discrete:
        whole[columns(problem.free_shapes)[name]] = True
    return (
        lambda z: problem.log_density(np.where(whole, np.rint(z), z)),
        None,
        lambda z: z + whole * rng.uniform(-0.5, 0.5, z.shape),
    )


def _at_modes(modes: list[Mode], starts: Array) -> Proposal:
    if not modes:
        spread = np.maximum(np.subtract(*np.quantile(starts, [0.75, 0.25], axis=0)), 1)
        return evenly([StudentT.around(np.median(starts, axis=0), np.diag(spread))])
    # Laplace's masses are rough, so every mode gets draws enough to correct its own.
    shares = 0.7 * softmax([mode.log_mass for mode in modes]) + 0.3 / len(modes)
    return Proposal([mode.shape for mode in modes], shares)


def _adapted(
    proposal: Proposal, log_density: Batched, gradient: Batched, rng: np.random.Generator
) -> tuple[Proposal, float]:
    """The best proposal of a few rounds of refitting, and its ESS as a share of its draws."""
    size = len(proposal.parts[0].centre)
    best, most, count = proposal, 0.0, 6000 + 5 * size
    for done in range(1, _ROUNDS + 1):
        z = proposal.draw(count, rng)
        ratios = log_ratios(log_density, proposal, z)
        share = effective_size(_weights(ratios)) / count
        # An ESS is itself noisy, and a later proposal has seen more, so it wins a near tie.
        if share > 0.8 * most:
            best, most = proposal, max(most, share)
        good, hopeless = done > 1 and share > _GOOD_SHARE, done > 2 and most * count < size / 10
        if good or hopeless or done == _ROUNDS or not np.isfinite(ratios).any():
            break
        weights = _tempered(ratios, count / 5)
        if effective_size(weights) > 2 * size**2:  # enough points to estimate a covariance
            proposal = proposal.refined(z, weights, rng)
        else:
            proposal = proposal.matching_gradients(z, gradient(z), weights)
    return best, most


def _pilot(problem: DensityProblem, rng: np.random.Generator) -> Array | None:
    """Rough draws from a short run of NUTS, if it runs without diverging."""
    try:
        run = run_nuts(problem, _PILOT, int(rng.integers(2**32)))
    except InputError:
        return None
    unfit = Health.of({"z": run.z}, int(run.statistics["diverging"].sum())).divergence_fault
    return None if unfit else run.z.reshape(-1, problem.dimension)


def _weights(ratios: Array) -> Array:
    """Weights up to a constant. If no draw has any density, one stands for all."""
    top = ratios.max()
    return np.asarray(np.exp(ratios - top) if top > -np.inf else np.eye(1, len(ratios))[0])


def _tempered(ratios: Array, wanted: float) -> Array:
    """The weights, raised to a power small enough that a few of them cannot decide a fit."""
    for power in 0.7 ** np.arange(60):
        if effective_size(weights := _weights(power * ratios)) >= wanted:
            break
    return weights
