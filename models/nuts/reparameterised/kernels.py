"""The kernel of each prior for a probability: its log density, up to a constant.

Any prior works through its PyMC case. The common ones share a kernel written in logarithms, which
is compiled once and stays exact where θ rounds to 0 or 1. `check` sets it against PyMC's density.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.special import betaln

from ....problems import Array, Beta, LogitNormal, Prior, TruncatedNormal, Uniform
from ...backend.graphs import in_doubles, without_checks
from ...priors.cases import case
from ...user.graphs.batch import Batched
from ...user.graphs.editing import doubles, snapshot
from ..compiled import number
from .transform import Probability

LogKernel = Callable[[Probability, Any, int], Any]
"""Takes θ, a matrix with one of the prior's numbers in each row, and the first of those rows."""

_NEAREST = 1e-100
"""How near to 0 PyMC's densities are evaluated. Their gradients overflow much nearer."""
_LAST_BITS = 2.0**-51
"""How near to any other bound they are evaluated, as a share of it: two to four doubles away."""
_FLAT = 1e-9
"""A measured power that is this near to 0 or to −1 differs from it only by rounding."""


class _SharedNumbers(NamedTuple):
    """Powers of θ and 1 − θ, a normal in θ and a normal in logit θ. Unused factors are flat."""

    power_at_0: Any = 0.0
    power_at_1: Any = 0.0
    log_constant: Any = 0.0
    mu: Any = 0.0
    precision: Any = 0.0
    logit_mu: Any = 0.0
    logit_precision: Any = 0.0


def has_shared_kernel(prior: Prior) -> bool:
    """Whether the prior has the shared kernel, which is smooth and has one peak."""
    return isinstance(prior, Uniform | Beta | TruncatedNormal | LogitNormal)


def kernel(prior: Prior) -> tuple[LogKernel, Array]:
    """A prior's kernel, and the numbers to call it with."""
    match prior:
        case Uniform():
            return _shared, stack(_SharedNumbers())
        case Beta(alpha, beta):
            powers = _SharedNumbers(power_at_0=alpha - 1, power_at_1=beta - 1)
            return _shared, stack(powers._replace(log_constant=betaln(alpha, beta)))
        case TruncatedNormal(mu, sigma):
            return _shared, stack(_SharedNumbers(mu=mu, precision=sigma**-2))
        case LogitNormal(mu, sigma):
            jacobian = _SharedNumbers(power_at_0=-1, power_at_1=-1)
            return _shared, stack(jacobian._replace(logit_mu=mu, logit_precision=sigma**-2))
    written = case(prior)
    values = written.values()
    names, ndims = tuple(written.numbers), tuple(map(np.ndim, values))
    general = PyMCKernel(written.dist, written.logp, names, ndims)
    end_powers = general.end_powers(written.support, values)
    if end_powers.min() <= -1 + _FLAT:
        bound = written.support[end_powers.argmin()]
        raise ValueError(f"the prior {prior} is improper: it has infinite mass near {bound:g}")
    return general, stack([*end_powers, *values])


def stack(rows: Sequence[Any]) -> Array:
    """Numbers and vectors as the rows of one matrix, each padded with its last entry."""
    width = max(map(np.size, rows))
    return np.array([np.append(row, [np.ravel(row)[-1]] * (width - np.size(row))) for row in rows])


def _shared(at: Probability, numbers: Any, first: int) -> Any:
    rows = range(first, first + len(_SharedNumbers._fields))
    prior = _SharedNumbers(*(number(numbers, row) for row in rows))
    log_powers = prior.power_at_0 * at.log_theta + prior.power_at_1 * at.log_complement
    # The normal is measured from the bound nearest to μ: (θ − μ)² / σ² can be 1e20 throughout.
    beyond = pt.maximum(pt.maximum(at.lower - prior.mu, prior.mu - at.upper), 0)
    from_bound = pt.exp(pt.where(prior.mu < at.lower, at.log_below, at.log_above))
    offset = pt.where(beyond > 0, from_bound, at.theta - prior.mu)
    return (
        (log_powers - prior.log_constant)
        - prior.precision * offset * (offset + 2 * beyond) / 2
        - prior.logit_precision * (at.logit - prior.logit_mu) ** 2 / 2
    )


@dataclass(frozen=True)
class PyMCKernel:
    """The kernel of any prior, from its PyMC case.

    Much of the mass of a density such as (1 − θ)^−0.99 lies nearer its bound than any double. So
    the power with which it meets each bound is measured, and carried on from the nearest double.
    """

    dist: Callable[..., Any] | None
    logp: Callable[..., Any] | None
    names: tuple[str, ...]
    ndims: tuple[int, ...]
    """Whether each of the numbers with those names is a scalar or a vector."""

    def __call__(self, at: Probability, numbers: Any, first: int) -> Any:
        """The rows of `numbers` are the powers at the two bounds, and then the prior's own."""
        lower_power, upper_power = numbers[first, 0], numbers[first + 1, 0]
        rows = enumerate(self.ndims, start=first + 2)
        values = [numbers[row] if ndim else numbers[row, 0] for row, ndim in rows]

        lowest = at.lower + pt.maximum(at.lower * _LAST_BITS, _NEAREST)
        theta = pt.clip(at.theta, lowest, at.upper * (1 - _LAST_BITS))
        # These are 0 unless θ was clipped.
        below = at.log_below - pt.log(theta - at.lower)
        above = at.log_above - pt.log(at.upper - theta)
        return self.log_density(theta, *values) + lower_power * below + upper_power * above

    def log_density(self, theta: Any, *values: Any) -> Any:
        """The graph of the log density at θ."""
        numbers = dict(zip(self.names, values, strict=True))
        if self.dist:
            return pm.logp(self.dist(**numbers), theta)
        assert self.logp
        return self.logp(theta, **numbers)

    def evaluate(self, theta: Array, values: Sequence[Array]) -> Array:
        """The log density at each θ, with these values of the numbers."""
        function = _as_function(self, (theta.shape, *map(np.shape, values)))
        return function(np.concatenate([theta, *values], axis=None)[None]).ravel()

    def end_powers(self, support: tuple[float, float], values: Sequence[Array]) -> Array:
        """The powers with which the density rises at its two bounds; 0 if it does not."""
        # Each is the slope of the log density against the log distance, from 8 doubles to 256.
        inward = np.maximum(np.spacing(support), _NEAREST) * [1, -1]
        theta = np.ravel(support + np.outer([8, 256], inward))
        nearer, further = self.evaluate(theta, values).reshape(2, 2)
        with np.errstate(invalid="ignore"):
            powers = (further - nearer) / np.log(256 / 8)
        return np.where((powers > -np.inf) & (powers < -_FLAT), powers, 0.0)


@lru_cache(maxsize=128)
def _as_function(kernel: PyMCKernel, shapes: tuple[tuple[int, ...], ...]) -> Batched:
    """The log density as a function of one row, which holds θ and then the numbers."""
    with in_doubles():
        inputs = doubles(shapes)
        log_density = snapshot([without_checks(kernel.log_density(*inputs))])
        return Batched(inputs, log_density, shapes[0][0])
