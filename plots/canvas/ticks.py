"""Ticks that are plain numbers: no offset, no shared factor and no typeset powers."""

import math
import re

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator

from ...display import Unit
from .style import points

ROUND = [1, 2, 5, 10]
"""The steps between ticks, times a power of ten."""
CROWDED = 30
"""Values that differ by this factor need a logarithmic axis, or the small ones crowd at 0."""
_DIGIT = 6.4
"""The width of a tick's digit, in points."""


def number_axis(
    axis: Axis, unit: Unit = Unit.PLAIN, *, percent: bool = False, whole: bool = False
) -> None:
    """Write ticks in full, with no offset, and only as many as fit between the limits.

    With `percent` they are percentages, even where proportions otherwise are not.
    """
    formatter = _InFull(100, "%") if percent else _InFull(unit.factor, unit.suffix)
    ax = axis.axes
    for bins in (7, 5, 4, 3, 2):
        locator = MaxNLocator(bins, steps=ROUND, integer=whole, min_n_ticks=1 if whole else 2)
        labels = formatter.format_ticks(list(locator.tick_values(*axis.get_view_interval())))
        needed = bins * (max(map(len, labels)) + 2) * _DIGIT  # Two digits' room between labels.
        if axis is ax.yaxis or needed < points(ax)[0]:
            break
    axis.set_major_locator(locator)
    axis.set_major_formatter(formatter)


def log_axis(ax: Axes, view: tuple[float, float] | None = None, unit: Unit = Unit.PLAIN) -> None:
    """Make the x-axis logarithmic. Call it last, or give the `view`, so that the ticks suit."""
    ax.set_xscale("log")
    low, high = ax.set_xlim(view) if view else ax.get_xlim()
    ax.xaxis.set_major_locator(LogLocator(subs=[1] if high > 300 * low else ROUND[:-1]))
    # matplotlib's own labels are mathematics, and take as long to typeset as the rest to draw.
    factor, suffix = unit.factor, unit.suffix
    ax.xaxis.set_major_formatter(lambda x, _: _short_exponent(f"{factor * x:,.6g}") + suffix)
    ax.minorticks_off()


def _short_exponent(number: str) -> str:
    return re.sub(r"e\+?(-?)0*", r"e\1", number)


class _InFull(Formatter):
    """Writes each tick to the decimal place of the step between ticks."""

    def __init__(self, factor: int, suffix: str) -> None:
        self._factor, self._suffix = factor, suffix

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x * self._factor:.12g}{self._suffix}"

    def format_ticks(self, values: list[float]) -> list[str]:
        ticks = np.multiply(values, self._factor)
        if len(ticks) < 2 or not (step := abs(ticks[1] - ticks[0])):
            return [self(value) for value in values]
        place = math.floor(math.log10(step) + 0.1)  # The 0.1 allows for a step of 0.0999...
        largest = np.abs(ticks).max()

        def written(tick: float) -> str:
            if (end := round(tick)) in (0, 1) and abs(tick - end) < step / 100:
                return str(end)
            if 1e-4 <= largest < 1e7 or (largest >= 1 and step < largest / 100):
                return f"{tick:,.{max(-place, 0)}f}"
            digits = max(math.floor(math.log10(abs(tick)) + 1e-9) - place, 0)
            return _short_exponent(f"{tick:.{digits}e}")

        return [self.fix_minus(written(tick)) + self._suffix for tick in ticks]
