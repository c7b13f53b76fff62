"""A result's default pictures as one file, made with neither pyplot nor a display."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

from ..display import Result
from ..tables.output import replacing
from .panels import MAX_PICTURED, Panel, panels, titled
from .style import WIDTH
from .text import fonts_left_to_viewer, literal, wrapped

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")
_SETTINGS = {
    "axes.titlelocation": "left",
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.1,
    "savefig.dpi": 150,
    "svg.fonttype": "none",
    "svg.hashsalt": "obverse",
    "pdf.fonttype": 42,
}
_UNDATED: dict[str, Any] = {
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}


def check_plot_path(path: str | os.PathLike[str]) -> str:
    """The format that the suffix of `path` names. Raise ValueError if it names none.

    Examples
    --------
    >>> check_plot_path("coin.PNG")
    'png'
    """
    if (suffix := Path(path).suffix[1:].lower()) not in FORMATS:
        known = ", ".join(f".{each}" for each in FORMATS)
        raise ValueError(f"the suffix of {os.fspath(path)!r} must name a picture format: {known}")
    return suffix


def save_plot(
    result: Any,
    path: str | os.PathLike[str],
    *,
    titles: Sequence[str] | None = None,
    mass: float = 0.95,
    lowest: bool = False,
) -> None:
    """Save the default pictures of a result, or of the first 12 in a list.

    Parameters
    ----------
    result
        Any result, a problem, or what `sample` returns; or a list of them.
    path
        Its suffix gives the format: .png, .svg, .pdf, .jpg or .webp.
    titles
        One for each result.
    mass, lowest
        The mass of the intervals, and whether the best group is the lowest.

    Examples
    --------
    >>> import obverse as ob, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_plot(ob.solve(ob.Coin(heads=7, tails=3)), f"{folder}/coin.png")
    """
    kind, items = check_plot_path(path), titled(result, titles)
    shown = [(title, item, panels(item, mass, lowest)) for title, item in items[:MAX_PICTURED]]
    with replacing(path) as draft, house_style(kind):
        figure = _figure(shown)
        if len(items) > MAX_PICTURED:
            figure.suptitle(f"The first {MAX_PICTURED} of {len(items):,} results")
        write_figure(figure, draft, kind)


@contextmanager
def house_style(kind: str) -> Iterator[None]:
    """Draw the same picture whatever the user's settings, and restore them afterwards."""
    fonts = fonts_left_to_viewer() if kind == "svg" else nullcontext()
    with style.context(["default", _SETTINGS]), fonts:
        yield


def write_figure(figure: Figure, target: Any, kind: str) -> None:
    """Save with no date, so that the same result gives the same bytes."""
    figure.savefig(target, format=kind, **_UNDATED.get(kind, {}))


def in_rows(pictures: list[Panel]) -> list[list[Panel]]:
    """Pictures in pairs, but for a first one that is tall or has no partner."""
    alone = 1 if len(pictures) % 2 else 2 if pictures[0].height > 5 else 0
    pairs = [pictures[start : start + 2] for start in range(alone, len(pictures), 2)]
    return [[picture] for picture in pictures[:alone]] + pairs


def _figure(shown: list[tuple[str | None, Result, list[Panel]]]) -> Figure:
    grids = [in_rows(pictures) for _, _, pictures in shown]
    width = 11 if any(len(row) > 1 for grid in grids for row in grid) else WIDTH + 0.6
    headings = [_heading(title, result, int(width * 11)) for title, result, _ in shown]
    heights = [[max(picture.height for picture in row) for row in grid] for grid in grids]
    totals = [
        sum(h) + 0.22 * len(text.splitlines()) for h, text in zip(heights, headings, strict=True)
    ]
    figure = Figure((width, sum(totals)), layout="constrained")
    parts = figure.subfigures(len(shown), squeeze=False, height_ratios=totals)[:, 0]
    for part, heading, grid, ratios in zip(parts, headings, grids, heights, strict=True):
        if heading:
            literal([part.suptitle(heading, x=0.01, ha="left", fontsize=11)])
        strips = part.subfigures(len(grid), squeeze=False, height_ratios=ratios)[:, 0]
        for strip, row in zip(strips, grid, strict=True):
            for ax, picture in zip(strip.subplots(1, len(row), squeeze=False)[0], row, strict=True):
                picture.draw(ax)
    return figure


def _heading(title: str | None, result: Any, width: int) -> str:
    lines = [wrapped(title, width)] if title else []
    if verdict := getattr(result, "verdict", None):
        if hasattr(result, "problem"):
            lines.append(wrapped(str(result.problem), width))
        lines.append(wrapped(f"{verdict.upper()}. {result.reason}", width, lines=3))
    elif isinstance(problem := getattr(result, "problem", None), str):
        lines.append(wrapped(problem, width))
    return "\n".join(lines)
