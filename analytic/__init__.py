"""The exact side: closed forms and deterministic quadrature. It knows nothing of PyMC.

Start with the formulas: `coin`, `truncated_normal`, `die`, `rate` and `mixture`. `counts` makes
results of them. Each kind of problem registers its posterior with `posterior_of` when its module
is imported here.
"""

from typing import Any

from ..problems import POSITIVE, UNIT, Coin, Die, NoExactAnswer, NoPosterior, Parameter, Rate
from .counts import CoinPosterior, DiePosterior, RatePosterior
from .density import DensityPosterior
from .groups import GroupsPosterior
from .posterior import Posterior, posterior_of, solve

__all__ = [
    "CoinPosterior",
    "DensityPosterior",
    "DiePosterior",
    "GroupsPosterior",
    "NoExactAnswer",
    "NoPosterior",
    "Posterior",
    "RatePosterior",
    "prior_as_posterior",
    "solve",
]


def prior_as_posterior(prior: Any, parameter: Parameter) -> Posterior:
    """A prior for `parameter`, as the posterior of no data. This is how a claim is written."""
    if parameter.support.simplex:
        faces = parameter.coords[-1] if parameter.coords else ()
        return posterior_of(Die([0] * parameter.shape[-1], prior, faces))
    if parameter.support == UNIT:
        return posterior_of(Coin(prior=prior))
    if parameter.support == POSITIVE:
        return posterior_of(Rate(0, 0, prior))
    raise ValueError(
        f"our priors are for probabilities and rates, and {parameter.name} is neither: "
        "give a SciPy distribution or a log density"
    )
