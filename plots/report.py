"""One self-contained HTML page: the data, the prior, the answer, and how to repeat it."""

import base64
import inspect
import io
import os
import platform
import shlex
from collections import Counter
from collections.abc import Sequence
from importlib import metadata, resources
from typing import Any

import jinja2
from matplotlib.figure import Figure

from .. import __version__
from ..comparisons.ranking import Ranking
from ..display import Result, Table, printable, to_html
from ..problems import Coins, Die
from ..tables.output import replacing
from .files import house_style, in_rows, write_figure
from .panels import MAX_PICTURED, Panel, panels, titled

MAX_COUNTS = 10_000
"""The most faces or groups whose counts are listed."""
_LIBRARIES = ("numpy", "scipy", "pymc", "pytensor", "nutpie", "arviz", "matplotlib")
_KINDS = {
    "Check": "Check",
    "Calibration": "Calibration",
    "Ranking": "Model comparison",
    "Trajectory": "Learning step by step",
    "Sensitivity": "Sensitivity to the prior",
    "Drawn": "Draws from NUTS",
    "Predictive": "Prediction",
    "Difference": "Difference",
    "Lift": "Lift",
}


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
) -> None:
    """Write one HTML page that needs no other file, no script and no network.

    Parameters
    ----------
    result, titles, mass, lowest
        As for `save_plot`. Every result in a list gets its tables, and the first 12 pictures.
    reading
        What `read_coin` or `read_die` returned, to say where the data came from.
    command
        The command that repeats the analysis, as a line or as its words.
    notes
        Sentences for the top of the page.

    Examples
    --------
    >>> import obverse as ob
    >>> write_report(ob.solve(ob.Coin(heads=7, tails=3)), os.devnull)
    """
    items, view = titled(result, titles), {"mass": mass, "lowest": lowest}
    with replacing(path) as draft:
        sections = [
            _section(title, item, view, panels(item, mass, lowest) if index < MAX_PICTURED else [])
            for index, (title, item) in enumerate(items)
        ]
        seeds = (getattr(item, "random_seed", None) for _, item in items)
        page = _template().render(
            title=sections[0]["title"] if len(items) == 1 else f"{len(items):,} results",
            sections=sections,
            verdicts=Counter(section["verdict"] for section in sections if section["verdict"]),
            pictured=MAX_PICTURED,
            reading=reading.blocks() if reading else [],
            notes=[notes] if isinstance(notes, str) else list(notes),
            command=command if isinstance(command, str | None) else shlex.join(command),
            seeds=list(dict.fromkeys(str(seed) for seed in seeds if seed is not None)),
            versions=_versions(),
        )
        draft.write_text(page, encoding="utf-8")


def _section(title: str | None, result: Any, view: dict[str, Any], pictures: list[Panel]) -> Any:
    accepted = inspect.signature(result.blocks).parameters
    blocks = result.blocks(**{key: value for key, value in view.items() if key in accepted})
    verdict, problem = getattr(result, "verdict", None), getattr(result, "problem", "")
    stated = str(problem)
    if isinstance(result, Ranking):  # its models share the data, but not a prior
        problem = result.entries[0].posterior.problem
        stated = problem.describe_data()
    kind = next((words for name, words in _KINDS.items() if name in type(result).__name__), None)
    # The problem and the verdict head the section, so they are not repeated among its tables.
    if verdict and str(blocks[-1]).startswith(verdict.upper()):
        blocks = blocks[:-1]
    return {
        "title": title or kind or "Exact posterior",
        "problem": stated,
        "counts": _counts(problem),
        "verdict": verdict,
        "reason": getattr(result, "reason", ""),
        "tables": to_html(block for block in blocks if block != stated),
        "rows": [_images(row) for row in in_rows(pictures)] if pictures else [],
    }


def _counts(problem: Any) -> str:
    """Every count, which the printed tables may cut short or leave out."""
    columns: tuple[Sequence[Any], ...]
    if isinstance(problem, Die):
        header, columns = ["face", "count"], (problem.faces, problem.counts)
    elif isinstance(problem, Coins):
        header, columns = ["group", "heads", "tails"], (problem.names, problem.heads, problem.tails)
    else:
        return ""
    kept = zip(*(column[:MAX_COUNTS] for column in columns), strict=True)
    rows = [(name, *(f"{count:,}" for count in counts)) for name, *counts in kept]
    return to_html([Table(header, rows, omitted=len(columns[0]) - len(rows))])


def _images(row: list[Panel]) -> list[dict[str, str]]:
    images, size = [], (5.4 if len(row) > 1 else 7.5, max(picture.height for picture in row))
    for picture in row:
        with house_style("svg"):
            figure, svg = Figure(size, layout="constrained"), io.BytesIO()
            title = picture.draw(figure.subplots()).get_title("left").replace("\n", " ")
            write_figure(figure, svg, "svg")
        images.append(
            {
                "source": "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode(),
                "alt": f"{title.removesuffix('.')}. {picture.description}".removeprefix(". "),
                "caption": picture.description,
            }
        )
    return images


def _versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"obverse": __version__, "Python": platform.python_version(), **libraries}


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["text"] = lambda value: printable(str(value))
    source = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    return environment.from_string(source)
