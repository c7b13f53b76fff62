"""A user's own PyMC model, or their own function."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.pytensorf import collect_default_updates
from pytensor.graph.replace import clone_replace

from ...problems import Array, InputError
from ...problems.density import DensityProblem
from ..backend.quiet import compiling
from ..nuts.target import Chains, Parameters, Values
from ..nuts.user_model.function import FunctionTarget
from ..nuts.user_model.target import ModelTarget
from ..user.graphs.editing import NUMPY
from .kind import DRAW, Components, Kind, Labelled


class ModelKind(Kind):
    """One group with one component. Nothing is known of its shape, so NUTS takes it as it is."""

    problem: DensityProblem

    def __init__(self, problem: DensityProblem) -> None:
        self.problem = problem

    def model(self) -> pm.Model:
        return self.problem.model

    def density(self) -> DensityProblem:
        return self.problem

    def log_joint(self, values: Values) -> tuple[Array, Array]:
        points = self.problem.join(values)
        return self.problem.log_joint(points), self.problem.rounding(points)

    def components(self) -> list[Components]:
        return [Components.single(ModelTarget(self.problem))]

    def adopt(self, values: Values) -> Chains:
        shape, points = self._points({name: values[name] for name in self.problem.shapes})
        chains = ModelTarget(self.problem).chains_at(points, shape, {})
        if stray := np.isnan(chains.z).any(axis=-1).sum():
            raise InputError(f"{stray:,} of the draws are NaN or outside the model's support")
        return chains

    def counts(self) -> Array:
        _, observations = self.problem.log_likelihood(np.empty((0, self.problem.size))).shape
        return np.ones((1, observations))

    def log_likelihood(self, at: Parameters, groups: Array) -> Array:
        return self.problem.log_likelihood(self.problem.join(at.values))[:, None]

    def posterior(
        self, draws: Parameters, sample: Callable[[list[Components]], Values]
    ) -> Labelled:
        shape, points = self._points(draws.values)
        derived = self.problem.deterministics(
            points, self.problem.stored_deterministics(len(points))
        )
        values = draws.values | {k: x.reshape(*shape, *x.shape[1:]) for k, x in derived.items()}
        return self._labelled(values, DRAW)

    def observed(self) -> Labelled:
        return self._labelled(self.problem.observed)

    def predictive(self, values: Values, rng: np.random.Generator) -> Labelled:
        model = self.problem.model
        shape, points = self._points(values)
        blanks = {rv: rv.type() for rv in model.free_RVs}
        with compiling():
            # The model's own generators are left as they are.
            used = collect_default_updates(model.observed_RVs)
            ours = {generator: pytensor.shared(rng.spawn(1)[0]) for generator in used}
            outputs = clone_replace(model.observed_RVs, blanks | ours)
            simulate = pytensor.function(
                [*blanks.values()],
                outputs,
                updates=collect_default_updates(outputs),
                mode=NUMPY,
                on_unused_input="ignore",
                allow_input_downcast=True,
            )
            draws = zip(*self.problem.split(points).values(), strict=True)
            rows = [simulate(*draw) for draw in draws]
        columns = zip(self.problem.observed, map(np.array, zip(*rows, strict=True)), strict=True)
        return self._labelled({k: x.reshape(*shape, *x.shape[1:]) for k, x in columns}, DRAW)

    def coords(self) -> Mapping[str, Any]:
        return {dim: list(labels) for dim, labels in self.problem.coords.items()}

    def _points(self, values: Values) -> tuple[tuple[int, ...], Array]:
        """The numbers of chains and draws, and the draws as rows."""
        flat = {name: x.reshape(-1, *self.problem.shapes[name]) for name, x in values.items()}
        return next(iter(values.values())).shape[:2], self.problem.join(flat)

    def _labelled(self, arrays: Mapping[str, Array], first: tuple[str, ...] = ()) -> Labelled:
        return {
            name: ((*first, *self.problem.dims_of(name, array.ndim - len(first))), array)
            for name, array in arrays.items()
        }


class JointKind(ModelKind):
    """A plain function, which has no PyMC model."""

    def model(self) -> pm.Model:
        raise InputError("a Joint is only a function, and has no PyMC model")

    def components(self) -> list[Components]:
        return [Components.single(FunctionTarget(self.problem))]

    def predictive(self, values: Values, rng: np.random.Generator) -> Labelled:
        raise InputError("a Joint is only a density, and cannot simulate data: use a pm.Model")
