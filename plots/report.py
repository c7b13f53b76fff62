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
from itertools import zip_longest
from typing import Any

import jinja2
from matplotlib.figure import Figure

from .. import __version__
from ..comparisons.ranking import Ranking
from ..display import Result, Table, printable, to_html
from ..problems import Counts
from ..tables.output import replacing
from .files import house_style, in_rows, write_figure
from .panels import MAX_PICTURED, Panel, View, panels, titled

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
    "Contrast": "Contrast",
    "Plan": "Plan",
    "SampleSize": "Sample size",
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

    Examples
    --------
    >>> import obverse as ob
    >>> write_report(ob.solve(ob.Coin(heads=7, tails=3)), os.devnull)
    """
    items, view = titled(result, titles), View(mass, lowest, baseline, split, title)
    with replacing(path) as draft:
        sections = [
            _section(name, item, view, pictures or [])
            for (name, item), pictures in zip_longest(items, panels(items, view))
        ]
        seeds = (getattr(item, "random_seed", None) for _, item in items)
        page = _template().render(
            title=title or (sections[0]["title"] if len(items) == 1 else f"{len(items):,} results"),
            opening=sections[0],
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


def _section(title: str | None, result: Any, view: View, pictures: list[Panel]) -> Any:
    experiment, verdict = view.experiment(result), getattr(result, "verdict", None)
    if experiment:
        blocks = experiment.blocks()
    else:
        takes_mass = "mass" in inspect.signature(result.blocks).parameters
        blocks = result.blocks(mass=view.mass) if takes_mass else result.blocks()
    problem = getattr(result, "problem", "")
    stated = str(problem)
    if isinstance(result, Ranking):  # Its models share the data, but not a prior.
        problem = result.entries[0].problem
        stated = problem.describe_data()
    test, headline = (experiment.mismatch, experiment.headline) if experiment else (None, None)
    warning = test.sentence if test and test.flagged else None
    headline = result.summary if isinstance(result, Ranking) else headline
    # These head the section, so they are not repeated among its tables.
    if verdict and str(blocks[-1]).startswith(verdict.upper()):
        blocks = blocks[:-1]
    kinds = [
        _KINDS[name] for each in type(result).__mro__ for name in _KINDS if name in each.__name__
    ]
    return {
        "title": title or next(iter(kinds), "Experiment" if headline else "Exact posterior"),
        "warning": warning,
        "headline": headline,
        "problem": stated,
        "counts": _counts(problem),
        "verdict": verdict,
        "reason": getattr(result, "reason", ""),
        "tables": to_html(block for block in blocks if block not in (stated, warning, headline)),
        "rows": [_images(row) for row in in_rows(pictures)],
    }


def _counts(problem: Any) -> str:
    """Every count, which the printed tables may cut short or leave out."""
    data = problem.data() if isinstance(problem, Counts) else {}
    if "names" in data and "faces" in data:
        columns = [
            ("group", data["names"]),
            *zip(data["faces"], zip(*data["counts"], strict=True), strict=True),
        ]
    else:
        titles = {"names": "group", "faces": "face", "counts": "count"}
        columns = [
            (titles.get(key, key), each) for key, each in data.items() if isinstance(each, list)
        ]
    if not columns:
        return ""
    kept = zip(*(column[:MAX_COUNTS] for _, column in columns), strict=True)
    rows = [(name, *(f"{count:,.15g}" for count in counts)) for name, *counts in kept]
    header = [title for title, _ in columns]
    return to_html([Table(header, rows, omitted=len(columns[0][1]) - len(rows))])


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
