"""Pictures with a named row for each face, group or model."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation

from ...display import Unit, percent
from ...problems import Array
from .curves import spanning
from .style import BLUE, GREY, RED, SMALL, axes, legend, points
from .text import literal, short
from .ticks import CROWDED, log_axis, number_axis

MAX_ROWS = 75
_ENDS, _BETWEEN = 12, 21
"""Of more rows than that, so many are shown from each end, and so many from between."""
_LEGIBLE = 6
"""The smallest type, in points."""


def chosen_rows(means: Array, sort: bool) -> Array:
    """The rows to draw, top first. Of very many: the highest, the lowest, and a spread between."""
    count = len(means)
    order = np.argsort(-means, kind="stable")
    if count <= MAX_ROWS:
        return order if sort else np.arange(count)
    between = np.linspace(_ENDS - 1, count - _ENDS, _BETWEEN + 2)[1:-1].round().astype(int)
    return np.concatenate([order[:_ENDS], order[between], order[-_ENDS:]])


def with_choice(label: str, count: int) -> str:
    """An axis label, and a sentence that says which rows were left out, if any were."""
    some = f". Shown: the top {_ENDS}, the bottom {_ENDS} and {_BETWEEN} evenly ranked between"
    return label + some if count > MAX_ROWS else label


def chance(p: float) -> str:
    """A probability to three places, never rounded to certainty."""
    bounded = min(max(p, 0.001), 0.999)
    text = f"{bounded:.1%}" if Unit.PROPORTION.suffix else f"{bounded:.3f}"
    if bounded == p:
        return text
    return f"< {text}" if p < bounded else f"> {text}"


def height_for(count: int) -> float:
    """The inches that this many rows need."""
    rows = count if count <= MAX_ROWS else 2 * _ENDS + _BETWEEN
    # The first nine rows or so get 0.3 inches each, and the rest 0.14. The labels take 1.7.
    return max(1.7 + min(0.3 * rows, 1.5 + 0.14 * rows), 2.6)


def interval_rows(
    ax: Axes | None,
    names: Sequence[str],
    centres: Array,
    eti: Callable[[int], Any],
    mass: float,
    centre: str = "mean",
    observed: Array | None = None,
) -> Axes:
    """Draw a named dot and interval in each row, asking `eti` only for the rows that are shown."""
    ax = axes(ax, height_for(len(names)))
    rows = chosen_rows(centres, sort=False)
    ends = np.array([eti(row) for row in rows], dtype=float)
    handles = [draw_intervals(ax, centres[rows], ends, mass, centre)]
    values = np.append(ends, centres[rows])
    if observed is not None:
        cross: dict[str, Any] = {"color": RED, "markersize": 6, "zorder": 4, "label": "observed"}
        handles += ax.plot(observed[rows], range(len(rows)), "x", **cross)
        values = np.append(values, observed[rows])
    fit_rows(ax, centres[rows], values)
    name_rows(ax, [names[row] for row in rows])
    legend(ax, handles)
    return ax


def name_rows(
    ax: Axes, names: Sequence[str], figures: Sequence[str] = (), heading: str = ""
) -> None:
    """Name the rows on the left, with any `figures` on the right; fewer if the axes are short."""
    width, height = points(ax)
    row_height = height / (len(names) + 1)
    rows = range(0, len(names), math.ceil(_LEGIBLE / row_height))
    size = min(max(row_height * 0.8, _LEGIBLE), SMALL + 1)
    letters = int(np.clip(width / 12, 12, 32))  # So many take about half the axes' width.
    ax.set_yticks(rows, [short(names[row], letters) for row in rows], fontsize=size)
    literal(ax.get_yticklabels())
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x", alpha=0.25)
    ax.set_axisbelow(True)
    if figures:
        # The column is written as text: a second axis would take as long again to draw.
        beside = ax.get_yaxis_transform() + ScaledTranslation(0.06, 0, ax.figure.dpi_scale_trans)
        ax.text(1, -0.6, heading, transform=beside, va="bottom", size=SMALL, color=GREY)
        for row in rows:
            ax.text(1, row, figures[row], transform=beside, va="center_baseline", size=size)


def mark_rows(ax: Axes, x: float, count: int, label: str = "", color: Any = GREY) -> list[Any]:
    """Draw a dashed line down `count` rows, and return a handle for the legend."""
    return ax.plot([x, x], [-0.6, count - 0.4], "--", color=color, linewidth=1, label=label)


def draw_intervals(ax: Axes, centres: Array, ends: Array, mass: float, centre: str = "mean") -> Any:
    """Draw a dot and a line in each row, and return a handle for the legend."""
    rows = np.arange(len(centres))
    size = 6 if len(centres) < 25 else 4
    ax.hlines(rows, ends[:, 0], ends[:, 1], color=BLUE, linewidth=size / 3)
    ax.plot(centres, rows, "o", color=BLUE, markersize=size, zorder=3)
    label = f"{centre}, {percent(mass)} interval"
    return ax.plot([], [], "o-", color=BLUE, markersize=size, label=label)[0]


def fit_rows(ax: Axes, means: Array, values: Array, unit: Unit = Unit.PLAIN) -> None:
    """Fit the x-axis to `values`: logarithmic, if most rows would otherwise crowd at 0."""
    values = values[np.isfinite(values)]
    positive = values.min() >= 0 and means.min() > 1e-200
    if positive and CROWDED * np.median(means) < means.max() < np.inf:
        low = max(values[values > 0].min(), means.min() / 100)
        log_axis(ax, (low / 1.5, values.max() * 1.5), unit)
    else:
        ax.set_xlim(spanning([(values.min(), values.max())]))
        number_axis(ax.xaxis, unit)
