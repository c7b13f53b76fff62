"""The kernel of a function of which nothing is known but its values at doubles.

Such a function can be asked only about some of its support. Much of the mass of (1 − x)^−0.99
lies nearer to 1 than any double, and a difference of log-gammas at 1e20 is all rounding. So the
power with which it meets each end is measured where it can still be trusted, and carried on.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...problems import Array, NoExactAnswer
from ..numerics import (
    COARSE_SPACING,
    Points,
    Transform,
    between_doubles,
    find_peak,
    finite_or_impossible,
)
from .ends import LARGEST, NOT_ROUND, SMALLEST, End, Function, find_end
from .kernel import Kernel

UNMEASURED = (
    "its mass lies where the function underflows, overflows or is not a number, and cannot be "
    "measured. If it takes the log of a density, compute that log directly"
)

_SIZES = NOT_ROUND * 10.0 ** np.array([-60, -30, -18, -12, -8, -5, *range(-3, 5), 6, 9, 13, 19, 30])
"""The sizes of the arguments at which a costly function is scanned."""
_MANY_SIZES = np.union1d(_SIZES, NOT_ROUND * np.logspace(-8, 12, 321))
"""The same for any other function, with 16 to a decade where parameters commonly lie."""
_MAX_LANDMARKS = 300
_MAX_HINTS = 100
"""Each landmark starts a panel and each hint is scanned, so these two bound the work."""


def function_kernel(
    log_density: Function,
    lower: float = -math.inf,
    upper: float = math.inf,
    hints: ArrayLike = (),
    scan: Array | None = None,
    *,
    costly: bool = False,
    name: str = "x",
) -> Kernel:
    """The kernel of a log density, with its true support.

    Parameters
    ----------
    log_density
        Takes a vector. It gives −inf where the density is 0, and NaN where it is not known.
    lower, upper
        Bounds outside which it is never asked.
    hints
        Arguments near which the mass may lie. They matter only for a peak or a support so narrow
        that it leaves no trace around it.
    scan
        A fine grid of arguments, to be searched for narrow peaks, dips and edges.
    costly
        Look at a few dozen points only. A second peak far from the first then needs a hint.
    name
        What errors call the variable.

    Raises
    ------
    NoExactAnswer
        If no mass is found, or it is all within a few doubles.
    """
    domain = Transform(lower, upper)
    hints = np.ravel(hints).astype(float)
    more = np.append(hints, [] if scan is None else scan)
    arguments = _arguments(domain, _SIZES if costly else _MANY_SIZES, more)
    with np.errstate(all="ignore"):
        values = np.asarray(log_density(arguments), float)
        if not np.isfinite(values).any():
            raise NoExactAnswer(
                f"No value of {name} was found at which the density is positive and finite: the "
                "posterior is improper, or the data are impossible."
            )
        low, high = (find_end(log_density, arguments, values, domain, s) for s in (-1, 1))
        inside = (low.last < arguments) & (arguments < high.last)
        lasts = np.array([low.last, high.last])
        arguments = np.insert(lasts, 1, arguments[inside])
        values = np.insert(log_density(lasts).astype(float), 1, values[inside])
        centre, width = _peak(log_density, arguments, values, [low, high])
    spacing = abs(float(np.spacing(centre)))
    if width < 2 * spacing and not any(end.is_pole for end in (low, high)):
        raise NoExactAnswer(f"The posterior of {name} is narrower than the spacing of doubles.")
    whole = _Extrapolated(log_density, low, high, is_coarse=spacing > COARSE_SPACING * width)
    breaks = np.append(hints[:_MAX_LANDMARKS], _landmarks(arguments, values))
    if scan is not None:
        breaks = np.append(breaks, _thinned(scan))
    return Kernel(
        low.bound,
        high.bound,
        terms=(whole.log_density,),
        breaks=breaks,
        hints=np.append(_thinned(arguments), centre + width * np.array([-2, 0, 2])),
        extrapolation_errors=(whole.extrapolation_error,),
    )


@dataclass(frozen=True)
class _Extrapolated:
    """A function of doubles, continued to all the points of its support."""

    function: Callable[[Array], Array]
    low: End
    high: End
    is_coarse: bool
    """Whether the peak is so narrow that the steps from one double to the next show."""

    def log_density(self, x: Points) -> Array:
        asked = x.value.clip(self.low.last, self.high.last)
        values = self._at(asked)
        if self.is_coarse:
            values = between_doubles(self._at, x, asked, values)
        return np.asarray(
            values + self.low.continuation(x, asked) + self.high.continuation(x, asked)
        )

    def extrapolation_error(self, x: Points) -> Array:
        return self.low.extrapolation_error(x) + self.high.extrapolation_error(x)

    def _at(self, arguments: Array) -> Array:
        flat = arguments.ravel().clip(self.low.last, self.high.last)
        # Each end is asked about once, however many points lie beyond it.
        distinct, index = np.unique(flat, return_inverse=True)
        with np.errstate(all="ignore"):
            return np.asarray(self.function(distinct), float)[index].reshape(arguments.shape)


def _thinned(points: Array) -> Array:
    return points[:: 1 + len(points) // _MAX_HINTS]


def _arguments(domain: Transform, sizes: Array, more: Array) -> Array:
    """Points of every size across the domain, out to the last that may be asked about."""
    sizes = np.concatenate([[SMALLEST], sizes, [1e60, LARGEST]])
    x = np.concatenate([sizes, -sizes, more])
    for end, inward in domain.bounds.items():
        nearest = max(abs(np.spacing(end)), SMALLEST)
        x = np.append(x, end + inward * np.append(sizes, nearest))
    if len(domain.bounds) == 2:  # A logit of 36 is within a double or two of a bound.
        x = np.append(x, domain(np.linspace(-36, 36, 24 + len(more) // 16)).value)
    inside = (domain.lower < x) & (x < domain.upper) & (np.abs(x) <= LARGEST)
    return np.unique(x[inside])


def _peak(function: Function, x: Array, y: Array, ends: list[End]) -> tuple[float, float]:
    """The place and width of the highest peak, other than a pole."""

    def log_jacobian(x: Array) -> Array:
        """In the logs of the distances to the bounds, an integrable pole is no peak."""
        return np.asarray(sum(np.log(abs(x - end.bound)) for end in ends if end.is_bound))

    peak = find_peak(
        lambda x, _: function(x.ravel()).reshape(x.shape) + log_jacobian(x), x, y + log_jacobian(x)
    )
    return float(peak.x[0]), float(peak.scale[0])


def _landmarks(x: Array, y: Array) -> Array:
    """The sharpest peaks, dips and edges that a scan shows, each with its neighbours."""
    y = finite_or_impossible(y).clip(-1e300)
    steps = np.diff(y)
    turns = 1 + np.flatnonzero(np.sign(steps[:-1]) != np.sign(steps[1:]))
    sharpness = np.abs(steps[turns] - steps[turns - 1])
    is_real = sharpness > 1e-9 + 1e-13 * np.abs(y[turns])  # A smaller turn is rounding.
    chosen = turns[is_real][np.argsort(-sharpness[is_real])[:_MAX_LANDMARKS]]
    return np.asarray(x[np.concatenate([chosen - 1, chosen, chosen + 1])])
