"""The look that the pictures share. It is set on each axes, never in rcParams."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from rich.cells import cell_len

from .text import literal, wrapped

# Okabe and Ito's colours, which stay distinct under every common kind of colour blindness.
BLUE, ORANGE, GREEN = "#0072B2", "#E69F00", "#009E73"
RED, PINK, SKY = "#D55E00", "#CC79A7", "#56B4E9"
GREY = "#777777"
SERIES: list[dict[str, Any]] = [
    {"color": BLUE, "linestyle": "-"},
    {"color": RED, "linestyle": "--"},
    {"color": GREEN, "linestyle": "-."},
    {"color": PINK, "linestyle": ":"},
    {"color": ORANGE, "linestyle": (0, (7, 2))},
    {"color": SKY, "linestyle": (0, (4, 1, 1, 1, 1, 1))},
]
"""Each has its own dashes, so that none is told by colour alone."""

WIDTH, HEIGHT = 6.4, 3.8
SMALL, _TITLE = 9, 11
"""The size of legends and notes, and of titles, in points."""
_LETTER = 0.56
"""The width of an average letter, as a share of the font's size."""


def axes(ax: Axes | None, height: float = HEIGHT) -> Axes:
    """The given axes, or those of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(WIDTH, height), layout="constrained")[1]
    elif not isinstance(ax, Axes):
        raise ValueError(f"ax must be matplotlib axes, not {ax!r}; give other options by name")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def points(ax: Axes) -> tuple[float, float]:
    """The width and height of the axes."""
    scale = 72 / ax.figure.dpi
    return ax.bbox.width * scale, ax.bbox.height * scale


def name_axes(ax: Axes, title: str, x: str, y: str = "") -> Axes:
    """Set the title and the axis labels, any of which may hold a user's words."""
    heading = ax.set_title(wrapped(title, _letters(ax)), fontsize=_TITLE)
    literal([heading, ax.set_xlabel(wrapped(x, _letters(ax))), ax.set_ylabel(y)])
    return ax


def message(ax: Axes, sentence: str) -> Axes:
    """Say why there is nothing to draw."""
    text = wrapped(sentence, _letters(ax), lines=8)
    literal([ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes)])
    ax.set_axis_off()
    return ax


def legend(ax: Axes, handles: Sequence[Any]) -> None:
    """Put a legend along the top, and stretch the y-axis so that it covers nothing."""
    labels = [str(each.get_label()) for each in handles]
    width = _width(ax)
    height = points(ax)[1]
    # In units of the font's size, a handle and its gaps take 3.6, a row 1.55, and the frame 0.9.
    sizes = [SMALL * (3.6 + _LETTER * cell_len(label)) for label in labels]
    columns = max(
        count
        for count in range(1, len(labels) + 1)
        if count == 1 or sum(part.max() for part in np.array_split(sizes, count)) <= width
    )
    box = ax.legend(
        handles,
        # matplotlib would drop a label that starts with an underscore.
        ["label"] * len(labels),
        loc="upper left",
        ncols=columns,
        fontsize=SMALL,
        edgecolor="none",
        facecolor=ax.get_facecolor(),
        framealpha=0.9,
        borderaxespad=0.2,
        columnspacing=1.2,
        handlelength=2.2,
        handletextpad=0.6,
    )
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(label)
    literal(box.get_texts())
    box.set_in_layout(False)
    share = min((math.ceil(len(labels) / columns) * 1.55 + 0.9) * SMALL / height, 0.5)
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, bottom + (top - bottom) / (1 - share))


def ink() -> Any:
    """The colour of text in the user's style."""
    return rcParams["text.color"]


def _letters(ax: Axes) -> int:
    """How many letters of a title fit across the axes."""
    return max(int(_width(ax) / (_TITLE * _LETTER)), 20)


def _width(ax: Axes) -> float:
    """The points that the axes will span once the layout has made room for long names of rows."""
    names = [] if ax.spines["left"].get_visible() else ax.get_yticklabels()
    longest = max((cell_len(name.get_text()) for name in names), default=0)
    beyond_the_margin = max(longest - 3, 0)  # Three letters fit in the margin that there is.
    return points(ax)[0] - beyond_the_margin * (SMALL + 1) * _LETTER
