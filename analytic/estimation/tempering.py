"""Tempering: sequential Monte Carlo from a wide distribution q to the posterior p.

Particles pass through the densities q^(1 − t) p^t as t rises from 0 to 1. At each rise they are
reweighted, resampled within their own replicate, and moved: by Hamiltonian Monte Carlo, and by
Metropolis steps for whole numbers. The product of a replicate's mean weights is an unbiased
estimate of the integral. At t = 1 every further move is kept.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, softmax

from ...display.progress import report
from ...problems import Array
from ..weighted.replicates import REPLICATES, Replicates, effective_size, resample
from .budget import MAX_NUMBERS, NoReference, power_of_two
from .hamiltonian import ACCEPTANCE, MAX_ANGLE, Move, hamiltonian_move
from .initial import InitialDistribution
from .modes import LaplaceFit
from .real_density import RealDensity
from .student import StudentT

PARTICLES = 128
"""In each replicate."""
_KEPT_SHARE = 0.85
"""Each rise in t leaves the weights with an ESS of this share of the particles."""
_MAX_MOVES = 12
"""After each rise in t. Moves that each keep 87% of a correlation bring it under `_FORGOTTEN`."""
_FORGOTTEN = 0.2
"""Moves go on until the particles' weights have less than this correlation with the last ones."""
_SETTLED = 0.02
"""The noise in a correlation of 2,000 particles."""
_MAX_STEPS = 24
"""Leapfrog steps in a move. With shorter steps than π/48, a move makes under a quarter turn."""
_KEPT_MOVES = 12
"""At t = 1. With 16 × 128 particles they give 24,576 draws, the ESS at which the others aim."""
_MAX_WORK = 1e9
"""Gradients × the numbers in each: about a minute."""
_HOPELESS = 3
"""With the weight in this few replicates, four times the particles would not be enough."""
_TYPICAL_GRADIENTS = 200
"""For each particle: about as many as on the easiest posteriors."""
_MAX_DIVERGENT = 0.003
"""The share of the trajectories. About as much of the mass lies deeper than they can go."""
_NECK_ACCEPTANCE = 0.93
"""Reached in Neal's funnel once its log scale has an sd of about 0.7. At 1, the particles lag: they
put 3% of the mass where 5% lies, and the integral is 3.5 standard errors too low."""


def temper(
    density: RealDensity, peaks: Sequence[LaplaceFit], effort: float, rng: np.random.Generator
) -> Replicates:
    """Replicates whose cost is in proportion to `effort`.

    Raises
    ------
    NoReference
        If it would cost too much, or the moves cannot follow the density.
    """
    most = MAX_NUMBERS / density.dimension / REPLICATES / _KEPT_MOVES
    count = power_of_two(effort * PARTICLES, 32, most)
    particles = _Particles(density, InitialDistribution.over(density, peaks), count, effort, rng)
    log_integrals, rises = np.zeros(REPLICATES), 0
    while particles.t < 1:
        rises += 1
        report(f"tempering, step {rises}")
        log_integrals += particles.reweight()
        if effective_size(softmax(log_integrals)) < _HOPELESS:
            raise NoReference("independent runs of tempering differ too much at this effort")
        particles.mix()
    kept = []
    for done in range(_KEPT_MOVES):
        report("tempering", done / _KEPT_MOVES)
        particles.move()
        kept.append(particles.z.reshape(REPLICATES, count, -1).copy())
    if particles.has_neck:
        raise NoReference("the density has a neck that is too narrow for tempering to follow")
    z = np.concatenate(kept, axis=1).reshape(-1, density.dimension)
    return density.replicates("tempering", z, np.repeat(log_integrals, count * _KEPT_MOVES), rng)


class _Particles:
    """The rows `z`, replicate after replicate, which follow q^(1 − t) p^t."""

    def __init__(
        self,
        density: RealDensity,
        base: InitialDistribution,
        count: int,
        effort: float,
        rng: np.random.Generator,
    ) -> None:
        self._density, self._base, self._rng = density, base, rng
        cost = REPLICATES * count * (density.gradient_cost + density.dimension**2 / 200)
        self._gradients_left = effort * _MAX_WORK / cost
        self._spend(0, reserve=_TYPICAL_GRADIENTS)
        self._angle = MAX_ANGLE / 2
        self._acceptances: list[float] = []
        self.t, self.z = 0.0, base.draw(REPLICATES * count, rng)

    def reweight(self) -> Array:
        """Raise t, resample, and return the log of each replicate's mean weight."""
        ratios = self._ratios().reshape(REPLICATES, -1)
        if not np.isfinite(ratios).any(axis=1).all():
            raise NoReference("too few points were found at which the density is positive")
        step = _step(ratios, 1 - self.t)
        self.t = 1.0 if step == 1 - self.t else self.t + step
        count = ratios.shape[1]
        chosen = [resample(weights, count, self._rng) for weights in softmax(step * ratios, axis=1)]
        self.z = self.z[(np.array(chosen) + count * np.arange(REPLICATES)[:, None]).ravel()]
        return np.asarray(logsumexp(step * ratios, axis=1) - math.log(count))

    def mix(self) -> None:
        """Move until the particles that the next rise will favour are no longer the same ones.

        A fixed number of moves falls behind where the posterior changes its shape abruptly, as a
        horseshoe's does, and the integral then comes out too low in nearly every replicate.
        """
        before, correlations = _ranks(self._ratios()), [1.0]
        for _ in range(_MAX_MOVES):
            self.move()
            correlations.append(np.corrcoef(before, _ranks(self._ratios()))[0, 1])
            # Particles that are in separate modes never forget which.
            has_settled = len(correlations) > 4 and correlations[-3] - correlations[-1] < _SETTLED
            if correlations[-1] < _FORGOTTEN or has_settled:
                return

    def move(self) -> None:
        """Move every scalar once, and tune the length of the next move's steps."""
        if self._density.is_discrete.any():
            self._move_discrete()
        if not self._density.is_discrete.all():
            self._move_continuous()

    @property
    def has_neck(self) -> bool:
        """Whether a few particles need far shorter steps than the rest, who then never fail."""
        recent = np.mean(self._acceptances[-_KEPT_MOVES:] or 0)
        return bool(recent > _NECK_ACCEPTANCE and self._angle < MAX_ANGLE / 3)

    def _move_continuous(self) -> None:
        """Each half moves in units that the other half gives, so that none chooses its own.

        Particles go down a funnel only as far as their steps allow, in all replicates alike. So
        the steps are shortened until hardly any particle diverges, and not merely until most move.
        """
        steps = min(math.ceil(math.pi / 2 / self._angle), _MAX_STEPS)
        self._spend(steps + 1)
        first, second = np.split(self.z, 2)
        moves = [self._move_half(first, second, steps), self._move_half(second, first, steps)]
        acceptance = np.mean([move.acceptances for move in moves])
        self._acceptances.append(float(acceptance))
        divergent = np.mean([move.diverged for move in moves])
        # The log of the step follows whichever of the two rates asks for the shorter one.
        for_acceptance = 1.5 * (acceptance - ACCEPTANCE)
        for_divergences = 0.1 * (1 - divergent / _MAX_DIVERGENT)
        change = min(for_acceptance, for_divergences)
        self._angle = min(self._angle * math.exp(max(change, -0.5)), MAX_ANGLE)

    def _move_half(self, z: Array, other: Array, steps: int) -> Move:
        free, t = ~self._density.is_discrete, self.t
        shape = StudentT.fitted(other[:, free], np.ones(len(other)))

        def target(white: Array) -> tuple[Array, Array]:
            moved = z.copy()
            moved[:, free] = shape.centre + white @ shape.factor.T
            logps, grads = self._density.gradient(moved)
            logps = t * logps + (1 - t) * self._base.log_density(moved)
            grads = t * grads + (1 - t) * self._base.gradient(moved)
            return logps, grads[:, free] @ shape.factor

        # Random lengths keep a trajectory from returning to its start.
        angles = self._angle * self._rng.uniform(0.5, 1.1, len(z))
        move = hamiltonian_move(target, shape.whitened(z[:, free]), angles, steps, self._rng)
        z[:, free] = shape.centre + move.positions @ shape.factor.T
        return move

    def _move_discrete(self) -> None:
        """A symmetric step in each column, which wraps round a finite range."""
        density, rng, count = self._density, self._rng, len(self.z)
        self._spend(density.is_discrete.sum() / 2)
        logps = density.log_density(self.z)
        ranges = density.discrete_ranges.T
        for column, (lower, upper) in zip(
            np.flatnonzero(density.is_discrete).tolist(), ranges, strict=True
        ):
            # Most steps suit the particles' spread, and some can reach another mode.
            reach = rng.choice(
                [2 * self.z[:, column].std(), 4 * self._base.scales[column]], count, p=[0.8, 0.2]
            )
            lengths = 1 + np.floor(np.minimum(reach, upper - lower) * rng.random(count))
            moved = self.z.copy()
            moved[:, column] += rng.choice([-1, 1], count) * lengths
            if math.isfinite(upper - lower):
                moved[:, column] = lower + (moved[:, column] - lower) % (upper - lower + 1)
            new_logps = density.log_density(moved)
            old_mass = self._base.log_masses(self.z[:, column], column)
            new_mass = self._base.log_masses(moved[:, column], column)
            fall = self.t * (logps - new_logps) + (1 - self.t) * (old_mass - new_mass)
            accepted = fall < rng.exponential(size=count)
            self.z[accepted], logps[accepted] = moved[accepted], new_logps[accepted]

    def _ratios(self) -> Array:
        return self._density.log_density(self.z) - self._base.log_density(self.z)

    def _spend(self, gradients: float, reserve: float = 0) -> None:
        self._gradients_left -= gradients
        if self._gradients_left < reserve:
            raise NoReference("tempering would take too long, unless effort is raised")


def _ranks(values: Array) -> Array:
    return values.argsort().argsort()


def _step(ratios: Array, room: float) -> float:
    """The rise in t, up to `room`, that leaves `_KEPT_SHARE` of the particles that have density."""
    alive = ratios[np.isfinite(ratios)]

    def spare(log_step: float) -> float:
        return effective_size(softmax(math.exp(log_step) * alive)) / len(alive) - _KEPT_SHARE

    if spare(math.log(room)) >= 0:
        return room
    least = math.log(np.finfo(float).tiny) - 10
    return math.exp(brentq(spare, least, math.log(room), xtol=0.01))
