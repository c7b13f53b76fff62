"""Draws in xarray's containers, which both generations of ArviZ use."""

from typing import IO, Any

import numpy as np

from ...problems.validation import shown
from ..cells import as_text
from .file import NUMERIC, DrawFile


def from_idata(idata: Any) -> DrawFile:
    """The posterior draws in an InferenceData, a DataTree, a Dataset or a DataArray.

    The dimensions are "chain" and "draw" in any order, "draw" alone, or a stacked "sample".

    Examples
    --------
    >>> import xarray as xr
    >>> theta = xr.DataArray(np.zeros((100, 4)), dims=["draw", "chain"], name="theta")
    >>> from_idata(theta).variables["theta"].shape
    (4, 100)
    """
    if hasattr(idata, "dims") and not hasattr(idata, "data_vars"):
        return _from_groups({"posterior": idata.to_dataset(name=idata.name or "")})
    if hasattr(idata, "children"):
        nodes = {"": idata, **idata.children}
        return _from_groups({name: node.to_dataset() for name, node in nodes.items()})
    if hasattr(idata, "data_vars"):
        return _from_groups({"posterior": idata})
    if callable(getattr(idata, "groups", None)):
        return _from_groups({name: idata[name] for name in idata.groups()})
    raise ValueError(f"{shown(idata)} is not ArviZ or xarray data")


def read_netcdf(file: IO[bytes], *, classic: bool) -> DrawFile:
    """The posterior draws in a NetCDF file. The `classic` format has no groups."""
    import xarray as xr

    options = {"decode_times": False, "decode_timedelta": False}
    try:
        if classic:
            return from_idata(xr.load_dataset(file, engine="scipy", **options))
        groups = xr.open_groups(file, engine="h5netcdf", phony_dims="access", **options)
        try:
            return _from_groups({path.strip("/"): group for path, group in groups.items()})
        finally:
            for group in groups.values():
                group.close()
    except (OSError, LookupError) as error:
        raise ValueError(f"cannot read this as NetCDF: {error}") from None


def _from_groups(groups: dict[str, Any]) -> DrawFile:
    posterior = groups.get("posterior", groups.get(""))
    if posterior is None or not posterior.data_vars:
        held = [name for name, group in groups.items() if group.data_vars]
        raise ValueError(f"there are no posterior draws; the groups with data are {held}")
    posterior = _in_chains(posterior)
    variables, axes = {}, {}
    for name, array in posterior.data_vars.items():
        if {"chain", "draw"} <= set(array.dims) and array.dtype.kind in NUMERIC:
            variables[str(name)] = array.transpose("chain", "draw", ...).to_numpy()
            dims = [dim for dim in array.dims if dim not in ("chain", "draw")]
            if any(labels := [_labels(array[dim].to_numpy().tolist()) for dim in dims]):
                axes[str(name)] = labels
    if not variables:
        raise ValueError(f"none of {shown(list(posterior.data_vars))} holds numeric draws")
    diverging = groups.get("sample_stats", {}).get("diverging")
    return DrawFile(variables, True, axes, None if diverging is None else int(diverging.sum()))


def _labels(coordinates: list[Any]) -> list[str] | None:
    # xarray gives 0, 1, ... for an axis without labels, and ArviZ stores the same.
    return None if coordinates == list(range(len(coordinates))) else list(map(as_text, coordinates))


def _in_chains(dataset: Any) -> Any:
    """The same data with the dimensions "chain" and "draw"."""
    if "draw" not in dataset.dims:
        if "sample" not in dataset.dims:
            raise ValueError(
                f"cannot tell which of the dimensions {list(dataset.dims)} holds the draws: "
                "name them 'chain' and 'draw'"
            )
        dataset = _unstacked(dataset)
    if "chain" in dataset.dims:
        return dataset
    return dataset.drop_vars("chain", errors="ignore").expand_dims("chain")


def _unstacked(dataset: Any) -> Any:
    levels = [
        n for n in ("chain", "draw") if n in dataset.coords and dataset[n].dims == ("sample",)
    ]
    if levels:
        # Shuffled draws would hide their autocorrelation.
        dataset = dataset.sortby(levels)
    if "sample" in dataset.indexes:
        dataset = dataset.reset_index("sample")
    if len(levels) == 2:
        stacked = dataset.set_index(sample=levels)
        index = stacked.indexes["sample"]
        if index.is_unique and len(index) == np.prod(index.levshape):
            return stacked.unstack("sample")
    # A subset of the draws fills no grid, so its chains are laid end to end.
    return dataset.drop_vars(["chain", "draw"], errors="ignore").rename(sample="draw")
