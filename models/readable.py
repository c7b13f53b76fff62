"""Each problem as the PyMC model that a textbook would write."""

from typing import Any

import numpy as np
import pymc as pm

from ..problems import Coin, Coins, Die, Problem, components
from .quiet import quiet
from .recipe import Recipe
from .variables import Belief


def _coin(theta: Any, heads: Any, flips: Any, dims: str | None = None) -> None:
    pm.Binomial("heads", n=flips, p=theta, observed=heads, dims=dims)


def _die(theta: Any, counts: Any, rolls: Any) -> None:
    pm.Multinomial("counts", n=rolls.astype("int64"), p=theta, observed=counts, dims="face")


def _partially_pooled(mu: Any, rho: Any, heads: Any, flips: Any) -> None:
    kappa = 1 / rho - 1
    theta = pm.Beta("theta", alpha=mu * kappa, beta=(1 - mu) * kappa, dims="group")
    pm.Binomial("heads", n=flips, p=theta, observed=heads, dims="group")


def build_model(problem: Problem) -> Any:
    """The problem as a plain `pm.Model`, whose parameter is named "theta".

    Examples
    --------
    >>> build_model(Coin(heads=7, tails=3)).basic_RVs
    [theta, heads]
    """
    steps = recipe(problem)
    with quiet(), pm.Model(coords=coords(problem)) as model:
        steps.follow()
    return model


def recipe(problem: Problem) -> Recipe:
    """The steps that add `problem` to a model. Counts are doubles, which PyMC never narrows."""
    if isinstance(problem, Die):
        counts, theta = np.array(problem.counts, float), belief(problem).variable("theta", "face")
        return Recipe(_die, theta=theta, counts=counts, rolls=np.array(counts.sum()))
    prior, heads = belief(problem), np.array(problem.heads, float)
    data = {"heads": heads, "flips": np.array(heads + problem.tails)}
    match problem:
        case Coins(pooling="none"):
            theta = prior.variable("theta", "group", groups=len(heads))
            return Recipe(_coin, theta=theta, dims="group", **data)
        case Coins(pooling="complete"):
            return Recipe(_coin, theta=prior.variable("theta"), dims="group", **data)
        case Coins(pooling="partial"):
            rho = Belief.of(components(problem.rho_prior)).variable("rho")
            return Recipe(_partially_pooled, mu=prior.variable("mu"), rho=rho, **data)
    return Recipe(_coin, theta=prior.variable("theta"), **data)


def belief(problem: Problem) -> Belief:
    """The problem's prior, sorted into point masses and densities."""
    if not isinstance(problem, Problem):
        raise ValueError(f"the problem must be a Coin, a Die or Coins, not {problem!r}")
    return Belief.of(
        problem.components() if isinstance(problem, Die) else components(problem.prior)
    )


def coords(problem: Problem) -> dict[str, list[str]]:
    """The labels of the model's one dimension, if it has one."""
    if isinstance(problem, Coin):
        return {}
    return {"face": [*problem.faces]} if isinstance(problem, Die) else {"group": [*problem.names]}
