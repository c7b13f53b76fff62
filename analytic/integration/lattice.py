"""The trapezoid rule, over no, one or two scalars, on only the nodes that matter.

On a smooth density it converges geometrically. It converges slowly on a kink and gives up on an
edge, which the adaptive quadrature of `line` or `plane` then takes.

It is kept beside that quadrature because each node is a linear solve, and is then a term of every
Gaussian scalar's marginal. Measured on posteriordb's models, where the two give the same evidence:

                                   lattice                adaptive quadrature
    kidscore_momiq, one scale      39 nodes, 0.015 s      1,752 nodes, 0.14 s
    radon, two scales              1,107 nodes, 0.42 s    69,407 nodes, 20 s
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import logsumexp

from ...problems import Array
from ..numerics import finite_or_impossible
from .integrand import Nodes
from .search import Mass, grid, to_own_units, to_real_line
from .series import Axis, sinc

_STEP = 0.4
"""The first spacing, in standard deviations."""
_STRAIGHT = 5.0
"""Beyond this many standard deviations the spacing grows, so that long tails take few nodes."""
_DEPTH = 25.0
"""The lattice spreads until its nodes are this many nats lighter than the heaviest."""
_MAX_ALIASING = 2e-7
"""How much of the density may vary as fast as the nodes. It bounds the error of a CDF."""
_MAX_COMB = 1e-4
"""How far every other node may be off in a moment or a mixture's CDF. All give about its square."""
_MAX_MISS = 1e-3
"""How far the series may miss a point that the search saw, as a share of the heaviest node."""
_MAX_HALVINGS = 12
_MAX_TABLE = 5e7
"""The most cells (400 MB) in the box around the nodes, which may lie in far-flung islands."""


class NotSmooth(Exception):
    """The lattice did not converge."""


class Lattice:
    """Nodes that are evenly spaced along each `Axis`, with the probability that each stands for.

    Parameters
    ----------
    evaluate
        Gives the density, and the Gaussian part's moments, at rows of s.
    mass
        Where to start, and points that the result must explain.
    orders
        The highest moment that each remaining scalar, and then each Gaussian one, is to get right.
    max_nodes
        When to give up.

    Raises
    ------
    NotSmooth
    """

    def __init__(
        self, evaluate: Callable[[Array], Nodes], mass: Mass, orders: Array, max_nodes: int
    ) -> None:
        self._evaluate, self._orders, self._max_nodes = evaluate, orders, max_nodes
        self.mass = mass
        self.axes = [
            Axis.around(transform, _STRAIGHT * std, _STEP * narrowest / (_STRAIGHT * std))
            for transform, std, narrowest in zip(
                mass.transforms, mass.std, mass.conditional_std, strict=True
            )
        ]
        self.index = np.zeros((1, len(self.axes)), dtype=int)
        self.nodes = evaluate(self.points(self.index)[0])
        before = np.full(len(self.axes), np.inf)
        for _ in range(_MAX_HALVINGS + 1):
            indices = to_real_line(self.axes, mass.s)
            heights = mass.log_density + self.points(indices)[1]
            seen = heights > heights[0] - _DEPTH
            if np.abs(indices[seen]).max(initial=0) > _MAX_TABLE:
                break
            self._spread(np.rint(indices[seen]).astype(int))
            coarse = self._unresolved() | self._misses(indices[seen], heights[seen])
            if not coarse.any():
                self.error += (unmeasured := self._unmeasured())
                # On the line, adaptive quadrature can carry on the power with which the mass falls.
                if unmeasured > _MAX_ALIASING and len(self.axes) == 1:
                    break
                return
            if self._hopeless(before):
                break
            before = self._aliasing
            self.index *= 1 + coarse
            self.axes = [
                replace(a, step=a.step / (1 + c)) for a, c in zip(self.axes, coarse, strict=True)
            ]
        raise NotSmooth

    def points(self, indices: Array) -> tuple[Array, Array]:
        """The s at each index, whole or not, and the log of the volume of a cell there."""
        return to_own_units(self.axes, indices)

    def table(self) -> tuple[list[Array], Array]:
        """The indices along each axis, and the weights as an array over them."""
        first = self.index.min(axis=0)
        shape = np.ptp(self.index, axis=0) + 1
        if shape.prod(dtype=float) > _MAX_TABLE:
            raise NotSmooth
        table = np.zeros(shape)
        table[*(self.index - first).T] = self.weights
        return [start + np.arange(n) for start, n in zip(first, table.shape, strict=True)], table

    def _spread(self, seeds: Array) -> None:
        """Add the neighbours of every node that matters, until none is missing."""
        around = grid(np.arange(-4, 5), 1) if len(self.axes) == 1 else grid(np.arange(-2, 3), 2)
        known, new = set(_keys(self.index).tolist()), [self.nodes]
        importance = self._importance(self.index, self.nodes)
        top = self._log_weights(self.index, self.nodes).max()
        frontier = np.vstack([seeds, self.index[importance > top - _DEPTH]])
        while True:
            near = (frontier[:, None] + around).reshape(-1, len(self.axes))
            keys, first = np.unique(_keys(near), return_index=True)
            index = near[first[[key not in known for key in keys.tolist()]]]
            if not index.size:
                break
            known.update(keys.tolist())
            if len(known) > self._max_nodes:
                raise NotSmooth
            new.append(self._evaluate(self.points(index)[0]))
            self.index = np.vstack([self.index, index])
            top = max(top, self._log_weights(index, new[-1]).max())
            frontier = index[self._importance(index, new[-1]) > top - _DEPTH]
        self.nodes = Nodes.joined(new)
        self.log_weights = self._log_weights(self.index, self.nodes)
        self.log_integral = float(logsumexp(self.log_weights))
        self.log_weights -= self.log_integral
        self.weights: Array = np.exp(self.log_weights)

    def _log_weights(self, index: Array, nodes: Nodes) -> Array:
        return finite_or_impossible(nodes.log_density + self.points(index)[1])

    def _importance(self, index: Array, nodes: Nodes) -> Array:
        """Each node's log weight in the scalars' highest moments, taken together."""
        centre, state = self.nodes[0], self.nodes.log_joint[0].argmax()
        widths = np.exp([axis.log_jacobian(np.zeros(())) for axis in self.axes]) / _STEP
        shares = nodes.state_shares[..., None]
        squares = ((nodes.mean - centre.mean[state]) ** 2 + nodes.std**2) / centre.std[state] ** 2
        squares = np.hstack([((nodes.s - centre.s) / widths) ** 2, (shares * squares).sum(axis=1)])
        gain = logsumexp(np.nan_to_num(self._orders / 2 * np.log1p(squares), posinf=0), axis=1)
        gain -= math.log(squares.shape[1])
        return np.asarray(self._log_weights(index, nodes) + gain)

    def _unresolved(self) -> Array:
        """Whether each axis needs more nodes. This also sets `error`."""
        noise = float(self.weights @ self.nodes.error)
        importance = self._importance(self.index, self.nodes)
        in_moments = np.exp(importance - logsumexp(importance))
        indices, table = self.table()
        aliasing, combs = np.empty((2, len(self.axes)))
        for axis, along in enumerate(indices):
            # Just short of the fastest wave, whose phase could hide it from real nodes.
            wave = np.exp(0.95j * math.pi * along)
            aliasing[axis] = np.abs(np.moveaxis(table, axis, -1) @ wave).sum()
            signs = 1 - 2 * (self.index[:, axis] % 2)
            combs[axis] = max(abs(in_moments @ signs), self._comb(signs))
        self._aliasing = aliasing
        rounding = 4 * np.spacing(abs(self.log_integral))
        self.error = float(2 * noise + aliasing.max() / 3 + rounding)
        """An estimate of the integral's relative error."""
        return np.asarray((aliasing > _MAX_ALIASING + noise) | (combs > _MAX_COMB))

    def _unmeasured(self) -> float:
        """About how much mass lies where the density is not known, as in the neck of a funnel."""
        unknown = self.index[np.isnan(self.nodes.log_density)]
        steps = np.vstack([sign * np.eye(len(self.axes), dtype=int) for sign in (-1, 1)])
        return float(self.weights @ np.isin(_keys(self.index), _keys(unknown[:, None] + steps)))

    def _hopeless(self, before: Array) -> bool:
        """Whether the error falls as slowly as at a kink, and could not be brought down in time."""
        slow = (self._aliasing > before / 6) & (self._aliasing < 1e-2)
        # At a kink it falls with the square of the spacing, and at an edge more slowly still.
        growth = np.sqrt(self._aliasing[slow] / _MAX_ALIASING).clip(1).prod()
        return bool(growth * len(self.index) > 2 * self._max_nodes)

    def _comb(self, signs: Array) -> float:
        """How far the odd and even nodes differ on a Gaussian scalar's CDF.

        Normals that are narrow beside the gaps between their means would add up to a comb.
        """
        heavy = self.weights > 1e-10
        nodes, weights = self.nodes[heavy], self.weights[heavy]
        gaps = nodes.cdf(weights * signs[heavy], nodes.probes(weights))
        return float(np.abs(gaps).max(initial=0))

    def _misses(self, indices: Array, log_weights: Array) -> bool:
        """Whether the search saw density, such as a narrow spike, that the nodes do not show."""
        along, fitted = self.table()
        fitted = sinc(indices[:, 0], along[0]) @ fitted
        if len(along) == 2:
            fitted = (fitted * sinc(indices[:, 1], along[1])).sum(axis=1)
        excess = np.exp(log_weights - self.log_integral) - fitted
        return bool((np.abs(excess) > _MAX_MISS * self.weights.max()).any())


def _keys(index: Array) -> Array:
    """One whole number for each node, whose one or two indices lie along the last axis."""
    return np.asarray(index @ [2**32, 1][-index.shape[-1] :])
