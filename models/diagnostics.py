"""The only caller of ArviZ. Its generations differ in defaults, so options are spelled out."""

from collections.abc import Mapping
from typing import Any

import arviz as az
import numpy as np
import xarray as xr

from ..problems import Array
from .quiet import quiet


def ess(series: Array) -> float:
    """The effective sample size for the mean of a (chain, draw) series; NaN if it is constant."""
    if series.shape[1] < 4 or not np.ptp(series) > 0:
        return np.nan
    with quiet():
        return float(az.ess(series / np.ptp(series), method="mean"))


def standard_error(series: Array) -> float:
    """The Monte Carlo error of the mean of a (chain, draw) series; NaN if it is constant."""
    return float(series.std() / np.sqrt(ess(series)))


def rhat(series: Array) -> float:
    """The split R-hat of a (chain, draw) series or of its size, whichever is larger.

    Our series are near normal already, so ranking them would only take time. NaN if constant.
    """
    if len(series) == 1:  # ArviZ wants two chains, even though it splits them
        series = series[0, : series.shape[1] // 2 * 2].reshape(2, -1)
    if series.shape[1] < 4 or not np.ptp(series) > 0:
        return np.nan
    with quiet():
        return float(max(az.rhat(x, method="split") for x in (series, abs(series - series.mean()))))


def psis_loo(log_likelihood: Array) -> tuple[Array, Array]:
    """Each observation's leave-one-out log score and Pareto k, from (chain, draw, observation)."""
    groups: dict[str, Any] = {
        "posterior": {"dummy": (("chain", "draw"), log_likelihood[..., 0])},
        "log_likelihood": {"y": (("chain", "draw", "observation"), log_likelihood)},
    }
    with quiet():
        result = az.loo(inference_data(groups, {}), pointwise=True, var_name="y", reff=1.0)
    scores = result.elpd_i if hasattr(result, "elpd_i") else result.loo_i
    return np.ravel(scores), np.ravel(result.pareto_k)


def inference_data(
    groups: Mapping[str, Mapping[str, tuple[tuple[str, ...], Array]]],
    labels: Mapping[str, Any],
    attributes: Mapping[str, Any] | None = None,
) -> Any:
    """What `pm.sample` returns on this stack, from {group: {variable: (dims, values)}}."""
    datasets = {}
    for group, variables in groups.items():
        dataset = xr.Dataset(variables, attrs=attributes)
        sizes = dataset.sizes.items()
        datasets[group] = dataset.assign_coords({d: labels.get(d, np.arange(n)) for d, n in sizes})
    if hasattr(az, "from_datatree"):
        return az.InferenceData(**datasets)
    return xr.DataTree.from_dict(datasets)
