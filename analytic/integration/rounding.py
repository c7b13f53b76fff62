"""How far out a log density is more than rounding noise.

A difference of log-gammas at 1e20 is all rounding, and would pass for a peak. Noise shows in a
third difference over steps too small for the density itself to bend. Each scalar is moved
towards each of its ends, and is trusted as far as that is quiet.
"""

import numpy as np

from ...problems import Array, NoExactAnswer
from ..numerics import finite_or_impossible
from .coordinates import constrain, from_line
from .integrand import Integrand, Nodes

HUGE = 1e100
"""The density is not asked about a greater number, nor one nearer to a bound than its inverse."""
MAX_WORK = 3e10
"""Evaluations × their `cost`: about five minutes."""

_MAX_NOISE = 1e-4
"""The nats of rounding past which the density is not trusted."""
_NUDGE = 1.7e-11
"""The relative step: 1e5 doubles, so that the roundings are independent."""
_SIZES = 1.0937 * np.r_[8 * 1.4 ** np.arange(9), 10.0 ** np.arange(3, 21)]
"""Noise shows from about 1e11 to 1e17, beyond which the terms cancel to exactly 0. A scalar may be
that number, or its logarithm, and these sizes land in that range either way. None is round."""
_SUBDIVISIONS = 6
"""Sizes tried from the last quiet one to the first noisy one. They place the edge within a factor
of 10^(1/5) = 1.6."""


class Trusted(Integrand):
    """An integrand that is NaN outside the box where it is trusted, and that limits its own work.

    Raises
    ------
    NoExactAnswer
        When it has been evaluated more often than any rule was expected to need.
    """

    def __init__(self, whole: Integrand, box: Array, typical: Array) -> None:
        self._whole, self.box, self._typical = whole, box, typical
        self.names, self.bounds = whole.names, whole.bounds
        self.may_be_improper, self.normal = whole.may_be_improper, whole.normal
        self.state_count, self.eliminated = whole.state_count, whole.eliminated
        self.breaks = whole.breaks
        self._allowance = 2 * MAX_WORK / whole.cost
        """How many more evaluations may be spent: as many again as the largest lattice takes."""

    @property
    def cost(self) -> int:
        return self._whole.cost

    def __call__(self, s: Array) -> Nodes:
        inside = self._admit(s)
        if inside.all():
            return self._whole(s)
        log_joint = np.full((len(s), self.state_count), np.nan)
        mean, std = np.zeros((2, *log_joint.shape, self.eliminated))
        error = np.zeros(len(s))
        if inside.any():
            found = self._whole(s[inside])
            log_joint[inside], error[inside] = found.log_joint, found.error
            mean[inside], std[inside] = found.mean, found.std
        return Nodes(s, log_joint, mean, std, error)

    def log_density(self, s: Array) -> Array:
        """log p(s, data), for s along the last axis of any array."""
        rows = s.reshape(-1, s.shape[-1])
        inside = self._admit(rows)
        values = np.full(len(rows), np.nan)
        if inside.any():
            values[inside] = self._whole.log_density(rows if inside.all() else rows[inside])
        return values.reshape(s.shape[:-1])

    def log_factor(self, k: int, x: Array) -> Array:
        return self._whole.log_factor(k, x)

    def landmarks(self, s: Array) -> Array:
        return self._whole.landmarks(s)

    def log_coupling(self, first: Array, second: Array) -> Array:
        """A value outside the box is replaced by the `typical` one, and its result by NaN."""
        low, high = self.box
        values = []
        outside = np.zeros((), dtype=bool)
        for k, each in enumerate((first, second)):
            inside = (low[k] <= each) & (each <= high[k])
            values.append(np.where(inside, each, self._typical[k]))
            outside = outside | ~inside
        self._spend(outside.size)
        return np.where(outside, np.nan, self._whole.log_coupling(*values))

    def unconstrained_logp(self, t: Array) -> Array:
        """The log density of the unconstrained coordinates; −inf where it is not known."""
        s, log_jacobian = constrain(t, self.bounds)
        return finite_or_impossible(self.log_density(s) + log_jacobian)

    def _admit(self, s: Array) -> Array:
        """Which rows lie in the box. They are counted against the allowance."""
        inside = np.ones(len(s), dtype=bool)
        for values, low, high in zip(s.T, *self.box, strict=True):
            inside &= (low <= values) & (values <= high)
        self._spend(int(np.count_nonzero(inside)))
        return inside

    def _spend(self, evaluations: int) -> None:
        self._allowance -= evaluations
        if self._allowance < 0:
            raise NoExactAnswer(
                f"Quadrature over {' and '.join(self.names)} did not converge within its limit "
                "on work: their density is too rough."
            )


def representable_box(bounds: Array) -> Array:
    """The bounds, drawn in to numbers that are neither `HUGE` nor within rounding of them."""
    gaps = np.maximum(1 / HUGE, 4 * np.abs(np.spacing(bounds)))
    return np.where(np.isinf(bounds), np.sign(bounds) * HUGE, bounds + [[1], [-1]] * gaps)


def noise_free_box(integrand: Integrand, typical: Array) -> Array:
    """The bounds, drawn in to where noise sets in, with the other scalars at `typical`."""
    bounds = integrand.bounds
    box = bounds.astype(float)
    for side, axis in np.ndindex(bounds.shape):
        # The small sizes are for a scalar that may be a logarithm, and so has an infinite end.
        sizes = _SIZES if np.isinf(bounds[side, axis]) else _SIZES[_SIZES > 1000]
        noisy = _is_noisy(integrand, typical, side, axis, sizes)
        if noisy.any():
            # The first size sets the standard, so there is a quiet one before any that is noisy.
            quiet, loud = sizes[noisy.argmax() - 1], sizes[noisy.argmax()]
            between = np.geomspace(quiet, loud, _SUBDIVISIONS)
            noisy = _is_noisy(integrand, typical, side, axis, np.append(sizes[0], between))[1:]
            edge = between[noisy.argmax()] if noisy.any() else loud
            box[side, axis] = _towards_end(bounds[:, axis], side, edge)
    return np.asarray(box)


def _towards_end(ends: Array, side: int, sizes: Array) -> Array:
    """Values this far out towards an infinite end, or the inverse of this from a finite one."""
    lower, upper = ends.tolist()
    distance = sizes if np.isinf(ends).all() else np.log(sizes)
    return from_line(distance if side else -distance, lower, upper)[0]


def _is_noisy(integrand: Integrand, typical: Array, side: int, axis: int, sizes: Array) -> Array:
    """Whether the density is much noisier at each size than is allowed, and than at the first."""
    points = np.tile(typical, (len(sizes), 4, 1))
    ends = integrand.bounds[:, axis]
    start = _towards_end(ends, side, sizes)
    # A whole number of doubles, so that the four values are evenly spaced.
    step = _towards_end(ends, side, sizes * (1 + _NUDGE)) - start
    points[..., axis] = start[:, None] + step[:, None] * np.arange(4)
    values = integrand.rounding_probe(points.reshape(-1, len(typical))).reshape(-1, 4)
    noise = np.abs(np.diff(values, 3)[:, 0])
    # So far below the peak, noise in the tenth digit of the log density changes nothing. And noise
    # counts only if it has grown a hundredfold, since some models are noisy everywhere.
    allowed = _MAX_NOISE + 1e-10 * np.abs(values[:, 0]) + 100 * np.nan_to_num(noise[0])
    return np.asarray(np.isfinite(noise) & (noise > allowed))
