"""One independent part of a collapsed model, as a function for quadrature to integrate.

Its continuous scalars s are integrated over, and its discrete ones k are summed over:

    p(s, data) = Σₖ p(s, k, data)

The scalars of any other part are held fixed, which only multiplies this by a constant.
"""

import numpy as np

from ...problems import Array
from ..integration import Integrand, Nodes, runs
from .collapsed import Collapsed
from .landmarks import find_landmarks


class Part(Integrand):
    """Some of a model's scalars, which no entry of any factor joins to the others.

    A scalar is integrated in its own units. But the scalars of a simplex or of an ordered vector
    fill no box, so such a *tied* variable is integrated on the real line, through its transform.

    Parameters
    ----------
    collapsed
        The model.
    columns
        The part's scalars, the eliminated ones included.
    states
        Every value of its remaining discrete scalars, in rows.
    held
        A point with values for the other parts.
    """

    def __init__(self, collapsed: Collapsed, columns: Array, states: Array, held: Array) -> None:
        self.collapsed, self.problem = collapsed, collapsed.problem
        self.columns, self.states, self.held = columns, states, held
        problem = self.problem
        remaining = np.setdiff1d(columns, collapsed.scalars)
        self.discrete = np.intersect1d(remaining, problem.columns(*problem.discrete)).astype(int)
        self.tied = [name for name in problem.tied if problem.columns(name)[0] in remaining]
        self.tied_scalars = problem.columns(*self.tied)
        self.plain = np.setdiff1d(remaining, [*self.discrete, *self.tied_scalars]).astype(int)
        """The columns of the first entries of s, which are in their own units."""
        self._free = problem.free_columns(*self.tied)

        self.named_columns = self.plain.tolist()
        """The scalar that each entry of s is named after."""
        for name in self.tied:
            self.named_columns += problem.columns(name)[-len(problem.free_columns(name)) :]
        self.names = [problem.names[column] for column in self.named_columns]
        real_line = np.repeat([[-np.inf], [np.inf]], len(self._free), axis=1)
        self.bounds = np.hstack([problem.bounds[:, self.plain], real_line])
        self.may_be_improper = bool(problem.unnormalised)
        self.state_count = len(states)

        derived = np.intersect1d(columns, [*collapsed.scalars, *self.tied_scalars])
        self.followed = np.setdiff1d(derived, problem.columns(*problem.discrete)).astype(int)
        """The continuous scalars whose conditional moments are in `Nodes`."""
        # Quadrature keeps no nodes unless it follows a scalar, and labels and leaves need them.
        if derived.size and not self.followed.size:
            self.followed = self.plain[:1]
        self.eliminated = len(self.followed)
        normal = collapsed.gaussian.scalars.tolist() if collapsed.gaussian else []
        self.normal = np.flatnonzero(np.isin(self.followed, normal)).tolist()

    @property
    def cost(self) -> int:
        return len(self.states) * self.collapsed.cost

    def __call__(self, s: Array) -> Nodes:
        points, log_jacobian = self.with_states(s)
        log_joint, error = np.empty((2, len(points)))
        mean, std = np.zeros((2, len(points), len(self.followed)))
        is_known = ~np.isin(self.followed, self.collapsed.scalars)
        for rows in runs(len(points), self.problem.size):
            found = self.collapsed.evaluate(points[rows], with_moments=True)
            log_joint[rows], error[rows] = found.log_marginal, found.error
            mean[rows], std[rows] = found.mean[:, self.followed], found.std[:, self.followed]
        mean[:, is_known] = np.nan_to_num(points[:, self.followed[is_known]])
        shape = len(s), len(self.states)
        return Nodes(
            s,
            (log_joint + log_jacobian).reshape(shape),
            mean.reshape(*shape, self.eliminated),
            std.reshape(*shape, self.eliminated),
            error.reshape(shape).max(axis=1),
        )

    def log_density(self, s: Array) -> Array:
        values = np.empty(len(s))
        for rows in runs(len(s), len(self.states) * self.problem.size):
            values[rows] = np.logaddexp.reduce(self.log_joint(s[rows]), axis=1)
        return values

    def log_joint(self, s: Array) -> Array:
        """log p(s, k, data), with a column for each state."""
        points, log_jacobian = self.with_states(s)
        # A part that follows no scalar is integrated by this function alone, and not by `Nodes`.
        collapsed = self.collapsed
        log_marginal = collapsed.rough_log_marginal if self.eliminated else collapsed.log_marginal
        return (log_marginal(points) + log_jacobian).reshape(len(s), len(self.states))

    def rounding_probe(self, s: Array) -> Array:
        return self.collapsed.rounding_probe(self.points(s, self.held[self.discrete])[0])

    def landmarks(self, s: Array) -> Array:
        """Only a mixture, a Potential or an unknown distribution is searched, which saves time."""
        if not any(factor.may_hide_a_mode for factor in self.problem.factors):
            return super().landmarks(s)
        point = self.points(s[None], self.held[self.discrete])[0][0]
        continuous = [*self.plain, *self.tied_scalars]
        found = self.coordinates(find_landmarks(self.problem, point, continuous))
        return np.asarray(found[np.isfinite(found).all(axis=1)])

    def with_states(self, s: Array) -> tuple[Array, Array]:
        """`points` for every pair of an s and a state."""
        return self.points(
            np.repeat(s, len(self.states), axis=0), np.tile(self.states, (len(s), 1))
        )

    def points(self, s: Array, states: Array) -> tuple[Array, Array]:
        """Whole points, and the log Jacobian of the tied variables' transforms."""
        points = np.tile(self.held, (len(s), 1))
        points[:, self.plain] = s[:, : len(self.plain)]
        points[:, self.discrete] = states
        if not self.tied:
            return points, np.zeros(len(s))
        z = self.problem.unconstrain(points)
        z[:, self._free] = s[:, len(self.plain) :]
        points[:, self.tied_scalars] = self.problem.constrain(z)[:, self.tied_scalars]
        return points, self.problem.log_jacobian(z, self.tied)

    def coordinates(self, points: Array) -> Array:
        """The s of each point."""
        free = self.problem.unconstrain(points)[:, self._free] if self.tied else points[:, :0]
        return np.hstack([points[:, self.plain], free])
