"""Someone's draws, from files or from any sampler's objects, none of which is imported."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...problems.validation import shown
from ..formats.sources import PARQUET, ZIP, binary, decoded, naming, signature, source_name
from .arrays import from_idata, read_netcdf
from .file import DrawFile, unlabelled
from .frames import CHAIN, from_frame, stacked
from .text import read_text

__all__ = ["DrawFile", "as_draws", "from_frame", "from_idata", "read_draws"]

Path = str | os.PathLike[str]


def as_draws(samples: Any) -> DrawFile:
    """The draws in files, ArviZ data, a table, a dict, an array, or a sampler's own result.

    Returns
    -------
    DrawFile

    Raises
    ------
    ValueError
        If `samples` is none of these, or holds no draws.

    Examples
    --------
    >>> as_draws({"beta.1": [0.1, 0.2, 0.3], "beta.2": [4, 5, 6]}).variables["beta"].shape
    (3, 2)
    """
    if isinstance(samples, DrawFile):
        return samples
    first = samples[0] if isinstance(samples, list | tuple) and samples else samples
    if isinstance(first, str | os.PathLike) or hasattr(first, "read"):
        return read_draws(samples)
    if type(samples).__module__.partition(".")[0] in ("arviz", "xarray"):
        return from_idata(samples)
    if (file := _from_sampler(samples)) is not None:
        return file
    if hasattr(samples, "collect_schema") and hasattr(samples, "lazy"):
        samples = samples.lazy().collect()
    if hasattr(samples, "columns") or getattr(getattr(samples, "index", None), "nlevels", 1) > 1:
        return from_frame(samples.to_pandas() if hasattr(samples, "to_pandas") else samples)
    if names := getattr(getattr(samples, "dtype", None), "names", None):
        samples = {name: samples[name] for name in names}
    return _from_mapping(samples) if isinstance(samples, Mapping) else unlabelled(_array(samples))


def _from_sampler(result: Any) -> DrawFile | None:
    """Each sampler's result is known by a method of its own."""
    kind = type(result)
    if hasattr(kind, "get_sampler_stats"):  # PyMC's MultiTrace
        names = [name for name in result.varnames if not name.endswith("__")]
        chains = {name: result.get_values(name, combine=False, squeeze=False) for name in names}
        known = "diverging" in result.stat_names
        return _from_chains(chains, result.get_sampler_stats("diverging") if known else None)
    if hasattr(kind, "get_extra_fields"):  # NumPyro's MCMC
        chains = result.get_samples(group_by_chain=True)
        return _from_chains(chains, result.get_extra_fields().get("diverging"))
    if hasattr(kind, "draws_pd"):  # CmdStanPy's CmdStanMCMC
        return from_frame(result.draws_pd())
    if hasattr(kind, "get_chain"):  # emcee's sampler or backend
        walkers = _array(result.get_chain()).swapaxes(0, 1)
        places = getattr(result, "parameter_names", None) or {"": slice(None)}
        return DrawFile({name: walkers[..., at] for name, at in places.items()}, ensemble=True)
    return None


def _from_chains(chains: Mapping[str, Any], diverging: Any) -> DrawFile:
    divergences = None if diverging is None else int(np.asarray(diverging).sum())
    return DrawFile({name: _array(each) for name, each in chains.items()}, divergences=divergences)


def _from_mapping(samples: Mapping[Any, Any]) -> DrawFile:
    if samples and all(hasattr(values, "dims") for values in samples.values()):
        import xarray as xr

        return from_idata(xr.Dataset(samples))
    if any(key in CHAIN for key in samples):
        import pandas as pd

        return from_frame(pd.DataFrame(samples))
    variables, axes = stacked({str(key): _array(values) for key, values in samples.items()})
    return DrawFile(variables, False, axes)


def _array(values: Any) -> NDArray[Any]:
    try:
        return unlabelled(np.asarray(values)).variables[""]
    except (TypeError, ValueError):
        raise ValueError(
            "draws must be ArviZ data, a file, a table, a dict or an array of numbers, with "
            f"chains of one length, not {shown(values)}"
        ) from None


def read_draws(paths: Path | Sequence[Path]) -> DrawFile:
    """Read draws from NetCDF, CmdStan's CSV, plain CSV, Parquet or .npy.

    Parameters
    ----------
    paths
        A file, or several whose chains are put side by side. "-" is standard input.
        The content tells the format, whatever the suffix.

    Returns
    -------
    DrawFile

    Raises
    ------
    ValueError
        If a file holds no draws, or the files do not fit together.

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
    return DrawFile(variables, labelled, first.axes, sum(counts) if counts else None)


def _check_alike(name: str, first: DrawFile, other: str, file: DrawFile) -> None:
    def differ(what: str, ours: object, theirs: object) -> None:
        if ours != theirs:
            raise ValueError(
                f"the {what} differ: {name} has {shown(ours)} and {other} has {shown(theirs)}"
            )

    differ("variables", sorted(first.variables), sorted(file.variables))
    differ("labels", first.axes, file.axes)
    for key in first.variables:
        ours, theirs = (part.variables[key].shape[part.labelled :] for part in (first, file))
        differ("chains' lengths", sum(ours[:1]), sum(theirs[:1]))
        differ(f"shapes of {key or 'the draws'}", ours, theirs)
    differ("named axes", first.labelled, file.labelled)
