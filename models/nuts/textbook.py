"""NUTS on the textbook model itself, with PyMC's log density and PyMC's transforms.

The function behind `build_model` is called once for each family of prior, on a problem whose
counts and prior parameters are placeholders of any length. Its density is compiled once, and every
problem of that form passes its own numbers as data.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import graph_replace, rewrite_graph, vectorize_graph
from scipy.special import logit

from ...problems import Array, Beta, Counts, Prior
from ...problems.groups import Groups
from ...problems.priors.record import settle
from ..backend.graphs import in_doubles, without_checks
from ..backend.quiet import quiet
from ..settings import Settings
from ..user.graphs.editing import NUMPY
from .compiled import Density
from .simplex import face_logits, from_breaks, to_breaks
from .target import Chains, Parameters, Target

Builder = Callable[[Any], pm.Model]

DATA = ("heads", "tails", "counts", "events", "exposure")
"""The fields in which a problem may hold its data."""
_LABELS = ("1", "2")
"""PyMC keeps the length of a dimension as a variable, so any labels will do."""


@dataclass(frozen=True)
class TextbookGraph:
    """The log density of every model of one form. Equal forms share one compiled function.

    Each field of the data is a row of the matrix `data`, and each parameter of the prior is a row
    of `prior`. A table of dice, which is one field, takes up the whole matrix.
    """

    build: Builder
    problem_type: type[Counts]
    pooling: str | None
    family: type[Prior]
    parameter: str
    data_ndim: int
    parameter_ndim: int

    def __call__(self, z: Any, data: Any, prior: Any) -> Any:
        model, numbers = self.model(data, prior)
        (value,) = model.value_vars
        terms = without_checks(model.logp(sum=False))
        if self.pooling == "none":
            by_group = pt.add(*terms)
        else:
            by_group = pt.add(*(term.sum() for term in terms))[None]
        # As written, log(sigmoid(x)) would have a gradient of 0/0 in the tails.
        by_group = rewrite_graph(by_group, include=("canonicalize", "stabilize"))
        point = z.squeeze(0).reshape(self.point_shape(data.shape[0]))
        return graph_replace(by_group, numbers | {value: point}, strict=False)[None]

    def model(self, data: Any, prior: Any) -> tuple[pm.Model, dict[Any, Any]]:
        """The model with placeholders, and the part of the two matrices that each stands for."""
        numbers = {}

        def placeholders(names: list[str], matrix: Any, ndim: int) -> dict[str, Any]:
            found = {name: pytensor.shared(np.ones((len(_LABELS),) * ndim)) for name in names}
            for row, placeholder in enumerate(found.values()):
                by_ndim = {0: matrix[row, 0], 1: matrix[row], 2: matrix}
                numbers[placeholder] = by_ndim[ndim]
            return found

        parameters = placeholders(_prior_fields(self.family), prior, self.parameter_ndim)
        problem = _unvalidated(
            self.problem_type,
            **placeholders(_data_fields(self.problem_type), data, self.data_ndim),
            prior=_unvalidated(self.family, **parameters),
            pooling=self.pooling,
            names=_LABELS,
            faces=_LABELS,
        )
        return self.build(problem), numbers

    def point_shape(self, groups: Any) -> tuple[Any, ...]:
        """The shape of the transformed parameter. Only a table of dice has two axes."""
        by_ndim = {0: (), 1: (-1,), 2: (groups, -1)}
        return by_ndim[self.parameter_ndim]


class TextbookTarget(Target):
    """A coin, a rate or groups of them. z is the model's own transformed variable."""

    def __init__(self, build: Builder, problem: Counts) -> None:
        (parameter,) = problem.parameters
        pooling = problem.pooling if isinstance(problem, Groups) else None
        priors = [problem.prior]
        if isinstance(problem, Groups) and pooling == "none":
            priors = [problem.prior_of(index) for index in range(len(problem.names))]
        data = [np.array(getattr(problem, name), float) for name in _data_fields(type(problem))]

        self._graph = TextbookGraph(
            build=build,
            problem_type=type(problem),
            pooling=pooling,
            family=type(priors[0]),
            parameter=parameter.name,
            data_ndim=data[0].ndim,
            parameter_ndim=len(parameter.shape),
        )
        self.rows = np.arange(len(priors))
        self.size = parameter.size - len(priors) if parameter.support.simplex else parameter.size
        z_shape = (1, None) if parameter.shape else (1, 1)
        self.density = Density(self._graph, np.vstack(data), _prior_matrix(priors), z_shape)

    def constrain(self, z: Array) -> Parameters:
        value = self._backward(z)
        if self._graph.parameter == "rate":
            return Parameters({"rate": value}, {"rate": np.log(value)})
        # About one draw in 1e16 / flips rounds to 1. The nearest double keeps its logit finite.
        value = np.minimum(value, np.nextafter(1, 0))
        return Parameters({"theta": value}, {"theta": logit(value)})

    def _backward(self, z: Array) -> Array:
        """The model's parameter at rows of its transformed variable: (point, group[, face])."""
        points = z.reshape(len(z), *self._graph.point_shape(len(self.rows)))
        with quiet():
            value = _inverse_transform(self._graph)(points, self.density.data, self.density.prior)
        return np.asarray(value).reshape(len(z), -1)


class TextbookDieTarget(TextbookTarget):
    """A die or dice. NUTS moves in PyMC's simplex transform, log θ less its mean.

    Those coordinates are correlated, and bridge sampling needs nearly independent ones. So the
    draws are kept as z, the logits of the breaks of a stick.
    """

    def draw(self, settings: Settings, seed: int) -> Chains:
        moved, statistics = self.run_nuts(settings, seed)
        theta = self._backward(moved.reshape(-1, self.size))
        log_theta = np.log(self._by_die(theta))
        z = to_breaks(log_theta).reshape(moved.shape)
        return Chains(z, Parameters.from_logits(theta=face_logits(log_theta)), statistics)

    def constrain(self, z: Array) -> Parameters:
        return Parameters.from_logits(theta=face_logits(from_breaks(self._by_die(z))))

    def log_density(self, z: Array) -> Array:
        log_theta = from_breaks(self._by_die(z))
        centred = log_theta - log_theta.mean(axis=-1, keepdims=True)
        log_density = self.density(centred[..., :-1].reshape(z.shape))
        # With K faces, the Jacobian of θ is Π θ_k for the breaks, and K Π θ_k for PyMC's transform.
        return np.asarray(log_density - np.log(log_theta.shape[-1]))

    def _by_die(self, rows: Array) -> Array:
        return rows.reshape(len(rows), len(self.rows), -1)


def textbook_target(build: Builder, problem: Counts) -> Target:
    """The target that is `build(problem)`. Its groups' priors must be of one family."""
    (parameter,) = problem.parameters
    if parameter.support.simplex:
        return TextbookDieTarget(build, problem)
    return TextbookTarget(build, problem)


@lru_cache(maxsize=128)
def _inverse_transform(graph: TextbookGraph) -> Any:
    """The model's own way back from its transformed variable, for many points at once."""
    with in_doubles():
        data, prior = pt.dmatrices("data", "prior")
        model, numbers = graph.model(data, prior)
        (value,) = model.value_vars
        (parameter,) = model.replace_rvs_by_values([model[graph.parameter]])
        points = pt.tensor(dtype="float64", shape=(None, *value.type.shape))
        many = vectorize_graph(parameter, numbers | {value: points})
        return pytensor.function([points, data, prior], many, NUMPY, on_unused_input="ignore")


def _data_fields(problem_type: Any) -> list[str]:
    return [field.name for field in fields(problem_type) if field.name in DATA]


def _prior_fields(family: type[Prior]) -> list[str]:
    # A Beta keeps its default bounds, since PyMC's has no others.
    return ["alpha", "beta"] if family is Beta else [field.name for field in fields(family)]


def _prior_matrix(priors: list[Prior]) -> Array:
    """A row for each parameter and a column for each group; for dice, a row for each group."""
    names = _prior_fields(type(priors[0]))
    if not names:
        return np.zeros((1, 1))
    return np.vstack([[getattr(prior, name) for prior in priors] for name in names], dtype=float)


def _unvalidated(record_type: type, **values: Any) -> Any:
    """A problem or a prior that holds placeholders, which its own checks would refuse."""
    record: Any = object.__new__(record_type)
    settle(record, **values)
    return record
