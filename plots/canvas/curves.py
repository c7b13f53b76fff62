"""One distribution as a curve and stems, on axes that follow its mass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox, TransformedBbox

from ...analytic.distributions import Distribution, Interval
from ...display import Unit
from ...problems import Array
from .style import SMALL
from .ticks import number_axis

FAR = 1e100
"""No axis reaches beyond this, so that matplotlib's arithmetic cannot overflow."""
_TAIL = 5e-4
"""The probability that may lie off each end of an axis."""
_HEADROOM = 1.04
"""A curve is cut off at this multiple of the height that it was given."""
_CELLS = 40
"""A peak much narrower than one of this many cells is cut off, to leave the rest legible."""
_STEPS = 400
"""The even steps along a curve: at 150 dots an inch, about one for every two pixels."""


def window(distribution: Any, mass: float = 0.95, *, log: bool = False) -> Interval:
    """The stretch that holds nearly all the probability, and any interval of this mass."""
    tail = (1 - mass) / 2
    far_tail = min(_TAIL, tail / 2)
    near_tail = min(0.025, tail)
    levels = [far_tail, near_tail, 1 - near_tail, 1 - far_tail]
    low, left, right, high = distribution.ppf(levels).tolist()
    in_unit = isinstance(distribution, Distribution) and limits(distribution)[1] == 1
    if right > left and not (in_unit or log):
        # On an unbounded linear axis, a heavy tail would leave the bulk no room.
        reach = (right - left) / 2
        low, high = max(low, left - reach), min(high, right + reach)
    return max(low, -FAR), min(high, FAR)


def spanning(windows: Sequence[Interval], within: Distribution | None = None) -> Interval:
    """One window around several, with a margin. It keeps to the support of `within`."""
    low, high = min(low for low, _ in windows), max(high for _, high in windows)
    if high - low > 1 / FAR**2:
        margin = (high - low) * 0.08
    elif abs(low) > 1 / FAR**2 and low != 1:
        # A single point gets half the way to 0 or to 1, whichever is nearer.
        margin = min(abs(low), abs(1 - low)) / 2
    else:
        margin = 0.5
    margin = max(margin, 1e-13 * abs(high))  # matplotlib cannot tell closer limits apart.
    lower, upper = (-np.inf, np.inf) if within is None else limits(within)
    if high - low > 0.6 * (upper - lower):  # Most of the unit interval is shown as all of it.
        return lower, upper
    return max(low - margin, min(lower, low)), min(high + margin, max(upper, high))


def limits(distribution: Distribution) -> Interval:
    """The natural range that holds a distribution: the unit interval, the positives or all."""
    if distribution.lower < 0:
        return -np.inf, np.inf
    return 0, 1 if distribution.upper <= 1 else np.inf


@dataclass(frozen=True)
class Curve:
    """A distribution within a window: its density, and its point masses."""

    x: Array
    density: Array
    values: Array
    masses: Array
    height: float
    """How much of the y-axis the density deserves."""

    @classmethod
    def of(cls, distribution: Distribution, view: Interval, marks: Any = ()) -> Self:
        """Evaluate evenly, at `marks`, and at quantiles, which find any narrow peak."""
        atoms = distribution.atoms()
        # A point on each side of a bound draws the density's jump there as a vertical line.
        bounds = np.array([distribution.lower, distribution.upper])
        outside = np.nextafter(bounds, [-np.inf, np.inf])
        percentiles = distribution.ppf(np.linspace(0, 1, 101)[1:-1])
        # Between two peaks, the line must come down beside each and not slope to the next point.
        offsets = (view[1] - view[0]) / _STEPS * np.array([-0.3, -0.03, 0.03, 0.3])
        beside_peaks = np.add.outer(percentiles[::7], offsets).ravel()
        even = np.linspace(*view, _STEPS + 1)
        x = np.concatenate([even, percentiles, beside_peaks, bounds, outside, np.ravel(marks)])
        x = np.unique(x[(view[0] <= x) & (x <= view[1])])
        density = np.minimum(distribution.pdf(x), 1e300)

        edges = np.linspace(*view, _CELLS + 1)
        cdf = _continuous_cdf(atoms, edges, distribution.cdf(edges))
        if edges[0] <= distribution.lower:
            cdf[0] = 0  # The mass of a pole that rounds to the bound belongs in the first cell.
        fullest = np.diff(cdf).max() / (edges[1] - edges[0])
        return cls(x, density, *_within(atoms, view), _height(density, fullest, view))

    @classmethod
    def of_cdf(cls, contrast: Distribution, view: Interval, *, log: bool = False) -> Self:
        """The density as its average over each of many cells, which smooths a contrast's poles.

        With `log`, it is the density of the base-10 logarithm, for a logarithmic axis.
        """
        to_axis: Any = np.log10 if log else np.asarray
        spaced: Any = np.geomspace if log else np.linspace
        x = spaced(max(view[0], contrast.lower), min(view[1], contrast.upper), 201)
        atoms = contrast.atoms()
        if not (np.diff(x) > 0).all():
            return cls(np.array(view), np.zeros(2), *_within(atoms, view), 0)
        coarse = np.linspace(to_axis(x[0]), to_axis(x[-1]), _CELLS + 1)
        # Quantiles find any narrow peak, but the CDF's differences over tiny cells are noise.
        narrowest = np.ptp(coarse) / len(x) / 100
        x = np.union1d(x, contrast.ppf(np.linspace(0, 1, 21)[1:-1]).clip(x[0], x[-1]))
        x = x[np.append(True, np.diff(to_axis(x)) > narrowest)]
        edges = to_axis(x)
        cdf = _continuous_cdf(atoms, x, contrast.cdf(x))
        density = np.diff(cdf).clip(0) / np.diff(edges)
        fullest = (np.diff(np.interp(coarse, edges, cdf)) / np.diff(coarse)).max()
        height = _height(density, fullest, to_axis(view))
        return cls((x[1:] + x[:-1]) / 2, density, *_within(atoms, view), height)


@dataclass(frozen=True)
class Canvas:
    """Axes on which densities reach `top`, and a stem of that height has probability `top_mass`."""

    ax: Axes
    view: Interval
    top: float
    top_mass: float
    quantity: str
    """What the y-axis measures."""

    @classmethod
    def around(
        cls,
        ax: Axes,
        view: Interval,
        curves: Sequence[Curve],
        at_least: float = 0,
        unit: Unit = Unit.PLAIN,
    ) -> Self:
        """Fit the axes to these curves, and to a density of `at_least`."""
        height = max(at_least, *(curve.height for curve in curves))
        top_mass = max(curve.masses.max(initial=0) for curve in curves)
        top = height or top_mass or 1
        margin = (view[1] - view[0]) * 0.015  # This keeps a stem at 0 or 1 clear of the frame.
        ax.set_xlim(view[0] - margin, view[1] + margin)
        ax.set_ylim(0, top * (1.12 if top_mass else _HEADROOM))  # A stem has its figure above it.
        number_axis(ax.xaxis, unit)
        number_axis(ax.yaxis, Unit.PLAIN if height else Unit.PROPORTION)
        if height and unit.suffix:
            ax.set_yticks([])  # They would be per unit, where the x-axis is in hundredths.
        is_cut = any(curve.density.max() > _HEADROOM * top for curve in curves)
        density = "density (peak cut off)" if is_cut else "density"
        return cls(ax, view, top, top_mass or 1, density if height else "probability")

    def draw(self, curve: Curve, label: str, marker: str = "o", **style: Any) -> Any:
        """Draw the density and the stems, and return a handle for the legend."""
        handle = None
        if curve.values.size:
            heights = curve.masses * self.top / self.top_mass
            self.ax.vlines(curve.values, 0, heights, **style)
            size = 6 if len(heights) < 40 else 2
            dots = {**style, "linestyle": "none", "marker": marker, "markersize": size}
            (handle,) = self.ax.plot(curve.values, heights, label=label, **dots)
        if curve.height or handle is None:
            y = self._visible(curve.density)
            (handle,) = self.ax.plot(curve.x, y, label=label, **style)
            self._stop_short(handle)
        return handle

    def shade(self, curve: Curve, pieces: Any, label: str, color: str) -> Any:
        """Shade the density over the pieces of an interval."""
        for low, high in np.reshape(pieces, (-1, 2)).clip(*self.view):
            x = np.concatenate([[low], curve.x[(low < curve.x) & (curve.x < high)], [high]])
            y = np.interp(x, curve.x, self._visible(curve.density))
            self._stop_short(self.ax.fill_between(x, y, color=color, alpha=0.18, linewidth=0))
        return self.ax.fill_between([], [], color=color, alpha=0.25, linewidth=0, label=label)

    def annotate(self, curve: Curve) -> None:
        """Write the probability on the tallest stems, which the density's scale does not give."""
        if not curve.height and len(curve.masses) > 1:
            return
        for index in np.argsort(-curve.masses)[:3]:
            value, mass = curve.values[index], curve.masses[index]
            share = (value - self.view[0]) / (self.view[1] - self.view[0])
            self.ax.annotate(
                f"P = {mass:.3g}" if mass < 0.9995 or not curve.height else "P > 0.999",
                (value, mass * self.top / self.top_mass),
                (0, 6),
                textcoords="offset points",
                ha="left" if share < 0.1 else "right" if share > 0.9 else "center",
                fontsize=SMALL,
                bbox={"color": self.ax.get_facecolor(), "pad": 0.5, "alpha": 0.8},
            )

    def _visible(self, density: Array) -> Array:
        """The density, with what is far off the top brought within the renderer's range."""
        return np.asarray(np.minimum(density, 100 * self.top))

    def _stop_short(self, artist: Artist) -> None:
        """Keep a peak that is cut off out of the legend."""
        area = Bbox.from_extents(0, 0, 1, _HEADROOM * self.top)
        artist.set_clip_box(TransformedBbox(area, self.ax.get_yaxis_transform()))


def _continuous_cdf(atoms: tuple[Array, Array], x: Array, cdf: Array) -> Array:
    """The CDF of the continuous part."""
    values, masses = atoms
    return np.asarray(cdf - np.append(0, masses.cumsum())[np.searchsorted(values, x, "right")])


def _within(atoms: tuple[Array, Array], view: Interval) -> tuple[Array, Array]:
    values, masses = atoms
    kept = (view[0] <= values) & (values <= view[1]) & (masses > 0)
    return values[kept], masses[kept]


def _height(density: Array, fullest: float, view: Interval) -> float:
    """The density's peak, unless it is far above `fullest`, the highest average over a cell."""
    if fullest * (view[1] - view[0]) < 1e-9:  # Only the rounding of the point masses is left.
        return 0
    peak = float(density.max())
    return peak if 0 < peak < 3 * fullest else 1.2 * float(fullest)
