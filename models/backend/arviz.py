"""The only calls to ArviZ, whose interface differs between the two PyMC stacks."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ...problems import Array
from .quiet import loading

if TYPE_CHECKING:
    import arviz
    import xarray

InferenceData: TypeAlias = "arviz.InferenceData | xarray.DataTree"


def psis_loo(log_likelihood: Array) -> tuple[Array, Array]:
    """Each observation's leave-one-out log score and Pareto k, from (chain, draw, observation)."""
    from scipy.special import logsumexp

    az = _arviz()
    columns = log_likelihood.reshape(-1, log_likelihood.shape[-1]).T
    # `az.loo` would warn of a high k, which the callers report in their own words.
    with np.errstate(all="ignore"):
        if hasattr(az, "from_datatree"):
            log_weights, pareto_k = az.psislw(-columns, reff=1.0)
        else:
            on_arrays = import_module("arviz_stats.base").array_stats  # This is ArviZ 1.
            log_weights, pareto_k = on_arrays.psislw(columns, r_eff=1.0, axis=-1)
    return logsumexp(log_weights + columns, axis=-1), np.ravel(pareto_k)


def inference_data(
    groups: Mapping[str, Mapping[str, tuple[tuple[str, ...], Array]]],
    labels: Mapping[str, Any],
    attributes: Mapping[str, Any] | None = None,
) -> InferenceData:
    """What `pm.sample` returns on this stack, from {group: {variable: (dims, values)}}."""
    import xarray as xr

    datasets, az = {}, _arviz()
    for group, variables in groups.items():
        dataset = xr.Dataset(variables, attrs=attributes)
        sizes = dataset.sizes.items()
        datasets[group] = dataset.assign_coords({d: labels.get(d, np.arange(n)) for d, n in sizes})
    if hasattr(az, "from_datatree"):
        return az.InferenceData(**datasets)
    return xr.DataTree.from_dict(datasets)


@cache
def _arviz() -> Any:
    with loading():
        import arviz

    return arviz
