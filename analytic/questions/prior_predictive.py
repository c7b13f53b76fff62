"""What a prior expects of data that have not been seen."""

from typing import Any

from ...problems import Coin, Coins, Die, Dirichlet, LogisticNormal, Point, as_prior, components
from ...problems.die import face_names
from ...problems.faces import ByName
from ..coin import CoinPosterior
from ..die import DiePosterior


def prior_predictive(problem_or_prior: Any, trials: int | None = None, *, faces: Any = None) -> Any:
    """P(counts) = ∫ P(counts | θ) p(θ) dθ, for `trials` flips or rolls.

    Parameters
    ----------
    problem_or_prior
        A prior, or a coin or die whose data are then set aside.
    trials
        By default, as many as the problem has, or else one.
    faces
        A die's faces or their number, where the prior does not give them.

    Examples
    --------
    >>> print(f"{prior_predictive('uniform', 9).pmf(4):.4f}")
    0.1000
    """
    problem = problem_or_prior
    if isinstance(problem, Coins):
        raise ValueError("prior_predictive takes one coin, one die or a prior, not groups of coins")
    if not isinstance(problem, Coin | Die):
        problem = _without_data(as_prior(problem), faces)
    elif faces is not None:
        raise ValueError(f"a problem knows its outcomes, so leave out faces={faces!r}")
    trials = (problem.trials or 1) if trials is None else trials
    if isinstance(problem, Coin):
        return CoinPosterior(problem.with_counts((0, 0))).predictive(trials)
    return DiePosterior(problem.with_counts([0] * len(problem.faces))).predictive(trials)


def _without_data(prior: Any, faces: Any) -> Coin | Die:
    parts = [part for _, part in components(prior)]
    per_face = [
        value
        for part in parts
        if isinstance(part, Dirichlet | LogisticNormal | Point)
        for value in vars(part).values()
        if isinstance(value, tuple | ByName)
    ]
    if faces is None and per_face:
        faces = next((list(v) for v in per_face if isinstance(v, ByName)), len(per_face[0]))
    if faces is not None:
        names = face_names(faces)
        return Die([0] * len(names), prior, names)
    if any(isinstance(part, Dirichlet | LogisticNormal) for part in parts):
        raise ValueError(f"{prior} suits a die of any size: give its faces, as in faces=6")
    return Coin(prior=prior)
