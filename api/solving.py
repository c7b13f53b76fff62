"""One entry to the exact side, for our own problems and for a user's PyMC model."""

from typing import Any, overload

from . import analytic
from .analytic.coin import CoinPosterior, Method
from .analytic.die import DiePosterior
from .problems import Coin, Die


@overload
def solve(problem: Coin, method: Method = "auto") -> CoinPosterior: ...
@overload
def solve(problem: Die) -> DiePosterior: ...
@overload
def solve(problem: Any) -> Any: ...
def solve(problem: Any, method: Method = "auto") -> Any:
    """The exact posterior, p(θ | data) = p(data | θ) p(θ) / p(data).

    Parameters
    ----------
    problem
        A `Coin`, a `Die`, `Coins`, or a `pm.Model` with one or two continuous parameters.
    method
        For a coin under a truncated normal, "closed form" or "quadrature".

    Examples
    --------
    >>> print(f"{solve(Coin(heads=7, tails=3)).mean():.4f}")
    0.6667
    """
    if hasattr(problem, "free_RVs") and method == "auto":
        from .comparisons.claims.user_model import solve_model

        return solve_model(problem)
    return analytic.solve(problem, method)
