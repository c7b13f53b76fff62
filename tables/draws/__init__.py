"""Someone's draws, from files or from any sampler's objects, none of which is imported."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...problems.validation import shown
from ..formats.sources import PARQUET, ZIP, binary, decoded, naming, signature, source_name
from .arrays import from_idata, read_netcdf
from .file import DrawFile, numeric_array, unlabelled
from .frames import CHAIN, DRAW, from_frame, stacked
from .samplers import from_sampler
from .text import read_text
from .weights import unweighted

__all__ = ["DrawFile", "as_draws", "from_frame", "from_idata", "read_draws"]

Path = str | os.PathLike[str]


def as_draws(samples: Any, expected: Collection[str] = ()) -> DrawFile:
    """The draws in files, ArviZ data, a table, a dict, an array, or a sampler's own result.

    Parameters
    ----------
    samples
        Any of those.
    expected
        Names that are the model's variables, even if they read like "draw" or "weight".

    Returns
    -------
    DrawFile

    Raises
    ------
    ValueError
        If `samples` is none of these, holds no draws, or holds weighted ones.

    Examples
    --------
    >>> as_draws({"beta.1": [0.1, 0.2, 0.3], "beta.2": [4, 5, 6]}).variables["beta"].shape
    (3, 2)
    """
    first = samples[0] if isinstance(samples, list | tuple) and samples else samples
    if isinstance(first, str | os.PathLike) or hasattr(first, "read"):
        return read_draws(samples, expected)
    return unweighted(_from_object(samples, expected), expected)


def _from_object(samples: Any, expected: Collection[str]) -> DrawFile:
    if isinstance(samples, DrawFile):
        return samples
    if type(samples).__module__.partition(".")[0] in ("arviz", "xarray"):
        return from_idata(samples)
    if (file := from_sampler(samples)) is not None:
        return file
    if hasattr(samples, "collect_schema") and hasattr(samples, "lazy"):  # Polars
        samples = samples.lazy().collect()
    if hasattr(samples, "to_pandas") and hasattr(samples, "columns"):  # Polars or Arrow
        samples = samples.to_pandas()
    if hasattr(samples, "iloc"):
        return _from_pandas(samples, expected)
    if fields := getattr(getattr(samples, "dtype", None), "names", None):  # This is a record array.
        samples = {name: samples[name] for name in fields}
    if isinstance(samples, Mapping):
        return _from_mapping(samples, expected)
    return unlabelled(numeric_array(samples))


def _from_pandas(table: Any, expected: Collection[str]) -> DrawFile:
    """A plain Series is an array, whatever its name, and its index may still show its order."""
    if table.ndim == 1 and table.index.nlevels == 1:
        table = table.to_frame(name=0)
    return from_frame(table, expected=expected)


def _from_mapping(samples: Mapping[Any, Any], expected: Collection[str]) -> DrawFile:
    if samples and all(hasattr(values, "dims") for values in samples.values()):
        import xarray as xr

        return from_idata(xr.Dataset(samples))
    arrays = {str(key): values for key, values in samples.items()}
    numbering = {*CHAIN, *DRAW}.intersection(arrays).difference(expected)
    if numbering and all(np.ndim(values) == 1 for values in arrays.values()):
        import pandas as pd

        return from_frame(pd.DataFrame(arrays), expected=expected)
    if numbering.intersection(CHAIN):
        raise ValueError(
            "beside a key for the chain, every key must hold one number for each draw: give each "
            "entry its own key, such as 'theta[0]', or shape the arrays (chain, draw, ...)"
        )
    variables, axes = stacked({name: numeric_array(values) for name, values in arrays.items()})
    return DrawFile(variables, False, axes)


def read_draws(paths: Path | Sequence[Path], expected: Collection[str] = ()) -> DrawFile:
    """Read draws from NetCDF, CmdStan's CSV, plain CSV, Parquet or .npy.

    Parameters
    ----------
    paths
        A file, or several whose chains are put side by side. "-" is standard input.
        The content tells the format, whatever the suffix.
    expected
        As in `as_draws`.

    Returns
    -------
    DrawFile

    Raises
    ------
    ValueError
        If a file holds no draws or weighted ones, or the files do not fit together.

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
    files = []
    for source in sources:
        name = source_name(source)
        with naming(name):
            files.append((name, unweighted(_read(source, expected), expected)))
    return files[0][1] if len(files) == 1 else _side_by_side(files)


def _read(source: Any, expected: Collection[str]) -> DrawFile:
    if isinstance(source, str | os.PathLike) and os.path.isdir(os.path.expanduser(source)):
        raise ValueError("this is a folder: give the file of draws in it, or one for each chain")
    with binary(source) as file:
        start = signature(file)
        if start == b"\x93NUM":
            return unlabelled(np.load(file, allow_pickle=False))
        if start in (b"\x89HDF", b"CDF\x01", b"CDF\x02"):
            return read_netcdf(file, classic=start.startswith(b"CDF"))
        if start == PARQUET:
            import pandas as pd

            return from_frame(pd.read_parquet(file), expected=expected)
        if start == ZIP or start.startswith(b"\x80"):
            raise ValueError(
                "archives, workbooks and pickles are not read: use NetCDF, CSV or .npy"
            )
        with decoded(file) as text:
            return read_text(text, expected)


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
    divergences = sum(counts) if counts else None
    return replace(first, variables=variables, labelled=labelled, divergences=divergences)


def _check_alike(name: str, first: DrawFile, other: str, file: DrawFile) -> None:
    def differ(what: str, ours: object, theirs: object) -> None:
        if ours != theirs:
            raise ValueError(
                f"the {what} differ: {name} has {shown(ours)} and {other} has {shown(theirs)}"
            )

    differ("variables", sorted(first.variables), sorted(file.variables))
    differ("dims", first.dims, file.dims)
    differ("labels", first.axes, file.axes)
    for key in first.variables:
        ours, theirs = _shape_of_chain(first, key), _shape_of_chain(file, key)
        differ("chains' lengths", sum(ours[:1]), sum(theirs[:1]))
        differ(f"shapes of {key or 'the draws'}", ours, theirs)
    differ("named axes", first.labelled, file.labelled)


def _shape_of_chain(file: DrawFile, name: str) -> tuple[int, ...]:
    shape = file.variables[name].shape
    return shape[1:] if file.labelled else shape
