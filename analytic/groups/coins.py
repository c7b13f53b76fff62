"""The exact posterior of several coins, by the kind of pooling."""

from ...problems import Coins
from .complete import PooledPosterior
from .partial import PartialPosterior
from .posterior import CoinsPosterior
from .unpooled import SeparatePosterior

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
