"""The integral of exp(f) for a quadratic f, and the normal distribution that it defines.

    f(x) = f(m) − ½ (x − m)ᵀ Q (x − m)        ∫ exp(f) dx = exp(f(m)) (2π)^(d/2) |Q|^(−1/2)

Differences of the gradient give Q exactly, but Q has the square of the design's condition number.
So they are taken along the axes of the last estimate, in which Q is near the identity, until the
estimate predicts f itself. That prediction is also the proof that f is quadratic.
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
"""In nats: how closely an estimate should predict f."""
_MAX_NOISE = 1e-3
"""An estimate that cannot be made to predict f even this closely is not used."""
_MAX_PASSES = 8
"""Each pass mends up to 14 digits of the precision's condition number."""
_FLATTEST = 1e-14
"""A smaller share of the greatest curvature is rounding, and is left to the next pass."""


@dataclass(frozen=True)
class Normals(Rows):
    """Many normal distributions, each x = mean + root w₁ + (0, own w₂) for standard normal w.

    The last entries of x, such as a thousand groups' effects, are independent given the first.
    So the root needs a column only for each of the first, and the cost is linear in the groups.
    """

    mean: Array
    root: Array
    """Shaped (distributions, entries, first entries), and lower triangular at the top."""
    own: Array
    """The standard deviation of each of the last entries, given the first."""

    @classmethod
    def standard(cls, size: int, independent: int) -> Self:
        """One standard normal, with this many last entries."""
        root = np.eye(size, size - independent)
        return cls(np.zeros((1, size)), root[None], np.ones((1, independent)))

    def blended(self, weights: Any) -> Self:
        """For each row of a matrix, that weighted sum of the means and of the roots."""
        count = weights.shape[0]
        sums = (
            (weights @ a.reshape(len(a), -1)).reshape(count, *a.shape[1:])
            for a in vars(self).values()
        )
        return type(self)(*sums)

    def __setitem__(self, index: Any, other: Self) -> None:
        self.mean[index], self.root[index], self.own[index] = other.mean, other.root, other.own

    @property
    def dense(self) -> int:
        """The number of first entries."""
        return int(self.root.shape[2])

    def log_volume(self) -> Array:
        """log((2π)^(d/2) |Q|^(−1/2))."""
        scales = np.hstack([np.einsum("nii->ni", self.root[:, : self.dense]), self.own])
        return np.asarray(np.log(math.sqrt(2 * math.pi) * scales).sum(axis=1))

    def colour(self, white: Array) -> Array:
        """x − mean for each row of w."""
        step = (self.root @ white[:, : self.dense, None])[..., 0]
        step[:, self.dense :] += self.own * white[:, self.dense :]
        return np.asarray(step)

    def whiten(self, x: Array) -> Array:
        """w for each row of x: every entry's standard score, given the entries before it."""
        step, dense = (x - self.mean)[..., None], self.dense
        first = np.linalg.solve(self.root[:, :dense], step[:, :dense])
        last = (step[:, dense:] - self.root[:, dense:] @ first)[..., 0] / self.own
        return np.hstack([first[..., 0], last])

    def axes(self) -> Array:
        """A step along each column of the root, and one along all the last entries at once."""
        together = np.pad(self.own, ((0, 0), (self.dense, 0)))[:, None]
        return np.concatenate([self.root.mT, *[together] * bool(self.own.shape[1])], axis=1)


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
    peaks, errors, active = np.full(count, np.nan), np.full(count, np.inf), np.arange(count)
    white = np.random.default_rng(0).standard_normal((1, size))
    for attempt in range(_MAX_PASSES):
        old = start[active]
        steps = np.pad(old.axes(), ((0, 0), (1, 0), (0, 0)))
        values, gradients = f(old.mean[:, None] + steps, active)
        if attempt == 0:  # a quadratic that is −inf anywhere is so everywhere
            peaks[values[:, 0] == -np.inf] = -np.inf
        usable = np.isfinite(values[:, 0]) & np.isfinite(gradients).all(axis=(1, 2))
        if not (active := active[usable]).size:
            break
        start[active] = new = _improved(old[usable], gradients[usable])
        step = new.colour(white)[:, None]
        values, gradients = f(new.mean[:, None] + step * [[0], [1], [-1]], active)
        missed = np.abs(values[:, 1:] - values[:, :1] + np.sum(white**2) / 2).max(axis=1)
        missed = np.nan_to_num(missed, nan=np.inf, posinf=np.inf)
        rounding = 64 * EPSILON * np.abs(np.nan_to_num(values[:, 0], neginf=0))
        # Where f is huge, rounding excuses any miss, but not a mean that is far from the top.
        climb = np.square(new.axes() @ gradients[:, 0, :, None]).sum(axis=(1, 2))
        rounding[~(climb < 1e6 * rounding)] = 0
        stalled = (missed < _MAX_NOISE) & (missed > errors[active] / 4)
        peaks[active] = np.where(missed < _MAX_NOISE + rounding, values[:, 0], np.nan)
        errors[active] = missed
        if not (active := active[~stalled & (missed > _TOLERANCE + rounding)]).size:
            break
    found = np.isfinite(peaks)
    return start, peaks + np.where(found, start.log_volume(), 0), np.where(found, errors, 0)


def _improved(old: Normals, gradients: Array) -> Normals:
    """One Newton step, from the gradient at the old mean and at one step along each old axis."""
    dense = old.dense
    slope, changes = gradients[:, 0], gradients[:, :1] - gradients[:, 1:]
    # In the old w, the precision is [[corner, sideᵀ], [side, diag(diagonal)]].
    corner = changes[:, :dense] @ old.root
    side = old.own[..., None] * changes[:, :dense, dense:].mT
    diagonal = np.abs(old.own * changes[:, -1, dense:])
    diagonal[diagonal == 0] = _FLATTEST
    loading = -side / diagonal[..., None]
    spread = _inverse_root(corner + side.mT @ loading)

    root = old.root.copy()
    root[:, dense:] += old.own[..., None] * loading
    root = root @ spread
    own = old.own / np.sqrt(diagonal)
    mean = old.mean + (root @ (root.mT @ slope[..., None]))[..., 0]
    mean[:, dense:] += own**2 * slope[:, dense:]
    return Normals(mean, root, own)


def _inverse_root(precision: Array) -> Array:
    """The lower triangular K with K Kᵀ = precision⁻¹, or a stand-in where rounding spoils that."""
    flipped = np.nan_to_num(precision + precision.mT, posinf=0, neginf=0)[:, ::-1, ::-1] / 2
    scales = np.sqrt(np.abs(np.einsum("nii->ni", flipped)))
    scales[scales == 0] = 1
    scaled = flipped / scales[:, None] / scales[..., None]
    try:
        upper = np.linalg.cholesky(scaled).mT
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(scaled.clip(-1, 1))
        sizes = np.sqrt(np.abs(values).clip(_FLATTEST * max(scaled.shape[1], 1)))
        upper = np.linalg.qr(sizes[..., None] * vectors.mT).R
        upper *= np.sign(np.einsum("nii->ni", upper))[..., None]
    return np.asarray(np.linalg.inv(upper) / scales[..., None])[:, ::-1, ::-1]
