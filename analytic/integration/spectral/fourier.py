"""Marginal distributions from the points of a cubature rule, by Fourier inversion.

The weighted points' own CDF is a staircase, but their characteristic function is right up to some
frequency. Its inverse transform, cut there, is the density to about the level at the cut. For
evenly spaced points the cut is the Nyquist frequency, and the result is the cardinal series.

Where the density is below that level the series only ripples. A positive, rougher estimate takes
over there, so the CDF always rises.
"""

import math

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick
from scipy.special import expit

from ....problems import Array
from ...distributions import Distribution, PointMasses
from ...numerics import Points, Transform
from ..coordinates import to_line
from .characteristic import BEST_RESOLUTION, BINS, WINDOW, Spectrum, spectrum_of
from .spline import SinhAxis, SplineMarginal

_NEGLIGIBLE = 1e-18
"""Points this much lighter than the heaviest are left out: ten million of them weigh 1e-11."""
_KNOTS_PER_NODE = 8
"""A cubic spline of the log density is then good to about 1e-9."""
_AXES = ((0, 5), (0, 1.5), (1.5, 2), (-1.5, 2))
"""The centres and reaches to try, in sd: for light tails, heavy ones, and a skew either way."""
_GOOD_ENOUGH = 1e-7
"""No other axis is tried after one with this level at the cut."""
_FAR_BETTER = 10
"""Another axis must gain a whole digit on the first. A smaller gain may be only smeared
aliasing."""
_KERNEL_WIDTH = 0.55
"""In node spacings. Evenly spaced kernels this wide ripple by 2 exp(−2π² × 0.55²) = 0.5%."""


def marginal_of(
    values: Array | Points, weights: Array, lower: float, upper: float, mean: float, std: float
) -> Distribution:
    """The distribution of a smooth function, from its values at the points of a cubature rule.

    Parameters
    ----------
    values, weights
        Arrays of one shape. The weights are not negative, and need not sum to 1. As `Points`,
        values keep their logits beyond underflow.
    lower, upper
        The function's bounds, which may be infinite.
    mean, std
        The moments to report, which may be infinite or NaN.

    Returns
    -------
    Distribution
        Its `resolution` is the level at the cut, which is about ten times the error of its CDF.
        That is large if the rule is coarse, or if the density has a kink, a jump or a pole
        between its bounds. Tails below it are good to some tens of per cent.

    Examples
    --------
    >>> x, y = np.meshgrid(*[np.arange(-8, 8, 0.4)] * 2)
    >>> weights = np.exp(-(x**2 + y**2) / 2)
    >>> total = marginal_of(0.6 * x + 0.8 * y, weights, -np.inf, np.inf, 0, 1)
    >>> print(f"{total.ppf(0.975):.6f}")
    1.959964
    """
    held = weights > _NEGLIGIBLE * weights.max()
    weights = weights[held] / weights[held].sum()
    if isinstance(values, Points):
        t = Transform(lower, upper).inverse(values[held])
        t = values.value[held] if math.isinf(lower) and math.isinf(upper) else t
    else:
        t = to_line(values[held], lower, upper)
    # A value that was rounded onto a bound stands for the nearest that a double can hold.
    nearest = to_line(np.nextafter([lower, upper], [upper, lower]), lower, upper)
    t = np.where(np.isinf(t), t.clip(*nearest), t)
    if t.min() == t.max():
        only = values.value if isinstance(values, Points) else values
        return PointMasses(only[held][:1], np.zeros(1))
    median, spread = _median_and_spread(t, weights)
    axes = [SinhAxis(lower, upper, median + at * spread, reach * spread) for at, reach in _AXES]
    best = first = spectrum_of(axes[0], t, weights)
    # The more an axis bends, the more it smears the aliasing, which can then pass for decay. So
    # another axis is believed only if it is far better, and bears out the straightest.
    probes = median + spread * np.linspace(-3, 3, 41)
    for axis in axes[1:]:
        if best.level < _GOOD_ENOUGH:
            break
        other = spectrum_of(axis, t, weights)
        if other.level > _FAR_BETTER**2 * first.level:  # the tails are light, and no bend helps
            break
        agrees = np.abs(other.cdf(probes) - first.cdf(probes)).max() < first.level / 3
        if agrees and other.level < min(best.level, first.level / _FAR_BETTER):
            best = other
    return _inverted(best, (mean, std))


def cardinal_marginal(
    axis: SinhAxis, u: Array, weights: Array, moments: tuple[float, float]
) -> Distribution:
    """The distribution with these weights at evenly spaced `u`, which are right one by one."""
    size = 2 * len(u) + 1  # odd, so that no coefficient lies on the Nyquist frequency itself
    count = _KNOTS_PER_NODE * (len(u) - 1) + 1
    coefficients = np.fft.rfft(weights, size)
    series = _KNOTS_PER_NODE * np.fft.irfft(coefficients, _KNOTS_PER_NODE * size)
    knots = np.linspace(u[0], u[-1], count)
    logs = np.log(weights.clip(_NEGLIGIBLE**2))
    rough = np.exp(scipy.interpolate.PchipInterpolator(u, logs)(knots))
    level = np.abs(coefficients[int((1 - WINDOW) * len(u)) :]).max()
    resolution = max(float(level), BEST_RESOLUTION)
    # The interpolated logs are good to about 1%, so they take over above the ripples.
    logs = _log_blend(series[:count], rough, 3 * resolution)
    return SplineMarginal(axis, knots, logs, moments, resolution)


def _median_and_spread(t: Array, weights: Array) -> tuple[float, float]:
    """Roughly the median, and the sd of a normal with the same central 68%."""
    # Of a systematic sample of 499, these are the quantiles at 16%, 50% and 84%.
    sample = t[weights.cumsum().searchsorted((np.arange(499) + 0.5) / 499)]
    low, median, high = np.sort(sample)[[79, 249, 419]]
    return float(median), float((high - low) / 2 or np.ptp(t) or 1)


def _inverted(spectrum: Spectrum, moments: tuple[float, float]) -> Distribution:
    nodes = 2 * len(spectrum.coefficients)  # how many a cardinal series would have in one period
    size = min(2 ** math.ceil(math.log2(_KNOTS_PER_NODE * nodes)), BINS)
    series = np.fft.irfft(spectrum.coefficients, size)
    knots = spectrum.start + spectrum.period * np.arange(size) / size
    # Each bin's weight is shared between the two nearest knots.
    position = np.arange(BINS) * size / BINS
    left = position.astype(int)
    share = position % 1
    histogram = np.bincount(left, spectrum.histogram * (1 - share), size + 1)
    histogram += np.bincount(left + 1, spectrum.histogram * share, size + 1)
    first, last = np.flatnonzero(histogram)[[0, -1]]
    held = slice(first, last + 2)
    rough = _kernel_estimate(histogram[:size], _KERNEL_WIDTH * size / nodes)
    resolution = max(spectrum.level, BEST_RESOLUTION)
    logs = _log_blend(series[held], rough[held], resolution)
    return SplineMarginal(spectrum.axis, knots[held], logs, moments, resolution)


def _kernel_estimate(histogram: Array, width: float) -> Array:
    """A positive density estimate, by Richardson extrapolation of its logarithm.

    A Gaussian kernel biases the log density in proportion to its variance. So twice the log at one
    variance, less the log at twice that variance, has no such bias.
    """

    def smoothed(sd: float) -> Array:
        half = math.ceil(8 * sd)  # where the kernel has fallen to 1e-14
        kernel = np.exp(-((np.arange(-half, half + 1) / sd) ** 2) / 2)
        return np.asarray(
            np.convolve(histogram, kernel / kernel.sum())[half:-half] + _NEGLIGIBLE**2
        )

    return np.asarray(smoothed(width) ** 2 / smoothed(math.sqrt(2) * width) + _NEGLIGIBLE**2)


def _log_blend(series: Array, rough: Array, level: float) -> Array:
    """The log of the series where the density is above `level` of its peak, and else of `rough`."""
    # The odds go as the fourth power of the density, so the change takes about a decade. The floor
    # under the series keeps a ripple from making the blend negative.
    log_odds = 4 * np.log(rough / (level * rough.max()))
    blend = expit(log_odds) * np.maximum(series, rough / 10) + expit(-log_odds) * rough
    return np.asarray(np.log(blend))
