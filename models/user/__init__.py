"""A user's PyMC model as plain functions."""

import sys
from typing import Any

from ...problems.errors import InputError
from ...problems.problem import Problem
from ...problems.validation import is_from_bambi, is_model, shown

__all__ = ["as_problem", "given_or_current", "is_model"]


def given_or_current(problem: Any) -> Any:
    """The problem that was given or, for None, the model of the enclosing `with model:` block."""
    if problem is not None:
        return problem
    pymc = sys.modules.get("pymc")
    current = pymc and pymc.Model.get_context(error_if_none=False)
    if current is None:
        raise InputError("there is no problem or model: pass one, or call inside `with model:`")
    return current


def as_problem(model: Any) -> Problem:
    """A `pm.Model` or a `bambi.Model` as a Problem. One of Obverse's own is returned as it is.

    The model is only read, and later changes to it or to its data do not reach the Problem.

    Returns
    -------
    Problem
        For a model, a `DensityProblem`.

    Raises
    ------
    InputError
        If it is neither, or is a model whose log density cannot be evaluated or does not state its
        prior, as with a point mass.

    Examples
    --------
    >>> import pymc as pm
    >>> with pm.Model() as model:
    ...     beta = pm.Normal("beta", shape=2)
    >>> as_problem(model).names
    ['beta[0]', 'beta[1]']
    """
    model = given_or_current(model)
    if isinstance(model, Problem):
        return model
    if not is_model(model):
        raise InputError(f"{shown(model)} is neither a problem, such as a Coin, nor a pm.Model")
    from .reading import read_model

    if is_from_bambi(model):
        from .bambi import as_reported

        model = as_reported(model)
    return read_model(model)
