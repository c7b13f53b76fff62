"""A result's default pictures as one file, made with neither pyplot nor a display."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from ..comparisons.ranking import Ranking
from ..tables.output import replacing
from .canvas.sheet import draw_in, sheet
from .canvas.text import literal, wrapped
from .panels import Panel, View, in_rows
from .sections import MAX_PICTURED, Section, sections_of

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")
_WIDTHS = {1: 7.0, 2: 11.0}
"""The inches for one column of pictures, and for two."""
_LINE, _GAP = 0.19, 0.14
"""The inches of a heading's line, and of the gap around a heading."""
_LETTERS_IN_AN_INCH = 11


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
    kind = check_plot_path(path)
    sections = sections_of(result, titles, View(mass, lowest, baseline, split))
    opening = [title]
    if len(sections) > MAX_PICTURED:
        opening.insert(0, f"The first {MAX_PICTURED} of {len(sections):,} results")
    sections = sections[:MAX_PICTURED]
    width = _WIDTHS[max(len(row) for each in sections for row in in_rows(each.pictures))]
    with replacing(path) as draft, sheet(draft, kind) as figure:
        strips: list[str | list[Panel]] = []
        for section in sections:
            lines = [*opening, *_heading(section)] if section is sections[0] else _heading(section)
            letters = int(width * _LETTERS_IN_AN_INCH)
            if heading := "\n".join(wrapped(line, letters, 5) for line in lines if line):
                strips.append(heading)
            strips += in_rows(section.pictures)
        _stack(figure, strips, width)


def _heading(section: Section) -> list[str | None]:
    result, verdict = section.result, section.verdict
    lines = [section.title, *section.warnings, section.headline]
    problem = getattr(result, "problem", "")
    if isinstance(result, Ranking):
        return [*lines, verdict and f"Checked by sampling: {verdict.upper()}."]
    if verdict:
        return [*lines, str(problem), f"{verdict.upper()}. {result.reason}"]
    # Other results state their problem in their pictures, but plain draws have it only as text.
    return [*lines, problem if isinstance(problem, str) else None]


def _stack(figure: Figure, strips: list[str | list[Panel]], width: float) -> None:
    """Size the figure to hold these headings and rows of pictures, and draw them from the top."""
    heights = [
        _GAP + _LINE * len(strip.splitlines())
        if isinstance(strip, str)
        else max(picture.height for picture in strip)
        for strip in strips
    ]
    top = sum(heights)
    figure.set_size_inches(width, top)
    for strip, height in zip(strips, heights, strict=True):
        if isinstance(strip, str):
            inches = figure.dpi_scale_trans
            literal([figure.text(0.1, top - 0.1, strip, va="top", size=11, transform=inches)])
        else:
            each = width / len(strip)
            for column, picture in enumerate(strip):
                cell = Bbox.from_bounds(column * each, top - height, each, height)
                draw_in(figure, cell, picture.draw)
        top -= height
