"""The one place where the sampled side asks what kind of problem it has."""

from collections.abc import Callable
from typing import Any

from ...problems import Coin, Coins, Dice, Die, Problem, Rate, Rates
from ...problems.density import DensityProblem
from ..backend.load import pm
from ..building.likelihoods import BINOMIAL, MULTINOMIAL, POISSON
from ..coin import coin_model
from ..die import die_model
from ..groups import coins_model, dice_model, rates_model
from ..rate import rate_model
from ..user import as_problem
from ..user.joint import Joint
from .counts import CountsKind, HierarchyKind, with_prior_by_position
from .kind import Kind
from .user_model import JointKind, ModelKind

KINDS: dict[type, Callable[[Any], Kind]] = {
    Coin: lambda coin: CountsKind(coin, coin_model, BINOMIAL, [coin.heads, coin.tails]),
    Die: lambda die: CountsKind(with_prior_by_position(die), die_model, MULTINOMIAL, die.counts),
    Rate: lambda rate: CountsKind(rate, rate_model, POISSON, [rate.events, rate.exposure]),
    Coins: lambda coins: (HierarchyKind if coins.pooling == "partial" else CountsKind)(
        coins, coins_model, BINOMIAL, [*zip(coins.heads, coins.tails, strict=True)]
    ),
    Dice: lambda dice: CountsKind(
        with_prior_by_position(dice), dice_model, MULTINOMIAL, dice.counts
    ),
    Rates: lambda rates: CountsKind(
        rates, rates_model, POISSON, [*zip(rates.events, rates.exposure, strict=True)]
    ),
    DensityProblem: ModelKind,
    Joint: JointKind,
}


def kind_of(problem: Problem) -> Kind:
    """The problem as the sampled side sees it."""
    for base in type(problem).__mro__:
        if base in KINDS:
            return KINDS[base](problem)
    raise NotImplementedError(f"{type(problem).__name__} has no PyMC model: add it to KINDS")


def build_model(problem: Problem) -> pm.Model:
    """The problem as a plain PyMC model, as a textbook would write it.

    Returns
    -------
    pm.Model
        Its parameter is named "theta", or "rate" for a rate.

    Raises
    ------
    ValueError
        If `problem` is not a problem, or a prior given as a function has infinite mass.

    Examples
    --------
    >>> build_model(Coin(heads=7, tails=3)).basic_RVs
    [theta, heads]
    """
    return kind_of(as_problem(problem)).model()


def as_density(problem: Problem) -> DensityProblem:
    """The problem as its PyMC model's log density."""
    return kind_of(problem).density()
