"""The kernel of a user's log density, of which nothing is known but its values at doubles."""

import math

import numpy as np
from scipy.special import expit

from ...problems import Array, LogDensity
from .kernel import Kernel
from .place import Place

_MAX_LANDMARKS = 300


def kernel(prior: LogDensity) -> Kernel:
    """The prior's kernel for quadrature.

    Much of the mass of a density such as (1 − θ)^−0.99 lies closer to the bound than any double.
    So the power with which the density meets each bound is measured, and carried on from the
    nearest double.
    """
    lower, upper = prior.lower, prior.upper
    near = [max(float(np.spacing(bound)), 1e-100) for bound in (lower, upper)]
    powers = _power(prior, lower, near[0]), _power(prior, upper, -near[1])

    def rest(place: Place) -> Array:
        theta = place.theta.clip(lower + near[0], upper - near[1])
        below = place.log_below - np.log(theta - lower)
        above = place.mirrored.log_below - np.log(upper - theta)
        return np.asarray(prior(theta) + powers[0] * below + powers[1] * above)

    breaks = np.union1d(np.linspace(lower, upper, 101), _landmarks(prior))
    return Kernel(lower=lower, upper=upper, rest=rest, breaks=breaks)


def _power(prior: LogDensity, bound: float, gap: float) -> float:
    """The p in log density ≈ c + p log(gap) + slope × gap, beside a bound."""
    values = prior(bound + gap * np.array([8, 16, 32]))
    if not np.isfinite(values).all():
        return 0.0
    power = float(values @ [-2, 3, -1]) / math.log(2)
    noise = 1e-9 + 1e-14 * np.abs(values).max()
    if not noise < abs(power) < 1e4:
        return 0.0
    if power <= -1 + 1e-9:
        raise ValueError(f"the prior {prior} is improper: it has infinite mass near {bound:g}")
    return power


def _landmarks(prior: LogDensity) -> Array:
    """The sharpest peaks, dips and edges that a fine scan shows, each with its neighbours."""
    theta = prior.scan()
    ends = prior.lower + (prior.upper - prior.lower) * expit(np.linspace(-36, 36, len(theta) // 16))
    below, above = ends[ends < theta[0]], ends[ends > theta[-1]]
    theta = np.concatenate([np.unique(below), theta, np.unique(above)])
    theta = theta[(prior.lower < theta) & (theta < prior.upper)]
    values = prior(theta).clip(-1e300)
    steps = np.diff(values)
    turns = 1 + np.flatnonzero(np.sign(steps[:-1]) != np.sign(steps[1:]))
    sharpness = np.abs(steps[turns] - steps[turns - 1])
    real = sharpness > 1e-9 + 1e-13 * np.abs(values[turns])
    chosen = turns[real][np.argsort(-sharpness[real])[:_MAX_LANDMARKS]]
    return np.asarray(theta[np.concatenate([chosen - 1, chosen, chosen + 1])])
