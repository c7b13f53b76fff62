"""A map from standard draws u to latent variables x, at each of many hyperparameters.

    x = centre + G⁻ᵀ v,    vᵢ = shiftᵢ + scaleᵢ × bend(uᵢ, skewᵢ).

G Gᵀ is the curvature at the mode. The centre, and the shape of each entry that is independent of
the others, are corrected by steps of natural-gradient variational inference. Without that, the
slight skews of a thousand groups add up to weights that are all but one zero.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...problems import Array
from .hierarchy import Hierarchy, LatentFits

_ANTITHETIC_PAIRS = 2
"""A pair cancels the gradient's linear part exactly, so few are needed to average the rest."""
_SHAPE_STEPS = 2
"""The first removes the skew to first order, and the second what that step overshot."""
_NODES = np.array([-math.sqrt(3), 0, math.sqrt(3)])
_HERMITE = np.array([[1, 1, 1], _NODES, (_NODES**2 - 1) / 2]) * [1 / 6, 2 / 3, 1 / 6]
"""The first three Hermite coefficients of a function, from its values at Gauss's three nodes."""
_LONGEST_STEP = 0.5
"""The steps are first-order ones, which overshoot on the steep side of a strong skew."""


@dataclass(frozen=True)
class Transport:
    """Arrays are shaped (hyperparameters, draw, latent); the map's own have one draw."""

    hierarchy: Hierarchy
    fitted: LatentFits
    centres: Array
    shapes: Array | None = None
    """The shift, the log scale and the skew of each entry, along a further first axis."""

    @classmethod
    def of(cls, hierarchy: Hierarchy, fitted: LatentFits) -> Self:
        """The map that suits these conditionals."""
        found = cls(hierarchy, fitted, fitted.modes[:, None])._recentred()
        if hierarchy.layout.band_size and not hierarchy.layout.bandwidth:
            found = replace(found, shapes=np.zeros((3, *found.centres.shape)))
            for _ in range(_SHAPE_STEPS):
                found = found._reshaped()
        return found

    def rows(self, u: Array) -> tuple[Array, Array]:
        """The rows of z that the draws stand for, and the log Jacobian of the map at each draw."""
        v, log_slopes = u, np.zeros((1, 1, 1))
        if self.shapes is not None:
            shift, log_scale, skew = self.shapes
            bent, log_slopes = _bend(u, skew)
            v, log_slopes = shift + np.exp(log_scale) * bent, log_scale + log_slopes
        factors = self.fitted.factors
        x = (self.centres + factors.offsets(v)).reshape(-1, u.shape[2])
        log_jacobian = log_slopes.sum(axis=2) - factors.log_determinant[:, None]
        return self.hierarchy.joined(self.fitted.hyper, x), log_jacobian

    def gradient(self, u: Array) -> tuple[Array, Array]:
        """The model's log density as one of u, and its gradient."""
        z, log_jacobian = self.rows(u)
        logps, grads = self.hierarchy.density.gradient(z)
        grads = self.fitted.factors.whitened(grads[:, self.hierarchy.latent].reshape(u.shape))
        if self.shapes is not None:
            _, log_scale, skew = self.shapes
            root = np.sqrt(1 + (skew * u) ** 2)
            grads = grads * np.exp(log_scale) * (skew * u + root) + skew / root
        return logps.reshape(u.shape[:2]) + log_jacobian, grads

    def _recentred(self) -> Self:
        """Moved from the mode toward the mean, to where the average gradient is 0."""
        count, _, size = self.centres.shape
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (_ANTITHETIC_PAIRS, size))
        grads = self.gradient(np.tile(np.vstack([signs, -signs]), (count, 1, 1)))[1]
        shift = _limited(grads.mean(axis=1, keepdims=True))
        return replace(self, centres=self.centres + self.fitted.factors.offsets(shift))

    def _reshaped(self) -> Self:
        """With the constant, linear and quadratic parts of each entry's residual gradient removed.

        The entries of the band are independent, so one gradient serves all of them at a node.
        """
        assert self.shapes is not None
        in_band = np.arange(self.centres.shape[2]) < self.hierarchy.layout.band_size
        u = np.tile(np.outer(_NODES, in_band), (len(self.centres), 1, 1))
        residuals = (self.gradient(u)[1] + u) * in_band
        constant, linear, quadratic = np.einsum("kj,njm->knm", _HERMITE, residuals)[:, :, None]
        # Adding a(u² − 1) to v adds 2a to the skew, and takes 3a(u² − 1) from the residual.
        a = _limited(quadratic / 3)
        shift = np.exp(self.shapes[1]) * (_limited(constant) - a)
        log_scale = -np.log(np.clip(1 - np.nan_to_num(linear), 1 / 2, 2)) / 2
        return replace(self, shapes=self.shapes + np.array([shift, log_scale, 2 * a]))


def _bend(u: Array, skew: Array) -> tuple[Array, Array]:
    """The curve through 0 whose slope is exp(asinh(skew × u)), and the log of that slope.

    It takes a normal's tails to one that is exponential and one that is doubly so, as are those of
    the log of a gamma variable.
    """
    skew = np.where(skew == 0, 1e-100, skew)
    y = skew * u
    log_slope = np.arcsinh(y)
    return (y * np.exp(log_slope) + log_slope) / (2 * skew), log_slope


def _limited(step: Array) -> Array:
    return np.asarray(np.nan_to_num(step).clip(-_LONGEST_STEP, _LONGEST_STEP))
