"""Judge someone's formula for the posterior of a coin, a die or groups, with no sampling."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...analytic import Posterior, solve
from ...analytic.numerics.quadrature import EPSILON
from ...display import from_log, number
from ...problems import (
    Array,
    Beta,
    Coins,
    Die,
    Dirichlet,
    Mixture,
    Point,
    Prior,
    components,
    parse_prior,
)
from ...problems import validation as valid
from ..verdict import DensityLeg
from .forms import Atoms, Claim, atoms_of, read_claim
from .gap import FLOOR, Reference, measure
from .rows import Shapes, flatten, labels, strata, unflatten
from .words import judged, with_evidence

NEGLIGIBLE = 30
"""The parameters span a volume of at most 1, so a density under exp(−30) holds no more mass."""


def judge_claim(posterior: Posterior, claim: Any, log_evidence: float | None = None) -> DensityLeg:
    """Whether log claim(θ) − log p(θ | data) is the same at every θ.

    Parameters
    ----------
    posterior
        The exact posterior of a coin, a die or groups.
    claim
        A SciPy, PreliZ or PyMC distribution; one of our priors, its spelling, or a posterior; or
        a log density, normalised or not. For groups, also a list or {group: distribution}.
    log_evidence
        A claimed log probability of the counts, to be judged too.

    Examples
    --------
    >>> import obverse as ob
    >>> exact = ob.solve(ob.Coin(heads=7, tails=3))
    >>> judge_claim(exact, "beta(8, 4)").verdict, judge_claim(exact, "beta(7, 3)").verdict
    ('agree', 'disagree')
    """
    posterior.require()
    if log_evidence is not None:
        log_evidence = valid.real("log_evidence", log_evidence)
    size = _size(posterior.problem)
    # The constants are differences of log-gammas, or come from quadrature.
    slack = FLOOR + 4 * EPSILON * size * math.log(size + 2)
    slack += 1e-7 if posterior.method == "quadrature" else 0
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        leg = _judge_density(posterior, claim, size, slack)
    if log_evidence is None:
        return leg
    sequence = getattr(posterior, "log_sequence_evidence", math.nan)
    true = posterior.log_evidence
    return with_evidence(leg, log_evidence, true, slack + 1e-13 * abs(true), sequence)


def _judge_density(posterior: Posterior, given: Any, size: float, slack: float) -> DensityLeg:
    probes = posterior.probes()
    shapes = {name: values.shape[1:] for name, values in probes.items()}
    claim = _read(given, posterior.problem, shapes)
    rows = flatten(probes)
    reference = _reference(posterior, shapes, rows, size)
    if fault := _atom_fault(reference, claim):
        return DensityLeg("disagree", fault)
    rows = np.vstack([rows, *_more_probes(claim, rows, isinstance(posterior.problem, Die))])
    for column, masses in reference.atoms.items():  # those too light to be missed
        rows = rows[~np.isin(rows[:, column], [*masses.keys() - claim.atoms.get(column, {})])]
    gaps = measure(reference, claim, rows)
    leg = judged(gaps, reference, claim, lambda count: _sample(posterior, shapes, count))
    if leg.verdict != "agree":
        return leg
    if abs(gaps.offset) <= slack + gaps.rounding:
        return replace(leg, log_evidence=posterior.log_evidence)
    total = f"exp({gaps.offset:.3g})" if abs(gaps.offset) < 0.01 else from_log(gaps.offset)
    if not claim.normalised:
        return replace(leg, reason=f"{leg.reason} It is not normalised: it integrates to {total}.")
    reason = (
        f"The claim has the posterior's shape wherever it was tried, but {total} times its "
        "density: its mass lies elsewhere too, or it is not normalised."
    )
    return replace(leg, verdict="disagree", reason=reason, gap=abs(gaps.offset), tolerance=slack)


def _read(given: Any, problem: Any, shapes: Shapes) -> Claim:
    """Read the claim, matching faces and groups by name wherever it names them."""
    names = _names(problem)
    if isinstance(problem, Coins) and isinstance(given, Mapping) and not {*given} & {*shapes}:
        by_position = {problem.position(name): part for name, part in given.items()}
        if missing := [name for j, name in enumerate(names) if j not in by_position]:
            raise ValueError(f"the claim has no distribution for the groups {valid.shown(missing)}")
        given = [by_position[j] for j in range(len(names))]
    given = parse_prior(given) if isinstance(given, str) else given
    if isinstance(given, Prior) and isinstance(problem, Die):
        given = solve(Die([0] * len(names), given, names))
    elif isinstance(given, Prior):
        given = _on_the_same_points(given, problem.prior)
    if isinstance(given, Posterior):
        theirs = _names(given.problem)
        if theirs != names and {*theirs} == {*names}:
            given = solve(_in_order(given.problem, names))
    claim = read_claim(given, shapes)
    if isinstance(problem, Die) and claim.draw and np.ndim(claim.lower):
        raise ValueError(
            "a die's probabilities sum to 1, so a distribution for each face is no claim about "
            "them all: give a Dirichlet, or one joint log density"
        )
    return claim


def _names(problem: Any) -> list[str]:
    return list(getattr(problem, "faces", getattr(problem, "names", ())))


def _in_order(problem: Die | Coins, names: list[str]) -> Die | Coins:
    if isinstance(problem, Die):
        return problem.reordered(names)
    order = [problem.position(name) for name in names]
    heads, tails = ([side[j] for j in order] for side in (problem.heads, problem.tails))
    return replace(problem, heads=heads, tails=tails, names=names)


def _on_the_same_points(claim: Prior, prior: Prior) -> Prior:
    """The claim, with any point mass that is within rounding of the prior's moved onto it."""
    known = np.array([part.value for _, part in components(prior) if isinstance(part, Point)])

    def moved(part: Prior) -> Prior:
        if not isinstance(part, Point) or not isinstance(part.value, float):
            return part
        near = known[np.abs(known - part.value) <= 4 * EPSILON * known]
        return Point(near[0]) if near.size else part

    weights, parts = zip(*components(claim), strict=True)
    return Mixture(weights, [*map(moved, parts)]) if known.size else claim


def _reference(posterior: Posterior, shapes: Shapes, probes: Array, size: float) -> Reference:
    def log_density(rows: Array) -> Array:
        inside = ((rows >= 0) & (rows <= 1)).all(axis=1)
        values = np.full(len(rows), -np.inf)
        if inside.any():
            values[inside] = posterior.log_density(unflatten(rows[inside], shapes))
        return values

    heights = np.nan_to_num(log_density(probes), nan=-np.inf, posinf=-np.inf, neginf=-np.inf)
    top = np.argsort(-heights)[: min(16, np.sum(heights > min(heights.max(), 0) - NEGLIGIBLE))]
    names = [f"theta[{name}]" for name in _names(posterior.problem)]
    named = [
        label
        for name, shape in shapes.items()
        for label in (names if shape else labels({name: shape}))
    ]
    # One count more or less moves the log density by about 1/√n across the bulk.
    resolution = min(0.01, 0.25 / math.sqrt(size + 1))
    typical = min(heights.max(), 0)
    atoms = atoms_of(posterior)
    return Reference(
        named, log_density, probes[top], typical, NEGLIGIBLE, resolution, size, True, atoms
    )


def _size(problem: Any) -> float:
    """Counts and pseudo-counts: the size of the terms that cancel in a formula."""
    pseudo = [0.0]
    for _, part in problem.components() if isinstance(problem, Die) else components(problem.prior):
        if isinstance(part, Beta):
            pseudo.append((part.alpha + part.beta) * max(1, len(_names(problem))))
        if isinstance(part, Dirichlet):
            pseudo.append(sum(part.alpha))
    return float(problem.trials + max(pseudo))


def _more_probes(claim: Claim, probes: Array, on_simplex: bool) -> list[Array]:
    """Points across the claim, a fine grid for one θ, and points just outside [0, 1]."""
    rng, columns = np.random.default_rng(0), probes.shape[1]
    found = [claim.draw(24, rng, reach) for reach in (1, 3.5)] if claim.draw else []
    if columns == 1:
        found.append(strata(1000, 1, rng))
    if claim.normalised and not on_simplex:
        middle = probes[np.argsort(probes[:, 0])[len(probes) // 2]]
        outside = np.array([-1e-6, -1e-3, -0.5, 1 + 1e-6, 1.001, 1.5])[:, None]
        found += [
            np.where(np.arange(columns) == j, outside, middle) for j in range(min(columns, 20))
        ]
    return found


def _atom_fault(reference: Reference, claim: Claim) -> str | None:
    """A point mass on one side only. A density there, however high, is another thing."""

    def lone(ours: Atoms, theirs: Atoms, least: float) -> str | None:
        for column, masses in ours.items():
            for value, log_mass in masses.items():
                if log_mass > least and value not in theirs.get(column, {}):
                    where = f"{reference.labels[column]} = {number(value, 1e-9)}"
                    return f"a point mass of {from_log(log_mass)} at {where}"
        return None

    if atom := lone(reference.atoms, claim.atoms, -NEGLIGIBLE):
        return f"The posterior has {atom}, and the claim has none there."
    if atom := lone(claim.atoms, reference.atoms, -math.inf):
        return f"The claim has {atom}, and the posterior has none there."
    return None


def _sample(posterior: Any, shapes: Shapes, count: int) -> Array | None:
    if [*shapes.values()] == [()]:
        return np.asarray(posterior.marginals[0].ppf(strata(count, 1, np.random.default_rng(0))))
    return flatten({"theta": posterior.rvs(count, 0)}) if len(shapes) == 1 else None
