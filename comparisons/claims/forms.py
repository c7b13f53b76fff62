"""Read a claimed posterior in whatever form it comes, matching it to the parameters by label."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...analytic import Posterior, prior_as_posterior
from ...analytic.distributions import Distribution
from ...problems import POSITIVE, UNIT, Array, ByGroup, InputError, Parameter, Prior
from ...problems.density import columns
from ...problems.matching import aligned, labelled
from ...problems.validation import shown
from ..reference import Reference
from .claim import Claim, atoms_of
from .function import from_function
from .labels import axis_labels, label_order
from .libraries import from_library


def read_claim(claim: Any, parameters: Sequence[Parameter]) -> Claim:
    """A function or a posterior for all the variables, or a distribution for each by name.

    Raises
    ------
    InputError
        If it is none of those, or its names, labels or shapes are not the parameters'.
    """
    shapes = {each.name: each.shape for each in parameters}
    by_name = isinstance(claim, Mapping) and (
        len(shapes) > 1 or not parameters[0].shape or {*claim} == {*shapes}
    )
    if by_name:
        if unknown := [name for name in claim if name not in shapes]:
            raise InputError(f"the claim names {shown(unknown)}, but the variables are {[*shapes]}")
        if missing := [name for name in shapes if name not in claim]:
            raise InputError(f"the claim has no distribution for {', '.join(missing)}")
        parts = [_variable(claim[each.name], each) for each in parameters]
        return Claim.product(parts, [each.size for each in parameters])
    if len(parameters) == 1:
        return _variable(claim, parameters[0])
    if isinstance(claim, Posterior) and {p.name for p in claim.problem.parameters} == {*shapes}:
        return _joint(claim, parameters)
    if _is_function(claim):
        return from_function(claim, shapes)
    raise InputError(
        f"a claim about {', '.join(shapes)} must be {{name: distribution}} or one joint "
        f"log density, not {shown(claim)}"
    )


def _variable(claim: Any, parameter: Parameter) -> Claim:
    name, shape = parameter.name, parameter.shape
    claim = claim.priors if isinstance(claim, ByGroup) else claim
    listed = isinstance(claim, list | tuple)
    if listed or labelled("claim", claim) is not None or hasattr(claim, "iloc"):
        if not shape or (listed and len(claim) != shape[0]):
            raise InputError(f"the claim lists {len(claim)} entries, but {name} has shape {shape}")
        _refuse_parts_of_simplex(parameter, len(shape) == 1)
        entry = Parameter(name, parameter.support, shape[1:], (), parameter.coords[1:])
        parts = aligned("claim", claim, axis_labels(parameter)[0])
        return Claim.product([_variable(part, entry) for part in parts], [entry.size] * len(parts))
    if _is_function(claim):
        return from_function(claim, {name: shape})
    try:
        found = _distribution(claim, parameter)
    except (ValueError, TypeError) as error:
        raise InputError(f"in the claim for {name}: ", InputError(str(error))) from error
    _refuse_parts_of_simplex(parameter, np.ndim(found.lower) > 0)
    return found


def _distribution(claim: Any, parameter: Parameter) -> Claim:
    support = parameter.support
    if isinstance(claim, str | Prior):
        # One of our priors is the posterior of no data.
        natural = POSITIVE if support.lower >= 0 and support.upper > 1 else UNIT
        like = parameter if support.simplex else Parameter(parameter.name, natural)
        prior = like.support.parse(claim) if isinstance(claim, str) else claim
        claim = prior_as_posterior(prior, like)
    if isinstance(claim, Posterior):
        claim.require()
        if len(claim.problem.parameters) > 1 or claim.problem.parameters[0].shape:
            return _joint(claim, [parameter])
        claim = claim.marginals[0]
    found = from_library(claim, parameter)
    masses = atoms_of([claim]).get(0) if isinstance(claim, Distribution) else None
    if not masses:
        return found

    def log_density(rows: Array) -> Array:
        terms = np.asarray(claim.logpdf(rows))
        for value, log_mass in masses.items():
            terms[rows == value] = log_mass
        return np.asarray(terms.sum(axis=1))

    atoms = dict.fromkeys(range(parameter.size), masses)
    return replace(found, log_density=log_density, atoms=atoms)


def _joint(posterior: Posterior, parameters: Sequence[Parameter]) -> Claim:
    """Another problem's posterior, with its faces, groups or coords put in our order."""
    theirs = Reference("exact", posterior.problem, posterior=posterior)
    own = {each.name: each for each in posterior.problem.parameters}
    positions = columns(theirs.shapes)
    order: list[int] = []
    for ours in parameters:
        other = own[ours.name if len(parameters) > 1 else next(iter(own))]
        if other.shape != ours.shape or len(own) != len(parameters):
            raise InputError(f"the claimed posterior has shapes {theirs.shapes}, not {ours.shape}")
        pairs = zip(axis_labels(other), axis_labels(ours), strict=True)
        axes = [label_order(*pair, "the claimed posterior is") for pair in pairs]
        order += np.ravel(np.reshape(positions[other.name], other.shape)[np.ix_(*axes)]).tolist()

    def draw(count: int, rng: np.random.Generator, _: float) -> Array:
        return theirs.join(posterior.draw(count, rng))[:, order]

    marginals = [each.marginal for each in posterior.coordinates()]
    return Claim(
        lambda rows: theirs.log_joint(rows[:, np.argsort(order)]),
        draw,
        is_normalised=True,
        atoms=atoms_of([marginals[column] for column in order]),
    )


def _refuse_parts_of_simplex(parameter: Parameter, independent: bool) -> None:
    if parameter.support.simplex and independent:
        raise InputError(
            f"the entries of {parameter.name} sum to 1, so a distribution for each is no claim "
            "about them all: give a Dirichlet, or one joint log density"
        )


def _is_function(claim: Any) -> bool:
    is_distribution = isinstance(claim, Prior | type) or hasattr(claim, "rvs")
    return callable(claim) and not is_distribution
