"""Coins, dice and rates, alone or in groups."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, cast

import numpy as np
import pymc as pm

from ...problems import Array, ByGroup, Coins, Counts, Mixture, Prior
from ...problems.density import DensityProblem
from ...problems.priors.for_faces import in_face_order
from ..building.likelihoods import Likelihood
from ..choice import why_reparameterised
from ..nuts.points import PointTarget
from ..nuts.reparameterised.hierarchy import hierarchy_targets
from ..nuts.target import Parameters, Values
from ..nuts.textbook import Builder, textbook_target
from ..priors.mixtures import SplitPrior, weights_of
from ..user import as_problem
from .kind import DRAW, Components, Kind, Labelled
from .log_terms import in_double_precision, log_terms
from .rounding import constants_error, log_gamma_error, with_rounding


class CountsKind(Kind):
    """A problem with one parameter, or with one for each group.

    `rows` are its data: one row, or one for each group, as `likelihood` reads them.
    """

    problem: Counts

    def __init__(self, problem: Counts, build: Builder, likelihood: Likelihood, rows: Any) -> None:
        self.problem, self._build, self._likelihood = problem, build, likelihood
        self._rows = np.array(rows, float, ndmin=2)
        self._names = problem.axes.get("group", ())
        self._prior = SplitPrior.of(problem.prior, self._names)
        # Unpooled rows are a group each. Otherwise they all share one parameter, and are one group.
        self.has_group_axis = all("group" in each.dims for each in problem.parameters)
        self._data = self._rows[:, None] if self.has_group_axis else self._rows[None]
        self.groups = len(self._data)

    def model(self) -> pm.Model:
        return in_double_precision(self._build, self.problem)

    def density(self) -> DensityProblem:
        return cast(DensityProblem, as_problem(self.model()))

    def log_joint(self, values: Values) -> tuple[Array, Array]:
        joint, error = with_rounding(self._log_joint, values, self.problem.parameters)
        return joint, error + self.rounding()

    def log_constant(self) -> float:
        return float(self._likelihood.log_constant(self._data).sum())

    def rounding(self) -> float:
        copies = self.groups // len(self._prior.densities)
        densities = (part for row in self._prior.densities for part in row)
        return constants_error(self._likelihood, self._rows, [*densities], copies)

    def components(self) -> list[Components]:
        if not why_reparameterised(self.problem):
            target = textbook_target(self._build, self.problem)
            return [Components(target, target.rows, np.zeros(self.groups))]
        densities = self._densities(self._prior, self._data)
        return [*densities, self._point_masses()] if len(self._prior.points) else densities

    def counts(self) -> Array:
        return self._likelihood.counts(self._data)

    def log_likelihood(self, at: Parameters, groups: Array) -> Array:
        unconstrained = at.unconstrained[self._likelihood.parameter]
        return self._likelihood.log_observations(unconstrained, self._data[groups])

    def posterior(
        self, draws: Parameters, sample: Callable[[list[Components]], Values]
    ) -> Labelled:
        dims = {parameter.name: parameter.dims for parameter in self.problem.parameters}
        found = {name: ((*DRAW, *dims[name]), x) for name, x in draws.values.items()}
        for name, x in draws.unconstrained.items():
            if np.isfinite(x).all():
                found[f"{self._likelihood.link}_{name}"] = (*DRAW, *dims[name]), x
        if not len(self._prior.points) or self._prior.is_certain:
            return found
        # PyMC needs the model's own variables to predict from the draws.
        name = self._likelihood.parameter
        axes, value = found[name]
        component = self._prior.component_of(value)
        found["component"] = axes[: component.ndim], component
        if any(self._prior.densities):
            # Where a point is chosen the data say nothing of the slab, which keeps its prior.
            has_points = np.reshape(self._prior.chances[:, :-1].any(axis=1), (-1, 1, 1))
            no_data = np.where(has_points, 0, self._data)
            unused = sample(self._densities(self._prior.slab(), no_data))[name]
            at_point = (component < len(self._prior.points)).T
            found["slab"] = axes, np.where(at_point, unused.T, value.T).T
        return found

    def observed(self) -> Labelled:
        seen = self._likelihood.seen(self._rows).astype(int)
        return {self._likelihood.observed: ((*self.coords(),), seen if self._names else seen[0])}

    def predictive(self, values: Values, rng: np.random.Generator) -> Labelled:
        name, likelihood = self._likelihood.parameter, self._likelihood
        dims = next(each.dims for each in self.problem.parameters if each.name == name)
        by_row = values[name] if "group" in dims else values[name][:, :, None]
        new = likelihood.simulate(by_row, self._rows, rng)
        axes = *DRAW, *self.coords()
        return {likelihood.observed: (axes, new if self._names else new[:, :, 0])}

    def coords(self) -> Mapping[str, Any]:
        return {dim: list(labels) for dim, labels in self.problem.axes.items()}

    def _densities(self, prior: SplitPrior, data: Array) -> list[Components]:
        found, log_constants = [], self._likelihood.log_constant(data)
        for density, weights in prior.by_density(self.groups).items():
            groups = np.flatnonzero(weights)
            log_factors = np.log(weights[groups]) + log_constants[groups]
            targets = self._likelihood.targets(density, data[groups].sum(axis=1))
            found += [Components(target, groups, log_factors) for target in targets]
        return found

    def _point_masses(self) -> Components:
        prior, name = self._prior, self._likelihood.parameter
        chances = np.broadcast_to(prior.chances[:, :-1], (self.groups, len(prior.points)))
        groups, which = np.nonzero(chances)
        values = prior.points[which][None]
        counts = self.counts()[groups]
        at = Parameters({name: values}, {name: self._likelihood.unconstrain(values)})
        log_likelihoods = counts * np.where(counts > 0, self.log_likelihood(at, groups)[0], 0)
        log_orderings = self._likelihood.log_orderings(self._data)[groups]
        target = PointTarget(at, log_likelihoods.sum(axis=1))
        return Components(target, groups, np.log(chances[groups, which]) + log_orderings)

    def _log_joint(self, values: Values) -> Array:
        prior, value = self._prior, values[self._likelihood.parameter]
        if not len(prior.points):
            terms = log_terms(self._build, self.problem, values)
        else:
            component = prior.component_of(value)
            terms = log_terms(self._build, self.problem, {"slab": value, "component": component})
            # The slab's own variable integrates to 1 where a point is chosen.
            terms["slab"] = np.where(component < len(prior.points), 0, terms.get("slab", -np.inf))
        with np.errstate(invalid="ignore"):
            return np.asarray(sum(term.reshape(len(term), -1).sum(1) for term in terms.values()))


class HierarchyKind(CountsKind):
    """Partially pooled coins: one group, whose observations are each coin's heads and tails."""

    problem: Coins

    def log_joint(self, values: Values) -> tuple[Array, Array]:
        joint, error = super().log_joint(values)
        # Each group's Beta density has log Γ(α) + log Γ(β) and log Γ(κ), where κ is about 1/ρ.
        return joint, error + len(self._rows) * 2 * log_gamma_error(1 / values["rho"])

    def rounding(self) -> float:
        densities = [*weights_of(self.problem.prior), *weights_of(self.problem.rho_prior)]
        return constants_error(self._likelihood, self._rows, densities)

    def components(self) -> list[Components]:
        mu, rho = (weights_of(p).items() for p in (self.problem.prior, self.problem.rho_prior))
        return [
            Components.single(target, np.log(mu_weight * rho_weight) + self.log_constant())
            for (mu_prior, mu_weight), (rho_prior, rho_weight) in product(mu, rho)
            for target in hierarchy_targets(mu_prior, rho_prior, self._rows)
        ]

    def counts(self) -> Array:
        return self._rows.reshape(1, -1)


def with_prior_by_position(problem: Any) -> Any:
    """A die or dice, with every number of the prior in the order of the faces."""

    def ordered(prior: Prior) -> Prior:
        match prior:
            case ByGroup(priors):
                return ByGroup({name: ordered(each) for name, each in priors.items()})
            case Mixture(weights, parts):
                return Mixture(weights, [*map(ordered, parts)])
        return in_face_order(prior, problem.faces)

    return replace(problem, prior=ordered(problem.prior))
