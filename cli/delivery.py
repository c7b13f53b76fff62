"""Send a reply where the request says: to standard output, and to files."""

import json
import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from ..display import plain, to_text
from ..tables.output import check_writable, write_csv, write_draws
from .process import Status, write
from .reply import Reply
from .request import Request, spelled
from .terminal import note, working

_DESTINATIONS = ("output", "csv", "plot", "report")
_STDOUT = ("-", "/dev/stdout", "/dev/fd/1")
_SUFFIXES = {
    "CSV": ".csv",
    "TSV": ".tsv",
    "JSON": ".json",
    "HTML": ".html .htm",
    "NetCDF": ".nc .nc4 .netcdf",
    "Parquet": ".parquet",
    "a NumPy array": ".npy",
    "a workbook": ".xlsx .xls .ods",
    "a picture": ".png .svg .pdf .jpg",
    "an archive": ".gz .zip",
}
_FORMATS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def check_destinations(request: Request, table: str) -> None:
    """Refuse now what could not be written after the work, or would overwrite something of use.

    `table` names the option that takes the table. If that is not `--output`, the draws go there.
    """
    taken = {_identity(path): "an input" for path in _inputs(request)}
    if "json" in request:
        taken[_identity("-")] = "where --json goes"
    formats = {"output": "NetCDF", "report": "HTML", table: "CSV"}
    for name, path in request.pick(*_DESTINATIONS).items():
        option = f"{spelled(name)} {path}"
        if (place := _identity(path)) in taken:
            raise ValueError(f"{option} is also {taken[place]}: choose another name")
        taken[place] = f"where {spelled(name)} goes"
        if name == "plot":
            from ..plots.files import check_plot_path

            check_plot_path(path)
        elif (implied := _FORMATS.get(Path(path).suffix.lower())) not in (None, formats[name]):
            raise ValueError(f"{option} is named like {implied}, but would hold {formats[name]}")
        check_writable(_real(path))


def deliver(reply: Reply, request: Request, table: str) -> Status:
    """Print the reply and write its files. A file sent to standard output replaces the text."""
    paths = request.pick(*_DESTINATIONS)
    with working("Summarising", slow=not reply.data.is_small):
        columns = reply.columns() if table in paths else {}
        if "json" in request:
            values = plain(reply.to_json(request.notes), finite=True)
            text = json.dumps(values, allow_nan=False, indent=2)
        elif any(path in _STDOUT for path in paths.values()):
            text = ""
        else:
            text = to_text(reply.blocks())
    for remark in request.notes:
        note(remark)
    if text:
        write(sys.stdout, text)
    for name, path in paths.items():
        with working("Writing"), suppress(BrokenPipeError):
            if name == table:
                write_csv(_real(path), columns)
            elif name == "output":
                write_draws(reply.answers[0].result.idata, _real(path))
            else:
                _picture(name, _real(path), reply, request)
        if path not in _STDOUT:
            note(f"Wrote {path}.")
    return reply.status


def _picture(name: str, path: str, reply: Reply, request: Request) -> None:
    results, titles = reply.pictured()
    view = request.pick("mass", "lowest", "baseline", "split", "title")
    if name == "plot":
        from ..plots.files import save_plot

        save_plot(results, path, titles=titles, **view)
    else:
        from ..plots.report import write_report

        write_report(
            results,
            path,
            reading=reply.data.reading,
            command=shlex.join(request.words),
            notes=[*request.notes, *reply.sentences()],
            titles=titles,
            **view,
        )


def _inputs(request: Request) -> list[str | int]:
    """The files that the request reads. Standard input may be redirected from one."""
    samples = [path for matches in request.get("samples", ()) for path in matches]
    paths = [*request.get("file", ()), *samples]
    if paths.count("-") > 1:
        raise ValueError("standard input can be read only once, but - is given twice")
    if "-" in paths and sys.stdin is None:
        raise ValueError("- means standard input, which is closed")
    if "sampler" in request:
        paths.append(request["sampler"].file)
    # A model is named as FILE.py:name.
    paths += [
        name.rpartition(":")[0] for name in [*paths, *request.get("models", ())] if ".py:" in name
    ]
    # Standard input goes by its file descriptor, 0.
    return [0 if path == "-" else path for path in paths]


def _real(path: str) -> str:
    return "/dev/stdout" if path == "-" else path


def _identity(path: str | int) -> object:
    """What two names of one file share, whether links or not."""
    if path in _STDOUT:
        return _STDOUT
    try:
        status = os.stat(path)
    except OSError:
        return path if isinstance(path, int) else os.path.realpath(path)
    return status.st_dev, status.st_ino
