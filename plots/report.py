"""One self-contained HTML page: the data, the prior, the answer, and how to repeat it."""

import base64
import inspect
import io
import os
import platform
import shlex
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib import metadata, resources
from typing import Any

import jinja2
from matplotlib.transforms import Bbox

from .. import __version__
from ..comparisons.ranking import Ranking
from ..display import Result, Table, percentages, printable, split_technical, to_html
from ..problems import Coins, Counts
from ..tables.output import replacing
from .canvas.sheet import draw_in, sheet
from .panels import Panel, View, in_rows
from .sections import MAX_PICTURED, Section, sections_of

MAX_COUNTS = 10_000
"""The most faces or groups whose counts are listed."""
_LIBRARIES = ("numpy", "scipy", "pymc", "pytensor", "nutpie", "arviz", "matplotlib")
_TITLES = {
    "Check": "Check",
    "Calibration": "Calibration",
    "Ranking": "Model comparison",
    "Trajectory": "Learning step by step",
    "Sensitivity": "Sensitivity to the prior",
    "Drawn": "Draws from NUTS",
    "Predictive": "Prediction",
    "Contrast": "Contrast",
    "Plan": "Plan",
    "SampleSize": "Sample size",
}
"""A title for each kind of result, by a word in its class's name. Importing the classes is slow."""
_WIDTHS = {1: 7.5, 2: 5.4}
"""The inches of a picture that is alone in its row, and of one in a pair."""


def write_report(
    result: Any,
    path: str | os.PathLike[str],
    *,
    reading: Result | None = None,
    command: str | Sequence[str] | None = None,
    notes: Sequence[str] = (),
    titles: Sequence[str] | None = None,
    mass: float = 0.95,
    lowest: bool = False,
    baseline: Any = None,
    split: Any = None,
    title: str | None = None,
) -> None:
    """Write one HTML page that needs no other file, no script and no network.

    Parameters
    ----------
    result, titles, mass, lowest, baseline, split, title
        As for `save_plot`. Every result in a list gets its tables, and the first 12 pictures.
    reading
        What `read_coin`, `read_die` or `read_rate` returned, to say where the data came from.
    command
        The command that repeats the analysis, as a line or as its words.
    notes
        Sentences for the top of the page.

    Raises
    ------
    OSError
        If the page cannot be written. An existing file is then left as it was.

    Examples
    --------
    >>> import obverse as ob
    >>> write_report(ob.solve(ob.Coin(heads=7, tails=3)), os.devnull)
    """
    found = sections_of(result, titles, View(mass, lowest, baseline, split))
    with percentages():
        sections = [_for_template(section) for section in found]
    with replacing(path) as draft:
        seeds = (getattr(section.result, "random_seed", None) for section in found)
        page = _template().render(
            title=title or _default_title(sections),
            opening=sections[0],
            sections=sections,
            verdicts=Counter(section["verdict"] for section in sections if section["verdict"]),
            pictured=MAX_PICTURED,
            reading=reading.blocks()[:1] if reading else [],
            notes=[notes] if isinstance(notes, str) else list(notes),
            command=command if isinstance(command, str | None) else shlex.join(command),
            seeds=list(dict.fromkeys(str(seed) for seed in seeds if seed is not None)),
            versions=_versions(),
        )
        draft.write_text(page, encoding="utf-8")


def _default_title(sections: list[dict[str, Any]]) -> str:
    if len(sections) == 1:
        return str(sections[0]["title"])
    return "Experiment" if sections[0]["is_experiment"] else f"{len(sections):,} results"


def _for_template(section: Section) -> dict[str, Any]:
    result = section.result
    verdict, warnings, headline = section.verdict, section.warnings, section.headline
    if section.experiment:
        blocks = section.experiment.blocks()
    else:
        takes_mass = "mass" in inspect.signature(result.blocks).parameters
        blocks = result.blocks(mass=section.view.mass) if takes_mass else result.blocks()
    problem = getattr(result, "problem", "")
    stated = str(problem)
    if isinstance(result, Ranking):  # Its models share the data, but not a prior.
        problem = result.entries[0].problem
        stated = problem.describe_data()
    # These head the section, so they are not repeated among its tables.
    if verdict and str(blocks[-1]).startswith(verdict.upper()):
        blocks = blocks[:-1]
    shown, folded = split_technical(b for b in blocks if b not in (stated, headline, *warnings))
    classes = " ".join(each.__name__ for each in type(result).__mro__)
    titles = (title for word, title in _TITLES.items() if word in classes)
    return {
        "title": section.title or next(titles, "Experiment" if headline else "Exact posterior"),
        "is_experiment": bool(section.experiment and headline),
        "warnings": warnings,
        "headline": headline,
        "problem": stated,
        "counts": _counts(problem),
        "verdict": verdict,
        "reason": getattr(result, "reason", ""),
        "tables": to_html(shown),
        "technical": to_html(folded) if folded else "",
        "rows": [[_image(each, row) for each in row] for row in in_rows(section.pictures)],
    }


def _counts(problem: Any) -> str:
    """Every count, which the printed tables may cut short or leave out."""
    if not isinstance(problem, Counts):
        return ""
    data = problem.data()
    words = problem.words
    titles = {"names": words.group, "faces": words.face, "counts": "count"}
    titles |= {"events": words.count, "exposure": words.size}
    columns = [(titles.get(key, key), x) for key, x in data.items() if isinstance(x, list)]
    if isinstance(problem, Coins) and words.from_table:
        trials = [heads + tails for heads, tails in zip(problem.heads, problem.tails, strict=True)]
        columns[1:] = [(words.count, data["heads"]), (words.size, trials)]
    elif "names" in data and "faces" in data:  # Dice have a column for each face.
        by_face = map(list, zip(*data["counts"], strict=True))
        columns = [(words.group, data["names"]), *zip(data["faces"], by_face, strict=True)]
    if not columns:
        return ""
    kept = zip(*(column[:MAX_COUNTS] for _, column in columns), strict=True)
    rows = [(name, *(f"{count:,.15g}" for count in counts)) for name, *counts in kept]
    header = [title for title, _ in columns]
    return to_html([Table(header, rows, omitted=len(columns[0][1]) - len(rows))])


def _image(picture: Panel, row: list[Panel]) -> dict[str, str]:
    size = _WIDTHS[len(row)], max(each.height for each in row)
    svg = io.BytesIO()
    with sheet(svg, "svg") as figure:
        figure.set_size_inches(size)
        ax = draw_in(figure, Bbox.from_bounds(0, 0, *size), picture.draw)
    title = ax.get_title("left").replace("\n", " ").removesuffix(".")
    return {
        "source": "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode(),
        "alt": f"{title}. {picture.description}" if title else picture.description,
        "caption": picture.description,
    }


@cache
def _versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"obverse": __version__, "Python": platform.python_version(), **libraries}


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["text"] = lambda value: printable(str(value))
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(source)
