"""Any prior as a PyMC variable: mixtures, point masses, and densities that PyMC lacks."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms

from ...problems import Array, Prior, Updated
from ..priors.cases import before_update, case
from ..priors.mixtures import SplitPrior
from .likelihoods import Likelihood

Dims = tuple[str, ...]
Shape = tuple[Any, ...]


def variable(name: str, prior: Prior, likelihood: Likelihood, dims: Dims = ()) -> Any:
    """Add a variable with this prior to the current model.

    A prior with point masses has no density. It becomes a choice of `component` and a continuous
    `slab`, and the variable is a Deterministic of the two.
    """
    model = pm.modelcontext(None)
    split = SplitPrior.of(prior, model.coords["group"] if "group" in dims else ())
    shape = tuple(model.dim_lengths[dim] for dim in dims)
    if not len(split.points):
        return _continuous(name, split, likelihood, dims, shape)
    if split.is_certain:
        return pm.Deterministic(name, pt.full(shape, split.points[0]), dims=dims)

    count, has_slab = len(split.points), any(split.densities)
    chances = _unless_shared(split.chances if has_slab else split.chances[:, :count])
    component = pm.Categorical("component", chances, dims="group" if "group" in dims else None)
    value = pt.as_tensor(split.points)[pt.minimum(component, count - 1)]
    if has_slab:
        is_point = pt.shape_padright(component < count, value.ndim - component.ndim)
        slab = _continuous("slab", split.slab(), likelihood, dims, shape)
        value = pt.where(is_point, value, slab)
    return pm.Deterministic(name, value, dims=dims)


def _continuous(
    name: str, split: SplitPrior, likelihood: Likelihood, dims: Dims, shape: Shape
) -> Any:
    """A density or a mixture of them. Groups with densities of one family share one term."""
    # A term is the first or a later density of one family, in each group that has such a one.
    terms: dict[Any, dict[int, Prior]] = defaultdict(dict)
    for group, densities in enumerate(split.densities):
        seen: Counter[Any] = Counter()
        for part in densities:
            family = part if isinstance(part, Updated) else case(part).dist or part
            seen[family] += 1
            terms[family, seen[family]][group] = part

    # A group that lacks a term borrows another's density for it, with a weight of 0.
    dists, weights = [], np.zeros((len(split.densities), len(terms)))
    for column, term in enumerate(terms.values()):
        spare = next(iter(term.values()))
        parts = [term.get(group, spare) for group in range(len(split.densities))]
        dists.append(_distribution(parts, likelihood, shape))
        for group, part in term.items():
            weights[group, column] = split.densities[group][part]
    dist = dists[0]
    if len(dists) > 1:
        dist = pm.Mixture.dist(_unless_shared(weights), dists, shape=shape)
    model = pm.modelcontext(None)
    if len(dists) == 1 and transforms._default_transform(dist.owner.op, dist):
        return model.register_rv(dist, name, dims=dims)
    transform = transforms.simplex if "face" in dims else _interval(split)
    return model.register_rv(dist, name, dims=dims, default_transform=transform)


def _interval(split: SplitPrior) -> Any:
    """The transform for the least interval that holds each group's densities."""
    ends = [[case(before_update(part)[0]).support for part in row] for row in split.densities]
    lower, upper = _unless_shared(np.array([[np.min(row), np.max(row)] for row in ends])).T
    if np.isinf(upper).all():
        return transforms.log
    return transforms.Interval(bounds_fn=lambda *_: (lower, upper))


def _distribution(parts: list[Prior], likelihood: Likelihood, shape: Shape) -> Any:
    """One family, given each group's member of it."""
    prior = parts[0]
    original, earlier = before_update(prior)
    written = case(original)
    if written.dist and prior is original:
        rows = [case(part).numbers for part in parts]
        numbers = {key: _stacked([row[key] for row in rows]) for key in written.numbers}
        return written.dist(**numbers, shape=shape)

    found = likelihood.normaliser(prior)
    if prior is original:
        numbers = dict(zip(written.numbers, written.values(), strict=True))

        def logp(value: Any) -> Any:
            assert written.logp
            inside = (written.support[0] <= value) & (value <= written.support[1])
            return pt.where(inside, written.logp(value, **numbers) - found.log_integral, -np.inf)
    else:
        log_evidence = found.log_integral - likelihood.normaliser(original).log_integral

        def logp(value: Any) -> Any:
            before = pm.logp(_distribution([original], likelihood, shape), value)
            return before + likelihood.log_kernel(value, earlier) - log_evidence

    return _with_density(logp, np.asarray(found.centre, dtype=float), shape)


def _with_density(logp: Callable[[Any], Any], start: Array, shape: Shape) -> Any:
    """A distribution that has a density, but no random draws."""
    return pm.CustomDist.dist(
        start,
        logp=lambda value, start: logp(value),
        support_point=lambda rv, size, start: start * pt.ones(shape),
        signature="(k)->(k)" if start.ndim else "()->()",
        class_name="Density",
        shape=shape,
    )


def _stacked(numbers: list[Any]) -> Any:
    """One parameter of a family, as a vector over the groups unless they share it."""
    return pt.as_tensor(numbers[0] if len(numbers) == 1 else np.array(numbers)).astype("float64")


def _unless_shared(rows: Array) -> Array:
    """The rows of the groups, or the one row that they all share."""
    return rows[0] if len(rows) == 1 else rows
