"""Cut a posterior into pieces that NUTS can cross: each has one peak, one scale and no jump.

A chain does not pass through a valley, and nothing in its diagnostics says that it has missed a
mode. So the cuts come from a scan of the density, made before any sampling.
"""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ...problems import Array, Prior
from ..priors import case
from .forms import FromPyMC, form
from .rates import HEADS, LEFT, LOWER, TAILS, UPPER, Rates
from .survey import log_mass

MAX_CUTS = 200
_SHOULDER = 8.0
"""In z. Real mass beyond this lies on a scale that the warp was not fitted to."""


def pieces(prior: Prior, heads: Array, tails: Array) -> tuple[Rates, Array]:
    """The pieces of each group's posterior, and the group to which each belongs."""
    written = case(prior)
    whole = Rates.unwarped(prior, heads, tails, *written.support)
    if not isinstance(form(prior)[0], FromPyMC):  # the form in logs has one peak
        return whole.warped(), np.arange(whole.size)

    lower, upper = written.support
    inner = np.append(np.linspace(0, 1, 20_001), expit(np.linspace(-35, 35, 701)))
    grid = np.append(lower + (upper - lower) * inner, written.landmarks)
    grid = np.unique(grid[(lower < grid) & (grid < upper)])
    jumps = _jumps(Rates.unwarped(prior, 0, 0, lower, upper), grid)
    distinct, which = np.unique(whole.data, axis=1, return_inverse=True)
    cut = [_cut(whole.with_data(column[:, None]), grid, jumps) for column in distinct.T]
    chosen = [cut[index] for index in which.ravel()]
    owners = np.repeat(np.arange(whole.size), [data.shape[1] for data in chosen])
    return whole.with_data(np.hstack(chosen)), owners


class Normaliser(NamedTuple):
    """The integral of a prior's form."""

    log_integral: float
    error: float
    centre: float
    """A θ in the midst of the mass."""


@lru_cache(maxsize=1024)
def normaliser(prior: Prior) -> Normaliser:
    """Integrate a prior's form."""
    rates = pieces(prior, np.zeros(1), np.zeros(1))[0]
    # A kink can hide beyond a panel's last node, but not from three sets of nodes.
    shifts = (0, 0.37, 0.83) if isinstance(form(prior)[0], FromPyMC) else (0,)
    tries = np.array([log_mass(rates.density, rates.size, 1e-9, shift) for shift in shifts])
    masses, errors = np.median(tries, axis=0)
    errors += np.ptp(np.nan_to_num(tries[:, 0]), axis=0)
    errors += 1e-15 * rates.data[LEFT:].max(axis=0)  # logits this large are rounded
    total = np.logaddexp.reduce(masses)
    centre = rates.tamed().at(np.zeros(rates.size)).theta[masses.argmax()]
    return Normaliser(float(total), float(np.exp(masses - total) @ errors), float(centre))


def _logits(theta: Array, lower: Array, upper: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(theta - lower) - np.log(upper - theta))


def _scan(rate: Rates, theta: Array) -> Array:
    """One unwarped column's log density at each θ."""
    return rate.density(_logits(theta[:, None], rate.data[LOWER], rate.data[UPPER]))[:, 0]


def _jumps(prior: Rates, grid: Array) -> Array:
    """Where the prior jumps, or starts or stops being zero."""
    lower, upper = prior.data[[LOWER, UPPER], 0]

    def height(theta: Array) -> Array:
        jacobian = np.log(theta - lower) + np.log(upper - theta)
        return np.asarray(np.maximum(_scan(prior, theta) - jacobian, -1e300))

    rough = np.abs(np.diff(height(grid))) > 0.01
    left, right = grid[:-1][rough], grid[1:][rough]
    for _ in range(60):
        middle = (left + right) / 2
        first, second = np.abs(np.diff([height(left), height(middle), height(right)], axis=0))
        left, right = (
            np.where(first > second, left, middle),
            np.where(first > second, middle, right),
        )
        # A steep slope flattens as its bracket shrinks; a jump does not.
        sizes = np.maximum(first, second)
        left, right, sizes = left[sizes > 0.01], right[sizes > 0.01], sizes[sizes > 0.01]
    beside = np.abs(height(np.minimum(right + 1e-12 * right, grid[-1])) - height(right))
    real = (beside < sizes) & (np.minimum(left - lower, upper - right) > 1e-12 * left)
    return np.asarray(right[real][np.argsort(-sizes[real])[:MAX_CUTS]])


def _cut(whole: Rates, grid: Array, jumps: Array) -> Array:
    """The data of one group's warped pieces."""
    from scipy.signal import find_peaks

    heads, tails, lower, upper = whole.data[[HEADS, TAILS, LOWER, UPPER], 0]
    spread = np.sqrt(1 / (heads + 1) + 1 / (tails + 1)) * np.sinh(np.linspace(-8, 8, 401))
    likely = expit(logit((heads + 1) / (heads + tails + 2)) + spread)
    grid = np.union1d(grid, likely[(lower < likely) & (likely < upper)])
    heights = _scan(whole, grid).clip(-1e300)
    peaks = find_peaks(np.pad(heights, 1, constant_values=-1e301), prominence=1)[0] - 1
    peaks = np.sort(peaks[np.argsort(-heights[peaks])[:MAX_CUTS]])
    valleys = [a + np.argmin(heights[a:b]) for a, b in pairwise(peaks)]
    edges = np.unique([lower, upper, *jumps, *grid[valleys]])

    for _ in range(8):
        rates = _between(whole, edges, grid, heights)
        shoulders = _shoulders(rates)
        if not np.setdiff1d(shoulders, edges).size:
            break
        edges = np.union1d(edges, shoulders)
    return rates.data


def _between(whole: Rates, edges: Array, grid: Array, heights: Array) -> Rates:
    """A warped column for each stretch between the edges that is not empty."""
    columns, starts = [], []
    for lower, upper in pairwise(edges):
        inside = slice(np.searchsorted(grid, lower, "right"), np.searchsorted(grid, upper))
        middle = np.array([(lower + upper) / 2])
        theta = np.append(grid[inside], middle)
        found = np.append(heights[inside], _scan(whole, middle))
        if found.max() > -1e300 and upper - lower > 16 * np.spacing(upper):
            column = whole.data[:, 0].copy()
            column[[LOWER, UPPER]] = lower, upper
            columns.append(column)
            starts.append(_logits(theta[found.argmax()], lower, upper))
    return whole.with_data(np.column_stack(columns)).warped(np.array(starts))


def _shoulders(rates: Rates) -> Array:
    """Where to cut off the tails that are too heavy for their piece's warp."""
    t = np.linspace(-16, 16, 801)[:, None]
    z = np.repeat(np.sinh(t), rates.size, axis=1)
    log_weights = rates.density(z) + np.log(np.cosh(t))
    weights = np.exp(log_weights - log_weights.max())
    heavy = [
        (weights * (side * z > _SHOULDER)).sum(axis=0) > 1e-4 * weights.sum() for side in (-1, 1)
    ]
    theta = rates.at(np.array([[-_SHOULDER], [_SHOULDER]])).theta
    room = np.minimum(theta - rates.data[LOWER], rates.data[UPPER] - theta)
    return np.asarray(theta[np.array(heavy) & (room > 1e-90 + 1e-11 * theta)])
