"""Old names, until their users have moved."""

from . import GroupsPosterior as CoinsPosterior
from . import _solve_groups as solve_coins

__all__ = ["CoinsPosterior", "solve_coins"]
