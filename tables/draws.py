"""Read someone's draws from files. Content, not suffix, tells the format."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..problems.validation import shown
from .draw_arrays import from_idata, read_netcdf
from .draw_file import DrawFile, unlabelled
from .draw_frames import from_frame
from .draw_text import read_text
from .sources import PARQUET, ZIP, binary, decoded, naming, signature, source_name

__all__ = ["DrawFile", "from_frame", "from_idata", "read_draws"]

Path = str | os.PathLike[str]


def read_draws(paths: Path | Sequence[Path]) -> DrawFile:
    """Read draws from NetCDF, CmdStan's CSV, plain CSV, Parquet or .npy.

    Parameters
    ----------
    paths
        A file, or several whose chains are put side by side. "-" is standard input.

    Examples
    --------
    >>> from io import StringIO
    >>> read_draws(StringIO("chain,theta\\n1,0.61\\n1,0.72\\n2,0.58\\n2,0.66")).variables
    {'theta': array([[0.61, 0.72],
           [0.58, 0.66]])}
    """
    sources = [paths] if isinstance(paths, str) or not isinstance(paths, Sequence) else paths
    if not sources:
        raise ValueError("no file of draws was given")
    files = [(source_name(source), _read(source)) for source in sources]
    return files[0][1] if len(files) == 1 else _side_by_side(files)


def _read(source: Any) -> DrawFile:
    with naming(source_name(source)), binary(source) as file:
        start = signature(file)
        if start == b"\x93NUM":
            return unlabelled(np.load(file, allow_pickle=False))
        if start in (b"\x89HDF", b"CDF\x01", b"CDF\x02"):
            return read_netcdf(file, classic=start.startswith(b"CDF"))
        if start == PARQUET:
            import pandas as pd

            return from_frame(pd.read_parquet(file))
        if start == ZIP or start.startswith(b"\x80"):
            raise ValueError(
                "archives, workbooks and pickles are not read: use NetCDF, CSV or .npy"
            )
        with decoded(file) as text:
            return read_text(text)


def _side_by_side(files: list[tuple[str, DrawFile]]) -> DrawFile:
    name, first = files[0]
    seen: dict[int, str] = {}
    for other, file in files:
        _check_alike(name, first, other, file)
        # A chain counted twice would pass for twice the evidence.
        content = hash(tuple(array.tobytes() for array in file.variables.values()))
        if content in seen:
            raise ValueError(f"{seen[content]} and {other} hold the same draws")
        seen[content] = other
    parts = [file for _, file in files]
    join: Any = np.concatenate if first.labelled else np.stack
    variables = {key: join([part.variables[key] for part in parts]) for key in first.variables}
    counts = [part.divergences for part in parts if part.divergences is not None]
    # A file that is one list of numbers can only be one chain.
    labelled = first.labelled or first.variables[""].ndim == 1
    return DrawFile(variables, labelled, first.coords, sum(counts) if counts else None)


def _check_alike(name: str, first: DrawFile, other: str, file: DrawFile) -> None:
    def differ(what: str, ours: object, theirs: object) -> None:
        if ours != theirs:
            raise ValueError(
                f"the {what} differ: {name} has {shown(ours)} and {other} has {shown(theirs)}"
            )

    differ("variables", sorted(first.variables), sorted(file.variables))
    differ("labels", first.coords, file.coords)
    for key in first.variables:
        ours, theirs = (part.variables[key].shape[part.labelled :] for part in (first, file))
        differ("chains' lengths", sum(ours[:1]), sum(theirs[:1]))
        differ(f"shapes of {key or 'the draws'}", ours, theirs)
    differ("named axes", first.labelled, file.labelled)
