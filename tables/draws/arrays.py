"""Draws in xarray's containers, which both generations of ArviZ use."""

from typing import IO, Any

import numpy as np

from ...problems.validation import shown
from ..cells import as_text
from .file import NUMERIC, DrawFile
from .weights import names_weights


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

    # A variable whose units are "days" stays a number, unless xarray stored it as a duration.
    options = {"decode_timedelta": xr.coders.CFTimedeltaCoder(decode_via_units=False)}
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
    library = posterior.attrs.get("modeling_interface", posterior.attrs.get("inference_library"))
    statistics = groups.get("sample_stats", {})
    posterior = _in_chains(_with_weights(posterior, statistics))
    variables, axes, dims = {}, {}, {}
    for key, array in posterior.data_vars.items():
        if not {"chain", "draw"} <= set(array.dims) or array.dtype.kind not in NUMERIC:
            continue
        name = str(key)
        array = array.transpose("chain", "draw", ...)
        variables[name] = array.to_numpy()
        dims[name] = tuple(map(str, array.dims[2:]))
        labels = [_labels(array[dim]) for dim in array.dims[2:]]
        if any(labels):
            axes[name] = labels
    if not variables:
        raise ValueError(f"none of {shown(list(posterior.data_vars))} holds numeric draws")
    diverging = statistics.get("diverging")
    divergences = None if diverging is None else int(diverging.sum())
    return DrawFile(variables, True, axes, divergences, dims, library)


def _with_weights(posterior: Any, statistics: Any) -> Any:
    """Weights that are kept as a coordinate or a statistic, as variables, so that they are seen."""
    names = [name for name in posterior.coords if names_weights(name)]
    posterior = posterior.reset_coords([name for name in names if name not in posterior.indexes])
    for name in statistics:
        if names_weights(name):
            posterior = posterior.assign({f"{name}__": statistics[name]})
    return posterior


def _labels(coordinate: Any) -> list[str] | None:
    """The labels as text; None for 0, 1, ..., which xarray gives to an axis without labels."""
    values = coordinate.to_numpy()
    if values.dtype.kind in "iu" and np.array_equal(values, np.arange(len(values))):
        return None
    # An index keeps dates as dates, where NumPy would give a count of nanoseconds.
    labels = coordinate.to_index() if values.dtype.kind in "mM" else values
    return [as_text(each.decode() if isinstance(each, bytes) else each) for each in labels]


def _in_chains(dataset: Any) -> Any:
    """The same data with the dimensions "chain" and "draw", in the order of sampling."""
    if "draw" not in dataset.dims:
        if "sample" not in dataset.dims:
            raise ValueError(
                f"cannot tell which of the dimensions {list(dataset.dims)} holds the draws: "
                "name them 'chain' and 'draw'"
            )
        dataset = _unstacked(_in_order(dataset, "sample"))
    dataset = _in_order(dataset, "draw")
    if "chain" in dataset.dims:
        return dataset
    return dataset.drop_vars("chain", errors="ignore").expand_dims("chain")


def _in_order(dataset: Any, dim: str) -> Any:
    """Shuffled draws hide their autocorrelation, so they are sorted if each has its own number."""
    numbers = dataset.indexes.get(dim)
    if numbers is None or numbers.dtype.kind not in "iuf" or not numbers.is_unique:
        return dataset
    return dataset if numbers.is_monotonic_increasing else dataset.sortby(dim)


def _unstacked(dataset: Any) -> Any:
    levels = [
        n for n in ("chain", "draw") if n in dataset.coords and dataset[n].dims == ("sample",)
    ]
    if levels:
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
