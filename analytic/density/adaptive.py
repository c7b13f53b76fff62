"""Adaptive quadrature over one or two scalars, for a density with kinks, poles or edges."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from ...problems import Array, NoExactAnswer
from ..distributions import MAX_ERROR, Numerical, function_kernel
from ..distributions.moments import about_centre
from ..numerics import GRAINY, Interpolant, Panels, Points, between_doubles, integrate_slices
from .collapsed import Collapsed
from .quadrature import Quadrature, chunks
from .search import SCAN, Mass
from .tails import Moments

Function = Callable[[Array], Array]

_TOLERANCE = 1e-9
_MAX_SLICE_ERROR = 1e-4
_EDGE_ROUNDS = 18
"""Each places the edge of a support eight times more closely."""
_GAUSS = np.polynomial.legendre.leggauss(24)


class _Marginal(Numerical):
    """The distribution of a remaining scalar, whose log density is itself an integral.

    Far out that integral is rounding, so `tails` has the say on which moments exist.
    """

    def __init__(
        self, log_density: Function, collapsed: Collapsed, axis: int, hints: Array, moments: Moments
    ) -> None:
        name, (lower, upper) = collapsed.names[axis], collapsed.bounds[:, axis].tolist()
        kernel = function_kernel(log_density, lower, upper, hints[:, axis], name=name)
        super().__init__(kernel, name, _TOLERANCE, costly=True)
        decay = np.full(2, moments.order[axis] + 0.5)
        shift, std = about_centre(self.transform, self.fit, decay, self.log_expect)
        self._mean_and_std = moments.corrected(
            axis, float(self.transform.origin.value) + shift, std
        )

    def mean(self) -> float:
        return self._mean_and_std[0]

    def std(self) -> float:
        return self._mean_and_std[1]


class AdaptiveLine(Quadrature):
    """One scalar. `hints` are values near which its mass may lie."""

    def __init__(self, collapsed: Collapsed, hints: Array, moments: Moments) -> None:
        log_density = partial(_on_line, collapsed)

        if alone := collapsed.problem.size == 1:
            lower, upper = collapsed.bounds[:, 0].tolist()
            name = collapsed.names[0]
            marginal = Numerical.from_function(log_density, lower, upper, hints, name=name)
        else:
            marginal = _Marginal(log_density, collapsed, 0, hints, moments)
        self.marginals, self.log_integral = [marginal], marginal.log_integral
        self.error = marginal.error
        if not alone:
            self._place_nodes(collapsed, marginal)

    def _place_nodes(self, collapsed: Collapsed, marginal: Numerical) -> None:
        """Cut the panels finer until the mixture for each Gaussian scalar stops changing."""
        panels, before, probes = marginal.fit.panels, np.inf, None
        for parts in 2 ** np.arange(7):
            width = ((panels.right - panels.left) / parts)[:, None, None]
            offsets = np.arange(parts)[:, None] + (1 + _GAUSS[0]) / 2
            t = (panels.left[:, None, None] + width * offsets).ravel()
            weights = np.exp(marginal.log_weight(t)) * (width * _GAUSS[1] + 0 * offsets).ravel()
            held = weights > 1e-40
            nodes = collapsed(marginal.transform(t[held]).value[:, None])
            # Mass nearer to a bound than can be evaluated has the conditional of the last node.
            known = np.flatnonzero(np.isfinite(nodes.log_density))
            nodes = nodes[
                known[np.searchsorted(known, np.arange(held.sum())).clip(None, len(known) - 1)]
            ]
            self.nodes, self.weights = nodes, weights[held] / weights[held].sum()
            shares = self.weights[:, None] * nodes.state_shares
            if probes is None:
                best = np.unravel_index(shares.argmax(), shares.shape)
                probes = nodes.mean[best] + np.array([-1.3, 0.6])[:, None] * nodes.std[best]
            scores = np.nan_to_num((probes - nodes.mean[:, :, None]) / nodes.std[:, :, None])
            now = np.append(np.tensordot(shares, ndtr(scores)), shares.sum(axis=0))
            if np.abs(now - before).max() < 1e-7:
                return
            before = now
        raise NoExactAnswer(f"Quadrature over {collapsed.names[0]} did not converge.")


class AdaptivePlane(Quadrature):
    """Two scalars and nothing else, integrated in both orders, which must agree."""

    def __init__(self, collapsed: Collapsed, mass: Mass, moments: Moments) -> None:
        self._collapsed, self._transforms = collapsed, mass.transforms
        # Few hints can be afforded: the highest, and a spread of the others.
        order = np.argsort(-mass.log_density)[: np.isfinite(mass.log_density).sum()]
        self._hints = mass.s[np.union1d(order[:6], order[:: 1 + len(order) // 12])]
        self._ridges = [np.array([[x, y, y, y]]) for x, y in (mass.s[0], mass.s[0, ::-1])]
        """For each order of integration: each x so far, and the ends and middle of its slice."""
        self.marginals = marginals = [
            _Marginal(partial(self._log_marginal, axis), collapsed, axis, self._hints, moments)
            for axis in (0, 1)
        ]
        first, second = (marginal.log_integral for marginal in marginals)
        self.log_integral = (first + second) / 2
        self.error = max(abs(first - second), *(marginal.error for marginal in marginals))
        if not self.error < MAX_ERROR:
            raise NoExactAnswer(
                f"Quadrature over {' and '.join(collapsed.names)} did not converge: the two orders "
                f"of integration differ by {abs(first - second):.1g} nats."
            )

    def second_cdf(self, s: Array) -> Array:
        t = self._transforms[1].inverse(Points.of(s[:, 1:]))
        return self._slices(0, s[:, 0], 1e-5, t).mass_below(t)[:, 0]

    def second_quantile(self, first: Array, levels: Array) -> Array:
        """Laid end to end on unit panels, the slices are one function with one inverse."""
        panels = self._slices(0, first, 1e-6)
        width, count = panels.right - panels.left, len(panels.row)
        logs = panels.log_values + (np.log(width) - panels.log_integrals()[panels.row])[:, None]
        ends = np.arange(count + 1.0)
        joined = Interpolant(Panels.fit(np.zeros(count, int), ends[:-1], ends[1:], logs))
        mass = (np.arange(len(first)) + levels) / len(first)
        at = joined.quantile(np.minimum(mass, 1 - mass), mass > 0.5)
        panel = at.astype(int).clip(None, count - 1)
        return self._transforms[1](panels.left[panel] + (at - panel) * width[panel]).value

    def _log_marginal(self, axis: int, x: Array) -> Array:
        """log ∫ p(s, data) over the other scalar; NaN where that cannot be vouched for."""
        result, flat = np.full(x.size, np.nan), x.ravel()
        low, high = self._collapsed.trusted[:, axis]
        trusted = np.flatnonzero((low <= flat) & (flat <= high))
        for rows in (trusted[chunk] for chunk in chunks(len(trusted))):
            panels = self._slices(axis, flat[rows], _TOLERANCE / 10)
            logs = panels.log_integrals()
            rough = panels.errors() > _MAX_SLICE_ERROR + 1e-12 * np.abs(logs)
            result[rows] = np.where(rough, np.nan, logs)
            self._remember(axis, flat[rows], panels)
        empty = result == -np.inf
        if empty.any() and np.isfinite(result).any():  # the slices just found may lead to others
            result[empty] = self._log_marginal(axis, flat[empty])
        return result.reshape(x.shape)

    def _remember(self, axis: int, x: Array, panels: Panels) -> None:
        first = np.flatnonzero(np.diff(panels.row, prepend=-1))
        t = np.column_stack([panels.left[first], panels.right[np.roll(first, -1) - 1]])
        ends = self._transforms[1 - axis](t).value
        found = np.column_stack([x, ends, ends.mean(axis=1)])[np.isfinite(panels.log_integrals())]
        ridge = np.vstack([self._ridges[axis], found])
        self._ridges[axis] = ridge[np.unique(ridge[:, 0], return_index=True)[1]]

    def _slices(self, axis: int, x: Array, tolerance: float, cuts: ArrayLike = ()) -> Panels:
        """The density over the other scalar's transform, with a row of panels for each x."""
        other = self._transforms[1 - axis]
        grainy = not other.bounds and np.spacing(abs(other.centre)) > GRAINY * other.scale

        def log_f(x: Array, t: Array) -> Array:
            def at(y: Array) -> Array:
                pair = np.broadcast_arrays(x, y)
                return self._collapsed.log_density(np.stack(pair[::-1] if axis else pair, axis=-1))

            values = at((y := other(t)).value)
            if grainy:
                values = between_doubles(at, y, y.value, values)
            return np.asarray(values + other.log_jacobian(t))

        # A narrow support is found again where it was in the nearest slices, or in line with them.
        ridge = self._ridges[axis]
        after = np.searchsorted(ridge[:, 0], x).clip(min(1, len(ridge) - 1), len(ridge) - 1)
        (x0, *near), (x1, *far) = ridge[after - 1].T, ridge[after].T
        in_line = near[2] + (far[2] - near[2]) * (x - x0) / (x1 - x0)
        fixed = np.append(self._hints[:, 1 - axis], self._collapsed.trusted[:, 1 - axis])
        marks = np.column_stack([np.tile(fixed, (len(x), 1)), *near, *far, in_line])
        marks = np.nan_to_num(other.inverse(Points.of(marks)), posinf=0, neginf=0)
        scan = _within_support(log_f, x, np.sort(np.hstack([np.tile(SCAN, (len(x), 1)), marks])))
        return integrate_slices(log_f, x, scan, cuts, tolerance=tolerance)


def _on_line(collapsed: Collapsed, x: Array) -> Array:
    return collapsed.log_density(x[..., None])


def _within_support(log_f: Callable[[Array, Array], Array], x: Array, scan: Array) -> Array:
    """Each row of the scan, cut off where its slice ends. Panels would take long to find that."""
    heights = log_f(x[:, None], scan)
    alive, rows = heights > -np.inf, np.arange(len(x))
    ends = []
    for sign in (-1, 1):
        t, live = sign * scan[:, ::sign], alive[:, ::sign]
        last = t.shape[1] - 1 - live[:, ::-1].argmax(axis=1)
        inside, outside = t[rows, last], t[rows, np.minimum(last + 1, t.shape[1] - 1)]
        cut = np.flatnonzero(np.isneginf(log_f(x, sign * outside)) & live.any(axis=1))
        for _ in range(_EDGE_ROUNDS if cut.size else 0):
            tried = np.linspace(inside[cut], outside[cut], 9).T
            last = (
                (log_f(x[cut, None], sign * tried[:, 1:-1]) > -np.inf).cumprod(axis=1).sum(axis=1)
            )
            inside[cut], outside[cut] = (tried[np.arange(cut.size), last + k] for k in (0, 1))
        ends.append(sign * inside[:, None])
    return np.asarray(scan.clip(*ends))
