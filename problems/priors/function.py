"""A prior for a coin that the user writes as a function."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from .. import validation as valid
from ..arrays import Array
from ..caching import cached_property
from .record import CoinDensity, settle

_GRAPH_LOCK = threading.Lock()
"""A compiled PyTensor graph has one set of buffers, so threads must take turns."""

_COARSE = 100
"""A first look at the function takes one in this many points of the full scan."""
_ROUGH_AREA = 0.02
"""How far from 1 that first look may put the area of a normalised density."""
_NEGLIGIBLE = 25.0
"""Nats below its peak at which a posterior is too thin, 1e-11, to move any figure."""
_UNDERFLOW = 650.0
"""A fall, in nats, that only underflow explains: the smallest normal double is exp(−708)."""
_CANCELLATION = 30.0
"""The least fall at which rounding can give 0, as 1 − cdf does at exp(−37)."""
_NUDGE = 1e-11
"""A step in θ over which any real slope shows, and a value stuck on its last bit does not move."""
_HALVINGS = 50
"""These narrow any stretch of [0, 1] to under 1e-15."""
_LOGARITHMS = frozenset({"log", "log1p", "logp", "logpdf", "logaddexp", "xlogy", "xlog1py"})


class _Sample(NamedTuple):
    """Some θ, and a function's values there."""

    theta: Any
    values: Any


@dataclass(frozen=True, repr=False)
class LogDensity(CoinDensity):
    """p(θ) ∝ exp(function(θ)), from `lower` to `upper`.

    Write `function` once, with `math`, NumPy, SciPy or `pm.math`. It need not be normalised,
    and returns -inf where the density is zero. A spike narrower than a millionth of the interval
    (1/50,000 if the function takes one number at a time) can go unseen: give it bounds of its
    own, as one component of a `Mixture`.

    Examples
    --------
    >>> def wavy(theta):
    ...     return np.log(1.1 + np.cos(20 * theta))
    >>> print(LogDensity(wavy))
    logdensity(wavy)
    """

    function: Callable[[Any], Any]
    lower: float = 0.0
    upper: float = 1.0
    _fingerprint: _Sample = field(default=_Sample((), ()), init=False, repr=False)
    """What the function gave at first, since it may read variables that later change."""

    def __post_init__(self) -> None:
        lower, upper = valid.bounds(self.lower, self.upper)
        settle(self, lower=lower, upper=upper)
        if not callable(self.function):
            raise ValueError(f"a log density must be a function, not {valid.shown(self.function)}")
        theta, values = self._sketch
        inside = theta[values > -np.inf]
        if not inside.size:
            raise ValueError(
                f"{self} is -inf at all {len(theta):,} points tried from {lower:g} to {upper:g}: "
                "if it is narrow, give its lower and upper bounds"
            )
        is_pdf = getattr(self.function, "__name__", "") == "pdf"
        if _could_be_density(self.function, values):
            area = values.sum() * (theta[1] - theta[0])
            if is_pdf or abs(area - 1) < _ROUGH_AREA:
                raise self._not_a_logarithm("subtract a constant from it")
        # Seven points, set unevenly about the middle so that a symmetry cannot hide a change.
        chosen = inside[(np.linspace(0.07, 0.96, 7) * len(inside)).astype(int)]
        fingerprint = _Sample(tuple(chosen.tolist()), tuple(self.unchecked(chosen).tolist()))
        settle(self, _fingerprint=fingerprint)

    @classmethod
    def from_bare(cls, function: Callable[[Any], Any]) -> "LogDensity":
        """A function that was given as a prior with no word on whether it is a logarithm."""
        prior = cls(function)
        if _could_be_density(function, prior._sketch.values):
            raise prior._not_a_logarithm("give it as LogDensity(function)")
        return prior

    def require_no_underflow(self, heads: Any, tails: Any) -> None:
        """Refuse counts that press the posterior against a place where the function underflows."""
        if not self._edges.size:
            return
        theta = np.append(self._edges, self._sketch.theta)
        log_prior = np.append(self.unchecked(self._edges), self._sketch.values)
        for h, t in set(zip(np.ravel(heads).tolist(), np.ravel(tails).tolist(), strict=True)):
            log_posterior = log_prior + h * np.log(theta) + t * np.log1p(-theta)
            worst = np.argmax(log_posterior[: len(self._edges)])
            if log_posterior[worst] > log_posterior.max() - _NEGLIGIBLE:
                raise ValueError(
                    f"{self} underflows to -inf at θ = {theta[worst]:.6g}, and the posterior lies "
                    "there or beyond: compute it in logarithms, as with logpdf and not log(pdf)"
                )

    @cached_property
    def _sketch(self) -> _Sample:
        """A first look at the function: at few points, unless it is -inf at all of those."""
        theta = self.scan()[::_COARSE]
        if (values := self.unchecked(theta)).max() > -np.inf:
            return _Sample(theta, values)
        return _Sample(self.scan(), self.unchecked(self.scan()))

    @cached_property
    def _edges(self) -> Array:
        return _underflow_edges(self.unchecked, *self._sketch)

    def _not_a_logarithm(self, remedy: str) -> ValueError:
        return ValueError(
            f"{self} is never negative, so it seems to be a density and not a log density: "
            f"give its logarithm, such as logpdf. If it is one already, {remedy}"
        )

    def scan(self) -> Array:
        """Evenly spaced values of θ, as many as the function can be quickly asked about."""
        points = 2**15 if isinstance(self._on_vectors, np.vectorize) else 2**19
        return np.linspace(self.lower, self.upper, points + 1)[1:-1]

    def __call__(self, theta: Array) -> Array:
        """The user's function at each θ."""
        known = self._fingerprint
        now, values = np.split(self.unchecked(np.append(known.theta, theta)), [len(known.theta)])
        if not np.allclose(now, known.values, rtol=1e-12, atol=1e-12):
            raise ValueError(
                f"{self} no longer gives the values that it did when it became a prior: "
                "a variable that it reads has changed"
            )
        return np.asarray(values.reshape(theta.shape))

    def unchecked(self, theta: Array) -> Array:
        """The same, without making sure that the function is still the same."""
        with np.errstate(all="ignore"):
            values = np.asarray(self._on_vectors(theta.ravel()), dtype=float).reshape(theta.shape)
        if not (values < np.inf).all():
            bad = ~(values < np.inf)
            raise ValueError(f"{self} is {values[bad][0]} at θ = {theta[bad][0]:.6g}")
        return values

    @cached_property
    def _on_vectors(self) -> Callable[[Array], Any]:
        trial = np.linspace(self.lower, self.upper, 5)[1:-1]
        try:
            with np.errstate(all="ignore"):
                output = self.function(trial)
        except (TypeError, ValueError):  # It was written for one number, with `math` or `if`.
            output = None
        if hasattr(output, "owner"):
            return _traced(self.function, output)
        if np.shape(output) == trial.shape:
            return self.function
        return np.vectorize(self._at, otypes=[float])

    def _at(self, theta: float) -> float:
        try:
            return float(self.function(theta))
        except (ArithmeticError, TypeError, ValueError) as error:
            raise ValueError(f"{self} gives no number at θ = {theta:.6g}: {error}") from error

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def __str__(self) -> str:
        ends = "" if (self.lower, self.upper) == (0, 1) else f", {self.lower:g}, {self.upper:g}"
        return f"logdensity({getattr(self.function, '__name__', 'function')}{ends})"


def _traced(function: Callable[[Any], Any], sample: Any) -> Callable[[Array], Any]:
    """Evaluate a function written with `pm.math`, which returns graphs and not numbers."""
    theta = type(sample.type)("float64", shape=(None,))()
    graph = function(theta)

    def evaluate(values: Array) -> Any:
        with _GRAPH_LOCK:
            return graph.eval({theta: values}, mode="FAST_COMPILE")

    return evaluate


def _could_be_density(function: Callable[..., Any], values: Array) -> bool:
    """Whether a function's values vary and are never negative, and it takes no logarithm.

    A normalised log density on [0, 1] is negative somewhere, unless it is constant. One that is not
    normalised, such as −log(θ (1 − θ)) / 2, may not be; but then its code shows the logarithm.
    """
    called = getattr(getattr(function, "__code__", None), "co_names", ())
    takes_logarithm = _LOGARITHMS.intersection(called) and not {"exp", "pdf"}.intersection(called)
    return bool(0 <= values.min() < values.max()) and not takes_logarithm


def _underflow_edges(function: Callable[[Array], Array], theta: Array, values: Array) -> Array:
    """The last θ before each place where `function` underflows to -inf.

    A density that is meant to end does so with a slope, or at a moderate height. One that
    underflows first falls by hundreds of nats, or comes to rest on the smallest number there is.
    """
    is_finite = values > -np.inf
    left = np.flatnonzero(is_finite[:-1] != is_finite[1:])
    if not left.size:
        return np.empty(0)
    inside = np.where(is_finite[left], theta[left], theta[left + 1])
    outside = np.where(is_finite[left], theta[left + 1], theta[left])
    inward = np.sign(inside - outside)
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        finite = function(middle) > -np.inf
        inside, outside = np.where(finite, middle, inside), np.where(finite, outside, middle)
    last = function(inside)
    fall = values.max() - last
    stuck = function(inside + inward * _NUDGE) == last
    return np.asarray(inside[(fall > _UNDERFLOW) | (stuck & (fall > _CANCELLATION))])
