"""Integrate one scalar for each group on its own line: Πⱼ ∫ exp fⱼ(x) dx.

This is adaptive quadrature as in generalised linear mixed models, with the trapezoid rule in place
of Gauss-Hermite nodes: it can measure its own error, and it copes with a skewed group.
"""

from collections.abc import Callable, Collection
from functools import partial

import numpy as np

from ....problems import Array
from ....problems.density import DensityProblem
from ....problems.factors import Factor
from ...distributions import Distribution, randomised_scores
from ...integration import marginal_of, runs
from ...integration.spectral.cardinal import mass_below, quantiles
from ...numerics import Points, Transform, find_peak, finite_or_impossible
from .base import Conditional, Cubature, ScalarMoments, factors_touching
from .separable import Separable, is_separable
from .trapezoid import EXACT, ROUGH, Tolerance, TrapezoidRules, tabulate

_EVALUATIONS = 60
"""Measured on logistic and Poisson groups: about 20 find a peak, and 40 integrate it."""
_SCAN = np.array([-1e6, -300, -4, 0, 4, 300, 1e6])
"""Where a peak is first looked for, in widths from the best point's peak."""
_TAIL_SCAN = np.geomspace(1, 1e4, 200)
"""Where a second mode is looked for, in distances from the peak to the outermost node.
Neighbouring points are 5% apart."""


class GroupLines(Separable):
    """A continuous variable, integrated in t: its logit, its log, or itself if it is unbounded."""

    method = "quadrature by group"

    def __init__(
        self, problem: DensityProblem, name: str, unobserved: Collection[str], typical: Array
    ) -> None:
        super().__init__(problem, name, unobserved)
        self._transform = Transform(*problem.bounds[:, self.scalars[0]].tolist())
        self.cost = _EVALUATIONS * self.evaluation_cost
        self._centre = np.nan_to_num(self.to_line(typical[self.scalars]), posinf=0, neginf=0)
        self._scale = np.ones(len(self.scalars))
        self._best_logp = -np.inf

    @property
    def memory(self) -> int:
        # The entries are summed by group at once, and so count for less than what is kept.
        return _EVALUATIONS * max(self.problem.size, self.entries // 8)

    def rough_log_marginal(self, points: Array) -> Array:
        return self.given(points, ROUGH).log_marginal

    def given(self, points: Array, tolerance: Tolerance = EXACT) -> "GroupLinesConditional":
        centre, scale = self._peaks(points)
        log_f = partial(self.on_line, self.log_terms, points)
        tables = list(tabulate(log_f, centre, scale, size_of=self.from_line, tolerance=tolerance))
        conditional = GroupLinesConditional(self, tables, self.log_constant(points))
        # Later searches start from the peaks at the likeliest point so far.
        logp = finite_or_impossible(conditional.log_marginal)
        if logp.max() > self._best_logp:
            best = logp.argmax()
            self._best_logp = logp[best]
            self._centre, self._scale = centre[best], scale[best]
        return conditional

    def marginal(self, position: int, cubature: Cubature, moments: ScalarMoments) -> Distribution:
        values, weights = [], []
        start = 0
        for conditional in cubature.conditionals(self):
            for table in conditional.tables:
                nodes, probabilities = table.of_line(position)
                values.append(nodes.ravel())
                weights.append((cubature.weights[start + table.rows, None] * probabilities).ravel())
            start += len(conditional.log_marginal)
        points = self.points_at(np.concatenate(values))
        bounds = self._transform.lower, self._transform.upper
        return marginal_of(points, np.concatenate(weights), *bounds, moments.mean, moments.std)

    def holds(self, points: Array) -> bool:
        """The groups must be separable, and no density may rise again beyond its nodes."""
        for table in self.given(points).tables:
            centre = table.centre[:, None]
            for edge in (table.nodes[:, :1], table.nodes[:, -1:]):
                t = centre + (edge - centre) * _TAIL_SCAN[:, None]
                logp = finite_or_impossible(self.on_line(self.log_terms, points, table.rows, t))
                # A rise by a whole nat is no rounding, and the edge itself is negligible.
                if (logp > np.minimum.accumulate(logp, axis=1) + 1).any():
                    return False
        return super().holds(points)

    def on_line(
        self,
        log_f: Callable[[Array, Array], Array],
        points: Array,
        rows: Array,
        t: Array,
        owners: Array | slice = slice(None),
    ) -> Array:
        """Log densities in the variable's own units, as densities of t, at some of the points."""
        values = log_f(points[rows], self.from_line(t))
        return values + self._transform.log_jacobian(t)[..., owners] if self._is_bounded else values

    def points_at(self, t: Array) -> Points:
        """The variable's values at t, which keep their digits beside a bound."""
        return self._transform(t) if self._is_bounded else Points.of(t)

    def from_line(self, t: Array) -> Array:
        """The variable's values at t."""
        return self._transform(t).value if self._is_bounded else t

    def to_line(self, values: Array) -> Array:
        """The inverse of `from_line`."""
        return self._transform.inverse(Points.of(values)) if self._is_bounded else values

    @property
    def _is_bounded(self) -> bool:
        return bool(self._transform.bounds)

    def _peaks(self, points: Array) -> tuple[Array, Array]:
        """Each group's peak, and its width on the steeper side, shaped (point, group)."""
        shape = len(points), len(self.scalars)

        def log_f(t: Array, searches: Array) -> Array:
            # The model is evaluated for all the groups of a point, even those that have finished.
            row, group = np.divmod(searches[:, 0], shape[1])
            rows, place = np.unique(row, return_inverse=True)
            trials = np.tile(self._centre, (len(rows), t.shape[1], 1))
            trials[place, :, group] = t
            return self.on_line(self.log_terms, points, rows, trials)[place, :, group]

        scan = self._centre[:, None] + np.outer(self._scale, _SCAN)
        peak = find_peak(log_f, np.tile(scan, (len(points), 1)), costly=True)
        return peak.x.reshape(shape), peak.scales.min(axis=1).reshape(shape)


class GroupLinesConditional(Conditional):
    """Each group's density on its nodes, and the cardinal series between them."""

    def __init__(
        self, source: GroupLines, tables: list[TrapezoidRules], log_constant: Array
    ) -> None:
        self._source, self.tables = source, tables
        self._shape = len(log_constant), len(source.scalars)
        self._log_integrals = self._gathered(lambda table: table.log_integrals)
        self.log_marginal = log_constant + self._log_integrals.sum(axis=1)
        self.error = np.nansum(self._gathered(lambda table: table.errors), axis=1)

    def moments(self) -> tuple[Array, Array]:
        mean, std = np.full((2, *self._shape), np.nan)
        for table in self.tables:
            values = self._source.from_line(table.nodes)
            mean[table.rows] = (table.probabilities * values).sum(axis=1)
            squares = (values - mean[table.rows, None]) ** 2
            std[table.rows] = np.sqrt((table.probabilities * squares).sum(axis=1))
        return mean, std

    def draw(self, rng: np.random.Generator) -> Array:
        def from_table(table: TrapezoidRules) -> Array:
            weights = table.probabilities.swapaxes(1, 2).reshape(-1, len(table.index))
            index = quantiles(rng.random(len(weights)), table.index, weights)
            return table.at(index.reshape(len(table.rows), 1, -1))[:, 0]

        return self._source.from_line(self._gathered(from_table))

    def scores(self, values: Array, slack: Array, rng: np.random.Generator) -> Array:
        """A rounded value is scored at one of the values that it stands for, chosen at random."""
        t = self._source.to_line(values + slack * rng.uniform(-1, 1, values.shape))

        def level(table: TrapezoidRules) -> Array:
            index = table.index_of(t[table.rows]).clip(table.index[0], table.index[-1])
            return mass_below(index, table.index, table.probabilities.swapaxes(1, 2))

        levels = self._gathered(level).clip(0, 1)
        return randomised_scores(levels, 1 - levels, np.zeros(levels.shape), rng)

    def log_predictive(self, factor: Factor, points: Array) -> Array:
        """Leaving an observation out widens its group's density, so that is integrated afresh."""
        source = self._source
        owners = source.owners(factor)
        centre = self._gathered(lambda table: table.centre)
        scale = self._gathered(lambda table: table.scale)
        toggled = np.full((len(points), factor.size), np.nan)
        for rows in runs(len(points), _EVALUATIONS * factor.size):
            log_toggled = partial(source.log_toggled, factor)
            log_f = partial(source.on_line, log_toggled, points[rows], owners=owners)
            for table in tabulate(log_f, centre[rows], scale[rows], line_of=owners):
                toggled[rows][table.rows] = table.log_integrals
        return source.log_ratio(factor, self._log_integrals, toggled)

    def _gathered(self, function: Callable[[TrapezoidRules], Array]) -> Array:
        """A number for each point and group; NaN at a point whose integrals did not converge."""
        result = np.full(self._shape, np.nan)
        for table in self.tables:
            result[table.rows] = function(table)
        return result


def find_groups(
    problem: DensityProblem, unobserved: Collection[str], typical: Array
) -> list[GroupLines]:
    """An elimination for each vector whose scalars share a support, and are independent.

    Mixtures are left out: a group's nodes surround one peak, and could miss a narrow component.
    """
    found = []
    for name in problem.shapes:
        columns = np.array(problem.columns(name))
        if any(factor.may_hide_a_mode for factor in factors_touching(problem, columns)):
            continue
        bounds = problem.bounds[:, columns]
        is_vector = bounds.shape[1] > 1 and name not in problem.discrete
        if is_vector and (bounds == bounds[:, :1]).all() and is_separable(problem, name):
            found.append(GroupLines(problem, name, unobserved, typical))
    return found
