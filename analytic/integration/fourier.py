"""Marginal distributions from the points of a cubature rule, by Fourier inversion.

The weighted points' own CDF is a staircase. But the rule integrates smooth functions, and so it
gets the characteristic function right up to some frequency:

    φ(ω) = E[exp(iωu)] ≈ Σⱼ wⱼ exp(iωuⱼ)

As ω grows the true φ decays, until the sum rises again through aliasing. Cut at the bottom of that
valley, the inverse transform is the density, to about the level at the cut. For evenly spaced
points the cut is the Nyquist frequency, and the result is Whittaker's cardinal series.

Where the density is below that level the series only ripples. A positive, rougher estimate takes
over there, so the CDF always rises.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # its subpackages load when first used, which keeps the start quick
from scipy.special import expit

from ...problems import Array
from ..distributions import Distribution, PointMasses
from ..numerics import Points, Transform
from .coordinates import to_line
from .marginal import SinhAxis, SplineMarginal

BEST_RESOLUTION = 1e-9
"""That of the spline itself."""

_NEGLIGIBLE = 1e-18
"""Points this much lighter than the heaviest are left out: ten million of them weigh 1e-11."""
_BINS, _FREQUENCIES, _TAYLOR_TERMS = 8192, 512, 5
"""Within half a bin the highest frequency turns by 0.2, and five terms leave 0.2⁵/5! = 2e-6 of its
coefficient. The usual cut is at a fifth of that frequency, where they leave 1e-9."""
_KNOTS_PER_NODE = 8
_WINDOW = 0.05
"""|φ| is taken as its greatest within this share of each frequency, to bridge its zeros."""
_RISE = 10
"""Aliasing has begun once |φ| is this many times its lowest so far. The beats of two modes do
not rise so much, since the window lifts each of their zeros to sin(0.05 π/2) = 8% or more."""
_AXES = ((0, 5), (0, 1.5), (1.5, 2), (-1.5, 2))
"""The centres and reaches to try, in sd: for light tails, heavy ones, and a skew either way."""
_GOOD_ENOUGH = 1e-7
"""No other axis is tried after one with this level at the cut."""
_KERNEL_WIDTH = 0.55
"""In node spacings. Evenly spaced kernels this wide ripple by 2 exp(−2π² × 0.55²) = 0.5%."""


@dataclass(frozen=True)
class _Spectrum:
    """The characteristic function of u − `start` at multiples of 2π / `period`, up to the cut."""

    axis: SinhAxis
    start: float
    period: float
    coefficients: Array
    level: float
    """|φ| at the cut."""
    histogram: Array
    """The weight in each of `_BINS` equal parts of the period."""

    def cdf(self, t: Array) -> Array:
        """The series, integrated term by term."""
        u = np.arcsinh((t - self.axis.centre) / self.axis.reach)
        share = ((u - self.start) / self.period).clip(0, 1)
        turns = 2j * np.pi * np.arange(1, len(self.coefficients))
        waves = np.expm1(np.outer(share, turns)) @ (self.coefficients[1:] / turns)
        return np.asarray(share + 2 * waves.real)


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
    best = first = _spectrum(axes[0], t, weights)
    # The more an axis bends, the more it smears the aliasing, which can then pass for decay. So
    # another axis is believed only if it is far better, and bears out the straightest.
    probes = median + spread * np.linspace(-3, 3, 41)
    for axis in axes[1:]:
        if best.level < _GOOD_ENOUGH:
            break
        other = _spectrum(axis, t, weights)
        agrees = np.abs(other.cdf(probes) - first.cdf(probes)).max() < first.level / 3
        if agrees and other.level < min(best.level, first.level / _RISE):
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
    level = np.abs(coefficients[int((1 - _WINDOW) * len(u)) :]).max()
    resolution = max(float(level), BEST_RESOLUTION)
    # The interpolated logs are good to about 1%, so they take over above the ripples.
    logs = _log_blend(series[:count], rough, 3 * resolution)
    return SplineMarginal(axis, knots, logs, moments, resolution)


def _median_and_spread(t: Array, weights: Array) -> tuple[float, float]:
    """Roughly the median, and the sd of a normal with the same central 68%."""
    sample = t[weights.cumsum().searchsorted((np.arange(499) + 0.5) / 499)]
    low, median, high = np.sort(sample)[[79, 249, 419]]
    return float(median), float((high - low) / 2 or np.ptp(t) or 1)


def _spectrum(axis: SinhAxis, t: Array, weights: Array) -> _Spectrum:
    """A non-uniform FFT: exp(iωu) is expanded in a Taylor series about the nearest bin."""
    u = np.arcsinh((t - axis.centre) / axis.reach)
    # The series is periodic, so a margin keeps the two tails apart.
    period = 1.25 * float(np.ptp(u)) or 1.0
    start = float(u.min()) - period / 10
    position = (u - start) * (_BINS / period)
    bins = np.rint(position).astype(np.intp)
    offsets = position - bins
    turn = -2j * np.pi * np.arange(_FREQUENCIES) / _BINS
    histogram = np.bincount(bins, weights, _BINS)
    coefficients = np.fft.rfft(histogram)[:_FREQUENCIES]
    for power in range(1, _TAYLOR_TERMS):
        weights = weights * offsets
        moment = np.fft.rfft(np.bincount(bins, weights, _BINS))[:_FREQUENCIES]
        coefficients += turn**power / math.factorial(power) * moment
    cut, level = _first_valley(np.abs(coefficients))
    return _Spectrum(axis, start, period, coefficients[: cut + 1], level, histogram)


def _first_valley(sizes: Array) -> tuple[int, float]:
    """The frequency at which |φ| is lowest before aliasing raises it, and its level there."""
    frequencies = np.arange(2, int(len(sizes) / (1 + _WINDOW)) - 2)
    half = np.ceil(_WINDOW * frequencies).astype(int)
    windows = np.column_stack([frequencies - half, frequencies + half + 1])
    envelope = np.maximum.reduceat(sizes, windows.ravel())[::2].clip(BEST_RESOLUTION / 10)
    deepest = _lowest_before_rise(envelope, _RISE)
    # A coarse rule's aliasing is smeared, and rises less. An earlier valley that is nearly as deep
    # is then the true one.
    near = int((envelope <= 3 * _RISE * envelope[deepest]).argmax())
    cut = near + _lowest_before_rise(envelope[near : deepest + 1], 2)
    return int(frequencies[cut]), float(envelope[cut])


def _lowest_before_rise(values: Array, factor: float) -> int:
    risen = np.flatnonzero(values > factor * np.minimum.accumulate(values))
    return int(values[: risen[0] if risen.size else None].argmin())


def _inverted(spectrum: _Spectrum, moments: tuple[float, float]) -> Distribution:
    nodes = 2 * len(spectrum.coefficients)  # how many a cardinal series would have in one period
    size = min(2 ** math.ceil(math.log2(_KNOTS_PER_NODE * nodes)), _BINS)
    series = np.fft.irfft(spectrum.coefficients, size)
    knots = spectrum.start + spectrum.period * np.arange(size) / size
    # Each bin's weight is shared between the two nearest knots.
    position = np.arange(_BINS) * size / _BINS
    left, share = position.astype(int), position % 1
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
        half = math.ceil(8 * sd)
        kernel = np.exp(-((np.arange(-half, half + 1) / sd) ** 2) / 2)
        return np.asarray(
            np.convolve(histogram, kernel / kernel.sum())[half:-half] + _NEGLIGIBLE**2
        )

    return np.asarray(smoothed(width) ** 2 / smoothed(math.sqrt(2) * width) + _NEGLIGIBLE**2)


def _log_blend(series: Array, rough: Array, level: float) -> Array:
    """The log of the series where the density is above `level` of its peak, and else of `rough`."""
    odds = 4 * np.log(rough / (level * rough.max()))
    return np.asarray(np.log(expit(odds) * np.maximum(series, rough / 10) + expit(-odds) * rough))
