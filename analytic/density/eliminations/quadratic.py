"""Gaussian integrals: Laplace's method, which is exact for a quadratic log density f.

    f(x) = f(m) − ½ (x − m)ᵀ Q (x − m)        ∫ exp(f) dx = exp(f(m)) (2π)^(d/2) |Q|^(−1/2)

Newton's method finds the mean m and the precision Q, which is minus the Hessian. Differences of the
gradient give Q exactly, but Q has the square of the design's condition number. So they are taken in
the whitened coordinates of the last estimate, where Q is near the identity. That is repeated until
the estimate predicts f at a random point, which also verifies that f is quadratic.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ....problems import Array
from ...integration import Rows
from ...numerics import EPSILON

Quadratics = Callable[[Array, Array], tuple[Array, Array]]
"""Takes points (functions, points, d) and the functions' indices. Gives values and gradients."""

_TOLERANCE = 1e-8
"""In nats: how closely an estimate should predict f. It is below the quadrature's own 4e-8."""
_MAX_NOISE = 1e-3
"""In nats. A smaller miss that no longer falls is put down to rounding, and is reported as the
error. A larger one means that f is not a concave quadratic."""
_MAX_PASSES = 8
"""Each pass removes up to 14 digits from the condition number of the whitened precision."""
_FLATTEST = 1e-14
"""A smaller share of the greatest curvature is rounding, and is left to the next pass."""
_ROUNDINGS = 64
"""A log density is a long sum, so it may be off by this many units in its last place."""
_MIN_PROGRESS = 4
"""On an exact quadratic a pass gains many digits. One that gains less than this has stalled."""


@dataclass(frozen=True)
class Normals(Rows):
    """Many normal distributions, each x = mean + L w for a Cholesky factor L and standard normal w.

    The first entries of x are *dense*. The others, such as a thousand groups' effects, are
    independent given those. Their columns of L are diagonal, so the cost is linear in the groups.
    """

    mean: Array
    cholesky: Array
    """The dense entries' columns of L, shaped (distribution, entry, dense entry)."""
    own_sd: Array
    """The rest of L's diagonal: the sd of each independent entry, given the dense ones."""

    @classmethod
    def standard(cls, size: int, independent: int) -> Self:
        """One standard normal, with this many independent entries."""
        cholesky = np.eye(size, size - independent)
        return cls(np.zeros((1, size)), cholesky[None], np.ones((1, independent)))

    def blended(self, weights: Any) -> Self:
        """For each row of a matrix, that weighted sum of the means and of the Cholesky factors."""
        count = weights.shape[0]
        sums = (
            (weights @ a.reshape(len(a), -1)).reshape(count, *a.shape[1:])
            for a in vars(self).values()
        )
        return type(self)(*sums)

    def __setitem__(self, index: Any, other: Self) -> None:
        self.mean[index] = other.mean
        self.cholesky[index] = other.cholesky
        self.own_sd[index] = other.own_sd

    @property
    def dense(self) -> int:
        """The number of dense entries."""
        return int(self.cholesky.shape[2])

    def log_volume(self) -> Array:
        """log((2π)^(d/2) |Q|^(−1/2))."""
        scales = np.hstack([np.linalg.diagonal(self.cholesky[:, : self.dense]), self.own_sd])
        return np.asarray(np.log(math.sqrt(2 * math.pi) * scales).sum(axis=1))

    def colour(self, white: Array) -> Array:
        """L w, which is x − mean, for each row of w."""
        step = (self.cholesky @ white[:, : self.dense, None])[..., 0]
        step[:, self.dense :] += self.own_sd * white[:, self.dense :]
        return np.asarray(step)

    def whiten(self, x: Array) -> Array:
        """w for each row of x: every entry's standard score, given the entries before it."""
        dense = self.dense
        step = (x - self.mean)[..., None]
        first = np.linalg.solve(self.cholesky[:, :dense], step[:, :dense])
        last = (step[:, dense:] - self.cholesky[:, dense:] @ first)[..., 0] / self.own_sd
        return np.hstack([first[..., 0], last])

    def axes(self) -> Array:
        """Steps in rows: each dense column of L, and one for all the independent entries."""
        steps = [self.cholesky.mT]
        if self.own_sd.shape[1]:
            together = np.pad(self.own_sd, ((0, 0), (self.dense, 0)))
            steps.append(together[:, None])
        return np.concatenate(steps, axis=1)


def fit(f: Quadratics, start: Normals) -> tuple[Normals, Array, Array]:
    """The normal distribution ∝ exp(f) for each function, given a guess that is overwritten.

    Returns
    -------
    normals : Normals
    log_integrals : numpy.ndarray
        NaN where f is not a concave quadratic, or rounding hides that it is.
    errors : numpy.ndarray
        By how many nats each estimate missed f.
    """
    count, size = start.mean.shape
    logp_at_mean = np.full(count, np.nan)
    errors = np.full(count, np.inf)
    active = np.arange(count)
    # With random signs for w, the miss below is Hutchinson's estimate of the error in log |Q| / 2.
    white = np.random.default_rng(0).choice([-1.0, 1.0], (1, size))
    for attempt in range(_MAX_PASSES):
        # Take a Newton step, from the gradient at the old mean and at one step along each axis.
        old = start[active]
        steps = np.pad(old.axes(), ((0, 0), (1, 0), (0, 0)))
        values, gradients = f(old.mean[:, None] + steps, active)
        if attempt == 0:  # a quadratic that is −inf anywhere is so everywhere
            logp_at_mean[values[:, 0] == -np.inf] = -np.inf
        usable = np.isfinite(values[:, 0]) & np.isfinite(gradients).all(axis=(1, 2))
        active = active[usable]
        if not active.size:
            break
        new = _newton_step(old[usable], gradients[usable])
        start[active] = new

        # Test the prediction f(mean ± L w) = f(mean) − ½ |w|².
        step = new.colour(white)[:, None]
        values, gradients = f(new.mean[:, None] + step * [[0], [1], [-1]], active)
        missed = np.abs(values[:, 1:] - values[:, :1] + np.sum(white**2) / 2).max(axis=1)
        missed = np.nan_to_num(missed, nan=np.inf, posinf=np.inf)
        rounding = _ROUNDINGS * EPSILON * np.abs(np.nan_to_num(values[:, 0], neginf=0))
        # Where f is huge, rounding would excuse any miss. It is no excuse if the Newton decrement,
        # twice the gain of one more step, is a million times greater: the mean is then far off.
        decrement = np.square(new.axes() @ gradients[:, 0, :, None]).sum(axis=(1, 2))
        rounding[~(decrement < 1e6 * rounding)] = 0
        stalled = (missed < _MAX_NOISE) & (missed > errors[active] / _MIN_PROGRESS)
        logp_at_mean[active] = np.where(missed < _MAX_NOISE + rounding, values[:, 0], np.nan)
        errors[active] = missed
        active = active[~stalled & (missed > _TOLERANCE + rounding)]
        if not active.size:
            break
    found = np.isfinite(logp_at_mean)
    log_integrals = logp_at_mean + np.where(found, start.log_volume(), 0)
    return start, log_integrals, np.where(found, errors, 0)


def _newton_step(old: Normals, gradients: Array) -> Normals:
    """A better estimate, from the gradient at the old mean and at one step along each old axis.

    In the old whitened coordinates the precision is [[A, Bᵀ], [B, D]], with D diagonal. The dense
    entries' marginal precision is the Schur complement A − Bᵀ D⁻¹ B, and the regression of the
    independent entries on them is −D⁻¹ B.
    """
    dense = old.dense
    gradient = gradients[:, 0]
    changes = gradients[:, :1] - gradients[:, 1:]
    dense_block = changes[:, :dense] @ old.cholesky
    cross_block = old.own_sd[..., None] * changes[:, :dense, dense:].mT
    diagonal = np.abs(old.own_sd * changes[:, -1, dense:])
    diagonal[diagonal == 0] = _FLATTEST
    regression = -cross_block / diagonal[..., None]
    schur_complement = dense_block + cross_block.mT @ regression

    cholesky = old.cholesky.copy()
    cholesky[:, dense:] += old.own_sd[..., None] * regression
    cholesky = cholesky @ _cholesky_of_inverse(schur_complement)
    own_sd = old.own_sd / np.sqrt(diagonal)
    mean = old.mean + (cholesky @ (cholesky.mT @ gradient[..., None]))[..., 0]
    mean[:, dense:] += own_sd**2 * gradient[:, dense:]
    return Normals(mean, cholesky, own_sd)


def _cholesky_of_inverse(precision: Array) -> Array:
    """The lower triangular K with K Kᵀ = precision⁻¹, found without inverting the precision.

    If precision = Uᵀ U, then U⁻¹ is a root of its inverse, but an upper triangular one. Reversing
    the order of the entries, before and after, makes it lower triangular.
    """
    symmetric = np.nan_to_num(precision + precision.mT, posinf=0, neginf=0) / 2
    flipped = np.flip(symmetric, axis=(1, 2))
    scales = np.sqrt(np.abs(np.linalg.diagonal(flipped)))
    scales[scales == 0] = 1
    scaled = flipped / scales[:, None] / scales[..., None]
    try:
        upper = np.linalg.cholesky(scaled).mT
    except np.linalg.LinAlgError:
        # Rounding has left it indefinite. Make its eigenvalues positive, for the next pass to mend.
        values, vectors = np.linalg.eigh(scaled.clip(-1, 1))
        sizes = np.sqrt(np.abs(values).clip(_FLATTEST * max(scaled.shape[1], 1)))
        upper = np.linalg.qr(sizes[..., None] * vectors.mT).R
        upper *= np.sign(np.linalg.diagonal(upper))[..., None]
    return np.asarray(np.flip(np.linalg.inv(upper) / scales[..., None], axis=(1, 2)))
