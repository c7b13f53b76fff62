"""Compare our evaluation of a model's log density with PyMC's own, at a few points.

Ours is a copy of PyMC's graph that has been widened to doubles, rewritten and batched. PyMC's is
`Model.logp`, run by the interpreter one point at a time, so that nothing has to be compiled.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pytensor
from pymc.logprob.utils import ParameterValueError
from pytensor.compile import Mode
from pytensor.graph.rewriting.basic import in2out
from pytensor.graph.traversal import ancestors

from ...problems import Array
from ...problems.density import DensityProblem
from .graphs.editing import FAILURES, FAULTY, LAST, WIDER, snapshot, without_compiler
from .graphs.rewrites import as_ufuncs, unshared

_AS_PYMC_HAS_IT = (
    Mode("py", "fast_compile")
    .including("stabilize")
    .excluding(*FAULTY)
    .register((in2out(as_ufuncs), LAST))
)
"""The rewrites that PyMC relies on for its digits, and none of those that are only for speed."""
_TOLERANCE = 1e-6
"""As a share of the terms. Two orders of summation differ by far less, and a fault by far more."""
_PRIOR_DRAWS = 20
"""So many are tried if the density is 0 around PyMC's initial point."""


def find_mismatch(problem: DensityProblem) -> str | None:
    """A clause on a point at which the problem's log density is not PyMC's, if one is found.

    Raises
    ------
    Exception
        PyMC's own error, if it can evaluate none of the points.
    """
    inputs, terms = _pymc_terms(problem.model)
    theirs = _interpreted(problem, inputs, terms)
    for point, expected in _trials(problem, theirs):
        found = problem.log_joint(point[None])[0]
        if _are_close(found, expected):
            continue
        # In single precision or in short integers, PyMC's figure is the one that lost digits.
        if any(getattr(each, "dtype", None) in WIDER for each in ancestors(terms)):
            widened = _interpreted(problem, inputs, snapshot(terms))(point)
            if _are_close(found, widened, problem.rounding(point[None])[0]):
                continue
        return f"at one point it is {found:.8g} by Obverse and {expected.sum():.8g} by PyMC"
    return None


def _pymc_terms(model: Any) -> tuple[list[Any], list[Any]]:
    """A blank for each free variable in its own units, and the sum of each of PyMC's terms."""
    blanks = {variable: variable.type(variable.name) for variable in model.free_RVs}
    untransformed = object.__new__(type(model))
    vars(untransformed).update(
        vars(model),
        rvs_to_values=model.rvs_to_values | blanks,
        rvs_to_transforms=dict.fromkeys(model.rvs_to_transforms),
    )
    with without_compiler():
        return [*blanks.values()], [term.sum() for term in untransformed.logp(sum=False)]


def _interpreted(
    problem: DensityProblem, inputs: list[Any], terms: list[Any]
) -> Callable[[Array], Array]:
    """The terms as a function of one point."""
    with without_compiler():
        function = pytensor.function(
            inputs, unshared(terms), _AS_PYMC_HAS_IT, on_unused_input="ignore"
        )

    def evaluate(point: Array) -> Array:
        pairs = zip(problem.split(point[None]).values(), inputs, strict=True)
        try:
            with without_compiler():
                found = function(*(np.asarray(value[0], blank.dtype) for value, blank in pairs))
        except ParameterValueError:
            return np.array([-np.inf])
        return np.array(found, dtype=float)

    return evaluate


def _trials(problem: DensityProblem, theirs: Callable[[Array], Array]) -> list[tuple[Array, Array]]:
    """Up to two points at which PyMC's density is positive, each with its terms there."""
    found: list[tuple[Array, Array]] = []
    errors = []
    tried = 0
    is_always_nan = True
    for points in _candidates(problem):
        for point in points:
            tried += 1
            try:
                terms = theirs(point)
            except FAILURES as error:
                errors.append(error)
                continue
            is_always_nan &= bool(np.isnan(terms).any())
            if np.isfinite(terms).all():
                found.append((point, terms))
            if len(found) == 2:
                break
        if found:
            return found
    if len(errors) == tried:
        raise errors[0]
    if is_always_nan and any(np.isnan(each).any() for each in problem.constants() if each.size > 1):
        raise ValueError("it is NaN, because an array of data in the model has a missing value")
    return []


def _candidates(problem: DensityProblem) -> Iterator[Array]:
    """Points around PyMC's start, and then draws from the prior."""
    rng = np.random.default_rng(0)
    start = problem.start()
    centre = problem.unconstrain(start) if len(start) else np.zeros((1, problem.dimension))
    # The start itself is mostly zeros, which would hide a fault, so it comes last.
    steps = rng.uniform(-1, 1, (3, problem.dimension)) * [[1.0], [0.1], [0.0]]
    steps[:, problem.free_columns(*problem.discrete)] = 0
    yield problem.constrain(np.nan_to_num(centre, posinf=0, neginf=0) + steps)
    yield problem.prior_draws(_PRIOR_DRAWS, rng)


def _are_close(total: float, terms: Array, rounding: float = 0.0) -> bool:
    # `rounding` is itself only a rough estimate, from a few random perturbations.
    allowed = _TOLERANCE * (1 + np.abs(terms).sum()) + 10 * rounding
    return bool(np.isfinite(terms).all() and abs(total - terms.sum()) <= allowed)
