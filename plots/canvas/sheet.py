"""A sheet of pictures, laid out and saved with neither pyplot nor a display."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from .text import fonts_left_to_viewer

_SETTINGS = {
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # Otherwise matplotlib measures the whole axes again at every draw.
    "figure.dpi": 150,
    "svg.fonttype": "none",
    "svg.hashsalt": "obverse",
    "pdf.fonttype": 42,
}
_UNDATED: dict[str, Any] = {
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
"""With no date, the same result gives the same bytes."""
_PADDING = (0.1, 0.08)
"""The inches left clear beside a picture, and above and below it."""


@contextmanager
def sheet(target: Any, kind: str) -> Iterator[Figure]:
    """A figure that is saved to `target` after the block. It ignores the user's style."""
    fonts = fonts_left_to_viewer() if kind == "svg" else nullcontext()
    with style.context(["default", _SETTINGS]), fonts:
        figure = Figure()
        yield figure
        figure.savefig(target, format=kind, **_UNDATED.get(kind, {}))


def draw_in(figure: Figure, cell: Bbox, draw: Callable[[Axes], Axes]) -> Axes:
    """Draw a picture so that it fills `cell`, which is in inches, with all its labels.

    Cells are independent, so one measurement will do. matplotlib's constrained layout takes two,
    and a trial draw besides, which doubles the time.
    """
    inches = figure.dpi_scale_trans
    on_figure = figure.transFigure.inverted()
    # The picture fits its ticks and legend to this first guess.
    guess = cell.expanded(0.78, 0.77).transformed(inches + on_figure)
    ax = draw(figure.add_axes(guess.bounds))
    renderer = RendererAgg(1, 1, figure.dpi)  # type: ignore[no-untyped-call]
    with_labels = ax.get_tightbbox(renderer, for_layout_only=True)
    assert with_labels is not None
    margins = ax.bbox.get_points() - with_labels.get_points()
    room = inches.transform(cell.padded(-_PADDING[0], -_PADDING[1]).get_points())
    ax.set_position(Bbox(room + margins).transformed(on_figure))
    return ax
