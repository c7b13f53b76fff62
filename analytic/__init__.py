"""The exact side: closed forms and deterministic quadrature. It knows nothing of PyMC."""

from typing import Any

from ..problems import Coin, Coins, Die
from ..problems.validation import shown
from .coin import CoinPosterior, Method
from .die import DiePosterior
from .groups.coins import CoinsPosterior, solve_coins
from .posterior import NoExactAnswer, NoPosterior, Posterior

__all__ = ["CountsPosterior", "NoExactAnswer", "NoPosterior", "Posterior", "solve"]

CountsPosterior = CoinPosterior | DiePosterior | CoinsPosterior


def solve(problem: Any, method: Method = "auto") -> CountsPosterior:
    """The exact posterior of a coin, a die or groups."""
    if isinstance(problem, Coin):
        return CoinPosterior(problem, method)
    if method != "auto":
        raise ValueError(f"method={method!r} applies only to a Coin")
    if isinstance(problem, Die):
        return DiePosterior(problem)
    if isinstance(problem, Coins):
        return solve_coins(problem)
    raise ValueError(f"the problem must be a Coin, a Die or Coins, not {shown(problem)}")
