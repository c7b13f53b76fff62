"""A result's default pictures as one file, made with neither pyplot nor a display."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

from ..comparisons.ranking import Ranking
from ..tables.output import replacing
from .canvas.style import WIDTH
from .canvas.text import fonts_left_to_viewer, literal, wrapped
from .panels import MAX_PICTURED, Panel, View, panels, titled

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")
_TALL = 5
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
    baseline: Any = None,
    split: Any = None,
    title: str | None = None,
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
    baseline, split, title
        Of an experiment: the group to set the others against, their intended shares, its name.

    Raises
    ------
    ValueError
        If the suffix names no format, or a result has no picture.

    Examples
    --------
    >>> import obverse as ob, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_plot(ob.solve(ob.Coin(heads=7, tails=3)), f"{folder}/coin.png")
    """
    kind, items = check_plot_path(path), titled(result, titles)
    view = View(mass, lowest, baseline, split, title)
    shown = [
        (_heading(name, item, view if index == 0 else replace(view, title=None)), pictures)
        for index, ((name, item), pictures) in enumerate(
            zip(items, panels(items, view), strict=False)
        )
    ]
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
    """Pictures in pairs, but for those that are tall."""
    rows: list[list[Panel]] = []
    for picture in pictures:
        if rows and len(rows[-1]) == 1 and max(picture.height, rows[-1][0].height) <= _TALL:
            rows[-1].append(picture)
        else:
            rows.append([picture])
    return rows


def _figure(shown: list[tuple[list[str], list[Panel]]]) -> Figure:
    grids = [in_rows(pictures) for _, pictures in shown]
    width = 11 if any(len(row) > 1 for grid in grids for row in grid) else WIDTH + 0.6
    headings = [
        "\n".join(wrapped(line, int(width * 11), 3) for line in lines) for lines, _ in shown
    ]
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


def _heading(name: str | None, result: Any, view: View) -> list[str]:
    lines = [view.title, name]
    if experiment := view.experiment(result):
        test = experiment.mismatch
        lines += [test.sentence if test and test.flagged else None, experiment.headline]
    elif isinstance(result, Ranking):
        lines += [
            result.summary,
            result.verdict and f"Checked by sampling: {result.verdict.upper()}.",
        ]
    elif verdict := getattr(result, "verdict", None):
        lines += [str(getattr(result, "problem", "")), f"{verdict.upper()}. {result.reason}"]
    elif isinstance(problem := getattr(result, "problem", None), str):
        lines.append(problem)
    return [line for line in lines if line]
