"""One part of a model after its quadrature: the posterior of each of its scalars."""

import numpy as np

from ...problems import Array
from ...problems.caching import cached_property
from ..distributions import Distribution, PointMasses
from ..integration import Quadrature, marginal_of, mean_and_std
from .eliminations.base import Cubature, ScalarMoments
from .eliminations.gaussian import Gaussian
from .eliminations.labels import Labels
from .part import Part

NEGLIGIBLE_WEIGHT = 1e-15
"""A million nodes that are lighter than this hold under 1e-9 of the mass together."""
_MAX_STAIRCASE = 1e-3
"""Every other node may move a sum of normal CDFs by this much. All of them then miss the true CDF
by about its square."""
MAX_RESOLUTION = 1e-4
"""A marginal with this resolution has its CDF to 1e-5."""


class IntegratedPart:
    """A part and its quadrature. Scalars go by their columns in the model's points."""

    def __init__(self, part: Part, quadrature: Quadrature) -> None:
        self.part, self.quadrature = part, quadrature
        self._plain = {column: axis for axis, column in enumerate(part.plain.tolist())}
        self._followed = {column: axis for axis, column in enumerate(part.followed.tolist())}
        self._leaves = self._sum_leaves()

    @cached_property
    def state_weights(self) -> Array:
        """The probability of each state."""
        return np.asarray(self._weights.sum(axis=0))

    def moments(self, column: int) -> tuple[float, float]:
        """A scalar's mean and sd, which cost far less than its whole distribution."""
        if column in self._plain or column not in self._followed:
            marginal = self.marginal(column)
            return marginal.mean(), marginal.std()
        nodes, axis = self.quadrature.nodes, self._followed[column]
        held = self._weights > 0
        summed = mean_and_std(self._weights[held], nodes.mean[held, axis], nodes.std[held, axis])
        return self.quadrature.moments.corrected(len(self.part.names) + axis, *summed)

    def marginal(self, column: int) -> Distribution:
        """A scalar's distribution."""
        part = self.part
        if column in self._plain:
            return self.quadrature.marginals[self._plain[column]]
        if column in self._leaves:
            return self._leaves[column]
        if column in part.discrete:
            values = part.states[:, part.discrete.tolist().index(column)]
            return PointMasses(values, np.log(self.state_weights))

        block = next((each for each in part.collapsed.blocks if column in each.scalars), None)
        position = block.scalars.tolist().index(column) if block else 0
        if isinstance(block, Labels):
            return block.marginal(position, self._sparse_cubature)

        axis = self._followed[column]
        moments = self._moments_at(self._is_heavy, column)
        if isinstance(block, Gaussian):
            if self._is_staircase(axis):
                return block.smoothed_marginal(self.cubature, moments)
            return block.marginal(position, self.cubature, moments)
        if block:
            sparse = self._sparse_cubature
            quick = block.marginal(position, sparse, self._moments_at(self._is_sparse, column))
            if quick.resolution < MAX_RESOLUTION or sparse is self.cubature:
                return quick
            return block.marginal(position, self.cubature, moments)
        # What is left is a scalar of a tied variable, which is a function of the nodes.
        if np.ptp(moments.means) == 0:  # such as the zeros of a Cholesky factor
            return PointMasses(moments.means[0])
        lower, upper = part.problem.bounds[:, column]
        weights = self.cubature.weights
        return marginal_of(moments.means, weights, lower, upper, moments.mean, moments.std)

    @property
    def has_cubature(self) -> bool:
        """A lone scalar, with nothing summed over or eliminated, has its marginal and no nodes."""
        return len(self.part.names) != 1 or self.part.node_size > 1

    @cached_property
    def cubature(self) -> Cubature:
        """The nodes and states that have any weight to speak of, as whole points."""
        return self._cubature_on(self._is_heavy)

    @cached_property
    def _sparse_cubature(self) -> Cubature:
        """Fewer of them, since a block that is not Gaussian is tabulated afresh at each."""
        return self.cubature if self.quadrature.sparse.all() else self._cubature_on(self._is_sparse)

    def _cubature_on(self, chosen: Array) -> Cubature:
        node, state = np.nonzero(chosen)
        points = self.part.points(self.quadrature.nodes.s[node], self.part.states[state])[0]
        weights = self._weights[node, state]
        return Cubature(points, weights / weights.sum(), is_discrete=not self.part.names)

    def _moments_at(self, chosen: Array, column: int) -> ScalarMoments:
        nodes, axis = self.quadrature.nodes, self._followed[column]
        return ScalarMoments(
            nodes.mean[chosen, axis], nodes.std[chosen, axis], *self.moments(column)
        )

    @cached_property
    def _weights(self) -> Array:
        """The probability of each node and state."""
        return np.asarray(self.quadrature.weights[:, None] * self.quadrature.nodes.state_shares)

    @cached_property
    def _is_heavy(self) -> Array:
        return self._weights > NEGLIGIBLE_WEIGHT

    @cached_property
    def _is_sparse(self) -> Array:
        return np.asarray(self._is_heavy & self.quadrature.sparse[:, None])

    def _is_staircase(self, axis: int) -> bool:
        """Whether a Gaussian scalar's conditionals are narrow beside the gaps between them."""
        return bool(self.quadrature.staircase[axis] > _MAX_STAIRCASE)

    def _sum_leaves(self) -> dict[int, Distribution]:
        """The leaves' posteriors, which are also the proof that their probabilities sum to 1."""
        collapsed = self.part.collapsed
        found: dict[int, Distribution] = {}
        for leaf in collapsed.leaves:
            is_own = np.isin(leaf.scalars, self.part.columns)
            if is_own.any():
                parent = collapsed.block_touching(leaf.factor)
                values, probabilities = leaf.posterior(self.cubature, parent)
                for column, own in zip(leaf.scalars[is_own], probabilities.T[is_own], strict=True):
                    found[column] = PointMasses(values, np.log(own))
        return found
