"""One entry to the exact side, for our own problems and for a user's PyMC model."""

from typing import TYPE_CHECKING, overload

from . import analytic
from .analytic.posterior import Method
from .display.progress import progress
from .problems import Coin, Die, Groups, Problem, Rate

if TYPE_CHECKING:
    import pymc as pm


@overload
def solve(
    problem: Coin, method: Method = "auto", *, progressbar: bool = True
) -> analytic.CoinPosterior: ...
@overload
def solve(problem: Die, *, progressbar: bool = True) -> analytic.DiePosterior: ...
@overload
def solve(problem: Rate, *, progressbar: bool = True) -> analytic.RatePosterior: ...
@overload
def solve(problem: Groups, *, progressbar: bool = True) -> analytic.GroupsPosterior: ...
@overload
def solve(problem: "pm.Model", *, progressbar: bool = True) -> analytic.DensityPosterior: ...
def solve(
    problem: "Problem | pm.Model", method: Method = "auto", *, progressbar: bool = True
) -> analytic.Posterior:
    """The exact posterior, p(θ | data) = p(data | θ) p(θ) / p(data).

    Parameters
    ----------
    problem
        A `Coin`, a `Die`, a `Rate`, groups of them, or a `pm.Model` that is Gaussian once two
        scalars and any small discrete variables are fixed.
    method
        For a coin under a truncated normal, "closed form" or "quadrature".
    progressbar
        Whether to show progress, in a terminal or a notebook, once two seconds have passed.

    Returns
    -------
    Posterior
        A distribution for each scalar, the joint density and the evidence.

    Raises
    ------
    NoExactAnswer
        If no exact method suits the problem, or the posterior is improper.

    Examples
    --------
    >>> print(f"{solve(Coin(heads=7, tails=3)).mean():.4f}")
    0.6667
    """
    with progress("Solving", show=progressbar):
        if hasattr(problem, "free_RVs"):
            from .models.user import as_problem

            problem = as_problem(problem)
        posterior: analytic.Posterior = analytic.solve(problem, method)
    return posterior
