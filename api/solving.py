"""One entry to the exact side, for our own problems and for a user's PyMC model."""

from typing import TYPE_CHECKING, Any, overload

import numpy as np

from . import analytic
from .analytic.distributions import Improper
from .analytic.posterior import Method
from .display.progress import progress
from .models.user import as_problem, is_model
from .problems import Coin, Die, Groups, NoExactAnswer, Problem, Rate
from .problems import validation as valid

if TYPE_CHECKING:
    import pymc as pm

_PRECISION = 4
"""An answer is read to more digits than a verdict needs: for six scalars, an evidence to 3e-4."""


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
def solve(
    problem: "pm.Model | None" = None, *, progressbar: bool = True
) -> analytic.DensityPosterior: ...
def solve(
    problem: "Problem | pm.Model | None" = None,
    method: Method = "auto",
    *,
    progressbar: bool = True,
) -> analytic.Posterior:
    """The exact posterior, p(θ | data) = p(data | θ) p(θ) / p(data).

    Parameters
    ----------
    problem
        A `Coin`, a `Die`, a `Rate`, groups of them, or a `pm.Model` in which at most four
        scalars remain once its structure has been integrated out.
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
        if problem is None or is_model(problem):
            problem = as_problem(problem)
        posterior: analytic.Posterior = analytic.solve(problem, method)
    return posterior


def estimate(
    problem: "Problem | pm.Model | None" = None,
    *,
    random_seed: Any = None,
    effort: float = 1,
    progressbar: bool = True,
) -> analytic.Posterior:
    """The exact posterior if there is one, and otherwise a Monte Carlo estimate with its errors.

    The estimate needs only the model's log density, and does not run NUTS. It is the reference
    against which `check` judges draws.

    Parameters
    ----------
    problem
        A `pm.Model`, or a `Coin`, a `Die`, a `Rate` or groups of them.
    random_seed
        The same seed gives the same estimate.
    effort
        How much to spend: 4 takes up to four times as long, and about halves the errors.
    progressbar
        Whether to show progress, in a terminal or a notebook, once two seconds have passed.

    Returns
    -------
    Posterior
        Its `method` says how it was found, and `evidence_error` how well.

    Raises
    ------
    NoExactAnswer
        If the posterior is improper, or no sampler can be trusted on it.

    Examples
    --------
    >>> import obverse as ob, pymc as pm
    >>> with pm.Model() as model:
    ...     location = pm.Cauchy("location", 0, 1, shape=5)
    ...     y = pm.Normal("y", location.cumsum(), 1, observed=[0.3, 0.1, 2.5, 2.2, 1.9])
    >>> post = ob.estimate(model, random_seed=1)
    >>> print(post.method, round(post.log_evidence, 1))
    importance sampling -9.3
    """
    from .analytic.estimation import EFFORTS, EstimatedPosterior, NoReference, sample_posterior
    from .comparisons.reference import density_of, log_prior_integral

    effort = valid.positive("effort", effort, *EFFORTS)
    seed = valid.seed(random_seed)
    rng = np.random.default_rng([seed, 2])
    with progress("Estimating", show=progressbar):
        problem = as_problem(problem)
        try:
            exact: analytic.Posterior = analytic.solve(problem)
        except Improper:
            raise
        except NoExactAnswer:
            density = density_of(problem)
        else:
            return exact
        try:
            found = sample_posterior(density, rng, effort, _PRECISION)
        except NoReference as refusal:
            raise NoExactAnswer(
                f"There is no exact answer, and no estimate can be trusted: {refusal}."
            ) from None
        omitted = density.log_omitted_mass(lambda prior: log_prior_integral(prior, rng))
        return EstimatedPosterior(density, found, omitted, seed)
