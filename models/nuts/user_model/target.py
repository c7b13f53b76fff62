"""The target for a user's own PyMC model."""

import math
from collections.abc import Callable, Iterator
from typing import Self

import numpy as np

from ....problems import Array, InputError
from ....problems.density import DensityProblem
from ...settings import Settings
from ..bridge import bridge
from ..compiled import Density
from ..sampler import Start, jittered_start, nuts
from ..target import Chains, Parameters, Target, Values
from .climbing import climb
from .compound import sample_by_steps
from .graph import graph_of

_PRIOR_DRAWS = 1000
"""So many are searched for a start if the data rule out PyMC's own."""
_NO_START = (
    "NUTS cannot start: the model's density is 0, or has no gradient, around its initial point "
    "and at draws from its prior. Look for data outside the likelihood's support, or set initval"
)


class ModelTarget(Target):
    """The sampler moves in the model's own transforms, so that a wrong one shows in the draws.

    Its draws are then carried to the problem's real line, on which the evidence is estimated.
    """

    tune = 1000

    def __init__(self, problem: DensityProblem, starts: Array | None = None) -> None:
        self._problem, self._starts = problem, starts
        self.size, self.rows = problem.dimension, np.zeros(1, dtype=int)

    def starting_from(self, points: Array) -> Self:
        """The same target, with each chain to start at one of these rows of the variables."""
        return type(self)(self._problem, points)

    def constrain(self, z: Array) -> Parameters:
        return self._parameters(self._problem.constrain(z))

    def log_density(self, z: Array) -> Array:
        return self._problem.log_density(z)[:, None]

    def log_integrals(self) -> None:
        return None

    def bridge(self, z: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """A whole number k stands for the interval k ± 1/2, which turns a sum into an integral."""
        problem = self._problem
        whole = np.zeros(problem.dimension, dtype=bool)
        whole[problem.free_columns(*problem.discrete)] = True

        def log_density(rows: Array) -> Array:
            return problem.log_density(np.where(whole, np.rint(rows), rows))[:, None]

        def gradient(rows: Array) -> Array:
            """A whole number has none, and is given that of a normal."""
            slopes = (rows.mean(axis=0) - rows) / rows.var(axis=0)
            if not whole.all():
                slopes[:, ~whole] = problem.gradient(np.where(whole, np.rint(rows), rows))[1]
            return np.asarray(slopes)

        with np.errstate(all="ignore"):
            spread = z + np.where(whole, rng.uniform(-0.5, 0.5, z.shape), 0)
            return bridge(log_density, spread, rng, gradient)

    def draw(self, settings: Settings, seed: int) -> Chains:
        settings = settings.tuned(self.tune)
        graph, data = graph_of(self._problem), self._data()
        if self._problem.discrete or not self._problem.differentiable:
            start = self._start(data, self._is_possible)
            drawn, statistics = sample_by_steps(self._problem, data, start, settings, seed)
        else:
            density = self._compiled()
            drawn, statistics = nuts(density, self._start(data, density.is_finite), settings, seed)
        points = graph.backward(drawn.reshape(-1, drawn.shape[-1]), data)
        return self.chains_at(points, drawn.shape[:2], statistics)

    def climb(self, starts: Array) -> Array:
        """The peaks that are reached from these rows of z."""
        problem = self._problem
        if not problem.differentiable:
            return climb(problem.gradient, starts)
        graph, data = graph_of(problem), self._data()
        peaks = climb(self._compiled().gradient, graph.forward(problem.constrain(starts), data))
        return problem.unconstrain(graph.backward(peaks, data))

    def chains_at(self, points: Array, shape: tuple[int, ...], statistics: Values) -> Chains:
        """Rows of the variables, as this many chains and draws."""
        z = self._problem.unconstrain(points).reshape(*shape, -1)
        return Chains(z, self._parameters(points), statistics)

    def _data(self) -> Array:
        """The observed values in a row. The leading 0 keeps it from being empty."""
        return np.concatenate([[0.0], *self._problem.observed.values()], axis=None, dtype=float)

    def _compiled(self) -> Density:
        graph = graph_of(self._problem)
        return Density(graph, self._data()[None], z_shape=(1, graph.size), may_fail=True)

    def _is_possible(self, z: Array) -> bool:
        """Whether the density is not 0 at one row of the sampler's coordinates."""
        point = graph_of(self._problem).backward(z, self._data())
        return bool(np.isfinite(self._problem.log_joint(point)[0]))

    def _parameters(self, points: Array) -> Parameters:
        values = {name: x[:, None] for name, x in self._problem.split(points).items()}
        whole = {name: values[name].round().astype(int) for name in self._problem.discrete}
        return Parameters(values | whole, {})

    def _start(self, data: Array, is_finite: Callable[[Array], bool]) -> Start:
        """Within 1 of PyMC's own start, as `pm.sample` has it, and where the density is not 0."""
        problem, graph = self._problem, graph_of(self._problem)
        sizes = [*map(math.prod, graph.free_shapes)]
        continuous = np.repeat([name not in problem.discrete for name in problem.shapes], sizes)

        def centres(rng: np.random.Generator) -> Iterator[Array]:
            """PyMC's own start, and then a draw of the prior that the data allow. Each is a row."""
            known = problem.start()
            yield known if len(known) else problem.constrain(np.zeros((1, self.size)))
            drawn = problem.prior_draws(_PRIOR_DRAWS, rng)
            allowed = drawn[np.isfinite(problem.log_joint(drawn))]
            if len(allowed):
                yield allowed[:1]

        def start(seed: int) -> Array:
            rng = np.random.default_rng(seed)
            if self._starts is not None:
                return np.asarray(graph.forward(rng.choice(self._starts, 1), data)[0])
            for point in centres(rng):
                centre = np.nan_to_num(graph.forward(point, data), posinf=0, neginf=0)
                z = jittered_start(centre, is_finite, rng, width=continuous)
                if z is not None:
                    return z
            raise InputError(_NO_START)

        return start
