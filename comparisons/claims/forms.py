"""Read a claimed posterior, in whatever form it comes, as one log density on rows of numbers."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...analytic import Posterior, solve
from ...analytic.coin import CoinPosterior, rate_log_density
from ...analytic.distributions.distribution import Distribution
from ...analytic.distributions.marginal import Marginal
from ...problems import Array, Coin, Die, Fair, Point, Prior, components, parse_prior
from ...problems.validation import shown
from .function import from_function
from .rows import Shapes, flatten, strata, unflatten

Atoms = dict[int, dict[float, float]]
"""For each column that has point masses, the log mass at each of their values."""


@dataclass(frozen=True)
class Claim:
    """A claimed distribution of rows, each of which holds every variable, flattened."""

    log_density: Callable[[Array], Array]
    draw: Callable[[int, np.random.Generator, float], Array] | None = None
    """Takes a count, a generator, and how many times wider than the claim to reach if it can."""
    normalised: bool = True
    """Whether it is a distribution. A function may lack its constant."""
    lower: Array | float = -np.inf
    upper: Array | float = np.inf
    """The support that it declares. Within that, a log density of −inf may be an underflow."""
    atoms: Atoms = field(default_factory=dict)
    periodic: bool = False


def read_claim(claim: Any, shapes: Shapes) -> Claim:
    """A function or a posterior for all the variables, or a distribution for each by name."""
    if isinstance(claim, Mapping):
        if unknown := [name for name in claim if name not in shapes]:
            raise ValueError(f"the claim names {shown(unknown)}, but the variables are {[*shapes]}")
        if missing := [name for name in shapes if name not in claim]:
            raise ValueError(f"the claim has no distribution for {', '.join(missing)}")
        parts = [_variable(claim[name], name, shape) for name, shape in shapes.items()]
        return _product(parts, [math.prod(shape) for shape in shapes.values()])
    if len(shapes) == 1:
        return _variable(claim, *next(iter(shapes.items())))
    if isinstance(claim, Posterior) and {c.variable for c in claim.coordinates()} == {*shapes}:
        return Claim(lambda rows: claim.log_density(unflatten(rows, shapes)))
    if _is_function(claim):
        return Claim(from_function(claim, shapes), normalised=False)
    raise ValueError(
        f"a claim about {', '.join(shapes)} must be {{name: distribution}} or one joint "
        f"log density, not {shown(claim)}"
    )


def atoms_of(posterior: Posterior) -> Atoms:
    """The point masses of each coordinate."""
    prior = getattr(posterior.problem, "prior", None)
    if prior is None or not any(isinstance(part, Point | Fair) for _, part in components(prior)):
        return {}
    found = (_atoms(coordinate.marginal) for coordinate in posterior.coordinates())
    return {column: atoms for column, atoms in enumerate(found) if atoms}


def _variable(claim: Any, name: str, shape: tuple[int, ...]) -> Claim:
    if isinstance(claim, list | tuple):
        if shape[:1] != (len(claim),):
            raise ValueError(f"the claim lists {len(claim)} entries, but {name} has shape {shape}")
        parts = [_variable(part, name, shape[1:]) for part in claim]
        return _product(parts, [math.prod(shape[1:])] * len(parts))
    if _is_function(claim):
        return Claim(from_function(claim, {name: shape}), normalised=False)
    try:
        with np.errstate(all="ignore"):
            return _distribution(claim, shape)
    except (ValueError, TypeError) as error:
        raise ValueError(f"in the claim for {name}: {error}") from error


def _distribution(claim: Any, shape: tuple[int, ...]) -> Claim:
    if isinstance(claim, str):
        claim = parse_prior(claim)
    if isinstance(claim, Prior):
        claim = _as_posterior(claim, shape)
    if isinstance(claim, Posterior):
        return _ours(claim, shape)
    if isinstance(claim, Distribution):
        return _marginal(claim, shape)
    if type(claim).__module__.startswith("pytensor"):
        from ...models.user.claim import UserDistribution  # whoever made it has imported PyMC

        pymc = UserDistribution(claim, shape)
        return Claim(pymc.log_density, lambda n, rng, _: pymc.draw(n, rng).reshape(n, -1))
    if _is_discrete(claim):
        raise ValueError("the distribution is discrete: write point masses with Discrete or Point")
    if not hasattr(claim, "logpdf") or isinstance(claim, type):
        raise ValueError(f"{shown(claim)} is neither a distribution nor a log density")
    if not getattr(claim, "is_frozen", True) or hasattr(claim, "freeze") or callable(claim):
        raise ValueError("the distribution needs its parameters, as in beta(8, 4)")
    quantile = getattr(claim, "icdf", None) or getattr(claim, "ppf", None)
    if quantile is None or "multivariate" in type(claim).__module__:
        return _multivariate(claim, shape)
    ends = claim.support() if callable(claim.support) else claim.support
    periodic = getattr(getattr(claim, "dist", None), "name", None) == "vonmises"
    return _elementwise(claim.logpdf, quantile, ends, shape, periodic=periodic)


def _as_posterior(prior: Prior, shape: tuple[int, ...]) -> Posterior:
    """One of our priors is the posterior of no data."""
    try:
        problem: Coin | Die = Coin(0, 0, prior)
    except ValueError:
        if len(shape) != 1:
            raise
        problem = Die([0] * shape[0], prior)
    posterior: Posterior = solve(problem)
    return posterior


def _ours(posterior: Any, shape: tuple[int, ...]) -> Claim:
    if isinstance(posterior, CoinPosterior):
        return _marginal(posterior.rate, shape)
    (name, points), *others = posterior.probes().items()
    if not others and points.ndim == 1:
        return _marginal(posterior.marginals[0], shape)
    if others or points.shape[1:] != shape:
        raise ValueError(f"the claimed posterior is not that of one variable of shape {shape}")

    def log_density(rows: Array) -> Array:
        inside = ((rows >= 0) & (rows <= 1)).all(axis=1) | isinstance(posterior.problem, str)
        values = np.full(len(rows), -np.inf)
        values[inside] = posterior.log_density(unflatten(rows[inside], {name: shape}))
        return values

    def draw(count: int, rng: np.random.Generator, _: float) -> Array:
        return flatten({name: posterior.rvs(count, rng)})

    return Claim(
        log_density, draw if hasattr(posterior, "rvs") else None, atoms=atoms_of(posterior)
    )


def _marginal(marginal: Distribution, shape: tuple[int, ...]) -> Claim:
    def logpdf(x: Array) -> Array:
        if isinstance(marginal, Marginal):
            return rate_log_density(marginal, x.ravel()).reshape(x.shape)
        return np.asarray(marginal.logpdf(x))

    atoms = dict.fromkeys(range(math.prod(shape)), found) if (found := _atoms(marginal)) else {}
    return _elementwise(logpdf, marginal.ppf, (marginal.lower, marginal.upper), shape, atoms=atoms)


def _elementwise(
    logpdf: Any, quantile: Any, ends: Any, shape: tuple[int, ...], **rest: Any
) -> Claim:
    middle = np.asarray(quantile(0.5))
    if middle.size > 1 and middle.shape != shape[len(shape) - middle.ndim :]:
        raise ValueError(f"the distribution has shape {middle.shape}, not {shape}")
    if np.isnan(middle).any():
        raise ValueError("the distribution's parameters are not valid")

    def log_density(rows: Array) -> Array:
        return np.asarray(np.reshape(logpdf(rows.reshape(-1, *shape)), rows.shape).sum(axis=1))

    def draw(count: int, rng: np.random.Generator, reach: float) -> Array:
        levels = strata(count, math.prod(shape), rng, reach)
        return np.reshape(quantile(levels.reshape(count, *shape)), levels.shape)

    lower, upper = (np.broadcast_to(np.squeeze(end), shape).ravel() for end in ends)
    return Claim(log_density, draw, lower=lower, upper=upper, **rest)


def _multivariate(claim: Any, shape: tuple[int, ...]) -> Claim:
    event = np.squeeze(claim.rvs(random_state=np.random.default_rng(0))).shape
    if event != shape[len(shape) - len(event) :]:
        raise ValueError(f"the distribution has shape {event}, not {shape}")
    copies = math.prod(shape) // math.prod(event)

    def at(point: Array) -> float:
        try:
            return float(np.sum(claim.logpdf(point)))
        except ValueError:  # how SciPy says that a point is outside the support
            return -np.inf

    def log_density(rows: Array) -> Array:
        each = np.array([at(point) for point in rows.reshape(-1, *event)])
        return np.asarray(each.reshape(-1, copies).sum(axis=1))

    def draw(count: int, rng: np.random.Generator, _: float) -> Array:
        return np.reshape(claim.rvs(size=count * copies, random_state=rng), (count, -1))

    return Claim(log_density, draw)


def _product(parts: Sequence[Claim], sizes: Sequence[int]) -> Claim:
    """Independent claims, side by side."""
    starts = np.cumsum([0, *sizes]).tolist()

    def log_density(rows: Array) -> Array:
        pairs = zip(parts, np.split(rows, starts[1:-1], axis=1), strict=True)
        return np.asarray(sum(part.log_density(columns) for part, columns in pairs))

    def draw(count: int, rng: np.random.Generator, reach: float) -> Array:
        return np.hstack([part.draw(count, rng, reach) for part in parts if part.draw])

    def joined(end: str) -> Array:
        pairs = zip(parts, sizes, strict=True)
        return np.concatenate([np.broadcast_to(getattr(part, end), size) for part, size in pairs])

    return Claim(
        log_density,
        draw if all(part.draw for part in parts) else None,
        all(part.normalised for part in parts),
        joined("lower"),
        joined("upper"),
        {s + j: a for s, part in zip(starts, parts, strict=False) for j, a in part.atoms.items()},
        any(part.periodic for part in parts),
    )


def _atoms(marginal: Distribution) -> dict[float, float]:
    values, log_masses = marginal.log_atoms() if isinstance(marginal, Marginal) else ((), ())
    return dict(zip(map(float, values), map(float, log_masses), strict=True))


def _is_function(claim: Any) -> bool:
    is_distribution = isinstance(claim, Prior | type) or hasattr(claim, "rvs")
    return callable(claim) and not is_distribution


def _is_discrete(claim: Any) -> bool:
    kinds = {kind.__name__ for kind in type(claim).__mro__}
    if "ContinuousDistribution" in kinds or "Mixture" in kinds:  # these have a pmf too
        return getattr(claim, "kind", None) == "discrete"
    return hasattr(claim, "pmf") or getattr(claim, "kind", None) == "discrete"
