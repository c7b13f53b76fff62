"""The characteristic function of a scalar, from its values at the points of a cubature rule.

    φ(ω) = E[exp(iωu)] ≈ Σⱼ wⱼ exp(iωuⱼ)

The rule integrates smooth functions, and so gets φ right at low frequencies. As ω grows the true φ
decays, until the sum rises again through aliasing. It is cut at the bottom of that valley.
"""

import math
from dataclasses import dataclass

import numpy as np

from ....problems import Array
from .spline import SinhAxis

BEST_RESOLUTION = 1e-9
"""That of the spline which holds a marginal. No lower level is sought."""

BINS, _FREQUENCIES, _TAYLOR_TERMS = 8192, 512, 5
"""Within half a bin the highest frequency turns by 0.2, and five terms leave 0.2⁵/5! = 2e-6 of its
coefficient. The usual cut is at a fifth of that frequency, where they leave 1e-9."""
WINDOW = 0.05
"""|φ| is taken as its greatest within this share of each frequency, to bridge its zeros."""
_RISE = 10
"""Aliasing has begun once |φ| is this many times its lowest so far. The beats of two modes do
not rise so much, since the window lifts each of their zeros to sin(0.05 π/2) = 8% or more."""


@dataclass(frozen=True)
class Spectrum:
    """The characteristic function of u − `start` at multiples of 2π / `period`, up to the cut."""

    axis: SinhAxis
    start: float
    period: float
    coefficients: Array
    level: float
    """|φ| at the cut."""
    histogram: Array
    """The weight in each of `BINS` equal parts of the period."""

    def cdf(self, t: Array) -> Array:
        """The series, integrated term by term."""
        u = np.arcsinh((t - self.axis.centre) / self.axis.reach)
        share = ((u - self.start) / self.period).clip(0, 1)
        turns = 2j * np.pi * np.arange(1, len(self.coefficients))
        harmonics = np.expm1(np.outer(share, turns)) @ (self.coefficients[1:] / turns)
        return np.asarray(share + 2 * harmonics.real)


def spectrum_of(axis: SinhAxis, t: Array, weights: Array) -> Spectrum:
    """A non-uniform FFT: exp(iωu) is expanded in a Taylor series about the nearest bin."""
    u = np.arcsinh((t - axis.centre) / axis.reach)
    # The series is periodic, so a tenth of the period on each side keeps the two tails apart.
    period = 1.25 * float(np.ptp(u)) or 1.0
    start = float(u.min()) - period / 10
    position = (u - start) * (BINS / period)
    bins = np.rint(position).astype(np.intp)
    offsets = position - bins
    turn = -2j * np.pi * np.arange(_FREQUENCIES) / BINS
    histogram = np.bincount(bins, weights, BINS)
    coefficients = np.fft.rfft(histogram)[:_FREQUENCIES]
    for power in range(1, _TAYLOR_TERMS):
        weights = weights * offsets
        moment = np.fft.rfft(np.bincount(bins, weights, BINS))[:_FREQUENCIES]
        coefficients += turn**power / math.factorial(power) * moment
    cut, level = _first_valley(np.abs(coefficients))
    return Spectrum(axis, start, period, coefficients[: cut + 1], level, histogram)


def _first_valley(sizes: Array) -> tuple[int, float]:
    """The frequency at which |φ| is lowest before aliasing raises it, and its level there."""
    frequencies = np.arange(2, int(len(sizes) / (1 + WINDOW)) - 2)
    half = np.ceil(WINDOW * frequencies).astype(int)
    windows = np.column_stack([frequencies - half, frequencies + half + 1])
    # `reduceat` gives the greatest within each window, and in between that of the gaps.
    envelope = np.maximum.reduceat(sizes, windows.ravel())[::2].clip(BEST_RESOLUTION / 10)
    deepest = _lowest_before_rise(envelope, _RISE)
    # A coarse rule's aliasing is smeared, and may only double. An earlier valley that is nearly as
    # deep is then the true one.
    near = int((envelope <= 3 * _RISE * envelope[deepest]).argmax())
    cut = near + _lowest_before_rise(envelope[near : deepest + 1], 2)
    return int(frequencies[cut]), float(envelope[cut])


def _lowest_before_rise(values: Array, factor: float) -> int:
    risen = np.flatnonzero(values > factor * np.minimum.accumulate(values))
    return int(values[: risen[0] if risen.size else None].argmin())
