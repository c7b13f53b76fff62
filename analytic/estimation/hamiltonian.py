"""One move of Hamiltonian Monte Carlo for many particles at once.

It is the leapfrog, with a drift of sin ε and half kicks of tan(ε/2) in place of ε and ε/2. On a
standard normal each step is then an exact rotation by ε, so a nearly normal density can take long
steps however many dimensions it has.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...problems import Array

WithGradient = Callable[[Array], tuple[Array, Array]]
"""A log density and its gradient, at rows in units in which it is roughly a standard normal."""

ACCEPTANCE = 0.8
"""Stan's default: above a normal's optimum, to be safer where the curvature varies."""
MAX_ANGLE = 0.8
"""Two such steps make the quarter turn after which a normal has forgotten its start."""
_DIVERGENT = 20.0
"""An error in energy that a stable trajectory does not reach."""


class Move(NamedTuple):
    """Where the particles are after a move."""

    positions: Array
    logps: Array
    acceptances: Array
    """The probability with which each proposal was accepted."""
    diverged: Array
    """Whether the steps were too long for the curvature. Leaving the support does not count."""


def hamiltonian_move(
    target: WithGradient, start: Array, angles: Array | float, steps: int, rng: np.random.Generator
) -> Move:
    """A move that leaves the target invariant. Each particle may have its own step."""
    angles = np.reshape(angles, (-1, 1))
    drift, half_kick = np.sin(angles), np.tan(angles / 2)
    start_logps, grads = target(start)
    momenta = rng.standard_normal(start.shape)
    start_energies = _kinetic(momenta) - start_logps
    positions, logps = start, start_logps
    errors, diverged = np.zeros(len(start)), np.zeros(len(start), dtype=bool)
    for _ in range(steps):
        momenta += half_kick * grads
        positions = positions + drift * momenta
        logps, grads = target(positions)
        momenta += half_kick * grads
        errors = _kinetic(momenta) - logps - start_energies
        diverged |= np.isfinite(errors) & (errors > _DIVERGENT)
    acceptances = np.nan_to_num(np.exp(-np.maximum(errors, 0)))
    accepted = rng.random(len(start)) < acceptances
    return Move(
        np.where(accepted[:, None], positions, start),
        np.where(accepted, logps, start_logps),
        acceptances,
        diverged,
    )


def _kinetic(momenta: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", momenta, momenta) / 2)
