"""The exact side: closed forms and deterministic quadrature. It knows nothing of PyMC."""

from typing import Any

from ..problems import Coin, Coins
from .coin import CoinPosterior, Method
from .die import DiePosterior
from .groups.coins import CoinsPosterior, solve_coins
from .posterior import NoExactAnswer, NoPosterior, Posterior, posterior_of

__all__ = ["CountsPosterior", "NoExactAnswer", "NoPosterior", "Posterior", "solve"]

CountsPosterior = CoinPosterior | DiePosterior | CoinsPosterior

posterior_of.register(Coins, solve_coins)


def solve(problem: Any, method: Method = "auto") -> Any:
    """The exact posterior of any problem. `method` chooses between a coin's two methods."""
    if method == "auto":
        return posterior_of(problem)
    if not isinstance(problem, Coin):
        raise ValueError(f"method={method!r} applies only to a Coin")
    return CoinPosterior(problem, method)
