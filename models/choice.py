"""Whether NUTS samples a problem's textbook model, or a reparameterisation of it.

It samples the model unless the problem has a feature on which that is known to fail. The choice
rests on the counts and the prior alone, and never on draws or on the exact answer. The figures
beside the limits are from `benchmarks/textbook_limits.py`, for runs of 4 × 1,000 draws.
"""

import math

import numpy as np

from ..problems import (
    Array,
    Beta,
    Coin,
    Coins,
    Counts,
    Dice,
    Die,
    Dirichlet,
    Discrete,
    Fair,
    Gamma,
    HalfNormal,
    Jeffreys,
    LogisticNormal,
    LogitNormal,
    LogNormal,
    Mixture,
    Point,
    Prior,
    Problem,
    Rate,
    Rates,
    TruncatedNormal,
    Uniform,
    Updated,
)
from ..problems.groups import Groups
from ..problems.priors.for_faces import in_face_order

MIN_SHAPE = 1.0
"""Below this, the density of an outcome that never came up has a pole at 0. At a shape of 0.5 about
one transition in 3,000 diverges, at 0.2 half of the runs are unfit to judge, and at 0.1 nearly all.
"""
MAX_LOG_SD = 3.0
"""Under a normal prior on its logit or its log, chains diverge from an sd of 5."""
MAX_COUNT = 1e7
"""From 1e9 on, some chains do not find the peak while they tune. A prior's strength counts too."""
MAX_SDS_TO_BOUND = 100.0
"""A truncated normal is a cliff in the logit. With a bound 2,000 sd away, most runs are stuck."""
MIN_WIDTH = 1e-6
"""Between bounds that are closer than this, θ and the prior's constant keep under ten digits."""
MAX_LOGIT = 10.0
"""With `MAX_LOG_SD`, this keeps θ nine sd short of the logit of 37 at which it rounds to 1."""
MAX_SCALE = 1e9
"""A chain starts at a rate near 1. It reaches 1e12 and 1e-12, but not 1e-20 or 1e30."""
MAX_RATE = 1e7
"""On the way up to a narrow peak a chain overshoots, and sticks: with 1e5 events, from 1e10 on."""
MAX_FACE_RATIO = 1000.0
"""PyMC's simplex transform ties each face to the rarest, so a draw takes about √ratio / 2 steps.
At 10,000 some runs are unfit to judge."""
MAX_FACES = 100
"""For the same reason a draw takes about 7 √faces steps, and chains start to diverge."""

_VAGUE = "an outcome never came up, and its vague prior piles up near 0"
_HIGH_RATE = f"the data or the prior put the rate above {MAX_RATE:,.0f}"
_NARROW = f"the data or the prior amount to over {MAX_COUNT:,.0f} observations"


def what_is_sampled(problem: Problem) -> str:
    """What NUTS samples for this problem, and why, as a phrase.

    Examples
    --------
    >>> what_is_sampled(Coin(heads=7, tails=3))
    'the model as written'
    >>> what_is_sampled(Coin(7, 3, "0.5*point(0.5) + 0.5*uniform"))
    'a reparameterisation, since the prior has point masses or several components'
    """
    reason = why_reparameterised(problem)
    return f"a reparameterisation, since {reason}" if reason else "the model as written"


def why_reparameterised(problem: Problem) -> str | None:
    """What would make NUTS fail on the textbook model, as a clause. None if nothing would."""
    if not isinstance(problem, Counts):
        return None
    counts = _totals(problem)
    groups: dict[Prior, list[int]] = {problem.prior: [0]}
    if isinstance(problem, Groups):
        if problem.pooling == "partial":
            return "partial pooling makes a funnel"
        if problem.pooling == "none":
            groups = problem.by_prior()

    for prior, rows in groups.items():
        if isinstance(prior, Dirichlet):
            prior = in_face_order(prior, problem.axes["face"])
        if reason := _obstacle(prior, counts[rows]):
            return reason
    if len({type(prior) for prior in groups}) > 1:
        return "the groups' priors are of different families"
    return _by_exposure(problem) if isinstance(problem, Rate | Rates) else None


def _totals(problem: Counts) -> Array:
    """A row for each group that has its own parameter, and a column for each outcome."""
    match problem:
        case Coin() | Coins():
            counts = np.column_stack([problem.heads, problem.tails])
        case Die() | Dice():
            counts = np.atleast_2d(problem.counts)
        case Rate() | Rates():
            counts = np.reshape(problem.events, (-1, 1))
    if isinstance(problem, Groups) and problem.pooling == "complete":
        return np.asarray(counts.sum(axis=0, keepdims=True))
    return counts


def _obstacle(prior: Prior, counts: Array) -> str | None:
    """The reason for one prior, given the counts of the groups that have it."""
    reason: str | None
    match prior:
        case Uniform(lower, upper):
            reason = _too_close(upper - lower)
        case Beta(alpha, beta, lower=0, upper=1):
            reason = _by_shapes(np.array([alpha, beta]), counts)
        case TruncatedNormal(mu, sigma, lower, upper):
            reason = _too_close((upper - lower) / max(sigma, 1))
            if max(mu - lower, upper - mu) > MAX_SDS_TO_BOUND * sigma:
                reason = f"a bound is over {MAX_SDS_TO_BOUND:g} sd from the prior's mean"
        case LogitNormal(mu, sigma):
            reason = _by_normal(mu, sigma, counts, furthest=MAX_LOGIT)
        case Dirichlet(alpha):
            reason = _by_shapes(np.array(alpha), counts) or _by_faces(np.array(alpha), counts)
        case Gamma(alpha, beta):
            reason = _by_shapes(np.array([alpha]), counts) or _by_scale(beta)
            reason = reason or (_HIGH_RATE if alpha / beta > MAX_RATE else None)
        case LogNormal(mu, sigma):
            reason = _by_normal(mu, sigma, counts, furthest=math.log(MAX_SCALE))
        case HalfNormal(sigma):
            reason = _by_scale(sigma**2)
        case Jeffreys():
            reason = _by_shapes(np.array([0.5]), counts)
        case Mixture() | Discrete() | Point() | Fair():
            reason = "the prior has point masses or several components"
        case Beta() | Updated():
            reason = "PyMC has no distribution for a prior that is cut or updated"
        case LogisticNormal():
            reason = "PyMC has no logistic-normal distribution"
        case _:
            reason = "a prior of this kind may have several modes, gaps or poles"
    return reason or (_NARROW if counts.sum(axis=1).max() > MAX_COUNT else None)


def _by_shapes(shapes: Array, counts: Array) -> str | None:
    if ((shapes < MIN_SHAPE) & (counts == 0)).any():
        return _VAGUE
    return _NARROW if shapes.sum() > MAX_COUNT else None


def _by_normal(mu: float, sigma: float, counts: Array, furthest: float) -> str | None:
    if sigma > MAX_LOG_SD and (counts == 0).any():
        return _VAGUE
    if abs(mu) > furthest:
        return "the prior is centred too near a bound"
    return _NARROW if sigma**-2 > MAX_COUNT else None


def _by_faces(alpha: Array, counts: Array) -> str | None:
    if len(alpha) > MAX_FACES:
        return f"there are over {MAX_FACES} faces"
    sizes = np.maximum(alpha, counts)
    if (sizes.max(axis=1) > MAX_FACE_RATIO * sizes.min(axis=1)).any():
        return f"one face is over {MAX_FACE_RATIO:,.0f} times as common as another"
    return None


def _by_exposure(problem: Rate | Rates) -> str | None:
    if not _within_reach(problem.exposure):
        return f"an exposure is not between {1 / MAX_SCALE:g} and {MAX_SCALE:g}"
    return _HIGH_RATE if np.max(np.divide(problem.events, problem.exposure)) > MAX_RATE else None


def _by_scale(scale: float) -> str | None:
    return None if _within_reach(scale) else "the prior's scale is too far from 1"


def _too_close(width: float) -> str | None:
    return "the prior's bounds are too close together" if width < MIN_WIDTH else None


def _within_reach(scales: object) -> bool:
    found = np.asarray(scales)
    return bool(((found >= 1 / MAX_SCALE) & (found <= MAX_SCALE)).all())
