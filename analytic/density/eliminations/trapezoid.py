"""The trapezoid rule for many integrals over the real line at once.

Each is taken in u, where t = centre + scale × R sinh(u / R). That is nearly straight for R scales
on each side of the peak, and then reaches a long tail in a few more nodes. On a smooth integrand
the error falls geometrically with the step.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ....problems import Array
from ....problems.caching import cached_property
from ...integration.lattice.aliasing import NEAR_NYQUIST
from ...numerics import finite_or_impossible

LogIntegrands = Callable[[Array, Array], Array]
"""Takes the numbers of some rows, and t shaped (row, node, line). Gives (row, node, integrand)."""

_STRAIGHT = 4.0
"""R. With it, a normal density's Fourier transform in u falls as exp(−πω)."""
_FIRST_STEP = 0.5
"""In u. The Nyquist frequency is then 2π, where that transform is exp(−2π²) = 3e-9."""
_FIRST_REACH = 6.0
"""In u. That is 8.5 scales, beyond which a normal density has 2e-17 of its mass."""
_MAX_REACH = 100.0
"""1e11 scales, which is enough for the variance of a Student-t with 3 degrees of freedom."""


@dataclass(frozen=True)
class Tolerance:
    """When a rule is good enough, and when it is given up."""

    error: float
    """That of an integral. It also bounds the mass, and the variance, on an outermost node."""
    aliasing: float
    """The size of the Fourier transform near the Nyquist frequency. It bounds a CDF's error."""
    nodes: int
    """A row that has not converged on more nodes than this is given up."""


EXACT = Tolerance(error=1e-9, aliasing=1e-5, nodes=1600)
"""A thousand groups then add at most 1e-6 nats. The nodes allow seven halvings of the step."""
ROUGH = Tolerance(error=4e-6, aliasing=2e-3, nodes=80)
"""Good to a few millionths for each integral, which is enough to search by."""


@dataclass(frozen=True)
class TrapezoidRules:
    """Some rows of integrals, on the same nodes in u."""

    rows: Array
    centre: Array
    scale: Array
    """These two are shaped (row, line)."""
    step: float
    log_values: Array
    """Each integrand in u, shaped (row, node, integrand). The middle node is at u = 0."""

    @property
    def index(self) -> Array:
        """u / step for each node."""
        half = self.log_values.shape[1] // 2
        return np.arange(-half, half + 1)

    @property
    def nodes(self) -> Array:
        """t, shaped (row, node, line)."""
        return self.at(self.index[:, None])

    @cached_property
    def log_integrals(self) -> Array:
        """Shaped (row, integrand)."""
        top = np.nan_to_num(self.log_values.max(axis=1), neginf=0)
        return np.asarray(top + np.log(np.exp(self.log_values - top[:, None]).sum(1) * self.step))

    @cached_property
    def probabilities(self) -> Array:
        """Each node's share of each integral."""
        return np.asarray(np.exp(self.log_values - self.log_integrals[:, None]) * self.step)

    @cached_property
    def aliasing(self) -> Array:
        """The size of each integrand's Fourier transform near the Nyquist frequency."""
        return self._spectrum(NEAR_NYQUIST)

    @cached_property
    def errors(self) -> Array:
        """Each integral's relative error, which is the spectrum at twice the Nyquist frequency.

        It is extrapolated geometrically from half that frequency. That gives the square of the
        aliasing for a smooth integrand, and a sixteenth of it for one with a kink.
        """
        decay = np.fmin(self.aliasing / self._spectrum(NEAR_NYQUIST / 2), 1)
        return np.asarray(self.aliasing * decay**2)

    def at(self, index: Array) -> Array:
        """t at indices, whole or not, that broadcast against (row, node, line)."""
        stretched = _STRAIGHT * np.sinh(self.step * index / _STRAIGHT)
        return np.asarray(self.centre[:, None] + self.scale[:, None] * stretched)

    def index_of(self, t: Array) -> Array:
        """The inverse of `at`, for t shaped (row, line)."""
        stretched = (t - self.centre) / self.scale
        return np.asarray(_STRAIGHT * np.arcsinh(stretched / _STRAIGHT) / self.step)

    def of_line(self, line: int) -> tuple[Array, Array]:
        """One line's t and probabilities, shaped (row, node)."""
        one = replace(self, centre=self.centre[:, [line]], scale=self.scale[:, [line]])
        return one.nodes[..., 0], self.probabilities[..., line]

    def only(self, chosen: Array) -> Self:
        """The rows of this boolean mask."""
        if chosen.all():
            return self
        rows, centre, scale = self.rows[chosen], self.centre[chosen], self.scale[chosen]
        return type(self)(rows, centre, scale, self.step, self.log_values[chosen])

    def _spectrum(self, frequency: float) -> Array:
        """The size of each normalised integrand's Fourier transform, in radians a node."""
        phase = frequency * self.index
        cosine, sine = np.cos(phase) @ self.probabilities, np.sin(phase) @ self.probabilities
        return np.asarray(np.hypot(cosine, sine))


def tabulate(
    log_f: LogIntegrands,
    centre: Array,
    scale: Array,
    line_of: Array | slice = slice(None),
    size_of: Callable[[Array], Array] | None = None,
    tolerance: Tolerance = EXACT,
) -> Iterator[TrapezoidRules]:
    """Widen and refine each row until all of its integrals have converged.

    Parameters
    ----------
    log_f
        The integrands.
    centre, scale
        Where each line has its peak, and how wide that is, shaped (row, line).
    line_of
        The line of each integrand, if there is not one of each.
    size_of
        A function of t whose variance must converge too.
    tolerance
        What counts as converged, and when to give up.

    Yields
    ------
    TrapezoidRules
        Rows that converged together. A row that never does is in none of them.
    """

    def evaluate(lines: TrapezoidRules, index: Array) -> Array:
        log_jacobian = np.log(lines.scale[:, line_of])[:, None]
        log_jacobian = log_jacobian + np.log(np.cosh(lines.step * index[:, None] / _STRAIGHT))
        return finite_or_impossible(log_f(lines.rows, lines.at(index[:, None])) + log_jacobian)

    def widened(lines: TrapezoidRules) -> TrapezoidRules:
        last = lines.index[-1]
        # A third more in u is enough for one round, since t grows exponentially with it.
        beyond = last + np.arange(1, 1 + last // 3)
        below, above = np.split(evaluate(lines, np.append(-np.flip(beyond), beyond)), 2, axis=1)
        return replace(lines, log_values=np.concatenate([below, lines.log_values, above], axis=1))

    def halved(lines: TrapezoidRules) -> TrapezoidRules:
        between = evaluate(lines, lines.index[:-1] + 1 / 2)
        merged = np.insert(lines.log_values, np.arange(1, len(lines.index)), between, axis=1)
        return replace(lines, step=lines.step / 2, log_values=merged)

    half = round(_FIRST_REACH / _FIRST_STEP)
    first = TrapezoidRules(np.arange(len(centre)), centre, scale, _FIRST_STEP, np.empty(0))
    pending = [replace(first, log_values=evaluate(first, np.arange(-half, half + 1)))]
    while pending:
        lines = pending.pop()
        is_empty = np.asarray(~np.isfinite(lines.log_integrals).all(axis=1))
        is_narrow = ~is_empty & (_edge_shares(lines, size_of) > tolerance.error).any(axis=(1, 2))
        is_unresolved = (lines.aliasing > tolerance.aliasing) | (lines.errors > tolerance.error)
        is_coarse = ~is_empty & ~is_narrow & is_unresolved.any(axis=1)
        is_done = ~(is_empty | is_narrow | is_coarse)
        if is_done.any():
            yield lines.only(is_done)
        if len(lines.index) > tolerance.nodes:
            continue
        if is_narrow.any() and lines.step * lines.index[-1] < _MAX_REACH:
            pending.append(widened(lines.only(is_narrow)))
        if is_coarse.any():
            pending.append(halved(lines.only(is_coarse)))


def _edge_shares(lines: TrapezoidRules, size_of: Callable[[Array], Array] | None) -> Array:
    """The share of each integral, or of its variance, on each of its two outermost nodes."""
    edges = lines.probabilities[:, [0, -1]]
    if size_of:
        last = lines.index[-1]
        middle = size_of(lines.at(np.zeros((1, 1))))
        one_scale = size_of(lines.at(np.full((1, 1), 1 / lines.step))) - middle
        distances = (size_of(lines.at(np.array([[-last], [last]]))) - middle) / one_scale
        edges = edges * np.fmax(distances**2, 1)
    return edges
