"""Two questions about a prior, for our own problems and for a user's model."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from .analytic.model_posterior import ModelPosterior
from .analytic.model_predictive import before_the_data
from .analytic.questions.power_scaling import power_scaling
from .analytic.questions.prior_predictive import prior_predictive as predict_counts
from .analytic.questions.sensitivity import sensitivity as vary_strength
from .display.progress import progress
from .models.user import as_problem, given_or_current, is_model
from .problems import validation as valid
from .problems.density import DensityProblem
from .solving import estimate


def prior_predictive(
    problem_or_prior: Any = None,
    trials: int | None = None,
    *,
    faces: Any = None,
    exposure: float | None = None,
    data: Mapping[str, Any] | None = None,
    random_seed: Any = 0,
    progressbar: bool = True,
) -> Any:
    """P(outcome) = ∫ P(outcome | θ) p(θ) dθ: what a prior expects before any data.

    Parameters
    ----------
    problem_or_prior
        A prior; or a coin, a die, a rate or a model, whose outcomes are then set aside. By default
        it is the model of the enclosing `with model:` block.
    trials
        The flips or rolls: by default as many as the problem has, or else one.
    faces
        A die's faces or their number, where the prior does not give them.
    exposure
        A rate's exposure: by default the problem's own, or else one. It marks a prior as a rate's.
    data
        For a model, new values for some of its `pm.Data`, by name.
    random_seed
        For a model's draws.
    progressbar
        Whether to show progress, in a terminal or a notebook, once two seconds have passed.

    Returns
    -------
    Predictive, DiePredictive or ModelPredictive
        The exact distribution of the counts, or that of a model's outcomes from draws.

    Raises
    ------
    ValueError
        If the prior is improper, or does not say how many faces the die has.

    Examples
    --------
    >>> print(f"{prior_predictive('uniform', 9).pmf(4):.4f}")
    0.1000
    >>> print(f"{prior_predictive('gamma(1, 1)', exposure=3).pmf(0):.4f}")
    0.2500
    """
    given = given_or_current(problem_or_prior)
    with progress("Predicting", show=progressbar):
        problem = as_problem(given) if is_model(given) else given
        if isinstance(problem, DensityProblem):
            _refuse("does not apply to a model", trials=trials, faces=faces, exposure=exposure)
            return before_the_data(problem, data, random_seed)
        _refuse("applies only to a model", data=data)
        return predict_counts(problem, trials, faces=faces, exposure=exposure)


def sensitivity(
    problem: Any = None,
    strengths: Iterable[float] | None = None,
    *,
    against: Any = None,
    mass: float = 0.95,
    priors: Collection[str] | None = None,
    random_seed: Any = 0,
    progressbar: bool = True,
) -> Any:
    """How much the answer depends on the prior.

    A model's prior, and then its likelihood, is raised to powers near 1, and the result gives the
    rates at which each scalar's mean and sd move.

    A coin, a die or a rate is solved again under weaker and stronger versions of its prior.
    Strength is the number of trials that a prior is worth: α + β for a Beta, Σ α for a
    Dirichlet, μ (1 − μ) / σ² for a normal. For a rate it is events: α for a Gamma, 1 / σ² for a
    log-normal. The prior's centre, bounds and point masses stay.

    Parameters
    ----------
    problem
        A coin, a die or a rate; or a model or its posterior. By default it is the model of the
        enclosing `with model:` block.
    strengths
        By default 1, 2, 5, 10, ... until the prior outweighs the data, and the prior's own.
    against
        The rival prior in the Bayes factor: by default fair, or for a rate the prior's mean.
    mass
        Of the equal-tailed intervals at each strength.
    priors
        For a model, the variables and Potentials to scale as the prior: by default the free
        variables, but for the groups' effects in a hierarchy.
    random_seed
        For a model, as in `estimate`.
    progressbar
        Whether to show progress, in a terminal or a notebook, once two seconds have passed.

    Returns
    -------
    Sensitivity or PowerScaling
        A row for each strength, or for each scalar of a model.

    Raises
    ------
    ValueError
        If the prior has no width to vary apart from its centre, or the rival has no evidence.

    Examples
    --------
    >>> import numpy as np, obverse as ob
    >>> result = sensitivity(ob.Coin(heads=140, tails=110), [2, 100, 2000])
    >>> np.exp(result.log_bayes_factor).round(2)
    array([0.48, 1.94, 1.15])
    """
    problem = given_or_current(problem)
    if not (is_model(problem) or isinstance(problem, DensityProblem | ModelPosterior)):
        _refuse("applies only to a model", priors=priors)
        with progress("Varying the prior", show=progressbar):
            return vary_strength(problem, strengths, against=against, mass=mass)
    _refuse("does not apply to a model", strengths=strengths, against=against)
    with progress("Scaling the prior", show=progressbar):
        if not isinstance(problem, ModelPosterior):
            problem = estimate(problem, random_seed=random_seed, progressbar=progressbar)
        return power_scaling(problem, priors)


def _refuse(reason: str, **options: Any) -> None:
    """Refuse the first of these options that was given."""
    for name, value in options.items():
        if value is not None:
            raise valid.refusal(name, reason)
