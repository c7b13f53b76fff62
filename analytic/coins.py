"""The exact posterior of several coins, by the kind of pooling."""

from ..problems import Coins
from .groups import CoinsPosterior
from .partial import PartialPosterior
from .pooled import PooledPosterior
from .separate import SeparatePosterior

__all__ = ["CoinsPosterior", "solve_coins"]


def solve_coins(coins: Coins) -> CoinsPosterior:
    """The exact posterior of several coins."""
    match coins.pooling:
        case "none":
            return SeparatePosterior(coins)
        case "complete":
            return PooledPosterior(coins)
        case "partial":
            return PartialPosterior(coins)
