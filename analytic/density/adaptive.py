"""Adaptive quadrature over one or two scalars, for a density with kinks, poles or edges."""

from functools import partial

import numpy as np
from scipy.special import ndtr

from ...problems import Array, NoExactAnswer
from ..distributions import MAX_ERROR, Numerical
from ..numerics import Interpolant, Panels, Points, Transform, integrate_line
from .collapsed import Collapsed
from .quadrature import Quadrature, chunks
from .search import SCAN, Mass

_PLANE_TOLERANCE = 1e-8
_MAX_SLICE_ERROR = 1e-4
_GAUSS = np.polynomial.legendre.leggauss(24)


class AdaptiveLine(Quadrature):
    """One scalar. `hints` are values near which its mass may lie."""

    def __init__(self, collapsed: Collapsed, hints: Array) -> None:
        alone = collapsed.problem.size == 1
        marginal = Numerical.from_function(
            lambda x: collapsed.log_density(x[..., None]),
            *collapsed.bounds[:, 0].tolist(),
            hints[:, 0],
            name=collapsed.names[0],
            tolerance=1e-11 if alone else 1e-9,
            costly=not alone,
        )
        self.marginals, self.log_integral = [marginal], marginal.log_integral
        self.error = marginal.error
        if not alone:
            self._place_nodes(collapsed, marginal)

    def second_cdf(self, s: Array) -> Array:
        raise NotImplementedError

    def second_quantile(self, first: Array, levels: Array) -> Array:
        raise NotImplementedError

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
            shares = self.weights[:, None] * np.exp(nodes.log_joint - nodes.log_density[:, None])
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

    def __init__(self, collapsed: Collapsed, mass: Mass) -> None:
        self._collapsed, self._transforms = collapsed, mass.transforms
        # Few hints can be afforded: the highest, and a spread of the others.
        order = np.argsort(-mass.log_density)[: np.isfinite(mass.log_density).sum()]
        self._hints = mass.s[np.union1d(order[:6], order[:: 1 + len(order) // 12])]
        self.marginals = marginals = [
            Numerical.from_function(
                partial(self._log_marginal, axis),
                *collapsed.bounds[:, axis].tolist(),
                self._hints[:, axis],
                name=name,
                tolerance=_PLANE_TOLERANCE,
                costly=True,
            )
            for axis, name in enumerate(collapsed.names)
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
        result, flat = np.empty(x.size), x.ravel()
        low, high = self._collapsed.trusted[:, axis]
        for rows in chunks(x.size):
            panels = self._slices(axis, flat[rows], _PLANE_TOLERANCE / 10)
            logs = panels.log_integrals()
            rough = panels.errors() > _MAX_SLICE_ERROR + 1e-12 * np.abs(logs)
            result[rows] = np.where(rough, np.nan, logs)
        return np.where((low < flat) & (flat < high), result, np.nan).reshape(x.shape)

    def _slices(self, axis: int, x: Array, tolerance: float, cuts: Array | None = None) -> Panels:
        """The density over the other scalar's transform, with a row of panels for each x."""
        other: Transform = self._transforms[1 - axis]

        def log_f(t: Array, row: Array) -> Array:
            pair = np.broadcast_arrays(x[row], other(t).value)
            s = np.stack(pair[::-1] if axis else pair, axis=-1)
            return np.asarray(self._collapsed.log_density(s) + other.log_jacobian(t))

        # A narrow support may follow the first scalar, as under an ordering.
        shifted = self._hints[:3, 1 - axis] + (x[:, None] - self._hints[:3, axis])
        fixed = np.append(self._hints[:, 1 - axis], self._collapsed.trusted[:, 1 - axis])
        marks = other.inverse(Points.of(np.hstack([np.tile(fixed, (len(x), 1)), shifted])))
        scan = np.hstack([np.tile(SCAN, (len(x), 1)), np.nan_to_num(marks, posinf=0, neginf=0)])
        return integrate_line(log_f, scan, () if cuts is None else cuts, tolerance=tolerance)
