"""Find where a model of any size has its mass, without help from a claim."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp
from scipy.stats import multivariate_t

from ...analytic.numerics.function_frame import known
from ...models.user.density import UserDensity
from ...problems import Array

MAX_CLIMBED = 100
"""With more coordinates than this, the curvature at a peak would cost too much."""

_WORK = 100_000_000
"""Points × data that each stage may spend."""

LogTarget = Callable[[Array], Array]


@dataclass(frozen=True)
class Mass:
    """What was found of a posterior."""

    probes: Array
    """Rows from all over the support, peaks included."""
    draws: Array | None = None
    log_evidence: float = math.nan
    """Known only if the mass was measured, which also shows that it is finite."""
    error: float = math.nan


def explore(density: UserDensity, rng: np.random.Generator, weigh: bool) -> Mass:
    """Scatter points at every scale, climb from several, and importance-sample the highest peak."""

    def log_target(free: Array) -> Array:
        points, log_jacobian = density.constrain(free)
        return known(density(points) + log_jacobian)

    size, affordable = density.free_size, _WORK // density.cost
    scattered = np.vstack([np.zeros(size), _shells(size, np.clip(affordable // 100, 4, 24), rng)])
    heights = log_target(scattered)
    if size > MAX_CLIMBED or not np.isfinite(heights).any():
        return Mass(density.constrain(scattered)[0])
    order = np.argsort(-heights)[: np.isfinite(heights).sum()]
    starts = scattered[np.union1d(order[:2], rng.choice(order[: 1 + len(order) // 2], 4))]
    steps = int(np.clip(affordable // (len(starts) * (2 * size + 1)), 10, 150))
    peaks = np.array([_climb(log_target, start, steps) for start in starts])
    peak = peaks[log_target(peaks).argmax()]
    fitted = _curvature(log_target, peak) if 2 * size**2 < affordable else None
    if fitted is None:
        near = peak + _shells(size, 8, rng) / 100
        return Mass(density.constrain(np.vstack([scattered, peaks, near]))[0])

    peak, root = fitted
    around = peak + _shells(size, 12, rng) @ root.T
    probes = density.constrain(np.vstack([scattered, peaks, around, -around[::4]]))[0]
    count = int(np.clip(affordable, 500, 40_000 if weigh else 4000))
    free, log_weights = _importance(log_target, peak, root, count, rng)
    weights = np.exp(log_weights - logsumexp(log_weights))
    if not (effective := 1 / (weights @ weights)) > count / 40:
        return Mass(probes)
    draws = density.constrain(free[rng.choice(count, 2000, p=weights)])[0]
    # A plateau or a ridge far out has infinite mass, however tidy the peak.
    far = peak + 1e4 * np.vstack([root.T, -root.T])
    if log_target(far).max() > log_target(peak[None])[0] - 15:
        return Mass(probes, draws)
    log_evidence = float(logsumexp(log_weights)) - math.log(count)
    return Mass(probes, draws, log_evidence, math.sqrt(1 / effective - 1 / count))


def _shells(size: int, count: int, rng: np.random.Generator) -> Array:
    """Normal points at each of many scales; half of them move only a coordinate or two."""
    scales = np.repeat([0.3, 1, 2, 4, 10, 30, 1e2, 1e3, 1e5], count)[:, None]
    few = rng.random((len(scales), size)).argsort(axis=1) < rng.integers(1, 3, (len(scales), 1))
    few[::2] = True
    return np.asarray(scales * rng.standard_normal(few.shape) * few)


def _climb(log_target: LogTarget, start: Array, steps: int) -> Array:
    height, peak = float(log_target(start[None])[0]), start

    def objective(x: Array) -> tuple[float, Array]:
        nonlocal height, peak
        step = np.diag(1e-6 * (1 + np.abs(x)))
        values = log_target(np.vstack([x, x + step, x - step]))
        if values[0] == -np.inf:  # over a cliff: a finite loss lets the line search turn back
            return 10 * abs(height) + 10, np.zeros_like(x)
        if values[0] > height:
            height, peak = values[0], x.copy()
        slope = np.subtract(*np.split(values[1:], 2)) / (2 * step.diagonal())
        return -values[0], -np.nan_to_num(slope, posinf=0, neginf=0)

    minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxfun": steps})
    return peak


def _curvature(log_target: LogTarget, peak: Array) -> tuple[Array, Array] | None:
    """A better peak, and the principal axes, as columns one sd long, of the normal that fits it."""
    size, sizes = len(peak), 4.0 ** np.arange(-20, 21)
    moves = sizes[:, None, None, None] * np.stack([np.eye(size), -np.eye(size)])
    top = log_target(peak[None])[0]
    drops = top - log_target((peak + moves).reshape(-1, size)).reshape(-1, 2, size).max(axis=1)
    if not (drops[-1] > 0.1).all():
        return None
    root = widths = np.diag(sizes[(drops > 0.1).argmax(axis=0)])
    first, second = np.triu_indices(size)
    for _ in range(4):
        a, b = 0.1 * root.T[first], 0.1 * root.T[second]
        corners = log_target(np.vstack([a + b, a - b, b - a, -a - b]) + peak).reshape(4, -1)
        if not np.isfinite(corners).all():  # the peak is at a cliff
            return peak, widths
        hessian = np.empty((size, size))
        hessian[first, second] = hessian[second, first] = [-25, 25, 25, -25] @ corners
        values, vectors = np.linalg.eigh(hessian)
        slope = (corners[0] - corners[3])[first == second] / 0.4
        axes = vectors / np.sqrt(np.abs(values).clip(1e-6))
        tried = peak + np.outer([0, 0.1, 0.5, 1], root @ axes @ axes.T @ slope)
        peak, root = tried[log_target(tried).argmax()], root @ axes
    axes, lengths, _ = np.linalg.svd(root)
    return peak, axes * lengths


def _importance(
    log_target: LogTarget, centre: Array, root: Array, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Points from a Student's t that is twice refitted to the target, and their log weights."""
    size = len(centre)
    proposal = multivariate_t(np.zeros(size), df=max(4, size))
    for batch in (count // 4, count // 4, count):
        z = proposal.rvs(batch, rng).reshape(batch, size)
        free = centre + z @ root.T
        log_weights = log_target(free) - proposal.logpdf(z) + np.linalg.slogdet(root)[1]
        weights = np.exp(log_weights - logsumexp(log_weights))
        if 1 / (weights @ weights) > 10 * size**1.5:
            spread = np.atleast_2d(np.cov(z.T, aweights=weights))
            centre, root = weights @ free, root @ np.linalg.cholesky(spread)
    return free, log_weights
