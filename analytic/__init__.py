"""The exact side: closed forms and deterministic quadrature. It knows nothing of PyMC."""

from typing import Any

from ..problems import Coin, Coins, Die
from .coin import CoinPosterior
from .posterior import NoExactAnswer, NoPosterior, Posterior

__all__ = ["CoinPosterior", "NoExactAnswer", "NoPosterior", "Posterior", "solve"]


def solve(problem: Any, method: Any = "auto") -> Any:
    """The exact posterior."""
    if isinstance(problem, Coin):
        return CoinPosterior(problem, method)
    if isinstance(problem, Die):
        from .die import DiePosterior

        return DiePosterior(problem)
    assert isinstance(problem, Coins)
    from .coins import solve_coins

    return solve_coins(problem)
