"""A density split into hyperparameters h and latent variables x, with Laplace's fit to x given h.

The split only guides a proposal. A poor one costs precision, which the replicates measure.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...problems import Array
from .curvature import Cholesky, Sparsity
from .real_density import RealDensity

MAX_HYPERPARAMETERS = 24
"""Past this, one proposal for them all fits too poorly."""
MIN_LATENTS = 3
"""A shorter vector is no more latent than the scalars beside it, and one proposal serves all."""
_MAX_LOG_SCALE_SIZE = 4
"""An unbounded variable with more entries than this is not tried as the log of a scale."""
_NEWTON_STEPS = 30
"""On the steep side of exp(x) a step gains about 1 in x, so a start may be this far off."""
_CONVERGED = 0.05
"""The squared length, in sd, of a Newton step that is too short to matter to a proposal."""
_BACKTRACKS = 12
"""Each cuts a step to a third, and all of them to two millionths."""


@dataclass(frozen=True)
class LatentFits:
    """A centre and a curvature for the latent variables, at each row of `hyper`."""

    hyper: Array
    modes: Array
    logps: Array
    factors: Cholesky
    converged: Array


@dataclass(frozen=True)
class Hierarchy:
    """The columns of z that are `hyper`, and the `latent` ones in the order of `layout`."""

    density: RealDensity
    hyper: Array
    latent: Array
    layout: Sparsity
    start: Array
    """A row of z at which the density is positive."""

    @classmethod
    def of(cls, density: RealDensity, rng: np.random.Generator) -> Self | None:
        """The hierarchy in a continuous density, if it has one.

        The largest variable is latent. Hyperparameters are the smallest of the bounded variables,
        and of those that act as the log of a scale.
        """
        if density.is_discrete.any() or len(density.variables) < 2:
            return None
        start = density.starts[density.log_density(density.starts).argmax()]
        # At a round number, a term may vanish that does not vanish elsewhere.
        generic = start + 0.1 * rng.standard_normal(len(start))
        bounded = density.problem.transformed
        *others, largest = sorted(
            density.variables, key=lambda name: (len(density.variables[name]), name not in bounded)
        )
        hyper: list[int] = []
        for name in others:
            own = density.variables[name]
            is_scale = name in bounded or _sets_scale(density, generic, own, largest, rng)
            if is_scale and len(hyper) + len(own) <= MAX_HYPERPARAMETERS:
                hyper += own
        latent = np.setdiff1d(np.arange(density.dimension), hyper)
        if not hyper or len(density.variables[largest]) < MIN_LATENTS:
            return None
        layout = Sparsity.of(_linked(density, generic, latent))
        return cls(density, np.array(hyper), latent[layout.order], layout, start)

    def joined(self, hyper: Array, latent: Array) -> Array:
        """Rows of z, from latent rows that come in equally many for each row of `hyper`."""
        z = np.empty((len(latent), self.density.dimension))
        z[:, self.hyper] = np.repeat(hyper, len(latent) // len(hyper), axis=0)
        z[:, self.latent] = latent
        return z

    def gradient(self, hyper: Array, latent: Array) -> tuple[Array, Array]:
        """The log density, and its gradient in the latent variables."""
        logps, grads = self.density.gradient(self.joined(hyper, latent))
        return logps, grads[:, self.latent]

    def fit(self, hyper: Array, starts: Array) -> LatentFits:
        """Newton's method for each row of `hyper`, from these latent rows."""
        x = starts.copy()
        logps, grads = self.gradient(hyper, x)
        factors = self._factors(hyper, x, grads)
        converged, rows, own = np.zeros(len(x), dtype=bool), np.arange(len(x)), factors
        for _ in range(_NEWTON_STEPS):
            steps = own.offsets(own.whitened(grads[rows, None]))[:, 0]
            before = logps[rows]
            self._ascend(hyper, x, logps, grads, rows, steps)
            # If the old curvature leaves nothing to gain, it held along the whole step.
            remaining = (own.whitened(grads[rows, None])[:, 0] ** 2).sum(axis=1)
            converged[rows] = (remaining < _CONVERGED) & np.isfinite(logps[rows])
            rows = rows[~converged[rows] & (logps[rows] > before)]
            if not rows.size:
                break
            own = self._factors(hyper[rows], x[rows], grads[rows])
            factors.update(rows, own)
        return LatentFits(hyper, x, logps, factors, converged)

    def _factors(self, hyper: Array, x: Array, grads: Array) -> Cholesky:
        return Cholesky.measure(self.layout, lambda moved: self.gradient(hyper, moved)[1], x, grads)

    def _ascend(
        self, hyper: Array, x: Array, logps: Array, grads: Array, rows: Array, steps: Array
    ) -> None:
        """Take each step in place, shortened until the density rises."""
        for _ in range(_BACKTRACKS):
            new_logps, new_grads = self.gradient(hyper[rows], x[rows] + steps)
            rose = new_logps > logps[rows] - 1e-9
            x[rows[rose]] += steps[rose]
            logps[rows[rose]], grads[rows[rose]] = new_logps[rose], new_grads[rose]
            rows, steps = rows[~rose], steps[~rose] / 3
            if not rows.size:
                return


def _sets_scale(
    density: RealDensity, z: Array, own: range, latent: str, rng: np.random.Generator
) -> bool:
    """Whether moving a variable by 4 can make the latent one ten times as stiff.

    The log of a scale or of a variance does, by e⁸ or e⁴. The mean of a normal does not.
    """
    if len(own) > _MAX_LOG_SCALE_SIZE:
        return False
    rows = np.tile(z, (3, 1))
    rows[:, own] += [[0], [-4], [4]]
    step = np.zeros(len(z))
    step[density.variables[latent]] = 1e-4 * rng.choice([-1, 1], len(density.variables[latent]))
    stiffness = np.abs((density.gradient(rows)[1] - density.gradient(rows + step)[1]) @ step)
    return bool(stiffness.max() > 10 * stiffness[0])


def _linked(density: RealDensity, z: Array, latent: Array) -> Array:
    """Which pairs of latent variables have a second derivative that is more than rounding."""
    rows = np.tile(z, (len(latent) + 1, 1))
    rows[np.arange(len(latent)), latent] += 1e-3
    grads = density.gradient(rows)[1][:, latent]
    changes = np.abs(grads[:-1] - grads[-1])
    scales = np.sqrt(changes.diagonal())
    linked = changes > 1e-8 * np.outer(scales, scales)
    return np.asarray(linked | linked.T | np.eye(len(latent), dtype=bool))
