"""A prior as a variable of a PyMC model."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms

from ..problems import Array, Point, Prior
from .nuts.pieces import normaliser
from .priors import case
from .recipe import Recipe


@dataclass(frozen=True)
class Belief:
    """A prior as point masses and a slab of densities, each with its probability."""

    atoms: dict[Any, float]
    slab: list[tuple[float, Prior]]

    @classmethod
    def of(cls, components: list[tuple[float, Prior]]) -> Self:
        """Sort a prior's weighted components into the two kinds."""
        atoms: dict[Any, float] = defaultdict(float)
        for weight, part in components:
            if isinstance(part, Point):
                atoms[part.value] += weight
        return cls(dict(atoms), [pair for pair in components if not isinstance(pair[1], Point)])

    def component_of(self, theta: Array) -> Array:
        """The position of each θ among the point masses; one past the last if it is on none."""
        index = {value: position for position, value in enumerate(self.atoms)}
        die = isinstance(next(iter(index)), tuple)
        keys = map(tuple, theta.reshape(-1, theta.shape[-1]).tolist()) if die else theta.flat
        found = [index.get(key, len(index)) for key in keys]
        return np.reshape(found, theta.shape[:-1] if die else theta.shape)

    def variable(self, name: str, dims: str | None = None, groups: int | None = None) -> Recipe:
        """The recipe for a variable with this prior, or for one in each of several `groups`."""
        shape = {"shape": (groups,)} if groups else {}
        given: dict[str, Any] = {"name": name, "dims": dims}
        if self.slab:
            weights, parts = zip(*self.slab, strict=True)
            dists = {f"part{index}": _dist(part, shape) for index, part in enumerate(parts)}
            mixture = Recipe(_mixture, w=np.divide(weights, sum(weights)), **shape, **dists)
            ends = np.array([case(part).support for part in parts])
            given["dist"] = mixture if len(parts) > 1 else dists["part0"]
            given["support"] = np.array([ends.min(), ends.max()])
        if not self.atoms:
            return Recipe(_continuous, **given)
        chances = [*self.atoms.values(), *([sum(weights)] if self.slab else [])]
        values = np.array([*self.atoms])
        return Recipe(_with_atoms, atoms=values, chances=np.array(chances), **shape, **given)


def _continuous(name: str, dims: str | None, dist: Any, support: Any) -> Any:
    interval = transforms.Interval(bounds_fn=lambda *_: (support[0], support[1]))
    transform = transforms.simplex if dist.owner.op.ndim_supp else interval
    axes = (dims,) if dims else None
    return pm.modelcontext(None).register_rv(dist, name, dims=axes, default_transform=transform)


def _with_atoms(
    name: str, dims: str | None, atoms: Any, chances: Any, shape: tuple[int, ...] = (), **slab: Any
) -> Any:
    """A mixture with point masses has no density, so the choice of component is explicit."""
    atoms, count = pt.as_tensor(atoms), pt.as_tensor(atoms).type.shape[0]
    if count == 1 and not slab:
        return pm.Deterministic(name, atoms[0] * np.ones(shape), dims=dims)
    component = pm.Categorical("component", chances, dims=dims if shape else None)
    theta = atoms[pt.minimum(component, count - 1)]
    if slab:
        theta = pt.where(component < count, theta, _continuous("slab", dims, **slab))
    return pm.Deterministic(name, theta, dims=dims)


def _mixture(w: Any, shape: tuple[int, ...] | None = None, **parts: Any) -> Any:
    return pm.Mixture.dist(w, [*parts.values()], shape=shape)


def _dist(prior: Prior, shape: dict[str, Any]) -> Recipe:
    written = case(prior)
    numbers = dict(zip(written.numbers, written.values(), strict=True))
    if written.dist:
        return Recipe(written.dist, **numbers, **shape)
    found = normaliser(prior)
    constants = np.array([*written.support, found.log_integral, found.centre])
    return Recipe(_normalised, logp=written.logp, constants=constants, **numbers, **shape)


def _normalised(
    logp: Callable[..., Any], constants: Any, shape: tuple[int, ...] = (), **numbers: Any
) -> Any:
    """A density between two bounds, divided by its integral there."""
    lower, upper, log_integral = constants[0], constants[1], constants[2]

    def log_density(theta: Any) -> Any:
        inside = logp(theta, **numbers) - log_integral
        return pt.where((lower <= theta) & (theta <= upper), inside, -np.inf)

    def start(*_: Any) -> Any:
        return constants[3] * pt.ones(shape)

    return pm.CustomDist.dist(logp=log_density, support_point=start, class_name="Cut", shape=shape)
