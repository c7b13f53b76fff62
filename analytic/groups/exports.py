"""An experiment's result, unrounded: as plain values for JSON, and as the columns of a table."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ...display import plain
from ...problems import Array
from ..distributions import Distribution
from ..summary import interval_columns
from .baseline import or_none

BY_DEFAULT = 1_000
"""More groups than this are ranked, and exported with their contrasts, only on request."""


def to_dict(experiment: Any) -> dict[str, Any]:
    """Lists beside `names`."""
    post, mass = experiment.posterior, experiment.mass
    opening = {
        "title": experiment.title,
        "mismatch": experiment.mismatch and asdict(experiment.mismatch),
        "overdispersion": experiment.overdispersion and _overdispersion(experiment),
        "headline": experiment.headline,
    }
    summary = {key: value for key, value in opening.items() if value}
    summary |= plain(post.problem.to_dict())
    impossible = post.log_evidence == -np.inf
    summary |= {"method": post.method, "evidence_is_zero": impossible}
    summary |= {"log_evidence": post.log_evidence, "mle": or_none(post.mle)}
    summary["has_data"] = post.has_data.tolist()
    if not np.isnan(post.log_sequence_evidence):
        summary["log_sequence_evidence"] = post.log_sequence_evidence
    if impossible:
        return summary

    summary |= {name: plain(_estimate(post, name)) for name in ("mean", "std", "median")}
    summary["mass"] = mass
    summary |= {name: plain(_estimate(post, name, mass)) for name in ("eti", "hdi")}
    solved = post.with_posteriors
    summary["map"] = _padded(or_none(solved.map) if solved else [], post.has_posterior)
    if post.problem.pooling != "partial" and len(post.names) <= BY_DEFAULT and solved is post:
        summary["posterior"] = str(post.as_prior())
    summary |= {name: _describe(d, mass) for name, d in post.hyperparameters().items()}
    if experiment.ranking:
        summary["lowest"] = experiment.lowest
        summary |= {name: or_none(column) for name, column in experiment.ranking.items()}
    above, contrasts = experiment.exported_contrasts
    if contrasts:
        summary |= {"baseline": experiment.baseline, "p_above_baseline": above}
        summary["contrasts"] = contrasts
    if len(post.names) == 2:
        for each in experiment.contrasts().values():
            summary |= {name: contrast.to_dict(mass) for name, contrast in each.items()}
    summary["notes"] = experiment.notes()
    return summary


def columns(experiment: Any) -> dict[str, Any]:
    """One row for each group, or for dice each face of each group."""
    post = experiment.posterior
    table: dict[str, Any] = post.likelihood.labels() | post.likelihood.columns()
    table |= {name: np.ravel(_estimate(post, name)).tolist() for name in ("mean", "std")}
    for name in ("eti", "hdi"):
        regions = _estimate(post, name, experiment.mass)
        if isinstance(regions, np.ndarray):
            regions = regions.reshape(-1, 2)
        elif "face" in table:
            regions = [region for row in regions for region in row]
        table |= interval_columns(name, regions)
    if not post.has_data.all():
        rows_per_group = len(table["mean"]) // len(post.names)
        table["has_data"] = post.has_data.repeat(rows_per_group).tolist()
    table |= {name: or_none(column) for name, column in (experiment.ranking or {}).items()}
    above, contrasts = experiment.exported_contrasts
    if contrasts:
        table["p_above_baseline"] = above
    for name, estimates in contrasts.items():
        table |= {f"{name}_{key}": column for key, column in estimates.items()}
    if experiment.is_overdispersed:
        found = _overdispersion(experiment)
        table["dispersion"] = found["dispersion"]
        table |= {f"overdispersed_{key}": found[key] for key in ("mean", "p_best") if key in found}
    return table


def _overdispersion(experiment: Any) -> dict[str, Any]:
    """The test and, if it fails, the figures that allow for it."""
    summary: dict[str, Any] = experiment.overdispersion.to_dict()
    if not experiment.is_overdispersed or experiment.posterior.log_evidence == -np.inf:
        return summary
    means, lowest = experiment.overdispersion.means, experiment.lowest
    figures = {"mean": means.mean(), "median": means.median(), "eti": means.eti(experiment.mass)}
    if experiment.ranking:
        figures |= {"p_best": means.p_best(lowest), "expected_loss": means.expected_loss(lowest)}
    summary["method"] = means.meaning
    has_data = experiment.posterior.has_data
    return summary | {key: _padded(plain(values), has_data) for key, values in figures.items()}


def _estimate(post: Any, method: str, *arguments: Any) -> Any:
    """An estimate for each group, which is None for one that has no posterior."""
    solved = post.with_posteriors
    return _padded(getattr(solved, method)(*arguments) if solved else [], post.has_posterior)


def _padded(values: Any, present: Array) -> Any:
    """The values of the groups that are `present`, with None for each of the others."""
    if present.all():
        return values
    remaining = iter(plain(values))
    return [next(remaining) if is_present else None for is_present in present]


def _describe(d: Distribution, mass: float) -> Any:
    centre = {"mean": d.mean(), "std": d.std(), "median": d.median()}
    return plain({**centre, "eti": d.eti(mass), "hdi": d.hdi(mass)})
